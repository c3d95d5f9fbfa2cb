"""A bound with its derivatives."""

from __future__ import annotations

from typing import TYPE_CHECKING, Generic, NamedTuple, overload

from numpy.typing import ArrayLike

from .._numerics.types import Floats, Number, Part, Real, Side, Value
from .._table.table import Table
from .problem import Divergence, Guess, Options
from .registry import pose

if TYPE_CHECKING:  # Python 3.10 has no generic named tuple
    from typing_extensions import Unpack

    class Gradient(NamedTuple, Generic[Value]):
        """A bound, and its derivatives in the risk and in KL."""

        bound: Value
        risk: Value
        kl: Value
else:

    class Gradient(NamedTuple):
        """A bound, and its derivatives in the risk and in KL."""

        bound: Real
        risk: Real
        kl: Real


@overload
def risk_bound_gradient(
    risk: Number, *, kl: Number, m: Number, N: Number, delta: Number = ...,
    log_complexity: Number | None = ..., **options: Unpack[Options],
) -> Gradient[float]: ...  # fmt: skip
@overload
def risk_bound_gradient(
    risk: ArrayLike, *, kl: ArrayLike, m: ArrayLike, N: ArrayLike, delta: ArrayLike = ...,
    log_complexity: ArrayLike | None = ..., **options: Unpack[Options],
) -> Gradient[Floats]: ...  # fmt: skip
def risk_bound_gradient(
    risk: ArrayLike,
    *,
    kl: ArrayLike,
    m: ArrayLike,
    N: ArrayLike,
    delta: ArrayLike = 0.05,
    divergence: Divergence = "dstar",
    side: Side = "upper",
    on: Part = "full",
    log_complexity: ArrayLike | None = None,
    table: Table | None = None,
    expect: Guess | None = None,
) -> Gradient:
    """`risk_bound` and its derivatives, for "dstar", "kl", "best" or "mixture".

    Where the bound is clipped they are those of the certain limit: m / N in the risk (0 with
    on="unlabeled"), and 0 in KL. At a risk of exactly 0 (1 for the lower side) the slope in the
    risk is infinite; it is taken at 2^-400 from there, which keeps it finite. With "mixture"
    it is finite as it stands.

    Returns
    -------
    Gradient
        `.bound`, `.risk` and `.kl`, of one shape.

    Examples
    --------
    >>> gradient = risk_bound_gradient(0.2, kl=5, m=250, N=500)
    >>> round(gradient.risk, 4), round(gradient.kl, 6)
    (1.1111, 0.00443)
    """
    method, problem = pose(
        risk, kl, m, N, delta, divergence, side, on, log_complexity, table, expect
    )
    slopes = method.slopes(problem)
    return Gradient(method.bound(problem), *slopes)
