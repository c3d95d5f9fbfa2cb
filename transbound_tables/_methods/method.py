"""What every bound on the Gibbs risk supplies. docs/architecture.md says how to add one."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._numerics.types import Real
from .problem import Problem

if TYPE_CHECKING:
    from .._table.table import Table
    from .records import Origin, Search

Dashes = str | tuple[int, tuple[float, ...]]  # a line style of matplotlib


class Method:
    """Only `name`, `citation` and `bound` have no default."""

    name: str  # what `divergence=` takes
    citation: str
    family: str | None = None  # a certificate's `method`, where several names share a theorem
    two_sided = False  # whether one delta gives both ends
    options: frozenset[str] = frozenset()  # which of table, log_complexity and expect it takes
    colour = "0.1"
    dashes: Dashes = "-"

    def bound(self, problem: Problem) -> Real:
        """The end that `problem.side` names, rounded outwards. It must not fall as risk rises."""
        raise NotImplementedError

    def slopes(self, problem: Problem) -> tuple[Real, Real]:
        """The derivatives of `bound` in the risk and in KL."""
        raise ValueError(f"divergence={self.name!r} has no gradient")

    def check(self, problem: Problem) -> None:
        """Raise if this method cannot answer."""
        if problem.log_complexity is not None:
            self._require("log_complexity")
        if problem.table is not None:
            self._require("table")
        if problem.expect is not None:
            self._require("expect")

    def _require(self, option: str) -> None:
        if option not in self.options:
            raise ValueError(f"{option} cannot go with divergence={self.name!r}")

    def conditions(self, problem: Problem) -> tuple[str, ...]:
        """What the user must ensure, for a problem of scalars. Each follows "provided that"."""
        return (
            f"the {problem.m} labelled examples are a uniform random subset of the {problem.N}, "
            "of a size fixed in advance",
            "the prior and its voters depend neither on their labels nor on which examples "
            "they are",
        )

    def origin(self, problem: Problem) -> Origin:
        """What a certificate records about how its bound came about."""
        from .records import Origin

        return Origin(self.name, self.name)

    def describe(self, problem: Problem, origin: Origin) -> str:
        """Ends a certificate's "with labelled risk ..., KL ..., "."""
        return f"divergence {self.name}"

    def confirms(self, problem: Problem, claim: float) -> bool:
        """Whether a claim just inside `bound`, from another machine, is surely valid too."""
        return False

    def search(self, problem: Problem) -> Search | None:
        """A proven way to skip values of m in planning. Without it, a fine grid is searched."""
        return None

    def label(self, N: int, table: Table) -> str:
        """Its name in a picture."""
        return self.name
