"""Theorem 5 solved for the risk, and the inverse of kl on its own."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from .._numerics import arguments
from .._numerics.inversion import ARRAY, SCALAR, Operations, dstar_gap, kl_gap, move, rooms
from .._numerics.rounding import NUDGE_UP, UP
from .._table.grid import DIVERGENCES
from .._table.table import Table, resolve_table

Divergence = str | Callable[[Any, Any], Any]

TABULATED = (*DIVERGENCES, "best")
UNTABULATED = ("quadratic", "variation", "triangular")


def risk_bound(
    risk: ArrayLike,
    *,
    kl: ArrayLike,
    m: ArrayLike,
    N: ArrayLike,
    delta: ArrayLike = 0.05,
    divergence: Divergence = "dstar",
    side: str = "upper",
    on: str = "full",
    log_complexity: ArrayLike | None = None,
    table: Table | None = None,
) -> Any:
    """Bound the Gibbs risk on all N examples, with probability at least 1 - delta.

    The m labelled examples must be a uniform random subset, and the prior, with its voters, must
    depend neither on their labels nor on which examples they are. Numbers broadcast.

    Parameters
    ----------
    risk : float or array_like
        The Gibbs risk on the labelled examples, in [0, 1].
    kl : float or array_like
        KL(Q||P) in nats. It may be infinite. Down to -1e-6 it counts as a rounded 0.
    m, N : int or array_like
        Labelled examples and all examples, 1 <= m <= N <= 1e15.
    delta : float or array_like
        The probability that the bound fails. One delta covers both sides and both parts.
    divergence : {"dstar", "kl", "best", "quadratic", "variation", "triangular"} or callable
        "best" is the tighter of "dstar" and "kl", each at delta / 2. The last three, and your own
        convex D(q, p), need `log_complexity`.
    side : {"upper", "lower"}
    on : {"full", "unlabeled"}
        Bound the risk on all N examples, or on the N - m unlabelled ones.
    log_complexity : float or array_like, optional
        Your own upper bound on ln T, in place of the table's.
    table : Table, optional
        The published table by default.

    Returns
    -------
    float or ndarray
        Never inside the true root, and within 1e-9 of it. With on="unlabeled" and a divergence
        other than "dstar", the proof allows 5e-13 N / (N - m) more.

    References
    ----------
    Bégin, Germain, Laviolette and Roy, "PAC-Bayesian Theory for Transductive Learning",
    AISTATS 2014, Theorem 5.

    Examples
    --------
    >>> round(risk_bound(0.2, kl=5, m=250, N=500), 6)
    0.302691
    """
    arguments.check_choice("side", side, arguments.SIDES)
    arguments.check_choice("on", on, arguments.PARTS)
    supplied = check_complexity(divergence, log_complexity, table)
    risk, kl = arguments.check_probability("risk", risk), arguments.check_kl(kl)
    delta = arguments.check_delta(delta)
    m, N = arguments.check_sizes(m, N, on=on)
    if divergence not in TABULATED:
        from .convex import convex_risk_bound

        return convex_risk_bound(divergence, risk, kl, m, N, delta, supplied, side, on)
    assert isinstance(divergence, str)

    def bound(ops: Operations, q: Any, kl: Any, m: Any, N: Any, delta: Any, log_T: Any) -> Any:
        gap = None
        for name, cost in shares(divergence):
            if supplied is None:
                log_T = _log_complexity(ops, resolve_table(table), name, m, N)
            one = risk_gap(ops, name, q, budget(ops, kl, log_T + cost, delta), m, N, side, on)
            gap = one if gap is None else ops.minimum(gap, one)
        return move(ops, q, gap, side)

    log_T = 0.0 if supplied is None else supplied
    if type(risk) is type(kl) is type(delta) is type(log_T) is float and type(m) is type(N) is int:
        return bound(SCALAR, risk, kl, m, N, delta, log_T)
    return arguments.broadcast_map(
        lambda *chunk: bound(ARRAY, *chunk),
        risk=risk, kl=kl, m=m, N=N, delta=delta, log_complexity=log_T,
    )  # fmt: skip


def kl_inverse(q: ArrayLike, epsilon: ArrayLike, *, side: str = "upper") -> Any:
    """The largest, or smallest, p with kl(q, p) <= epsilon, rounded outwards.

    Parameters
    ----------
    q : float or array_like
        In [0, 1].
    epsilon : float or array_like
        At least 0. It may be infinite. Down to -1e-6 it counts as a rounded 0.
    side : {"upper", "lower"}

    Examples
    --------
    >>> round(kl_inverse(0.2, 0.05), 12)
    0.343535703486
    """
    arguments.check_choice("side", side, arguments.SIDES)
    q, epsilon = arguments.check_probability("q", q), arguments.check_kl(epsilon, "epsilon")

    def inverse(ops: Operations, q: Any, epsilon: Any) -> Any:
        return move(ops, q, (epsilon > 0) * kl_gap(ops, *rooms(ops, q, side), epsilon), side)

    if type(q) is type(epsilon) is float:
        return inverse(SCALAR, q, epsilon)
    return arguments.broadcast_map(lambda *chunk: inverse(ARRAY, *chunk), q=q, epsilon=epsilon)


def check_complexity(divergence: Divergence, log_complexity: Any, table: Table | None) -> Any:
    """The caller's own ln T, checked, or None if the table is to give it."""
    if not callable(divergence):
        arguments.check_choice("divergence", divergence, TABULATED + UNTABULATED)
    if log_complexity is None:
        if divergence not in TABULATED:
            raise ValueError(
                f"no table holds T for divergence={divergence!r}: pass log_complexity="
                "transbound_generator.exact_log_complexity(m, N, divergence=...)"
            )
        return None
    if table is not None:
        raise ValueError("give log_complexity or table, not both")
    if divergence == "best":
        raise ValueError("log_complexity belongs to one divergence, so it cannot serve 'best'")
    return arguments.check_range("log_complexity", log_complexity, 0.0, math.inf, "at least 0")


def shares(divergence: str) -> tuple[tuple[str, float], ...]:
    """The divergences that `divergence` tries, each with the nats it pays for sharing delta."""
    return _BEST if divergence == "best" else ((divergence, 0.0),)


_BEST = tuple((name, math.log(len(DIVERGENCES))) for name in DIVERGENCES)


def budget(ops: Operations, kl: Any, log_T: Any, delta: Any) -> Any:
    """KL + ln T + ln(1/delta), rounded up."""
    return (ops.maximum(kl, 0.0) + log_T - ops.log(delta)) * UP


def risk_gap(
    ops: Operations, divergence: str, q: Any, budget: Any, m: Any, N: Any, side: str, on: str
) -> Any:
    """An upper bound on the distance from q to the bound, for "kl" or "dstar"."""
    behind, ahead = rooms(ops, q, side)
    gamma = (N - m) / N
    if divergence == "dstar":
        # With m = N the factor gamma makes the gap 0; any other N keeps the equation finite.
        gap = dstar_gap(ops, behind, ahead, budget, m, N + (m == N))
        return gap * gamma * NUDGE_UP if on == "full" else gap
    return clip_gap(ops, kl_gap(ops, behind, ahead, budget / m * NUDGE_UP), ahead, gamma, on)


def clip_gap(ops: Operations, gap: Any, ahead: Any, gamma: Any, on: str) -> Any:
    """Carry a gap in R_Z over to the part `on`, and clip it to what is certain. gamma is u / N."""
    if on == "full":
        return ops.minimum(gap, ahead * gamma * NUDGE_UP)
    return ops.minimum(gap / gamma * NUDGE_UP, ahead)


def _log_complexity(ops: Operations, table: Table, divergence: str, m: Any, N: Any) -> Any:
    lookup = table._lookup_one if ops is SCALAR else table._lookup_many
    return lookup(divergence, m, N)[0]
