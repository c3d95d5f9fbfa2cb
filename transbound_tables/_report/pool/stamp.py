"""The cell `sample_check`, which ties each row of a sample to its seed, size and pool.

Sample files outlive releases, so what goes into a stamp of version 1 must never change. That
includes `meaning`, `durable` and `DATE`.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..._numerics.types import Array
from .spelling import DATE, durable, tidy

STAMPED_COLUMNS = 8  # besides the predictions
SEARCHED_COLUMNS = 64  # more, since a pool may gain columns

# It starts with a letter and has no separator, so a spreadsheet leaves it alone.
_STAMP = re.compile(
    r"v1-seed(\d{1,16})-m([1-9]\d{0,7})-n(\d{1,16})-([0-9a-f]{16})((?:-[0-9a-f]{6})*)"
)


class Stamp(NamedTuple):
    seed: int
    m: int
    N: int
    predictions: str
    columns: tuple[str, ...]

    def __str__(self) -> str:
        return "-".join(
            (f"v1-seed{self.seed}-m{self.m}-N{self.N}", self.predictions, *self.columns)
        )


def parse_stamp(cell: str) -> Stamp:
    if not (match := _STAMP.fullmatch(tidy(cell).lower().lstrip("'"))):
        raise ValueError(f"{cell!r:.80} is not what `transbound sample` wrote there")
    seed, m, N = map(int, match.group(1, 2, 3))
    return Stamp(seed, m, N, match[4], tuple(match[5].split("-")[1:]))


def digest_of_predictions(codes: Array, meanings: Iterable[str]) -> str:
    """`codes` count the `meanings` in the order in which they first occur."""
    digest = hashlib.sha256(codes.astype("<i4", copy=False).data)
    for meant in meanings:
        digest.update(b"\0" if DATE.fullmatch(meant) else f"\0{meant}".encode())
    return digest.hexdigest()[:16]


class ColumnDigests:
    """Of the durable part of some columns, whatever their names and places."""

    def __init__(self, columns: Sequence[int]) -> None:
        self._digests = {column: hashlib.sha256() for column in columns}
        self._durable: set[int] = set()

    def update(self, cells: Sequence[Sequence[str]]) -> None:
        for column, digest in self._digests.items():
            kept = durable(cells[column])
            digest.update(b"\0".join((b"", *kept)))
            if any(kept):
                self._durable.add(column)

    def result(self) -> dict[int, str]:
        """By position, for the columns that have a durable cell."""
        return {column: self._digests[column].hexdigest()[:6] for column in sorted(self._durable)}
