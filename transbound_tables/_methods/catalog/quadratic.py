"""Theorem 5 with D = 2 (q - p)^2."""

import numpy as np

from ..._numerics.rounding import UP
from ..._numerics.types import Real
from ..theorem5.convex import ClosedForm


def _gap(behind: Real, ahead: Real, epsilon: Real) -> Real:
    """The |p - q| at which D reaches epsilon, rounded up."""
    return np.sqrt(epsilon / 2) * UP


METHOD = ClosedForm("quadratic", _gap, colour="#332288")
