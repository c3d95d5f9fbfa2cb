"""Lookups and bounds, compiled, with the promise and the accuracy of `transbound_tables`' own.

They take scalars and arrays from Python, and scalars inside a jitted function. Each is compiled on
its first call in a process, and nothing is cached on disk. They need the extra `numba`.
"""

from __future__ import annotations

from typing import Literal, overload

from numpy.typing import ArrayLike

from .._loading import needs_extra
from ..query.arguments import check_delta
from ..query.format import Tabulated
from ..query.table import Table
from ..query.types import Floats, Number, Part, Real, Side

with needs_extra("numba"):
    from . import jitted
    from .calls import BOUNDS, INVERSES, LOOKUPS

__all__ = ["kl_inverse", "log_complexity", "risk_bound"]

Divergence = Literal["auto", "dstar", "kl", "best"]


@overload
def log_complexity(
    m: Number,
    N: Number,
    *,
    divergence: Tabulated = ...,
    table: Table | None = ...,
    workers: int = ...,
) -> float: ...
@overload
def log_complexity(
    m: ArrayLike,
    N: ArrayLike,
    *,
    divergence: Tabulated = ...,
    table: Table | None = ...,
    workers: int = ...,
) -> Floats: ...
def log_complexity(
    m: ArrayLike,
    N: ArrayLike,
    *,
    divergence: Tabulated = "dstar",
    table: Table | None = None,
    workers: int = 1,
) -> Real:
    """`transbound_tables.log_complexity`, compiled.

    Parameters
    ----------
    m, N, divergence, table
        As there.
    workers : int
        Threads for large arrays, or -1 for every core. Not in a jitted function.

    Examples
    --------
    >>> from transbound_tables.numba import log_complexity
    >>> round(log_complexity(250, 500), 6)
    4.683934
    """
    return LOOKUPS.run((m, N), (table, divergence), workers)


@overload
def risk_bound(
    risk: Number,
    *,
    kl: Number,
    m: Number,
    N: Number,
    delta: Number = ...,
    divergence: Divergence = ...,
    side: Side = ...,
    on: Part = ...,
    log_complexity: Number | None = ...,
    table: Table | None = ...,
    workers: int = ...,
) -> float: ...
@overload
def risk_bound(
    risk: ArrayLike,
    *,
    kl: ArrayLike,
    m: ArrayLike,
    N: ArrayLike,
    delta: ArrayLike = ...,
    divergence: Divergence = ...,
    side: Side = ...,
    on: Part = ...,
    log_complexity: ArrayLike | None = ...,
    table: Table | None = ...,
    workers: int = ...,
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
    workers: int = 1,
) -> Real:
    """`transbound_tables.risk_bound`, compiled, for the divergences that a table holds.

    Bad input raises in a jitted function too, but gives NaN in the threads of `prange`, which
    cannot raise. A table that was used stays in memory until the process ends.

    Parameters
    ----------
    risk, kl, m, N, delta, side, on, log_complexity, table
        As there.
    divergence : {"auto", "dstar", "kl", "best"}
        As there.
    workers : int
        Threads for large arrays, or -1 for every core. Not in a jitted function.

    Examples
    --------
    >>> from transbound_tables.numba import risk_bound
    >>> round(risk_bound(0.2, kl=5, m=250, N=500), 6)
    0.302691
    """
    if type(delta) is not float or delta > 0.5:
        check_delta(delta)  # for its warning, which compiled code cannot give
    has_T = log_complexity is not None
    numbers = risk, kl, m, N, delta, log_complexity if has_T else 0.0
    return BOUNDS.run(numbers, (table, divergence, side, on, has_T), workers)


@overload
def kl_inverse(q: Number, epsilon: Number, *, side: Side = ..., workers: int = ...) -> float: ...
@overload
def kl_inverse(
    q: ArrayLike, epsilon: ArrayLike, *, side: Side = ..., workers: int = ...
) -> Floats: ...
def kl_inverse(q: ArrayLike, epsilon: ArrayLike, *, side: Side = "upper", workers: int = 1) -> Real:
    """`transbound_tables.kl_inverse`, compiled.

    Parameters
    ----------
    q, epsilon, side
        As there.
    workers : int
        Threads for large arrays, or -1 for every core. Not in a jitted function.

    Examples
    --------
    >>> from transbound_tables.numba import kl_inverse
    >>> round(kl_inverse(0.2, 0.05), 12)
    0.343535703486
    """
    return INVERSES.run((q, epsilon), (side,), workers)


jitted.register(log_complexity, jitted.log_complexity)
jitted.register(risk_bound, jitted.risk_bound)
jitted.register(kl_inverse, jitted.kl_inverse)
