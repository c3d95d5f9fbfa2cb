"""The largest KL, and the smallest delta, with which a bound reaches a target."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from typing import TYPE_CHECKING, overload

import numpy as np
from numpy.typing import ArrayLike

from ..certificates.printing import format_rounded
from ..query import arguments
from ..query.bounds import method_for
from ..query.problem import Divergence, Guess, Options, Problem, checked_problem
from ..query.table import Table
from ..query.types import Flags, Floats, Integers, Number, Part, Real, Side
from .bisection import bisect

if TYPE_CHECKING:
    from typing_extensions import Unpack


@overload
def max_kl(
    target: Number,
    *,
    risk: Number,
    m: Number,
    N: Number,
    delta: Number = ...,
    log_complexity: Number | None = ...,
    **options: Unpack[Options],
) -> float: ...
@overload
def max_kl(
    target: ArrayLike,
    *,
    risk: ArrayLike,
    m: ArrayLike,
    N: ArrayLike,
    delta: ArrayLike = ...,
    log_complexity: ArrayLike | None = ...,
    **options: Unpack[Options],
) -> Floats: ...
def max_kl(
    target: ArrayLike,
    *,
    risk: ArrayLike,
    m: ArrayLike,
    N: ArrayLike,
    delta: ArrayLike = 0.05,
    divergence: Divergence = "auto",
    side: Side = "upper",
    on: Part = "full",
    log_complexity: ArrayLike | None = None,
    table: Table | None = None,
    expect: Guess | None = None,
) -> Real:
    """The largest KL at which `risk_bound` reaches `target`, rounded down.

    It is infinite if the target is certain anyway.

    Parameters
    ----------
    target : float or array_like
        The bound to reach, in [0, 1].
    risk, m, N, delta, divergence, side, on, log_complexity, table, expect
        As for `risk_bound`.

    Raises
    ------
    ValueError
        If even KL = 0 misses the target. The message gives the best bound.

    Examples
    --------
    >>> import transbound_tables as tt
    >>> round(tt.max_kl(0.35, risk=0.2, m=250, N=500), 3)
    17.656
    """
    problem = checked_problem(
        risk=risk,
        kl=0.0,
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
    arguments.refuse_misaligned(
        target=target, risk=risk, m=m, N=N, delta=delta, log_complexity=log_complexity
    )

    def bound(kl: Real) -> Real:
        return method.bound(problem._replace(kl=kl))

    return _furthest(bound, target, problem, "kl = 0", 0.0, math.inf, math.inf)


@overload
def min_delta(
    target: Number,
    *,
    risk: Number,
    kl: Number,
    m: Number,
    N: Number,
    log_complexity: Number | None = ...,
    **options: Unpack[Options],
) -> float: ...
@overload
def min_delta(
    target: ArrayLike,
    *,
    risk: ArrayLike,
    kl: ArrayLike,
    m: ArrayLike,
    N: ArrayLike,
    log_complexity: ArrayLike | None = ...,
    **options: Unpack[Options],
) -> Floats: ...
def min_delta(
    target: ArrayLike,
    *,
    risk: ArrayLike,
    kl: ArrayLike,
    m: ArrayLike,
    N: ArrayLike,
    divergence: Divergence = "auto",
    side: Side = "upper",
    on: Part = "full",
    log_complexity: ArrayLike | None = None,
    table: Table | None = None,
    expect: Guess | None = None,
) -> Real:
    """The smallest delta at which `risk_bound` reaches `target`, rounded up.

    It is 0 if the target is certain anyway.

    On an observed risk this is a p-value, for a target fixed in advance, and not a confidence
    level: a delta picked after seeing the data is none. Hold it against a delta fixed in advance.

    Parameters
    ----------
    target : float or array_like
        The bound to reach, in [0, 1].
    risk, kl, m, N, divergence, side, on, log_complexity, table, expect
        As for `risk_bound`.

    Raises
    ------
    ValueError
        If no delta below 1 reaches the target. The message gives the best bound.

    Examples
    --------
    >>> import transbound_tables as tt
    >>> round(tt.min_delta(0.302692, risk=0.2, kl=5, m=250, N=500), 4)
    0.05
    """
    easiest = math.nextafter(1.0, 0.0)
    problem = checked_problem(
        risk=risk,
        kl=kl,
        m=m,
        N=N,
        delta=0.05,  # a placeholder, like the KL of `max_kl`
        side=side,
        on=on,
        log_complexity=log_complexity,
        table=table,
        expect=expect,
    )
    method = method_for(divergence, problem)
    arguments.refuse_misaligned(
        target=target, risk=risk, kl=kl, m=m, N=N, log_complexity=log_complexity
    )

    def bound(delta: Real) -> Real:
        return method.bound(problem._replace(delta=delta))

    refused = math.nextafter(arguments.least_delta(), 0.0)
    return _furthest(bound, target, problem, "delta near 1", easiest, refused, 0.0)


def reaches(bound: Real, target: Real, side: Side) -> Flags:
    return np.asarray(bound <= target if side == "upper" else bound >= target)


def unreachable(
    target: float, best: float, side: Side, how: str, index: tuple[int, ...]
) -> ValueError:
    return ValueError(
        f"target {target}{arguments.at_index(index)} cannot be reached: the best bound is "
        f"{format_rounded(best, up=side == 'upper')}, with {how}"
    )


def _furthest(
    bound: Callable[[Real], Real],
    asked: object,
    problem: Problem,
    easiest_name: str,
    easiest: float,
    hardest: float,
    if_certain: float,
) -> Real:
    """Bisect from `easiest` towards `hardest`, keeping a float whose bound reaches the target."""
    target, side = arguments.check_probability("target", asked), problem.side
    best = bound(easiest)
    shape = arguments.common_shape(target=target, **{"the other arguments": best})
    target, best = np.broadcast_to(np.asarray(target, float), shape), np.broadcast_to(best, shape)
    certain = _is_certain(target, problem)
    if (missed := ~(reaches(best, target, side) | certain)).any():
        index = arguments.first_index(missed)
        raise unreachable(target[index], best[index], side, easiest_name, index)

    def misses(bits: Integers, active: Flags) -> Flags:
        values = bits.view(np.float64)
        return ~reaches(bound(values if shape else values.item()), target, side)[active]

    # Non-negative floats are ordered as their bits are.
    good, bad = (np.full(shape, end).view(np.int64) for end in (easiest, hardest))
    result = np.where(certain, if_certain, bisect(misses, good, bad)[0].view(np.float64))
    return result if shape else float(result)


def _is_certain(target: Floats, problem: Problem) -> Flags:
    """Whether the target holds whatever the unlabelled examples are, decided exactly."""
    side = problem.side
    worst = int(side == "upper")
    if problem.on == "unlabeled":
        return reaches(worst, target, side)
    given = (np.asarray(x, float) for x in (problem.risk, problem.m, problem.N))
    target, q, m, N = np.broadcast_arrays(target, *given)
    with np.errstate(under="ignore"):
        limit = (m * q + (N - m) * worst) / N
        close = abs(limit - target) < 1e-15
    certain = reaches(limit, target, side)
    for index in map(tuple, np.argwhere(close)):
        size, total = int(m[index]), int(N[index])
        excess = (size * Fraction(q[index]) + (total - size) * worst) / total - Fraction(
            target[index]
        )
        certain[index] = excess <= 0 if side == "upper" else excess >= 0
    return certain
