"""S_K for the divergence kl, at one K. See docs/proofs/kl.md.

S_K is the sum over a of alpha(a, m) w(a), with w(a) = Bin(K - a; u, K/N) / alpha(K, N).
"""

from __future__ import annotations

import math

import numpy as np

from transbound_tables.query.types import Floats

from .compile import compiled, g

_RESTART = 4096  # steps of the recurrence between direct evaluations, which bounds its error


@compiled
def alpha_row(m: int, N: int, last_K: int) -> Floats:
    """alpha(a, m) from a = 0 to past the last term that matters for any K <= last_K."""
    last = min(m, last_K, int(1.0 * m * last_K / N + 16 * math.sqrt(last_K)) + 64)
    row = np.empty(last + 1)
    scale = 1.0 / g(m)
    for a in range(last + 1):
        row[a] = g(a) * g(m - a) * scale
    return row


@compiled
def _deviance(x: float, mean: float, excess: float) -> float:
    """x ln(x / mean) - excess, where excess = x - mean, without cancellation."""
    if x == 0.0:
        return mean
    v = excess / (x + mean)
    if abs(v) > 0.0625:
        return x * math.log(x / mean) - excess
    w = v * v
    odd = 1 / 3 + w * (1 / 5 + w * (1 / 7 + w * (1 / 9 + w * (1 / 11 + w * (1 / 13 + w / 15)))))
    return excess * v + 2.0 * x * v * w * odd


@compiled
def weight(a: int, m: int, N: int, K: int) -> float:
    """w(a), evaluated directly."""
    u, L, c = N - m, N - K, K - a
    mean = 1.0 * u * K / N
    whole = int(mean)
    # u K overflows, but u K - whole N is small, so arithmetic modulo 2^64 gets it exactly.
    remainder = np.int64(np.uint64(u) * np.uint64(K) - np.uint64(whole) * np.uint64(N))
    excess = (c - whole) - float(remainder) / N
    exponent = _deviance(1.0 * c, mean, excess) + _deviance(1.0 * (u - c), 1.0 * u * L / N, -excess)
    return g(c) * g(u - c) * g(N) / (g(u) * g(K) * g(L)) * math.exp(-exponent)


@compiled
def kl_sum(m: int, N: int, K: int, alphas: Floats, neglect: float) -> tuple[float, float, float]:
    """The falling tail: S_K from below and above, and from above with each term times a (a - 1).

    The first two differ by at most 2 `neglect`. Rounding is left to the caller.
    """
    u, L = N - m, N - K
    first, last = max(0, K - u), min(m, K)
    start = min(max(int(1.0 * m * K / N + 0.5), first), last)
    if start >= len(alphas):
        raise RuntimeError("the row of alpha is too short")
    peak = weight(start, m, N, K)
    # w is log-concave, so once it has fallen this low it keeps falling.
    floor = min(neglect / (last - first + 1), 0.5 * peak)
    total = moment = tail = 0.0
    for step in (1, -1):
        a, w = start, peak
        if step == 1:
            remaining, odds, shrinking, growing = last - a, L / K, K - a, u - K + a + 1
        else:
            remaining, odds, shrinking, growing = a - first, K / L, u - K + a, K - a + 1
        while remaining > 0 and w > floor:
            steps = min(remaining, _RESTART, len(alphas) - 1 - a if step == 1 else a)
            if steps == 0:
                raise RuntimeError("the row of alpha is too short")
            top, bottom, position = 1.0 * shrinking, 1.0 * growing, 1.0 * a
            part = part_moment = 0.0
            taken = 0
            while taken < steps and w > floor:
                w *= odds * top / bottom
                top, bottom, position = top - 1.0, bottom + 1.0, position + step
                a, taken = a + step, taken + 1
                term = alphas[np.uint64(a)] * w
                part += term
                part_moment += term * (position * (position - 1.0))
            total, moment = total + part, moment + part_moment
            remaining, shrinking, growing = remaining - taken, shrinking - taken, growing + taken
            if taken == _RESTART:
                w = weight(a, m, N, K)
        tail += remaining * w
    total += alphas[start] * peak
    moment += alphas[start] * peak * start * (start - 1.0)
    return total, total + tail, moment + tail * last * (last - 1.0)
