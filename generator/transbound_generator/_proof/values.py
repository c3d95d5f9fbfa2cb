"""The numbers that a table stores: exact values, and the margin of each cell."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from transbound_tables.query.format import Grid, bilinear, sizes
from transbound_tables.query.types import Flags, Floats

from .._kernels import kl
from .._kernels.tabulated import KERNELS
from .cells import Span, cell_mesh

# Stored numbers are rounded up to multiples of these, so that the file compresses.
_VALUE_UNIT = 2.0**-32
_MARGIN_UNIT = 2.0**-20
# Covers the rounding of the margin's own arithmetic, and of any reader's interpolation.
_MARGIN_PAD = 2.0**-36
# Corners come from the search that their mesh needs anyway. The digest of the published table
# depends on their last bits, so a faster kernel here would stop a rebuild from reproducing it.
_CORNER_KERNELS = {**KERNELS, "kl": kl.log_complexity}


class Tile(NamedTuple):
    """A rectangle of cells and their corners. NaN marks those that are not used."""

    nodes: Floats
    margins: NDArray[np.float32]
    worst_slack: float  # the most that the table exceeds ln T at any mesh point


def stored_value(divergence: str, m: int, N: int) -> float:
    return _round_up(KERNELS[divergence](m, N), _VALUE_UNIT)


def dense_values(divergence: str, Ns: range) -> Floats:
    """The stretch of the dense triangle for these N."""
    return np.array([stored_value(divergence, m, N) for N in Ns for m in range(1, N + 1)])


def tile_values(
    divergence: str,
    grid: Grid,
    tolerance: float,
    rows: range,
    columns: range,
    wanted: Flags | bool = True,
) -> Tile:
    """The `wanted` cells of `rows` x `columns`. Their margins also hold for any larger corners."""
    axis = grid.axis().tolist()
    xs, ys = axis[rows.start : rows.stop + 1], axis[columns.start : columns.stop + 1]
    used = grid.used_cells(divergence)[rows.start : rows.stop, columns.start : columns.stop]
    nodes = np.full((len(xs), len(ys)), np.nan)
    margins = np.full(used.shape, np.nan, np.float32)
    worst_slack = 0.0
    for i, j in np.argwhere(used & wanted).tolist():
        corners = nodes[i : i + 2, j : j + 2]
        for a, b in np.argwhere(np.isnan(corners)).tolist():
            value = _CORNER_KERNELS[divergence](*sizes(divergence, xs[i + a], ys[j + b]))
            corners[a, b] = _round_up(value, _VALUE_UNIT)
        x, y = (xs[i], xs[i + 1]), (ys[j], ys[j + 1])
        margins[i, j], slack = cell_margin(divergence, x, y, corners, tolerance)
        worst_slack = max(worst_slack, slack)
    return Tile(nodes, margins, worst_slack)


def cell_margin(
    divergence: str, x: Span, y: Span, corners: Floats, tolerance: float
) -> tuple[float, float]:
    """What to add to the interpolation of `corners` to be safe, and the slack that results."""
    mesh = cell_mesh(divergence, x, y, tolerance)
    fx = (np.array(mesh.xs, np.int64)[:, None] - x[0]) / (x[1] - x[0])
    fy = (np.array(mesh.ys, np.int64) - y[0]) / (y[1] - y[0])
    (v00, v01), (v10, v11) = corners
    interpolated = bilinear(v00, v01, v10, v11, *np.broadcast_arrays(fx, fy))
    needed = float((mesh.upper - interpolated).max(initial=0.0)) + _MARGIN_PAD
    if not needed < 1:
        raise ArithmeticError(f"no margin could be proved for {divergence} on the cell {x} x {y}")
    margin = _round_up(needed, _MARGIN_UNIT)
    return margin, float((interpolated - mesh.lower).max()) + margin


def _round_up(value: float, unit: float) -> float:
    return math.ceil(value / unit) * unit
