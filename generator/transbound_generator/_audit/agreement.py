"""How far the answers of two tables can lie apart, where they overlap."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from transbound_tables import Table
from transbound_tables.query.format import Grid, Sheet

_INTERPOLATION_ROUNDING = 2.0**-40  # of both lookups together


class Agreement(NamedTuple):
    against: dict[str, str]  # the other table's name, version and digest
    identical: bool
    max_N: int  # of the overlap
    left_out: list[str]  # what is not compared, because the two do not store it alike
    differences: dict[str, dict[str, float]]  # for each divergence, and each part of its sheet
    largest_difference: float
    tolerance: float
    agrees: bool


class _Stored(NamedTuple):
    grid: Grid
    sheet: Sheet


def measure_agreement(table: Table, other: Table, tolerance: float) -> Agreement:
    """A bound on the difference at every (m, N) that is not left out, from the stored numbers."""
    ours, theirs = table._content, other._content
    differences = {
        name: _gaps(name, _Stored(ours.grid, sheet), _Stored(theirs.grid, theirs.sheets[name]))
        for name, sheet in ours.sheets.items()
        if name in theirs.sheets
    }
    if not differences:
        raise ValueError(
            f"the tables have no divergence in common: {', '.join(table.divergences)} against "
            f"{', '.join(other.divergences)}"
        )
    largest = max(max(parts.values()) for parts in differences.values())
    return Agreement(
        against={"name": other.name, "version": other.version, "digest": other.digest},
        identical=table.digest == other.digest,
        max_N=min(table.max_N, other.max_N),
        left_out=list(_left_out(table, other)),
        differences=differences,
        largest_difference=largest,
        tolerance=tolerance,
        agrees=largest <= tolerance,
    )


def _left_out(table: Table, other: Table) -> Iterator[str]:
    ours, theirs = table._content, other._content
    for name in sorted(ours.sheets.keys() ^ theirs.sheets.keys()):
        yield f"{name}, which only one table has"
    max_N = min(table.max_N, other.max_N)
    if table.max_N != other.max_N:
        yield f"N > {max_N:,}, which only one table covers"
    low, high = sorted(min(each.grid.dense_N, max_N) for each in (ours, theirs))
    if low < high:
        yield f"{low:,} < N <= {high:,}, where only one table is exact"
    if high < max_N and ours.grid.nodes_per_octave != theirs.grid.nodes_per_octave:
        yield "all but the shared nodes of the two grids, whose nodes_per_octave differ"
    shared = ours.sheets.keys() & theirs.sheets.keys()
    if any(_points(ours.sheets[d]).keys() != _points(theirs.sheets[d]).keys() for d in shared):
        yield "the extra points that only one table lists"


def _gaps(divergence: str, ours: _Stored, theirs: _Stored) -> dict[str, float]:
    count = min(ours.grid.dense_size(), theirs.grid.dense_size())
    points, others = _points(ours.sheet), _points(theirs.sheet)
    at_points = [abs(points[point] - others[point]) for point in points.keys() & others.keys()]
    return {
        "dense": float(abs(ours.sheet.dense[:count] - theirs.sheet.dense[:count]).max()),
        "cells": _gap_in_cells(divergence, ours, theirs),
        "extra_points": max(at_points, default=0.0),
    }


def _gap_in_cells(divergence: str, ours: _Stored, theirs: _Stored) -> float:
    _, i, j = np.intersect1d(ours.grid.axis(), theirs.grid.axis(), return_indices=True)
    nodes = abs(ours.sheet.nodes[np.ix_(i, i)] - theirs.sheet.nodes[np.ix_(j, j)])
    if ours.grid.nodes_per_octave != theirs.grid.nodes_per_octave:
        return float(nodes[~np.isnan(nodes)].max(initial=0))  # NaN marks an unused node
    # One axis now begins with the other. Interpolation is a weighted mean of the corners, so it
    # moves no further than they do.
    shared = np.s_[: len(i) - 1, : len(i) - 1]
    corners = np.max([nodes[:-1, :-1], nodes[:-1, 1:], nodes[1:, :-1], nodes[1:, 1:]], axis=0)
    margins = abs(ours.sheet.margins[shared].astype(np.float64) - theirs.sheet.margins[shared])
    used = ours.grid.used_cells(divergence)[shared] & theirs.grid.used_cells(divergence)[shared]
    gap = float((corners + margins)[used].max(initial=0))
    return gap and gap + _INTERPOLATION_ROUNDING


def _points(sheet: Sheet) -> dict[tuple[int, ...], float]:
    return dict(zip(map(tuple, sheet.points.tolist()), sheet.point_values.tolist(), strict=True))
