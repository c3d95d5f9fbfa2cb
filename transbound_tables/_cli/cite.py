"""`transbound cite`: citations of the paper, the software and a table."""

from __future__ import annotations

import argparse

from ..certificates import citation
from ..query.table import Table
from .command import add_options

SUMMARY = "citations of the paper, the software and a table"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_options(parser, "table")
    parser.add_argument(
        "--format", choices=("bibtex", "text"), help="only this one (default: both)"
    )


def run(options: argparse.Namespace) -> None:
    table = Table.open(options.table)
    forms = {"bibtex": citation.bibtex, "text": citation.plain_text}
    print(*(forms[name](table) for name in forms if options.format in (None, name)), sep="\n\n")
