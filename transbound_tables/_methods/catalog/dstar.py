"""Theorem 5 with D*, for which m D*(q, p) = m kl(q, p) + u kl(r, p), with r the risk on U."""

from __future__ import annotations

import numpy as np

from ..._numerics.inversion import ARRAY, Operations, at_most_true, dstar_gap
from ..._numerics.rounding import NUDGE_UP
from ..._numerics.types import Floats, Part, Real
from ..theorem5.curve import Curve
from ..theorem5.tabulated import Tabulated


def gap(ops: Operations, behind: Real, ahead: Real, nats: Real, m: Real, N: Real, on: Part) -> Real:
    """An upper bound on the distance from q to the bound."""
    # With m = N the factor gamma makes the gap 0; any other N keeps the equation finite.
    on_unlabeled = dstar_gap(ops, behind, ahead, nats, m, N + (m == N))
    return on_unlabeled * ((N - m) / N) * NUDGE_UP if on == "full" else on_unlabeled


def _least_gap(
    behind: Real, ahead: Real, nats: Real, m: Floats, u: Floats, N: Floats, on: Part
) -> Real:
    """At most `gap` at this N, with at most m labels, and u at its most favourable."""
    least = at_most_true(dstar_gap(ARRAY, behind, ahead, nats, m, m + u))
    return least * (u / N) if on == "full" else least


def _slopes(behind: Real, ahead: Real, y: Real, m: Floats, N: Floats) -> tuple[Real, Real]:
    """Of the upper bound on R_U, which lies y from q, in the risk and in KL."""
    beta, gamma = m / N, (N - m) / N
    x, z = gamma * y, beta * y
    logit_q_to_p = np.log1p(x / behind) + np.log1p(x / (ahead - x))
    logit_p_to_r = np.log1p(z / (behind + x)) + np.log1p(z / (ahead - y))
    return beta * logit_q_to_p / (gamma * logit_p_to_r), 1 / ((N - m) * logit_p_to_r)


CURVE = Curve("dstar", gap, _least_gap, _slopes, charges_unlabeled=True)
METHOD = Tabulated("dstar", CURVE, colour="#0072B2", dashes="-")
