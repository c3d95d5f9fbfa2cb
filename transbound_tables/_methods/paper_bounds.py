"""The paper's bounds other than Theorem 5. See docs/proof-other-bounds.md."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._numerics import arguments
from .._numerics.inversion import ARRAY, kl_gap, move, rooms
from .._numerics.rounding import NUDGE_UP, UP
from .._numerics.types import Floats
from .._table.closed_forms import THEOREM6_FROM, log_corollary4, log_theorem6
from .bounds import UNTABULATED, Divergence, budget, clip_gap, risk_gap
from .convex import convex_risk_bound, unlabeled_share

TRANSDUCTIVE = ("corollary7a", "corollary7b", "derbeko")
INDUCTIVE = ("theorem1", "corollary4a", "corollary4b")

_CLOSED_FORM_FROM = 2**17  # from here on, Lemma B3 is within 1e-9 of ln I_kl
_LOG_PAD = 2.0**-38


def paper_bound(
    risk: ArrayLike,
    *,
    kl: ArrayLike,
    m: ArrayLike,
    N: ArrayLike | None = None,
    delta: ArrayLike = 0.05,
    method: str,
    side: str = "upper",
    on: str = "full",
    divergence: Divergence | None = None,
    log_complexity: ArrayLike | None = None,
) -> Any:
    """One of the bounds on the Gibbs risk that the paper compares with Theorem 5.

    It holds with probability at least 1 - delta, under the assumptions of `risk_bound`, if the
    method was chosen before the labels were seen. Numbers broadcast.

    Parameters
    ----------
    risk, kl, m, delta, side, on
        As for `risk_bound`. One delta covers both sides and both parts.
    N : int or array_like, optional
        With N, every method bounds the risk on the N examples, clipped to what is certain.
        The inductive methods may omit it: they then bound the risk under the distribution from
        which the m examples were drawn independently.
    method : str
        Transductive: "corollary7a" and "corollary7b", for 20 <= m <= N - 20, and "derbeko".
        Inductive: "theorem1", "corollary4a" and "corollary4b".
    divergence : {"kl", "quadratic", "variation", "triangular"} or callable, optional
        For "theorem1" only, where it is "kl" by default.
    log_complexity : float or array_like, optional
        For "theorem1" only: an upper bound on ln I_D(m), which every divergence but "kl" needs.
        `transbound_generator.inductive_log_complexity` computes it.

    Returns
    -------
    float or ndarray
        Never inside the true value, and within 1e-9 of it. For a callable, see docs/paper.md.

    References
    ----------
    Bégin, Germain, Laviolette and Roy, "PAC-Bayesian Theory for Transductive Learning",
    AISTATS 2014: Theorem 1, Corollaries 4 and 7, and Equation 15.

    Examples
    --------
    >>> round(paper_bound(0.2, kl=5, m=250, N=500, method="derbeko"), 5)
    0.4393
    """
    arguments.check_choice("method", method, TRANSDUCTIVE + INDUCTIVE)
    arguments.check_choice("side", side, arguments.SIDES)
    arguments.check_choice("on", on, arguments.PARTS)
    supplied = _check_complexity(method, divergence, log_complexity)
    risk, kl = arguments.check_probability("risk", risk), arguments.check_kl(kl)
    delta = arguments.check_delta(delta)
    m, N = _check_sizes(method, m, N, on)
    if divergence is not None and divergence != "kl":
        return convex_risk_bound(divergence, risk, kl, m, N, delta, supplied, side, on)

    def bound(q: Floats, kl: Floats, m: Floats, N: Floats, delta: Floats, log_T: Floats) -> Any:
        if supplied is None:
            log_T = method_log_complexity(method, m, N)
        gap = _gap(method, q, budget(ARRAY, kl, log_T, delta), m, N, side, on)
        return move(ARRAY, q, gap, side)

    log_T = 0.0 if supplied is None else supplied
    return arguments.broadcast_map(
        bound, risk=risk, kl=kl, m=m, N=N, delta=delta, log_complexity=log_T
    )


def method_log_complexity(method: str, m: Any, N: Any) -> Any:
    """What `method` adds to KL + ln(1/delta), rounded up. For "theorem1" the divergence is kl."""
    if method == "theorem1":
        distinct, position = np.unique(m, return_inverse=True)
        return np.array([log_inductive_kl(int(one)) for one in distinct])[position]
    if method == "derbeko":
        return (np.log(m) + 7 * np.log(N + 1)) * UP
    return log_corollary4(m) if method in INDUCTIVE else log_theorem6(m, N)


@functools.lru_cache(maxsize=_CLOSED_FORM_FROM)
def log_inductive_kl(m: int) -> float:
    """Lemma B3: ln I_kl(m), rounded up."""
    if m >= _CLOSED_FORM_FROM:
        return math.log(math.sqrt(math.pi * m / 2) * (1 + 1 / (12 * m)) + 2 / 3) + _LOG_PAD
    # The terms past these add up to less than 2^-55, which the pad covers.
    i = np.arange(min(m, 10 * math.isqrt(m) + 12))
    return math.log(1 + np.cumprod((m - i) / m).sum()) + _LOG_PAD


def _gap(method: str, q: Floats, budget: Floats, m: Floats, N: Floats, side: str, on: str) -> Any:
    if method == "corollary7a":
        return risk_gap(ARRAY, "dstar", q, budget, m, N, side, on)
    behind, ahead = rooms(ARRAY, q, side)
    gamma = unlabeled_share(m, N)
    if method in ("theorem1", "corollary4a"):
        gap = kl_gap(ARRAY, behind, ahead, budget / m * NUDGE_UP)
    else:
        shrink = 1.0 if method == "corollary4b" else gamma
        gap = np.sqrt(shrink * budget / (2 * (m - (method == "derbeko")))) * UP
        # Derbeko's gap at m = 1 is infinite. With m = N nothing is unknown, even if KL is.
        gap[m == N] = 0.0
    return clip_gap(ARRAY, gap, ahead, gamma, on)


def _check_complexity(method: str, divergence: Divergence | None, log_complexity: Any) -> Any:
    """The caller's own ln I, checked, or None."""
    for name, value in (("divergence", divergence), ("log_complexity", log_complexity)):
        if value is not None and method != "theorem1":
            raise ValueError(f"{name} is for method='theorem1' only; got method={method!r}")
    if divergence is not None and not callable(divergence):
        arguments.check_choice("divergence", divergence, ("kl", *UNTABULATED))
    if log_complexity is not None:
        return arguments.check_range("log_complexity", log_complexity, 0.0, math.inf, "at least 0")
    if divergence is not None and divergence != "kl":
        raise ValueError(
            f"Theorem 1 needs ln I for divergence={divergence!r}: pass log_complexity="
            "transbound_generator.inductive_log_complexity(m, divergence=...)"
        )
    return None


def _check_sizes(method: str, m: Any, N: Any, on: str) -> tuple[Any, Any]:
    """m and N, checked. An omitted N becomes infinite."""
    if N is None:
        if method in TRANSDUCTIVE or on == "unlabeled":
            cause = f"method={method!r}" if method in TRANSDUCTIVE else "on='unlabeled'"
            raise ValueError(f"{cause} needs N, the number of examples, labelled or not")
        return arguments.check_count("m", m), math.inf
    m, N = arguments.check_sizes(m, N, on=on)
    if method.startswith("corollary7"):
        outside = arguments.broadcast_map(
            lambda m, N: np.minimum(m, N - m) < THEOREM6_FROM, bool, m=m, N=N
        )
        if np.any(outside):
            index = arguments.first_index(outside)
            ms, Ns = np.broadcast_arrays(m, N)
            raise ValueError(
                f"Corollary 7 holds only for {THEOREM6_FROM} <= m <= N - {THEOREM6_FROM}; "
                f"got m = {int(ms[index])}, N = {int(Ns[index])}{arguments.at_index(index)}"
            )
    return m, N
