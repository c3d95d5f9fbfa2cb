"""The limits, layout and two digests of a table file. See docs/reference/table-format.md."""

from __future__ import annotations

import hashlib

import numpy as np

from .._numerics.types import Array
from .content import Content as Content
from .content import Provenance as Provenance
from .content import Sheet as Sheet
from .grid import Grid

FORMAT_NAME = "transbound-table"
FORMAT_VERSION = 1

LARGEST_MAX_N = 10**11
LARGEST_DENSE_N = 5000
NODES_PER_OCTAVE = (4, 8, 16, 32, 64)
MOST_POINTS = 100_000
LONGEST_TEXT = 2**22  # bytes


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
