"""T for the divergence kl: a search that excludes every other K by a bound.

See docs/proofs/kl.md.
"""

from __future__ import annotations

import math

from .compile import compiled
from .kl_sum import alpha_row, kl_sum

EXACT_TOLERANCE = 2.0**-31
ROUNDING = 2.0**-35

# Which size stays fixed along a row of a cell. It decides which row curvature each K pays.
M_FIXED, U_FIXED = 0, 1
# (which size is fixed, its value, the row's least N, the longest step in N)
Row = tuple[int, int, int, int]
NO_ROW: Row = (M_FIXED, 0, 0, 0)


def large_K_bound(m: int, N: int, K: int) -> float:
    """The large-K bound: at least S_k for every k from K to N/2; also for any larger m and m/N."""
    beta, gamma = m / N, (N - m) / N
    rate = beta * beta / (8 - 20 * beta / 3)
    if rate * K < 1:
        return math.inf
    bulk = math.exp(gamma / (12 * m)) * (1 + 2 * gamma / (3 * beta * beta * K)) / math.sqrt(beta)
    return (bulk + 2 * math.e * math.sqrt(K) * math.exp(-rate * K)) * (1 + ROUNDING)


def cut_off(m: int, N: int, level: float, limit: int) -> tuple[int, float]:
    """A last K <= limit to search, and a bound on ln S_K beyond it that is at most `level`."""
    K = int(8 * (N / m) ** 2)
    while limit >= K:
        if (beyond := math.log(large_K_bound(m, N, K))) <= level:
            return K - 1, beyond
        K += K // 4 + 1
    return limit, 0.0


def likely_K(m: int, N: int) -> int:
    """Near the best K. Only speed depends on it."""
    return max(1, min(round(2.5 * (N - m) * N / m**2), N // 2))


@compiled
def row_cost(K: int, row: Row) -> float:
    """The row curvatures: how far ln S_K can rise above its chord over one step along a row."""
    fixed, size, least_N, step = row
    if step <= 1:
        return 0.0
    N, L = 1.0 * least_N, 1.0 * (least_N - K)
    if size >= L:
        return math.inf
    if fixed == U_FIXED:
        curvature = 2.0 * K * (size + K) / (N * N * L)
    else:
        u = N - size
        curvature = (size / N) ** 2 * K * (u * (N + L) + L * L) / (L * L * (u - K) * u)
    return curvature * step * step / 8


@compiled
def last_term(m: int, N: int, K: int, neglect: float) -> int:
    """The moment bound's A: for any k <= K, the later terms of S_k add at most `neglect`."""
    reach = math.sqrt(2.0 * (N - m) / N * K * math.log(math.e * math.sqrt(K) / neglect))
    return min(m, int(1.0 * m * K / N + reach) + 1)


@compiled
def block_bound(
    m: int, N: int, K0: int, K1: int, ends: tuple[float, float, float, float], neglect: float
) -> float:
    """The moment bound: at least S_K for K0 <= K <= K1, from the sum and its moment at each end."""
    top, L = last_term(m, N, K1, neglect), N - K1
    if top > K0 or m > L:
        return math.inf
    span = (K1 - K0) / 8 * (K1 - K0)
    per_moment = span / (K0 * (K0 - top + 1.0) ** 2)
    most = per_moment * top * (top - 1.0)
    shared = span * m * (m - 1.0) / (L * (L - m + 1.0) ** 2)
    if most + shared > 32.0:
        return math.inf
    if most > 0.0:
        per_moment *= math.expm1(most) / most
    sum0, moment0, sum1, moment1 = ends
    bulk = max(sum0 + per_moment * moment0, sum1 + per_moment * moment1)
    return bulk * math.exp(shared) + neglect


@compiled
def search(
    m: int, N: int, guess: int, last_K: int, row: Row, tolerance: float
) -> tuple[float, float]:
    """A lower bound on ln T, and an upper bound on ln S_K + row_cost(K) for all K <= last_K.

    The upper bound is within `tolerance` of that maximum, rounding aside.
    """
    neglect = tolerance / 16
    alphas = alpha_row(m, N, last_K)
    attained = best = excluded = 1.0  # S_0
    # Each block holds two evaluated K, with their sums and moments. K between them are open.
    blocks = [(last_K, last_K, (0.0, 0.0, 0.0, 0.0))][:0]
    previous, previous_sum, previous_moment = 0, 0.0, 0.0
    for K in (1, min(guess, last_K), last_K):
        if previous < K:
            low, high, moment = kl_sum(m, N, K, alphas, neglect)
            attained, best = max(attained, low), max(best, high * math.exp(row_cost(K, row)))
            if previous and previous + 1 < K:
                blocks.append((previous, K, (previous_sum, previous_moment, high, moment)))
            previous, previous_sum, previous_moment = K, high, moment
    # Breadth first, so that `best` is good before any block is cut finely.
    index = 0
    while index < len(blocks) and best < math.inf:
        K0, K1, ends = blocks[index]
        index += 1
        cost = math.exp(row_cost(K1, row))
        room = min(best / cost - max(ends[0], ends[2]), 1.0)
        bound = cost * block_bound(m, N, K0, K1, ends, max(neglect, room / 8))
        if bound <= best * (1 + 0.75 * tolerance):
            excluded = max(excluded, bound)
            continue
        K = int(math.sqrt(1.0 * K0 * K1)) if K1 > 4 * K0 else (K0 + K1) // 2
        low, high, moment = kl_sum(m, N, K, alphas, neglect)
        attained, best = max(attained, low), max(best, high * math.exp(row_cost(K, row)))
        if K0 + 1 < K:
            blocks.append((K0, K, (ends[0], ends[1], high, moment)))
        if K + 1 < K1:
            blocks.append((K, K1, (high, moment, ends[2], ends[3])))
    return math.log(attained) - ROUNDING, math.log(max(best, excluded)) + ROUNDING


def likely_level(m: int, N: int) -> float:
    """A lower bound on ln T that is usually close."""
    K = likely_K(m, N)
    attained = kl_sum(m, N, K, alpha_row(m, N, K), EXACT_TOLERANCE / 16)[0]
    return math.log(max(attained, 1.0)) - ROUNDING


def log_complexity(m: int, N: int) -> float:
    """An upper bound on ln T_kl, within 6e-10."""
    if m in (0, N):
        return 0.0
    last_K, beyond = cut_off(m, N, likely_level(m, N) + EXACT_TOLERANCE / 2, N // 2)
    return max(search(m, N, likely_K(m, N), last_K, NO_ROW, EXACT_TOLERANCE)[1], beyond)
