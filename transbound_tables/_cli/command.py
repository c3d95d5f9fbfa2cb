"""What both command lines share: one line for any error, and no traceback."""

from __future__ import annotations

import argparse
import decimal
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from .._numerics.arguments import PARTS, SIDES
from .._table.table import Table


class Parser(argparse.ArgumentParser):
    """Subcommands set `run`, a function of the parsed arguments that may return an exit status."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}\n")

    def run(self, argv: Sequence[str] | None) -> int:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # not every locale has an é
        options = self.parse_args(_join_negative_numbers(sys.argv[1:] if argv is None else argv))
        try:
            status: int = options.run(options) or 0
            sys.stdout.flush()
        except BrokenPipeError:
            # Python flushes again at exit, which would print a second error.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        except KeyboardInterrupt as interrupt:
            return self._fail(str(interrupt) or "interrupted", 130)
        except (
            ValueError,
            TypeError,
            OSError,
            ImportError,
            RuntimeError,
            ArithmeticError,
        ) as error:
            return self._fail(str(error), 1)
        return status

    def _fail(self, message: str, status: int) -> int:
        print(f"{self.prog}: error: {' '.join(message.split())}", file=sys.stderr)
        return status


def _join_negative_numbers(argv: Sequence[str]) -> list[str]:
    """argparse would take the value in `--kl -6.4e-8` for an option."""
    joined: list[str] = []
    for word in argv:
        negative = word[:1] == "-" and (word[1:2].isdigit() or word[1:2] == "." or word == "-inf")
        if negative and joined and joined[-1].startswith("--") and "=" not in joined[-1]:
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def whole_number(text: str) -> int:
    """An argparse type that also takes 1e6 and 250.0."""
    try:
        number = decimal.Decimal(text)
        if abs(number) < 10**30 and number == int(number):
            return int(number)
    except ArithmeticError:
        pass
    raise argparse.ArgumentTypeError(f"must be a whole number of at most 1e15; got {text!r}")


_OPTIONS: dict[str, dict[str, object]] = {
    "risk": {"type": float, "help": "Gibbs risk on the labelled examples, in [0, 1]"},
    "kl": {"type": float, "help": "KL(Q||P) in nats"},
    "m": {"type": whole_number, "help": "number of labelled examples"},
    "N": {"type": whole_number, "help": "number of examples, labelled or not"},
    "delta": {"type": float, "default": 0.05, "help": "failure probability (default: 0.05)"},
    "divergence": {"default": "dstar", "help": "dstar (default), kl, or for a bound, best"},
    "side": {"choices": SIDES, "default": "upper"},
    "on": {"choices": PARTS, "default": "full", "help": "all examples, or the unlabelled ones"},
    "table": {"metavar": "FILE", "help": "a table of your own (default: the published one)"},
    "json": {"action": "store_true", "help": "print JSON, with every digit"},
}


def add_options(parser: argparse.ArgumentParser, *names: str, required: bool = False) -> None:
    """Add options that mean the same in every subcommand."""
    for name in names:
        parser.add_argument(f"--{name}", required=required, **_OPTIONS[name])  # type: ignore[arg-type]


def chosen_table(options: argparse.Namespace) -> Table | None:
    return None if options.table is None else Table.open(options.table)
