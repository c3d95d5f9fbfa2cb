"""The inverse of kl on its own."""

from __future__ import annotations

from typing import cast, overload

from numpy.typing import ArrayLike

from .._numerics import arguments
from .._numerics.inversion import ARRAY, SCALAR, Operations, kl_gap, move, rooms
from .._numerics.types import Floats, Number, Real, Side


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

    Examples
    --------
    >>> round(kl_inverse(0.2, 0.05), 12)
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
    return arguments.broadcast_map(lambda *chunk: inverse(ARRAY, *chunk), q=q, epsilon=epsilon)
