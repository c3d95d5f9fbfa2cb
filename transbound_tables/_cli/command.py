"""What both command lines share: the parser, common options, and printing."""

from __future__ import annotations

import argparse
import decimal
import json
import re
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from ..certificates.schema import LARGEST_FILE, json_ready
from ..query.arguments import PARTS, SIDES
from ..query.bounds import METHODS
from ..query.table import Table
from ..sheets.numbers import MARKS, refuse_confidence
from .guard import guarded

if TYPE_CHECKING:
    from ..sheets.rows import Reading

DEFAULT_DELTA = 0.05
NOT_SHOWN = 3  # the exit status if a target is not reached
POOL_HELP = "CSV, JSON Lines, Parquet or xlsx, with a row for each example; - is standard input"


class _Store(argparse.Action):
    """A later setting overrides an earlier one. A second file or column is meant to be added."""

    def __call__(self, parser: Any, options: Any, value: Any, option: str | None = None) -> None:
        earlier = getattr(options, self.dest)
        if self.metavar in ("FILE", "COLUMN") and earlier not in (self.default, value):
            parser.error(f"{option} takes one {self.metavar}; got {earlier!r} and {value!r}")
        setattr(options, self.dest, value)


class Parser(argparse.ArgumentParser):
    """Subcommands set `run`, a function of the parsed arguments that may return an exit status."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.register("action", None, _Store)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}\n")

    def run(self, argv: Sequence[str] | None) -> int:
        def work() -> int:
            words = _join_negative_numbers(sys.argv[1:] if argv is None else argv)
            options = self.parse_args(words)
            refuse_confidence(getattr(options, "delta", None) or 0)
            return options.run(options) or 0

        return guarded(self.prog, work)


def _join_negative_numbers(argv: Sequence[str]) -> list[str]:
    """argparse would take the value in `--kl -6.4e-8` for an option. It knows -1 and -0.5."""
    joined: list[str] = []
    for word in argv:
        negative = word[:1] == "-" and (word[1:2].isdigit() or word[1:2] == "." or word == "-inf")
        negative = negative and not re.fullmatch(r"-\d*\.?\d+", word)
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
    "kl": {"type": float, "help": "KL(Q||P) in nats: the total, not KL/n"},
    "m": {"type": whole_number, "help": "number of labelled examples"},
    "N": {"type": whole_number, "help": "number of examples, labelled or not"},
    "delta": {
        "type": float,
        "default": DEFAULT_DELTA,
        "help": "failure probability, at most 0.5 (default: 0.05)",
    },
    "divergence": {"default": "auto", "help": f"{', '.join(METHODS)} (default: auto)"},
    "expect": {
        "type": float,
        "nargs": 2,
        "metavar": ("RISK", "KL"),
        "help": "a guess made before the sample is drawn, for a divergence that takes one",
    },
    "side": {"choices": SIDES, "default": "upper", "help": "which end"},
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


def print_json(record: Mapping[str, object]) -> None:
    text = json.dumps(json_ready(record), indent=2)
    if len(text) >= LARGEST_FILE:  # so that `check` reads whatever we write
        raise ValueError(f"a certificate may take at most {LARGEST_FILE >> 20} MB")
    print(text)


def note(message: str) -> None:
    print(f"transbound: note: {message}", file=sys.stderr)


_FILE_OPTIONS: dict[str, dict[str, object]] = {
    "encoding": {"metavar": "NAME", "help": "of a CSV file that is not Unicode, such as cp1252"},
    "quotes": {
        "choices": ("cells", "plain"),
        "help": "whether the quotes of a CSV file enclose cells, or are plain text",
    },
    "repeated-header": {
        "choices": ("follow", "keep"),
        "help": "follow a later header whose columns are in another order, or keep it as a row",
    },
    "empty-rows": {"choices": ("skip", "keep"), "help": "whether a row of empty cells counts"},
    "worksheet": {"metavar": "NAME", "help": "of a workbook in which several could be meant"},
    "decimal": {"choices": tuple(MARKS), "help": "settles a grade or a score such as 1,250"},
}
_OF_LABELS = ("encoding", "quotes", "worksheet")
# The settings of each option for reading a pool and its labels, by its name in the namespace.
POOL_OPTIONS: dict[str, Mapping[str, Any]] = {
    "column": {"action": "append"},
    **{name.replace("-", "_"): settings for name, settings in _FILE_OPTIONS.items()},
    **{f"labels_{name}": _FILE_OPTIONS[name] for name in _OF_LABELS},
}


def add_file_options(parser: argparse.ArgumentParser, example: str, *more: str) -> None:
    group = parser.add_argument_group("reading files")
    group.add_argument(
        "--column",
        action="append",
        metavar="NAME=TITLE",
        help=f"the file's own title for a column, as in {example}; may be repeated",
    )
    for option in ("encoding", "quotes", "repeated-header", *more):
        settings = _FILE_OPTIONS[name := option.removeprefix("labels-")]
        if name != option:
            settings = settings | {"help": f"--{name} for the file of labels"}
        group.add_argument(f"--{option}", **settings)  # type: ignore[arg-type]


def add_pool_options(parser: argparse.ArgumentParser, with_labels: bool = False) -> None:
    own = [f"labels-{name}" for name in _OF_LABELS if with_labels]
    add_file_options(parser, "prediction=y_pred", "empty-rows", "worksheet", "decimal", *own)


def reading(options: argparse.Namespace, labels: bool = False) -> Reading:
    """How to read a file. One of labels has the pool's encoding unless it is given its own."""
    from ..sheets.rows import Reading

    how = Reading(**{name: vars(options)[name] for name in Reading._fields if name in options})
    if not labels:
        return how
    own = {name: vars(options)[f"labels_{name}"] for name in _OF_LABELS}
    return how._replace(prefix="--labels-", **own | {"encoding": own["encoding"] or how.encoding})
