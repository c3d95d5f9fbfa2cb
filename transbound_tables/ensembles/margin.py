"""The margin bound: from the Gibbs risk on the unlabelled examples to a classifier's errors there.

docs/proofs/votes.md, "The margin bound", has the proof and its rounding.
"""

from __future__ import annotations

import bisect
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ..query.types import Array, Floats

NO_COLUMN = -1  # stands for a class of weight 0

PriceSums = tuple[tuple[int, float], ...]
_KEPT_SUMS = 10


class Margins(NamedTuple):
    """Lower bounds on the total Gibbs loss of the u unlabelled examples."""

    base_loss: float  # whatever their labels are
    price_sums: Floats  # what 0, 1, ..., u errors of the classifier add to that

    def summary(self, gibbs_bound: float) -> PriceSums:
        """Pairs (count, price sum): evenly spaced ones, and the two that decide the bound."""
        u = len(self.price_sums) - 1
        limit = budget(gibbs_bound, u, self.base_loss)
        too_many = bisect.bisect_right(self.price_sums, limit, key=Fraction)
        counts = {too_many - 1, too_many, *(u * k // _KEPT_SUMS for k in range(_KEPT_SUMS + 1))}
        return tuple((k, self.price_sums.item(k)) for k in sorted(counts) if 0 <= k <= u)


def margins_of(
    blocks: Iterable[tuple[Floats, Array | None]], voters: int, tie: float = 0.0
) -> Margins:
    """Read the unlabelled examples, each once, as blocks (weights, predicted).

    `weights` is examples by classes. Each entry is a weighted mean, summed in float64 in any order,
    of at most `voters` votes or probabilities. `predicted` holds the classifier's column for each
    example, or `NO_COLUMN`. None is any classifier that comes within `tie` of the largest weight.
    """
    error = weight_error(voters)
    bases, prices = [np.empty(0)], [np.empty(0)]
    for weights, predicted in blocks:
        if weights.dtype != np.float64 or not ((weights >= 0) & (weights <= 1 + error)).all():
            raise ValueError("the weights of the classes must be float64, and between 0 and 1")
        bases.append(1 - weights.max(axis=1) - error)
        lead = least_lead(weights, predicted, voters)
        prices.append(np.where(lead > tie, lead, 0.0))
    base_loss = float(_summable(np.concatenate(bases)).sum())
    return Margins(base_loss, np.append(0.0, np.sort(_summable(np.concatenate(prices))).cumsum()))


def least_lead(weights: Floats, columns: Array | None, voters: int) -> Floats:
    """How far each row's column, or its largest, is ahead of every other class. Rounded down."""
    columns = weights.argmax(axis=1) if columns is None else columns
    chosen = np.arange(weights.shape[1]) == columns[:, None]
    # The zero left in place of the chosen class stands for those that no voter predicts.
    rival = np.where(chosen, 0.0, weights).max(axis=1)
    lead: Floats = weight_on(weights, columns) - rival - 2 * weight_error(voters)
    return lead


def weight_on(weights: Floats, columns: Array) -> Floats:
    return np.where(columns == NO_COLUMN, 0.0, weights[np.arange(len(weights)), columns])


def weight_error(voters: int) -> float:
    """Covers the rounding of one class's weight, and a few more operations on numbers up to 1."""
    return (voters + 8) * 2.0**-52


def tie_for(voters: int) -> float:
    """The largest lead that summing so many weights in float32 may overturn."""
    return (voters + 2) * 2.0**-23


def budget(gibbs_bound: float, u: int, base_loss: float) -> Fraction:
    """The Gibbs loss that is left to pay for errors, exactly."""
    return u * Fraction(gibbs_bound) - Fraction(base_loss)


def most_errors(price_sums: Sequence[tuple[int, float]], limit: Fraction, u: int) -> int:
    """A negative budget refutes the Gibbs bound, and then nothing is known."""
    if limit < 0:
        return u
    return min((count - 1 for count, price in price_sums if price > limit), default=u)


def _summable(losses: Floats) -> Floats:
    """Rounded down, though not below 0, to a grid on which every sum of them is exact."""
    scale = 2.0 ** (52 - len(losses).bit_length())
    return np.floor(np.maximum(losses, 0.0) * scale) / scale
