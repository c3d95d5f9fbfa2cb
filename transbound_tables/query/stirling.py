"""g(n) = n^n e^-n / n!, to a relative error below 16 roundings."""

from __future__ import annotations

import math
from typing import TypeVar

import numpy as np

from .types import Floats

_Real = TypeVar("_Real", float, Floats)

SERIES_FROM = 64
SMALL_G = np.array([n**n / math.factorial(n) * math.exp(-n) for n in range(SERIES_FROM)])


def g_series(n: _Real) -> _Real:
    """Stirling's series, for n >= SERIES_FROM. The generator compiles this same function."""
    t = 1.0 / n
    t2 = t * t
    r = t * (1 / 12 - t2 * (1 / 360 - t2 * (1 / 1260 - t2 * (1 / 1680))))
    # exp(-r), by the series that is exact to rounding for so small an r, and much faster.
    shrink = 1 - r * (1 - r * (1 / 2 - r * (1 / 6 - r * (1 / 24 - r * (1 / 120)))))
    value: _Real = shrink * np.sqrt(t * (0.5 / np.pi))
    return value


def g(n: Floats) -> Floats:
    small = SMALL_G[np.minimum(n, SERIES_FROM - 1).astype(np.intp)]
    return np.where(n < SERIES_FROM, small, g_series(np.maximum(n, SERIES_FROM)))
