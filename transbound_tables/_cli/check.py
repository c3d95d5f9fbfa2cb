"""`transbound check`: check a certificate that was saved as JSON."""

from __future__ import annotations

import argparse
import sys

from .._check import check
from ..certificates import schema
from .command import add_options, chosen_table

SUMMARY = "check a certificate that was saved as JSON"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("certificate", metavar="FILE", help="- is standard input")
    add_options(parser, "table")


def run(options: argparse.Namespace) -> None:
    print(check(read_certificate(options.certificate), table=chosen_table(options)))


def read_certificate(path: str) -> schema.Json:
    if path == "-":
        data = sys.stdin.buffer.read(schema.LARGEST_FILE + 1)
    else:
        with open(path, "rb") as file:
            data = file.read(schema.LARGEST_FILE + 1)
    try:
        return schema.parse(data)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
