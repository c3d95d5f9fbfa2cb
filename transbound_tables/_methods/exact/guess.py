"""Where to look first. Speed depends on these approximations, and no result does."""

from __future__ import annotations

import math

import numpy as np

from ..._numerics.types import Floats
from .mass import anywhere, choose


def first_guess(a: Floats, b: Floats, u: Floats, threshold: Floats, anytime: bool) -> Floats:
    """The root in c, from four moments of the beta-binomial law whose tail P(X <= a) is."""
    n = a + b + 1
    mean = u * (a + 1) / n
    spread = np.sqrt(mean * b * (n + u) / (n * (n + 1)))
    skew = (n + 2 * u) * (b - a - 1) / (n * (n + 2) * spread)
    z = normal_score(threshold, (a + mean) / spread, anytime)
    if anytime:
        return mean + 0.5 + spread * skewed(z, skew)
    kurtosis = (1.5 * (n + 2) * skew**2 - 6 - n / (2 * spread**2)) / (n + 3)
    fine = _cornish_fisher(z, skew, kurtosis)
    if anywhere(lopsided := abs(z * skew) >= 2):
        fine = choose(lopsided, skewed(z, skew), fine)
    return mean + 0.5 + spread * fine


def _cornish_fisher(z: Floats, skew: Floats, kurtosis: Floats) -> Floats:
    """To fourth order, with the fifth and sixth cumulants that a beta law has."""
    # The polynomials in z come first, since z is often one number for all entries.
    z2 = z * z
    he3, he5 = z * (z2 - 3), z * (z2 * (z2 - 10) + 15)  # Hermite's
    fifth, sixth, mixed = (z2 * (z2 - 6) + 3) / 20, he5 / 720, -(2 * he5 + 3 * he3) / 30
    square = 20 / 3 * sixth - (3 * he5 + 6 * he3 + 2 * z) / 384
    cross = 10 * sixth + mixed + (14 * he5 + 37 * he3 + 8 * z) / 288
    quartic = -22.5 * sixth - mixed - (252 * he5 + 832 * he3 + 227 * z) / 7776
    cubic = (z2 * (12 * z2 - 53) + 17) / 324 - fifth
    in_skew = (z2 - 1) / 6 + skew * (-z * (2 * z2 - 5) / 36 + skew * (cubic + skew * quartic))
    in_kurtosis = he3 / 24 + skew * (fifth - (z2 * (z2 - 5) + 2) / 24 + skew * cross)
    return z + skew * in_skew + kurtosis * (in_kurtosis + kurtosis * square)


def normal_score(threshold: Floats, mean_over_spread: Floats, anytime: bool) -> Floats:
    """About how many standard deviations from its mean a count is ruled out."""
    if anytime:  # Laplace's approximation to M(K)
        z = np.sqrt(2 * threshold)
        return np.sqrt(2 * abs(threshold + np.log((mean_over_spread + z) / math.sqrt(2 * math.pi))))
    first = threshold.max(initial=0)
    if not 1e-6 < first < 100 or anywhere(threshold != first):
        return _rough_normal_score(threshold)
    z = _rough_normal_score(first)  # one delta for all is worth a step of Newton's method
    excess = math.erfc(z / math.sqrt(2)) / 2 - math.exp(-first)
    return z + excess * math.sqrt(2 * math.pi) * math.exp(z * z / 2)


def _rough_normal_score(threshold: Floats) -> Floats:
    small = threshold > math.log(2)
    t = np.sqrt(2 * choose(small, threshold, -np.log(-np.expm1(-threshold))))
    # Abramowitz and Stegun, 26.2.23.
    z = t - (2.515517 + t * (0.802853 + t * 0.010328)) / (
        1 + t * (1.432788 + t * (0.189269 + t * 0.001308))
    )
    return choose(small, z, -z)


def skewed(z: Floats, skew: Floats) -> Floats:
    """Wilson and Hilferty's quantile of a standardised gamma law, for the normal quantile z."""
    y = z / 6 - skew / 36
    return 2 * y * (3 + skew * y * (3 + skew * y))
