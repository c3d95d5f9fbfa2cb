"""Upper bounds on ln T that need no table. See docs/proofs/table.md, "Outside the table"."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from .format import COROLLARY4, EXACT, FINITE_SUM, THEOREM6
from .stirling import g
from .types import Floats, Real

THEOREM6_FROM = 20  # the least m, and the least N - m, for which Theorem 6 holds
_LOG_PAD = 2.0**-42


def log_theorem6(m: Real, N: Real) -> Real:
    """ln(3 ln(m) sqrt(m (1 - m/N))), rounded up."""
    log_t: Real = np.log(3 * np.log(m) * np.sqrt(m * ((N - m) / N)))
    return log_t + _LOG_PAD


def log_corollary4(m: Real) -> Real:
    """ln(2 sqrt(m)), rounded up."""
    log_t: Real = np.log(2 * np.sqrt(m))
    return log_t + _LOG_PAD


def log_finite_sum(m: Floats, N: Floats) -> Floats:
    """ln T_dstar from its single sum, rounded up, for min(m, N - m) < THEOREM6_FROM."""
    s = np.minimum(m, N - m)[:, None]
    l = N[:, None] - s
    j = np.arange(THEOREM6_FROM, dtype=np.float64)
    terms = (j <= s) * g(j) ** 2 * g(np.maximum(s - j, 0)) * g(np.maximum(l - j, 0))
    total: Floats = np.log(terms.sum(axis=1) * g(N) / (g(s) * g(l))[:, 0] ** 2)
    return total + _LOG_PAD


def beyond_table(divergence: str, m: Floats, N: Floats) -> tuple[Floats, NDArray[np.uint8]]:
    """ln T for any 1 <= m <= N, and its index in SOURCES."""
    values, sources = np.zeros_like(m), np.full(len(m), EXACT, np.uint8)
    partial = m < N
    values[partial], sources[partial] = fallback(divergence, m[partial], N[partial])
    return values, sources


def fallback(divergence: str, m: Floats, N: Floats) -> tuple[Floats, NDArray[np.uint8]]:
    """The closed form for each 1 <= m < N, and its index in SOURCES."""
    short = np.minimum(m, N - m) < THEOREM6_FROM
    values = np.empty_like(m)
    values[~short] = log_theorem6(m[~short], N[~short])
    values[short] = log_finite_sum(m[short], N[short])
    sources = np.where(short, FINITE_SUM, THEOREM6).astype(np.uint8)
    if divergence == "kl":
        inductive = log_corollary4(m)
        sources[inductive < values] = COROLLARY4
        values = np.minimum(values, inductive)
    return values, sources
