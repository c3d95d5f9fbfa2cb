"""Citations of the paper, the software, and exactly one table. CITATION.cff says the same."""

from __future__ import annotations

import re

from .._version import __version__
from ..query import reader as published
from ..query.table import Table
from .document import LATEX_ESCAPES, one_line

SOFTWARE = "transbound-tables"
AUTHORS = "The transbound-tables developers"
YEAR = "2026"

_PAPER = {
    "author": "Bégin, Luc and Germain, Pascal and Laviolette, François and Roy, Jean-Francis",
    "title": "PAC-Bayesian Theory for Transductive Learning",
    "booktitle": (
        "Proceedings of the Seventeenth International Conference on "
        "Artificial Intelligence and Statistics"
    ),
    "series": "Proceedings of Machine Learning Research",
    "volume": "33",
    "pages": "105--113",
    "year": "2014",
}
_SOFTWARE_FIELDS = {
    "author": AUTHORS,
    "title": f"{SOFTWARE}, version {__version__}",
    "howpublished": "Software",
    "year": YEAR,
}
NOT_PUBLISHED = "NOT the published table, whose name and version it carries"


def bibtex(table: Table) -> str:
    key = f"{re.sub('[^A-Za-z0-9]+', '-', table.name).strip('-') or 'table'}-{table.digest[:8]}"
    entries = (
        _entry("inproceedings", "begin2014transductive", _PAPER),
        _entry("misc", f"{SOFTWARE}-{__version__}", _SOFTWARE_FIELDS),
        _entry("misc", key, _table_fields(table)),
    )
    return "\n\n".join(entries)


def plain_text(table: Table) -> str:
    authors = [" ".join(name.split(", ")[::-1]) for name in _PAPER["author"].split(" and ")]
    paper = (
        f"{', '.join(authors[:-1])} and {authors[-1]}. {_PAPER['title']}. "
        f"In {_PAPER['booktitle']}, "
        f"PMLR {_PAPER['volume']}:{_PAPER['pages'].replace('--', '-')}, {_PAPER['year']}."
    )
    ours = (f"{'. '.join(fields.values())}." for fields in (_SOFTWARE_FIELDS, _table_fields(table)))
    return "\n\n".join([paper, *ours])


def caveat(name: str, version: str, digest: str) -> str:
    """What must follow a table's name and version wherever they are shown."""
    return f" ({NOT_PUBLISHED})" if published.poses_as_published(name, version, digest) else ""


def _table_fields(table: Table) -> dict[str, str]:
    """Only the published table has a known author and year."""
    made_by = table.info()["software"].get(SOFTWARE)
    warning = caveat(table.name, table.version, table.digest)
    fields = {
        "title": f"{table.name}, version {table.version}{warning}",
        "howpublished": f"Table of ln T made with {SOFTWARE} {made_by or ''}",
        "note": f"SHA-256 {table.digest}",
    }
    if table.digest == published.DIGEST:
        fields = {"author": AUTHORS, **fields, "year": YEAR}
    return {key: one_line(text) for key, text in fields.items()}


def _entry(kind: str, key: str, fields: dict[str, str]) -> str:
    lines = []
    for name, text in fields.items():
        escaped = text.translate(LATEX_ESCAPES)
        # Extra braces keep a title's capitals, and a group's name in one piece.
        protected = name == "title" or text == AUTHORS
        lines.append(f"  {name} = {{{'{' + escaped + '}' if protected else escaped}}},")
    return "\n".join([f"@{kind}{{{key},", *lines, "}"])
