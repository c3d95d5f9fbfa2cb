"""How far the answers of two tables of one recipe can lie apart."""

from __future__ import annotations

from typing import Any

import numpy as np

from transbound_tables import Table
from transbound_tables._doorway import Grid, Sheet

_INTERPOLATION_ROUNDING = 2.0**-40  # of both lookups together


def compare(table: Table, other: Table, tolerance: float) -> dict[str, Any]:
    """A bound on the difference at every (m, N), from the stored numbers."""
    _check_comparable(table, other)
    grid, sheets, _ = table._content
    gaps = {
        name: _gaps(grid, name, sheet, other._content.sheets[name])
        for name, sheet in sheets.items()
    }
    largest = max(max(parts.values()) for parts in gaps.values())
    return {
        "against": {"name": other.name, "version": other.version, "digest": other.digest},
        "identical": table.digest == other.digest,
        "differences": gaps,
        "largest_difference": largest,
        "tolerance": tolerance,
        "agrees": largest <= tolerance,
    }


def _check_comparable(table: Table, other: Table) -> None:
    ours, theirs = (
        {**each._content.grid._asdict(), "divergences": each.divergences} for each in (table, other)
    )
    for key in ours:
        if ours[key] != theirs[key]:
            raise ValueError(
                f"the tables come from different recipes: {key} is {ours[key]}, "
                f"against {theirs[key]}"
            )
    for name, sheet in table._content.sheets.items():
        if not np.array_equal(sheet.points, other._content.sheets[name].points):
            raise ValueError("the tables come from different recipes: their extra points differ")


def _gaps(grid: Grid, divergence: str, ours: Sheet, theirs: Sheet) -> dict[str, float]:
    # Interpolation is a weighted mean of the corners, so it moves no further than they do.
    nodes = abs(ours.nodes - theirs.nodes)
    corners = np.max([nodes[:-1, :-1], nodes[:-1, 1:], nodes[1:, :-1], nodes[1:, 1:]], axis=0)
    cells = corners + abs(ours.margins.astype(np.float64) - theirs.margins)
    in_cells = float(cells[grid.used_cells(divergence)].max(initial=0))
    return {
        "dense": float(abs(ours.dense - theirs.dense).max()),
        "cells": in_cells and in_cells + _INTERPOLATION_ROUNDING,
        "extra_points": float(abs(ours.point_values - theirs.point_values).max(initial=0)),
    }
