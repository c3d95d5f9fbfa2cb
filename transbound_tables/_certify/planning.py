"""The fewest labels that reach a target. See docs/proof.md, "Planning".

The bound is not monotone in m, so a range of m is dropped only when an optimistic bound for the
whole range misses the target.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._methods.bounds import TABULATED, budget, clip_gap, risk_bound, shares
from .._numerics import arguments
from .._numerics.inversion import (
    ABSOLUTE_ERROR,
    ARRAY,
    RELATIVE_ERROR,
    dstar_gap,
    kl_gap,
    move,
    rooms,
)
from .._numerics.rounding import DOWN
from .._numerics.types import Floats
from .._table.closed_forms import THEOREM6_FROM
from .._table.table import Table, resolve_table
from .budgets import reaches, unreachable

Sizes = NDArray[np.int64]

LARGEST_PLANNED_N = 10**12
_MOST_RANGES = 2_000_000
_BRANCHES = 8
_LOOKUP_ROUNDING = 2.0**-38
_BEST_BOUND_TOLERANCE = 1e-8


def required_m(
    target: ArrayLike,
    *,
    risk: ArrayLike,
    kl: ArrayLike,
    N: ArrayLike,
    delta: ArrayLike = 0.05,
    divergence: str = "dstar",
    side: str = "upper",
    on: str = "full",
    table: Table | None = None,
) -> Any:
    """The smallest m at which `risk_bound` reaches `target`: what a scan of every m would find.

    `risk` and `kl` are what you expect to get. A larger m need not reach the target too. The other
    arguments are those of `risk_bound`, with N at most 1e12.

    Returns
    -------
    int or ndarray

    Raises
    ------
    ValueError
        If no m reaches the target. The message gives the best bound, and its m.

    Examples
    --------
    >>> required_m(0.3, risk=0.2, kl=5, N=500)
    254
    """
    arguments.check_choice("divergence", divergence, TABULATED)
    arguments.check_choice("side", side, arguments.SIDES)
    arguments.check_choice("on", on, arguments.PARTS)
    checked = {
        "target": arguments.check_probability("target", target),
        "risk": arguments.check_probability("risk", risk),
        "kl": arguments.check_kl(kl),
        "N": arguments.check_sizes(1, N, on=on)[1],
        "delta": arguments.check_delta(delta),
    }
    arguments.check_range("N", N, 1, LARGEST_PLANNED_N, "at most 1e12 for planning")
    table = resolve_table(table)
    result = np.empty(arguments.common_shape(**checked), np.int64)
    columns = np.broadcast_arrays(*checked.values())
    for index in np.ndindex(result.shape):
        goal, q, nats, size, failure = (float(column[index]) for column in columns)
        problem = _Problem(q, nats, int(size), failure, divergence, side, on, table)
        m = _first_m(problem, goal)
        if m is None:
            best, m = _best_m(problem)
            raise unreachable(goal, best, side, f"m = {m}", index)
        result[index] = m
    return result if result.ndim else result.item()


class _Problem(NamedTuple):
    risk: float
    kl: float
    N: int
    delta: float
    divergence: str
    side: str
    on: str
    table: Table

    def bounds(self, m: Sizes) -> Any:
        return risk_bound(m=m, **self._asdict())

    def optimistic(self, first: Sizes, last: Sizes) -> Any:
        """At least as tight as `bounds` anywhere in each range, which must hold no break."""
        return arguments.broadcast_map(self._optimistic, first=first, last=last)

    def _optimistic(self, first: Floats, last: Floats) -> Any:
        q, N = np.full_like(first, self.risk), np.full_like(first, self.N)
        behind, ahead = rooms(ARRAY, q, self.side)
        # Lemma P: more labels tighten the bound on Z, and more unlabelled examples the one on U.
        u = N - (last if self.on == "full" else first)
        gaps = []
        for name, cost in shares(self.divergence):
            log_T = self._least_log_complexity(name, first, last, N)
            nats = budget(ARRAY, self.kl, log_T + cost, self.delta)
            if name == "kl":
                gap = _at_most_true(kl_gap(ARRAY, behind, ahead, nats / last))
                gaps.append(clip_gap(ARRAY, gap, ahead, u / N, self.on))
            else:
                gap = _at_most_true(dstar_gap(ARRAY, behind, ahead, nats, last, last + u))
                gaps.append(gap * (u / N) if self.on == "full" else gap)
        return move(ARRAY, q, np.min(gaps, axis=0) * DOWN, self.side)

    def _least_log_complexity(self, name: str, first: Floats, last: Floats, N: Floats) -> Any:
        """Between breaks the lookup is concave or quadratic in m, so three values bound it."""
        middle = np.floor((first + last) / 2)
        a, b, c = (self.table._lookup_many(name, m, N)[0] for m in (first, middle, last))
        dip = a + (c - a) * (middle - first) / np.maximum(last - first, 1) - b
        return np.maximum(np.minimum(a, c) - 2 * np.maximum(dip, 0) - _LOOKUP_ROUNDING, 0)

    def breaks(self) -> Sizes:
        """Every m at which the lookup may change its formula, or is stored exactly."""
        N, grid = self.N, self.table._grid
        last = N - (self.on == "unlabeled")
        if grid.dense_N >= N:
            return np.arange(1, last + 1)
        axis = grid.axis()
        smaller = np.concatenate(
            [np.arange(THEOREM6_FROM + 1), axis, (N - axis) // 2, (N - axis + 1) // 2]
        )
        extra = [s.points[s.points[:, 1] == N, 0] for s in self.table._sheets.values()]
        m = np.unique(np.concatenate([smaller, N - smaller, *extra]))
        return m[(m >= 1) & (m <= last)]


def _at_most_true(gap: Floats) -> Floats:
    # Kept positive, as every computed gap is, because `move` treats 0 apart.
    return np.maximum(gap * (1 - RELATIVE_ERROR) - ABSOLUTE_ERROR, 2.0**-900)


def _first_m(problem: _Problem, target: float) -> int | None:
    found = problem.N + 1

    def visit(m: Sizes) -> None:
        nonlocal found
        found = int(m[reaches(problem.bounds(m), target, problem.side)].min(initial=found))

    def promising(first: Sizes, last: Sizes) -> Any:
        return (first < found) & reaches(problem.optimistic(first, last), target, problem.side)

    _branch_and_bound(problem, visit, promising)
    return found if found <= problem.N else None


def _best_m(problem: _Problem) -> tuple[float, int]:
    """The tightest bound, to within _BEST_BOUND_TOLERANCE, and an m that gives it."""
    sign = 1 if problem.side == "upper" else -1
    best = (np.inf, 0)

    def visit(m: Sizes) -> None:
        nonlocal best
        signed = sign * problem.bounds(m)
        best = min(best, (float(signed.min()), int(m[signed.argmin()])))

    def promising(first: Sizes, last: Sizes) -> Any:
        return sign * problem.optimistic(first, last) < best[0] - _BEST_BOUND_TOLERANCE

    _branch_and_bound(problem, visit, promising)
    return sign * best[0], best[1]


def _branch_and_bound(
    problem: _Problem, visit: Callable[[Sizes], None], promising: Callable[[Sizes, Sizes], Any]
) -> None:
    """Visit every m that does not lie in a range found unpromising."""
    breaks = problem.breaks()
    visit(breaks)
    first, last = breaks[:-1] + 1, breaks[1:] - 1
    while True:
        first, last = first[first <= last], last[first <= last]
        keep = promising(first, last)
        first, last = first[keep, None], last[keep, None]
        if not len(first):
            return
        if len(first) * _BRANCHES > _MOST_RANGES:
            raise ValueError(
                "the bound stays within rounding of the target for millions of m; "
                "move the target by 1e-9"
            )
        cuts = first + (last - first) * np.arange(_BRANCHES + 1) // _BRANCHES
        visit(np.unique(cuts))
        first, last = (cuts[:, :-1] + 1).ravel(), (cuts[:, 1:] - 1).ravel()
