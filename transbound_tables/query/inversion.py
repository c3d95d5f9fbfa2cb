"""The one inversion: how far a risk can move before a divergence exceeds its budget.

A risk q moves by y towards 1 or towards 0. `ahead` is the room in that direction and `behind` the
room in the other, so both sides are one problem: F(y) = budget, with F convex and F(0) = 0.

Iteration only proposes y. The limits drawn from it hold for any y (docs/proofs/inversion.md).
Each formula takes floats or arrays, with the operations to match, so the two agree bit for bit.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple, cast, overload

import numpy as np
from numpy.typing import ArrayLike

from . import arguments
from .rounding import DOWN, NUDGE_DOWN, NUDGE_UP, PAD, UP
from .types import Floats, Number, Real, Side

# A gap exceeds the true one by at most RELATIVE_ERROR * gap + ABSOLUTE_ERROR.
RELATIVE_ERROR = 2.0**-33
ABSOLUTE_ERROR = 2.0**-41

_LEAST_ROOM = 2.0**-400  # rules out division by zero, and underflow
_LEAST_MOVE = 2.0**-460
_LEAST_VALUE = 2.0**-900  # so small that any move times budget / this is past the room
_LEAST_BUDGET = 2.0**-200
_LARGEST_BUDGET = 2.0**60  # reaches the end of any room
_NEAR_END = 1 - 2.0**-44
_UNCHECKED_STEPS = 2
# One checked step for each. Where F is too steep for any float to match the budget, the later
# ones land on either side of the root in turn, and bracket it.
_DITHERS = (1.0, 1.0, *(1 + 2.0**-37, 1 - 2.0**-37) * 3)
_BISECTIONS = 56


class Operations(NamedTuple):
    minimum: Callable[[Real, Real], Real]
    maximum: Callable[[Real, Real], Real]
    sqrt: Callable[[Real], Real]
    log: Callable[[Real], Real]
    log1p: Callable[[Real], Real]
    expm1: Callable[[Real], Real]


def _on_floats(function: Callable[[Real], Real]) -> Callable[[Real], Real]:
    return lambda x: float(function(x))


ARRAY = Operations(np.minimum, np.maximum, np.sqrt, np.log, np.log1p, np.expm1)
# NumPy's logarithms, because those of `math` can differ from them in the last bit.
SCALAR = Operations(
    lambda a, b: a if a < b else b,
    lambda a, b: a if a > b else b,
    cast("Callable[[Real], Real]", math.sqrt),
    *map(_on_floats, ARRAY[3:]),
)

# (operations, y, behind, ahead, budget, *shape) -> (gain, loss, next y), where F(y) = gain - loss.
Step = tuple[Real, Real, Real]
Equation = Callable[..., Step]


def rooms(ops: Operations, q: Real, side: str) -> tuple[Real, Real]:
    """(behind, ahead), rounded up, which can only lower F."""
    below, above = ops.maximum(q, _LEAST_ROOM), ops.maximum((1 - q) * NUDGE_UP, _LEAST_ROOM)
    return (below, above) if side == "upper" else (above, below)


def move(ops: Operations, q: Real, gap: Real, side: str) -> Real:
    """q + gap or q - gap, rounded outwards and kept in [0, 1]. A gap of 0 gives q itself."""
    if side == "upper":
        return ops.minimum((q + gap) * (1 + (gap > 0) * (NUDGE_UP - 1)), 1.0)
    return ops.maximum((q - gap) * (1 + (gap > 0) * (NUDGE_DOWN - 1)), 0.0)


def kl_gap(ops: Operations, behind: Real, ahead: Real, epsilon: Real) -> Real:
    """An upper bound on the largest |p - q| with kl(q, p) <= epsilon."""
    epsilon = _within_range(ops, epsilon)
    # The first limit: here the guess is itself an upper limit, and the better one for a tiny gap.
    guess = _guess(ops, 2 / 3, behind, ahead, epsilon)
    return _solve(ops, _kl_equation, guess, ops.minimum(guess, ahead), behind, ahead, epsilon)


def dstar_gap(ops: Operations, behind: Real, ahead: Real, budget: Real, m: Real, N: Real) -> Real:
    """An upper bound on the largest |R_U - q| with m D*(q, p) <= budget, for m < N."""
    beta, gamma = m / N, (N - m) / N
    scaled = _within_range(ops, budget / (m * gamma) * UP)
    guess = _guess(ops, (1 + gamma) / 3, behind, ahead, scaled)
    return _solve(ops, _dstar_equation, guess, ahead, behind, ahead, scaled, beta, gamma)


def _within_range(ops: Operations, budget: Real) -> Real:
    return ops.minimum(ops.maximum(budget, _LEAST_BUDGET), _LARGEST_BUDGET)


def _guess(ops: Operations, skew: Real, behind: Real, ahead: Real, budget: Real) -> Real:
    """Solves F's third-order form y^2 / (2 (behind + skew y) (ahead - skew y)), rounding up."""
    square, linear = 0.5 / budget + skew * skew, 0.5 * skew * (ahead - behind)
    return (linear + ops.sqrt(linear * linear + square * behind * ahead) * UP) / square * UP


def _kl_equation(ops: Operations, y: Real, behind: Real, ahead: Real, budget: Real) -> Step:
    """F(y) = kl(q, p) with y = |p - q|."""
    left, p = ahead - y, behind + y
    gain = ahead * ops.log1p(y / left)
    loss = behind * ops.log1p(y / behind)
    # Step in -ln(left), in which F stays nearly linear up to the end of the room.
    step = _halley(ops, gain - loss - budget, y / p, behind * left / (p * y))
    return gain, loss, y - left * ops.expm1(ops.minimum(step, 64.0))


def _dstar_equation(
    ops: Operations, y: Real, behind: Real, ahead: Real, budget: Real, beta: Real, gamma: Real
) -> Step:
    """F(y) = kl(q, p) / gamma + kl(r, p) / beta with y = |r - q|, where r is the risk on U."""
    q_to_p, p_to_r = gamma * y, beta * y
    r, r_left = behind + y, ahead - y
    p, p_left = behind + q_to_p, r_left + p_to_r
    log_r, log_r_left = ops.log1p(p_to_r / p) / beta, ops.log1p(p_to_r / r_left) / beta
    gain = ahead * ops.log1p(q_to_p / p_left) / gamma + r * log_r
    loss = behind * ops.log1p(q_to_p / behind) / gamma + r_left * log_r_left
    slope = log_r + log_r_left
    curvature = behind / (r * p) + ahead / (r_left * p_left)
    return gain, loss, y - _halley(ops, gain - loss - budget, slope, curvature / slope)


def _halley(ops: Operations, excess: Real, slope: Real, bend: Real) -> Real:
    """Halley's step, kept within a factor 2 of Newton's. `bend` is F'' / F'."""
    newton = excess / slope
    return newton / ops.minimum(ops.maximum(1 - 0.5 * newton * bend, 0.5), 2.0)


def _enclose(ops: Operations, y: Real, gain: Real, loss: Real, budget: Real) -> tuple[Real, Real]:
    """The enclosure: a lower and an upper limit on the root, from one value of F."""
    value, error = gain - loss, (gain + loss) * PAD
    least = ops.maximum(value - error, _LEAST_VALUE)
    low = y * ops.minimum(budget / (value + error) * DOWN, 1.0)
    return low, y * ops.maximum(budget / least * UP, 1.0)


def _solve(ops: Operations, equation: Equation, y: Real, high: Real, *problem: Real) -> Real:
    """Start from y, knowing an upper limit `high`. `problem` is the rest of the equation."""
    _, ahead = problem[:2]
    end = ahead * _NEAR_END
    for _ in range(_UNCHECKED_STEPS):
        _, _, y = equation(ops, ops.minimum(ops.maximum(y, _LEAST_MOVE), end), *problem)
    return _finish(ops, equation, 0, y, 0.0, high, *problem)


def _finish(
    ops: Operations, equation: Equation, step: int, y: Real, low: Real, high: Real, *problem: Real
) -> Real:
    """Narrow [low, high] around the root, going on with the entries that are not yet tight."""
    if step == len(_DITHERS):
        return ops.minimum(high, _bisect_gap(ops, equation, problem))
    behind, ahead, budget = problem[:3]
    y = ops.minimum(ops.maximum(y * _DITHERS[step], _LEAST_MOVE), ahead * _NEAR_END)
    gain, loss, next_y = equation(ops, y, *problem)
    below, above = _enclose(ops, y, gain, loss, budget)
    low, high = ops.maximum(low, below), ops.minimum(high, above)
    tight = high - low <= high * (RELATIVE_ERROR / 2) + behind * (ABSOLUTE_ERROR / 4)
    if ops is SCALAR:
        return high if tight else _finish(ops, equation, step + 1, next_y, low, high, *problem)
    loose, highs = np.flatnonzero(np.logical_not(tight)), cast(Floats, high)
    if len(loose):
        rest = [cast(Floats, values)[loose] for values in (next_y, low, high, *problem)]
        highs[loose] = _finish(ops, equation, step + 1, *rest)
    return highs


def _bisect_gap(ops: Operations, equation: Equation, problem: tuple[Real, ...]) -> Real:
    """The slow way, which cannot fail: the result only moves to where F is surely over budget."""
    columns = np.atleast_1d(*problem)
    ahead, budget = columns[1:3]
    inside, outside = 0 * ahead, ahead
    with np.errstate(all="ignore"):
        for _ in range(_BISECTIONS):
            y = np.minimum((inside + outside) / 2, ahead * _NEAR_END)
            gain, loss = equation(ARRAY, y, *columns)[:2]
            surely_over = gain - loss - (gain + loss) * PAD >= budget * UP
            inside, outside = np.where(surely_over, inside, y), np.where(surely_over, y, outside)
    return float(outside[0]) if ops is SCALAR else outside


@overload
def kl_inverse(q: Number, epsilon: Number, *, side: Side = ...) -> float: ...
@overload
def kl_inverse(q: ArrayLike, epsilon: ArrayLike, *, side: Side = ...) -> Floats: ...
def kl_inverse(q: ArrayLike, epsilon: ArrayLike, *, side: Side = "upper") -> Real:
    """The largest, or smallest, p with kl(q, p) <= epsilon, rounded outwards.

    Parameters
    ----------
    q : float or array_like
        In [0, 1].
    epsilon : float or array_like
        At least 0. It may be infinite. Down to -1e-6 it counts as a rounded 0.
    side : {"upper", "lower"}
        The largest p, or the smallest.

    Examples
    --------
    >>> import transbound_tables as tt
    >>> round(tt.kl_inverse(0.2, 0.05), 12)
    0.343535703486
    """
    arguments.check_choice("side", side, arguments.SIDES)
    arguments.refuse_misaligned(q=q, epsilon=epsilon)
    q, epsilon = arguments.check_probability("q", q), arguments.check_kl(epsilon, "epsilon")

    def inverse(ops: Operations, q: Real, epsilon: Real) -> Real:
        gap = (epsilon > 0) * kl_gap(ops, *rooms(ops, q, side), epsilon)
        return move(ops, q, cast(Real, gap), side)

    if type(q) is type(epsilon) is float:
        return inverse(SCALAR, q, epsilon)
    if lone := arguments.lone_entries(q, epsilon):
        return arguments.shaped_like(inverse(SCALAR, *map(float, lone)), q, epsilon)
    return arguments.broadcast_map(lambda *chunk: inverse(ARRAY, *chunk), q=q, epsilon=epsilon)
