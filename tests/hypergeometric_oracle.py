"""The two bounds for a fixed classifier from their definitions, sharing no code with the product.

Small cases are exact fractions. Large ones use mpmath's log-gamma and a sum in long integers.
"""

import functools
from fractions import Fraction
from math import comb, perm

import mpmath

DIGITS = 60


@functools.cache
def at_most(x, m, K, N):
    return Fraction(sum(comb(K, i) * comb(N - K, m - i) for i in range(x + 1)), comb(N, m))


@functools.cache
def evidence(x, m, K, N):
    """M(K), for a K > 0 that can give x errors."""
    chances = [perm(k, x) * perm(N - k, m - x) for k in range(K + 1)]
    return Fraction(sum(chances[:-1]), K * chances[-1])


def upper_count(x, m, N, delta, anytime):
    delta = Fraction(delta)
    for K in range(x + N - m, 0, -1):
        if evidence(x, m, K, N) * delta < 1 if anytime else at_most(x, m, K, N) > delta:
            return K
    return 0


def lower_count(x, m, N, delta, anytime):
    if anytime:
        return N - upper_count(m - x, m, N, delta, anytime)
    return next(K for K in range(x, N + 1) if 1 - at_most(x - 1, m, K, N) > Fraction(delta))


def log_mass(x, m, K, N):
    def log_comb(n, k):
        return mpmath.loggamma(n + 1) - mpmath.loggamma(k + 1) - mpmath.loggamma(n - k + 1)

    with mpmath.workdps(DIGITS):
        return log_comb(K, x) + log_comb(N - K, m - x) - log_comb(N, m)


def _summed(x, m, K, N):
    """P(X <= x), for x below the mean."""
    one = term = 1 << 160
    total, i = 0, x
    while term:
        total += term
        term = term * i * (N - K - m + i) // ((K - i + 1) * (m - i + 1))
        i -= 1
    return mpmath.exp(log_mass(x, m, K, N)) * total / one


def tails(x, m, K, N):
    """P(X <= x) and P(X > x), each to 30 digits or more."""
    with mpmath.workdps(DIGITS):
        if x >= min(m, K):
            return mpmath.mpf(1), mpmath.mpf(0)
        if x * N < m * K - N // 2:
            low = _summed(x, m, K, N)
            return low, 1 - low
        high = _summed(m - x - 1, m, N - K, N)
        return 1 - high, high


def precise_score(x, m, K, N, anytime):
    """ln M(K), or -ln P(X <= x)."""
    with mpmath.workdps(DIGITS):
        if not anytime:
            low, high = tails(x, m, K, N)
            return -mpmath.log(low) if low < 0.5 else -mpmath.log1p(-high)
        if x == K:
            return -mpmath.inf if K else mpmath.mpf(0)
        above = tails(x, m + 1, K, N + 1)[1]
        return mpmath.log(above * (N + 1) / (K * (m + 1))) - log_mass(x, m, K, N)


def past_threshold(x, m, K, N, delta, anytime):
    """At least 0 exactly where K is ruled out."""
    if m <= 50 and not anytime:  # here ties can be exact
        return Fraction(delta) / at_most(x, m, K, N) - 1
    with mpmath.workdps(DIGITS):
        return precise_score(x, m, K, N, anytime) + mpmath.log(delta)
