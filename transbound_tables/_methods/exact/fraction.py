"""b c P(X = a) / P(X <= a) as a continued fraction, by Lentz's method, for b c > a d.

No part of the fraction is negative, so it lies between any two neighbouring convergents.
"""

from __future__ import annotations

import math
from typing import TypeVar

import numpy as np

from ..._numerics.types import Floats, Real
from .mass import EPSILON, determinant

_FEW = 16  # so few fractions are quicker one by one
_STRIDE = 4  # levels between two looks at what has converged
_ROUNDING = 13 * EPSILON  # of one level

_Real = TypeVar("_Real", float, Floats)


def continued_fraction(a: Floats, b: Floats, c: Floats, d: Floats) -> tuple[Real, Real]:
    """Its value, and the error in the logarithm of that."""
    if not isinstance(a, np.ndarray):
        return _finish_one([float(part) for part in _start(a, b, c, d)], 0, 0)
    # Small enough to tell neighbouring K apart, nearly always, and never above 2^-20.
    tolerance = 2.0**-7 / (a + b + c + d).max(initial=2**13) if len(a) > _FEW else 0
    return _finish_many(_start(a, b, c, d), tolerance)


def _start(a: Floats, b: Floats, c: Floats, d: Floats) -> list[Floats]:
    """The state that `_descend` reads, before the first level."""
    gap, least, most = -determinant(a, b, c, d), np.minimum(a, d), np.maximum(a, d)
    return [+gap, gap, gap * math.inf, gap, least + 1, most - least, b + c + most, (b + c + 1) / 2]


def _descend(state: list[_Real], depth: int) -> _Real:
    """Take `state` a stride further down, and return the last relative change in its value.

    `upper` and `lower` are the factors by which a level grows a convergent's two parts. The work is
    done in place, and arrays are let go early, since fresh memory costs more than the arithmetic.
    """
    value, upper, lower, gap, last, apart, rest, half = state
    del state[:3]
    for k in map(float, range(depth + 1, depth + _STRIDE + 1)):
        B = abs(last - k)  # past the last level, any positive parts will do
        A = B + apart
        A *= B
        B += rest
        A *= B
        A *= k  # k (a + 1 - k) (d + 1 - k) (N + 1 - k)
        B -= half
        B *= 2 * k
        B += gap  # b c - a d + k (N + a + d + 1 - 2 k)
        upper = A / upper
        upper += B
        A /= lower
        A += B
        lower = A
        del B
        value *= upper
        value /= lower
    state[:0] = value, upper, lower
    return abs(upper / lower - 1)


def _error(change: _Real, depth: int) -> _Real:
    # The extra hundredth covers all higher orders in the change.
    return 1.01 * change + _ROUNDING * depth


def _finish_one(state: list[float], depth: int, tolerance: float) -> tuple[float, float]:
    change = math.inf
    while change > max(tolerance, _ROUNDING * depth):
        change, depth = _descend(state, depth), depth + _STRIDE
    return state[0], _error(change, depth)


def _finish_many(state: list[Floats], tolerance: float) -> tuple[Floats, Floats]:
    rows, depth = np.arange(len(state[0])), 0
    values, errors = np.empty(len(rows)), np.empty(len(rows))
    while len(rows) > _FEW:
        change, depth = _descend(state, depth), depth + _STRIDE
        unsettled = change > max(tolerance, _ROUNDING * depth)
        if 3 * np.count_nonzero(unsettled) <= 2 * len(rows):  # dropping rows has its own cost
            values[rows], errors[rows] = state[0], _error(change, depth)
            going = np.flatnonzero(unsettled)
            rows = rows[going]
            for i, part in enumerate(state):  # one by one, so that memory is reused
                state[i] = part[going]
    for row, own in zip(rows, np.transpose(state).tolist(), strict=True):
        values[row], errors[row] = _finish_one(own, depth, tolerance)
    return values, errors
