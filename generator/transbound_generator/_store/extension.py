"""What a new table takes over from the one it extends. See docs/proofs/table.md."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping

import numpy as np

from transbound_tables import Table
from transbound_tables.query.format import Sheet, provenance_digest, sheet_layout
from transbound_tables.query.reader import poses_as_published

from .recipe import Recipe

# These prove each cell whole, even past max_N, which the format does not promise; and they give
# the bits that this release does. A release that changes either must drop the earlier ones.
_RELEASES = ("1.0.0", "1.1.0", "2.0.0")
_LINEAGE = "# extends "


class Base:
    """A table to extend."""

    def __init__(self, source: Table | str | os.PathLike[str]) -> None:
        if not isinstance(source, Table):
            source = Table.open(None if source == "published" else source)
        self.grid, self._sheets, self._provenance = source._content
        self._digest = source.digest
        try:
            self.recipe = Recipe.from_toml(self._provenance.recipe)
            self.software = {k: str(v) for k, v in json.loads(self._provenance.software).items()}
            slack = json.loads(self._provenance.worst_slack)
            self._worst_slack = {name: float(slack[name]) for name in self._sheets}
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            raise ValueError(
                f"cannot extend {source!r}: its provenance is unreadable ({error})"
            ) from None
        if (release := self.software.get("transbound-tables")) not in _RELEASES:
            raise ValueError(
                f"cannot extend {source!r}: it was built by transbound-tables {release!r}, whose "
                "proofs this release does not know; upgrade, or build without --extend"
            )
        if not self._holds_its_recipe():
            raise ValueError(f"cannot extend {source!r}: it does not hold what its recipe says")

    def _holds_its_recipe(self) -> bool:
        recipe, points = self.recipe, list(map(list, self.recipe.points))
        same_points = all(sheet.points.tolist() == points for sheet in self._sheets.values())
        return same_points and (self.grid, tuple(self._sheets)) == (recipe.grid, recipe.divergences)

    @property
    def identity(self) -> str:
        """A digest of all that an extension can depend on."""
        return provenance_digest(self._digest, self._provenance)

    def extended(self, keys: Mapping[str, object], origin: str) -> Recipe:
        """The least recipe that gives both this table and what `keys` ask for."""
        old = self.recipe
        kept = ("max_N", "nodes_per_octave", "tolerance", "divergences")
        asked = Recipe.from_keys({key: getattr(old, key) for key in kept} | dict(keys), origin)
        # The default of dense_N grows with max_N, but only a table that is all dense follows it.
        dense_grows = "dense_N" in keys or old.dense_N == old.max_N
        both = {
            "max_N": max(old.max_N, asked.max_N),
            "dense_N": max(old.dense_N, asked.dense_N) if dense_grows else old.dense_N,
            "nodes_per_octave": max(old.nodes_per_octave, asked.nodes_per_octave),
            "tolerance": min(old.tolerance, asked.tolerance),
            "divergences": old.divergences + asked.divergences,
            "points": old.points + asked.points,
        }
        return Recipe.from_keys(vars(asked) | both, f"{origin}, with the table that it extends")

    def lineage(self) -> str:
        """Comments for the new table's recipe, which name this table and those that it extends."""
        name, version, recipe, _, _ = self._provenance
        earlier = [line for line in recipe.split("\n") if line.startswith(_LINEAGE)]
        ours = (
            f"{_LINEAGE}{json.dumps(name)}, version {json.dumps(version)}, sha256 {self._digest}, "
            f"built by transbound-tables {self.software['transbound-tables']}"
        )
        if poses_as_published(name, version, self._digest):
            ours += "; despite its name, not the published table"
        return "".join(f"{line}\n" for line in (ours, *earlier))

    def worst_slack(self, divergence: str, recipe: Recipe) -> float:
        """Of the cells that `recipe` inherits."""
        return self._worst_slack[divergence] if self._shares_cells(divergence, recipe) else 0.0

    def fill(self, sheet: Sheet, divergence: str, recipe: Recipe) -> None:
        """Copy every number that a fresh build of the extended `recipe` would compute again."""
        if divergence not in self._sheets:
            return
        old = self._sheets[divergence]
        sheet.dense[: len(old.dense)] = old.dense
        known = dict(zip(self.recipe.points, old.point_values, strict=True))
        sheet.point_values[:] = [known.get(point, np.nan) for point in recipe.points]
        if self._shares_cells(divergence, recipe):
            count = len(old.margins)  # the new axis begins with the old one
            used = recipe.grid.used_cells(divergence)[:count, :count]
            i, j = np.nonzero(used & self.grid.used_cells(divergence))
            sheet.margins[i, j] = old.margins[i, j]
            for corner in ((i, j), (i, j + 1), (i + 1, j), (i + 1, j + 1)):
                sheet.nodes[corner] = old.nodes[corner]

    def _shares_cells(self, divergence: str, recipe: Recipe) -> bool:
        return (
            divergence in self._sheets
            and recipe.nodes_per_octave == self.recipe.nodes_per_octave
            and recipe.tolerance == self.recipe.tolerance
        )


def starting_sheet(divergence: str, recipe: Recipe, base: Base | None) -> Sheet:
    """What is known before any block is computed. The rest is NaN."""
    layout = sheet_layout(recipe.grid, len(recipe.points))
    dtype, shape = layout.pop("points")
    blanks = {key: np.full(shape, np.nan, dtype) for key, (dtype, shape) in layout.items()}
    sheet = Sheet(points=np.array(recipe.points, dtype).reshape(shape), **blanks)
    if base is not None:
        base.fill(sheet, divergence, recipe)
    return sheet
