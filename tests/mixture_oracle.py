"""The mixture bound from its definition, in mpmath. It takes only the ladder from the product."""

import mpmath
from mpmath import mpf

from transbound_tables.pacbayes.mixture import ladder
from transbound_tables.query.inversion import SCALAR

# 1 - q must be exact for the least float q.
precise = mpmath.workprec(1200)


def rungs(m, N, expect=None, side="upper"):
    rates = ladder.rates(SCALAR, float(m), float(N), expect, side)
    return list(zip(map(mpf, rates), map(mpf, ladder.weights(expect is not None)), strict=True))


def rho(K, z, m, N):
    b = (m - K) * z + N - m - K
    return (b + mpmath.sqrt(b * b + 4 * (N - K) * K * z)) / (2 * (N - K))


def psi(K, rate, m, N):
    z = mpmath.exp(-rate)
    s = -mpmath.log(1 - m * (1 - z) / N)
    if K <= 1:
        return s * K
    r, p = rho(K - 1, z, m, N), mpf(K - 1) / N
    labelled, unlabelled = mpmath.log(1 - p + p * z / r), mpmath.log(1 - p + p / r)
    return s - m * labelled - (N - m) * unlabelled - (K - 1) * mpmath.log(r)


def F(X, K, m, N, expect=None, side="upper"):
    with mpmath.workprec(250):
        terms = (w * mpmath.exp(psi(K, x, m, N) - x * X) for x, w in rungs(m, N, expect, side))
        return mpmath.log(mpmath.fsum(terms))


@precise
def is_valid(claim, risk, *, kl, m, N, delta=0.05, side="upper", on="full", expect=None):
    """Whether no K beyond the claim is both possible and within budget."""
    q, end = mpf(risk), mpf(claim)
    if side == "lower":
        q, end = 1 - q, 1 - end
    X = m * q
    K = N * end if on == "full" else X + (N - m) * end
    if X + N - m <= K:
        return True
    return K > 0 and F(X, K, m, N, expect, side) >= max(kl, 0) - mpmath.log(delta)
