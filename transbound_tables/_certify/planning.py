"""The fewest labels that reach a target. See docs/proofs/planning.md.

The bound is not monotone in m, so a range of m is dropped only when an optimistic bound for the
whole range misses the target.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, overload

import numpy as np
from numpy.typing import ArrayLike

from .._methods.method import Method
from .._methods.problem import Divergence, Guess, Options, Problem
from .._methods.records import Search
from .._methods.registry import pose
from .._numerics import arguments
from .._numerics.types import Flags, Floats, Integers, Number, Part, Side
from .._table.table import Table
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
    target: Number, *, risk: Number, kl: Number, N: Number, delta: Number = ...,
    **options: Unpack[Options],
) -> int: ...  # fmt: skip
@overload
def required_m(
    target: ArrayLike, *, risk: ArrayLike, kl: ArrayLike, N: ArrayLike, delta: ArrayLike = ...,
    **options: Unpack[Options],
) -> Integers: ...  # fmt: skip
def required_m(
    target: ArrayLike,
    *,
    risk: ArrayLike,
    kl: ArrayLike,
    N: ArrayLike,
    delta: ArrayLike = 0.05,
    divergence: Divergence = "dstar",
    side: Side = "upper",
    on: Part = "full",
    table: Table | None = None,
    expect: Guess | None = None,
) -> int | Integers:
    """The smallest m at which `risk_bound` reaches `target`: what a scan of every m would find.

    It plans for the expected `risk` and `kl`, so about half of all samples will miss the target;
    for a fixed classifier, `required_labels` plans with a stated power. A larger m need not reach
    the target too. With "mixture" the answer reaches it, but is not proved to be the smallest.
    The other arguments are those of `risk_bound`, with N at most 1e12.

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
    method, problem = pose(risk, kl, 1, N, delta, divergence, side, on, None, table, expect)
    goals = arguments.check_probability("target", target)
    arguments.refuse_misaligned(target=target, risk=risk, kl=kl, N=N, delta=delta)
    arguments.check_range("N", N, 1, LARGEST_PLANNED_N, "at most 1e12 for planning")
    checked = {
        "target": goals, "risk": problem.risk, "kl": problem.kl, "N": problem.N,
        "delta": problem.delta,
    }  # fmt: skip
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
    """A problem of scalars with m left open. It is the `Search` of a method that has none."""

    def __init__(self, method: Method, problem: Problem) -> None:
        self._method, self._problem = method, problem
        self.N, self.side = int(problem.N), problem.side
        self.search: Search = method.search(problem) or self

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
