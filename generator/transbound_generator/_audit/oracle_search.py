"""The K with the largest S_K for kl, at sizes where trying every K would take too long.

Nothing here is proved. It only picks a K, whose sum the audit then encloses with proof.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from .compiling import jit
from .oracle_terms import SMALL_G, Floats

_EVERY_K_TO = 64
_SCAN_RATIO = 1.2
_PEAKS = 3
_ZOOM_STEPS = 12
_FINEST = 2.0**-20  # as a share of K; a smooth peak is flat to 1e-12 over that

# A long sum is its 17 terms at each end, Gregory's end corrections, and an integral between.
_END_WEIGHTS = np.concatenate([np.ones(17), np.zeros(3)])
_END_WEIGHTS[14:] += (
    np.array([0, 0, -1, 1, 0, 0]) / 24
    - np.array([0, -1, 3, -3, 1, 0]) * 17 / 5760
    + np.array([-1, 5, -10, 10, -5, 1]) * 367 / 967680
)
_INTEGRAL_FROM = 16.5
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(64)
_LONG_SUM = 128


def best_K(m: int, N: int) -> int:
    """Try every small K and a geometric sequence to N/2, then zoom in on the highest peaks."""
    half = N // 2
    Ks = list(range(1, min(half, _EVERY_K_TO) + 1))
    while Ks[-1] < half:
        Ks.append(min(int(Ks[-1] * _SCAN_RATIO), half))
    sums = estimate_sums(m, N, np.array(Ks, np.int64))
    padded = np.concatenate([[0.0], sums, [0.0]])
    peaks = np.flatnonzero((sums >= padded[:-2]) & (sums >= padded[2:]))
    highest = peaks[np.argsort(-sums[peaks])[:_PEAKS]]
    return max(_zoom(m, N, Ks, sums, int(peak)) for peak in highest)[1]


def _zoom(m: int, N: int, Ks: list[int], sums: Floats, peak: int) -> tuple[float, int]:
    best = float(sums[peak]), Ks[peak]
    while True:
        left, right = Ks[max(peak - 1, 0)], Ks[min(peak + 1, len(Ks) - 1)]
        if max(Ks[peak] - left, right - Ks[peak]) <= max(1, _FINEST * left):
            return best
        Ks = sorted({left + (right - left) * i // _ZOOM_STEPS for i in range(_ZOOM_STEPS + 1)})
        sums = estimate_sums(m, N, np.array(Ks, np.int64))
        peak = int(sums.argmax())
        best = max(best, (float(sums[peak]), Ks[peak]))


@jit
def estimate_sums(m: int, N: int, Ks: NDArray[np.int64]) -> Floats:
    """Each S_K to about ten digits, from about a hundred terms."""
    sums = np.empty(len(Ks))
    for i in range(len(Ks)):
        sums[i] = _estimate_sum(1.0 * m, 1.0 * N, 1.0 * Ks[i])
    return sums


@jit
def _estimate_sum(m: float, N: float, K: float) -> float:
    u, L = N - m, N - K
    mean_c, mean_d = u * K / N, u * L / N
    reach = 8 * math.sqrt(mean_c * L / N) + 22
    first = max(0.0, K - u, 1.0 * math.floor(K - mean_c - reach))
    last = min(m, K, 1.0 * math.floor(K - mean_c + reach)) - first
    start = first, m - first, K - first, u - K + first, mean_c, mean_d
    total = 0.0
    if last < _LONG_SUM:
        for j in range(int(last) + 1):
            total += _term(start, 1.0 * j)
    else:
        for j in range(len(_END_WEIGHTS)):
            total += _END_WEIGHTS[j] * (_term(start, 1.0 * j) + _term(start, last - j))
        # Writing the offset as last (1 + sin t) / 2 removes the 1/sqrt of the terms at both ends.
        angle = math.pi / 2 - 2 * math.asin(math.sqrt(_INTEGRAL_FROM / last))
        for j in range(len(_NODES)):
            t = angle * _NODES[j]
            weight = last / 2 * angle * math.cos(t) * _WEIGHTS[j]
            total += weight * _term(start, last / 2 * (1 + math.sin(t)))
    return total * _g(N) / (_g(m) * _g(u) * _g(K) * _g(L))


@jit
def _term(start: tuple[float, float, float, float, float, float], offset: float) -> float:
    a, b, c, d, mean_c, mean_d = start
    excess = (c - mean_c) - offset
    c, d = c - offset, d + offset
    deviance = _deviance(c, mean_c, excess) + _deviance(d, mean_d, -excess)
    return _g(a + offset) * _g(b - offset) * _g(c) * _g(d) * math.exp(-deviance)


@jit
def _deviance(count: float, mean: float, excess: float) -> float:
    v = excess / (count + mean)
    if abs(v) < 0.01:
        return v * (excess + count * v * v * (2 / 3 + v * v * (2 / 5 + v * v * (2 / 7))))
    return count * math.log1p(excess / mean) - excess if count else mean


@jit
def _g(x: float) -> float:
    if x < len(SMALL_G):
        return float(SMALL_G[int(x)])
    r = 1 / x
    rr = r * r
    z = r * (-1 / 12 + rr * (1 / 360 + rr * (-1 / 1260 + rr / 1680)))
    exp_z = 1 + z * (1 + z * (1 / 2 + z * (1 / 6 + z * (1 / 24 + z * (1 / 120)))))
    return exp_z * math.sqrt(r * (1 / math.tau))
