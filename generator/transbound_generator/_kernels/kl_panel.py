"""The largest S_K for kl on a wide range of K, through a polynomial in ln(K / (N - K)).

See docs/proofs/kl-panels.md.
"""

from __future__ import annotations

import math

import numpy as np

from transbound_tables.query.types import Floats

from . import chebyshev
from .chebyshev import LARGEST_DEGREE, LEBESGUE
from .compile import compiled
from .kl import last_term
from .kl_rule import rule, rule_sum

_LEAST_K = 256
_EPSILON = 2.0**-53
# A lower and an upper bound on the largest S_K, then upper bounds on the first and the last S_K.
Enclosure = tuple[float, float, float, float]
_UNKNOWN: Enclosure = (0.0, math.inf, math.inf, math.inf)


@compiled
def sum_rounding(A: int, K0: int) -> float:
    """The most relative error that rounding leaves in the sum at one point."""
    return (128.0 * A * A / K0 + 2**13) * _EPSILON


@compiled
def interpolation_error(
    m: int, N: int, A: int, centre: float, half_width: float, angle: float
) -> tuple[float, float]:
    """The Chebyshev error: (C, rho), such that the error at degree n is at most C / rho^n."""
    u, reach = N - m, math.sqrt(angle * angle + half_width * half_width)
    rho = (angle + reach) / half_width
    largest_factor = max(A / (N - A) / centre, m / u * centre) * math.exp(reach)
    damping = math.cos(angle) - largest_factor / 2
    if damping < 0.01:  # the lemma needs 0, which must hold despite rounding
        return math.inf, rho
    a = min(1.0 * A, m / 2)
    M = 2 * math.sqrt(A) * math.exp(a * (m - a) * (1 / u - damping / N) + m / N)
    return 4 * M / (rho - 1), rho


@compiled
def _least_degree(
    m: int, N: int, A: int, centre: float, half_width: float, aim: float
) -> tuple[int, float]:
    """The lowest degree found whose error is at most `aim`, and that error."""
    degree, error = LARGEST_DEGREE, math.inf
    for angle in (0.4, 0.7, 1.0, 1.3):
        constant, rho = interpolation_error(m, N, A, centre, half_width, angle)
        needed = max(math.log(constant / aim) / math.log(rho), 2.0)
        if needed <= degree:
            degree = math.ceil(needed)
            error = constant / rho**degree
    return degree, error


@compiled
def polynomial_maximum(
    series: Floats, N: int, panel: tuple[int, int, float, float], enough: float, slack: float
) -> tuple[float, float]:
    """A value that the polynomial takes at an integer K of the panel, and a bound on all of them.

    The bound is at most `enough`, or else within `slack` of the value.
    """
    first, last, centre, half_width = panel
    sag = chebyshev.curvature(series) / 8
    ends = (-1.0, chebyshev.evaluate(series, -1.0), 1.0, chebyshev.evaluate(series, 1.0))
    best = excluded = max(ends[1], ends[3])
    blocks = [(first, last, ends)]
    index = 0
    while index < len(blocks):
        K0, K1, (x0, value0, x1, value1) = blocks[index]
        index += 1
        bound = max(value0, value1) + (sag * (x1 - x0) ** 2 if K0 + 1 < K1 else 0.0)
        if bound <= max(enough, best + slack):
            excluded = max(excluded, bound)
            continue
        K = (K0 + K1) // 2
        x = min(max(math.log(K / (N - K) / centre) / half_width, -1.0), 1.0)
        value = chebyshev.evaluate(series, x)
        best = max(best, value)
        blocks.append((K0, K, (x0, value0, x, value)))
        blocks.append((K, K1, (x, value, x1, value1)))
    return best, excluded


@compiled
def enclose(m: int, N: int, K0: int, K1: int, aim: float, enough: float) -> Enclosure:
    """The largest S_K for K0 <= K <= K1 <= N/2, within about 1.5 `aim`. Needs 1 <= m <= N/32.

    An upper bound below `enough` is not refined. The last rounding is left to the caller.
    """
    share = min(aim / 4, 1.0)
    A = last_term(m, N, K1, share)
    if not _LEAST_K <= K0 < K1 <= min(4 * K0, N // 2) or 2 * A > K0 or 1.0 * A * A > 1024.0 * K0:
        return _UNKNOWN
    first_odds, last_odds = K0 / (N - K0), K1 / (N - K1)
    centre, half_width = math.sqrt(first_odds * last_odds), math.log(last_odds / first_odds) / 2
    degree, error = _least_degree(m, N, A, centre, half_width, share)
    nodes, weights, rule_error = rule(m, N, K0, K1, A, share / LEBESGUE)

    xs, sums, largest = chebyshev.points(degree), np.empty(degree + 1), 0.0
    for j in range(degree + 1):
        odds = centre * math.exp(half_width * xs[j])
        sums[j] = rule_sum(m, N, N * odds / (1 + odds), nodes, weights)
        if not sums[j] + error + rule_error < math.inf:  # NaN too, which max() would drop
            return _UNKNOWN
        largest = max(largest, sums[j])
    rounding = LEBESGUE * sum_rounding(A, K0) + (degree + 5) ** 3 * _EPSILON
    error = (error + LEBESGUE * rule_error) * (1 + 2.0**-20) + rounding * largest
    above = error + (share if m > A else 0.0)
    series, panel = chebyshev.interpolate(xs, sums), (K0, K1, centre, half_width)
    value, bound = polynomial_maximum(series, N, panel, enough - above, share)
    return value - error, bound + above, sums[degree] + above, sums[0] + above
