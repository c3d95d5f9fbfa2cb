"""ln T for every m at one N, from every K and with no theorem but the symmetries of S_K."""

from __future__ import annotations

import functools

import numpy as np

from .compiling import jit, jit_in_any_order
from .oracle_terms import Floats, enclose_log, g

_NEGLIGIBLE = 2.0**-84  # dropping these also keeps slow subnormal numbers out
_TOGETHER = 16  # values of K that share each row of alpha while it is in the cache


def enclose_row(divergence: str, N: int) -> tuple[Floats, Floats]:
    """Lower and upper bounds on ln T for m = 1..N."""
    alpha = _alpha_table(-(-N // 500) * 500)
    T = {"dstar": _dstar_row, "kl": _kl_row}[divergence](alpha, N)
    error = (4 * N + 256) * 2.0**-53
    low, high = enclose_log(T[1:] * (1 - error), T[1:] * (1 + error))
    low[-1] = high[-1] = 0.0  # at m = N, each S_K is one term with probability 1 and D = 0
    return low, high


@functools.lru_cache(maxsize=1)
def _alpha_table(size: int) -> Floats:
    """[n, k] is C(n, k) (k/n)^k (1 - k/n)^(n - k)."""
    values = g(np.arange(size + 1))
    alpha = np.zeros((size + 1, size + 1))
    for n in range(size + 1):
        alpha[n, : n + 1] = values[: n + 1] * values[n::-1] / values[n]
    return alpha


def _dstar_row(alpha: Floats, N: int) -> Floats:
    """S_K is the convolution of alpha(., K) and alpha(., N - K), over alpha(m, N)."""
    half = N // 2 + 1
    largest = np.zeros(half)
    for K in range(half):
        sums = np.convolve(alpha[N - K, :half], alpha[K, : K + 1])
        np.maximum(largest, sums[:half], out=largest)
    m = np.arange(N + 1)
    T: Floats = largest[np.minimum(m, N - m)] / alpha[N, : N + 1]
    return T


@jit
def _kl_row(alpha: Floats, N: int) -> Floats:
    """S_K is the sum of alpha(a, m) Bin(K - a; u, K/N), over alpha(K, N)."""
    T = np.empty(N + 1)
    T[:] = 1.0  # S_0
    binomials = np.empty((2, _TOGETHER, N // 2 + 2))  # [m % 2, i, a], for K = start + i
    spans = np.empty((_TOGETHER, 2), np.int64)  # the first and last a that are not zero
    for start in range(1, N // 2 + 1, _TOGETHER):
        count = min(_TOGETHER, N // 2 + 1 - start)
        binomials[:] = 0.0
        for i in range(count):
            binomials[N % 2, i, start + i] = 1.0
            spans[i, 0] = spans[i, 1] = start + i
        for m in range(N - 1, 0, -1):
            for i in range(count):
                K, old, new = start + i, binomials[1 - m % 2, i], binomials[m % 2, i]
                first, last = max(spans[i, 0] - 1, 0), min(spans[i, 1], m)
                total = _pascal_step(old, new, K / N, (N - K) / N, alpha[m], first, last)
                T[m] = max(T[m], total / alpha[N, K])
                while first < last and new[first] < _NEGLIGIBLE:
                    old[first] = new[first] = 0.0
                    first += 1
                while first < last and new[last] < _NEGLIGIBLE:
                    old[last] = new[last] = 0.0
                    last -= 1
                spans[i, 0], spans[i, 1] = first, last
    return T


@jit_in_any_order
def _pascal_step(
    old: Floats, new: Floats, p: float, q: float, weights: Floats, first: int, last: int
) -> float:
    """Take the binomials from u - 1 to u, and return their weighted sum."""
    total = 0.0
    for a in range(np.uint64(first), np.uint64(last + 1)):  # unsigned, so that it vectorises
        value = q * old[a] + p * old[a + np.uint64(1)]
        new[a] = value
        total += weights[a] * value
    return total
