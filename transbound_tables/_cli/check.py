"""`transbound check`: check a certificate that was saved as JSON or as a report."""

from __future__ import annotations

import argparse
import sys

from .._check import check, of_fixed_model
from ..certificates import schema
from ..certificates.document import visible
from .asking import add_asking, given, spelled
from .command import POOL_HELP, add_options, add_pool_options, chosen_table

SUMMARY = "check a certificate that was saved as JSON or as a report, with its data if given"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("certificate", metavar="FILE", help="- is standard input")
    parser.add_argument("--pool", help=f"redo it from the data: {POOL_HELP}")
    parser.add_argument("--labels", metavar="FILE", help="the labelled sheet, if there was one")
    add_options(parser, "table")
    add_asking(parser, title="with --pool, what the certificate does not say itself")
    add_pool_options(parser, with_labels=True)


def run(options: argparse.Namespace) -> None:
    if options.pool is None:
        for name in (*given(options, ["labels"]), *given(options)):
            raise ValueError(f"{spelled(name)} needs --pool")
    elif options.table is not None:
        raise ValueError("--pool is for a fixed model's certificate, which uses no --table")
    if options.certificate == "-" and "-" in (options.pool, options.labels):
        raise ValueError("only one of the files can be standard input")
    data = _read(options.certificate)
    saved = _parsed(data, options.certificate)
    verdict = check(saved, table=chosen_table(options))
    words = str(verdict)
    if schema.is_page(data) or options.pool is not None:
        from ..report.page import compare_page

        if saved.get("kind") not in ("classifier", "claims"):
            raise ValueError("only a fixed model's certificate has a report, or can take --pool")
        found = of_fixed_model(schema.Record(saved))
        if schema.is_page(data):
            compare_page(data, found, saved)
    if options.pool is not None:
        from .redo import redo

        words = redo(options, saved, found)
        if verdict.ignored:
            words += f"\n\nThese keys were ignored: {', '.join(map(visible, verdict.ignored))}."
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
