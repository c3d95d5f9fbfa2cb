"""The `transbound` program."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from .._version import __version__
from .guard import guarded, tidy_exit

if TYPE_CHECKING:
    from .command import Parser

_COMMANDS = (
    "lookup",
    "bound",
    "plan",
    "sample",
    "certify",
    "check",
    "info",
    "cite",
    "compare",
    "plot",
)


def main(argv: Sequence[str] | None = None) -> int:
    first = next(iter(sys.argv[1:] if argv is None else argv), None)
    with tidy_exit():
        return guarded("transbound", lambda: make_parser(first).run(argv))


def make_parser(only: str | None = None) -> Parser:
    """If `only` names a command, no other is loaded, so that a lookup pays for no optional part."""
    from .command import Parser

    parser = Parser(
        prog="transbound", description="Bounds on a model's error over N examples, from m labels."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in [only] if only in _COMMANDS else _COMMANDS:
        module = importlib.import_module(f".{name}", __package__)
        subparser = commands.add_parser(name, help=module.SUMMARY, description=module.SUMMARY)
        subparser.set_defaults(run=module.run)
        module.add_arguments(subparser)
    return parser
