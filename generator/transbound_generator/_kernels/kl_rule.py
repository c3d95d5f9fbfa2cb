"""The terms a <= A of S_K for kl, summed from a few hundred of them, at any real K in a range.

See docs/proofs/kl-panels.md.
"""

from __future__ import annotations

import math

import numpy as np

from transbound_tables.query.types import Floats

from .compile import compiled, g, g_large

_CAPACITY = 1024  # nodes in one rule
_CLEARANCE = 16  # of a block from a = 0 and a = m, so that g_large is within 128 roundings
_SHORTEST_BLOCK = 8
_GAUSS_ERROR = 1 / 698_544
# For j = 0..10: the most that derivative j of alpha, times derivative 10 - j of w, contributes.
_LEIBNIZ = np.array(
    [math.comb(2 * j, j) / 4**j * (math.e / max(10 - j, 1)) ** (5 - j / 2) for j in range(11)]
)
_ATANH = 1 / np.arange(29, 1, -2)  # the coefficients of v^29 down to v^3


@compiled
def gauss_rule(n: int) -> tuple[float, float, float, float, float]:
    """The inner and outer node, and the weights of the centre and of those two."""
    square = 1.0 * n * n
    total = 5 * (square - 7) / 18
    gap = math.sqrt(total * total - ((15 * square - 230) * square + 407) / 252)
    inner, outer = (total - gap) / 2, (total + gap) / 2
    second, fourth_over_second = n * (square - 1) / 12, (3 * square - 7) / 20
    inner_weight = second * (outer - fourth_over_second) / (2 * inner * gap)
    outer_weight = second * (fourth_over_second - inner) / (2 * outer * gap)
    centre_weight = n - 2 * (inner_weight + outer_weight)
    return math.sqrt(inner), math.sqrt(outer), centre_weight, inner_weight, outer_weight


@compiled
def smoothness(m: int, N: int, K0: int, K1: int, A: int) -> tuple[float, float]:
    """The Gauss error's W, which bounds w near 0..A, and sigma, the scale on which w varies."""
    reach = math.sqrt(10.0 * K0)
    least_c, least_d = K0 - A - reach, N - K1 - m - reach
    return math.sqrt(K0 / least_c * (N - K1) / least_d), (1 / least_c + 1 / least_d) ** -0.5


@compiled
def block_error(first: int, n: int, m: int, sigma: float) -> float:
    """The Gauss error on the n terms from `first` on, divided by W."""
    beyond = m - (first + n - 1)
    of_alpha, of_w = n / first + n / beyond, n / sigma
    total, power = 0.0, 1.0
    for coefficient in _LEIBNIZ:
        total, power = total * of_w + coefficient * power, power * of_alpha
    return _GAUSS_ERROR * n * total * g(first) * g(beyond) / g(m)


@compiled
def rule(m: int, N: int, K0: int, K1: int, A: int, aim: float) -> tuple[Floats, Floats, float]:
    """Nodes a, their weights times alpha(a, m), and a bound on the error for K0 <= K <= K1.

    The blocks are sized for an error near `aim`, but the bound is that of their actual sizes.
    """
    W, sigma = smoothness(m, N, K0, K1, A)
    # The cap keeps a block within four times its distance from 0 and m, as the rounding assumes.
    stride = min((aim / (2 * W * math.sqrt(A) * _GAUSS_ERROR)) ** 0.1, 3.0)
    nodes, weights = np.empty(_CAPACITY), np.empty(_CAPACITY)
    scale, error = 1 / g(m), 0.0
    a = count = 0 * m  # an int64, not a literal, so that numba compiles each callee once
    while a <= A:
        if count + 5 > _CAPACITY:
            return nodes[:0], weights[:0], math.inf
        n = min(A, m - _CLEARANCE) - a + 1 if a >= _CLEARANCE else 0
        if n >= _SHORTEST_BLOCK:
            # 0.84 and 0.52 are the tenth roots of the last and the first of _LEIBNIZ.
            of_alpha, of_w = 0.84 / a + (0.84 + stride) / (m - a), 0.52 / sigma
            n = min(n, int(stride / math.sqrt(of_alpha * of_alpha + of_w * of_w)))
        if n < _SHORTEST_BLOCK:
            nodes[count], weights[count] = a, g(a) * g(m - a) * scale
            a, count = a + 1, count + 1
            continue
        inner, outer, centre_weight, inner_weight, outer_weight = gauss_rule(n)
        centre = a + (n - 1) / 2
        for offset, weight in (
            (-outer, outer_weight),
            (-inner, inner_weight),
            (0.0, centre_weight),
            (inner, inner_weight),
            (outer, outer_weight),
        ):
            nodes[count] = centre + offset
            weights[count] = (
                weight * g_large(centre + offset) * g_large(m - centre - offset) * scale
            )
            count += 1
        error += block_error(a, n, m, sigma)
        a += n
    return nodes[:count], weights[:count], W * error


@compiled
def _binet(n: float) -> float:
    """-ln(g(n) sqrt(2 pi n)), for n >= 128."""
    t = 1 / n
    return t * (1 / 12 - t * t * (1 / 360))


@compiled
def _add_log_poisson(exponents: Floats, mean: float, excesses: Floats, sign: float) -> None:
    """ln(Poisson(x; mean) sqrt(2 pi mean)) at x = mean + sign excess, within a factor 2 of mean.

    The loop has no branch and calls no logarithm, so that it is vectorised.
    """
    for j in range(len(exponents)):
        excess = sign * excesses[j]
        x = mean + excess
        v = excess / (x + mean)
        square, even, odd = v * v, 0.0, 0.0
        # Two interleaved halves of the series, which the processor overlaps.
        for k in range(len(_ATANH) // 2):
            odd = _ATANH[2 * k] + square * square * odd
            even = _ATANH[2 * k + 1] + square * square * even
        cubic = v * square * (even + square * odd)  # atanh(v) - v
        exponents[j] -= (excess + 1) * v + (2 * x + 1) * cubic + _binet(x)


@compiled
def rule_sum(m: int, N: int, K: float, nodes: Floats, weights: Floats) -> float:
    """The sum of the weights times w at the nodes."""
    beta, gamma, L = m / N, (N - m) / N, N - K
    shared = _binet(K) + _binet(L) + _binet(1.0 * (N - m)) - _binet(1.0 * N)
    exponents, excesses = np.empty(len(nodes)), np.empty(len(nodes))
    for j in range(len(nodes)):
        exponents[j], excesses[j] = shared, beta * K - nodes[j]
    _add_log_poisson(exponents, gamma * K, excesses, 1.0)
    _add_log_poisson(exponents, gamma * L, excesses, -1.0)
    total = 0.0
    for j in range(len(nodes)):
        total += weights[j] * math.exp(exponents[j])
    return total / math.sqrt(gamma)
