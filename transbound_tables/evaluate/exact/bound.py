"""The error of a fixed classifier on a pool, bounded from the errors seen in a sample."""

from __future__ import annotations

from typing import cast, overload

import numpy as np
from numpy.typing import ArrayLike

from ...query import arguments
from ...query.types import Floats, Integers, Number, Part, Real, Side
from .search import most_unseen, most_unseen_of_one
from .tail import anywhere

LARGEST_EXACT_POOL = 10**12

_FEW = 4  # so few bounds are quicker one by one


@overload
def error_bound(
    errors: Number,
    *,
    m: Number,
    N: Number,
    delta: Number = ...,
    side: Side = ...,
    on: Part = ...,
    anytime: bool = ...,
) -> float: ...
@overload
def error_bound(
    errors: ArrayLike,
    *,
    m: ArrayLike,
    N: ArrayLike,
    delta: ArrayLike = ...,
    side: Side = ...,
    on: Part = ...,
    anytime: bool = ...,
) -> Floats: ...
def error_bound(
    errors: ArrayLike,
    *,
    m: ArrayLike,
    N: ArrayLike,
    delta: ArrayLike = 0.05,
    side: Side = "upper",
    on: Part = "full",
    anytime: bool = False,
) -> float | Floats:
    """Bound a fixed classifier's error rate on all N examples, with probability 1 - delta or more.

    The m labelled examples must be a uniform random subset, and the classifier must depend neither
    on their labels nor on which examples they are. Numbers broadcast.

    Parameters
    ----------
    errors : int or array_like
        How many of the labelled examples the classifier gets wrong: a count, not a rate.
    m, N : int or array_like
        Labelled examples and all examples, 1 <= m <= N <= 1e12.
    delta : float or array_like
        The probability that the bound fails. Each side spends its own: for an interval, ask for
        both at delta / 2.
    side : {"upper", "lower"}
        Which end to bound.
    on : {"full", "unlabeled"}
        Bound the rate on all N examples, or on the N - m unlabelled ones. One delta covers both.
    anytime : bool
        If false, m must be fixed before any label is seen. If true, the bound is wider and holds
        for every m at once: label in a uniformly random order, look at will, and stop at will.

    Returns
    -------
    float or ndarray
        The extreme count of errors that the labels do not rule out, as a rate rounded outward.
        A count is kept needlessly only if its tail is within a relative 3e-9 of delta, and within
        1e-20 when m or N - m is at most 6e7.

    See Also
    --------
    required_labels : How many labels reach a target.
    certify_classifier : The same bound from predictions and labels, with its conditions.

    Examples
    --------
    >>> import transbound_tables as tt
    >>> round(50_000 * tt.error_bound(25, m=500, N=50_000))
    3452
    >>> round(50_000 * tt.error_bound(25, m=500, N=50_000, anytime=True))
    4165
    >>> tt.error_bound([0, 1, 2], m=16, N=64)
    array([0.140625, 0.234375, 0.3125  ])
    """
    arguments.check_choice("side", side, arguments.SIDES)
    arguments.check_choice("on", on, arguments.PARTS)
    check_anytime(anytime)
    arguments.refuse_misaligned(errors=errors, m=m, N=N, delta=delta)
    m, N = arguments.check_sizes(m, check_pool(N), on=on)
    errors, delta = _check_errors(errors, m), arguments.check_delta(delta)

    def bound(errors: Floats, m: Floats, N: Floats, delta: Floats) -> Floats:
        unseen = _unseen(errors, m, N, delta, side, anytime)
        return rate(errors + unseen, N, side) if on == "full" else rate(unseen, N - m, side)

    if all(isinstance(value, int | float) for value in (errors, m, N, delta)):
        with np.errstate(all="ignore"):
            return float(bound(*np.array([errors, m, N, delta], np.float64)))
    return cast(Floats, arguments.broadcast_map(bound, errors=errors, m=m, N=N, delta=delta))


def count_bound(
    errors: ArrayLike, m: ArrayLike, N: ArrayLike, delta: ArrayLike, side: Side, anytime: bool
) -> Integers:
    """The bound on the count K, for unchecked 0 <= errors <= m <= N <= LARGEST_EXACT_POOL.

    No label, or a delta of 0, rules nothing out.
    """

    def bound(errors: Floats, m: Floats, N: Floats, delta: Floats) -> Floats:
        return errors + _unseen(errors, m, N, delta, side, anytime)

    counts = arguments.broadcast_map(bound, np.int64, errors=errors, m=m, N=N, delta=delta)
    return np.asarray(counts, np.int64)


def rate(count: ArrayLike, total: ArrayLike, side: Side) -> Floats:
    """count / total rounded outward, for whole 0 <= count <= total < 2^53. 0 / 0 is any rate."""
    count, total = np.asarray(count, np.float64)[()], np.asarray(total, np.float64)[()]
    upper, empty = side == "upper", total == 0
    count, total = count + (empty & upper), total + empty
    quotient = count / total
    surplus = _surplus(quotient, total, count)
    # Neighbouring positive floats are neighbouring integers.
    bits = quotient.view(np.int64)
    return np.asarray(bits + (surplus < 0) if upper else bits - (surplus > 0)).view(np.float64)


def _surplus(quotient: Floats, total: Floats, count: Floats) -> Floats:
    """A number with the sign of quotient * total - count, by Dekker's product."""
    q, q_rest = _halves(quotient)
    if not anywhere(total > 2.0**26):  # then the total is its own first half
        return (q * total - count) + q_rest * total
    (t, t_rest), product = _halves(total), quotient * total
    return (product - count) + ((((q * t - product) + q * t_rest) + q_rest * t) + q_rest * t_rest)


def _halves(value: Floats) -> tuple[Floats, Floats]:
    scaled = value * (2.0**27 + 1)
    high = scaled - (scaled - value)
    return high, value - high


def _unseen(
    errors: Floats, m: Floats, N: Floats, delta: Floats, side: Side, anytime: bool
) -> Floats:
    """The bound on the errors among the unlabelled examples."""
    u = N - m
    if side == "lower":  # the fewest wrong answers are the most right ones
        return u - _unseen(m - errors, m, N, delta, "upper", anytime)
    if not u.ndim:
        return most_unseen_of_one(errors, m - errors, u, delta, anytime)
    if len(u) <= _FEW:
        rows = zip(errors, m - errors, u, delta, strict=True)
        return np.array([most_unseen_of_one(*row, anytime) for row in rows])
    if all((shared == shared[0]).all() for shared in (m, u, delta)):  # then counts often repeat
        errors, where = np.unique(errors, return_inverse=True)
        m, u, delta = (shared[: len(errors)] for shared in (m, u, delta))
        return most_unseen(errors, m - errors, u, delta, anytime)[where]
    return most_unseen(errors, m - errors, u, delta, anytime)


def check_anytime(anytime: object) -> None:
    if not isinstance(anytime, bool | np.bool_):
        raise TypeError(f"anytime must be True or False; got {anytime!r}")


def check_pool(N: ArrayLike) -> Real:
    return _check_whole("N", N, 1, "a whole number from 1 to 1e12")


def _check_whole(
    name: str, value: ArrayLike, least: int, requirement: str, advice: str = ""
) -> Real:
    if type(value) is int and least <= value <= LARGEST_EXACT_POOL:
        return value
    checked = np.asarray(arguments.check_range(name, value, least, LARGEST_EXACT_POOL, requirement))
    if checked.dtype.kind == "f":
        arguments.refuse_where(name, checked, np.floor(checked) != checked, requirement, advice)
    return checked if checked.ndim else int(checked)


def _check_errors(errors: ArrayLike, m: Real) -> Real:
    advice = ". Pass the count of wrong predictions, not their rate"
    counts = _check_whole("errors", errors, 0, "a whole number from 0 to m", advice)
    if type(counts) is int and type(m) is int and counts <= m:
        return counts
    arguments.common_shape(errors=counts, m=m)
    too_many = np.greater(counts, m, signature="dd->?")
    if too_many.any():
        index = arguments.first_index(too_many)
        seen, labelled = (int(np.broadcast_to(v, too_many.shape)[index]) for v in (counts, m))
        raise ValueError(
            f"errors must be at most m; got errors = {seen}, m = {labelled}"
            f"{arguments.at_index(index)}"
        )
    return counts
