"""A bound on the Gibbs risk, by whichever method is named."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, cast, overload

import numpy as np
from numpy.typing import ArrayLike

from .arguments import broadcast_map, check_choice, lone_entries
from .inversion import ARRAY, SCALAR
from .problem import Divergence, Guess, Method, Options, OwnFunction, Problem, checked_problem
from .reader import LOADING
from .table import Table
from .theorem5 import AUTO, BEST, DSTAR, KL, NOT_OF_DSTAR, is_of_kl
from .types import Floats, Number, Part, Real, Side

if TYPE_CHECKING:
    from typing_extensions import Unpack

_CONVEX = "transbound_tables.pacbayes.convex"
# Each is a method, or the module outside this folder that has it.
METHODS: dict[str, Method | str] = {
    "auto": AUTO,
    "dstar": DSTAR,
    "kl": KL,
    "best": BEST,
    "mixture": "transbound_tables.pacbayes.mixture.method",
    "quadratic": _CONVEX,
    "variation": _CONVEX,
    "triangular": _CONVEX,
}


@overload
def risk_bound(
    risk: Number,
    *,
    kl: Number,
    m: Number,
    N: Number,
    delta: Number = ...,
    log_complexity: Number | None = ...,
    **options: Unpack[Options],
) -> float: ...
@overload
def risk_bound(
    risk: ArrayLike,
    *,
    kl: ArrayLike,
    m: ArrayLike,
    N: ArrayLike,
    delta: ArrayLike = ...,
    log_complexity: ArrayLike | None = ...,
    **options: Unpack[Options],
) -> Floats: ...
def risk_bound(
    risk: ArrayLike,
    *,
    kl: ArrayLike,
    m: ArrayLike,
    N: ArrayLike,
    delta: ArrayLike = 0.05,
    divergence: Divergence = "auto",
    side: Side = "upper",
    on: Part = "full",
    log_complexity: ArrayLike | None = None,
    table: Table | None = None,
    expect: Guess | None = None,
) -> Real:
    """Bound the Gibbs risk on all N examples, with probability at least 1 - delta.

    The m labelled examples must be a uniform random subset, and the prior, with its voters, must
    depend neither on their labels nor on which examples they are. Numbers broadcast.

    Parameters
    ----------
    risk : float or array_like
        The Gibbs risk on the labelled examples, in [0, 1].
    kl : float or array_like
        KL(Q||P) in nats: the total, not the KL / n that training code often logs. It may be
        infinite. Down to -1e-6 it counts as a rounded 0.
    m, N : int or array_like
        Labelled examples and all examples, 1 <= m <= N <= 1e15 (1e12 with "mixture").
    delta : float or array_like
        The probability that the bound fails. It covers both parts, and except with "mixture",
        both sides.
    divergence : {"auto", "dstar", "kl", "best", "mixture", "quadratic", "variation", "triangular"}
        "auto" is "kl" where m / N < 0.4, and "dstar" elsewhere or with `log_complexity`. "best"
        is the tighter of the two, each at delta / 2. "mixture" needs no table and is usually
        narrower. The last three, and a convex function D(q, p), need `log_complexity`.
    side : {"upper", "lower"}
        Which end to return.
    on : {"full", "unlabeled"}
        Bound the risk on all N examples, or on the N - m unlabelled ones.
    log_complexity : float or array_like, optional
        Your own upper bound on ln T, in place of the table's.
    table : Table, optional
        The published table by default.
    expect : (float, float), optional
        For "mixture": a guess of (risk, kl), made before the sample is drawn.

    Returns
    -------
    float or ndarray
        Never inside the true root, and within 1e-9 of it. With on="unlabeled" and a divergence
        other than "dstar" or "mixture", the proof allows 5e-13 N / (N - m) more.

    References
    ----------
    Bégin, Germain, Laviolette and Roy, "PAC-Bayesian Theory for Transductive Learning",
    AISTATS 2014, Theorem 5.

    Examples
    --------
    >>> import transbound_tables as tt
    >>> round(tt.risk_bound(0.2, kl=5, m=250, N=500), 6)
    0.302691
    """
    problem = checked_problem(
        risk=risk,
        kl=kl,
        m=m,
        N=N,
        delta=delta,
        side=side,
        on=on,
        log_complexity=log_complexity,
        table=table,
        expect=expect,
    )
    return method_for(divergence, problem).bound(problem)


def method_for(divergence: str | OwnFunction, problem: Problem) -> Method:
    """The method that `divergence=` names, if it can answer `problem`."""
    method = find(divergence)
    method.check(problem)
    if method is AUTO and problem.log_complexity is not None:
        # A ln T belongs to one divergence. A lookup gives dstar's, but a certificate may not.
        given = {"log_complexity": problem.log_complexity, "m": problem.m, "N": problem.N}
        if lone := lone_entries(*given.values()):
            of_kl = is_of_kl(SCALAR, *lone)
        else:
            of_kl = bool(np.any(broadcast_map(lambda *x: is_of_kl(ARRAY, *x), bool, **given)))
        if of_kl:
            raise ValueError(NOT_OF_DSTAR)
        return DSTAR
    return method


def find(divergence: str | OwnFunction) -> Method:
    if callable(divergence):
        with LOADING:
            return cast(Method, import_module(_CONVEX).Own(divergence))
    check_choice("divergence", divergence, METHODS)
    if isinstance(found := METHODS[divergence], Method):
        return found
    with LOADING:
        return cast(Method, import_module(found).METHODS[divergence])
