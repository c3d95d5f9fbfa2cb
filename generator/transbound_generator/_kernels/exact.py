"""ln T at one point, from the kernels."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from transbound_tables._doorway import DIVERGENCES, UNTABULATED, Divergence, arguments

from . import dstar as _dstar
from . import kl_sparse as _kl_sparse

LARGEST_KL_N = 10**12


def exact_log_complexity(
    m: ArrayLike,
    N: ArrayLike,
    *,
    divergence: Divergence = "dstar",
    progress: bool | None = None,
) -> Any:
    """ln T_D(m, N), never below the true value and within 1e-9 of it.

    The first call in a process compiles the kernel, which takes up to about ten seconds.

    Parameters
    ----------
    m, N : int or array_like
        1 <= m <= N. They broadcast. N is at most 1e15 for "dstar", 1e12 for "kl", 1e6 for the
        other names and 200,000 for a callable.
    divergence : {"dstar", "kl", "quadratic", "variation", "triangular"} or callable
        A callable is your own convex D(q, p); docs/paper.md says what it must satisfy, and how
        the 1e-9 grows with N for the divergences without a table.
    progress : bool, optional
        Report long sums on standard error. By default, only on a terminal.

    Examples
    --------
    >>> round(exact_log_complexity(1295, 12959, divergence="kl"), 8)
    1.29060658
    """
    m, N = arguments.check_sizes(m, N)
    if not callable(divergence):
        arguments.check_choice("divergence", divergence, DIVERGENCES + UNTABULATED)
    if divergence not in DIVERGENCES:
        from .convex_sum import convex_log_complexity

        return convex_log_complexity(m, N, divergence, progress)
    assert isinstance(divergence, str)
    if divergence == "kl":
        arguments.check_range("N", N, 1, LARGEST_KL_N, "at most 1e12 for an exact T of 'kl'")
    kernel = KERNELS[divergence]
    if type(m) is int and type(N) is int:
        return kernel(m, N)
    return arguments.broadcast_map(
        lambda ms, Ns: [kernel(int(m), int(N)) for m, N in zip(ms, Ns, strict=True)], m=m, N=N
    )


def _exact_dstar(m: int, N: int) -> float:
    return _dstar.log_complexity(min(m, N - m), max(m, N - m))


# Unchecked, for Python integers 0 <= m <= N.
KERNELS: dict[str, Callable[[int, int], float]] = {
    "dstar": _exact_dstar,
    "kl": _kl_sparse.log_complexity,
}
