"""Whether the labels rule out a count K. Integer arithmetic settles what floats leave in doubt."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ...query.types import Flags, Floats
from .tail import EPSILON, anywhere, choose, short_tail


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
    if not affordable(*cells):
        return False
    level = Fraction(delta)
    if anytime:
        return against(1 / level, evidence, cells)[0] >= 1 / level
    return against(level, lower_tail, cells)[1] <= level


_EXACT_TERMS = 2000  # sums no longer than this can be exact
_LARGEST_VARIANCE = 2**24  # beyond it the sums would take seconds
_GUARD_BITS = 160

Enclosure = tuple[Fraction, Fraction]


def affordable(a: int, b: int, c: int, d: int) -> bool:
    return 1 / (a + 1) + 1 / (b + 1) + 1 / (c + 1) + 1 / (d + 1) >= 1 / _LARGEST_VARIANCE


def against(limit: Fraction, quantity: Callable[..., Enclosure], cells: Sequence[int]) -> Enclosure:
    """An enclosure to compare with `limit`. An exact sum is slow, so it is the last resort."""
    least, most = quantity(*cells, rough=True)
    return quantity(*cells) if least <= limit <= most else (least, most)


def lower_tail(a: int, b: int, c: int, d: int, rough: bool = False) -> Enclosure:
    """P(X <= a)."""
    least, most = _beyond(a, b, c, d, rough)
    least_above, most_above = _beyond(b, a, d, c, rough)
    return (1 + least) / (1 + least + most_above), (1 + most) / (1 + most + least_above)


def evidence(a: int, b: int, c: int, d: int, rough: bool = False) -> Enclosure:
    """The supermartingale M(K) of the anytime bound."""
    least, most = _beyond(b + 1, a, d, c, rough)
    factor = Fraction(b + d + 1, (a + c) * (b + 1))
    return factor * least, factor * most


def _beyond(a: int, b: int, c: int, d: int, rough: bool = False) -> Enclosure:
    """P(X < a) / P(X = a), in fixed point with each term rounded down and up."""
    length = min(a, d)
    exact = length <= _EXACT_TERMS and not rough
    one = 1 << _GUARD_BITS
    if exact:  # a multiple of every denominator
        one = math.perm(b + length, length) * math.perm(c + length, length)
    low = high = one
    least = most = 0
    for j in range(length):
        above, under = (a - j) * (d - j), (b + 1 + j) * (c + 1 + j)
        if not exact and above < under and high << (_GUARD_BITS - 32) < most + one:
            most += high * (length - j)  # the terms left are no larger than the last
            break
        low = low * above // under
        high = low if exact else -(-high * above // under)
        least, most = least + low, most + high
    return Fraction(least, one), Fraction(most, one)
