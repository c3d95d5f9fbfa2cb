"""Citations, and their agreement with CITATION.cff."""

import subprocess
import sys

import numpy as np
import pytest
import yaml

import transbound_tables as tt
from conftest import ROOT
from small_table import small_content, write_table
from transbound_tables._cli.program import main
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
        f"{cff['authors'][0]['name']}. {cff['title']}, version {cff['version']}",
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
    entry = _citation.bibtex(table).split("\n\n")[2]
    assert r"50\% of \textbraceleft{}R\&D\_\textbackslash{}input\textbraceright{}" in entry
    assert entry.count("{") == entry.count("}")
    assert entry.count("@") == 1
    assert "author" not in entry
    assert "\x1b" not in entry + _citation.plain_text(table)


@pytest.mark.parametrize(
    ("name", "version", "poses"),
    [("transbound", "1.0.0", True), ("Transbound ", "1.0.0", True), ("transbound", "1.1", False)],
)
def test_the_published_name_on_other_content_is_pointed_out(name, version, poses, tmp_path, capsys):
    content = small_content()
    content = content._replace(provenance=content.provenance._replace(name=name, version=version))
    path = write_table(tmp_path / "other.h5", content)
    table = tt.Table.open(path)
    voters = np.eye(9, 2, dtype=int)
    certificates = [
        tt.certify(0.2, kl=5, m=25, N=50, table=table),
        tt.certify([0.1, 0.2], kl=5, m=25, N=50, table=table),
        tt.certify_ensemble(voters, [0, 4], [1, 0], posterior=[0.5, 0.5], table=table),
    ]
    texts = [str(tt.check(one, table=table)) for one in certificates]
    certificates.append(tt.certify_vote(voters, [0, 4], [1, 0], divergence="kl", table=table))
    texts += [form for one in certificates for form in (str(one), one.to_markdown())]
    for command in (["info"], ["cite", "--format=text"], ["cite", "--format=bibtex"]):
        assert main([*command, "--table", str(path)]) == 0
        texts.append(capsys.readouterr().out)
    assert {"NOT the published table" in " ".join(text.split()) for text in texts} == {poses}
    assert table.info()["poses_as_published"] is poses
    assert not tt.Table.open().info()["poses_as_published"]
