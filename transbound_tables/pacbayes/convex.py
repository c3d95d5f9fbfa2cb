"""Theorems 1 and 5 solved for the risk, for a D without a table. See docs/proofs/convex.md."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ..query.inversion import ARRAY, move, rooms
from ..query.problem import Chunk, OwnFunction, Problem
from ..query.rounding import NUDGE_DOWN, NUDGE_UP, PAD, UP
from ..query.theorem5 import Theorem5, budget, clip_gap
from ..query.types import Flags, Floats, Part, Real, Side
from .bisection import bisect
from .certain import certain_limit, unlabeled_share
from .own_divergence import ERROR, GRID, OwnDivergence, check_convex

_LEAST_EPSILON = 2.0**-200  # rules out underflow
_LARGEST_EPSILON = 2.0**60  # past every value of a named D
_BISECTIONS = 60
_ZOOMS = 13  # each narrows the search for the minimum 16-fold


class _Untabulated(Theorem5):
    """An infinite N stands for a distribution, which gives Theorem 1."""

    def check(self, problem: Problem) -> None:
        if problem.log_complexity is None:
            raise ValueError(
                f"no table holds T for divergence={self.name!r}: pass log_complexity="
                "transbound_generator.exact_log_complexity(m, N, divergence=...)"
            )
        super().check(problem)


class ClosedForm(_Untabulated):
    """The named gaps: `gap` is the |p - q| at which D reaches epsilon, rounded up."""

    def __init__(self, name: str, gap: Callable[[Real, Real, Real], Real]) -> None:
        self.name, self._gap = name, gap

    def bound(self, problem: Problem) -> Real:
        def formula(x: Chunk) -> Real:
            behind, ahead = rooms(ARRAY, x.risk, problem.side)
            gap = self._gap(behind, ahead, np.minimum(_epsilon(x), _LARGEST_EPSILON))
            gap = clip_gap(ARRAY, gap, ahead, unlabeled_share(x.m, x.N), problem.on)
            return move(ARRAY, x.risk, gap, problem.side)

        return problem.map(formula)


class Own(_Untabulated):
    """A user's own convex D(q, p)."""

    name = "custom"

    def __init__(self, function: OwnFunction) -> None:
        self._function = function

    def bound(self, problem: Problem) -> Real:
        D = OwnDivergence(self._function)

        def formula(x: Chunk) -> Real:
            p = _own_root(D, x.risk, _epsilon(x), problem.side)
            return _clip_root(p, x.risk, unlabeled_share(x.m, x.N), problem.side, problem.on)

        return problem.map(formula)


def _epsilon(x: Chunk) -> Floats:
    nats = budget(ARRAY, x.kl, x.log_complexity, x.delta)
    return np.maximum(nats / x.m * NUDGE_UP, _LEAST_EPSILON)


def _own_root(D: OwnDivergence, q: Floats, epsilon: Floats, side: Side) -> Floats:
    """The root of your own D: a p beyond which D(q, p) exceeds epsilon, or the end of [0, 1]."""
    line = D(q[:, None], GRID)
    check_convex(line[:, :-2], line[:, 1:-1], line[:, 2:], q[:, None], GRID[1:-1])
    outside = np.full_like(q, side == "upper")
    inside = q.copy()
    for i in np.flatnonzero(D(q, q) > epsilon):
        found = _point_within(D, q[i], epsilon[i])
        inside[i] = outside[i] if found is None else found
    surely_over = epsilon + 3 * ERROR * (1 + epsilon)

    def is_over(p: Floats, rows: Flags) -> Flags:
        return D(q[rows], p[rows]) > surely_over[rows]

    outside = bisect(is_over, inside, outside, steps=_BISECTIONS)[1]
    # A few floats more, for a formula whose error amounts to rounding p.
    return np.minimum(outside * NUDGE_UP**2, 1) if side == "upper" else outside * NUDGE_DOWN**2


def _point_within(D: OwnDivergence, q: float, epsilon: float) -> float | None:
    """Some p with D(q, p) <= epsilon, by zooming in on the minimum."""
    low, high, best = 0.0, 1.0, q
    for _ in range(_ZOOMS):
        points = np.clip(low + (high - low) * GRID, math.ulp(0.0), math.nextafter(1.0, 0.0))
        values = D(q, points)
        # Where all are infinite, only the neighbourhood of q is left to try.
        best = points[np.argmin(values)] if values.min() < math.inf else best
        if values.min() <= epsilon:
            return float(best)
        step = (high - low) * GRID[0]
        low, high = max(best - step, 0.0), min(best + step, 1.0)
    return None


def _clip_root(p: Floats, q: Floats, gamma: Floats, side: Side, on: Part) -> Real:
    """Carry a bound on R_Z, on either side of q, over to the part `on`, within what is certain."""
    if on == "unlabeled":
        return np.clip(q + (p - q) / gamma + (PAD if side == "upper" else -PAD), 0, 1)
    least, most = (certain_limit(q, gamma, end, on) for end in ("lower", "upper"))
    # The near limit is rounded away from q, so the pad carries it to the safe side.
    if side == "upper":
        return np.minimum(np.maximum(p, least + PAD), most)
    return np.maximum(np.minimum(p, most - PAD), least)


def _quadratic(behind: Real, ahead: Real, epsilon: Real) -> Real:
    """D = 2 (q - p)^2"""
    return np.sqrt(epsilon / 2) * UP


def _variation(behind: Real, ahead: Real, epsilon: Real) -> Real:
    """D = 2 |q - p|"""
    return epsilon / 2


def _triangular(behind: Real, ahead: Real, epsilon: Real) -> Real:
    """D = (q - p)^2 / (q + p) + (q - p)^2 / (2 - q - p)"""
    root: Real = np.sqrt(1 + 8 * ahead * behind / epsilon)
    return 2 * ahead * (epsilon + 4 * behind / (1 + root)) / (2 + epsilon) * UP


METHODS = {
    "quadratic": ClosedForm("quadratic", _quadratic),
    "variation": ClosedForm("variation", _variation),
    "triangular": ClosedForm("triangular", _triangular),
}
