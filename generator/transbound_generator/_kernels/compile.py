"""How the kernels are compiled, and the compiled g(n) that they share."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np

from transbound_tables._doorway import SERIES_FROM, SMALL_G, g_series, stirling

Function = TypeVar("Function", bound=Callable[..., Any])


def _source_digest() -> str:
    sources = [*sorted(Path(__file__).parent.glob("*.py")), Path(stirling.__file__)]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]


# numba's disk cache races on NFS, so it is used only where NUMBA_CACHE_DIR asks for it.
_CACHE_TAG = _source_digest() if os.environ.get("NUMBA_CACHE_DIR") else None


def compiled(function: Function) -> Function:
    """Compile without fastmath, so that every operation rounds as the proof assumes."""
    if _CACHE_TAG:
        # numba files its cache under this name, and would miss a change in a callee's source.
        function.__qualname__ += f"_{_CACHE_TAG}"
    decorate = numba.njit(nogil=True, cache=bool(_CACHE_TAG), error_model="numpy")
    return cast(Function, decorate(function))


g_large: Callable[[float], float] = compiled(g_series)
_TABULATED = 4096
_G = np.array([*SMALL_G, *(g_series(float(n)) for n in range(SERIES_FROM, _TABULATED))])


@compiled
def g(n: int) -> float:
    """n^n e^-n / n!"""
    value: float = _G[n] if n < _TABULATED else g_large(1.0 * n)
    return value
