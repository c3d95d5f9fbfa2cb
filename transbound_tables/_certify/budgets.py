"""The largest KL, and the smallest delta, with which a bound reaches a target."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._methods.bounds import Divergence, risk_bound
from .._numerics import arguments
from .._numerics.rounding import format_rounded
from .._table.table import Table


def max_kl(
    target: ArrayLike,
    *,
    risk: ArrayLike,
    m: ArrayLike,
    N: ArrayLike,
    delta: ArrayLike = 0.05,
    divergence: Divergence = "dstar",
    side: str = "upper",
    on: str = "full",
    log_complexity: ArrayLike | None = None,
    table: Table | None = None,
) -> Any:
    """The largest KL at which `risk_bound` reaches `target`, rounded down.

    It is infinite if the target is certain anyway. The other arguments are those of `risk_bound`.

    Raises
    ------
    ValueError
        If even KL = 0 misses the target. The message gives the best bound.

    Examples
    --------
    >>> round(max_kl(0.35, risk=0.2, m=250, N=500), 3)
    17.656
    """
    fixed: dict[str, Any] = {"m": m, "N": N, "divergence": divergence, "side": side, "on": on}

    def bound(kl: Any) -> Any:
        return risk_bound(
            risk, kl=kl, delta=delta, log_complexity=log_complexity, table=table, **fixed
        )

    return _furthest(bound, target, risk, fixed, "kl = 0", 0.0, math.inf)


def min_delta(
    target: ArrayLike,
    *,
    risk: ArrayLike,
    kl: ArrayLike,
    m: ArrayLike,
    N: ArrayLike,
    divergence: Divergence = "dstar",
    side: str = "upper",
    on: str = "full",
    log_complexity: ArrayLike | None = None,
    table: Table | None = None,
) -> Any:
    """The smallest delta at which `risk_bound` reaches `target`, rounded up.

    It is 0 if the target is certain anyway. The other arguments are those of `risk_bound`.
    Like any delta, it must not be chosen after seeing the labels: fix the target first.

    Raises
    ------
    ValueError
        If no delta below 1 reaches the target. The message gives the best bound.

    Examples
    --------
    >>> round(min_delta(0.302692, risk=0.2, kl=5, m=250, N=500), 4)
    0.05
    """
    fixed: dict[str, Any] = {"m": m, "N": N, "divergence": divergence, "side": side, "on": on}

    def bound(delta: Any) -> Any:
        return risk_bound(
            risk, kl=kl, delta=delta, log_complexity=log_complexity, table=table, **fixed
        )

    return _furthest(bound, target, risk, fixed, "delta near 1", math.nextafter(1.0, 0.0), 0.0)


def reaches(bound: Any, target: Any, side: str) -> Any:
    return bound <= target if side == "upper" else bound >= target


def unreachable(target: float, best: float, side: str, how: str, index: Any) -> ValueError:
    return ValueError(
        f"target {target}{arguments.at_index(index)} cannot be reached: the best bound is "
        f"{format_rounded(best, up=side == 'upper')}, with {how}"
    )


def _furthest(
    bound: Callable[[Any], Any],
    target: Any,
    risk: Any,
    fixed: dict[str, Any],
    easiest_name: str,
    easiest: float,
    limit: float,
) -> Any:
    """Bisect from `easiest` towards `limit`, keeping a float whose bound reaches `target`."""
    target, side = arguments.check_probability("target", target), fixed["side"]
    best = bound(easiest)
    shape = arguments.common_shape(target=target, **{"the other arguments": best})
    target, best = np.broadcast_to(np.asarray(target, float), shape), np.broadcast_to(best, shape)
    certain = _is_certain(target, risk, fixed["m"], fixed["N"], side, fixed["on"])
    if (missed := ~(reaches(best, target, side) | certain)).any():
        index = arguments.first_index(missed)
        raise unreachable(target[index], best[index], side, easiest_name, index)
    # Non-negative floats are ordered as their bits are.
    good, bad = (np.full(shape, end).view(np.int64) for end in (easiest, limit))
    while (open_ := abs(bad - good) > 1).any():
        middle = np.where(open_, good + (bad - good) // 2, good)
        reached = reaches(bound(middle.view(np.float64)), target, side)
        good, bad = np.where(reached, middle, good), np.where(reached, bad, middle)
    result = np.where(certain, limit, good.view(np.float64))
    return result if shape else result.item()


def _is_certain(target: Any, risk: Any, m: Any, N: Any, side: str, on: str) -> Any:
    """Whether the target holds whatever the unlabelled examples are, decided exactly."""
    worst = int(side == "upper")
    if on == "unlabeled":
        return reaches(worst, target, side)
    target, q, m, N = np.broadcast_arrays(target, *(np.asarray(x, float) for x in (risk, m, N)))
    limit = (m * q + (N - m) * worst) / N
    certain = np.array(reaches(limit, target, side))
    for index in map(tuple, np.argwhere(abs(limit - target) < 1e-15)):
        size, total = int(m[index]), int(N[index])
        exact = (size * Fraction(q[index]) + (total - size) * worst) / total
        certain[index] = reaches(exact, Fraction(target[index]), side)
    return certain
