"""A file of labels, as it comes back from the graders or was made by hand."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from decimal import Decimal

import numpy as np

from ..query.types import Integers
from .numbers import looks_rounded, readings
from .output import as_text
from .pool import MOST_LABELS, ORDER, ROW, STAMP, Pool
from .rows import FileError, Reading, Wanted, find, text_of
from .source import file_name, open_rows
from .stamp import Stamp, by_value
from .stamp_v2 import StampV2, other_decimal


class Returned:
    """Its rows in the order of the file, which may be any. `at` is a position in that order."""

    def __init__(
        self, path: str, labels: Sequence[str], renamed: Mapping[str, str], how: Reading
    ) -> None:
        """`labels` names the columns that were filled in."""
        names = (ROW, *labels, ORDER, STAMP)
        renamed = {name: title for name, title in renamed.items() if name in names}
        wanted = Wanted(names, (ROW, *labels), renamed, omissible=labels, constant=STAMP)
        self.name = file_name(path)
        self._lines: list[int] = []
        with open_rows(path, wanted, how._replace(empty_rows="skip")) as self.file:
            self._cells: list[list[str]] = [[] for _ in self.file.titles]
            for block in self.file.blocks():
                self._lines += block.lines
                if len(self._lines) > MOST_LABELS:
                    raise FileError(
                        f"a file of labels may have at most {MOST_LABELS:,} rows; put more in a "
                        "column of the pool"
                    )
                for at, cells in enumerate(self._cells):
                    texts = block.texts(at)
                    cells += map(sys.intern, texts) if at == self.file.columns.get(STAMP) else texts
            if not self._lines:
                raise FileError("there are no rows under the header")
            self.rows = self._distinct_numbers(ROW)
            self.orders = self._distinct_numbers(ORDER) if ORDER in self.file.columns else None
            self.stamps = self._stamps() if STAMP in self.file.columns else []

    def column(self, name: str) -> list[str]:
        return self._cells[self.file.columns[name]]

    def fault(self, at: int, message: str) -> ValueError:
        place = f"{self.file.unit} {self._lines[at]}, row {self.rows[at]}"
        return ValueError(f"{self.name}: {place}: {message}")

    def refuse_other_cells(self, pool: Pool, labels: Sequence[str]) -> None:
        """Without a stamp, the columns that both files have are all that ties them together.

        With one, such a column may hold anything but the pool's cells in another order.
        """
        ours = {at for name, at in self.file.columns.items() if self.stamps or name in labels}
        for column, title in enumerate(self.file.titles):
            if column in ours or len(theirs := find(pool.rows.titles, title)) != 1:
                continue
            cells = self._cells[column]
            own = [text_of(row[theirs[0]]) for row in pool.cells(self.rows)]
            if cells == own:
                continue
            now, before = (list(map(by_value, as_text(texts))) for texts in (cells, own))
            differ = [a != b for a, b in zip(now, before, strict=True)]
            cause = "the pool has changed, or the rows do not count from 0"
            if self.stamps and sorted(now) == sorted(before):
                cause = "that column was sorted on its own; sort whole rows only"
            elif self.stamps:
                old = isinstance(self.stamps[0], StampV2)
                differ = list(map(other_decimal, cells, own)) if old else []
            if any(differ):
                at = differ.index(True)
                raise self.fault(
                    at,
                    f"its {title!r:.40} is {cells[at]!r:.80} and the pool's {own[at]!r:.80}, so "
                    f"{cause}. If the column means something else here, rename or delete it",
                )

    def _distinct_numbers(self, name: str) -> Integers:
        """The column shows its decimal mark as a whole: beside 1,234 a 1,000 is a thousand."""
        cells = self.column(name)
        numbers = {mark: np.fromiter((_whole(x, mark) for x in cells), np.int64) for mark in ".,"}
        good = [column for column in numbers.values() if column.min() >= 0]
        if not good:
            at = max(int(np.argmax(column < 0)) for column in numbers.values())
            problem = f"{name} must be a whole number from 0, in full; got {cells[at]!r:.80}"
        elif (differ := good[0] != good[-1]).any():
            at = int(differ.argmax())
            problem = f"{cells[at]!r} is ambiguous; write it with digits only"
        elif len(firsts := np.unique(good[0], return_index=True)[1]) < len(cells):
            at = int(np.setdiff1d(np.arange(len(cells)), firsts)[0])
            first = self._lines[int(np.argmax(good[0] == good[0][at]))]
            problem = (
                f"{name} {good[0][at]} is also on {self.file.unit} {first}; each may occur once"
            )
        else:
            return good[0]
        raise FileError(f"{self.file.place(self._lines[at], self.file.columns[name])}: {problem}")

    def _stamps(self) -> list[Stamp | StampV2]:
        """One for each size, the largest first."""
        cells = self.column(STAMP)
        stamps: dict[int, Stamp | StampV2] = {}
        for cell in filter(str.strip, dict.fromkeys(cells)):
            text = cell.strip().lstrip("'")
            if not (stamp := Stamp.parse(text) or StampV2.parse(text)):
                problem = f"{cell!r:.60} is not what `transbound sample` wrote there"
            elif stamps.setdefault(stamp.design.m, stamp) != stamp or (
                len({(x.design.name, x.design.N, x.design.seed) for x in stamps.values()}) > 1
            ):
                problem = "the rows above are from another sample"
            else:
                continue
            place = self.file.place(self._lines[cells.index(cell)], self.file.columns[STAMP])
            raise FileError(f"{place}: {problem}")
        return [stamps[m] for m in sorted(stamps, reverse=True)]


def _whole(cell: str, mark: str) -> int:
    """With this decimal mark, or -1 if it is no whole number."""
    if cell.isascii() and cell.isdigit() and len(cell) < 10:
        return int(cell)
    plain = readings(cell.strip(), ROW).get(mark, "-1")
    number = Decimal(plain)
    whole = 0 <= number <= 10**15 and number == number.to_integral_value()
    return int(number) if whole and not looks_rounded(plain) else -1
