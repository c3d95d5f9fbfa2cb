"""Checking what graders gave, and what a judge guessed."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ..query import arguments
from ..query.types import Array, Floats
from .bets import LARGEST_VALUE, LEAST_RANGE
from .draws import GUESS_UNIT, whole_guesses
from .predictions import as_array, check_flags, refuse_misaligned_rows
from .sample import Sample
from .strata import Strata
from .uniformity import refuse_uneven

_GUESS_PARTS = 4
_LARGEST_FLOAT = float(np.finfo(float).max)


def check_between(between: object) -> tuple[float, float]:
    ends = arguments.check_range("between", between, -LARGEST_VALUE, LARGEST_VALUE, "within 1e15")
    low, high = map(float, np.asarray(ends)) if np.shape(ends) == (2,) else (0.0, 0.0)
    if not high - low >= LEAST_RANGE:
        raise ValueError(
            "between must be the least and the greatest value that any row could have, such as "
            f"(1, 5); got {between!r:.80}"
        )
    return low, high


def check_values(
    name: str, values: ArrayLike, m: int, between: tuple[float, float] | None, skipped: bool
) -> Floats:
    """As floats, with NaN for a skipped row. With no range, they are truth values."""
    check_flags(skipped_as_worst=skipped)
    array = as_array(name, values, gaps=True)
    if array.shape != (m,):
        raise ValueError(
            f"{name} must have one entry for each of the {m} rows in sample.rows, in that order; "
            f"got shape {array.shape}"
        )
    numbers = _numbers(name, array)
    absent = np.isnan(numbers)
    if not skipped:
        advice = (
            ". Label every row drawn, or pass skipped_as_worst=True (--skipped-as-worst) to count "
            "it at the worst value for each end"
        )
        arguments.refuse_where(name, numbers, absent, "without a skipped row", advice)
    if between is None:
        allowed, requirement = (numbers == 0) | (numbers == 1), "true or false, or 1 or 0"
        advice = ". For other values, use certify_mean (--mean)"
    else:
        allowed = (between[0] <= numbers) & (numbers <= between[1])
        requirement, advice = f"between {between[0]!r} and {between[1]!r}", ""
    arguments.refuse_where(name, numbers, ~(allowed | absent), requirement, advice)
    return numbers


def _check_guess(guess: ArrayLike, N: int) -> Array:
    array = as_array("guess", guess)
    if array.shape != (N,):
        raise ValueError(
            f"guess must have one number for each of the pool's {N} rows, labelled or not; "
            f"got shape {array.shape}"
        )
    numbers = _numbers("guess", array)
    advice = ". Where the judge gave none, put any number that uses no label, such as its mean"
    arguments.check_range("guess", numbers, -_LARGEST_FLOAT, _LARGEST_FLOAT, "finite", advice)
    return whole_guesses(numbers)


def _numbers(name: str, array: Array) -> Floats:
    if array.dtype == object:
        entries = [_entry(value) for value in array.tolist()]
        array = np.array(entries, object)
    elif array.dtype == bool:
        array = array.view(np.uint8)
    return arguments.as_numbers(name, array).astype(float, copy=False)


def _entry(value: object) -> object:
    if value is None or type(value).__name__ == "NAType":
        return np.nan
    value = value.item() if isinstance(value, np.generic) else value
    return int(value) if isinstance(value, bool) else value


def check_against_pool(sample: Sample, values: ArrayLike, guess: ArrayLike | None) -> Array | None:
    """The guesses as whole numbers, once the values' index and the sample's rows look right."""
    design = sample.design
    guesses = None if guess is None else _check_guess(guess, design.N)
    pool = np.broadcast_to(0, design.N) if guess is None else guess
    refuse_misaligned_rows(pool, sample.rows, values, N=design.N)
    if design.seed is None and design.name == "uniform":
        parts = {}
        if guesses is not None:
            parts["band of the guess"] = guesses * _GUESS_PARTS // (GUESS_UNIT + 1)
        refuse_uneven(sample.rows, design.N, parts=parts, shuffled=design.shuffled)
    return guesses


@np.errstate(under="ignore")
def refuse_reordered(sample: Sample, values: Floats) -> None:
    """A seed lists its rows in uniform order, so the high values' places are a uniform sample."""
    known = ~np.isnan(values)
    if sample.design.seed is None or not known.any():
        return
    parts = {}
    if isinstance(sample.steering, Strata):
        parts["stratum"] = sample.steering.of_rows[np.argsort(sample.rows)][known]
    high = values[known] > values[known].mean()
    try:
        refuse_uneven(np.flatnonzero(high), len(high), parts=parts)
    except ValueError:
        raise ValueError(
            "the values must follow sample.rows, but their order is far from random. Were they "
            "sorted, or taken in the pool's order, as by a mask?"
        ) from None
