"""Estimates of time and size, fitted to samples. They steer the work and change no number."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from transbound_tables.query.types import Floats

from .recipe import Recipe


def cell_seconds(divergence: str, recipe: Recipe) -> Floats:
    """For each cell: one new corner, and the mesh of its proof. Zero for unused cells."""
    axis = recipe.grid.axis().astype(float)
    first, width = axis[:-1], np.diff(axis)
    # The steps of a cell's mesh, for a curvature of about 3 / first^2.
    parts = np.clip(np.ceil(width / np.maximum(first * np.sqrt(recipe.tolerance), 1)), 2, width)
    points = np.where(width > 1, parts + 1, 1)
    seconds = 8e-5 + _MODELS[divergence].cell(first, width, points, recipe.tolerance)
    return np.where(recipe.grid.used_cells(divergence), seconds, 0.0)


def dense_seconds(divergence: str, recipe: Recipe) -> Floats:
    """For each N from 1 on, all of its m."""
    N = np.arange(1.0, recipe.dense_N + 1)
    return N * _MODELS[divergence].value(N / 4, N)


def point_seconds(divergence: str, recipe: Recipe) -> Floats:
    m, N = np.array(recipe.points, float).reshape(-1, 2).T
    # Unlike a corner, a point of kl is spared the long searches: see _kernels/kl_sparse.py.
    return np.minimum(_MODELS[divergence].value(m, N), 1e-3)


def file_bytes(recipe: Recipe) -> float:
    """Compressed, a value takes about 3.5 bytes and a margin about 1."""
    cells = sum(int(recipe.grid.used_cells(divergence).sum()) for divergence in recipe.divergences)
    values = len(recipe.divergences) * (recipe.grid.dense_size() + 3 * len(recipe.points))
    return 8000 + len(recipe.to_toml()) + 3.5 * values + 4.5 * cells


class _Model(NamedTuple):
    value: Callable[[Floats, Floats], Floats]  # the seconds for ln T at (m, N)
    cell: Callable[[Floats, Floats, Floats, float], Floats]


def _dstar_value(m: Floats, N: Floats) -> Floats:
    return 3e-6 + 5e-5 * np.log1p(np.minimum(m, N - m) / 3000)


def _dstar_cell(first: Floats, width: Floats, points: Floats, tolerance: float) -> Floats:
    x, y = first[:, None], first
    # Along |u - m| the step follows l, which is often far longer than the cell.
    steps = np.ceil(width / np.maximum((x + y) * np.sqrt(3 * tolerance), 1))
    mesh: Floats = points[:, None] * np.minimum(np.maximum(steps + 1, 3), points)
    return _dstar_value(x, 2 * x + y) * (1 + 0.15 * mesh)


def _kl_value(m: Floats, N: Floats) -> Floats:
    # The search over K grows with m until pruning limits it to some multiple of N / m.
    return 4e-5 + np.maximum(m, 1) * N / (2e6 * N + 3e4 * m**2 + 1)


def _kl_cell(first: Floats, width: Floats, points: Floats, tolerance: float) -> Floats:
    x, y = first[:, None], first
    corner = _kl_value(np.where(x < y, x, x - y), np.maximum(x, y))
    return corner * (1 + 0.8 * np.outer(points, points))


_MODELS = {"dstar": _Model(_dstar_value, _dstar_cell), "kl": _Model(_kl_value, _kl_cell)}
