"""The weights of Q and P: checked, normalised, and their KL rounded up.

Weights stand for the distribution that they give when divided, exactly, by their sum.
docs/proofs/votes.md, "Rounding of the statistics", has the error bounds.
"""

from __future__ import annotations

import math

import numpy as np

from ..query import arguments
from ..query.rounding import PAD
from ..query.types import Floats

SUM_TOLERANCE = 1e-5  # admits weights normalised in single precision
_LEAST_WEIGHT = 2.0**-400  # rules out underflow


def check_weights(name: str, value: object, shape: tuple[int, ...]) -> Floats:
    """The weights as float64, if they suit predictions of this shape and sum to about 1."""
    given = arguments.as_numbers(name, value)
    if given.shape != shape[1:]:
        hint = "; pass predictions.T if its rows are voters" if given.shape == shape[:1] else ""
        raise ValueError(
            f"{name} must have one weight for each of the {shape[1]} columns of predictions; "
            f"got shape {given.shape}{hint}"
        )
    arguments.refuse_where(name, given, ~np.isfinite(given), "finite")
    arguments.refuse_where(name, given, given < 0, "at least 0")
    weights = given.astype(np.float64)
    with np.errstate(over="ignore"):
        total = float(weights.sum())
    precision = float(np.finfo(given.dtype).eps) if given.dtype.kind == "f" else 0.0
    if abs(total - 1) > max(SUM_TOLERANCE, 2 * precision):
        raise ValueError(f"{name} must sum to 1; got a sum of {total}. Divide it by its sum")
    return weights


def normalised(weights: Floats) -> Floats:
    """Each within two roundings of its exact share, or raised to 2^-400. Zeros stay zero."""
    with np.errstate(under="ignore"):
        shares = weights / math.fsum(weights)
    return np.where(weights > 0, np.maximum(shares, _LEAST_WEIGHT), 0.0)


def kl_divergence(posterior: Floats, prior: Floats) -> float:
    """KL(Q||P), rounded up."""
    used = posterior > 0
    arguments.refuse_where(
        "posterior", posterior, used & (prior == 0), "0 wherever prior is 0, or KL is infinite"
    )
    if np.array_equal(posterior, prior):
        return 0.0
    shares = normalised(posterior)[used]
    # Two logarithms, because the ratio of the weights can overflow.
    log_q, log_p = np.log(posterior[used]), np.log(prior[used])
    kl = math.fsum(shares * (log_q - log_p)) + math.log(math.fsum(prior) / math.fsum(posterior))
    return kl + PAD * (1 + math.fsum(shares * (np.abs(log_q) + np.abs(log_p))))
