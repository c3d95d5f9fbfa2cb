"""ln P(X = a) for the hypergeometric law, with no cancellation between large terms."""

from __future__ import annotations

from typing import cast

import numpy as np

from ..._numerics.stirling import SERIES_FROM, g, g_series
from ..._numerics.types import Flags, Floats, Real

EPSILON = 2.0**-53

_EXACT_PRODUCTS_TO = 2.0**27  # in a pool no larger, a d and b c are exact as floats
_SPLITTER = 2.0**73  # adding and removing it rounds a cell to a multiple of 2^21
_SERIES_BELOW = 1 / 16
_TABLE = g(np.arange(4096.0))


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
    excess = determinant(a, b, c, d) / N  # of a over its mean, and so of d
    wrong, right = K / N, L / N
    spent = (
        deviance(a, m * wrong, excess)
        + deviance(b, m * right, -excess)
        + deviance(c, u * wrong, -excess)
        + deviance(d, u * right, excess)
    )
    front = np.log(_g(a) * _g(b) * _g(c) * _g(d) * _g(N) / (_g(m) * _g(u) * _g(K) * _g(L)))
    return front - spent, EPSILON * (200 + 16 * abs(front) + 800 * spent)


def determinant(a: Floats, b: Floats, c: Floats, d: Floats) -> Floats:
    """a d - b c to two roundings, however much of it cancels."""
    if not anywhere(a + b + c + d > _EXACT_PRODUCTS_TO):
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


def _g(n: Floats) -> Floats:
    if not isinstance(n, np.ndarray):
        return _TABLE[int(n)] if n < len(_TABLE) else g_series(float(n))
    if n.max(initial=0) < len(_TABLE):
        return _TABLE.take(n.astype(np.intp))
    return g_series(n) if n.min() >= SERIES_FROM else g(n)
