"""Gradient descent on a smoothed margin bound, from several starts at once.

Nothing here needs to be exact or safe: it only proposes posteriors, which are then certified.
Arrays have one entry for each start along their first axis.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..query.types import Array, Floats

# The bound has many local minima, which differ mostly in the vote's typical margin.
_MARGINS = np.array([0.1, 0.15, 0.2, 0.3, 0.5, 1.0])
_WARM_STEPS, _STEPS = 60, 160
_STEPS_A_TANGENT = 10  # the Gibbs bound is nearly linear, and costs more than a step
_PROPOSED = 3
_LEAST_MARGIN = 0.01
_SOFTNESS = 0.05  # of an error on a labelled example, as a share of the margin


class Sketch(NamedTuple):
    """A pool, or evenly spaced rows of it. Votes are 0 or 1, by voter, class and example."""

    labeled: Array  # class 0 is the true one
    unlabeled: Array
    risks: Floats  # each voter's, on the whole sample
    prior: Floats
    error_cost: float  # of erring on all labelled examples, against all unlabelled ones
    gibbs_bound: Callable[[Floats, Floats], Floats]  # of the risk and KL


def proposals(sketch: Sketch) -> list[Floats]:
    """The posteriors with the least smoothed bounds, and the best voter alone."""
    logits = np.tile(np.log(sketch.prior), (len(_MARGINS), 1))
    logits, _ = _minimise(sketch, _hinge_loss, logits, _WARM_STEPS, rate=0.4)
    logits, values = _minimise(sketch, _relaxed_bound, logits, _STEPS, rate=0.3)
    alone = sketch.gibbs_bound(sketch.risks, np.maximum(-np.log(sketch.prior), 0))
    best = np.argsort(values, kind="stable")[:_PROPOSED]
    return [*np.exp(logits[best]), (np.arange(len(alone)) == alone.argmin()).astype(np.float64)]


class _Point(NamedTuple):
    """Posteriors, with the Gibbs bound and its gradient in their weights."""

    weights: Floats
    gibbs: Floats
    gradient: Floats


def _minimise(
    sketch: Sketch,
    objective: Callable[[Sketch, _Point], tuple[Floats, Floats]],
    logits: Floats,
    steps: int,
    rate: float,
) -> tuple[Floats, Floats]:
    """Adam on the logarithms of the weights, with a rate that falls to 0."""
    best, least = logits.copy(), np.full(len(logits), np.inf)
    mean, square = np.zeros_like(logits), np.zeros_like(logits)
    for step in range(steps):
        logits = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
        weights, log_ratios = np.exp(logits), logits - np.log(sketch.prior)
        risk, kl = weights @ sketch.risks, np.sum(weights * log_ratios, axis=1)
        if step % _STEPS_A_TANGENT == 0:
            constant, by_risk, by_kl = _tangent(sketch, risk, kl)
        slopes = by_risk[:, None] * sketch.risks + by_kl[:, None] * log_ratios
        point = _Point(weights, constant + by_risk * risk + by_kl * kl, slopes)
        values, gradient = objective(sketch, point)
        better = values < least
        best[better], least[better] = logits[better], values[better]

        gradient = weights * (gradient - np.sum(weights * gradient, axis=1, keepdims=True))
        mean += (gradient - mean) / min(step + 1, 5)
        square += (gradient**2 - square) / min(step + 1, 20)
        logits = logits - rate * (1 - step / steps) * mean / (np.sqrt(square) + 1e-12)
    return best, least


def _tangent(sketch: Sketch, risk: Floats, kl: Floats) -> tuple[Floats, Floats, Floats]:
    """Differences serve every method. Where the bound is flat at 1, a lower risk still counts."""
    risk, kl, dq, dkl = np.clip(risk, 0, 0.999), np.maximum(kl, 0), 1e-3, 0.1
    at, more_risk, more_kl = sketch.gibbs_bound(
        np.array([risk, risk + dq, risk]), np.array([kl, kl, kl + dkl])
    )
    by_risk, by_kl = np.maximum((more_risk - at) / dq, 0.1), (more_kl - at) / dkl
    return at - by_risk * risk - by_kl * kl, by_risk, by_kl


def _hinge_loss(sketch: Sketch, point: _Point) -> tuple[Floats, Floats]:
    """The labelled examples' shortfall from each start's margin, plus the Gibbs bound's gap."""
    lead, signs = _labeled_leads(sketch, point.weights)
    short = np.maximum(_MARGINS[:, None] - lead, 0)
    gap = point.gibbs - point.weights @ sketch.risks
    gradient = _pulled_back(sketch.labeled, signs * (short > 0)[:, None])
    return short.mean(axis=1) / 2 + gap, point.gradient - sketch.risks - gradient / 2


def _relaxed_bound(sketch: Sketch, point: _Point) -> tuple[Floats, Floats]:
    """The margin bound with fractions of an error allowed, and the labelled errors smoothed."""
    tally = _tally(sketch.unlabeled, point.weights)
    first, second = tally[:, 0], np.zeros_like(tally[:, 0])
    for weight in tally.swapaxes(0, 1)[1:]:
        first, second = np.maximum(first, weight), np.maximum(second, np.minimum(first, weight))
    prices, budget = first - second, point.gibbs - 1 + first.mean(axis=1)
    ranked = np.sort(prices, axis=1)
    paid = np.sum(ranked.cumsum(axis=1) <= ranked.shape[1] * budget[:, None], axis=1)
    margin = ranked[range(len(paid)), np.minimum(paid, ranked.shape[1] - 1)]
    margin = np.maximum(margin, _LEAST_MARGIN)[:, None]  # the price of the last error paid for
    value = budget / margin[:, 0] + np.maximum(1 - prices / margin, 0).mean(axis=1)
    # An example within the margin counts through its second class, and any other through its first.
    counted = tally == np.where(prices < margin, second, first)[:, None]
    gradient = (point.gradient + _pulled_back(sketch.unlabeled, counted)) / margin

    lead, signs = _labeled_leads(sketch, point.weights)
    width = _SOFTNESS * margin
    right = np.tanh(lead / width)
    slopes = signs * ((1 - right**2) / width)[:, None]
    return (
        np.where(budget < 0, np.inf, value + sketch.error_cost * (1 - right.mean(axis=1)) / 2),
        gradient - sketch.error_cost * _pulled_back(sketch.labeled, slopes) / 2,
    )


def _labeled_leads(sketch: Sketch, weights: Floats) -> tuple[Array, Array]:
    """How far the true class is ahead, and the derivative of that in each class's weight."""
    tally = _tally(sketch.labeled, weights)
    rival = tally[:, 1:].max(axis=1)
    signs = -(tally == rival[:, None]).astype(np.float32)
    signs[:, 0] = 1
    return tally[:, 0] - rival, signs


def _tally(votes: Array, weights: Floats) -> Array:
    # Subnormal weights would slow the product a hundredfold.
    single = np.maximum(weights, 1e-20).astype(np.float32)
    return np.tensordot(single, votes, 1)


def _pulled_back(votes: Array, slopes: Array) -> Array:
    """From slopes in each example's class weights, to their mean in the voters' weights."""
    flat = slopes.astype(np.float32).reshape(len(slopes), -1)
    mean: Array = (votes.reshape(len(votes), -1) @ flat.T).T / votes.shape[2]
    return mean
