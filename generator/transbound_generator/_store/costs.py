"""Estimates of time and size, fitted to samples. They steer the work and change no number."""

from __future__ import annotations

import numpy as np

from transbound_tables._doorway import Floats

from .recipe import Recipe


def cell_seconds(divergence: str, recipe: Recipe) -> Floats:
    """For each cell: one new corner, and the mesh of its proof. Zero for unused cells."""
    axis = recipe.grid.axis().astype(float)
    first, width = axis[:-1], np.diff(axis)
    x, y = first[:, None], first
    # The steps of _cells._cut, for a curvature of about 3 / first^2.
    parts = np.clip(np.ceil(width / np.maximum(first * np.sqrt(recipe.tolerance), 1)), 2, width)
    points = np.where(width > 1, parts + 1, 1)
    if divergence == "dstar":
        corner = _value_seconds(divergence, x, 2 * x + y)
        # Along |u - m| the step follows l, which is often far longer than the cell.
        steps = np.ceil(width / np.maximum((x + y) * np.sqrt(3 * recipe.tolerance), 1))
        mesh = points[:, None] * np.minimum(np.maximum(steps + 1, 3), points)
        seconds = 8e-5 + corner * (1 + 0.15 * mesh)
    else:
        corner = _value_seconds(divergence, np.where(x < y, x, x - y), np.maximum(x, y))
        seconds = 8e-5 + corner * (1 + 0.8 * np.outer(points, points))
    return np.where(recipe.grid.used_cells(divergence), seconds, 0.0)


def dense_seconds(divergence: str, recipe: Recipe) -> Floats:
    """For each N from 1 on, all of its m."""
    N = np.arange(1.0, recipe.dense_N + 1)
    return N * _value_seconds(divergence, N / 4, N)


def point_seconds(divergence: str, recipe: Recipe) -> Floats:
    m, N = np.array(recipe.points, float).reshape(-1, 2).T
    # Unlike a corner, a point of kl is spared the long searches: see _kl_sparse.
    return np.minimum(_value_seconds(divergence, m, N), 1e-3)


def file_bytes(recipe: Recipe) -> float:
    """Compressed, a value takes about 3.5 bytes and a margin about 1."""
    cells = sum(int(recipe.grid.used_cells(divergence).sum()) for divergence in recipe.divergences)
    values = len(recipe.divergences) * (recipe.grid.dense_size() + 3 * len(recipe.points))
    return 8000 + len(recipe.to_toml()) + 3.5 * values + 4.5 * cells


def _value_seconds(divergence: str, m: Floats, N: Floats) -> Floats:
    seconds: Floats
    if divergence == "dstar":
        seconds = 3e-6 + 5e-5 * np.log1p(np.minimum(m, N - m) / 3000)
    else:
        # The search over K grows with m until pruning limits it to some multiple of N / m.
        seconds = 4e-5 + np.maximum(m, 1) * N / (2e6 * N + 3e4 * m**2 + 1)
    return seconds
