"""The paper's definitions in exact or 80-digit arithmetic. Imports nothing from the product."""

import csv
from fractions import Fraction
from functools import cache
from math import comb
from pathlib import Path

import mpmath

mp = mpmath.MPContext()
mp.dps = 80


def reference_rows(name):
    with (Path(__file__).parent / "reference" / f"{name}.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def real(x):
    x = Fraction(x)
    return mp.mpf(x.numerator) / x.denominator


def _exp_n_kl(k, n, K, N):
    """exp(n kl(k/n, K/N)), which is rational. Python's 0 ** 0 is 1."""
    return Fraction(k**k * (n - k) ** (n - k) * N**n, n**n * K**k * (N - K) ** (n - k))


def hypergeometric(m, N, K):
    """{a: its probability}"""
    support = range(max(0, K - (N - m)), min(m, K) + 1)
    return {a: Fraction(comb(K, a) * comb(N - K, m - a), comb(N, m)) for a in support}


@cache
def S(divergence, m, N, K):
    total = Fraction(0)
    for a, probability in hypergeometric(m, N, K).items():
        unlabelled = _exp_n_kl(K - a, N - m, K, N) if divergence == "dstar" else 1
        total += probability * _exp_n_kl(a, m, K, N) * unlabelled
    return total


@cache
def log_T(divergence, m, N):
    return mp.log(real(max(S(divergence, m, N, K) for K in range(N + 1))))


def g(x):
    x = mp.mpf(x)
    return mp.exp(x * mp.log(x) - x - mp.loggamma(x + 1)) if x else mp.mpf(1)


def kl_term(a, m, N, K):
    """Term a of S_K for kl, from log-gamma, at sizes too large for fractions."""

    def log_comb(n, k):
        return mp.loggamma(n + 1) - mp.loggamma(k + 1) - mp.loggamma(n - k + 1)

    weight = log_comb(K, a) + log_comb(N - K, m - a) - log_comb(N, m)
    return mp.exp(weight + m * kl(Fraction(a, m), Fraction(K) / N))


@cache
def _powers_over_factorials(m):
    """a^a b^b / (a! b!) for each a."""
    single = [mp.mpf(a) ** a / mp.factorial(a) for a in range(m + 1)]
    return [x * y for x, y in zip(single, reversed(single), strict=True)]


def kl_terms(m, N, K, last=None):
    """Terms 0 to `last` of S_K for kl, for K <= N/2 and m <= N/2. K may be real or complex."""
    K = mp.mpmathify(K)
    L = N - K
    # C(K,a) C(L,b) / C(N,m) (a N / (m K))^a (b N / (m L))^b, less the factors free of K.
    rest = mp.ff(L, m) / mp.binomial(N, m) * (N / (m * L)) ** m
    terms, odds = [], L / K
    for a, factor in enumerate(_powers_over_factorials(m)[: None if last is None else last + 1]):
        terms.append(factor * rest)
        rest *= odds * (K - a) / (L - m + a + 1)
    return terms


def kl(q, p):
    """kl of two fractions. log1p keeps the digits when they are close."""
    total = mp.mpf(0)
    for x, y in ((q, p), (1 - q, 1 - p)):
        if x and y <= 0:
            return mp.inf
        if x:
            ratio = x / y
            total += real(x) * (mp.log1p(real(ratio - 1)) if ratio > 0.5 else mp.log(real(ratio)))
    return total


def is_outside(end, *, q, budget, m, N, divergence, side, on):
    """Whether Theorem 5 rules out every risk beyond `end`, so that `end` is a valid bound."""
    q, end, u = Fraction(q), Fraction(end), N - m
    if side == "lower":
        q, end = 1 - q, 1 - end
    if end < q or u == 0:
        return end >= q
    r = end if on == "unlabeled" else (N * end - m * q) / u
    if r >= 1:
        return True
    p = (m * q + u * r) / N
    return m * kl(q, p) + (u * kl(r, p) if divergence == "dstar" else 0) >= budget
