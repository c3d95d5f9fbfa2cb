"""The chance that m labels rule out a count, and the fewest labels that make it likely."""

from __future__ import annotations

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from ..._numerics.bisection import bisect
from ..._numerics.rounding import DOWN, LEAST_NORMAL
from ..._numerics.types import Flags, Floats
from . import ties
from .guess import normal_score, skewed
from .rejection import Score, margin, ruled_out, score, tail_score
from .search import whole_halfway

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
            if ties.affordable(*cells):
                asked = Fraction(power)
                proved[i] = ties.against(asked, ties.lower_tail, cells)[0] >= asked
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
