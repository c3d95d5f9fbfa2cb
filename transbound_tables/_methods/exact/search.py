"""The most errors that the unlabelled examples can hold: a close guess, then Halley's method.

Guesses only choose where to look. An end of the bracket moves on a verdict alone.
"""

from __future__ import annotations

import numpy as np

from ..._numerics.bisection import bisect
from ..._numerics.types import Flags, Floats
from .guess import first_guess
from .mass import anywhere, choose
from .rejection import Score, margin, ruled_out, score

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
