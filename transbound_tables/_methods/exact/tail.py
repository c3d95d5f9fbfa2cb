"""The hypergeometric tail on the side away from the mode, as a multiple of P(X = a)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._numerics.types import Flags, Floats
from .fraction import continued_fraction
from .mass import EPSILON, choose, log_mass


class Tail(NamedTuple):
    """P(X <= a) where `below`, and P(X > a) elsewhere. It is at most 2/3."""

    below: Flags
    log_mass: Floats  # ln P(X = a)
    log_multiple: Floats  # ln(tail / P(X = a))
    multiple_error: Floats
    error: Floats  # in both logarithms together, and relative in the exponential of their sum


def short_tail(a: Floats, b: Floats, c: Floats, d: Floats) -> Tail:
    """For b, c >= 1."""
    below = b * c >= (a + 1) * (d + 1)
    # X > a is a lower tail too: that of the count of right answers.
    fraction, fraction_error = continued_fraction(
        choose(below, a, b - 1),
        choose(below, b, a + 1),
        choose(below, c, d + 1),
        choose(below, d, c - 1),
    )
    log_multiple = np.log(b * c / fraction)
    mass, mass_error = log_mass(a, b, c, d)
    multiple_error = fraction_error + EPSILON * (16 * abs(log_multiple) + 32)
    return Tail(below, mass, log_multiple, multiple_error, mass_error + multiple_error)
