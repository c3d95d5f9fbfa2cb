"""Drawing by a model's confidence. docs/reference/sampling.md specifies it for ever."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from ..query import arguments
from ..query.types import Array, Integers
from .betting import MOST_BETS
from .columns import histogram
from .design import Design, digest_of
from .draws import BLOCK, GUESS_UNIT, Draws
from .sampling import words

_WEIGHT_UNIT = 1024  # the mean weight
_ADVICE = ". Pass the chance that each prediction is right, not logits or percentages"


def draw_guided(confidence: ArrayLike, m: int, seed: int) -> tuple[Integers, Design, Draws]:
    doubts = whole_doubts(confidence)
    N = len(doubts)
    if m > min(N, MOST_BETS):
        raise ValueError(f"m must be at most the {N} rows of confidence, and at most 1e6; got {m}")
    weights = level_weights(count_levels(doubts), m)[doubts]
    rows = _successive(weights, m, seed)
    design = Design(name="guided", N=N, m=m, seed=seed, digest=digest_of(doubts))
    return rows, design, Draws.of_pool(rows, doubts - doubts.min(), weights)


def whole_doubts(confidence: ArrayLike) -> Array:
    """1 - confidence, in units of 1 / GUESS_UNIT."""
    # A sum of float32 chances may pass 1 by a rounding error.
    checked = arguments.check_range("confidence", confidence, 0, 1 + 2**-18, "from 0 to 1", _ADVICE)
    if not isinstance(checked, np.ndarray) or checked.ndim != 1 or not len(checked):
        raise ValueError(
            f"confidence must have one number for each of the N rows; got shape "
            f"{np.shape(checked)}. For a table of chances, pass the largest of each row"
        )
    doubts = np.empty(len(checked), np.int32)
    for start in range(0, len(checked), BLOCK):
        block = checked[start : start + BLOCK].astype(float)
        doubts[start : start + BLOCK] = np.rint((1 - block) * GUESS_UNIT)
    return doubts


def count_levels(doubts: Array) -> Integers:
    """How many rows have each doubt."""
    return histogram(doubts, GUESS_UNIT + 1)


def level_weights(counts: Integers, m: int) -> Integers:
    """For each doubt, a floor, since errors could hide where weights are least, and a spread."""
    N, levels = int(counts.sum()), np.arange(GUESS_UNIT + 1, dtype=np.int64)
    spreads = np.sqrt(levels * (GUESS_UNIT - np.minimum(levels, GUESS_UNIT // 2))).astype(np.int64)
    total_doubt, total_spread = int(counts @ levels), int(counts @ spreads)
    if not total_doubt:
        return np.full(len(levels), _WEIGHT_UNIT, np.int64)
    expected_errors = m * total_doubt / (N * GUESS_UNIT)
    floor = min(max(1.3 / math.sqrt(math.sqrt(expected_errors)), 0.35), 1.0)
    weights = _WEIGHT_UNIT * (floor + (1 - floor) * (spreads * (N / total_spread)))
    return np.asarray(np.rint(weights), np.int64)


def _successive(weights: Integers, m: int, seed: int) -> Integers:
    """Draw with replacement, and pass over the repeats."""
    ends = np.cumsum(weights)
    total = int(ends[-1])
    whole_cycles = 2**64 - 2**64 % total
    points = (word % total for word in words(seed, len(weights), "guided") if word < whole_cycles)
    drawn: dict[int, None] = {}
    while len(drawn) < m:
        batch = np.fromiter(points, np.int64, max(m - len(drawn), 64))
        drawn.update(dict.fromkeys(np.searchsorted(ends, batch, side="right").tolist()))
    return np.fromiter(drawn, np.int64, m)
