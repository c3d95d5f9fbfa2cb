"""The fewest labels that reach a target. See docs/proofs/planning.md.

The bound is not monotone in m, so a range of m is dropped only when an optimistic bound for the
whole range misses the target.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike

from ..query import arguments
from ..query.bounds import method_for
from ..query.closed_forms import THEOREM6_FROM
from ..query.inversion import ABSOLUTE_ERROR, ARRAY, RELATIVE_ERROR, dstar_gap, kl_gap, move, rooms
from ..query.problem import Divergence, Guess, Method, Options, Problem, checked_problem
from ..query.rounding import DOWN
from ..query.table import Table, resolve_table
from ..query.theorem5 import AUTO, Tabulated, auto_uses_kl, budget, clip_gap
from ..query.types import Flags, Floats, Integers, Number, Part, Real, Side
from .budgets import reaches, unreachable

if TYPE_CHECKING:
    from typing_extensions import Unpack


LARGEST_PLANNED_N = 10**12
_MOST_RANGES = 2_000_000
_BRANCHES = 8
_GRID_STEP = 0.004
_BEST_BOUND_TOLERANCE = 1e-8


@overload
def required_m(
    target: Number,
    *,
    risk: Number,
    kl: Number,
    N: Number,
    delta: Number = ...,
    **options: Unpack[Options],
) -> int: ...
@overload
def required_m(
    target: ArrayLike,
    *,
    risk: ArrayLike,
    kl: ArrayLike,
    N: ArrayLike,
    delta: ArrayLike = ...,
    **options: Unpack[Options],
) -> Integers: ...
def required_m(
    target: ArrayLike,
    *,
    risk: ArrayLike,
    kl: ArrayLike,
    N: ArrayLike,
    delta: ArrayLike = 0.05,
    divergence: Divergence = "auto",
    side: Side = "upper",
    on: Part = "full",
    table: Table | None = None,
    expect: Guess | None = None,
) -> int | Integers:
    """The smallest m at which `risk_bound` reaches `target`: what a scan of every m would find.

    It plans for the expected `risk` and `kl`, so about half of all samples will miss the target;
    for a fixed classifier, `required_labels` plans with a stated power. A larger m need not reach
    the target too. With "mixture" the answer reaches it, but is not proved to be the smallest.

    Parameters
    ----------
    target : float or array_like
        The bound to reach, in [0, 1].
    risk, kl, N, delta, divergence, side, on, table, expect
        As for `risk_bound`, with N at most 1e12.

    Returns
    -------
    int or ndarray

    Raises
    ------
    ValueError
        If no m reaches the target. The message gives the best bound, and its m.

    Examples
    --------
    >>> import transbound_tables as tt
    >>> tt.required_m(0.3, risk=0.2, kl=5, N=500)
    254
    """
    problem = checked_problem(
        risk=risk, kl=kl, m=1, N=N, delta=delta, side=side, on=on, table=table, expect=expect
    )
    method = method_for(divergence, problem)
    goals = arguments.check_probability("target", target)
    arguments.refuse_misaligned(target=target, risk=risk, kl=kl, N=N, delta=delta)
    arguments.check_range("N", N, 1, LARGEST_PLANNED_N, "at most 1e12 for planning")
    checked = {
        "target": goals,
        "risk": problem.risk,
        "kl": problem.kl,
        "N": problem.N,
        "delta": problem.delta,
    }
    result = np.empty(arguments.common_shape(**checked), np.int64)
    columns = np.broadcast_arrays(*checked.values())
    for index in np.ndindex(result.shape):
        goal, q, nats, size, failure = (float(column[index]) for column in columns)
        plan = _Plan(method, problem._replace(risk=q, kl=nats, N=int(size), delta=failure))
        m = _first_m(plan, goal)
        if m is None:
            best, m = _best_m(plan)
            raise unreachable(goal, best, side, f"m = {m}", index)
        result[index] = m
    return result if result.ndim else int(result)


class _Plan:
    """A problem of scalars with m left open. Without a table, it is its own search."""

    def __init__(self, method: Method, problem: Problem) -> None:
        self._method, self._problem = method, problem
        self.N, self.side = int(problem.N), problem.side
        self.search = TableSearch(method, problem) if isinstance(method, Tabulated) else self

    def bounds(self, m: Integers) -> Floats:
        return np.asarray(self._method.bound(self._problem._replace(m=m.astype(np.float64))))

    def breaks(self) -> Integers:
        """Small relative steps, both in m and in N - m."""
        steps = np.exp(np.arange(0, np.log(self.N), _GRID_STEP)).astype(np.int64)
        m = np.unique(np.concatenate([steps, self.N - steps, [self.N]]))
        return m[(m >= 1) & (m <= self.N - (self._problem.on == "unlabeled"))]

    def optimistic(self, first: Integers, last: Integers) -> Floats:
        """Enough for a smooth bound. Where it is not, a larger m is returned, never a wrong one."""
        sampled = self.bounds(np.stack([first, (first + last) // 2, last]))
        low, high = sampled.min(axis=0), sampled.max(axis=0)
        return np.asarray(2 * low - high if self.side == "upper" else 2 * high - low)


def _first_m(plan: _Plan, target: float) -> int | None:
    found = plan.N + 1

    def visit(m: Integers) -> None:
        nonlocal found
        found = int(m[reaches(plan.bounds(m), target, plan.side)].min(initial=found))

    def promising(first: Integers, last: Integers) -> Flags:
        return (first < found) & reaches(plan.search.optimistic(first, last), target, plan.side)

    _branch_and_bound(plan, visit, promising)
    return found if found <= plan.N else None


def _best_m(plan: _Plan) -> tuple[float, int]:
    """The tightest bound, to within _BEST_BOUND_TOLERANCE, and an m that gives it."""
    sign = 1 if plan.side == "upper" else -1
    best = (np.inf, 0)

    def visit(m: Integers) -> None:
        nonlocal best
        signed = sign * plan.bounds(m)
        best = min(best, (float(signed.min()), int(m[signed.argmin()])))

    def promising(first: Integers, last: Integers) -> Flags:
        return sign * plan.search.optimistic(first, last) < best[0] - _BEST_BOUND_TOLERANCE

    _branch_and_bound(plan, visit, promising)
    return sign * best[0], best[1]


def _branch_and_bound(
    plan: _Plan, visit: Callable[[Integers], None], promising: Callable[[Integers, Integers], Flags]
) -> None:
    """Visit every m that does not lie in a range found unpromising."""
    breaks = plan.search.breaks()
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


_LOOKUP_ROUNDING = 2.0**-38


class TableSearch(NamedTuple):
    """Skips ranges of m by a bound that is optimistic for a whole range."""

    method: Tabulated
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
        switch = [2 * N // 5]  # "auto" is kl below it, and dstar above
        m = np.unique(np.concatenate([smaller, N - smaller, switch, *extra]))
        return m[(m >= 1) & (m <= last)]

    def optimistic(self, first: Integers, last: Integers) -> Floats:
        """At least as tight as the bound anywhere in each range, which holds no break."""
        return np.asarray(arguments.broadcast_map(self._optimistic, first=first, last=last))

    def _optimistic(self, first: Floats, last: Floats) -> Real:
        problem = self.problem
        q, N = np.full_like(first, problem.risk), np.full_like(first, problem.N)
        behind, ahead = rooms(ARRAY, q, problem.side)
        # The favourable end: more labels tighten the bound on Z, more unlabelled rows that on U.
        u = N - (last if problem.on == "full" else first)
        gaps = []
        for divergence in self.method.divergences:
            log_T = self._least_log_complexity(divergence, first, last, N)
            nats = budget(ARRAY, problem.kl, log_T + self.method.cost, problem.delta)
            gaps.append(_LEAST_GAPS[divergence](behind, ahead, nats, last, u, N, problem.on))
        if self.method is AUTO:
            by_dstar, by_kl = gaps
            gaps = [np.where(auto_uses_kl(first, N), by_kl, by_dstar)]
        return move(ARRAY, q, np.array(gaps).min(axis=0) * DOWN, problem.side)

    def _least_log_complexity(self, name: str, first: Floats, last: Floats, N: Floats) -> Real:
        """Between breaks the lookup has one peak or is quadratic in m, so three values bound it."""
        table, middle = resolve_table(self.problem.table), np.floor((first + last) / 2)
        a, b, c = (table._lookup_many(name, m, N)[0] for m in (first, middle, last))
        dip = a + (c - a) * (middle - first) / np.maximum(last - first, 1) - b
        least: Floats = np.minimum(a, c) - 2 * np.maximum(dip, 0) - _LOOKUP_ROUNDING
        return np.maximum(least, 0)


def at_most_true(gap: Real) -> Real:
    """From a computed gap to one below the true gap. It stays positive: `move` treats 0 apart."""
    return np.maximum(gap * (1 - RELATIVE_ERROR) - ABSOLUTE_ERROR, 2.0**-900)


def _least_dstar_gap(
    behind: Real, ahead: Real, nats: Real, m: Floats, u: Floats, N: Floats, on: Part
) -> Real:
    """At most the gap at this N, with at most m labels, and u at its most favourable."""
    least = at_most_true(dstar_gap(ARRAY, behind, ahead, nats, m, m + u))
    return least * (u / N) if on == "full" else least


def _least_kl_gap(
    behind: Real, ahead: Real, nats: Real, m: Floats, u: Floats, N: Floats, on: Part
) -> Real:
    """At most the gap at this N, with at most m labels, and u at its most favourable."""
    return clip_gap(ARRAY, at_most_true(kl_gap(ARRAY, behind, ahead, nats / m)), ahead, u / N, on)


_LEAST_GAPS = {"dstar": _least_dstar_gap, "kl": _least_kl_gap}
