"""Theorem 5 with D = 2 |q - p|."""

from ..._numerics.types import Real
from ..theorem5.convex import ClosedForm


def _gap(behind: Real, ahead: Real, epsilon: Real) -> Real:
    """The |p - q| at which D reaches epsilon, rounded up."""
    return epsilon / 2


METHOD = ClosedForm("variation", _gap, colour="#999933")
