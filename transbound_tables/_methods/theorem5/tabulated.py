"""Theorem 5 solved for the risk, for the divergences whose T a table holds."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from ..._numerics.inversion import ARRAY, SCALAR, Operations, move, rooms
from ..._numerics.types import Real
from ..._table.table import Table, resolve_table
from ..gaps import budget
from ..problem import Chunk, Problem
from .base import Theorem5
from .curve import Curve

if TYPE_CHECKING:
    from ..records import Origin, Search


class Tabulated(Theorem5):
    """The tightest of `curves`, which share delta equally."""

    def __init__(self, name: str, *curves: Curve, colour: str, dashes: str) -> None:
        self.name, self.curves, self.colour, self.dashes = name, curves, colour, dashes
        self.cost = math.log(len(curves))
        if len(curves) > 1:  # a ln T belongs to one divergence
            self.options = frozenset({"table"})

    def bound(self, problem: Problem) -> Real:
        if problem.is_scalar():
            return self._bound(SCALAR, problem, problem)
        return problem.map(lambda chunk: self._bound(ARRAY, problem, chunk))

    def _bound(self, ops: Operations, problem: Problem, x: Problem | Chunk) -> Real:
        behind, ahead = rooms(ops, x.risk, problem.side)
        gap = None
        for curve in self.curves:
            nats = self.budget(ops, curve, problem, x)
            one = curve.gap(ops, behind, ahead, nats, x.m, x.N, problem.on)
            gap = one if gap is None else ops.minimum(gap, one)
        assert gap is not None
        return move(ops, x.risk, gap, problem.side)

    def budget(self, ops: Operations, curve: Curve, problem: Problem, x: Problem | Chunk) -> Real:
        if problem.log_complexity is not None and x.log_complexity is not None:
            log_T = x.log_complexity
        elif isinstance(x, Chunk):
            log_T = resolve_table(problem.table)._lookup_many(curve.name, x.m, x.N)[0]
        else:
            log_T = resolve_table(problem.table)._lookup_one(curve.name, int(x.m), int(x.N))[0]
        return budget(ops, x.kl, log_T + self.cost, x.delta)

    def slopes(self, problem: Problem) -> tuple[Real, Real]:
        from .slopes import slopes

        return slopes(self.curves, self.budget, problem)

    def origin(self, problem: Problem) -> Origin:
        from .evidence import table_origin

        if problem.log_complexity is not None:
            return super().origin(problem)
        alone = [Tabulated(curve.name, curve, colour="", dashes="") for curve in self.curves]
        return table_origin(alone, self.cost, problem)

    def confirms(self, problem: Problem, claim: float) -> bool:
        from .evidence import is_outside

        return is_outside(self.curves, problem, claim)

    def search(self, problem: Problem) -> Search:
        from .search import TableSearch

        return TableSearch(self.curves, self.cost, problem)

    def label(self, N: int, table: Table) -> str:
        held = table.max_N >= N and all(curve.name in table.divergences for curve in self.curves)
        return f"{self.name} ({'table' if held else 'closed form'})"
