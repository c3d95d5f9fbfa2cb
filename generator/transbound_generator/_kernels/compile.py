"""How the kernels are compiled, and the compiled g(n) that they share."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from transbound_tables.query.stirling import SERIES_FROM, SMALL_G, g_series

from .._support.cache import Parameters, Result, cached_jit
from .._support.sources import source_digest

# Every file that compiled code can take a function or a constant from.
SOURCES = (
    "transbound_generator/_kernels",
    "transbound_generator/_support/cache.py",
    "transbound_tables/query/stirling.py",
)
_DIGEST = source_digest(SOURCES)


def compiled(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Compile without fastmath, so that every operation rounds as the proof assumes."""
    return cached_jit(function, _DIGEST)


g_large: Callable[[float], float] = compiled(g_series)
_TABULATED = 4096
_G = np.array([*SMALL_G, *(g_series(float(n)) for n in range(SERIES_FROM, _TABULATED))])


@compiled
def g(n: int) -> float:
    """n^n e^-n / n!"""
    value: float = _G[n] if n < _TABULATED else g_large(1.0 * n)
    return value
