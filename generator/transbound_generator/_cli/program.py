"""The transbound-gen command."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from transbound_tables import __version__
from transbound_tables._cli.guard import guarded

if TYPE_CHECKING:
    from transbound_tables._cli.command import Parser


def main(argv: Sequence[str] | None = None) -> int:
    return guarded("transbound-gen", lambda: make_parser().run(argv))


def make_parser() -> Parser:
    # Here, so that Ctrl-C is caught while the commands load.
    from transbound_tables._cli.command import Parser

    from . import build, compare, verify

    parser = Parser(prog="transbound-gen", description="Build and verify tables of ln T.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, module, summary in (
        ("build", build, "compute a table, on this machine or on a cluster"),
        ("verify", verify, "check a table against exact values, or against another table"),
        ("compare", compare, "every bound of the paper, computing what no table holds"),
    ):
        command = commands.add_parser(name, help=summary, description=summary)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser
