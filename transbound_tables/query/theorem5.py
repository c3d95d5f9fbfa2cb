"""Theorem 5 solved for the risk: m D(q, p) <= KL + ln T + ln(1/delta).

A bound is the labelled risk q moved by a gap. `behind` and `ahead` are the rooms on either side
of q, and r is the risk on the u = N - m unlabelled examples.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .inversion import SCALAR, Operations, dstar_gap, kl_gap, move, rooms
from .problem import Chunk, Method, Problem
from .rounding import NUDGE_UP, UP
from .table import resolve_table
from .types import Flags, Part, Real


def budget(ops: Operations, kl: Real, log_T: Real, delta: Real) -> Real:
    """KL + ln T + ln(1/delta), rounded up."""
    return (ops.maximum(kl, 0.0) + log_T - ops.log(delta)) * UP


def gap_by_dstar(
    ops: Operations, behind: Real, ahead: Real, nats: Real, m: Real, N: Real, on: Part
) -> Real:
    """An upper bound on the gap for m D*(q, p) = m kl(q, p) + u kl(r, p)."""
    # With m = N the factor gamma makes the gap 0; any other N keeps the equation finite.
    on_unlabeled = dstar_gap(ops, behind, ahead, nats, m, N + (m == N))
    return on_unlabeled * ((N - m) / N) * NUDGE_UP if on == "full" else on_unlabeled


def gap_by_kl(
    ops: Operations, behind: Real, ahead: Real, nats: Real, m: Real, N: Real, on: Part
) -> Real:
    """An upper bound on the gap for D = kl(q, p)."""
    return clip_gap(ops, kl_gap(ops, behind, ahead, nats / m * NUDGE_UP), ahead, (N - m) / N, on)


GAPS = {"dstar": gap_by_dstar, "kl": gap_by_kl}


def clip_gap(ops: Operations, gap: Real, ahead: Real, gamma: Real, on: Part) -> Real:
    """Carry a gap in R_Z over to the part `on`, and clip it to what is certain. gamma is u / N."""
    if on == "full":
        return ops.minimum(gap, ahead * gamma * NUDGE_UP)
    return ops.minimum(gap / gamma * NUDGE_UP, ahead)


class Theorem5(Method):
    """With any convex divergence."""

    two_sided = True
    options: tuple[str, ...] = ("log_complexity", "table")


class Tabulated(Theorem5):
    """The tightest bound of some divergences whose T a table holds. They share delta equally."""

    def __init__(self, name: str, *divergences: str) -> None:
        self.name, self.divergences = name, divergences
        self.cost = math.log(len(divergences))
        if len(divergences) > 1:  # a ln T belongs to one divergence
            self.options = ("table",)

    def bound(self, problem: Problem) -> Real:
        if problem.is_scalar():
            return self.at(problem.m, problem.N)._bound(SCALAR, problem, problem)
        return problem.evaluate(lambda ops, x: self.apply(Tabulated._bound, ops, problem, x))

    def at(self, m: Real, N: Real) -> Tabulated:
        """The method that serves one pair of sizes."""
        return self

    def apply(self, formula: Formula, ops: Operations, problem: Problem, x: Problem | Chunk) -> Any:
        """`formula` for each entry of x, with the method that serves it."""
        return formula(self, ops, problem, x)

    def _bound(self, ops: Operations, problem: Problem, x: Problem | Chunk) -> Real:
        behind, ahead = rooms(ops, x.risk, problem.side)
        gap = None
        for divergence in self.divergences:
            nats = self.budget(ops, divergence, problem, x)
            one = GAPS[divergence](ops, behind, ahead, nats, x.m, x.N, problem.on)
            gap = one if gap is None else ops.minimum(gap, one)
        assert gap is not None
        return move(ops, x.risk, gap, problem.side)

    def budget(
        self, ops: Operations, divergence: str, problem: Problem, x: Problem | Chunk
    ) -> Real:
        if problem.log_complexity is not None and x.log_complexity is not None:
            log_T = x.log_complexity
        elif isinstance(x, Chunk):
            log_T, _ = resolve_table(problem.table)._lookup_many(divergence, x.m, x.N)
        else:
            log_T, _ = resolve_table(problem.table)._lookup_one(divergence, int(x.m), int(x.N))
        return budget(ops, x.kl, log_T + self.cost, x.delta)


Formula = Callable[[Tabulated, Operations, Problem, Problem | Chunk], Any]


def auto_uses_kl(m: Real, N: Real) -> bool | Flags:
    """Whether m / N < 0.4, where "auto" means "kl" and not "dstar". The products are exact."""
    return 5 * m < 2 * N


NOT_OF_DSTAR = (
    "log_complexity is too small for 'dstar', the default when it is given. If it is that of kl, "
    "as a certificate's is where m / N < 0.4, pass divergence='kl' (its divergence_used)"
)


def is_of_kl(ops: Operations, log_T: Real, m: Real, N: Real) -> bool | Flags:
    """Whether this may be the ln T that "auto" reports for kl: there T_kl < 3 sqrt(m) < T_dstar."""
    return auto_uses_kl(m, N) & (log_T > 0) & (2 * log_T < ops.log1p(9 * m - 1.0))


class Auto(Tabulated):
    """One divergence for each entry. A choice from m and N alone costs no share of delta."""

    def __init__(self) -> None:
        self.name, self.divergences, self.cost = "auto", ("dstar", "kl"), 0.0

    def at(self, m: Real, N: Real) -> Tabulated:
        return KL if auto_uses_kl(m, N) else DSTAR

    def apply(self, formula: Formula, ops: Operations, problem: Problem, x: Problem | Chunk) -> Any:
        if isinstance(x, Problem):
            return formula(self.at(x.m, x.N), ops, problem, x)
        uses_kl = np.asarray(auto_uses_kl(x.m, x.N))
        if uses_kl.all() or not uses_kl.any():
            return formula(KL if uses_kl[0] else DSTAR, ops, problem, x)
        few, many = np.flatnonzero(uses_kl), np.flatnonzero(~uses_kl)
        by_kl = formula(KL, ops, problem, Chunk(*(column[few] for column in x)))
        by_dstar = formula(DSTAR, ops, problem, Chunk(*(column[many] for column in x)))
        result = np.empty_like(by_kl, shape=len(uses_kl))
        result[few], result[many] = by_kl, by_dstar
        return result


AUTO = Auto()
DSTAR = Tabulated("dstar", "dstar")
KL = Tabulated("kl", "kl")
BEST = Tabulated("best", "dstar", "kl")
