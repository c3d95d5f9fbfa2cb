"""From shards to the content of a table, the same whatever computed them and in whatever order."""

from __future__ import annotations

import dataclasses
import json
from collections import defaultdict
from importlib import metadata

import h5py
import numpy as np

from transbound_tables import Table, __version__
from transbound_tables.query.format import Content, Provenance, Sheet, content_digest, dense_index
from transbound_tables.query.reader import poses_as_published
from transbound_tables.query.types import Array, Flags

from .blocks import Block, Plan
from .extension import starting_sheet
from .recipe import Recipe
from .shards import Shards


def assemble(plan: Plan, shards: Shards) -> Content:
    recipe, base = plan.recipe, plan.base
    sheets = {name: starting_sheet(name, recipe, base) for name in recipe.divergences}
    worst_slack = {name: base.worst_slack(name, recipe) if base else 0.0 for name in sheets}
    workers_software: dict[str, set[str]] = defaultdict(set)
    for package in ("python", "numpy", "numba"):
        if base and package in base.software:
            workers_software[package].update(base.software[package].split(", "))
    for block in plan:
        shard = shards.load(block.name)
        if shard is None:
            raise RuntimeError(f"the shard {block.name} was damaged or removed during the build")
        _place(block, plan.wanted(block), shard.arrays, sheets[block.divergence])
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
    if poses_as_published(recipe.name, recipe.version, content_digest(recipe.grid, sheets)):
        raise ValueError(
            f"{_taken(recipe)}, and this one differs from it, if only in last bits. Run the same "
            f"build with another --name or --version, and it will use the blocks in {shards.folder}"
        )
    lineage = base.lineage() if base else ""
    texts = lineage + recipe.to_toml(), json.dumps(software), json.dumps(worst_slack)
    return Content(recipe.grid, sheets, Provenance(recipe.name, recipe.version, *texts))


def check_name(recipe: Recipe) -> None:
    """Refuse at once a recipe that cannot give the table that it is named as."""
    if poses_as_published(recipe.name, recipe.version, digest=""):
        published = Recipe.from_toml(Table.open().info()["recipe"])
        if dataclasses.replace(recipe, name=published.name, version=published.version) != published:
            raise ValueError(
                f"{_taken(recipe)}, and its recipe differs; choose another --name or --version"
            )


def _taken(recipe: Recipe) -> str:
    return f"{recipe.name!r}, version {recipe.version!r}, is how the published table is cited"


def _place(block: Block, wanted: Flags, arrays: dict[str, Array], sheet: Sheet) -> None:
    i, last_i = block.rows.start, block.rows.stop
    j, last_j = block.columns.start, block.columns.stop
    if block.part == "dense":
        sheet.dense[dense_index(1, i + 1) : dense_index(1, last_i + 1)] = arrays["values"]
    elif block.part == "points":
        sheet.point_values[i:last_i][wanted[:, 0]] = arrays["values"]
    else:
        sheet.margins[i:last_i, j:last_j][wanted] = arrays["margins"][wanted]
        # Neighbours share corners, inherited ones too. Unlike machines may differ in a last
        # bit, and each margin also holds for larger corners.
        nodes = sheet.nodes[i : last_i + 1, j : last_j + 1]
        np.fmax(nodes, arrays["nodes"], out=nodes)
