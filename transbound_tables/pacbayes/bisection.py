"""Bisection of many intervals at once, over integers or floats."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ..query.types import Flags

Point = TypeVar("Point", np.int64, np.float64)


def halfway(inside: NDArray[Point], outside: NDArray[Point]) -> NDArray[Point]:
    middle = (
        inside + (outside - inside) // 2 if inside.dtype.kind == "i" else (inside + outside) / 2
    )
    return np.asarray(middle, inside.dtype)


def bisect(
    is_outside: Callable[[NDArray[Point], Flags], Flags],
    inside: NDArray[Point],
    outside: NDArray[Point],
    *,
    steps: int = 64,
    middle: Callable[[NDArray[Point], NDArray[Point]], NDArray[Point]] = halfway,
) -> tuple[NDArray[Point], NDArray[Point]]:
    """Bring each pair of ends together, in either order. An end moves only to a tested point.

    `is_outside(points, active)` answers for `points[active]` alone; the other entries of `points`
    are inside ends. Integers end as neighbours.
    """
    for _ in range(steps):
        points = middle(inside, outside)
        active = np.asarray((points != inside) & (points != outside))
        if not active.any():
            break
        over = np.zeros(active.shape, bool)
        over[active] = is_outside(np.where(active, points, inside), active)
        inside, outside = np.where(active & ~over, points, inside), np.where(over, points, outside)
    return inside, outside
