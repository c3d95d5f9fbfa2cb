"""A bound with its derivatives."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Generic, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike

from ..query.bounds import method_for
from ..query.inversion import ARRAY, rooms
from ..query.problem import Divergence, Guess, Method, Options, Problem, checked_problem
from ..query.table import Table
from ..query.theorem5 import GAPS, Tabulated
from ..query.types import Floats, Number, Part, Real, Side, Value
from .mixture.method import Mixture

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
    risk: Number,
    *,
    kl: Number,
    m: Number,
    N: Number,
    delta: Number = ...,
    log_complexity: Number | None = ...,
    **options: Unpack[Options],
) -> Gradient[float]: ...
@overload
def risk_bound_gradient(
    risk: ArrayLike,
    *,
    kl: ArrayLike,
    m: ArrayLike,
    N: ArrayLike,
    delta: ArrayLike = ...,
    log_complexity: ArrayLike | None = ...,
    **options: Unpack[Options],
) -> Gradient[Floats]: ...
def risk_bound_gradient(
    risk: ArrayLike,
    *,
    kl: ArrayLike,
    m: ArrayLike,
    N: ArrayLike,
    delta: ArrayLike = 0.05,
    divergence: Divergence = "auto",
    side: Side = "upper",
    on: Part = "full",
    log_complexity: ArrayLike | None = None,
    table: Table | None = None,
    expect: Guess | None = None,
) -> Gradient:
    """`risk_bound` and its derivatives, for "auto", "dstar", "kl", "best" or "mixture".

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
    problem = checked_problem(
        risk=risk,
        kl=kl,
        m=m,
        N=N,
        delta=delta,
        side=side,
        on=on,
        log_complexity=log_complexity,
        table=table,
        expect=expect,
    )
    method = method_for(divergence, problem)
    in_risk, in_kl = slopes(method, problem)
    return Gradient(bound=method.bound(problem), risk=in_risk, kl=in_kl)


def slopes(method: Method, problem: Problem) -> tuple[Real, Real]:
    """The derivatives of the bound in the risk and in KL."""
    if isinstance(method, Tabulated):
        return _tabulated_slopes(method, problem)
    if isinstance(method, Mixture):
        return method.slopes(problem)
    raise ValueError(f"divergence={method.name!r} has no gradient")


def _tabulated_slopes(method: Tabulated, problem: Problem) -> tuple[Real, Real]:
    """By implicit differentiation of m D(q, p) = budget."""
    sign = 1 if problem.side == "upper" else -1

    def both(method: Tabulated, _: object, problem: Problem, x: Any) -> object:
        behind, ahead = rooms(ARRAY, x.risk, problem.side)
        # With m = N nothing is unlabelled: any N > m serves, as the last line multiplies by 0.
        N = x.N + (x.m == x.N)
        tightest, result = np.full_like(x.risk, np.inf), np.zeros(len(N), complex)
        for divergence in method.divergences:
            nats = method.budget(ARRAY, divergence, problem, x)
            y = GAPS[divergence](ARRAY, behind, ahead, nats, x.m, N, "unlabeled")
            in_risk, in_kl = _SLOPES[divergence](behind, ahead, y, x.m, N)
            free = y < ahead
            found = np.where(free, in_risk, 0.0) + 1j * np.where(free, sign * in_kl, 0.0)
            result, tightest = np.where(y < tightest, found, result), np.minimum(y, tightest)
        return x.m / x.N + (x.N - x.m) / x.N * result if problem.on == "full" else result

    # One complex number carries both slopes through `map`.
    packed = method.map(both, problem, complex)
    return packed.real, packed.imag


def _dstar_slopes(behind: Real, ahead: Real, y: Real, m: Floats, N: Floats) -> tuple[Real, Real]:
    """Of the upper bound on R_U, which lies y from q, in the risk and in KL."""
    beta, gamma = m / N, (N - m) / N
    x, z = gamma * y, beta * y
    logit_q_to_p = np.log1p(x / behind) + np.log1p(x / (ahead - x))
    logit_p_to_r = np.log1p(z / (behind + x)) + np.log1p(z / (ahead - y))
    return beta * logit_q_to_p / (gamma * logit_p_to_r), 1 / ((N - m) * logit_p_to_r)


def _kl_slopes(behind: Real, ahead: Real, y: Real, m: Floats, N: Floats) -> tuple[Real, Real]:
    """Of the upper bound on R_U, which lies y from q, in the risk and in KL."""
    beta, gamma = m / N, (N - m) / N
    x = gamma * y
    logit_q_to_p = np.log1p(x / behind) + np.log1p(x / (ahead - x))
    inverse_slope = (behind + x) * (ahead - x) / x
    return (logit_q_to_p * inverse_slope - beta) / gamma, inverse_slope / (m * gamma)


_SLOPES = {"dstar": _dstar_slopes, "kl": _kl_slopes}
