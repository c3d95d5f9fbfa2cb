"""The inputs of an experiment: their names, what each may be, and the options that give them."""

from __future__ import annotations

import argparse
import math
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import TypeAlias, cast

from ...query import arguments
from ...query.arguments import ENDS
from ...query.bounds import METHODS
from .header import Wanted, renamings
from .numbers import COUNTS, FRACTIONS, readings

Value: TypeAlias = float | str | None

REQUIRED = ("risk", "kl", "m", "N")
NUMBERS = (*REQUIRED, "delta", "log_complexity", "draws")
CHOICES: dict[str, Collection[str]] = {
    "divergence": METHODS,
    "side": ENDS,
    "on": arguments.PARTS,
}
INPUTS = (*NUMBERS, *CHOICES)
_SYNONYMS = {"d*": "dstar", "unlabelled": "unlabeled"}


def given_options(options: argparse.Namespace) -> dict[str, Value]:
    """The inputs that the user gave as options, checked."""
    given = {name: getattr(options, name) for name in INPUTS}
    return {name: check(name, value) for name, value in given.items() if value is not None}


def wanted_columns(given: Mapping[str, Value], pairs: Sequence[str] | None) -> Wanted:
    renamed = renamings(pairs, INPUTS)
    # A column of draws may mean anything, so it is read only on request.
    names = [name for name in INPUTS if name != "draws" or name in given or name in renamed]
    required = [name for name in INPUTS if name in renamed or name in set(REQUIRED) - set(given)]
    return Wanted(names, required, renamed, numeric=NUMBERS, fits=_could_be_inputs)


def word(cell: str) -> str:
    return _SYNONYMS.get(cell.lower(), cell.lower())[:80]


def check(name: str, value: float | str) -> Value:
    if name in CHOICES or isinstance(value, str):
        arguments.check_choice(name, value, CHOICES[name])
        return value
    if name in FRACTIONS and 1 < value <= 100:
        raise ValueError(
            f"{name} must be between 0 and 1; got {value:g} (in a file, a percentage needs a % "
            "in the cell or in the header)"
        )
    if name in COUNTS:
        number = arguments.check_count(name, value)
    elif name == "risk":
        number = arguments.check_probability(name, value)
    elif name == "delta":
        # Not the least float, which could not be rounded down.
        number = arguments.check_range(name, arguments.check_delta(value), 1e-323, 1, ">= 1e-323")
    elif name == "kl":
        number = arguments.check_kl(value)
    else:
        number = arguments.check_range(name, value, 0.0, math.inf, "at least 0")
    return cast(float, number)


def _could_be_inputs(cells: Mapping[str, str], in_percent: Collection[str]) -> bool:
    """Whether each filled cell has a reading in range, with m at most N."""
    numbers: dict[str, list[float]] = {}
    for name, cell in cells.items():
        if not cell:
            continue
        if name in CHOICES:
            if word(cell) not in CHOICES[name]:
                return False
            continue
        numbers[name] = []
        for plain in readings(cell, name, percent=name in in_percent).values():
            with suppress(ValueError):
                check(name, float(plain))
                numbers[name].append(float(plain))
        if not numbers[name]:
            return False
    return min(numbers.get("m", [1])) <= max(numbers.get("N", [math.inf]))
