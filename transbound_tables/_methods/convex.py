"""Theorems 1 and 5 solved for the risk, for a D without a table. See docs/proof-other-bounds.md."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .._numerics.arguments import broadcast_map
from .._numerics.inversion import ARRAY, move, rooms
from .._numerics.rounding import NUDGE_DOWN, NUDGE_UP, PAD, UP
from .._numerics.types import Floats
from .bounds import Divergence, budget, clip_gap
from .own_divergence import ERROR, GRID, OwnDivergence, check_convex

_LEAST_EPSILON = 2.0**-200  # rules out underflow
_LARGEST_EPSILON = 2.0**60  # past every value of a named D
_BISECTIONS = 60
_ZOOMS = 13  # each narrows the search for the minimum 16-fold


def convex_risk_bound(
    divergence: Divergence,
    risk: Any,
    kl: Any,
    m: Any,
    N: Any,
    delta: Any,
    log_T: Any,
    side: str,
    on: str,
) -> Any:
    """`risk_bound` for checked arguments. An infinite N stands for a distribution."""
    D = divergence if isinstance(divergence, str) else OwnDivergence(divergence)

    def bound(q: Floats, kl: Floats, m: Floats, N: Floats, delta: Floats, log_T: Floats) -> Any:
        epsilon = np.maximum(budget(ARRAY, kl, log_T, delta) / m * NUDGE_UP, _LEAST_EPSILON)
        gamma = unlabeled_share(m, N)
        if not isinstance(D, str):
            return _clip_root(_own_root(D, q, epsilon, side), q, gamma, side, on)
        behind, ahead = rooms(ARRAY, q, side)
        gap = _named_gap(D, behind, ahead, np.minimum(epsilon, _LARGEST_EPSILON))
        return move(ARRAY, q, clip_gap(ARRAY, gap, ahead, gamma, on), side)

    return broadcast_map(bound, risk=risk, kl=kl, m=m, N=N, delta=delta, log_complexity=log_T)


def unlabeled_share(m: Floats, N: Floats) -> Floats:
    """gamma = (N - m) / N, which is 1 for an infinite N."""
    return np.where(np.isinf(N), 1.0, (N - m) / N)


def _named_gap(name: str, behind: Floats, ahead: Floats, epsilon: Floats) -> Any:
    """Lemma B5: the |p - q| at which D reaches epsilon, rounded up."""
    if name == "quadratic":
        return np.sqrt(epsilon / 2) * UP
    if name == "variation":
        return epsilon / 2
    root = np.sqrt(1 + 8 * ahead * behind / epsilon)
    return 2 * ahead * (epsilon + 4 * behind / (1 + root)) / (2 + epsilon) * UP


def _own_root(D: OwnDivergence, q: Floats, epsilon: Floats, side: str) -> Floats:
    """Lemma B6: a p beyond which D(q, p) exceeds epsilon, or else the end of [0, 1]."""
    line = D(q[:, None], GRID)
    check_convex(line[:, :-2], line[:, 1:-1], line[:, 2:], q[:, None], GRID[1:-1])
    outside = np.full_like(q, side == "upper")
    inside = q.copy()
    for i in np.flatnonzero(D(q, q) > epsilon):
        found = _point_within(D, q[i], epsilon[i])
        inside[i] = outside[i] if found is None else found
    surely_over = epsilon + 3 * ERROR * (1 + epsilon)
    for _ in range(_BISECTIONS):
        middle = 0.5 * (inside + outside)
        rows = np.flatnonzero((middle != inside) & (middle != outside))
        if not len(rows):
            break
        over = D(q[rows], middle[rows]) > surely_over[rows]
        outside[rows[over]] = middle[rows[over]]
        inside[rows[~over]] = middle[rows[~over]]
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


def _clip_root(p: Floats, q: Floats, gamma: Floats, side: str, on: str) -> Any:
    """Carry a bound on R_Z, on either side of q, over to the part `on`, within what is certain."""
    if on == "unlabeled":
        return np.clip(q + (p - q) / gamma + (PAD if side == "upper" else -PAD), 0, 1)
    least, most = (
        move(ARRAY, q, rooms(ARRAY, q, end)[1] * gamma * NUDGE_UP, end)
        for end in ("lower", "upper")
    )
    # The near limit is rounded away from q, so the pad carries it to the safe side.
    if side == "upper":
        return np.minimum(np.maximum(p, least + PAD), most)
    return np.maximum(np.minimum(p, most - PAD), least)
