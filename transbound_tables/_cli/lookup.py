"""`transbound lookup`: an upper bound on ln T."""

from __future__ import annotations

import argparse

from ..certificates.printing import format_rounded
from ..query.lookup import lookup
from ..query.table import Table
from .command import add_options, print_json

SUMMARY = "an upper bound on ln T"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_options(parser, "m", "N", required=True)
    parser.add_argument("--divergence", default="dstar", help="dstar (default) or kl")
    add_options(parser, "table", "json")


def run(options: argparse.Namespace) -> None:
    table = Table.open(options.table)
    value, source = lookup(options.m, options.N, divergence=options.divergence, table=table)
    if options.json:
        asked = {"m": options.m, "N": options.N, "divergence": options.divergence}
        print_json(
            {"log_complexity": value, "source": source, **asked, "table_digest": table.digest}
        )
    else:
        print(f"ln T <= {format_rounded(value, up=True, digits=10)} ({source})")
