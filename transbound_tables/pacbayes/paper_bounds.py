"""The paper's bounds other than Theorem 5. See docs/proofs/paper-bounds.md."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Literal, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike

from ..query import arguments
from ..query.closed_forms import THEOREM6_FROM, log_corollary4, log_theorem6
from ..query.inversion import ARRAY, kl_gap, move, rooms
from ..query.problem import Chunk, OwnFunction, Problem, checked_problem
from ..query.rounding import NUDGE_UP, UP
from ..query.theorem5 import budget, clip_gap, gap_by_dstar
from ..query.types import Floats, Number, Part, Real, Side
from .certain import unlabeled_share
from .convex import METHODS, Own

Name = Literal["corollary7a", "corollary7b", "derbeko", "theorem1", "corollary4a", "corollary4b"]
InductiveDivergence = Literal["kl", "quadratic", "variation", "triangular"] | OwnFunction

UNTABULATED = ("quadratic", "variation", "triangular")

_CLOSED_FORM_FROM = 2**17  # from here on, the closed form is within 1e-9 of ln I_kl
_LOG_PAD = 2.0**-38


@overload
def paper_bound(
    risk: Number,
    *,
    kl: Number,
    m: Number,
    N: Number | None = ...,
    delta: Number = ...,
    method: Name,
    side: Side = ...,
    on: Part = ...,
    divergence: InductiveDivergence | None = ...,
    log_complexity: Number | None = ...,
) -> float: ...
@overload
def paper_bound(
    risk: ArrayLike,
    *,
    kl: ArrayLike,
    m: ArrayLike,
    N: ArrayLike | None = ...,
    delta: ArrayLike = ...,
    method: Name,
    side: Side = ...,
    on: Part = ...,
    divergence: InductiveDivergence | None = ...,
    log_complexity: ArrayLike | None = ...,
) -> Floats: ...
def paper_bound(
    risk: ArrayLike,
    *,
    kl: ArrayLike,
    m: ArrayLike,
    N: ArrayLike | None = None,
    delta: ArrayLike = 0.05,
    method: Name,
    side: Side = "upper",
    on: Part = "full",
    divergence: InductiveDivergence | None = None,
    log_complexity: ArrayLike | None = None,
) -> Real:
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
        Never inside the true value, and within 1e-9 of it. For a callable, see
        docs/reference/paper.md.

    References
    ----------
    Bégin, Germain, Laviolette and Roy, "PAC-Bayesian Theory for Transductive Learning",
    AISTATS 2014: Theorem 1, Corollaries 4 and 7, and Equation 15.

    Examples
    --------
    >>> import transbound_tables as tt
    >>> round(tt.paper_bound(0.2, kl=5, m=250, N=500, method="derbeko"), 5)
    0.4393
    """
    arguments.check_choice("method", method, FORMULAS)
    formula = FORMULAS[method]
    _check_divergence(method, divergence, log_complexity)
    if N is None and (not formula.inductive or on == "unlabeled"):
        cause = "on='unlabeled'" if formula.inductive else f"method={method!r}"
        raise ValueError(f"{cause} needs N, the number of examples, labelled or not")
    size = arguments.LARGEST_N if N is None else N
    problem = checked_problem(
        risk=risk, kl=kl, m=m, N=size, delta=delta, side=side, on=on, log_complexity=log_complexity
    )
    if N is None:
        problem = problem._replace(N=math.inf)
    if formula.log_complexity is log_theorem6:
        _check_theorem6(problem)
    if divergence is not None and divergence != "kl":
        return (Own(divergence) if callable(divergence) else METHODS[divergence]).bound(problem)

    def bound(x: Chunk) -> Real:
        log_T = formula.log_complexity(x.m, x.N) if log_complexity is None else x.log_complexity
        nats = budget(ARRAY, x.kl, log_T, x.delta)
        gap = formula.gap(*rooms(ARRAY, x.risk, side), nats, x.m, x.N, on)
        return move(ARRAY, x.risk, gap, side)

    return problem.map(bound)


@lru_cache(maxsize=_CLOSED_FORM_FROM)
def log_inductive_kl(m: int) -> float:
    """The inductive sum: ln I_kl(m), rounded up."""
    if m >= _CLOSED_FORM_FROM:
        return math.log(math.sqrt(math.pi * m / 2) * (1 + 1 / (12 * m)) + 2 / 3) + _LOG_PAD
    # The terms past these add up to less than 2^-55, which the pad covers.
    i = np.arange(min(m, 10 * math.isqrt(m) + 12))
    return math.log(1 + np.cumprod((m - i) / m).sum()) + _LOG_PAD


def _log_theorem1(m: Floats, N: Floats) -> Real:
    distinct, position = np.unique(m, return_inverse=True)
    return np.array([log_inductive_kl(int(one)) for one in distinct]).take(position)


def _log_derbeko(m: Floats, N: Floats) -> Real:
    nats: Floats = np.log(m) + 7 * np.log(N + 1)
    return nats * UP


def _log_corollary4(m: Floats, N: Floats) -> Real:
    return log_corollary4(m)


def _kl_gap(behind: Real, ahead: Real, nats: Real, m: Floats, N: Floats, on: Part) -> Real:
    gap = kl_gap(ARRAY, behind, ahead, nats / m * NUDGE_UP)
    return clip_gap(ARRAY, gap, ahead, unlabeled_share(m, N), on)


def _root_gap(
    behind: Real,
    ahead: Real,
    nats: Real,
    m: Floats,
    N: Floats,
    on: Part,
    *,
    shrinks: bool = True,
    lost_labels: int = 0,
) -> Real:
    gamma = unlabeled_share(m, N)
    gap = np.sqrt((gamma if shrinks else 1.0) * nats / (2 * (m - lost_labels))) * UP
    # Derbeko's gap at m = 1 is infinite. With m = N nothing is unknown, even if KL is.
    gap[m == N] = 0.0
    return clip_gap(ARRAY, gap, ahead, gamma, on)


class Formula(NamedTuple):
    title: str
    inductive: bool
    log_complexity: Callable[[Floats, Floats], Real]  # added to KL + ln(1/delta), rounded up
    gap: Callable[[Real, Real, Real, Floats, Floats, Part], Real]
    any_divergence: bool = False


FORMULAS: dict[Name, Formula] = {
    "corollary7a": Formula(
        title="Corollary 7(a)",
        inductive=False,
        log_complexity=log_theorem6,
        gap=partial(gap_by_dstar, ARRAY),
    ),
    "corollary7b": Formula(
        title="Corollary 7(b)", inductive=False, log_complexity=log_theorem6, gap=_root_gap
    ),
    "derbeko": Formula(
        title="Derbeko et al.",
        inductive=False,
        log_complexity=_log_derbeko,
        gap=partial(_root_gap, lost_labels=1),
    ),
    "theorem1": Formula(
        title="Theorem 1",
        inductive=True,
        log_complexity=_log_theorem1,
        gap=_kl_gap,
        any_divergence=True,
    ),
    "corollary4a": Formula(
        title="Corollary 4(a)", inductive=True, log_complexity=_log_corollary4, gap=_kl_gap
    ),
    "corollary4b": Formula(
        title="Corollary 4(b)",
        inductive=True,
        log_complexity=_log_corollary4,
        gap=partial(_root_gap, shrinks=False),
    ),
}


def _check_divergence(method: Name, divergence: object, log_complexity: object) -> None:
    for name, value in (("divergence", divergence), ("log_complexity", log_complexity)):
        if value is not None and not FORMULAS[method].any_divergence:
            raise ValueError(f"{name} is for method='theorem1' only; got method={method!r}")
    if divergence is not None and not callable(divergence):
        arguments.check_choice("divergence", divergence, ("kl", *UNTABULATED))
    if log_complexity is None and divergence not in (None, "kl"):
        raise ValueError(
            f"Theorem 1 needs ln I for divergence={divergence!r}: pass log_complexity="
            "transbound_generator.inductive_log_complexity(m, divergence=...)"
        )


def _check_theorem6(problem: Problem) -> None:
    m, N = np.broadcast_arrays(problem.m, problem.N)
    outside = np.asarray(
        arguments.broadcast_map(lambda m, N: np.minimum(m, N - m) < THEOREM6_FROM, bool, m=m, N=N),
        bool,
    )
    if outside.any():
        index = arguments.first_index(outside)
        raise ValueError(
            f"Corollary 7 holds only for {THEOREM6_FROM} <= m <= N - {THEOREM6_FROM}; "
            f"got m = {int(m[index])}, N = {int(N[index])}{arguments.at_index(index)}"
        )
