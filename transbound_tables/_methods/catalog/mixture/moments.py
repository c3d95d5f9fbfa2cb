"""F, the logarithm of the mixture. See docs/proofs/mixture.md, "Rounding".

The rungs lie along the first axis. With SCALAR the other numbers are floats; with ARRAY they are
1-D arrays, along the second axis. Both do the same operations in the same order.
"""

from __future__ import annotations

from functools import reduce
from operator import add
from typing import NamedTuple, cast

import numpy as np

from ...._numerics.inversion import SCALAR, Operations
from ...._numerics.types import Floats, Real, Side
from ...problem import Guess
from . import ladder

_PAD = 2.0**-46
_ABSOLUTE_PAD = 2.0**-44


class Tilts(NamedTuple):
    """The smaller part, a share θ of the examples, is tilted by τ = ±λ more than the larger."""

    E: Floats  # expm1(τ)
    mean: Floats  # θ τ
    labelled: Floats  # τ if the smaller part is the unlabelled one, and otherwise 0
    # The larger part's best tilt solves a quadratic with these coefficients.
    linear: Floats
    product: Floats
    numerator: Floats


class Rungs(NamedTuple):
    """What depends on the sizes and the guess alone."""

    rate: Floats
    log_weight: Floats
    first: Floats  # the cumulant c of the first error, rounded up
    tilts: Tilts
    flipped: Tilts  # for counting the examples that are no errors, where those are fewer

    def entries(self, which: object) -> Rungs:
        """Index the second axis, of the arrays that vary along it. None adds that axis."""

        def pick(x: Floats) -> Floats:
            return x if x.shape[1:] == (1,) else x[:, cast(slice, which)]

        tilts, flipped = Tilts(*map(pick, self.tilts)), Tilts(*map(pick, self.flipped))
        return Rungs(pick(self.rate), pick(self.log_weight), pick(self.first), tilts, flipped)


class Case(NamedTuple):
    """A problem with m < N, mirrored so that the risk moves up."""

    behind: Real
    ahead: Real
    ahead_rest: Real  # what rounding took from `ahead`
    budget: Real
    m: Real
    N: Real


class Value(NamedTuple):
    """F less the budget, and its derivatives. Those that were not asked for are 0."""

    excess: Real
    slope: Real = 0.0  # in K
    curvature: Real = 0.0
    mean_rate: Real = 0.0  # minus the slope in X


def rungs_of(ops: Operations, m: Real, N: Real, guess: Guess | None, side: Side) -> Rungs:
    rate = np.array(ladder.rates(ops, m, N, guess, side))
    log_weight = np.log(ladder.weights(guess is not None))
    theta, mostly_labelled = ops.minimum(m, N - m) / N, 1.0 * (m > N - m)

    def tilted(tau: Floats) -> Tilts:
        E = np.expm1(tau)
        x = theta * E
        return Tilts(E, theta * tau, mostly_labelled * tau, 1 + x, 4 * x * (1 + E), -2 * x)

    tau = (2 * mostly_labelled - 1) * rate
    tilts = tilted(tau)
    first = (np.log1p(theta * tilts.E) - tilts.mean) * (1 + _PAD) + _PAD * theta * rate
    log_weight = log_weight if ops is SCALAR else log_weight[:, None]
    return Rungs(rate, log_weight, first, tilts, tilted(-tau))


def evaluate(
    ops: Operations, y: Real, case: Case, rungs: Rungs, order: int, *, safe: bool
) -> Value:
    """Where the unlabelled risk is y above the labelled one, with `order` derivatives."""
    behind, ahead, ahead_rest, budget, m, N = case
    rate, log_weight, first, tilts, flipped = rungs
    u = N - m
    small = ops.minimum(m, u)
    K = N * behind + u * y
    others = m * ahead + u * (ahead - y + ahead_rest) + 1  # N - (K - 1), without cancellation
    flip = others < K - 1
    if flip if ops is SCALAR else np.all(flip):
        tilts = flipped
    elif ops is not SCALAR and np.any(flip):
        tilts = Tilts(*(np.where(flip, *pair) for pair in zip(flipped, tilts, strict=True)))
    E, mean, labelled, linear, product, numerator = tilts
    p = ops.minimum(ops.maximum(K - 1, 0.0), others) / N
    k = p * N

    # The larger part's tilt is t = log1p(e). Any e is safe, and this one is the best.
    linear = p * E + linear
    root = np.sqrt(linear * linear - p * product)
    e = numerator / (linear + root)
    t, odds = np.log1p(e), e + 1.0
    e_small = odds * E + e
    G = (N - small) * np.log1p(p * e) + small * np.log1p(p * e_small) - k * (t + mean)
    reach = m * u / N * y
    if safe:
        G = G * (1 + _PAD) + _PAD * k * abs(t + e)
        reach = reach * (1 - _PAD) - _PAD * k * small / N

    exponent = reach * rate - (G + ops.minimum(K, 1.0) * first) + log_weight
    largest = max(exponent.tolist()) if ops is SCALAR else exponent.max(axis=0)
    share = np.exp(exponent - largest)
    total = _total(share)
    excess = largest - budget + ops.log(total) - _ABSOLUTE_PAD
    if not order:
        return Value(excess)

    psi_slope = t + labelled  # or minus that, where flipped
    weighted = share * psi_slope
    slope = (1.0 - 2.0 * flip) * _total(weighted) / total
    if order == 1:
        return Value(excess, slope, 0.0, _total(share * rate) / total)
    psi_curvature = (K > 1) / -N * _total(share * e * e_small / (odds * root))
    curvature = (_total(weighted * psi_slope) + psi_curvature) / total - slope * slope
    return Value(excess, slope, curvature)


def _total(terms: Floats) -> Real:
    """Rung by rung: the order of NumPy's own sum depends on the shape."""
    return cast(Real, reduce(add, terms.tolist() if terms.ndim == 1 else terms))
