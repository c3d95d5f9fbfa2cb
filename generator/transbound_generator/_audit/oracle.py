"""The truth that `verify` holds a table to, at one (m, N)."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import flint

from .oracle_gauss import dstar_ball, enclose_dstar
from .oracle_search import best_K
from .oracle_terms import Enclosure, enclose_sum, kl_window, support

LARGEST_KL_N = 10**12  # past it, one sum can take millions of terms
_PRECISIONS = (128, 256, 512)


def enclose_point(divergence: str, m: int, N: int) -> Enclosure:
    """Bounds on ln T. For kl they bound the largest ln S_K that the search finds."""
    if m == N:
        return 0.0, 0.0
    if divergence == "dstar":
        return enclose_dstar(m, N)
    if N > LARGEST_KL_N:
        raise ValueError(f"kl can be audited only for N <= 1e12; got m = {m}, N = {N}")
    return enclose_sum("kl", m, N, best_K(m, N))


def settle(value: float, divergence: str, m: int, N: int, *, every_K: bool) -> float:
    """value - ln T for m < N, with its sign decided in ball arithmetic."""
    balls: list[Callable[[], Any]]
    if every_K:
        sums = {K: enclose_sum(divergence, m, N, K) for K in range(1, N // 2 + 1)}
        floor = max(low for low, _ in sums.values())
        rivals = [K for K, (_, high) in sums.items() if high >= floor]
        balls = [functools.partial(sum_ball, divergence, m, N, K) for K in rivals]
    elif divergence == "kl":
        balls = [functools.partial(sum_ball, "kl", m, N, best_K(m, N))]
    else:
        balls = [functools.partial(dstar_ball, m, N)]
    # S_K is rational, so its logarithm equals no float but 0, and enough bits always decide.
    for bits in _PRECISIONS:
        with flint.ctx.workprec(bits):
            slacks = [flint.arb(value) - ball().log() for ball in balls]
            if all(slack > 0 or slack < 0 for slack in slacks):
                return min(map(float, slacks))
    raise ArithmeticError(f"could not compare {value!r} with {divergence} at m = {m}, N = {N}")


def sum_ball(divergence: str, m: int, N: int, K: int) -> Any:
    """S_K as Theorem 5 writes it, at the working precision, for 0 < m < N and 0 < K < N."""
    u, span, total = N - m, support(m, N, K), flint.arb(0)
    if divergence == "kl":
        exponent = math.ceil(flint.ctx.prec * math.log(2) + math.log(2 * (N + 1)))
        span = kl_window(m, N, K, exponent)
        total = total.union(2 * (N + 1) * flint.arb(-exponent).exp())

    def n_kl(k: int, n: int) -> Any:
        """n kl(k/n, K/N)"""
        parts = (k, K), (n - k, N - K)
        return sum(j * (flint.arb(j * N) / (n * J)).log() for j, J in parts if j)

    subsets = _log_binomial(N, m)
    for a in span:
        log_term = _log_binomial(K, a) + _log_binomial(N - K, m - a) - subsets + n_kl(a, m)
        if divergence == "dstar":
            log_term += n_kl(K - a, u)
        total += log_term.exp()
    return total


def _log_binomial(n: int, k: int) -> Any:
    return flint.arb(n + 1).lgamma() - flint.arb(k + 1).lgamma() - flint.arb(n - k + 1).lgamma()
