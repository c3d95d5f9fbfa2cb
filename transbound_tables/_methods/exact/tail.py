"""The hypergeometric tail on the side away from the mode, as a multiple of P(X = a)."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..._numerics.types import Flags, Floats, Real
from .mass import EPSILON, choose, log_mass

_NEGLIGIBLE = EPSILON  # all that follows a term is at most the term times the whole sum
_NARROWEST, _WIDEST = 8, 8192  # terms of one sum in a block
_BLOCK = 32768  # terms of all sums in a block, which then stays in the processor's cache
_STEPS = np.arange(float(_WIDEST))


class Tail(NamedTuple):
    """P(X <= a) where `below`, and P(X > a) elsewhere. It is at most 2/3."""

    below: Flags
    log_mass: Floats  # ln P(X = a)
    log_multiple: Floats  # ln(tail / P(X = a))
    error: Floats  # in either logarithm, in their sum, and relative in its exponential


def short_tail(a: Floats, b: Floats, c: Floats, d: Floats) -> Tail:
    """For b, c >= 1."""
    step_up = b * c / ((a + 1) * (d + 1))
    below = step_up >= 1
    # X > a is a lower tail too: that of the count of right answers.
    total, roundings = falling_sum(
        choose(below, a, b - 1),
        choose(below, b + 1, a + 2),
        choose(below, c + 1, d + 2),
        choose(below, d, c - 1),
    )
    log_multiple = np.log(choose(below, total, total * step_up))
    mass, error = log_mass(a, b, c, d)
    error = error + EPSILON * (5 * total + roundings + 16 * abs(log_multiple) + 32)
    return Tail(below, mass, log_multiple, error)


def falling_sum(a: Floats, b: Floats, c: Floats, d: Floats) -> tuple[Floats, Real]:
    """1 + r(0) + r(0) r(1) + ..., where r(j) = (a - j)(d - j) / ((b + j)(c + j)) and r(0) < 1.

    Also the most additions that any term went through.
    """
    if not isinstance(a, np.ndarray):
        return _one_sum(a, b, c, d)
    totals, additions = np.empty(len(a)), np.empty(len(a))
    rows_at_once = _BLOCK // _NARROWEST
    for start in range(0, len(a), rows_at_once):
        part = slice(start, start + rows_at_once)
        totals[part], additions[part] = _many_sums(a[part], b[part], c[part], d[part])
    return totals, additions


def _ratios(a: Real, b: Real, c: Real, d: Real, j: Floats) -> Floats:
    ratios, divisors = a - j, b + j
    ratios *= d - j
    divisors *= c + j
    ratios /= divisors
    return ratios


def _likely_length(a: float, b: float, c: float, d: float) -> int:
    return int(9 / math.sqrt(1 / (a + 1) + 1 / b + 1 / c + 1 / (d + 1))) + _NARROWEST


def _one_sum(a: float, b: float, c: float, d: float) -> tuple[float, float]:
    width = min(_likely_length(a, b, c, d), _WIDEST)
    total, term, done = 1.0, 1.0, 0
    while term > _NEGLIGIBLE:
        terms = _ratios(a - done, b + done, c + done, d - done, _STEPS[:width])
        terms[0] *= term
        np.multiply.accumulate(terms, out=terms)
        total, term, done = total + np.add.reduce(terms), terms[-1], done + width
    return total, width + done // width


def _many_sums(a: Floats, b: Floats, c: Floats, d: Floats) -> tuple[Floats, Floats]:
    totals, additions = np.ones(len(a)), np.empty(len(a))
    rows, term = np.arange(len(a)), np.ones(len(a))
    longest = min(_likely_length(a.max(), b.max(), c.max(), d.max()), _WIDEST)
    done = blocks = 0
    while len(rows):
        width = min(_BLOCK // len(rows), longest)
        terms = _ratios(a, b, c, d, _STEPS[:width, None] + done)
        terms[0] *= term
        if width > len(rows):
            np.multiply.accumulate(terms, out=terms)
        else:  # several times faster than accumulating across rows
            for j in range(1, width):
                terms[j] *= terms[j - 1]
        totals[rows] += terms.sum(axis=0)
        term, done, blocks = terms[-1], done + width, blocks + 1
        going = term > _NEGLIGIBLE
        if not going.all():
            additions[rows] = width + blocks  # blocks only widen
            rows, term, a, b, c, d = (v[going] for v in (rows, term, a, b, c, d))
    return totals, additions
