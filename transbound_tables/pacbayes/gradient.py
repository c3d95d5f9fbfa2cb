"""A bound with its derivatives."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Generic, NamedTuple, overload

from numpy.typing import ArrayLike

from ..query.bounds import method_for
from ..query.inversion import Operations, rooms
from ..query.problem import Chunk, Divergence, Guess, Method, Options, Problem, checked_problem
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

    Parameters
    ----------
    risk, kl, m, N, delta, divergence, side, on, log_complexity, table, expect
        As for `risk_bound`.

    Returns
    -------
    Gradient
        `.bound`, `.risk` and `.kl`, of one shape.

    Examples
    --------
    >>> import transbound_tables as tt
    >>> gradient = tt.risk_bound_gradient(0.2, kl=5, m=250, N=500)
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
    return gradient_of(method_for(divergence, problem), problem)


def gradient_of(method: Method, problem: Problem) -> Gradient:
    """`risk_bound_gradient` for checked arguments."""
    in_risk, in_kl = slopes(method, problem)
    return Gradient(bound=method.bound(problem), risk=in_risk, kl=in_kl)


def slopes(method: Method, problem: Problem) -> tuple[Real, Real]:
    """The derivatives of the bound in the risk and in KL."""
    if isinstance(method, Tabulated):
        both = problem.evaluate(lambda ops, x: method.apply(_both_slopes, ops, problem, x), complex)
        return both.real, both.imag
    if isinstance(method, Mixture):
        return method.slopes(problem)
    raise ValueError(f"divergence={method.name!r} has no gradient")


def _both_slopes(method: Tabulated, ops: Operations, problem: Problem, x: Problem | Chunk) -> Any:
    """By implicit differentiation of m D(q, p) = budget. One complex number carries the two."""
    in_kl_unit = 1j if problem.side == "upper" else -1j
    behind, ahead = rooms(ops, x.risk, problem.side)
    # With m = N nothing is unlabelled: any N > m serves, as the last line multiplies by 0.
    N = x.N + (x.m == x.N)
    tightest: Real = ahead  # a bound that is clipped there has no slope on U
    result: Any = 0j
    for divergence in method.divergences:
        nats = method.budget(ops, divergence, problem, x)
        y = GAPS[divergence](ops, behind, ahead, nats, x.m, N, "unlabeled")
        inside = ops.minimum(y, ahead * _BELOW_ONE)  # keeps the slopes finite
        in_risk, in_kl = _SLOPES[divergence](ops, behind, ahead, inside, x.m, N)
        result = (y < tightest) * (in_risk + in_kl_unit * in_kl) + (y >= tightest) * result
        tightest = ops.minimum(y, tightest)
    return x.m / x.N + (x.N - x.m) / x.N * result if problem.on == "full" else result


def _dstar_slopes(
    ops: Operations, behind: Real, ahead: Real, y: Real, m: Real, N: Real
) -> tuple[Real, Real]:
    """Of the upper bound on R_U, which lies y from q, in the risk and in KL."""
    beta, gamma = m / N, (N - m) / N
    x, z = gamma * y, beta * y
    logit_q_to_p = ops.log1p(x / behind) + ops.log1p(x / (ahead - x))
    logit_p_to_r = ops.log1p(z / (behind + x)) + ops.log1p(z / (ahead - y))
    return beta * logit_q_to_p / (gamma * logit_p_to_r), 1 / ((N - m) * logit_p_to_r)


def _kl_slopes(
    ops: Operations, behind: Real, ahead: Real, y: Real, m: Real, N: Real
) -> tuple[Real, Real]:
    """Of the upper bound on R_U, which lies y from q, in the risk and in KL."""
    beta, gamma = m / N, (N - m) / N
    x = gamma * y
    logit_q_to_p = ops.log1p(x / behind) + ops.log1p(x / (ahead - x))
    inverse_slope = (behind + x) * (ahead - x) / x
    return (logit_q_to_p * inverse_slope - beta) / gamma, inverse_slope / (m * gamma)


_SLOPES = {"dstar": _dstar_slopes, "kl": _kl_slopes}
_BELOW_ONE = 1 - 2.0**-53
