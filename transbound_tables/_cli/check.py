"""`transbound check`: check a certificate that was saved as JSON."""

from __future__ import annotations

import argparse
import importlib
import sys

from .._certify import schema
from .._table.table import Table
from .command import add_options, chosen_table

SUMMARY = "check a certificate that was saved as JSON"

# For each kind, the module whose `recheck` raises, or returns what it takes on trust.
_CHECKERS = {
    "gibbs": ".._certify.recheck",
    "ensemble": ".._ensemble.recheck",
    "classifier": ".._certify.classifier.recheck",
    "vote": ".._ensemble.vote_recheck",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("certificate", metavar="FILE", help="- is standard input")
    add_options(parser, "table")


def run(options: argparse.Namespace) -> None:
    remark = recheck(read_certificate(options.certificate), chosen_table(options))
    print(f"Valid: the saved bounds follow from the saved inputs. {remark}".rstrip())


def read_certificate(path: str) -> schema.Record:
    if path == "-":
        data = sys.stdin.buffer.read(schema.LARGEST_FILE + 1)
    else:
        with open(path, "rb") as file:
            data = file.read(schema.LARGEST_FILE + 1)
    try:
        return schema.parse(data)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def recheck(saved: schema.Record, table: Table | None) -> str:
    checker = importlib.import_module(_CHECKERS[saved.kind(_CHECKERS)], __package__)
    return str(checker.recheck(saved, table))
