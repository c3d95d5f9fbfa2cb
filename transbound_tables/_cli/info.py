"""`transbound info`: a table's identity, coverage and recipe."""

from __future__ import annotations

import argparse

from ..certificates.citation import caveat
from ..certificates.document import one_line
from ..certificates.printing import format_rounded
from ..query.reader import published_path
from ..query.table import Table
from .command import add_options, print_json

SUMMARY = "a table's identity, coverage and recipe"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_options(parser, "table", "json")


def run(options: argparse.Namespace) -> None:
    info = Table.open(options.table).info()
    if options.json:
        print_json(info)
        return
    slack = (
        f"{name} {format_rounded(v, up=True, digits=2)}" for name, v in info["worst_slack"].items()
    )
    lines = {
        "name": info["name"],
        "version": info["version"] + caveat(info["name"], info["version"], info["digest"]),
        "digest": info["digest"],
        "coverage": f"{', '.join(info['divergences'])} for 1 <= m <= N <= {info['max_N']}",
        "exact": f"N <= {info['dense_N']}, the grid's nodes, {info['extra_points']} extra points",
        "worst slack": f"{', '.join(slack)} (nats, measured)",
        "software": ", ".join(f"{name} {version}" for name, version in info["software"].items()),
        "file": options.table or published_path(),
    }
    for label, text in lines.items():
        print(f"{label + ':':13}{one_line(text)}")
    print("recipe:")
    for line in info["recipe"].splitlines():
        print(f"    {one_line(line)}")
