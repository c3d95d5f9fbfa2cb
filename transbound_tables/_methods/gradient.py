"""Derivatives of the bound, by implicit differentiation of m D(q, p) = budget."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._numerics import arguments
from .._numerics.inversion import ARRAY, rooms
from .._numerics.types import Floats
from .._table.table import Table, resolve_table
from .bounds import TABULATED, budget, risk_bound, risk_gap, shares


class Gradient(NamedTuple):
    """A bound, and its derivatives in the risk and in KL."""

    bound: Any
    risk: Any
    kl: Any


def risk_bound_gradient(
    risk: ArrayLike,
    *,
    kl: ArrayLike,
    m: ArrayLike,
    N: ArrayLike,
    delta: ArrayLike = 0.05,
    divergence: str = "dstar",
    side: str = "upper",
    on: str = "full",
    log_complexity: ArrayLike | None = None,
    table: Table | None = None,
) -> Gradient:
    """`risk_bound` and its derivatives, for "dstar", "kl" or "best".

    Where the bound is clipped they are those of the certain limit: m / N in the risk (0 with
    on="unlabeled"), and 0 in KL. At a risk of exactly 0 (1 for the lower side) the slope in the
    risk is infinite; it is taken at 2^-400 from there, which keeps it finite.

    Returns
    -------
    Gradient
        `.bound`, `.risk` and `.kl`, of one shape.

    Examples
    --------
    >>> gradient = risk_bound_gradient(0.2, kl=5, m=250, N=500)
    >>> round(gradient.risk, 4), round(gradient.kl, 6)
    (1.1111, 0.00443)
    """
    arguments.check_choice("divergence", divergence, TABULATED)
    given: dict[str, Any] = {"kl": kl, "m": m, "N": N, "delta": delta}
    bound = risk_bound(
        risk, **given, divergence=divergence, side=side, on=on,
        log_complexity=log_complexity, table=table,
    )  # fmt: skip

    def slopes(q: Floats, kl: Floats, m: Floats, N: Floats, delta: Floats, log_T: Floats) -> Any:
        tightest, result = np.full_like(q, np.inf), np.zeros(len(q), complex)
        for name, cost in shares(divergence):
            if log_complexity is None:
                log_T = resolve_table(table)._lookup_many(name, m, N)[0]
            nats = budget(ARRAY, kl, log_T + cost, delta)
            # With m = N nothing is unlabelled: any N > m serves, as `gamma` below is then 0.
            y = risk_gap(ARRAY, name, q, nats, m, N + (m == N), side, "unlabeled")
            in_risk, in_kl = _unlabeled_slopes(name, q, y, m, N + (m == N), side)
            result = np.where(y < tightest, in_risk + 1j * in_kl, result)
            tightest = np.minimum(y, tightest)
        gamma = (N - m) / N
        return m / N + gamma * result if on == "full" else result

    # One complex number carries both slopes through `broadcast_map`.
    numbers = {"risk": risk, **given, "log_T": 0.0 if log_complexity is None else log_complexity}
    numbers = {name: arguments.as_numbers(name, x) for name, x in numbers.items()}
    both = arguments.broadcast_map(slopes, complex, **numbers)
    return Gradient(bound, both.real, both.imag)


def _unlabeled_slopes(
    divergence: str, q: Floats, y: Floats, m: Floats, N: Floats, side: str
) -> tuple[Floats, Floats]:
    """The derivatives of the bound on R_U, which lies y from q."""
    behind, ahead = rooms(ARRAY, q, side)
    beta, gamma = m / N, (N - m) / N
    x, z = gamma * y, beta * y
    p, p_left = behind + x, ahead - x
    logit_q_to_p = np.log1p(x / behind) + np.log1p(x / p_left)
    if divergence == "dstar":
        logit_p_to_r = np.log1p(z / p) + np.log1p(z / (ahead - y))
        in_risk = beta * logit_q_to_p / (gamma * logit_p_to_r)
        in_kl = 1 / ((N - m) * logit_p_to_r)
    else:
        inverse_slope = p * p_left / x
        in_risk = (logit_q_to_p * inverse_slope - beta) / gamma
        in_kl = inverse_slope / (m * gamma)
    free = y < ahead
    return np.where(free, in_risk, 0.0), np.where(free, in_kl if side == "upper" else -in_kl, 0.0)
