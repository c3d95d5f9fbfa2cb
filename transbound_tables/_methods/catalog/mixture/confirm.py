"""Deciding in 100 digits whether a claimed bound is valid, where doubles are too close to call."""

from __future__ import annotations

import decimal
from decimal import Decimal
from fractions import Fraction

from ...._numerics.inversion import SCALAR
from ...problem import Problem
from . import ladder

_DIGITS = 100
_MARGIN = Decimal("1e-40")  # in nats; rounding moves F by less than 1e-50


def is_outside(problem: Problem, claim: float) -> bool:
    """For a problem of scalars."""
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
