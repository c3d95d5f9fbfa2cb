"""Bounds on ln T over a whole cell. See docs/proofs/table.md.

A cell is cut by a mesh that is never stored. Each function gives values at the mesh points whose
piecewise bilinear interpolation is at least ln T at every integer point of the cell.
"""

from __future__ import annotations

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from transbound_tables.query.types import Floats

from .._kernels import dstar, kl

Span = tuple[int, int]  # two neighbouring nodes of the axis

# Each axis may spend this share of the tolerance; the kernel has the rest.
_AXIS_SHARE = 0.4


class Mesh(NamedTuple):
    xs: list[int]
    ys: list[int]
    upper: Floats
    lower: Floats  # at most ln T at each mesh point; only measures the slack


def cell_mesh(divergence: str, x: Span, y: Span, tolerance: float) -> Mesh:
    proofs = {"dstar": _dstar_mesh, "kl": _kl_mesh_in_either_triangle}
    return proofs[divergence](x, y, tolerance)


def dstar_curvatures(s: int, l: int) -> tuple[float, float]:
    """The curvature of dstar: how concave ln T can be in s and in l - s, from (s, l) on."""
    if s == 0:  # only the row s = 0, where T = 1, lies in such a cell
        return 0.0, 0.0
    return 2 / s**2 + 1 / l**2, 1 / l**2


def kl_curvature(s: Span, least_N: int) -> float:
    """The column curvature: how concave S_K can be in m, relative to itself, for m or u in s."""
    z = min(end * (least_N - end) for end in s) / least_N
    return (2.75 + (1 + 3 / least_N) ** 2 / 4) / z**2 if z > 0 else math.inf


def kl_column_cost(sag: float, rise: float) -> float:
    """The column bound: how far ln T can exceed its chord in m, if the ends are within `rise`."""
    return rise**2 / 8 + math.exp(rise) * sag / (1 - sag) if sag < 1 else math.inf


def _dstar_mesh(s: Span, d: Span, tolerance: float) -> Mesh:
    in_s, in_d = dstar_curvatures(s[0], s[0] + d[0])
    ss, ds = _cut(s, _step_for(in_s, tolerance)), _cut(d, _step_for(in_d, tolerance))
    values = np.array([[dstar.log_complexity(s, s + d) for d in ds] for s in ss])
    return Mesh(ss, ds, values + _sag(in_s, ss) + _sag(in_d, ds), values - dstar.EXCESS)


def _kl_mesh_in_either_triangle(x: Span, y: Span, tolerance: float) -> Mesh:
    if x < y:
        return _kl_mesh(kl.M_FIXED, x, y, tolerance)
    us, Ns, upper, lower = _kl_mesh(kl.U_FIXED, y, x, tolerance)
    return Mesh(Ns, us, upper.T, lower.T)


def _kl_mesh(fixed: int, s: Span, N: Span, tolerance: float) -> Mesh:
    """`s` spans m or u, whichever is `fixed` along a row."""
    in_s = kl_curvature(s, N[0])
    ss = _cut(s, _step_for(in_s, tolerance))
    likely = kl.likely_K(max(_labelled(fixed, ss[-1], N[0]), 1), N[0])
    step = _step_for(2 * kl.row_cost(likely, (fixed, ss[-1], N[0], 2)), tolerance)
    while True:
        Ns = _cut(N, step)
        bounds = np.array([_kl_row(fixed, size, Ns, tolerance) for size in ss])
        lower, upper = bounds[..., 0], bounds[..., 1]
        if _longest_step(Ns) == 1 or (upper - lower).max() <= tolerance:
            break
        step = _longest_step(Ns) // 2
    if _longest_step(ss) > 1:
        upper = upper + kl_column_cost(_sag(in_s, ss), np.abs(np.diff(upper, axis=0)).max())
    return Mesh(ss, Ns, upper, lower)


def _kl_row(fixed: int, size: int, Ns: list[int], tolerance: float) -> list[tuple[float, float]]:
    """(lower, upper) at each N. Every point of a row must search the same K, at the same cost."""
    if size == 0:
        return [(0.0, 0.0)] * len(Ns)
    points = [(_labelled(fixed, size, N), N) for N in Ns]
    # The end with the least m / N also has the least m.
    sparsest = points[-1] if fixed == kl.M_FIXED else points[0]
    level = min(kl.likely_level(*points[0]), kl.likely_level(*points[-1])) + tolerance / 8
    last_K, beyond = kl.cut_off(*sparsest, level, Ns[-1] // 2)
    row = (fixed, size, Ns[0], _longest_step(Ns))
    share = (1 - 2 * _AXIS_SHARE) * tolerance
    found = (kl.search(m, N, kl.likely_K(m, N), last_K, row, share) for m, N in points)
    return [(lower, max(upper, beyond)) for lower, upper in found]


def _labelled(fixed: int, size: int, N: int) -> int:
    return size if fixed == kl.M_FIXED else N - size


def _step_for(curvature: float, tolerance: float) -> int:
    return int(math.sqrt(8 * _AXIS_SHARE * tolerance / max(curvature, 1e-30)))


def _cut(span: Span, step: int) -> list[int]:
    """Mesh points at most `step` apart. A cell of width 1 holds its first point only."""
    first, width = span[0], span[1] - span[0]
    if width == 1:
        return [first]
    parts = max(-(-width // max(step, 1)), 2)
    return [first + k * width // parts for k in range(parts + 1)]


def _longest_step(points: list[int]) -> int:
    return max((b - a for a, b in pairwise(points)), default=1)


def _sag(curvature: float, points: list[int]) -> float:
    """The chord bound: how far a function this concave can exceed its chords, at the integers."""
    step = _longest_step(points)
    return curvature * step**2 / 8 if step > 1 else 0.0
