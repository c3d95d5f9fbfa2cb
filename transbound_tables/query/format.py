"""A table's grid, content, limits and digests. See docs/reference/table-format.md."""

from __future__ import annotations

import hashlib
from typing import Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from .types import Array, Floats

FORMAT_NAME = "transbound-table"
FORMAT_VERSION = 1

LARGEST_MAX_N = 10**11
LARGEST_DENSE_N = 5000
NODES_PER_OCTAVE = (4, 8, 16, 32, 64)
MOST_POINTS = 100_000
LONGEST_TEXT = 2**22  # bytes


_Size = TypeVar("_Size", int, Array)
_Real = TypeVar("_Real", float, Array)

Tabulated = Literal["dstar", "kl"]
DIVERGENCES: tuple[Tabulated, ...] = ("dstar", "kl")


class Grid(NamedTuple):
    """Every N <= dense_N is stored; cells cover dense_N < N <= max_N."""

    max_N: int
    dense_N: int
    nodes_per_octave: int  # a power of two

    def axis(self) -> NDArray[np.int64]:
        """0, 1, 2, ..., then `nodes_per_octave` equal steps per doubling, to just past max_N."""
        steps = self.nodes_per_octave
        octaves = np.outer(2.0 ** np.arange(self.max_N.bit_length()), np.arange(steps, 2 * steps))
        nodes = np.append(np.arange(steps), octaves).astype(np.int64)
        return nodes[: np.searchsorted(nodes, self.max_N, "right") + 1]

    def dense_size(self) -> int:
        return self.dense_N * (self.dense_N + 1) // 2

    def used_cells(self, divergence: str) -> NDArray[np.bool_]:
        """Marks each cell that holds a point with dense_N < N <= max_N."""
        axis = self.axis()
        first, last = axis[:-1], axis[1:] - 1
        used: NDArray[np.bool_]
        if divergence == "dstar":
            used = np.add.outer(2 * first, first) <= self.max_N
            used &= np.add.outer(2 * last, last) > self.dense_N
        else:
            last = np.minimum(last, self.max_N)
            used = np.less_equal.outer(2 * first, last) & (last > self.dense_N)
            used = used | used.T
        return used & (self.max_N > self.dense_N)


def dense_index(m: _Size, N: _Size) -> _Size:
    index: _Size = N * (N - 1) // 2 + m - 1
    return index


def coordinates(divergence: str, m: _Size, N: _Size) -> tuple[_Size, _Size]:
    """The grid's (x, y) for (m, N), as numbers or arrays.

    dstar uses (min(m, u), |u - m|), which puts its ridge on an edge. kl uses (m, N) where m <= u
    and (N, u) elsewhere: two triangles of one square, each with an axis along which N is fixed.
    """
    u = N - m
    if divergence == "dstar":
        return np.minimum(m, u) if isinstance(m, np.ndarray) else min(m, u), abs(u - m)
    mostly_labelled = 1.0 * (m > u) if isinstance(m, np.ndarray) else m > u
    return m + mostly_labelled * u, N - mostly_labelled * m


def sizes(divergence: str, x: int, y: int) -> tuple[int, int]:
    """The (m, N) at the grid's (x, y); for dstar, the one with m <= u."""
    if divergence == "dstar":
        return x, 2 * x + y
    return (x, y) if x < y else (x - y, x)


def bilinear(v00: _Real, v01: _Real, v10: _Real, v11: _Real, fx: _Real, fy: _Real) -> _Real:
    """Interpolate corner values v[x][y] at fractions fx, fy of a cell."""
    return _linear(_linear(v00, v01, fy), _linear(v10, v11, fy), fx)


def _linear(start: _Real, end: _Real, fraction: _Real) -> _Real:
    # In place, because new arrays cost a lookup more than its arithmetic does.
    value = end - start
    value *= fraction
    value += start
    return value


# Where a value of ln T can come from.
SOURCES = ("exact", "interpolated", "theorem6", "corollary4", "finite_sum", "kl_ceiling")
EXACT, INTERPOLATED, THEOREM6, COROLLARY4, FINITE_SUM, KL_CEILING = range(len(SOURCES))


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


def sheet_layout(grid: Grid, point_count: int) -> dict[str, tuple[str, tuple[int, ...]]]:
    """The dtype and shape of each field of a Sheet."""
    n = len(grid.axis())
    return {
        "dense": ("<f8", (grid.dense_size(),)),
        "nodes": ("<f8", (n, n)),
        "margins": ("<f4", (n - 1, n - 1)),
        "points": ("<i8", (point_count, 2)),
        "point_values": ("<f8", (point_count,)),
    }


def content_digest(grid: Grid, sheets: dict[str, Sheet]) -> str:
    """SHA-256 of everything that changes an answer."""
    digest = hashlib.sha256(f"{FORMAT_NAME} {FORMAT_VERSION} {' '.join(map(str, grid))}\n".encode())
    arrays: dict[str, Array] = {"axis": grid.axis()}
    for divergence in sorted(sheets):
        arrays |= {f"{divergence}/{key}": a for key, a in sheets[divergence]._asdict().items()}
    for path, array in arrays.items():
        digest.update(f"{path} {array.size}\n".encode())
        digest.update(np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1).data)
    return digest.hexdigest()


def provenance_digest(digest: str, provenance: Provenance) -> str:
    """SHA-256 that ties the texts to the content's `digest`."""
    texts = [text.encode() for text in (digest, *provenance)]
    return hashlib.sha256(b"".join(b"%d\n%s" % (len(text), text) for text in texts)).hexdigest()
