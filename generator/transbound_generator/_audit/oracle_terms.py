"""The terms of S_K in floating point, for the audit. docs/proofs/oracle.md bounds their error.

Like every `oracle` module, this shares no code with the kernels that it checks. Letters are the
paper's: a + b = m, c + d = u, a + c = K and b + d = L = N - K.
"""

from __future__ import annotations

import math
from typing import TypeVar

import flint
import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Enclosure = tuple[float, float]
Real = TypeVar("Real", float, Floats)

# Both exponents hold m kl(a/m, K/N). Does this one also hold u kl(c/u, K/N)?
COUNTS_UNLABELLED = {"dstar": True, "kl": False}

_SERIES_FROM = 16
_TERM_ERROR = 2.0**-41  # relative, per unit of 1 + deviance
_LOG_ERROR = 2.0**-44  # of a logarithm below 32, and of adding this to it
_TAIL = 2.0**-52
_RUN = 1024  # the most terms that are added in plain floating point
_PIECE = 2**12  # the most terms in memory


def g_ball(x: int | flint.arb) -> flint.arb:
    """x^x e^-x / x!, in ball arithmetic."""
    x = flint.arb(x)
    return flint.arb(1) if x == 0 else (x * x.log() - x - (x + 1).lgamma()).exp()


with flint.ctx.workprec(128):
    SMALL_G = np.array([float(g_ball(n)) for n in range(_SERIES_FROM)])


def g(x: ArrayLike) -> Floats:
    """x^x e^-x / x! within 16 roundings. An x below 16 must be whole."""
    x = np.asarray(x, np.float64)
    r = 1 / np.maximum(x, _SERIES_FROM)
    rr = r * r
    series = r * (-1 / 12 + rr * (1 / 360 + rr * (-1 / 1260 + rr * (1 / 1680 - rr / 1188))))
    values: Floats = np.exp(series) * np.sqrt(r / math.tau)
    small = x < _SERIES_FROM
    values[small] = SMALL_G[x[small].astype(np.intp)]
    return values


def _deviance(count: Floats, mean: float, excess: Floats) -> Floats:
    """count ln(count / mean) - excess, given excess = count - mean, without cancellation."""
    v = excess / (count + mean)
    vv = v * v
    near = v * (excess + count * vv * (2 / 3 + vv * (2 / 5 + vv * (2 / 7 + vv * (2 / 9)))))
    # The floor acts only where count is 0.
    far = count * np.log1p(np.maximum(excess / mean, 2.0**-53 - 1)) - excess
    return np.where(vv < 64.0**-2, near, far)


def _terms(divergence: str, m: int, N: int, K: int, a: Floats) -> tuple[Floats, Floats | float]:
    """These terms of S_K, and the deviance u kl(c/u, K/N) by which kl falls short of dstar."""
    u, L = N - m, N - K
    c = K - a
    g_N, g_m, g_u, g_K, g_L = g([N, m, u, K, L])
    values = g([a, m - a, c, u - c]).prod(axis=0) * (g_N / (g_m * g_u * g_K * g_L))
    if COUNTS_UNLABELLED[divergence]:
        return values, 0.0
    centre, remainder = divmod(m * K, N)  # in Python's integers: m K does not fit 64 bits
    excess = (centre - a) + remainder / N  # c - u K / N
    deviance = _deviance(c, u * K / N, excess) + _deviance(u - c, u * L / N, -excess)
    return values * np.exp(-deviance), deviance


def support(m: int, N: int, K: int) -> range:
    return range(max(0, K - (N - m)), min(m, K) + 1)


def kl_window(m: int, N: int, K: int, exponent: float) -> range:
    """Terms outside it add at most 2 (N + 1) e^-exponent to S_K, by Bernstein's inequality."""
    variance = (N - m) * (K / N) * ((N - K) / N)
    reach = int(exponent / 3 + math.sqrt(exponent**2 / 9 + 2 * exponent * variance)) + 2
    centre = m * K // N
    return range(max(0, K - (N - m), centre - reach), min(m, K, centre + reach) + 1)


def enclose_sum(divergence: str, m: int, N: int, K: int) -> Enclosure:
    """Bounds on ln S_K, term by term, for 0 < m < N and 0 < K < N."""
    span = support(m, N, K)
    if not COUNTS_UNLABELLED[divergence]:
        span = kl_window(m, N, K, math.log(2 * (N + 1) / _TAIL))
    sums: list[float] = []
    error = _TAIL
    for first in span[::_PIECE]:
        a = np.arange(first, min(first + _PIECE, span.stop), dtype=np.float64)
        values, deviance = _terms(divergence, m, N, K, a)
        sums.extend(np.add.reduceat(values, np.arange(0, len(values), _RUN)))
        error += _TERM_ERROR * float((values * (1 + deviance)).sum())
    total = math.fsum(sums)
    return enclose_log(total - error, total + error)


def enclose_log(low: Real, high: Real) -> tuple[Real, Real]:
    return np.log(low) - _LOG_ERROR, np.log(high) + _LOG_ERROR
