"""The truth that `verify` holds a table to, at one (m, N)."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import flint

from .oracle_gauss import dstar_ball, enclose_dstar
from .oracle_search import best_K
from .oracle_terms import COUNTS_UNLABELLED, Enclosure, enclose_sum, kl_window, support

_PRECISIONS = (128, 256, 512)


class _Truth(NamedTuple):
    """T at (m, N) with m < N, without trying every K."""

    enclose_log: Callable[[int, int], Enclosure]
    ball: Callable[[int, int], flint.arb]


_TRUTHS = {
    "dstar": _Truth(enclose_dstar, dstar_ball),
    "kl": _Truth(
        lambda m, N: enclose_sum("kl", m, N, best_K(m, N)),
        lambda m, N: sum_ball("kl", m, N, best_K(m, N)),
    ),
}


def enclose_point(divergence: str, m: int, N: int) -> Enclosure:
    """Bounds on ln T. For kl they bound the largest ln S_K that the search finds."""
    if m == N:
        return 0.0, 0.0
    return _TRUTHS[divergence].enclose_log(m, N)


def settle(value: float, divergence: str, m: int, N: int, *, every_K: bool) -> float:
    """value - ln T for m < N, with its sign decided in ball arithmetic."""
    balls: list[Callable[[], flint.arb]]
    if every_K:
        sums = {K: enclose_sum(divergence, m, N, K) for K in range(1, N // 2 + 1)}
        floor = max(low for low, _ in sums.values())
        rivals = [K for K, (_, high) in sums.items() if high >= floor]
        balls = [functools.partial(sum_ball, divergence, m, N, K) for K in rivals]
    else:
        balls = [functools.partial(_TRUTHS[divergence].ball, m, N)]
    # S_K is rational, so its logarithm equals no float but 0, and enough bits always decide.
    for bits in _PRECISIONS:
        with flint.ctx.workprec(bits):
            slacks = [flint.arb(value) - ball().log() for ball in balls]
            if all(slack > 0 or slack < 0 for slack in slacks):
                return min(map(float, slacks))
    raise ArithmeticError(f"could not compare {value!r} with {divergence} at m = {m}, N = {N}")


def sum_ball(divergence: str, m: int, N: int, K: int) -> flint.arb:
    """S_K as Theorem 5 writes it, at the working precision, for 0 < m < N and 0 < K < N."""
    u, span, total = N - m, support(m, N, K), flint.arb(0)
    if not COUNTS_UNLABELLED[divergence]:
        exponent = math.ceil(flint.ctx.prec * math.log(2) + math.log(2 * (N + 1)))
        span = kl_window(m, N, K, exponent)
        total = total.union(2 * (N + 1) * flint.arb(-exponent).exp())

    def n_kl(k: int, n: int) -> flint.arb:
        """n kl(k/n, K/N)"""
        parts = (k, K), (n - k, N - K)
        return sum((j * (flint.arb(j * N) / (n * J)).log() for j, J in parts if j), flint.arb(0))

    subsets = _log_binomial(N, m)
    for a in span:
        log_term = _log_binomial(K, a) + _log_binomial(N - K, m - a) - subsets + n_kl(a, m)
        if COUNTS_UNLABELLED[divergence]:
            log_term += n_kl(K - a, u)
        total += log_term.exp()
    return total


def _log_binomial(n: int, k: int) -> flint.arb:
    return flint.arb(n + 1).lgamma() - flint.arb(k + 1).lgamma() - flint.arb(n - k + 1).lgamma()
