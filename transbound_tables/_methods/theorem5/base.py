"""Theorem 5 as a method, whatever its divergence."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..._numerics.rounding import format_rounded
from ..method import Method
from ..problem import Problem

if TYPE_CHECKING:
    from ..records import Origin


class Theorem5(Method):
    citation = "Theorem 5 of Bégin et al., 2014"
    family = "theorem5"
    two_sided = True
    options = frozenset({"log_complexity", "table"})

    def check(self, problem: Problem) -> None:
        if problem.table is not None and problem.log_complexity is not None:
            raise ValueError("give log_complexity or table, not both")
        Method.check(self, problem)

    def origin(self, problem: Problem) -> Origin:
        return (
            super()
            .origin(problem)
            ._replace(source="supplied", log_complexity=problem.log_complexity)
        )

    def describe(self, problem: Problem, origin: Origin) -> str:
        chosen = "" if origin.divergence_used == self.name else f", here {origin.divergence_used}"
        source = "as supplied"
        if origin.table_digest is not None:
            table = f"{origin.table_name} {origin.table_version}"
            source = f"{origin.source}; table {table}, SHA-256 {origin.table_digest}"
        assert isinstance(origin.log_complexity, float)
        log_T = format_rounded(origin.log_complexity, up=True)
        return f"divergence {self.name}{chosen} and ln T at most {log_T}, {source}"
