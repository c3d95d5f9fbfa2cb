"""A table in memory, and reading ln T off it."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable
from functools import partial
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from .closed_forms import closed_form, closed_forms
from .format import (
    DIVERGENCES,
    EXACT,
    INTERPOLATED,
    Content,
    Sheet,
    TableError,
    Tabulated,
    bilinear,
    coordinates,
    dense_index,
)
from .reader import DIGEST, poses_as_published, read_published, read_table
from .types import Array, Floats

_DIGITS = re.compile("[0-9a-fA-F]{8,64}")


class Info(TypedDict):
    name: str
    version: str
    digest: str
    poses_as_published: bool
    divergences: list[str]
    max_N: int
    dense_N: int
    nodes_per_octave: int
    extra_points: int
    worst_slack: dict[str, float]
    software: dict[str, str]
    recipe: str


class Table:
    """Upper bounds on ln T, checked and held in memory. Get one from `Table.open`.

    A table is immutable and keeps no file open, so it can be shared by threads, inherited by a
    fork and pickled.
    """

    def __init__(self, content: Content, digest: str) -> None:
        self._content = content
        self._digest = digest
        self._grid = grid = content.grid
        self._sheets = content.sheets
        self._bits = grid.nodes_per_octave.bit_length()
        self._points = {
            name: dict(zip(_point_keys(*sheet.points.T).tolist(), sheet.point_values, strict=True))
            for name, sheet in content.sheets.items()
        }
        # Nodes have few significant bits, so the leading bits of a float64 name its cell.
        self._low_bits = 53 - self._bits
        keys = grid.axis().astype(np.float64).view(np.int64) >> self._low_bits
        self._cell_of_key = np.zeros(keys[-1] + 1, np.intp)
        self._cell_of_key[keys] = np.arange(len(keys))

    @classmethod
    def open(
        cls, path: str | os.PathLike[str] | None = None, *, digest: str | None = None
    ) -> Table:
        """Read and check a table file.

        Parameters
        ----------
        path : str or path, optional
            The published table by default.
        digest : str, optional
            Refuse any table but the one with this digest, or its first 8 or more digits.

        Raises
        ------
        TableError
            If the file is damaged, is not a table, has a newer format, or has another digest.
        """
        if not isinstance(path, str | os.PathLike | None):
            raise TypeError(f"path must be a string or a path; got {path!r:.80}")
        if digest is not None and not (isinstance(digest, str) and _DIGITS.fullmatch(digest)):
            raise ValueError(f"digest must be 8 to 64 hexadecimal digits; got {digest!r:.80}")
        table = resolve_table(None) if path is None else cls(*read_table(path))
        if digest is not None and not table.digest.startswith(digest.lower()):
            raise TableError(
                f"{path or 'the published table'} has the digest {table.digest}, not {digest}"
            )
        return table

    @property
    def name(self) -> str:
        return self._content.provenance.name

    @property
    def version(self) -> str:
        return self._content.provenance.version

    @property
    def digest(self) -> str:
        """SHA-256 of everything in the table that changes an answer."""
        return self._digest

    @property
    def max_N(self) -> int:
        """The table answers every 1 <= m <= N <= max_N."""
        return self._grid.max_N

    @property
    def divergences(self) -> tuple[Tabulated, ...]:
        return tuple(name for name in DIVERGENCES if name in self._sheets)

    def info(self) -> Info:
        """Identity, coverage and provenance, as `transbound info --json` prints them."""
        grid, sheets, provenance = self._content
        return {
            "name": provenance.name,
            "version": provenance.version,
            "digest": self._digest,
            "poses_as_published": poses_as_published(self.name, self.version, self._digest),
            "divergences": list(sheets),
            "max_N": grid.max_N,
            "dense_N": grid.dense_N,
            "nodes_per_octave": grid.nodes_per_octave,
            "extra_points": max((len(sheet.points) for sheet in sheets.values()), default=0),
            "worst_slack": json.loads(provenance.worst_slack),
            "software": json.loads(provenance.software),
            "recipe": provenance.recipe,
        }

    def __repr__(self) -> str:
        return (
            f"<Table {self.name!r} {self.version}: {', '.join(self.divergences)} for "
            f"1 <= m <= N <= {self.max_N}, sha256 {self.digest[:12]}>"
        )

    def __reduce__(self) -> tuple[Callable[..., Table], tuple[object, ...]]:
        """Every installation has the published table, so that one travels as its digest."""
        if self._digest == DIGEST and self.info() == resolve_table(None).info():
            return partial(Table.open, digest=DIGEST), ()
        return type(self), (self._content, self._digest)

    def _lookup_one(self, divergence: str, m: int, N: int) -> tuple[float, int]:
        """ln T and its index in SOURCES. Bit for bit what `_lookup_many` gives."""
        sheet = self._sheets.get(divergence)
        if sheet is None or m == N:
            return closed_form(divergence, float(m), float(N))
        if (points := self._points[divergence]) and (key := complex(N, m)) in points:
            return float(points[key]), EXACT
        if self._grid.max_N < N:
            return closed_form(divergence, float(m), float(N))
        if self._grid.dense_N >= N:
            return sheet.dense.item(dense_index(m, N)), EXACT
        x, y = coordinates(divergence, m, N)
        (i, fx), (j, fy) = self._locate_one(x), self._locate_one(y)
        node = sheet.nodes.item
        if not (fx or fy):
            return node(i, j), EXACT
        value = bilinear(node(i, j), node(i, j + 1), node(i + 1, j), node(i + 1, j + 1), fx, fy)
        return value + sheet.margins.item(i, j), INTERPOLATED

    def _lookup_many(
        self, divergence: str, m: Floats, N: Floats
    ) -> tuple[Floats, NDArray[np.uint8]]:
        """ln T and its index in SOURCES, for checked 1-D arrays."""
        sheet = self._sheets.get(divergence)
        if sheet is None:
            return closed_forms(divergence, m, N)
        if N.max(initial=0) <= self.max_N:
            values, sources = self._within_table(divergence, sheet, m, N)
        else:
            values, sources = np.empty_like(m), np.empty(len(m), np.uint8)
            inside = self.max_N >= N
            values[inside], sources[inside] = self._within_table(
                divergence, sheet, m[inside], N[inside]
            )
            values[~inside], sources[~inside] = closed_forms(divergence, m[~inside], N[~inside])
        if len(sheet.points):
            stored, asked = _point_keys(*sheet.points.T), _point_keys(m, N)
            index = np.minimum(np.searchsorted(stored, asked), len(stored) - 1)
            found = (stored[index] == asked) & (m < N)
            values[found], sources[found] = sheet.point_values[index[found]], EXACT
        return values, sources

    def _within_table(
        self, divergence: str, sheet: Sheet, m: Floats, N: Floats
    ) -> tuple[Floats, NDArray[np.uint8]]:
        (i, fx), (j, fy) = map(self._locate_many, coordinates(divergence, m, N))
        n = len(sheet.nodes)
        corner = i * n
        corner += j
        # Cache misses are most of a lookup, so fetch each node with its neighbour, as one number.
        nodes = np.asarray(sheet.nodes, np.float64).reshape(-1)  # in native byte order
        pairs = np.ndarray(len(nodes) - 1, np.complex128, nodes, strides=nodes.strides)
        near, far = pairs[corner], pairs[n:][corner]
        values = bilinear(near.real, near.imag, far.real, far.imag, fx, fy)
        corner -= i
        values += sheet.margins.take(corner)
        sources = np.full(len(m), INTERPOLATED, np.uint8)
        at_node = np.flatnonzero((fx == 0) & (fy == 0))
        values[at_node], sources[at_node] = near.real[at_node], EXACT
        dense = np.flatnonzero(self._grid.dense_N >= N)
        index = dense_index(m[dense].astype(np.intp), N[dense].astype(np.intp))
        values[dense], sources[dense] = sheet.dense[index], EXACT
        everything_labelled = np.flatnonzero(m == N)
        values[everything_labelled], sources[everything_labelled] = 0.0, EXACT
        return values, sources

    def _locate_one(self, x: int) -> tuple[int, float]:
        shift = x.bit_length() - self._bits
        if shift <= 0:
            return x, 0.0
        leading = x >> shift
        return (shift << self._bits - 1) + leading, x / (1 << shift) - leading

    def _locate_many(self, x: Floats) -> tuple[NDArray[np.intp], Floats]:
        bits = x.view(np.int64)
        fraction = (bits & (1 << self._low_bits) - 1).astype(np.float64)
        fraction *= 2.0**-self._low_bits
        return self._cell_of_key.take(bits >> self._low_bits), fraction


def _point_keys(m: Array, N: Array) -> Array:
    """Complex numbers sort by their real part first, and hold both integers exactly."""
    return N + 1j * m


_published: Table | None = None


def resolve_table(table: Table | None) -> Table:
    """What a `table=` argument stands for."""
    global _published
    if table is None:
        if _published is None:  # two threads may both load it, which does no harm
            _published = Table(*read_published())
        return _published
    if not isinstance(table, Table):
        raise TypeError(f"table must be None or come from Table.open(path); got {table!r:.80}")
    return table
