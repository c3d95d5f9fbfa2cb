"""Skipping ranges of m in planning, by a bound that is optimistic for a whole range."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._numerics import arguments
from ..._numerics.inversion import ARRAY, move, rooms
from ..._numerics.rounding import DOWN
from ..._numerics.types import Floats, Integers, Real
from ..._table.closed_forms import THEOREM6_FROM
from ..._table.table import resolve_table
from ..gaps import budget
from ..problem import Problem
from .curve import Curve

_LOOKUP_ROUNDING = 2.0**-38


class TableSearch(NamedTuple):
    curves: Sequence[Curve]
    cost: float
    problem: Problem

    def breaks(self) -> Integers:
        """Every m at which the lookup may change its formula, or is stored exactly."""
        table, N = resolve_table(self.problem.table), int(self.problem.N)
        last = N - (self.problem.on == "unlabeled")
        if table._grid.dense_N >= N:
            return np.arange(1, last + 1, dtype=np.int64)
        axis = table._grid.axis()
        smaller = np.concatenate(
            [np.arange(THEOREM6_FROM + 1), axis, (N - axis) // 2, (N - axis + 1) // 2]
        )
        extra = [s.points[s.points[:, 1] == N, 0] for s in table._sheets.values()]
        m = np.unique(np.concatenate([smaller, N - smaller, *extra]))
        return m[(m >= 1) & (m <= last)]

    def optimistic(self, first: Integers, last: Integers) -> Floats:
        return np.asarray(arguments.broadcast_map(self._optimistic, first=first, last=last))

    def _optimistic(self, first: Floats, last: Floats) -> Real:
        problem = self.problem
        q, N = np.full_like(first, problem.risk), np.full_like(first, problem.N)
        behind, ahead = rooms(ARRAY, q, problem.side)
        # The favourable end: more labels tighten the bound on Z, more unlabelled rows that on U.
        u = N - (last if problem.on == "full" else first)
        gaps = []
        for curve in self.curves:
            log_T = self._least_log_complexity(curve.name, first, last, N)
            nats = budget(ARRAY, problem.kl, log_T + self.cost, problem.delta)
            gaps.append(curve.least_gap(behind, ahead, nats, last, u, N, problem.on))
        return move(ARRAY, q, np.array(gaps).min(axis=0) * DOWN, problem.side)

    def _least_log_complexity(self, name: str, first: Floats, last: Floats, N: Floats) -> Real:
        """Between breaks the lookup is concave or quadratic in m, so three values bound it."""
        table, middle = resolve_table(self.problem.table), np.floor((first + last) / 2)
        a, b, c = (table._lookup_many(name, m, N)[0] for m in (first, middle, last))
        dip = a + (c - a) * (middle - first) / np.maximum(last - first, 1) - b
        least: Floats = np.minimum(a, c) - 2 * np.maximum(dip, 0) - _LOOKUP_ROUNDING
        return np.maximum(least, 0)
