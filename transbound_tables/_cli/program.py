"""The `transbound` program."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from .._version import __version__
from .guard import guarded, tidy_exit

if TYPE_CHECKING:
    from .command import Parser


def main(argv: Sequence[str] | None = None) -> int:
    with tidy_exit():
        return guarded("transbound", lambda: make_parser().run(argv))


def make_parser() -> Parser:
    # Here, so that Ctrl-C is caught while NumPy loads.
    from . import bound, certify, check, cite, compare, info, lookup, plan, plot, sample
    from .command import Parser

    parser = Parser(
        prog="transbound", description="Bounds on a model's error over N examples, from m labels."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (lookup, bound, plan, sample, certify, check, info, cite, compare, plot):
        name = module.__name__.rpartition(".")[2]
        subparser = commands.add_parser(name, help=module.SUMMARY, description=module.SUMMARY)
        subparser.set_defaults(run=module.run)
        module.add_arguments(subparser)
    return parser
