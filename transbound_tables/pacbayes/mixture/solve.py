"""Where F meets the budget. Iteration only proposes: see docs/proofs/mixture.md, "The answer"."""

from __future__ import annotations

import math
from typing import cast

import numpy as np

from ...query.inversion import ARRAY, SCALAR, Operations
from ...query.types import Flags, Floats, Real
from ..bisection import bisect
from .moments import Case, Rungs, Value, evaluate

_USUAL_PRICE = 1.7  # what the weights cost, in nats
_TINY = 2.0**-100
_CHECKED_STEPS = 14
_BISECTIONS = 100
# A proposal lies this far past the root, so that the pads on F do not put it inside.
_OVERSHOOT = 2.0**-35
_ABSOLUTE_OVERSHOOT = 2.0**-42  # times the nearer of the risk's two rooms
_TANGENT_OVERSHOOT = 2.0**-48
# How far outside the root a tangent may end.
_TANGENT_ERROR, _ABSOLUTE_TANGENT_ERROR = 2.0**-28, 2.0**-33
# Over more, another rung can take the lead, and the curvature at y says nothing of that.
_TANGENT_NATS = 1 / 8


def gap(ops: Operations, case: Case, rungs: Rungs) -> Real:
    """A y at which F is surely over budget, close to the least; or infinity, if none was found."""
    y = _first_guess(ops, case, rungs)
    y = _halley(ops, y, evaluate(ops, y, case, rungs, safe=False), case)
    return _finish(ops, _CHECKED_STEPS, y, case, rungs)


def _finish(ops: Operations, steps: int, y: Real, case: Case, rungs: Rungs) -> Real:
    """Try the tangent at y, then y itself, and go on with the entries that neither settles."""
    if not steps:
        return _bisect(ops, case, rungs)
    value = evaluate(ops, y, case, rungs, safe=True)
    end, by_tangent = _tangent(ops, y, value, case)
    if by_tangent if ops is SCALAR else np.all(by_tangent):
        return end
    over = value.excess >= 0
    close = value.excess <= 2 * _overshoot(ops, y, case) * value.slope * (case.N - case.m)
    settled = by_tangent | (close & (over | (y == case.ahead)))
    if ops is SCALAR:
        if settled:
            return y if over else math.inf
        return _finish(ops, steps - 1, _halley(ops, y, value, case), case, rungs)
    result = np.where(by_tangent, end, np.where(over, y, np.inf))
    rest = np.flatnonzero(np.logical_not(settled))
    if len(rest):
        y = cast(Floats, _halley(ops, y, value, case))[rest]
        result[rest] = _finish(ops, steps - 1, y, case.entries(rest), rungs.entries(rest))
    return result


def _tangent(ops: Operations, y: Real, value: Value, case: Case) -> tuple[Real, bool | Flags]:
    """Where the tangent meets the budget, and whether that is both safe and close to the root."""
    u = case.N - case.m
    slope = value.slope * u
    end = y - value.excess / slope + y * _TANGENT_OVERSHOOT
    step = end - y
    over = (ops.maximum(step, -step) < value.tangent_range) & (value.excess + slope * step >= 0)
    error = 0.5 * value.curvature / value.slope * u * step * step
    close = error <= ops.minimum(_TANGENT_ERROR * y, _ABSOLUTE_TANGENT_ERROR)
    near = ops.maximum(value.excess, -value.excess) < _TANGENT_NATS
    return end, over & close & near & (end < case.ahead)


def _first_guess(ops: Operations, case: Case, rungs: Rungs) -> Real:
    """The root of D*'s third-order form, which the best single rate would nearly reach."""
    behind, ahead, _, budget, m, N = case
    gamma = (N - m) / N
    skew = (1 + gamma) / 3
    square = 0.5 * m * gamma / (budget + _USUAL_PRICE) + skew * skew
    linear = 0.5 * skew * (ahead - behind)
    y = (linear + ops.sqrt(linear * linear + square * behind * ahead)) / square
    y = ops.minimum(ops.maximum(y, 0.0), ahead)
    if not rungs.guessed:
        return y
    # A guess lowers the price, or raises it if its rate is far from the best one here.
    rate = rungs.rate.item(-1) if ops is SCALAR else rungs.rate[-1]
    miss = rate * (behind + y / 2) * (ahead - y / 2) / (y + _TINY) - 1
    lost = budget * miss * miss
    price = 0.1 + 5 * lost / (lost + 4)  # a fit
    return ops.minimum(y * ops.sqrt((budget + price) / (budget + _USUAL_PRICE)), ahead)


def _halley(ops: Operations, y: Real, value: Value, case: Case) -> Real:
    """Halley's step, kept within a factor 2 of Newton's, and inside the room."""
    newton = value.excess / value.slope
    damping = 1 - 0.5 * newton * value.curvature / value.slope
    step = newton / (ops.minimum(ops.maximum(damping, 0.5), 2.0) * (case.N - case.m))
    y = ops.maximum(y - step, y / 16)
    return ops.minimum(y + _overshoot(ops, y, case), case.ahead)


def _overshoot(ops: Operations, y: Real, case: Case) -> Real:
    return _OVERSHOOT * y + _ABSOLUTE_OVERSHOOT * ops.minimum(case.behind, case.ahead)


def _bisect(ops: Operations, case: Case, rungs: Rungs) -> Real:
    """The slow way, which cannot fail."""
    columns = rungs.entries(None) if ops is SCALAR else rungs
    ahead = np.atleast_1d(case.ahead)

    def surely_over(y: Floats, active: Flags) -> Flags:
        value = evaluate(ARRAY, y, case, columns, safe=True)
        return np.asarray(value.excess >= 0)[active]

    y = bisect(surely_over, 0 * ahead, ahead, steps=_BISECTIONS)[1]
    y = np.where(y < ahead, y, np.inf)
    return float(y[0]) if ops is SCALAR else y
