"""ln P(X = a) for the hypergeometric law, with no cancellation between factorials."""

from __future__ import annotations

from typing import cast

import numpy as np

from ..._numerics.stirling import g
from ..._numerics.types import Flags, Floats, Real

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
