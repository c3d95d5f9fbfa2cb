"""Citations of the paper, and of exactly one table. CITATION.cff says the same."""

from __future__ import annotations

import re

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


def bibtex(table: Table) -> str:
    paper = _entry("inproceedings", "begin2014transductive", _PAPER)
    key = f"{re.sub('[^A-Za-z0-9]+', '-', table.name).strip('-') or 'table'}-{table.digest[:8]}"
    return f"{paper}\n\n{_entry('misc', key, _table_fields(table))}"


def plain_text(table: Table) -> str:
    authors = [" ".join(name.split(", ")[::-1]) for name in _PAPER["author"].split(" and ")]
    paper = (
        f"{', '.join(authors[:-1])} and {authors[-1]}. {_PAPER['title']}. "
        f"In {_PAPER['booktitle']}, "
        f"PMLR {_PAPER['volume']}:{_PAPER['pages'].replace('--', '-')}, {_PAPER['year']}."
    )
    return f"{paper}\n\n{'. '.join(_table_fields(table).values())}."


def _table_fields(table: Table) -> dict[str, str]:
    """Only the published table has a known author and year."""
    made_by = table.info()["software"].get(SOFTWARE)
    fields = {
        "title": f"{table.name}, version {table.version}",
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
