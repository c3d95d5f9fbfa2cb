"""The hypergeometric mass, with no cancellation, and its tail on the side away from the mode."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar, cast

import numpy as np

from ...query.stirling import g
from ...query.types import Flags, Floats, Real

EPSILON = 2.0**-53

_SMALL_POOL = 2.0**27  # in a pool no larger, a d and b c are exact as floats
_SPLITTER = 2.0**73  # adding and removing it rounds a cell to a multiple of 2^21
_SERIES_BELOW = 1 / 16
_SHRINK = 1 - EPSILON  # keeps the logarithm of an empty cell finite
_TABLE = 1 / (2 * np.pi * g(np.arange(4096.0)) ** 2)


def choose(condition: Flags, yes: Real, no: Real) -> Floats:
    """`np.where`, without its cost on scalars or where all agree. The result may be no copy."""
    if not isinstance(condition, np.ndarray):
        return cast(Floats, yes if condition else no)
    if isinstance(yes, np.ndarray) and condition.all():
        return yes
    if isinstance(no, np.ndarray) and not condition.any():
        return no
    return np.where(condition, yes, no)


def anywhere(condition: Flags) -> bool:
    return bool(condition.any() if isinstance(condition, np.ndarray) else condition)


def log_mass(a: Floats, b: Floats, c: Floats, d: Floats) -> tuple[Floats, Floats]:
    """ln P(X = a) and a bound on its error. No row or column of the cells may be empty."""
    m, u, K, L = a + b, c + d, a + c, b + d
    N = m + u
    cross = determinant(a, b, c, d)
    excess = cross / N  # of a over its mean, and so of d
    if anywhere(N > _SMALL_POOL):
        wrong, right = K / N, L / N
        spent = (
            deviance(a, m * wrong, excess)
            + deviance(b, m * right, -excess)
            + deviance(c, u * wrong, -excess)
            + deviance(d, u * right, excess)
        )
        cancelled: Real = 0
    else:  # these quicker terms cancel, but by far less than one count changes the tail
        cross = cross * _SHRINK
        spent = (
            a * np.log1p(cross / (m * K))
            + d * np.log1p(cross / (u * L))
            + b * np.log1p(-cross / (m * L))
            + c * np.log1p(-cross / (u * K))
        )
        cancelled = 80 * abs(excess)
    margins, cells = _h(m) * _h(u) * _h(K) * _h(L), _h(a) * _h(b) * _h(c) * _h(d) * _h(N)
    front = np.log(margins / (2 * np.pi * cells)) / 2
    return front - spent, EPSILON * (200 + 16 * abs(front) + 800 * spent + cancelled)


def determinant(a: Floats, b: Floats, c: Floats, d: Floats) -> Floats:
    """a d - b c to two roundings, however much of it cancels."""
    if not anywhere(a + b + c + d > _SMALL_POOL):
        return a * d - b * c
    A, B, C, D = ((cell + _SPLITTER) - _SPLITTER for cell in (a, b, c, d))
    a, b, c, d = a - A, b - B, c - C, d - D
    return ((A * D - B * C) + (A * d + a * D - B * c - b * C)) + (a * d - b * c)


def deviance(n: Floats, mean: Floats, excess: Floats) -> Floats:
    """n ln(n / mean) - excess, given excess = n - mean."""
    v = excess / (n + mean)
    w = v * v
    odd = 1 / 3 + w * (1 / 5 + w * (1 / 7 + w * (1 / 9 + w * (1 / 11 + w * (1 / 13)))))
    series = v * (excess + 2 * n * w * odd)
    far = w >= _SERIES_BELOW**2
    if not anywhere(far):
        return series
    return choose(far, n * np.log((n + (n == 0)) / mean) - excess, series)


def _h(n: Floats) -> Floats:
    """1 / (2 pi g(n)^2), which is about n + 1/6."""
    if not isinstance(n, np.ndarray):
        return _TABLE[int(n)] if n < len(_TABLE) else _h_series(n)
    if n.max(initial=0) < len(_TABLE):
        return _TABLE.take(n.astype(np.intp))
    values, listed = _h_series(n), np.flatnonzero(n < len(_TABLE))
    values[listed] = _TABLE.take(n[listed].astype(np.intp))
    return values


def _h_series(n: Floats) -> Floats:
    """Exact to rounding beyond the table."""
    return n + (1 / 6 + (1 / 72 - 31 / 6480 / n) / n)


class Tail(NamedTuple):
    """P(X <= a) where `below`, and P(X > a) elsewhere. It is at most 2/3."""

    below: Flags
    log_mass: Floats  # ln P(X = a)
    log_multiple: Floats  # ln(tail / P(X = a))
    multiple_error: Floats
    error: Floats  # in both logarithms together, and relative in the exponential of their sum


def short_tail(a: Floats, b: Floats, c: Floats, d: Floats) -> Tail:
    """For b, c >= 1."""
    below = b * c >= (a + 1) * (d + 1)
    # X > a is a lower tail too: that of the count of right answers.
    fraction, fraction_error = continued_fraction(
        choose(below, a, b - 1),
        choose(below, b, a + 1),
        choose(below, c, d + 1),
        choose(below, d, c - 1),
    )
    log_multiple = np.log(b * c / fraction)
    mass, mass_error = log_mass(a, b, c, d)
    multiple_error = fraction_error + EPSILON * (16 * abs(log_multiple) + 32)
    return Tail(below, mass, log_multiple, multiple_error, mass_error + multiple_error)


_FEW = 16  # so few fractions are quicker one by one
_STRIDE = 4  # levels between two looks at what has converged
_ROUNDING = 13 * EPSILON  # of one level


_Real = TypeVar("_Real", float, Floats)


@dataclass(slots=True)
class _Descent(Generic[_Real]):
    """A continued fraction, some levels down."""

    value: _Real
    upper: _Real  # the factors by which the last level grew the convergent's two parts
    lower: _Real
    gap: _Real  # b c - a d
    last: _Real  # the level at which it ends
    apart: _Real  # |a - d|
    rest: _Real  # N - min(a, d)
    half: _Real  # (b + c + 1) / 2

    def parts(self) -> list[_Real]:
        return [getattr(self, name) for name in self.__slots__]


def continued_fraction(a: Floats, b: Floats, c: Floats, d: Floats) -> tuple[Real, Real]:
    """b c P(X = a) / P(X <= a) for b c > a d, by Lentz's method, and the error in its logarithm.

    No part of the fraction is negative, so it lies between any two neighbouring convergents.
    """
    if not isinstance(a, np.ndarray):
        return _finish_one(_Descent(*map(float, _start(a, b, c, d).parts())), 0, 0)
    # Small enough to tell neighbouring K apart, nearly always, and never above 2^-20.
    tolerance = 2.0**-7 / (a + b + c + d).max(initial=2**13) if len(a) > _FEW else 0
    return _finish_many(_start(a, b, c, d), tolerance)


def _start(a: Floats, b: Floats, c: Floats, d: Floats) -> _Descent[Floats]:
    gap, least, most = -determinant(a, b, c, d), np.minimum(a, d), np.maximum(a, d)
    return _Descent(
        value=gap.copy(),
        upper=gap,
        lower=gap * math.inf,
        gap=gap,
        last=least + 1,
        apart=most - least,
        rest=b + c + most,
        half=(b + c + 1) / 2,
    )


def _descend(state: _Descent[_Real], depth: int) -> _Real:
    """Take `state` a stride further down, and return the last relative change in its value."""
    for k in map(float, range(depth + 1, depth + _STRIDE + 1)):
        B = abs(state.last - k)  # past the last level, any positive parts will do
        A = (B + state.apart) * B
        B += state.rest
        A *= B
        A *= k  # k (a + 1 - k) (d + 1 - k) (N + 1 - k)
        B -= state.half
        B *= 2 * k
        B += state.gap  # b c - a d + k (N + a + d + 1 - 2 k)
        state.upper = A / state.upper + B
        state.lower = A / state.lower + B
        state.value *= state.upper
        state.value /= state.lower
    return abs(state.upper / state.lower - 1)


def _error(change: _Real, depth: int) -> _Real:
    # The extra hundredth covers all higher orders in the change.
    return 1.01 * change + _ROUNDING * depth


def _finish_one(state: _Descent[float], depth: int, tolerance: float) -> tuple[float, float]:
    change = math.inf
    while change > max(tolerance, _ROUNDING * depth):
        change, depth = _descend(state, depth), depth + _STRIDE
    return state.value, _error(change, depth)


def _finish_many(state: _Descent[Floats], tolerance: float) -> tuple[Floats, Floats]:
    rows, depth = np.arange(len(state.value)), 0
    values, errors = np.empty(len(rows)), np.empty(len(rows))
    while len(rows) > _FEW:
        change, depth = _descend(state, depth), depth + _STRIDE
        unsettled = change > max(tolerance, _ROUNDING * depth)
        if 3 * np.count_nonzero(unsettled) <= 2 * len(rows):  # dropping rows has its own cost
            values[rows], errors[rows] = state.value, _error(change, depth)
            going = np.flatnonzero(unsettled)
            rows = rows[going]
            state = _Descent(*(part[going] for part in state.parts()))
    for row, own in zip(rows, np.transpose(state.parts()).tolist(), strict=True):
        values[row], errors[row] = _finish_one(_Descent(*own), depth, tolerance)
    return values, errors
