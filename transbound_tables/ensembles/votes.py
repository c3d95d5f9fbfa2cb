"""Bounds on the risk of the weighted majority vote. docs/proofs/votes.md has the proofs."""

from __future__ import annotations

from typing import TYPE_CHECKING, overload

import numpy as np
from numpy.typing import ArrayLike

from ..query import arguments
from ..query.bounds import method_for
from ..query.problem import Divergence, Guess, MethodOptions, Problem, checked_problem
from ..query.rounding import DOWN, NUDGE_UP
from ..query.table import Table
from ..query.types import Floats, Number, Part, Real

if TYPE_CHECKING:
    from typing_extensions import Unpack


@overload
def twice_gibbs_bound(
    risk: Number,
    *,
    kl: Number,
    m: Number,
    N: Number,
    delta: Number = ...,
    log_complexity: Number | None = ...,
    **options: Unpack[MethodOptions],
) -> float: ...
@overload
def twice_gibbs_bound(
    risk: ArrayLike,
    *,
    kl: ArrayLike,
    m: ArrayLike,
    N: ArrayLike,
    delta: ArrayLike = ...,
    log_complexity: ArrayLike | None = ...,
    **options: Unpack[MethodOptions],
) -> Floats: ...
def twice_gibbs_bound(
    risk: ArrayLike,
    *,
    kl: ArrayLike,
    m: ArrayLike,
    N: ArrayLike,
    delta: ArrayLike = 0.05,
    divergence: Divergence = "auto",
    on: Part = "full",
    log_complexity: ArrayLike | None = None,
    table: Table | None = None,
    expect: Guess | None = None,
) -> Real:
    """Bound the majority vote's risk by twice the Gibbs bound, for any number of classes.

    It holds whenever `risk_bound` and `c_bound` do, so one delta covers all three.

    Parameters
    ----------
    risk : float or array_like
        The Gibbs risk on the labelled examples, not that of the vote.
    kl, m, N, delta, divergence, on, log_complexity, table, expect
        As for `risk_bound`, whose assumptions apply.

    Returns
    -------
    float or ndarray
        An upper bound, with ties counted as errors. It is 1 where it says nothing.

    Examples
    --------
    >>> import transbound_tables as tt
    >>> round(tt.twice_gibbs_bound(0.2, kl=5, m=250, N=500), 4)
    0.6054
    """
    problem = checked_problem(
        risk=risk,
        kl=kl,
        m=m,
        N=N,
        delta=delta,
        on=on,
        log_complexity=log_complexity,
        table=table,
        expect=expect,
    )
    method = method_for(divergence, problem)
    return _multiple(2, method.bound(problem))


@overload
def c_bound(
    risk: Number,
    *,
    disagreement: Number,
    kl: Number,
    m: Number,
    N: Number,
    delta: Number = ...,
    log_complexity: Number | None = ...,
    **options: Unpack[MethodOptions],
) -> float: ...
@overload
def c_bound(
    risk: ArrayLike,
    *,
    disagreement: ArrayLike,
    kl: ArrayLike,
    m: ArrayLike,
    N: ArrayLike,
    delta: ArrayLike = ...,
    log_complexity: ArrayLike | None = ...,
    **options: Unpack[MethodOptions],
) -> Floats: ...
def c_bound(
    risk: ArrayLike,
    *,
    disagreement: ArrayLike,
    kl: ArrayLike,
    m: ArrayLike,
    N: ArrayLike,
    delta: ArrayLike = 0.05,
    divergence: Divergence = "auto",
    on: Part = "full",
    log_complexity: ArrayLike | None = None,
    table: Table | None = None,
    expect: Guess | None = None,
) -> Real:
    """Bound the majority vote's risk by 1 - (1 - 2p)^2 / (1 - 2d), for two classes only.

    p is the Gibbs bound, so one delta covers this, `risk_bound` and `twice_gibbs_bound`.

    Parameters
    ----------
    risk : float or array_like
        The Gibbs risk on the labelled examples, not that of the vote.
    disagreement : float or array_like
        d, in [0, 1/2]: the probability that two voters drawn from Q differ, averaged over all N
        examples, or over the unlabelled ones for ``on="unlabeled"``. Too small a value is safe.
    kl, m, N, delta, divergence, on, log_complexity, table, expect
        As for `risk_bound`, whose assumptions apply.

    Returns
    -------
    float or ndarray
        An upper bound, with ties counted as errors. It is 1 where it says nothing: where p is not
        below 1/2, and where d > 2p(1 - p), which shows that p has failed or an input is wrong.

    Examples
    --------
    >>> import transbound_tables as tt
    >>> round(tt.c_bound(0.2, disagreement=0.3, kl=5, m=250, N=500), 4)
    0.6107
    """
    problem = checked_problem(
        risk=risk,
        kl=kl,
        m=m,
        N=N,
        delta=delta,
        on=on,
        log_complexity=log_complexity,
        table=table,
        expect=expect,
    )
    method = method_for(divergence, problem)
    arguments.refuse_misaligned(
        risk=risk,
        disagreement=disagreement,
        kl=kl,
        m=m,
        N=N,
        delta=delta,
        log_complexity=log_complexity,
    )
    return c_bound_from(method.bound(problem), disagreement)


def c_bound_from(gibbs: Real, disagreement: ArrayLike) -> Real:
    disagreement = arguments.check_range(
        "disagreement", disagreement, 0.0, 0.5, "between 0 and 1/2, as it is for two classes"
    )
    return arguments.broadcast_map(
        _cantelli,
        **{"the other arguments": gibbs, "disagreement": disagreement},
    )


@overload
def second_order_bound(
    joint_error: Number,
    *,
    kl: Number,
    m: Number,
    N: Number,
    delta: Number = ...,
    log_complexity: Number | None = ...,
    **options: Unpack[MethodOptions],
) -> float: ...
@overload
def second_order_bound(
    joint_error: ArrayLike,
    *,
    kl: ArrayLike,
    m: ArrayLike,
    N: ArrayLike,
    delta: ArrayLike = ...,
    log_complexity: ArrayLike | None = ...,
    **options: Unpack[MethodOptions],
) -> Floats: ...
def second_order_bound(
    joint_error: ArrayLike,
    *,
    kl: ArrayLike,
    m: ArrayLike,
    N: ArrayLike,
    delta: ArrayLike = 0.05,
    divergence: Divergence = "auto",
    on: Part = "full",
    log_complexity: ArrayLike | None = None,
    table: Table | None = None,
    expect: Guess | None = None,
) -> Real:
    """Bound the majority vote's risk by 4 times Theorem 5 on pairs, for any number of classes.

    It can fail when the Gibbs bound holds. To quote both, or the smaller of this and another
    bound, give each half of delta, as `certify_ensemble` does.

    Parameters
    ----------
    joint_error : float or array_like
        The probability that two voters drawn from Q both err, averaged over the labelled examples.
    kl : float or array_like
        KL(Q||P) for single voters. It is doubled here.
    expect : (float, float), optional
        For "mixture": a guess of (joint_error, kl), made before the sample is drawn.
    m, N, delta, divergence, on, log_complexity, table
        As for `risk_bound`, whose assumptions apply.

    Returns
    -------
    float or ndarray
        An upper bound, with ties counted as errors. It is 1 where it says nothing.

    Examples
    --------
    >>> import transbound_tables as tt
    >>> round(tt.second_order_bound(0.05, kl=5, m=250, N=500), 4)
    0.5553
    """
    arguments.check_probability("joint_error", joint_error)
    arguments.refuse_misaligned(
        joint_error=joint_error, kl=kl, m=m, N=N, delta=delta, log_complexity=log_complexity
    )
    problem = checked_problem(
        risk=joint_error,
        kl=kl,
        m=m,
        N=N,
        delta=delta,
        on=on,
        log_complexity=log_complexity,
        table=table,
        expect=expect,
    )
    method = method_for(divergence, problem)
    numbers = problem.numbers()
    arguments.common_shape(joint_error=numbers.pop("risk"), **numbers)
    return _multiple(4, method.bound(pair_problem(problem, problem.risk)))


def pair_problem(problem: Problem, joint_error: Real) -> Problem:
    """Pairs of voters have twice the KL. A guessed risk stands for their joint error."""
    kl = arguments.broadcast_map(lambda one: 2 * np.maximum(one, 0.0), kl=problem.kl)
    expect = problem.expect and (problem.expect[0], 2 * problem.expect[1])
    return problem._replace(risk=joint_error, kl=kl, expect=expect)


def _multiple(power_of_two: int, bound: Real) -> Real:
    """The product is exact."""
    return arguments.broadcast_map(lambda p: np.minimum(power_of_two * p, 1.0), bound=bound)


def _cantelli(p: Floats, d: Floats) -> Floats:
    """1 - (1 - 2p)^2 / (1 - 2d) rounded up, or 1 where that is no bound."""
    margin = 1 - 2 * p
    surely_right = margin * margin / (1 - 2 * d) * DOWN
    applies = (margin > 0) & (surely_right <= 1)
    return np.where(applies, np.minimum((1 - surely_right) * NUDGE_UP, 1.0), 1.0)
