"""The most errors that the unlabelled examples can hold: a close guess, then Halley's method.

Guesses only choose where to look. An end of the bracket moves on a verdict alone.
"""

from __future__ import annotations

import math

import numpy as np

from ..._numerics.bisection import bisect
from ..._numerics.types import Flags, Floats
from .mass import choose
from .rejection import Score, margin, nats, ruled_out, score

_ROUNDS = 10  # then bisection takes over


def most_unseen(a: Floats, b: Floats, u: Floats, delta: Floats, anytime: bool) -> Floats:
    """The largest c <= u that is not ruled out, for 1-D arrays."""
    found = u.copy()
    rows = np.flatnonzero((b > 0) & (u > 0) & (delta.view(np.int64) > 0))
    a, b, u, delta = a[rows], b[rows], u[rows], delta[rows]
    threshold = nats(delta)
    kept, out, guess = np.zeros(len(rows)), u + 1, first_guess(a, b, u, threshold, anytime)
    for _ in range(_ROUNDS):
        if not len(rows):
            return found
        kept, out, guess = _narrow(a, b, u, delta, threshold, kept, out, guess, anytime)
        found[rows] = kept
        going = np.flatnonzero(out - kept > 1)
        rows = rows[going]
        a, b, u, delta, threshold, kept, out, guess = (
            v[going] for v in (a, b, u, delta, threshold, kept, out, guess)
        )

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
        threshold = nats(delta)
        kept, out, guess = 0 * u, u + 1, first_guess(a, b, u, threshold, anytime)
        for _ in range(_ROUNDS):
            kept, out, guess = _narrow(a, b, u, delta, threshold, kept, out, guess, anytime)
            if out - kept == 1:
                return kept
    a, b, u, delta = (v.reshape(1) for v in (a, b, u, delta))
    return most_unseen(a, b, u, delta, anytime).reshape(())


def _narrow(
    a: Floats,
    b: Floats,
    u: Floats,
    delta: Floats,
    threshold: Floats,
    kept: Floats,
    out: Floats,
    guess: Floats,
    anytime: bool,
) -> tuple[Floats, Floats, Floats]:
    """Judge one c between `kept` and `out`. A right guess closes the bracket at once."""
    c = choose(guess > kept, choose(guess < out - 1, np.ceil(guess), out - 1), kept + 1)
    cells = a, b, c, u - c
    found = score(*cells, anytime)
    past, error = margin(found, threshold)
    is_out = ruled_out(cells, delta, past, error, anytime)
    previous_kept = past - found.rise < -(error + found.rise_error)
    kept = choose(is_out, choose(previous_kept, c - 1, kept), c)
    return kept, choose(is_out, c, out), c - _step(*cells, found, threshold, anytime)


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
    if anytime:
        return halley
    # For delta near 1 the score grows exponentially, and its logarithm is the straighter.
    return choose(threshold < 0.5, np.log(found.value / threshold) * found.value / rise, halley)


def first_guess(a: Floats, b: Floats, u: Floats, threshold: Floats, anytime: bool) -> Floats:
    """The root in c, from three moments of the beta-binomial law whose tail P(X <= a) is."""
    n = a + b + 1
    mean = u * (a + 1) / n
    spread = np.sqrt(mean * b * (n + u) / (n * (n + 1)))
    skew = (n + 2 * u) * (b - a - 1) / (n * (n + 2) * spread)
    z = normal_score(threshold, (a + mean) / spread, anytime)
    return mean + 0.5 + spread * skewed(z, skew)


def normal_score(threshold: Floats, mean_over_spread: Floats, anytime: bool) -> Floats:
    """About how many standard deviations from its mean a count is ruled out."""
    if anytime:  # Laplace's approximation to M(K)
        z = np.sqrt(2 * threshold)
        return np.sqrt(2 * abs(threshold + np.log((mean_over_spread + z) / math.sqrt(2 * math.pi))))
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
