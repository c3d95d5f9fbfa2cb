"""Whether the labels rule out a count K, for each of the two bounds."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..._numerics.types import Flags, Floats
from .mass import EPSILON, anywhere, choose
from .tail import short_tail


class Score(NamedTuple):
    """K is ruled out exactly when the true value is at least ln(1 / delta)."""

    value: Floats
    error: Floats
    rise: Floats  # the value at K, less that at K - 1
    rise_error: Floats


def tail_score(a: Floats, b: Floats, c: Floats, d: Floats) -> Score:
    """-ln P(X <= a), for b, c >= 1."""
    below, log_mass, log_multiple, _, error = short_tail(a, b, c, d)
    log_tail = log_mass + log_multiple
    tail = np.exp(log_tail)
    value = -choose(below, log_tail, np.log1p(-tail))
    # One error fewer in the pool adds this share to P(X <= a).
    share = np.exp(choose(below, -log_multiple, log_mass + value)) * b * c / ((a + c) * (d + 1))
    rise = np.log1p(share)
    return Score(value, choose(below, error, 3 * tail * error), rise, 4 * error * rise)


def anytime_score(a: Floats, b: Floats, c: Floats, d: Floats) -> Score:
    """ln M(K), for c >= 1."""
    K = a + c
    below, log_mass, log_multiple, multiple_error, error = short_tail(a, b + 1, c, d)
    log_above = choose(below, np.log1p(-np.exp(log_mass + log_multiple)) - log_mass, log_multiple)
    log_factor = np.log((b + d + 1) / (K * (b + 1)))
    value = log_factor + log_above
    error = choose(below, 3 * error, multiple_error) + 16 * EPSILON * abs(log_factor)
    ratio = c * (b + d + 1) / (K * (d + 1))  # L(K - 1) / L(K)
    newest = ratio / K * np.exp(-value)  # the share of L(K - 1) in M(K)
    rise = np.log(ratio * (K - 1) / (K * (1 - newest)))
    return Score(value, error, rise, choose(newest <= 0.5, 2 * error + 1024 * EPSILON, math.inf))


def score(a: Floats, b: Floats, c: Floats, d: Floats, anytime: bool) -> Score:
    return anytime_score(a, b, c, d) if anytime else tail_score(a, b, c, d)


def margin(found: Score, threshold: Floats) -> tuple[Floats, Floats]:
    """How far the score is past `threshold`, the computed ln(1 / delta), and the error in that."""
    return found.value - threshold, found.error + 16 * EPSILON * threshold


def ruled_out(
    cells: tuple[Floats, ...], delta: Floats, past: Floats, error: Floats, anytime: bool
) -> Flags:
    """True only where K is proved to be ruled out. `past` and `error` come from `margin`."""
    proved, in_doubt = past > error, abs(past) <= error
    if not anywhere(in_doubt):
        return proved
    settled = np.array(proved)
    for i in map(tuple, np.argwhere(in_doubt)):
        settled[i] = _ruled_out_exactly([int(cell[i]) for cell in cells], delta[i], anytime)
    return settled[()]


def _ruled_out_exactly(cells: list[int], delta: float, anytime: bool) -> bool:
    from fractions import Fraction  # seldom needed, and slow to load

    from . import ties

    if not ties.affordable(*cells):
        return False
    level = Fraction(delta)
    if anytime:
        return ties.against(1 / level, ties.evidence, cells)[0] >= 1 / level
    return ties.against(level, ties.lower_tail, cells)[1] <= level
