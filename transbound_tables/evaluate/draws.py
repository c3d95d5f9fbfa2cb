"""What is known of a sample before any label: each row's guess and weight, as whole numbers."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..certificates.schema import Json, Record, json_ready
from ..query.types import Array, Floats, Integers

GUESS_UNIT = 2**16
MOST_GUESSES = 10**9
BLOCK = 2**16

_OUTLIERS = 1000  # one row in so many, at each end, does not set the scale of a guess


@dataclass(frozen=True, kw_only=True, eq=False)
class Draws:
    """Each draw takes one of the rows left, with a chance in proportion to its weight."""

    N: int
    guesses: Integers  # of the rows drawn, in order, from 0 to GUESS_UNIT
    weights: Integers
    # The proof needs these of the whole pool.
    guess_total: int
    weight_total: int
    least_weight: int
    steepest: float  # the largest guess / GUESS_UNIT / weight
    # These only tune the bets. Both are for weights with a mean of 1.
    guess_variance: float  # of the first draw's guess / weight
    weight_square: float  # the mean squared weight

    @classmethod
    def plain(cls, N: int, m: int) -> Draws:
        return cls(
            N=N,
            guesses=np.zeros(m, np.int64),
            weights=np.ones(m, np.int64),
            guess_total=0,
            weight_total=N,
            least_weight=1,
            steepest=0.0,
            guess_variance=0.0,
            weight_square=1.0,
        )

    @classmethod
    def of_pool(cls, rows: Integers, guesses: Array, weights: Array | None = None) -> Draws:
        """Sums are of whole numbers, so that every platform gets the same."""
        N = len(guesses)
        if N > MOST_GUESSES:
            raise ValueError(f"guesses or confidences may cover at most 1e9 rows; got {N}")
        guess_total = weight_total = guess_squares = weight_squares = 0
        steepest = 0.0
        for start in range(0, N, BLOCK):
            g = guesses[start : start + BLOCK].astype(np.int64)
            w = np.ones_like(g) if weights is None else weights[start : start + BLOCK]
            per_weight = g / w
            steepest = max(steepest, float(per_weight.max()))
            guess_total += int(g.sum())
            weight_total += int(w.sum())
            guess_squares += int((g * per_weight).astype(np.int64).sum())
            weight_squares += int(np.square(np.minimum(w, 2**22)).sum())
        variance = (guess_squares * weight_total - guess_total**2) / (N * GUESS_UNIT) ** 2
        return cls(
            N=N,
            guesses=guesses[rows].astype(np.int64),
            weights=np.ones(len(rows), np.int64) if weights is None else weights[rows],
            guess_total=guess_total,
            weight_total=weight_total,
            least_weight=1 if weights is None else int(weights.min()),
            steepest=steepest / GUESS_UNIT,
            guess_variance=max(variance, 0.0),
            weight_square=max(weight_squares * N / weight_total**2, 1.0),
        )

    @property
    def weighted(self) -> bool:
        return self.weight_total > self.N

    def in_order(self, order: Integers) -> Draws:
        return replace(self, guesses=self.guesses[order], weights=self.weights[order])

    def to_dict(self) -> dict[str, Json] | None:
        """None if there is neither a guess nor a weight."""
        return json_ready(vars(self)) if self.guess_total or self.weighted else None

    @classmethod
    def read(cls, record: Record, N: int, m: int) -> Draws:
        record.require("N", N)
        least = record.count("least_weight", least=1)
        guesses = _whole_numbers(record, "guesses", m, 0, GUESS_UNIT)
        weights = _whole_numbers(record, "weights", m, least, 2**40)
        seen_guess, seen_weight = int(guesses.sum()), int(weights.sum())
        steepest = float((guesses / weights).max(initial=0)) / GUESS_UNIT
        return cls(
            N=N,
            guesses=guesses,
            weights=weights,
            guess_total=record.count(
                "guess_total", seen_guess, min(seen_guess + (N - m) * GUESS_UNIT, 2**53)
            ),
            weight_total=record.count("weight_total", seen_weight + (N - m) * least),
            least_weight=least,
            steepest=record.number("steepest", steepest, 1 / least),
            guess_variance=record.number("guess_variance", 0, 1e15),
            weight_square=record.number("weight_square", 1, 1e15),
        )


def _whole_numbers(record: Record, key: str, m: int, least: int, most: int) -> Integers:
    numbers = np.asarray(record.numbers(key, least, most))
    if numbers.shape != (m,) or (numbers % 1).any():
        raise record.malformed(key, f"a list of {m} whole numbers")
    return numbers.astype(np.int64)


@np.errstate(under="ignore")
def whole_guesses(guess: Floats) -> Array:
    """From any scale to whole numbers from 0 to GUESS_UNIT, without a look at any label."""
    far = len(guess) // _OUTLIERS
    low, high = map(float, np.partition(guess, (far, -1 - far))[[far, -1 - far]])
    if low == high:
        low, high = float(guess.min()), float(guess.max())
    span = high / 2 - low / 2  # in halves, which cannot overflow
    whole = np.zeros(len(guess), np.int32)
    for start in range(0, len(guess) if span else 0, BLOCK):
        block = np.clip(guess[start : start + BLOCK], low, high)
        whole[start : start + BLOCK] = np.rint((block / 2 - low / 2) / span * GUESS_UNIT)
    return whole
