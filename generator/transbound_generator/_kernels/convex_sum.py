"""T for any convex D. See docs/proofs/convex.md, "T for any convex D"."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from transbound_tables import _progress
from transbound_tables.pacbayes.own_divergence import OwnDivergence
from transbound_tables.query import arguments
from transbound_tables.query.rounding import PAD
from transbound_tables.query.types import Floats, Integers

from . import row_sums as sums
from .types import ConvexFunction

LARGEST_NAMED_N = 10**6
LARGEST_OWN_N = 200_000  # here the allowance for the rounding of a user's D nears 1e-9

_LARGEST_BATCH = 2048
_WHOLE_BELOW = 6  # small, because most K are dismissed by their blocks' bounds


def convex_log_complexity(
    m: ArrayLike, N: ArrayLike, divergence: str | ConvexFunction, progress: bool | None
) -> float | Floats:
    """`exact_log_complexity` for checked m and N, and a D that has no kernel of its own."""
    named = isinstance(divergence, str)
    limit = LARGEST_NAMED_N if named else LARGEST_OWN_N
    which = repr(divergence) if named else "your own divergence"
    arguments.check_range("N", N, 1, limit, f"at most {limit:,} for the T of {which}")
    D = divergence if isinstance(divergence, str) else OwnDivergence(divergence)
    table = sums.log_factorials(int(np.max(N, initial=1)))
    with _progress.progress(progress) as report:

        def each(ms: Floats, Ns: Floats) -> list[float]:
            return [_log_T(D, int(m), int(N), table, report) for m, N in zip(ms, Ns, strict=True)]

        values: float | Floats = arguments.broadcast_map(each, m=m, N=N)
    return values


def _log_T(
    D: str | OwnDivergence, m: int, N: int, table: Integers, report: _progress.Report
) -> float:
    named = isinstance(D, str)
    if named and m == N:
        return 0.0
    # A named D has D(1 - q, 1 - p) = D(q, p), and so S_K = S_(N-K).
    count = N // 2 + 1 if named else N + 1
    best, done = -math.inf, 0
    for K in _coarse_to_fine(count, likely=(0, 1, m, N - m, N // 2, N - 1, N)):
        report(None, f"T at m = {m}, N = {N}: {done / count:.0%}")
        rows = _Hypergeometric(D, m, N, K, table)
        best = float(sums.log_sums(rows, best, _WHOLE_BELOW).max())
        if best == math.inf:
            break
        done += len(K)
    return sums.at_least_zero(sums.round_up(best), "ln T")


def _coarse_to_fine(count: int, likely: tuple[int, ...]) -> Iterator[Integers]:
    """Every K below `count`, in batches. An early good K lets the others be dismissed quickly."""
    # K m reaches 5e11, and the default integer of NumPy 1 on Windows has 32 bits.
    K = np.arange(count, dtype=np.int64)
    priority = np.where(np.isin(K, likely), count, K & -K)
    K = K[np.argsort(-priority, kind="stable")]
    size = 16
    while len(K):
        yield K[:size]
        K, size = K[size:], min(2 * size, _LARGEST_BATCH)


class _Hypergeometric:
    """The `Rows` whose sums are S_K."""

    def __init__(self, D: str | OwnDivergence, m: int, N: int, K: Integers, table: Integers):
        self._D, self._N, self._K, self._table = D, N, K, table
        self.m, self.p = m, K / N
        self.first, self.last = np.maximum(K - (N - m), 0), np.minimum(K, m)
        self._constant = (table[K] + table[N - K] - table[N]) + (table[m] + table[N - m])

    def log_weight(self, row: Integers, a: Integers) -> Floats:
        table, c = self._table, self._K[row] - a
        below = table[a] + table[self.m - a] + table[c] + table[self._N - self.m - c]
        value = (self._constant[row] - below) * sums.LOG_UNIT
        padded: Floats = value + np.abs(value) * (PAD / 8)
        return padded

    def log_ratio(self, row: Integers, a: Integers) -> Floats:
        c = self._K[row] - a
        ratio: Floats = np.log((self.m - a) * c / ((a + 1) * (self._N - self.m - c + 1)))
        return ratio

    def exponent(self, row: Integers, a: Integers) -> Floats:
        m, N = self.m, self._N
        if isinstance(self._D, str):
            q, p, one = a * N, self._K[row] * m, m * N  # integers, over one denominator
            parts = (q - p) / one, (q + p) / one, (2 * one - q - p) / one
            named: Floats = m * sums.named_divergence(self._D, *parts) * (1 + PAD / 2)
            return named
        return sums.allow_for_error(m * self._D(a / m, self.p[row]), N)
