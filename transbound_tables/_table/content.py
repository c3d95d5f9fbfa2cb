"""What a table holds once it is read."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._numerics.types import Floats
from .grid import Grid

# Where a value of ln T can come from.
SOURCES = ("exact", "interpolated", "theorem6", "corollary4", "finite_sum")
EXACT, INTERPOLATED, THEOREM6, COROLLARY4, FINITE_SUM = range(len(SOURCES))


class TableError(ValueError):
    """A table file that cannot be trusted or read."""


class Sheet(NamedTuple):
    """Upper bounds on ln T for one divergence. NaN marks nodes and cells that are never used."""

    dense: Floats
    nodes: Floats
    margins: NDArray[np.float32]
    points: NDArray[np.int64]  # rows (m, N), sorted by N and then m
    point_values: Floats


class Provenance(NamedTuple):
    """The texts of a table that change no answer."""

    name: str
    version: str
    recipe: str  # TOML
    software: str  # JSON: package -> version
    worst_slack: str  # JSON: divergence -> nats


class Content(NamedTuple):
    grid: Grid
    sheets: dict[str, Sheet]
    provenance: Provenance
