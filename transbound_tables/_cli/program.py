"""The `transbound` program."""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

from .._version import __version__
from .guard import guarded

if TYPE_CHECKING:
    from .command import Parser

# Each is a module here with SUMMARY, add_arguments and run.
COMMANDS = (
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
    return guarded("transbound", lambda: make_parser().run(argv))


def make_parser() -> Parser:
    from .command import Parser  # here, so that Ctrl-C is caught while NumPy loads

    parser = Parser(
        prog="transbound", description="Bounds on a model's error over N examples, from m labels."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = importlib.import_module(f".{name}", __package__)
        subparser = commands.add_parser(name, help=module.SUMMARY, description=module.SUMMARY)
        subparser.set_defaults(run=module.run)
        module.add_arguments(subparser)
    return parser
