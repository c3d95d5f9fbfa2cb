"""Theorem 5 with D = kl(q, p)."""

from __future__ import annotations

import numpy as np

from ..._numerics.inversion import ARRAY, Operations, at_most_true, kl_gap
from ..._numerics.rounding import NUDGE_UP
from ..._numerics.types import Floats, Part, Real
from ..gaps import clip_gap
from ..theorem5.curve import Curve
from ..theorem5.tabulated import Tabulated


def gap(ops: Operations, behind: Real, ahead: Real, nats: Real, m: Real, N: Real, on: Part) -> Real:
    """An upper bound on the distance from q to the bound."""
    return clip_gap(ops, kl_gap(ops, behind, ahead, nats / m * NUDGE_UP), ahead, (N - m) / N, on)


def _least_gap(
    behind: Real, ahead: Real, nats: Real, m: Floats, u: Floats, N: Floats, on: Part
) -> Real:
    """At most `gap` at this N, with at most m labels, and u at its most favourable."""
    return clip_gap(ARRAY, at_most_true(kl_gap(ARRAY, behind, ahead, nats / m)), ahead, u / N, on)


def _slopes(behind: Real, ahead: Real, y: Real, m: Floats, N: Floats) -> tuple[Real, Real]:
    """Of the upper bound on R_U, which lies y from q, in the risk and in KL."""
    beta, gamma = m / N, (N - m) / N
    x = gamma * y
    logit_q_to_p = np.log1p(x / behind) + np.log1p(x / (ahead - x))
    inverse_slope = (behind + x) * (ahead - x) / x
    return (logit_q_to_p * inverse_slope - beta) / gamma, inverse_slope / (m * gamma)


CURVE = Curve("kl", gap, _least_gap, _slopes, charges_unlabeled=False)
METHOD = Tabulated("kl", CURVE, colour="#D55E00", dashes="--")
