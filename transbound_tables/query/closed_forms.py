"""Upper bounds on ln T that need no table. See docs/proofs/table.md, "Outside the table"."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .format import COROLLARY4, EXACT, FINITE_SUM, KL_CEILING, THEOREM6
from .stirling import g
from .types import Flags, Floats, Real

THEOREM6_FROM = 20  # the least m, and the least N - m, for which Theorem 6 holds
_HUGE_N = 1e9  # from here on the finite sum is linear in 1 / N, to within rounding
_LOG_PAD = 2.0**-42

_J = np.arange(THEOREM6_FROM, dtype=np.float64)
_S = _J[:, None]
_TERMS_AT_INFINITY = np.tril(g(_J) ** 2 * g(abs(_S - _J)) / g(_S) ** 2)  # a row for each s
_LIMITS, _SLOPES = _TERMS_AT_INFINITY.sum(1), (_TERMS_AT_INFINITY * (_S - _J) / 2).sum(1)


def log_theorem6(m: Real, N: Real) -> Real:
    """ln(3 ln(m) sqrt(m (1 - m/N))), rounded up."""
    log_t: Real = np.log(3 * np.log(m) * np.sqrt(m * ((N - m) / N)))
    return log_t + _LOG_PAD


def log_corollary4(m: Real) -> Real:
    """ln(2 sqrt(m)), rounded up."""
    log_t: Real = np.log(2 * np.sqrt(m))
    return log_t + _LOG_PAD


def log_kl_ceiling(m: Real, N: Real) -> Real:
    """ln(e sqrt(N / m)), rounded up."""
    log_t: Real = 1 + np.log(N / m) / 2
    return log_t + _LOG_PAD


def log_finite_sum(m: Real, N: Real) -> Real:
    """ln T_dstar from its single sum, rounded up, for min(m, N - m) < THEOREM6_FROM."""
    s = np.minimum(m, N - m)[..., None]
    l = np.asarray(N)[..., None] - s
    terms = (s >= _J) * g(_J) ** 2 * g(np.maximum(s - _J, 0)) * g(np.maximum(l - _J, 0))
    total: Real = np.log(terms.sum(-1, keepdims=True) * g(s + l) / (g(s) * g(l)) ** 2)[..., 0]
    return total + _LOG_PAD


def _log_finite_sum_of_huge(m: Real, N: Real) -> Real:
    s = np.minimum(m, N - m).astype(np.intp) if isinstance(m, np.ndarray) else int(min(m, N - m))
    log_t: Real = np.log(_LIMITS[s] - _SLOPES[s] / N)
    return log_t + _LOG_PAD


def _cases(divergence: str, m: Real, N: Real) -> list[tuple[bool | Flags, int, Callable[..., Any]]]:
    """(where it applies, its index in SOURCES, its formula). The first that applies is used."""
    everything_labelled = (m == N, EXACT, lambda m, N: 0.0)
    if divergence == "kl":
        inductive = (4 * m * m < math.e**2 * N, COROLLARY4, lambda m, N: log_corollary4(m))
        return [everything_labelled, inductive, (True, KL_CEILING, log_kl_ceiling)]
    return [
        everything_labelled,
        ((m >= THEOREM6_FROM) & (N - m >= THEOREM6_FROM), THEOREM6, log_theorem6),
        (N >= _HUGE_N, FINITE_SUM, _log_finite_sum_of_huge),
        (True, FINITE_SUM, log_finite_sum),
    ]


def closed_form(divergence: str, m: float, N: float) -> tuple[float, int]:
    """ln T for any 1 <= m <= N, and its index in SOURCES."""
    for applies, source, formula in _cases(divergence, m, N):
        if applies:
            return float(formula(m, N)), source
    raise AssertionError("the last case always applies")


def closed_forms(divergence: str, m: Floats, N: Floats) -> tuple[Floats, NDArray[np.uint8]]:
    """`closed_form` for 1-D arrays, bit for bit."""
    values, sources = np.empty_like(m), np.empty(len(m), np.uint8)
    left = np.ones(len(m), bool)
    for applies, source, formula in _cases(divergence, m, N):
        if len(rows := np.flatnonzero(left & applies)):
            values[rows], sources[rows], left[rows] = formula(m[rows], N[rows]), source, False
    return values, sources
