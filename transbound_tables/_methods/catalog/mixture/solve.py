"""Where F meets the budget. Iteration only proposes: see docs/proofs/mixture.md, "The answer"."""

from __future__ import annotations

import math
from typing import cast

import numpy as np

from ...._numerics.inversion import ARRAY, SCALAR, Operations
from ...._numerics.types import Flags, Floats, Real
from .moments import Case, Rungs, Value, evaluate

_TANGENTS = 2
_CHECKED_STEPS = 12
_BISECTIONS = 100
# A proposal lies this far past the root, so that the pads on F do not put it inside.
_OVERSHOOT = 2.0**-35
_ABSOLUTE_OVERSHOOT = 2.0**-42  # times the nearer of the risk's two rooms
_TANGENT_OVERSHOOT = 2.0**-48
# How far outside the root a tangent may end.
_TANGENT_ERROR, _ABSOLUTE_TANGENT_ERROR = 2.0**-28, 2.0**-33


def gap(ops: Operations, case: Case, rungs: Rungs) -> Real:
    """A y at which F is surely over budget, close to the least; or infinity, if none was found."""
    y = _first_guess(ops, case, rungs.price)
    rough = evaluate(ops, y, case, rungs, 2, safe=False)
    y = _halley(ops, y, rough, case)
    return _by_tangent(ops, _TANGENTS, y, rough.curvature / rough.slope, case, rungs)


def _by_tangent(ops: Operations, tries: int, y: Real, bend: Real, case: Case, rungs: Rungs) -> Real:
    """Most entries are so close that a tangent settles them. `bend` is F'' / F', from close by."""
    value = evaluate(ops, y, case, rungs, 1, safe=True)
    slope = value.slope * (case.N - case.m)
    end = y - value.excess / slope + y * _TANGENT_OVERSHOOT
    step = end - y
    over = (ops.maximum(step, -step) < value.tangent_range) & (value.excess + slope * step >= 0)
    error = 0.5 * ops.maximum(bend, -bend) * (case.N - case.m) * step * step
    close = error <= ops.minimum(_TANGENT_ERROR * y, _ABSOLUTE_TANGENT_ERROR)
    settled = over & close & (end < case.ahead)
    if settled if ops is SCALAR else np.all(settled):
        return end
    y = _halley(ops, y, Value(value.excess, value.slope, bend * value.slope), case)
    again = _by_tangent, tries - 1, bend
    go_on, steps, known = again if tries > 1 else (_finish, _CHECKED_STEPS, value.slope)
    if ops is SCALAR:
        return go_on(ops, steps, y, known, case, rungs)
    rest, ends = np.flatnonzero(np.logical_not(settled)), cast(Floats, end)
    y, known = cast(Floats, y)[rest], cast(Floats, known)[rest]
    ends[rest] = go_on(ops, steps, y, known, case.entries(rest), rungs.entries(rest))
    return ends


def _first_guess(ops: Operations, case: Case, price: float) -> Real:
    """The root of D*'s third-order form, which the best single rate would nearly reach."""
    behind, ahead, _, budget, m, N = case
    gamma = (N - m) / N
    skew = (1 + gamma) / 3
    square = 0.5 * m * gamma / (budget + price) + skew * skew
    linear = 0.5 * skew * (ahead - behind)
    y = (linear + ops.sqrt(linear * linear + square * behind * ahead)) / square
    return ops.minimum(ops.maximum(y, 0.0), ahead)


def _halley(ops: Operations, y: Real, value: Value, case: Case) -> Real:
    """Halley's step, kept within a factor 2 of Newton's, and inside the room."""
    newton = value.excess / value.slope
    damping = 1 - 0.5 * newton * value.curvature / value.slope
    step = newton / (ops.minimum(ops.maximum(damping, 0.5), 2.0) * (case.N - case.m))
    y = ops.maximum(y - step, y / 16)
    return ops.minimum(y + _overshoot(ops, y, case), case.ahead)


def _overshoot(ops: Operations, y: Real, case: Case) -> Real:
    return _OVERSHOOT * y + _ABSOLUTE_OVERSHOOT * ops.minimum(case.behind, case.ahead)


def _finish(ops: Operations, steps: int, y: Real, slope: Real, case: Case, rungs: Rungs) -> Real:
    """Test y, and go on with the entries that it does not settle. `slope` is from close by."""
    if not steps:
        return _bisect(ops, case, rungs)
    # Most entries end at the first test, which therefore does without derivatives.
    first = steps == _CHECKED_STEPS
    value = evaluate(ops, y, case, rungs, 0 if first else 2, safe=True)
    if first:
        value = Value(value.excess, slope)
    over = value.excess >= 0
    close = value.excess <= 2 * _overshoot(ops, y, case) * value.slope * (case.N - case.m)
    settled = close & (over | (y == case.ahead))
    if ops is SCALAR:
        if settled:
            return y if over else math.inf
        return _finish(ops, steps - 1, _halley(ops, y, value, case), slope, case, rungs)
    result, rest = np.where(over, y, np.inf), np.flatnonzero(np.logical_not(settled))
    if len(rest):
        y = cast(Floats, _halley(ops, y, value, case))[rest]
        result[rest] = _finish(ops, steps - 1, y, slope, case.entries(rest), rungs.entries(rest))
    return result


def _bisect(ops: Operations, case: Case, rungs: Rungs) -> Real:
    """The slow way, which cannot fail."""
    from ...._numerics.bisection import bisect

    columns = rungs.entries(None) if ops is SCALAR else rungs
    ahead = np.atleast_1d(case.ahead)

    def surely_over(y: Floats, active: Flags) -> Flags:
        value = evaluate(ARRAY, y, case, columns, 0, safe=True)
        return np.asarray(value.excess >= 0)[active]

    y = bisect(surely_over, 0 * ahead, ahead, steps=_BISECTIONS)[1]
    y = np.where(y < ahead, y, np.inf)
    return float(y[0]) if ops is SCALAR else y
