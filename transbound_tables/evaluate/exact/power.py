"""The chance that m labels rule out a count, and the fewest labels that make it likely."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import cast, overload

import numpy as np
from numpy.typing import ArrayLike

from ...pacbayes.bisection import bisect
from ...query import arguments
from ...query.rounding import DOWN, LEAST_NORMAL
from ...query.types import Flags, Floats, Integers, Number
from .bound import check_anytime, check_pool, rate
from .rejection import Score, affordable, against, lower_tail, margin, ruled_out, score, tail_score
from .search import normal_score, skewed, whole_halfway

# The search for the very fewest labels takes time in proportion to the variance of the errors seen.
_LARGEST_VARIANCE = {False: 2.0**25, True: 2.0**22}


@dataclass(frozen=True)
class Study:
    """A pool of N holds `true` errors, and the labels should rule out `excessive` <= N of them.

    The methods take 1-D arrays of whole floats.
    """

    N: int
    true: int
    excessive: int
    delta: float
    anytime: bool

    def most_errors(self, m: Floats, guess: Floats | None = None) -> Floats:
        """The most errors among m labels that still rule out the excessive count, or -1."""
        K, u = self.excessive, self.N - m
        delta = np.full(len(m), self.delta)
        threshold = -np.log(delta)
        centre = np.floor(self._guess(m, threshold) if guess is None else guess)
        strides = (2.0 ** max(step - 2, 0) for step in range(128))

        def near_guess(low: Floats, high: Floats) -> Floats:
            stride = next(strides)
            near = np.fmin(np.fmax(centre, low + stride), high - stride)
            return np.where(high - low > 2 * stride, near, whole_halfway(low, high))

        def too_many(x: Floats, active: Flags) -> Flags:
            cells = x[active], (m - x)[active], (K - x)[active], (u - K + x)[active]
            past, error = margin(score(*cells, self.anytime), threshold[active])
            return ~ruled_out(cells, delta[active], past, error, self.anytime)

        surely, never = np.maximum(K - u, 0) - 1, np.minimum(m, K)
        return bisect(too_many, surely, never, steps=128, middle=near_guess)[0]

    def _guess(self, m: Floats, threshold: Floats) -> Floats:
        p, unseen = self.excessive / self.N, 1 - m / self.N
        spread = np.sqrt(m * p * (1 - p) * unseen)
        z = normal_score(threshold, m * p / spread, self.anytime)
        return m * p - 0.5 + spread * skewed(-z, (1 - 2 * p) * (2 * unseen - 1) / spread)

    def _score(self, x: Floats, m: Floats) -> Score:
        """-ln P(X <= x) at the true count."""
        a, b, c, d = x, m - x, self.true - x, self.N - m - self.true + x
        found = np.zeros((4, len(x)))
        found[0, (a < 0) | (d < 0)] = np.inf
        inner = (a >= 0) & (b > 0) & (c > 0) & (d >= 0)
        found[:, inner] = tail_score(a[inner], b[inner], c[inner], d[inner])
        return Score(*found)

    def chance(self, x: Floats, m: Floats) -> Floats:
        """P(X <= x) at the true count, rounded down."""
        found = self._score(x, m)
        least = np.exp(-found.value - found.error) * DOWN
        return np.where(x >= np.minimum(m, self.true), 1.0, least * (least >= LEAST_NORMAL))

    def likely(self, x: Floats, m: Floats, power: float) -> Flags:
        """True only where P(X <= x) >= power is proved."""
        past, error = margin(self._score(x, m), -np.log(power))
        proved = past < -error
        for i in np.flatnonzero(abs(past) <= error):
            a, c = int(x[i]), self.true - int(x[i])
            cells = a, int(m[i]) - a, c, self.N - int(m[i]) - c
            if affordable(*cells):
                asked = Fraction(power)
                proved[i] = against(asked, lower_tail, cells)[0] >= asked
        return proved


def fewest_labels(study: Study, power: float) -> int:
    """The least m that has the power, for study.true < study.excessive."""

    def enough(m: Floats, _: object = None) -> Flags:
        return study.likely(study.most_errors(m), m, power)

    def enough_for_some_test(m: Floats, _: object) -> Flags:
        """False only if no test at level delta has the power, with m labels or fewer."""
        return study.likely(replace(study, anytime=False).most_errors(m) + 1, m, power)

    short, top = np.zeros(1), np.ones(1)
    while not enough(top)[0]:
        short, top = top, np.minimum(2 * top, study.N)
    floor, _ = bisect(enough_for_some_test, np.zeros(1), top, middle=whole_halfway)
    m = np.clip(study.N / 2, floor[0], top[0])
    p = np.clip(0.5, study.true / study.N, study.excessive / study.N)
    if m * (1 - m / study.N) * p * (1 - p) > _LARGEST_VARIANCE[study.anytime]:
        return int(bisect(enough, short, top, middle=whole_halfway)[1][0])
    return _first_between(study, power, floor, top)


def _first_between(study: Study, power: float, left: Floats, right: Floats) -> int:
    """Branch and bound over the spans of m from `left`, too few, to `right`, enough."""
    best = right[0]
    spans = np.array([left, study.most_errors(left), right, study.most_errors(right)])
    while True:
        spans = spans[:, (spans[0] + 1 < np.minimum(spans[2], best))]
        m1, x1, m2, x2 = spans
        # A label allows one more error or none, and power is greatest if the former come first.
        spans = spans[:, study.likely(x2, m1 + x2 - x1, power)]
        if not spans.size:
            return int(best)
        m1, x1, m2, x2 = spans
        m = whole_halfway(m1, m2)
        x = study.most_errors(m, guess=x1 + (x2 - x1) * (m - m1) / (m2 - m1) + 0.5)
        best = m[study.likely(x, m, power)].min(initial=best)
        spans = np.hstack([[m1, x1, m, x], [m, x, m2, x2]])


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
    return Study(N=N, true=true, excessive=allowed + 1, delta=delta, anytime=anytime)
