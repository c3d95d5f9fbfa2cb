"""The kernel of each divergence that a table can hold."""

from __future__ import annotations

from collections.abc import Callable

from . import dstar, kl_sparse


def _exact_dstar(m: int, N: int) -> float:
    return dstar.log_complexity(min(m, N - m), max(m, N - m))


# Unchecked, for Python integers 0 <= m <= N.
KERNELS: dict[str, Callable[[int, int], float]] = {
    "dstar": _exact_dstar,
    "kl": kl_sparse.log_complexity,
}
