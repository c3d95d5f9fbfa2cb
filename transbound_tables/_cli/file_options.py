"""The options of every command that reads a CSV file."""

from __future__ import annotations

import argparse


def add_file_options(parser: argparse.ArgumentParser, example: str) -> None:
    parser.add_argument(
        "--column",
        action="append",
        metavar="NAME=TITLE",
        help=f"the file's own title for a column, as in {example}; may be repeated",
    )
    parser.add_argument("--encoding", help="such as cp1251, for a file with no byte-order mark")
