"""ln T, the complexity term of Theorem 5."""

from __future__ import annotations

from typing import TYPE_CHECKING, Generic, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike

from .arguments import broadcast_map, check_choice, check_sizes, lone_entries, shaped_like
from .format import DIVERGENCES, SOURCES, Tabulated
from .table import Table, resolve_table
from .types import Array, Floats, Number, Real, Value

# Larger than an inversion's, as a lookup does little for each call to NumPy. At twice this size,
# malloc in a new process hands the temporaries back to the system after every chunk.
_CHUNK = 32768


if TYPE_CHECKING:  # Python 3.10 has no generic named tuple
    from typing_extensions import TypeVar

    _Source = TypeVar("_Source", covariant=True, default=str | Array)

    class Lookup(NamedTuple, Generic[Value, _Source]):
        """An upper bound on ln T, and where it came from."""

        log_complexity: Value
        source: _Source
else:

    class Lookup(NamedTuple):
        """An upper bound on ln T, and where it came from."""

        log_complexity: Real
        source: str | Array


@overload
def log_complexity(
    m: Number, N: Number, *, divergence: Tabulated = ..., table: Table | None = ...
) -> float: ...
@overload
def log_complexity(
    m: ArrayLike, N: ArrayLike, *, divergence: Tabulated = ..., table: Table | None = ...
) -> Floats: ...
def log_complexity(
    m: ArrayLike, N: ArrayLike, *, divergence: Tabulated = "dstar", table: Table | None = None
) -> Real:
    """ln T_D(m, N), never below the true value.

    Parameters
    ----------
    m, N : int or array_like
        Labelled examples and all examples, 1 <= m <= N <= 1e15. They broadcast.
    divergence : {"dstar", "kl"}
        The D of Theorem 5.
    table : Table, optional
        The published table by default.

    Returns
    -------
    float or ndarray

    Examples
    --------
    >>> import transbound_tables as tt
    >>> round(tt.log_complexity(250, 500), 6)
    4.683934
    """
    check_choice("divergence", divergence, DIVERGENCES)
    m, N = check_sizes(m, N)
    table = resolve_table(table)
    if type(m) is int and type(N) is int:
        return table._lookup_one(divergence, m, N)[0]
    if lone := lone_entries(m, N):
        return shaped_like(table._lookup_one(divergence, *map(int, lone))[0], m, N)
    return broadcast_map(
        lambda m, N: table._lookup_many(divergence, m, N)[0], np.float64, _CHUNK, m=m, N=N
    )


@overload
def lookup(
    m: Number, N: Number, *, divergence: Tabulated = ..., table: Table | None = ...
) -> Lookup[float, str]: ...
@overload
def lookup(
    m: ArrayLike, N: ArrayLike, *, divergence: Tabulated = ..., table: Table | None = ...
) -> Lookup[Floats, Array]: ...
def lookup(
    m: ArrayLike, N: ArrayLike, *, divergence: Tabulated = "dstar", table: Table | None = None
) -> Lookup:
    """`log_complexity`, with the source of each value.

    Parameters
    ----------
    m, N, divergence, table
        As for `log_complexity`.

    Returns
    -------
    Lookup
        `.log_complexity`, and `.source`: "exact" or "interpolated" from the table, and
        "theorem6", "finite_sum", "corollary4" or "kl_ceiling" outside it. Arrays give arrays.

    Examples
    --------
    >>> import transbound_tables as tt
    >>> tt.lookup(251, 503).source
    'interpolated'
    """
    check_choice("divergence", divergence, DIVERGENCES)
    m, N = check_sizes(m, N)
    return look_up(resolve_table(table), divergence, m, N)


def look_up(table: Table, divergence: str, m: Real, N: Real) -> Lookup:
    """`lookup` for checked arguments."""
    if type(m) is int and type(N) is int:
        value, source = table._lookup_one(divergence, m, N)
        return Lookup(value, SOURCES[source])
    chunks = [np.empty(0, np.uint8)]

    def keeping_sources(m: Floats, N: Floats) -> Floats:
        values, sources = table._lookup_many(divergence, m, N)
        chunks.append(sources)
        return values

    values = broadcast_map(keeping_sources, np.float64, _CHUNK, m=m, N=N)
    sources = np.concatenate(chunks).reshape(np.shape(values))
    return Lookup(values, np.array(SOURCES)[sources])
