"""Seeded (m, N), aimed where a table is most likely to be wrong."""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Iterator

import numpy as np

from transbound_tables.query.format import Grid, sizes

Point = tuple[int, int]

_AIMS = ("corner", "beside a corner", "centre", "ridge", "corner", "inside", "end", "centre")
_SYMMETRIC = {"dstar": True, "kl": False}  # whether one cell serves both m and N - m
_TRIES = 20  # draws per sample asked for; a small table has too few points to go on for ever


def sample_points(grid: Grid, divergence: str, above_N: int, count: int, seed: int) -> list[Point]:
    """Up to `count` different (m, N) with m < N and above_N < N <= max_N."""
    if above_N >= grid.max_N or not count:
        return []
    draws = _draws(grid, divergence, above_N, random.Random(f"{seed} {divergence}"))
    points: dict[Point, None] = {}
    for m, N in itertools.islice(draws, _TRIES * count):
        if 1 <= m < N and above_N < N <= grid.max_N:
            points[m, N] = None
            if len(points) == count:
                break
    return list(points)


def _draws(grid: Grid, divergence: str, above_N: int, rng: random.Random) -> Iterator[Point]:
    axis = grid.axis().tolist()
    # Cells wholly below above_N are left out, by treating that part as if it were dense.
    cells = np.argwhere(grid._replace(dense_N=above_N).used_cells(divergence)).tolist()
    # No aim comes back to a cell before it has been to every other.
    tours = {aim: itertools.cycle(rng.sample(cells, len(cells))) for aim in dict.fromkeys(_AIMS)}
    for aim in itertools.cycle(_AIMS):
        if aim in ("ridge", "end"):
            N = _any_N(above_N, grid.max_N, rng)
            near = int(2 ** rng.uniform(0, 4))
            m = N // 2 + 1 - near if aim == "ridge" else near
            yield rng.choice((m, N - m)), N
        else:
            x, y = (_coordinate(aim, axis[i], axis[i + 1], rng) for i in next(tours[aim]))
            m, N = sizes(divergence, x, y)
            yield (rng.choice((m, N - m)) if _SYMMETRIC[divergence] else m), N


def _coordinate(aim: str, low: int, high: int, rng: random.Random) -> int:
    if aim == "corner":
        return low
    if aim == "beside a corner":
        return rng.choice((low, low + 1, high - 1))
    return (low + high) // 2 if aim == "centre" else rng.randrange(low, high)


def _any_N(above_N: int, max_N: int, rng: random.Random) -> int:
    """Spread evenly in ln N, with a share at both ends of the range."""
    if rng.random() < 0.05:
        return rng.choice((above_N + 1, max_N))
    return round(math.exp(rng.uniform(math.log(above_N + 1), math.log(max_N))))
