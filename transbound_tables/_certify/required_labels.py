"""How many labels certify a fixed classifier, with a stated chance of success."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import cast, overload

import numpy as np
from numpy.typing import ArrayLike

from .._methods.exact.bound import check_anytime, check_pool, rate
from .._methods.exact.power import Study, fewest_labels
from .._numerics import arguments
from .._numerics.types import Floats, Integers, Number


@overload
def required_labels(
    target: Number,
    *,
    error_rate: Number,
    N: Number,
    delta: Number = ...,
    power: Number = ...,
    anytime: bool = ...,
) -> int: ...
@overload
def required_labels(
    target: ArrayLike,
    *,
    error_rate: ArrayLike,
    N: ArrayLike,
    delta: ArrayLike = ...,
    power: ArrayLike = ...,
    anytime: bool = ...,
) -> Integers: ...
def required_labels(
    target: ArrayLike,
    *,
    error_rate: ArrayLike,
    N: ArrayLike,
    delta: ArrayLike = 0.05,
    power: ArrayLike = 0.8,
    anytime: bool = False,
) -> int | Integers:
    """The fewest labels with which `error_bound` is at most `target`, with chance `power` or more.

    Power is saw-toothed in m, so a few more labels can have slightly less. Numbers broadcast.

    Parameters
    ----------
    target : float or array_like
        The upper bound to reach, on the error rate over all N examples. It is compared as
        `error_bound(...) <= target` would: the float 0.06 is just below 6/100, so a bound of 6
        errors in 100 misses it. To allow that count, add a little, as in 0.06 + 1e-15.
    error_rate : float or array_like
        Your guess of the true rate, rounded up to a whole number of errors. A wrong guess changes
        the chance of reaching the target, never the validity of the bound.
    N : int or array_like
        All examples, at most 1e12.
    delta : float or array_like
        The probability that the bound fails.
    power : float or array_like
        The chance of reaching the target, strictly between 0 and 1.
    anytime : bool
        Plan for the anytime bound. `power` is then the chance that it meets the target at the m-th
        label. Whoever looks earlier too, and stops on success, has at least that chance.

    Returns
    -------
    int or ndarray
        It always has the power. Up to 1e8 labels (1e7 with `anytime`) no smaller number does;
        a larger plan is only sure to be one label more than a plan that falls short.

    Raises
    ------
    ValueError
        If `error_rate` is above `target`, so that only a failure of the bound would reach it.

    Examples
    --------
    >>> import transbound_tables as tt
    >>> tt.required_labels(0.07, error_rate=0.05, N=50_000)
    864
    >>> tt.required_labels(0.07, error_rate=0.05, N=50_000, power=[0.5, 0.95]).tolist()
    [410, 1473]
    """
    check_anytime(anytime)
    arguments.refuse_misaligned(target=target, error_rate=error_rate, N=N, delta=delta, power=power)
    checked = {
        "target": arguments.check_probability("target", target),
        "error_rate": arguments.check_probability("error_rate", error_rate),
        "N": check_pool(N),
        "delta": arguments.check_delta(delta),
        "power": arguments.check_range(
            "power", power, arguments.least_delta(), 1 - 2.0**-53, "strictly between 0 and 1"
        ),
    }

    def plan(target: float, error_rate: float, N: float, delta: float, power: float) -> int:
        study = _study(target, error_rate, int(N), delta, anytime)
        return 1 if study.excessive > N else fewest_labels(study, power)

    def plans(*columns: Floats) -> list[int]:
        return [plan(*row) for row in np.transpose(columns).tolist()]

    return cast("int | Integers", arguments.broadcast_map(plans, np.int64, **checked))


def power_of(
    m: int, target: float, *, error_rate: float, N: int, delta: float = 0.05, anytime: bool = False
) -> float:
    """The chance that m labels reach `target`, rounded down, for arguments already checked."""
    study = _study(target, error_rate, int(N), delta, anytime)
    if study.excessive > N:
        return 1.0
    labels = np.array([m], np.float64)
    with np.errstate(all="ignore"):
        return float(study.chance(study.most_errors(labels), labels)[0])


def _study(target: float, error_rate: float, N: int, delta: float, anytime: bool) -> Study:
    allowed = math.floor(Fraction(target) * N)
    true = math.ceil(Fraction(error_rate) * N)
    if (true - 1) / N == error_rate:  # 0.07 is 7 of 100, though the float is more
        true -= 1
    if error_rate > target:
        raise ValueError(
            f"no number of labels reaches a target below the error rate; got target = {target}, "
            f"error_rate = {error_rate}"
        )
    if true > allowed:
        raise ValueError(
            f"no number of labels reaches target = {target}: error_rate = {error_rate} means "
            f"{true} errors among N = {N}, and even with every label the bound, rounded up, is "
            f"{float(rate(true, N, 'upper'))}"
        )
    return Study(N, true, allowed + 1, delta, anytime)
