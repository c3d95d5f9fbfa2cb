"""`transbound check`: check a certificate that was saved as JSON or as a report."""

from __future__ import annotations

import argparse
import sys

from .._check import check, of_fixed_model
from ..certificates import schema
from .command import add_options, chosen_table

SUMMARY = "check a certificate that was saved as JSON or as a report"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("certificate", metavar="FILE", help="- is standard input")
    add_options(parser, "table")


def run(options: argparse.Namespace) -> None:
    data = _read(options.certificate)
    saved = _parsed(data, options.certificate)
    words = str(check(saved, table=chosen_table(options)))
    if schema.is_page(data):
        from ..report.page import compare_page

        found = of_fixed_model(schema.Record(saved))
        if not compare_page(data, found, saved):
            words += f" Another release worded the page, so compare it with this:\n\n{found}"
    print(words)


def read_certificate(path: str) -> schema.Json:
    return _parsed(_read(path), path)


def _read(path: str) -> bytes:
    if path == "-":
        return sys.stdin.buffer.read(schema.LARGEST_FILE + 1)
    with open(path, "rb") as file:
        return file.read(schema.LARGEST_FILE + 1)


def _parsed(data: bytes, path: str) -> schema.Json:
    try:
        return schema.parse(data)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
