"""The mixture bound as a method, and deciding a saved one's last bits."""

from __future__ import annotations

import decimal
import functools
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction

import numpy as np
from numpy.typing import DTypeLike

from ...query import arguments
from ...query.inversion import ARRAY, SCALAR, Operations, move, rooms
from ...query.problem import Chunk, Guess, Method, Problem
from ...query.rounding import NUDGE_UP
from ...query.theorem5 import budget
from ...query.types import Real, Side
from . import ladder, solve
from .moments import Case, Rungs, evaluate, rungs_of

LARGEST_N = 10**12
_LARGEST_BUDGET = 2.0**60  # F never gets there
_CHUNK = 3072  # each temporary holds this many numbers for every rung


class Mixture(Method):
    name = "mixture"
    options = ("expect",)

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if type(problem.N) is not int or problem.N > LARGEST_N:
            requirement = "at most 1e12 for divergence='mixture'"
            arguments.check_range("N", problem.N, 1, LARGEST_N, requirement)

    def bound(self, problem: Problem) -> Real:
        return _evaluate(_bound, problem, np.float64)

    def slopes(self, problem: Problem) -> tuple[Real, Real]:
        both = _evaluate(_slopes, problem, complex)  # one complex number carries the two
        return both.real, both.imag


METHODS = {"mixture": Mixture()}


def _evaluate(formula: Callable[..., object], problem: Problem, dtype: DTypeLike) -> Real:
    with np.errstate(all="ignore"):
        return problem.evaluate(lambda ops, x: formula(ops, problem, x), dtype, _CHUNK)


def _bound(ops: Operations, problem: Problem, x: Problem | Chunk) -> Real:
    y = solve.gap(ops, *_prepare(ops, problem, x))
    y = ops.minimum(y, rooms(ops, x.risk, problem.side)[1])
    gap = y * ((x.N - x.m) / x.N) * NUDGE_UP if problem.on == "full" else y
    return move(ops, x.risk, gap, problem.side)


def _slopes(ops: Operations, problem: Problem, x: Problem | Chunk) -> object:
    """By implicit differentiation of F(X, K) = budget."""
    case, rungs = _prepare(ops, problem, x)
    y = solve.gap(ops, case, rungs)
    value = evaluate(ops, ops.minimum(y, case.ahead), case, rungs, safe=False, mean_rate=True)
    free = np.where(y < case.ahead, np.divide(1, (case.N - case.m) * value.slope), 0.0)
    per_nat = free if ops is ARRAY else free.item()
    in_risk = case.m * ops.maximum(value.mean_rate - value.slope, 0.0) * per_nat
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


_DIGITS = 100
_MARGIN = Decimal("1e-40")  # in nats; rounding moves F by less than 1e-50


def is_outside(problem: Problem, claim: float) -> bool:
    """Whether a claimed bound is valid, in 100 digits, for a problem of scalars."""
    m, N = int(problem.m), int(problem.N)
    risk, end = Fraction(float(problem.risk)), Fraction(float(claim))
    if problem.side == "lower":
        risk, end = 1 - risk, 1 - end
    X = m * risk
    K = N * end if problem.on == "full" else X + (N - m) * end
    if not X < K < X + N - m:
        return X + N - m <= K
    rates = ladder.rates(SCALAR, float(m), float(N), problem.expect, problem.side)
    weights = ladder.weights(problem.expect is not None)
    context = decimal.Context(
        _DIGITS, decimal.ROUND_HALF_EVEN, decimal.MIN_EMIN, decimal.MAX_EMAX, traps=[]
    )
    with decimal.localcontext(context):
        seen, errors = (Decimal(x.numerator) / x.denominator for x in (X, K))
        budget = Decimal(max(float(problem.kl), 0.0)) - Decimal(float(problem.delta)).ln()
        mixture = Decimal(0)  # over exp(budget), so that only a term far over budget can overflow
        for rate, weight in zip((Decimal(float(x)) for x in rates), weights, strict=True):
            mixture += Decimal(weight) * (_psi(errors, rate, m, N) - rate * seen - budget).exp()
        return mixture.ln() >= _MARGIN


def _psi(K: Decimal, rate: Decimal, m: int, N: int) -> Decimal:
    z, u = (-rate).exp(), N - m
    s = -((u + m * z) / N).ln()
    if K <= 1:
        return s * K
    k = K - 1
    linear, p = (m - k) * z + u - k, k / N
    rho = (linear + (linear * linear + 4 * (N - k) * k * z).sqrt()) / (2 * (N - k))
    return s - m * (1 - p + p * z / rho).ln() - u * (1 - p + p / rho).ln() - k * rho.ln()
