"""The cell `sample_check`, which ties each row of a sample to its seed, size and pool.

Sample files outlive releases, so what goes into a stamp must never change. That includes
`meaning`, `durable` and `DATE`.
"""

from __future__ import annotations

import array
import hashlib
import re
import zlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ...query.types import Array
from .spelling import DATE, durable, tidy

STAMPED_COLUMNS = 8  # besides the predictions
SEARCHED_COLUMNS = 64  # more, since a pool may gain columns

# It starts with a letter and has no separator, so a spreadsheet leaves it alone.
_STAMP = re.compile(
    r"v2-seed(\d{1,16})-m([1-9]\d{0,7})-n(\d{1,16})-([0-9a-f]{16})((?:-[0-9a-f]{6})*)"
    r"-r([0-9a-f]{24})"
)


class Stamp(NamedTuple):
    seed: int
    m: int
    N: int
    predictions: str
    columns: tuple[str, ...]
    locator: str

    def __str__(self) -> str:
        sizes = f"v2-seed{self.seed}-m{self.m}-N{self.N}"
        return "-".join((sizes, self.predictions, *self.columns, f"r{self.locator}"))


def parse_stamp(cell: str) -> Stamp:
    if not (match := _STAMP.fullmatch(tidy(cell).lower().lstrip("'"))):
        raise ValueError(f"{cell!r:.80} is not what `transbound sample` wrote there")
    seed, m, N = map(int, match.group(1, 2, 3))
    return Stamp(seed, m, N, match[4], tuple(match[5].split("-")[1:]), match[6])


def digest_of_predictions(codes: Array, meanings: Iterable[str]) -> str:
    """`codes` count the `meanings` in the order in which they first occur."""
    digest = hashlib.sha256(codes.astype("<i4", copy=False).data)
    for meant in meanings:
        digest.update(_lasting(meant))
    return digest.hexdigest()[:16]


def _lasting(meant: str) -> bytes:
    return b"\0" if DATE.fullmatch(meant) else f"\0{meant}".encode()


class ColumnDigests:
    """Of the durable part of some columns, whatever their names and places."""

    def __init__(self, columns: Sequence[int], marked: bool) -> None:
        """Only if `marked` are there `row_marks`, which take four bytes a row."""
        self._digests = {column: hashlib.sha256() for column in columns}
        self._durable: set[int] = set()
        self._marked, self._marks = marked, array.array("I")

    def update(self, cells: Sequence[Sequence[str]]) -> None:
        marks = np.zeros(len(cells[0]) if self._marked else 0, np.uint32)
        for column, digest in self._digests.items():
            kept = durable(cells[column])
            digest.update(b"\0".join((b"", *kept)))
            if any(kept):
                self._durable.add(column)
                if self._marked:
                    marks += _checksums(kept)
        self._marks.frombytes(marks.tobytes())

    def row_marks(self, codes: Array, meanings: Iterable[str]) -> Array:
        """A checksum of each row's prediction and durable cells, in whatever order those stand."""
        marks: Array = _checksums(map(_lasting, meanings))[codes]
        marks += np.frombuffer(self._marks, np.uint32)
        return marks

    def result(self) -> dict[int, str]:
        """By position, for the columns that have a durable cell."""
        return {column: self._digests[column].hexdigest()[:6] for column in sorted(self._durable)}


def _checksums(texts: Iterable[bytes]) -> Array:
    return np.fromiter(map(zlib.crc32, texts), np.uint32)
