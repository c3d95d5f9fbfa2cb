"""The mixture bound as a method."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike

from ...._numerics import arguments
from ...._numerics.inversion import ARRAY, SCALAR, Operations, move, rooms
from ...._numerics.rounding import NUDGE_UP
from ...._numerics.types import Real, Side
from ...gaps import budget
from ...method import Method
from ...problem import Chunk, Guess, Problem
from . import ladder, solve
from .moments import Case, Rungs, evaluate, rungs_of

if TYPE_CHECKING:
    from ...records import Origin

LARGEST_N = 10**12
_LARGEST_BUDGET = 2.0**60  # F never gets there
_CHUNK = 3072  # each temporary holds this many numbers for every rung


class Mixture(Method):
    name = "mixture"
    citation = "the mixture bound of transbound-tables"
    options = frozenset({"expect"})
    colour, dashes = "#CC79A7", (0, (5, 1.5, 1, 1.5, 1, 1.5))

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if type(problem.N) is not int or problem.N > LARGEST_N:
            requirement = "at most 1e12 for divergence='mixture'"
            arguments.check_range("N", problem.N, 1, LARGEST_N, requirement)

    def bound(self, problem: Problem) -> Real:
        if not problem.is_scalar():
            return _map(problem, lambda chunk: _bound(ARRAY, problem, chunk), np.float64)
        with np.errstate(all="ignore"):
            return _bound(SCALAR, problem, problem)

    def slopes(self, problem: Problem) -> tuple[Real, Real]:
        # One complex number carries both slopes.
        packed = _map(problem, lambda chunk: _slopes(problem, chunk), complex)
        return packed.real, packed.imag

    def conditions(self, problem: Problem) -> tuple[str, ...]:
        usual = super().conditions(problem)
        if problem.expect is None:
            return usual
        risk, kl = problem.expect
        guess = f"the guess of risk {risk!r} and KL {kl!r} was fixed before the sample was drawn"
        return (*usual, guess)

    def origin(self, problem: Problem) -> Origin:
        return super().origin(problem)._replace(details={"ladder": ladder.VERSION})

    def describe(self, problem: Problem, origin: Origin) -> str:
        return f"ladder version {origin.details['ladder']}"

    def confirms(self, problem: Problem, claim: float) -> bool:
        from .confirm import is_outside

        return is_outside(problem, claim)


def _map(problem: Problem, formula: Callable[[Chunk], object], dtype: DTypeLike) -> Real:
    numbers = problem.numbers()
    return arguments.broadcast_map(lambda *x: formula(Chunk(*x)), dtype, _CHUNK, **numbers)


def _bound(ops: Operations, problem: Problem, x: Problem | Chunk) -> Real:
    y = solve.gap(ops, *_prepare(ops, problem, x))
    y = ops.minimum(y, rooms(ops, x.risk, problem.side)[1])
    gap = y * ((x.N - x.m) / x.N) * NUDGE_UP if problem.on == "full" else y
    return move(ops, x.risk, gap, problem.side)


def _slopes(problem: Problem, x: Chunk) -> object:
    """By implicit differentiation of F(X, K) = budget."""
    case, rungs = _prepare(ARRAY, problem, x)
    y = solve.gap(ARRAY, case, rungs)
    value = evaluate(ARRAY, np.minimum(y, case.ahead), case, rungs, safe=False, mean_rate=True)
    per_nat = np.where(y < case.ahead, 1 / ((case.N - case.m) * value.slope), 0.0)
    in_risk = case.m * np.maximum(value.mean_rate - value.slope, 0.0) * per_nat
    both = in_risk + 1j * (per_nat if problem.side == "upper" else -per_nat)
    return x.m / x.N + (x.N - x.m) / x.N * both if problem.on == "full" else both


def _prepare(ops: Operations, problem: Problem, x: Problem | Chunk) -> tuple[Case, Rungs]:
    # With m = N the gap is multiplied by 0, and any other N keeps the formulas finite.
    m, N = 1.0 * x.m, 1.0 * x.N + (x.m == x.N)
    if not isinstance(x, Chunk):
        rungs = _cached_rungs(float(m), float(N), problem.expect, problem.side)
    elif np.ptp(x.m) or np.ptp(x.N):
        rungs = rungs_of(ops, m, N, problem.expect, problem.side)
    else:
        m, N = float(np.max(m)), float(np.max(N))
        rungs = _cached_rungs(m, N, problem.expect, problem.side).entries(None)
    nats = ops.minimum(budget(ops, x.kl, 0.0, x.delta), _LARGEST_BUDGET)
    q, rest = x.risk, 1 - x.risk
    if problem.side == "upper":
        return Case(q, rest, 1 - rest - q, nats, m, N), rungs
    return Case(rest, q, 0.0, nats, m, N), rungs


@functools.lru_cache(maxsize=256)
def _cached_rungs(m: float, N: float, guess: Guess | None, side: Side) -> Rungs:
    return rungs_of(SCALAR, m, N, guess, side)
