"""Citations, and their agreement with CITATION.cff."""

import subprocess
import sys

import yaml

import transbound_tables as tt
from conftest import ROOT
from transbound_tables.certificates import citation as _citation

CFF = ROOT / "CITATION.cff"


def test_citation_file_is_valid():
    schema = ["--builtin-schema", "vendor.citation-file-format"]
    subprocess.run([sys.executable, "-m", "check_jsonschema", *schema, CFF], check=True)


def test_cite_agrees_with_the_citation_file():
    cff, table = yaml.safe_load(CFF.read_text(encoding="utf-8")), tt.Table.open()
    paper, data = cff["references"]
    text = _citation.plain_text(table)
    assert cff["version"] == tt.__version__
    assert (data["title"], data["version"]) == (table.name, table.version)
    expected = [
        *(f"{author['given-names']} {author['family-names']}" for author in paper["authors"]),
        paper["title"],
        paper["collection-title"],
        f"{paper['volume']}:{paper['start']}-{paper['end']}, {paper['year']}",
        f"{data['authors'][0]['name']}. {data['title']}, version {data['version']}",
        f"{data['notes']}. {data['year']}",
    ]
    assert [part for part in expected if part not in text] == []
    assert data["notes"] in _citation.bibtex(table)


def test_users_text_is_escaped_and_claims_no_author():
    content = tt.Table.open()._content
    name = "50% of {R&D_\\input}}\n@x \x1b[2J"
    table = tt.Table(content._replace(provenance=content.provenance._replace(name=name)), "ab" * 32)
    entry = _citation.bibtex(table).split("\n\n")[1]
    assert r"50\% of \textbraceleft{}R\&D\_\textbackslash{}input\textbraceright{}" in entry
    assert entry.count("{") == entry.count("}")
    assert entry.count("@") == 1
    assert "author" not in entry
    assert "\x1b" not in entry + _citation.plain_text(table)
