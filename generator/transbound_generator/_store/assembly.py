"""From shards to the content of a table, the same whatever computed them and in whatever order."""

from __future__ import annotations

import json
from collections import defaultdict
from importlib import metadata

import h5py
import numpy as np

from transbound_tables import __version__
from transbound_tables.query.format import Content, Provenance, Sheet, dense_index, sheet_layout
from transbound_tables.query.types import Array

from .blocks import Block, Plan
from .recipe import Recipe
from .shards import Shards


def assemble(recipe: Recipe, plan: Plan, shards: Shards) -> Content:
    sheets = {divergence: _blank_sheet(recipe) for divergence in recipe.divergences}
    worst_slack = dict.fromkeys(recipe.divergences, 0.0)
    workers_software = defaultdict(set)
    for block in plan:
        shard = shards.load(block.name)
        if shard is None:
            raise RuntimeError(f"the shard {block.name} was damaged or removed during the build")
        _place(block, shard.arrays, sheets[block.divergence])
        slack = float(shard.arrays.get("worst_slack", 0.0))
        worst_slack[block.divergence] = max(worst_slack[block.divergence], slack)
        for package, version in shard.software.items():
            workers_software[package].add(version)
    for sheet in sheets.values():
        for array in (sheet.nodes, sheet.margins):
            array[np.isnan(array)] = np.nan  # NaN has many bit patterns
    software = {
        "transbound-tables": __version__,
        **{package: ", ".join(sorted(found)) for package, found in workers_software.items()},
        "distributed": metadata.version("distributed"),
        "h5py": h5py.version.version,
        "hdf5": h5py.version.hdf5_version,
    }
    texts = recipe.to_toml(), json.dumps(software), json.dumps(worst_slack)
    return Content(recipe.grid, sheets, Provenance(recipe.name, recipe.version, *texts))


def _blank_sheet(recipe: Recipe) -> Sheet:
    layout = sheet_layout(recipe.grid, len(recipe.points))
    dtype, shape = layout.pop("points")
    blanks = {key: np.full(shape, np.nan, dtype) for key, (dtype, shape) in layout.items()}
    return Sheet(points=np.array(recipe.points, dtype).reshape(shape), **blanks)


def _place(block: Block, arrays: dict[str, Array], sheet: Sheet) -> None:
    i, last_i = block.rows.start, block.rows.stop
    j, last_j = block.columns.start, block.columns.stop
    if block.part == "dense":
        sheet.dense[dense_index(1, i + 1) : dense_index(1, last_i + 1)] = arrays["values"]
    elif block.part == "points":
        sheet.point_values[i:last_i] = arrays["values"]
    else:
        sheet.margins[i:last_i, j:last_j] = arrays["margins"]
        # Neighbours share corners. Unlike machines may differ in a last bit, and each margin
        # also holds for larger corners.
        nodes = sheet.nodes[i : last_i + 1, j : last_j + 1]
        np.fmax(nodes, arrays["nodes"], out=nodes)
