"""The most errors that the unlabelled examples can hold: a close guess, then Halley's method.

Guesses only choose where to look. An end of the bracket moves on a verdict alone.
"""

from __future__ import annotations

import math

import numpy as np

from ...pacbayes.bisection import bisect
from ...query.types import Flags, Floats
from .rejection import Score, margin, ruled_out, score
from .tail import anywhere, choose

_ROUNDS = 10  # then bisection takes over


def most_unseen(a: Floats, b: Floats, u: Floats, delta: Floats, anytime: bool) -> Floats:
    """The largest c <= u that is not ruled out, for 1-D arrays."""
    found = u.copy()
    rows = np.flatnonzero((b > 0) & (u > 0) & (delta > 0))
    if len(rows) < len(u):
        a, b, u, delta = a[rows], b[rows], u[rows], delta[rows]
    threshold = -np.log(delta)
    kept, out = np.zeros(len(rows)), u + 1
    c = _between(kept, out, first_guess(a, b, u, threshold, anytime))
    for _ in range(_ROUNDS):
        if not len(rows):
            return found
        kept, out, judged = _narrow((a, b, c, u - c), delta, threshold, kept, out, anytime)
        found[rows] = kept
        going = np.flatnonzero(out - kept > 1)
        rows = rows[going]
        a, b, u, delta, threshold, kept, out, c = (
            v[going] for v in (a, b, u, delta, threshold, kept, out, c)
        )
        step = _step(a, b, c, u - c, Score(*(v[going] for v in judged)), threshold, anytime)
        c = _between(kept, out, c - step)

    def is_out(c: Floats, active: Flags) -> Flags:
        cells = a[active], b[active], c[active], (u - c)[active]
        past, error = margin(score(*cells, anytime), threshold[active])
        return ruled_out(cells, delta[active], past, error, anytime)

    found[rows], _ = bisect(is_out, kept, out, middle=whole_halfway)
    return found


def whole_halfway(low: Floats, high: Floats) -> Floats:
    return np.floor((low + high) / 2)


def most_unseen_of_one(a: Floats, b: Floats, u: Floats, delta: Floats, anytime: bool) -> Floats:
    """The same for NumPy scalars, several times faster than arrays of one."""
    if b > 0 and u > 0 and delta > 0:
        threshold = -np.log(delta)
        kept, out = 0 * u, u + 1
        c = _between(kept, out, first_guess(a, b, u, threshold, anytime))
        for _ in range(_ROUNDS):
            kept, out, judged = _narrow((a, b, c, u - c), delta, threshold, kept, out, anytime)
            if out - kept == 1:
                return kept
            c = _between(kept, out, c - _step(a, b, c, u - c, judged, threshold, anytime))
    a, b, u, delta = (v.reshape(1) for v in (a, b, u, delta))
    return most_unseen(a, b, u, delta, anytime).reshape(())


def _between(kept: Floats, out: Floats, guess: Floats) -> Floats:
    return choose(guess > kept, choose(guess < out - 1, np.ceil(guess), out - 1), kept + 1)


def _narrow(
    cells: tuple[Floats, Floats, Floats, Floats],
    delta: Floats,
    threshold: Floats,
    kept: Floats,
    out: Floats,
    anytime: bool,
) -> tuple[Floats, Floats, Score]:
    """Judge one c between `kept` and `out`. A right guess closes the bracket at once."""
    c, found = cells[2], score(*cells, anytime)
    past, error = margin(found, threshold)
    is_out = ruled_out(cells, delta, past, error, anytime)
    previous_kept = past - found.rise < -(error + found.rise_error)
    kept = choose(is_out, choose(previous_kept, c - 1, kept), c)
    return kept, choose(is_out, c, out), found


def _step(
    a: Floats, b: Floats, c: Floats, d: Floats, found: Score, threshold: Floats, anytime: bool
) -> Floats:
    """About how far c is past the real root."""
    rise, past = found.rise, found.value - threshold
    if anytime:
        bend = (b / ((d + 1) * (b + d + 1)) + a / (c * (a + c))) / rise
    else:
        bend = rise - np.log1p((b - 1) / (d + 1)) + np.log1p(a / c)
    step = past / rise
    damping = 1 - bend * (step - 1) / 2
    halley = step / choose(damping > 0.5, damping, 0.5)
    if anytime or not anywhere(threshold < 0.5):
        return halley
    # For delta near 1 the score grows exponentially, and its logarithm is the straighter.
    return choose(threshold < 0.5, np.log(found.value / threshold) * found.value / rise, halley)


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
