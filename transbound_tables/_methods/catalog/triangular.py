"""Theorem 5 with D = (q - p)^2 / (q + p) + (q - p)^2 / (2 - q - p)."""

import numpy as np

from ..._numerics.rounding import UP
from ..._numerics.types import Real
from ..theorem5.convex import ClosedForm


def _gap(behind: Real, ahead: Real, epsilon: Real) -> Real:
    """The |p - q| at which D reaches epsilon, rounded up."""
    root: Real = np.sqrt(1 + 8 * ahead * behind / epsilon)
    return 2 * ahead * (epsilon + 4 * behind / (1 + root)) / (2 + epsilon) * UP


METHOD = ClosedForm("triangular", _gap, colour="#44AA99")
