"""Enclosures in integer arithmetic, for comparisons that floating point leaves in doubt."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction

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
