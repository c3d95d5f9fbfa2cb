"""A table as one flat array, and reading ln T off it in compiled code."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..query import closed_forms, format
from ..query.closed_forms import THEOREM6_FROM, log_corollary4, log_kl_ceiling, log_theorem6
from ..query.format import DIVERGENCES, bilinear, dense_index
from ..query.stirling import SERIES_FROM, SMALL_G, g_series
from ..query.table import Table, resolve_table
from ..query.types import Floats
from .operations import as_float, as_int, bits, inlined, jitable, minimum, share

share(bilinear, format._linear, dense_index, g_series)
share(log_corollary4, log_kl_ceiling, log_theorem6)

DSTAR, KL = map(DIVERGENCES.index, ("dstar", "kl"))

# The array starts with one header for each divergence. Its last three fields are offsets.
MAX_N, DENSE_N, STEPS, ROW, POINT_COUNT, DENSE, NODES, POINTS = range(_HEADER := 8)

# Compiled code holds their addresses, so they are never freed.
_packed: dict[str, Floats] = {}


def packed(table: Table | None) -> Floats:
    table = resolve_table(table)
    if (data := _packed.get(table.digest)) is None:
        data = _packed.setdefault(table.digest, _pack(table))
    return data


def _pack(table: Table) -> Floats:
    grid, sheets, _ = table._content
    headers = np.zeros((len(DIVERGENCES), _HEADER))  # a divergence that is absent has max_N = 0
    headers[:, STEPS] = grid.nodes_per_octave
    parts = [headers.ravel()]
    for name, sheet in sheets.items():
        header = headers[DIVERGENCES.index(name)]
        header[:DENSE] = *grid, 2 * len(sheet.nodes), len(sheet.points)
        # A margin lies beside its node, which saves a cache miss.
        nodes = np.dstack([sheet.nodes, np.pad(sheet.margins, (0, 1))])
        points = np.column_stack([sheet.points, sheet.point_values])
        for field, part in ((DENSE, sheet.dense), (NODES, nodes), (POINTS, points)):
            header[field] = sum(map(len, parts))
            parts.append(part.ravel())
    data = np.concatenate(parts, dtype=np.float64)
    data.flags.writeable = False
    return data


@jitable
def look_up(
    b: Any, data: Floats, divergence: int, m: Floats, N: Floats, log_T: Floats, count: int
) -> None:
    """Fill log_T[:count], for checked sizes. `b` lends its columns."""
    at = divergence * _HEADER
    max_N, dense_N, steps = data[at + MAX_N], data[at + DENSE_N], data[at + STEPS]
    dense, nodes, row = int(data[at + DENSE]), int(data[at + NODES]), np.uint32(data[at + ROW])
    low_bits = 52 + 1023 - (bits(steps) >> 52)
    # First the arithmetic, so that the loop that waits for memory is short, and its waits overlap.
    for n in range(count):
        first, second = _coordinates(divergence, m[n], N[n])
        i, b.fx[n] = _locate(first, steps, low_bits)
        j, b.fy[n] = _locate(second, steps, low_bits)
        b.corner[n] = nodes + i * int(row) + 2 * j
    for n in range(count):
        if m[n] == N[n]:
            log_T[n] = 0.0
        elif N[n] > max_N:
            log_T[n] = _beyond_table(divergence, m[n], N[n])
        elif N[n] <= dense_N:
            log_T[n] = data[dense + dense_index(int(m[n]), int(N[n]))]
        else:
            near, far, fx, fy = b.corner[n], b.corner[n] + row, b.fx[n], b.fy[n]
            between = bilinear(data[near], data[near + 2], data[far], data[far + 2], fx, fy)
            log_T[n] = data[near] if fx + fy == 0 else between + data[near + 1]
    if data[at + POINT_COUNT]:
        start, points = int(data[at + POINTS]), int(data[at + POINT_COUNT])
        for n in range(count):
            found = _find_point(data, start, points, m[n], N[n])
            if found and m[n] < N[n]:
                log_T[n] = data[found + 2]


@inlined
def _coordinates(divergence: int, m: float, N: float) -> tuple[float, float]:
    u = N - m
    if divergence == DSTAR:
        return minimum(m, u), abs(u - m)
    mostly_labelled = 1.0 * (m > u)
    return m + mostly_labelled * u, N - mostly_labelled * m


@inlined
def _locate(x: float, steps: float, low_bits: int) -> tuple[int, float]:
    """The cell of x, which its leading bits name, and the fraction of it that the others are."""
    cell = ((bits(x) - bits(steps)) >> low_bits) + as_int(steps)
    fraction = as_float(bits(x) & ((1 << low_bits) - 1)) * (steps * 2.0**-52)
    return (as_int(x) if x < steps else cell), fraction


@inlined
def _find_point(data: Floats, start: int, count: int, m: float, N: float) -> int:
    """The offset of the row (m, N, ln T) among rows sorted by N and then m, or 0."""
    low, high = 0, count
    while low < high:
        middle = (low + high) // 2
        row = start + 3 * middle
        if data[row] == m and data[row + 1] == N:
            return row
        if data[row + 1] < N or (data[row + 1] == N and data[row] < m):
            low = middle + 1
        else:
            high = middle
    return 0


@jitable
def _beyond_table(divergence: int, m: float, N: float) -> Any:
    if divergence == KL:
        return minimum(log_corollary4(m), log_kl_ceiling(m, N))
    s = minimum(m, N - m)
    return log_theorem6(m, N) if s >= THEOREM6_FROM else _log_finite_sum(s, N)


@inlined
def _log_finite_sum(s: float, N: float) -> float:
    l, total = N - s, 0.0
    for j in range(int(s) + 1):
        total += _g(1.0 * j) ** 2 * _g(s - j) * _g(l - j)
    return math.log(total * _g(N) / (_g(s) * _g(l)) ** 2) + closed_forms._LOG_PAD


@jitable
def _g(n: float) -> float:
    return SMALL_G[int(n)] if n < SERIES_FROM else g_series(n)
