"""Cutting a recipe into blocks of about equal cost, whatever the number of workers."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from transbound_tables.query.format import dense_index
from transbound_tables.query.types import Flags, Floats

from .costs import cell_seconds, dense_seconds, point_seconds
from .extension import Base, starting_sheet
from .limits import check_seconds
from .recipe import Recipe

# Enough blocks to keep a thousand workers busy, yet each far dearer than a Dask task (2 ms) and
# cheap enough to lose.
_USUAL_COUNT = 2048
_BLOCK_SECONDS = (0.25, 30.0)


class Block(NamedTuple):
    """`rows` counts N - 1 for "dense", the recipe's points for "points", and x for "cells"."""

    divergence: str
    part: str
    rows: range
    columns: range
    seconds: float  # estimated

    @property
    def name(self) -> str:
        spans = (self.rows, self.columns) if self.part == "cells" else (self.rows,)
        return "-".join([self.divergence, self.part, *(f"{s.start}-{s.stop}" for s in spans)])


class Plan:
    """The blocks of a recipe, less what `base` holds. They are made afresh on each pass."""

    def __init__(
        self, recipe: Recipe, block_seconds: float | None = None, base: Base | None = None
    ) -> None:
        if block_seconds is not None:
            check_seconds("block_seconds", block_seconds)
        self.recipe, self.base = recipe, base
        self._costs: dict[tuple[str, str], Floats] = {}
        # kl first: its costs are the less certain, and a surprise matters least at the start.
        for divergence in reversed(recipe.divergences):
            for part, costs in _missing_costs(divergence, recipe, base).items():
                self._costs[divergence, part] = costs
        self.seconds = float(sum(costs.sum() for costs in self._costs.values()))
        usual = float(np.clip(self.seconds / _USUAL_COUNT, *_BLOCK_SECONDS))
        self._block_seconds = block_seconds or usual
        self.count = sum(1 for _ in self)

    def __iter__(self) -> Iterator[Block]:
        for (divergence, part), costs in self._costs.items():
            first = int(costs.any(axis=1).argmax()) if costs.size else 0
            rows, columns = range(first, len(costs)), range(costs.shape[1])
            for piece in _split(costs, rows, columns, self._block_seconds):
                yield Block(divergence, part, *piece)

    def wanted(self, block: Block) -> Flags:
        """Marks what is to be computed in the block's rectangle. In a dense one that is all."""
        return self._costs[block.divergence, block.part][np.ix_(block.rows, block.columns)] > 0


def _missing_costs(divergence: str, recipe: Recipe, base: Base | None) -> dict[str, Floats]:
    known = starting_sheet(divergence, recipe, base)
    rows = known.dense[dense_index(np.array(1), np.arange(1, recipe.dense_N + 1, dtype=np.int64))]
    return {
        "points": (point_seconds(divergence, recipe) * np.isnan(known.point_values))[:, None],
        "cells": cell_seconds(divergence, recipe) * np.isnan(known.margins),
        "dense": (dense_seconds(divergence, recipe) * np.isnan(rows))[:, None],
    }


def _split(
    costs: Floats, rows: range, columns: range, target: float
) -> Iterator[tuple[range, range, float]]:
    """Rectangles that cost about `target`. Near-squares share the fewest corners."""
    inside = costs[rows.start : rows.stop, columns.start : columns.stop]
    total = float(inside.sum())
    if total == 0:
        return
    pieces = round(min(total / target, inside.size))
    if pieces <= 1:
        yield rows, columns, total
        return
    by_rows = len(rows) >= len(columns)
    running = inside.sum(axis=int(by_rows)).cumsum()[:-1]
    cut = 1 + int(np.abs(running - total * (pieces // 2) / pieces).argmin())
    for half in (slice(cut), slice(cut, None)):
        spans = (rows[half], columns) if by_rows else (rows, columns[half])
        yield from _split(costs, *spans, target)
