"""The betting bound on a pool's mean in [0, 1]. docs/proofs/betting.md has the proof.

Saved certificates name the two rules below, so neither may ever change. They use only + - * / and
square roots, in a fixed order, so that every platform gets the same bits.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..query.types import Array, Flags, Floats, Side
from .draws import GUESS_UNIT, Draws

MOST_BETS = 10**6

_PAD = 2.0**-30  # covers the rounding of an estimate, relative to its size (Lemma B2)
_STAKE = 0.999  # the most of the wealth that one draw can lose
_GOAL = 1 + 2.0**-18  # covers the rounding of the wealth (Lemma B3)
_BLOCK = 32  # draws between two removals of rejected candidates
_LOW_CANDIDATES = 256  # tried at a time below the estimate
_PRIOR_DRAWS = 2  # what the largest possible variance is worth, before any is seen
_ONE_BITS = np.float64(1).view(np.int64)


class Estimates(NamedTuple):
    """One for each draw. Given the draws before it, `value` has at least the pool's mean."""

    value: Floats
    ceiling: Floats  # above any value that the draw could have given
    left: Floats  # the share of the weight not yet drawn


def estimates(draws: Draws, y: Floats, side: Side) -> Estimates:
    """Of the mean of y for the upper end, and of 1 - y for the lower."""
    g, w = draws.guesses / GUESS_UNIT, draws.weights.astype(float)
    seen = _before(y)
    guess_left = (draws.guess_total - _before(draws.guesses)) / GUESS_UNIT
    weight_left = (draws.weight_total - _before(draws.weights)).astype(float)
    c = slopes(draws, y)[:-1]
    known = seen + c * guess_left
    value = (known + (y - c * g) * weight_left / w) / draws.N
    reach = weight_left / draws.least_weight / draws.N
    if side == "upper":
        ceiling = known / draws.N + reach
    else:
        value, ceiling = 1 - value, 1 - (known - c * draws.steepest * weight_left) / draws.N
    pad = _PAD * (1 + reach)
    return Estimates(value + pad, ceiling + 3 * pad, weight_left / draws.weight_total)


def slopes(draws: Draws, y: Floats) -> Floats:
    """How far to trust the guess, from the first 0, 1, ..., m draws."""
    if not draws.guess_variance > 0:
        return np.zeros(len(y) + 1)
    weights = draws.weights / (draws.weight_total / draws.N)
    x, y = draws.guesses / GUESS_UNIT / weights, y / weights
    count = np.maximum(np.arange(len(y) + 1), 1)
    sum_x, sum_y, sum_xx, sum_xy, sum_yy = (
        np.append(0.0, np.cumsum(terms)) for terms in (x, y, x * x, x * y, y * y)
    )
    # Start from a fair correlation, worth a few draws. That suits a guess on any scale.
    y_variance = (np.maximum(sum_yy - sum_y * sum_y / count, 0) + 0.1) / count
    prior = 0.5 * np.sqrt(draws.guess_variance * y_variance)
    covariance = 15 * prior + (sum_xy - sum_x * sum_y / count)
    variance = 15 * draws.guess_variance + np.maximum(sum_xx - sum_x * sum_x / count, 0)
    return np.asarray(np.clip(covariance / variance, 0, 2))


def budget_bound(z: Estimates, draws: Draws, delta: float, top: float) -> float:
    """The rule "budget-1", for a number of draws fixed in advance. The mean is at most `top`."""
    grid = _grid(len(z.value))
    grid = grid[grid <= top]
    history = _history(z, draws)
    # Candidates below the estimate are seldom rejected and cost the most, so they go last.
    first = int(np.count_nonzero(grid >= history.mean[-1]))
    bound = top
    for candidates in np.split(grid, range(first, len(grid), _LOW_CANDIDATES)):
        rejected = _rejected(candidates, z, history, delta)
        run = len(candidates) if rejected.all() else int(rejected.argmin())
        if run:
            bound = float(candidates[run - 1])
        if run < len(candidates):
            break
    return bound


def anytime_bound(z: Estimates, delta: float, top: float) -> float:
    """The rule "anytime-1", which has no budget. Its wealth rises with k, so it may bisect."""
    stakes = np.ldexp(0.9, -np.arange(10))[:, None]
    low, bound = 0.0, top
    for _ in range(32):
        k = (low + bound) / 2
        factors = 1 + stakes * ((k - z.value) / np.maximum(z.ceiling - k, _PAD))
        factors[:, 0] *= delta / _GOAL / len(stakes)
        if (np.cumsum(np.cumprod(factors, axis=1), axis=0)[-1] >= 1).any():
            bound = k
        else:
            low = k
    return bound


def _grid(m: int) -> Floats:
    """From 1 down to 0, in finer steps near both."""
    steps = math.ceil(160 * math.sqrt(m))
    s = np.arange(steps, -1, -1) / steps
    return s * s * (3 - 2 * s)


class _History(NamedTuple):
    """What the bet on each draw may know: only the draws before it."""

    mean: Floats
    variance: Floats  # of this draw's estimate, as the earlier ones suggest
    prior: Floats  # how much of k (1 - k) to add to that
    worth: Floats  # of this draw and the later ones, in units of this one


def _history(z: Estimates, draws: Draws) -> _History:
    count = np.arange(len(z.value))
    precision = 1 / (z.left * z.left)
    total = _before(precision * z.value)
    mean = total / np.maximum(_before(precision), 1)
    squares = np.maximum(_before(precision * z.value * z.value) - total * mean, 0)
    per_draw = 1 / ((_PRIOR_DRAWS + count) * precision)
    # The weight that is expected to be left, since the weight that will be left is not yet known.
    undrawn = (draws.N - count) / draws.N
    expected = undrawn / (undrawn + draws.weight_square * (1 - undrawn))
    later = np.cumsum((1 / (expected * expected))[::-1])[::-1]
    return _History(
        mean=mean,
        variance=squares * per_draw + _PAD * _PAD,
        prior=_PRIOR_DRAWS * per_draw,
        worth=later * (expected * expected),
    )


def _rejected(candidates: Floats, z: Estimates, past: _History, delta: float) -> Flags:
    """For each k, whether the bets against "the mean is at least k" reach a wealth of 1."""
    rejected = np.ones(len(candidates), bool)
    playing, k = np.arange(len(candidates)), candidates
    wealth = np.full(len(k), delta / _GOAL)
    for start in range(0, len(z.value), _BLOCK):
        if not len(k):
            break
        now = slice(start, start + _BLOCK), None
        room = np.maximum(z.ceiling[now] - k, _PAD)
        # If the mean is k, the draws so far fell short of it, and some later ones are large.
        shortfall = np.maximum(k - past.mean[now], 0) * room
        variance = past.variance[now] + past.prior[now] * (k * (1 - k)) + 0.5 * shortfall
        scales = 1.15 * 2.0**-52 / (variance * past.worth[now])
        for scale, most, gain in zip(scales, _STAKE / room, k - z.value[now], strict=True):
            # The bits give 2^52 log2(1 / wealth) roughly, and alike everywhere. Winners stop.
            distance = np.maximum(_ONE_BITS - wealth.view(np.int64), 0)
            wealth *= 1 + np.minimum(np.sqrt(scale * distance), most) * gain
        still = wealth < 1
        playing, k, wealth = playing[still], k[still], wealth[still]
    rejected[playing] = False
    return rejected


def _before(terms: Array) -> Array:
    """The sum of the earlier terms, for each term."""
    return np.append(0, np.cumsum(terms[:-1]))
