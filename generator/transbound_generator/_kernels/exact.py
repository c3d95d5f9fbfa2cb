"""ln T at one point, from the kernels."""

from __future__ import annotations

from typing import overload

from numpy.typing import ArrayLike

from transbound_tables.pacbayes.paper_bounds import UNTABULATED
from transbound_tables.query import arguments
from transbound_tables.query.types import Floats, Number

from .._support.sizes import LARGEST_EXACT_N, power_of_ten
from .tabulated import KERNELS
from .types import Counts, Divergence


@overload
def exact_log_complexity(
    m: Number, N: Number, *, divergence: Divergence = ..., progress: bool | None = ...
) -> float: ...
@overload
def exact_log_complexity(
    m: Counts, N: Number | Counts, *, divergence: Divergence = ..., progress: bool | None = ...
) -> Floats: ...
@overload
def exact_log_complexity(
    m: Number, N: Counts, *, divergence: Divergence = ..., progress: bool | None = ...
) -> Floats: ...
@overload
def exact_log_complexity(
    m: ArrayLike, N: ArrayLike, *, divergence: Divergence = ..., progress: bool | None = ...
) -> float | Floats: ...
def exact_log_complexity(
    m: ArrayLike,
    N: ArrayLike,
    *,
    divergence: Divergence = "dstar",
    progress: bool | None = None,
) -> float | Floats:
    """ln T_D(m, N), never below the true value and within 1e-9 of it.

    The very first call compiles the kernel, in up to about ten seconds. Later processes load it
    from the user's cache folder, or from NUMBA_CACHE_DIR if that is set.

    Parameters
    ----------
    m, N : int or array_like
        1 <= m <= N. They broadcast. N is at most 1e15 for "dstar", 1e12 for "kl", 1e6 for the
        other names and 200,000 for a callable.
    divergence : {"dstar", "kl", "quadratic", "variation", "triangular"} or callable
        A callable is your own convex D(q, p); docs/reference/paper.md says what it must satisfy,
        and how the 1e-9 grows with N for the divergences without a table.
    progress : bool, optional
        Report long sums on standard error. By default, only on a terminal.

    Examples
    --------
    >>> from transbound_generator import exact_log_complexity
    >>> round(exact_log_complexity(1295, 12959, divergence="kl"), 8)
    1.29060658
    """
    m, N = arguments.check_sizes(m, N)
    if not callable(divergence):
        arguments.check_choice("divergence", divergence, (*KERNELS, *UNTABULATED))
    if callable(divergence) or divergence not in KERNELS:
        from .convex_sum import convex_log_complexity

        return convex_log_complexity(m, N, divergence, progress)
    kernel, largest = KERNELS[divergence], LARGEST_EXACT_N[divergence]
    if type(m) is int and type(N) is int and largest >= N:
        return kernel(m, N)
    requirement = f"at most {power_of_ten(largest)} for an exact T of {divergence!r}"
    arguments.check_range("N", N, 1, largest, requirement)
    values: float | Floats = arguments.broadcast_map(
        lambda ms, Ns: [kernel(int(m), int(N)) for m, N in zip(ms, Ns, strict=True)], m=m, N=N
    )
    return values
