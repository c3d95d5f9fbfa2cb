"""The hypergeometric tail on the side away from the mode, as a multiple of P(X = a)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._numerics.types import Flags, Floats
from .mass import EPSILON, choose, log_mass
from .sums import falling_sum


class Tail(NamedTuple):
    """P(X <= a) where `below`, and P(X > a) elsewhere. It is at most 2/3."""

    below: Flags
    log_mass: Floats  # ln P(X = a)
    log_multiple: Floats  # ln(tail / P(X = a))
    multiple_error: Floats
    error: Floats  # in both logarithms together, and relative in the exponential of their sum


def short_tail(a: Floats, b: Floats, c: Floats, d: Floats) -> Tail:
    """For b, c >= 1."""
    step_up = b * c / ((a + 1) * (d + 1))
    below = step_up >= 1
    # X > a is a lower tail too: that of the count of right answers.
    total, sum_error = falling_sum(
        choose(below, a, b - 1),
        choose(below, b + 1, a + 2),
        choose(below, c + 1, d + 2),
        choose(below, d, c - 1),
    )
    log_multiple = np.log(choose(below, total, total * step_up))
    mass, mass_error = log_mass(a, b, c, d)
    multiple_error = sum_error + EPSILON * (9 * total + 16 * abs(log_multiple) + 32)
    return Tail(below, mass, log_multiple, multiple_error, mass_error + multiple_error)
