"""F, the logarithm of the mixture. See docs/proofs/mixture.md, "Rounding".

The rungs lie along the first axis. With SCALAR the other numbers are floats; with ARRAY they are
1-D arrays, along the second axis. Both do the same operations in the same order.
"""

from __future__ import annotations

from functools import reduce
from operator import add
from typing import NamedTuple, cast

import numpy as np

from ...query.inversion import SCALAR, Operations
from ...query.problem import Guess
from ...query.types import Flags, Floats, Integers, Real, Side
from . import ladder

_PAD = 2.0**-46
_ABSOLUTE_PAD = 2.0**-44
_FLOOR = np.array(-500.0)  # exp is many times slower where it underflows
_TANGENT_RANGE = 1 / 64  # so short that the pads cover the slope's error too
_ONE, _PADDED_ONE = np.array(1.0), np.array(1 + _PAD)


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
    guessed: bool  # then the last rung holds most of the weight

    def entries(self, which: Integers | None) -> Rungs:
        """Index the second axis, of the arrays that vary along it. None adds that axis."""

        def pick(x: Floats) -> Floats:
            if which is None:
                return x[:, None]
            return x if x.shape[1] == 1 else x.take(which, axis=1)  # x[:, which] would transpose

        tilts, flipped = Tilts(*map(pick, self.tilts)), Tilts(*map(pick, self.flipped))
        rate, log_weight, first, offset = map(pick, self[:4])
        return Rungs(rate, log_weight, first, offset, tilts, flipped, self.guessed)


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
    """F less the budget, and its derivatives."""

    excess: Real
    slope: Real  # in K
    curvature: Real
    mean_rate: Real  # minus the slope in X, if it was asked for
    tangent_range: Real  # within this of y, F is surely above the line with that slope


def rungs_of(ops: Operations, m: Real, N: Real, guess: Guess | None, side: Side) -> Rungs:
    rate = np.array(ladder.rates(ops, m, N, guess, side))
    guessed = guess is not None
    log_weight = np.log(ladder.weights(guessed))
    theta, mostly_labelled = ops.minimum(m, N - m) / N, 1.0 * (m > N - m)

    def tilted(tau: Floats) -> Tilts:
        E = np.expm1(tau)
        x = theta * E
        return Tilts(E, theta * tau, mostly_labelled * tau, 1 + x, 4 * x * (1 + E), -2 * x)

    tau = (2 * mostly_labelled - 1) * rate
    tilts = tilted(tau)
    first = (np.log1p(theta * tilts.E) - tilts.mean) * (1 + _PAD) + _PAD * theta * rate
    log_weight = log_weight if ops is SCALAR else log_weight[:, None]
    return Rungs(rate, log_weight, first, log_weight - first, tilts, tilted(-tau), guessed)


def evaluate(
    ops: Operations, y: Real, case: Case, rungs: Rungs, *, safe: bool, mean_rate: bool = False
) -> Value:
    """Where the unlabelled risk is y above the labelled one.

    With `safe` the excess is rounded down, and the slope gives a tangent that stays below F.
    Working in place keeps the arrays in the cache.
    """
    behind, ahead, ahead_rest, budget, m, N = case
    rate, log_weight, first, offset, tilts, flipped, _ = rungs
    u = N - m
    small = ops.minimum(m, u)
    K = N * behind + u * y
    others = m * ahead + u * (ahead - y + ahead_rest) + 1  # N - (K - 1), without cancellation
    flips = others < K - 1
    flip = flips if isinstance(flips, bool) else 2 * np.count_nonzero(flips) > np.size(flips)
    tilts = flipped if flip else tilts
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
    root *= e_small
    e_small *= tilts.E
    e_small += e

    moment, moment_small = p * e, p * e_small
    G, spare = np.log1p(moment), np.log1p(moment_small)
    G *= N - small
    spare *= small
    G += spare
    np.add(t, tilts.mean, spare)
    spare *= k
    G -= spare
    reach = m * u / N * y
    if safe:
        G *= _PADDED_ONE
        np.abs(np.add(t, e, spare), spare)
        spare *= _PAD * k
        G += spare
        reach = reach * (1 - _PAD) - _PAD * k * small / N

    share = np.subtract(np.multiply(reach, rate, spare), G, G)
    share += offset if _every(K >= 1) else log_weight - ops.minimum(K, 1.0) * first
    largest = share.item(share.argmax()) if ops is SCALAR else share.max(axis=0)
    share -= largest
    np.exp(np.maximum(share, _FLOOR, out=share), share)
    total = _total(share)
    excess = largest - budget + ops.log(total) - _ABSOLUTE_PAD

    t += tilts.labelled  # now each rung's slope in K, or minus that where flipped
    np.divide(np.multiply(e, e_small, spare), root, root)  # -N times each rung's curvature
    if safe:  # the envelope theorem holds only at the exact e, so add the rest
        t -= _log_moment_slope((N - small) / N, moment, e)
        t -= _log_moment_slope(small / N, moment_small, e_small)
    slope = (-1.0 if flip else 1.0) * _total(np.multiply(share, t, spare)) / total
    spare *= t
    root *= share
    curvature = (_total(spare) - (K > 1) / N * _total(root)) / total - slope * slope
    in_X = _total(share * rate) / total if mean_rate else 0.0
    tangent_range = _TANGENT_RANGE * ops.minimum(y, k / u) if safe else 0.0
    value = Value(excess, slope, curvature, in_X, tangent_range)
    if ops is not SCALAR and len(odd := np.flatnonzero(flips != flip)):
        # Doing the minority again is quicker than copying every entry's rungs to part them.
        subset = cast(Floats, y)[odd], case.entries(odd), rungs.entries(odd)
        again = evaluate(ops, *subset, safe=safe, mean_rate=mean_rate)
        for whole, part in zip(value, again, strict=True):
            if isinstance(whole, np.ndarray):
                whole[odd] = part
    return value


def _log_moment_slope(share: Real, moment: Floats, e: Floats) -> Floats:
    """The slope in p of share ln(1 + p e), from moment = p e. It overwrites both arrays."""
    moment += _ONE
    e /= moment
    e *= share
    return e


def _every(flags: bool | Flags) -> bool:
    return flags if isinstance(flags, bool) else bool(flags.all())


def _total(terms: Floats) -> Real:
    """Rung by rung: the order of NumPy's own sum depends on the shape."""
    return cast(Real, np.add.accumulate(terms).item(-1) if terms.ndim == 1 else reduce(add, terms))
