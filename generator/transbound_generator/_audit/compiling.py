"""How the oracle is compiled. It shares with the kernels only the cache on disk."""

from __future__ import annotations

from collections.abc import Callable

from .._support.cache import Parameters, Result, cached_jit
from .._support.sources import source_digest

# Every file that compiled code can take a function or a constant from.
SOURCES = (
    "transbound_generator/_audit",
    "transbound_generator/_support/cache.py",
)
_DIGEST = source_digest(SOURCES)


def jit(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    return cached_jit(function, _DIGEST)


def jit_in_any_order(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """For sums of positive products, whose error bound holds if they are reordered or fused."""
    return cached_jit(function, _DIGEST, fastmath={"reassoc", "contract"})
