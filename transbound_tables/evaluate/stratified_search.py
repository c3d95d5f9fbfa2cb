"""The most rows with a property that several strata can hold unseen. See docs/proofs/strata.md.

In each stratum x of n labelled rows have the property, and c of the u others. All have n, u >= 1.
"""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from ..query.inversion import kl_inverse
from ..query.rounding import DOWN, UP
from ..query.types import Floats, Integers
from .claims import share_of, to_float
from .exact.rejection import tail_score

_MANY = 5.5  # effective strata, from which the pooled bound earns half of delta

_CHAIN_STRATA, _CHAIN_DELTA = 64, 1e-12  # beyond either, a closed form gives the quantile
_TICK = 2.0**-20  # the chain's step, as a share of the weights' sum
_DOUBLINGS = 26
_CHAIN_ERROR = 2.0**-20

_FIRST_POINTS = np.array([-3, -1.5, -0.75, 0, 0.5, 1, 1.5, 2.25, 3, 5, 9])  # standard deviations
_CUTS = np.arange(1, 7) / 6
_SLACK = 2.0**-20  # the share of the budget that the search may leave unaccounted for
_ROUNDS = 64


def most_unseen(x: Floats, n: Floats, u: Floats, delta: float, spare: float) -> int:
    """A bound on the sum of c. `spare` widens it by more than platforms can differ."""
    spreads = np.sqrt(u * (n + u) / n)
    weights = np.sqrt(spreads * np.sqrt(spreads))  # the power 3/4, alike on every platform
    ceiling = int(u.sum())
    if math.fsum(spreads) / math.fsum(spreads * spreads) * math.fsum(spreads) > _MANY:
        delta = share_of(delta, Fraction(1, 2))
        if not delta:
            return ceiling
        ceiling = min(ceiling, pooled_bound(x, n, u, (spare - math.log(delta)) * UP))
    budget = quantile(weights, delta, spare) * (1 + spare)
    return combined_bound(x, n, u, weights, budget, ceiling)


def quantile(weights: Floats, delta: float, spare: float = 0.0) -> float:
    """A weighted sum of independent unit exponentials exceeds this with chance at most delta."""
    total, L = math.fsum(weights), -math.log(delta)
    if len(weights) > _CHAIN_STRATA or delta < _CHAIN_DELTA:
        return float(total + math.sqrt(2 * L * math.fsum(weights**2)) + L * weights.max()) * UP
    # A chain waits in one stratum after another, each time for longer than its exponential.
    tick = total * _TICK
    powers = [np.diag(weights / (weights + tick)) + np.diag((tick / (weights + tick))[:-1], 1)]
    while len(powers) < _DOUBLINGS:
        powers.append(powers[-1] @ powers[-1])
    waiting, ticks = np.eye(len(weights))[0], 0
    for doublings, power in reversed(list(enumerate(powers))):
        later = waiting @ power
        if later.sum() > delta * (1 - _CHAIN_ERROR - spare):
            waiting, ticks = later, ticks + 2**doublings
    return (ticks + 1) * tick * UP


def combined_bound(
    x: Floats, n: Floats, u: Floats, weights: Floats, budget: float, ceiling: int
) -> int:
    """The largest sum of c whose scores, -ln P(X <= x), have a weighted sum within the budget.

    Tangents at some points lie below each score. Points are added where the answer rests on one,
    until it is tight or is sure to reach `ceiling`.
    """
    whole = int(u[x == n].sum())  # their scores are 0 for every c
    x, n, u, weights = (column[x < n, None] for column in (x, n, u, weights))
    mean = u * (x + 1) / (n + 1)
    spread = np.sqrt(mean * (n - x) * (n + u + 1) / ((n + 1) * (n + 2)))
    new = np.hstack([np.clip(np.rint(mean + spread * _FIRST_POINTS), 1, u), u])
    known = np.zeros((3, len(u), 1))  # c, and lower bounds on its cost and on its last rise
    strata = np.arange(len(u))[:, None]
    for _ in range(_ROUNDS):
        known = np.concatenate([known, [new, *(weights * _least_scores(x, n, u, new))]], axis=2)
        known = known[:, strata, np.argsort(known[0])]
        starts, costs, rises = known
        lengths = np.maximum(np.diff(starts, append=u) - 1, 0)
        # Along a tangent, the best c is at one of its two ends.
        ends = np.hstack([starts, starts + lengths])
        most, chosen = _dual(ends, np.hstack([costs, costs + rises * lengths]) * DOWN, budget)
        slack = np.hstack([0 * starts, np.diff(rises, append=rises[:, -1:]) * lengths])
        cells = strata, chosen % starts.shape[1]
        reached = whole + starts[cells][:, 0].sum()
        if reached >= ceiling or slack[strata, chosen].sum() <= _SLACK * budget:
            break
        new = starts[cells][..., None] + np.ceil(lengths[cells][..., None] * _CUTS)
        new = np.maximum(new.reshape(len(u), -1), 1)
    return min(whole + math.floor(most), ceiling)


def _least_scores(x: Floats, n: Floats, u: Floats, c: Floats) -> Floats:
    """Lower bounds on the score at c >= 1, and on its rise from c - 1."""
    cells = (cell.ravel() for cell in np.broadcast_arrays(x, n - x, c, u - c))
    found = tail_score(*cells)
    least = np.maximum([found.value - found.error, found.rise - found.rise_error], 0)
    return least.reshape(2, *c.shape)


def _dual(counts: Floats, costs: Floats, budget: float) -> tuple[float, Integers]:
    """A bound on the sum of one count from each row, whose costs are within the budget.

    Any price of the budget gives one. Also the two choices, within and over it, that set the price.
    """
    strata = np.arange(len(counts))

    def totals(choice: Integers) -> tuple[float, float]:
        return counts[strata, choice].sum(), costs[strata, choice].sum()

    within, over = counts.argmin(axis=1), counts.argmax(axis=1)
    (low, cheap), (high, dear) = totals(within), totals(over)
    if dear <= budget:
        return high, np.stack([over, over], axis=1)
    while True:
        price = (high - low) / (dear - cheap)
        gains = counts - price * costs
        best = gains.argmax(axis=1)
        count, cost = totals(best)
        if not low < count < high:
            most = (price * budget + math.fsum(gains[strata, best])) * UP
            return most, np.stack([within, over], axis=1)
        if cost <= budget:
            within, low, cheap = best, count, cost
        else:
            over, high, dear = best, count, cost


def pooled_bound(x: Floats, n: Floats, u: Floats, log_inverse_delta: float) -> int:
    """Hoeffding's bound on the usual estimate. Unlike the other, it pays nothing for a stratum."""
    stands_for, labels = (n + u) / n, int(n.sum())
    scale = Fraction(float(stands_for.max()) * UP) * labels
    level = log_inverse_delta / labels * UP
    with_it = to_float(Fraction(math.fsum(stands_for * x) * UP) / scale, "upper")
    without = to_float(Fraction(math.fsum(stands_for * (n - x)) * DOWN) / scale, "lower")
    most = scale * Fraction(kl_inverse(min(with_it, 1.0), level))
    fewest_without = scale * Fraction(kl_inverse(without, level, side="lower"))
    return max(math.floor(min(most, int((n + u).sum()) - fewest_without)) - int(x.sum()), 0)
