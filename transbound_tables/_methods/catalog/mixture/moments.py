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
from ...._numerics.types import Flags, Floats, Integers, Real, Side
from ...problem import Guess
from . import ladder

_PAD = 2.0**-46
_ABSOLUTE_PAD = 2.0**-44
_FLOOR = np.array(-500.0)  # exp is many times slower where it underflows
_TANGENT_RANGE = 1 / 64  # so short that the pads cover the slope's error too
_ONE = np.array(1.0)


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
    offset: Floats  # log_weight - first
    tilts: Tilts
    flipped: Tilts  # for counting the examples that are no errors, where those are fewer
    price: float  # what the weights usually cost, in nats: for the first guess only

    def entries(self, which: Integers | None) -> Rungs:
        """Index the second axis, of the arrays that vary along it. None adds that axis."""

        def pick(x: Floats) -> Floats:
            return x if x.shape[1:] == (1,) else x[:, which]

        tilts, flipped = Tilts(*map(pick, self.tilts)), Tilts(*map(pick, self.flipped))
        rate, log_weight, first, offset = map(pick, self[:4])
        return Rungs(rate, log_weight, first, offset, tilts, flipped, self.price)


class Case(NamedTuple):
    """A problem with m < N, mirrored so that the risk moves up."""

    behind: Real
    ahead: Real
    ahead_rest: Real  # what rounding took from `ahead`
    budget: Real
    m: Real
    N: Real

    def entries(self, which: Integers) -> Case:
        return Case(*(x[which] if isinstance(x, np.ndarray) else x for x in self))


class Value(NamedTuple):
    """F less the budget, and its derivatives. Those that were not asked for are 0."""

    excess: Real
    slope: Real = 0.0  # in K
    curvature: Real = 0.0
    mean_rate: Real = 0.0  # minus the slope in X
    tangent_range: Real = 0.0  # within this of y, F is surely above the line with that slope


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
    price = 1.7 if guess is None else 0.8
    log_weight = log_weight if ops is SCALAR else log_weight[:, None]
    return Rungs(rate, log_weight, first, log_weight - first, tilts, tilted(-tau), price)


def evaluate(
    ops: Operations, y: Real, case: Case, rungs: Rungs, order: int, *, safe: bool
) -> Value:
    """Where the unlabelled risk is y above the labelled one, with `order` derivatives.

    With `safe` the excess is rounded down, and order 1 gives a tangent that stays below F.
    Working in place keeps the arrays in the cache.
    """
    behind, ahead, ahead_rest, budget, m, N = case
    rate, log_weight, first, offset, tilts, flipped, _ = rungs
    u = N - m
    small = ops.minimum(m, u)
    K = N * behind + u * y
    others = m * ahead + u * (ahead - y + ahead_rest) + 1  # N - (K - 1), without cancellation
    flip = others < K - 1
    if _every(flip):
        tilts = flipped
    elif ops is not SCALAR and np.any(flip):
        parts = np.empty((len(Value._fields), np.size(flip)))
        for which in (np.flatnonzero(flip), np.flatnonzero(np.logical_not(flip))):
            subset = cast(Floats, y)[which], case.entries(which), rungs.entries(which)
            parts[:, which] = np.broadcast_arrays(*evaluate(ops, *subset, order, safe=safe))
        return Value(*parts)
    p = ops.minimum(ops.maximum(K - 1, 0.0), others) / N
    k, p = p * N, np.asarray(p)  # NumPy is quicker with a 0-d array than with a float

    # The larger part's tilt is t = log1p(e). Any e is safe, and this one is the best.
    e = p * tilts.E
    e += tilts.linear
    root = e * e
    root -= p * tilts.product
    e += np.sqrt(root, root)
    np.divide(tilts.numerator, e, e)
    t, e_small = np.log1p(e), e + _ONE
    if order == 2:
        root *= e_small
    e_small *= tilts.E
    e_small += e

    G = _log_moment(N - small, p, e)
    G += _log_moment(small, p, e_small)
    spare = t + tilts.mean
    spare *= k
    G -= spare
    reach = m * u / N * y
    if safe:
        G *= 1 + _PAD
        np.abs(np.add(t, e, spare), spare)
        spare *= _PAD * k
        G += spare
        reach = reach * (1 - _PAD) - _PAD * k * small / N

    share = np.subtract(np.multiply(reach, rate, spare), G, G)
    share += offset if _every(K >= 1) else log_weight - ops.minimum(K, 1.0) * first
    largest = max(share.tolist()) if ops is SCALAR else share.max(axis=0)
    share -= largest
    np.exp(np.maximum(share, _FLOOR, out=share), share)
    total = _total(share)
    excess = largest - budget + ops.log(total) - _ABSOLUTE_PAD
    if not order:
        return Value(excess)

    t += tilts.labelled  # now each rung's slope in K, or minus that where flipped
    if order == 1 and safe:  # the envelope theorem holds only at the exact e, so add the rest
        t -= _log_moment_slope((N - small) / N, p, e)
        t -= _log_moment_slope(small / N, p, e_small)
    slope = (1.0 - 2.0 * flip) * _total(np.multiply(share, t, spare)) / total
    if order == 1 and safe:
        return Value(excess, slope, 0.0, 0.0, _TANGENT_RANGE * ops.minimum(y, k / u))
    if order == 1:
        return Value(excess, slope, 0.0, _total(share * rate) / total)
    spare *= t
    e *= e_small
    e /= root  # now -N times each rung's curvature
    e *= share
    return Value(excess, slope, (_total(spare) - (K > 1) / N * _total(e)) / total - slope * slope)


def _log_moment(count: Real, p: Real, e: Floats) -> Floats:
    """count ln(1 + p e)."""
    result = p * e
    np.log1p(result, result)
    result *= count
    return result


def _log_moment_slope(count: Real, p: Real, e: Floats) -> Floats:
    """The slope of `_log_moment` in p. It overwrites e."""
    moment = p * e
    moment += _ONE
    e /= moment
    e *= count
    return e


def _every(flags: bool | Flags) -> bool:
    return flags if isinstance(flags, bool) else bool(flags.all())


def _total(terms: Floats) -> Real:
    """Rung by rung: the order of NumPy's own sum depends on the shape."""
    return cast(Real, reduce(add, terms.tolist() if terms.ndim == 1 else terms))
