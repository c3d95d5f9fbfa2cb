"""From the mean risk of voters drawn from a posterior to a bound on its labelled Gibbs risk."""

from __future__ import annotations

import numpy as np

from .._methods.kl_inverse import kl_inverse
from .._methods.problem import Problem
from .._numerics import arguments
from .._numerics.rounding import UP
from .._numerics.types import Real, Side


def check_draws(draws: object, problem: Problem) -> Real | None:
    if draws is None:
        return None
    count = arguments.check_count("draws", draws)
    arguments.common_shape(**problem.numbers(), draws=count)
    return count


def risk_from_draws(mean: Real, draws: Real, delta: Real, side: Side) -> Real:
    """The Chernoff-Hoeffding bound for a mean of independent numbers in [0, 1], on one side."""
    epsilon = arguments.broadcast_map(lambda n, d: -np.log(d) / n * UP, draws=draws, delta=delta)
    return kl_inverse(mean, epsilon, side=side)
