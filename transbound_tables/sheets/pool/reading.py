"""One pass over a pool, which keeps four bytes of each cell that is needed."""

from __future__ import annotations

import array
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from ..._progress import progress
from ...query.types import Array
from ..csv.header import Wanted
from ..csv.rows import SUMMARY, Block, Sheet, open_sheet
from ..csv.text import CsvError
from .classes import Classes
from .stamp import ColumnDigests

ROW, ORDER, STAMP = "row", "draw_order", "sample_check"
MOST_POOL_ROWS = 10**8  # rows
MOST_SPELLINGS = 500_000  # in one column


class Column:
    """A column as integer codes. `code` is asked once about each spelling, and may raise."""

    def __init__(self, sheet: Sheet, column: int, code: Callable[[str], int]) -> None:
        self._header, self._column, self._code = sheet.header, column, code
        self._known: dict[str, int] = {}
        self._codes = array.array("i")

    def update(self, block: Block) -> None:
        cells, known = block.cells[self._column], self._known
        for cell in itertools.filterfalse(known.__contains__, dict.fromkeys(cells)):
            try:
                if len(known) == MOST_SPELLINGS:
                    raise ValueError(
                        f"the column has more than {MOST_SPELLINGS:,} different values; it should "
                        "hold classes, not scores or identifiers"
                    )
                known[cell] = self._code(cell)
            except ValueError as error:
                at = cells.index(cell)
                place = self._header.place(block.lines[at], self._column)
                raise CsvError(f"{place}, row {len(self._codes) + at}: {error}") from None
        self._codes.extend(map(known.__getitem__, cells))

    def codes(self) -> Array:
        return np.frombuffer(self._codes, np.intc)


class Names:
    """Gives each text that `spelled` tells apart a code."""

    def __init__(self, spelled: Callable[[str], str]) -> None:
        self._spelled = spelled
        self.codes: dict[str, int] = {}

    def __call__(self, cell: str) -> int:
        return self.codes.setdefault(self._spelled(cell), len(self.codes))


class Pool:
    """Rows count from 0, from the first under the header. Empty ones do not count."""

    def __init__(self, sheet: Sheet, digested: Sequence[int], *, marked: bool = False) -> None:
        """The `digested` columns get a digest, and go into the `row_marks` if it is `marked`."""
        self.sheet, self.N = sheet, 0
        self.classes = Classes()
        self.predictions = Column(sheet, sheet.columns["prediction"], self.classes.predicted)
        self.digests = ColumnDigests(digested, marked)
        self._last_line, self._ends_in_summary = 0, False

    def read(self, *more: Callable[[Block], None]) -> None:
        """Each of `more` sees each block too."""
        with progress() as report:
            for block in self.sheet.blocks():
                for update in (self.predictions.update, *more):
                    update(block)
                self.digests.update(block.cells)
                self.N += len(block.lines)
                if self.N > MOST_POOL_ROWS:
                    raise CsvError(f"a pool may have at most {MOST_POOL_ROWS:,} rows")
                self._last_line = block.lines[-1]
                self._ends_in_summary = bool(SUMMARY.fullmatch(block.cells[0][-1]))
                report(self.sheet.text.fraction_read(), f"{self.N:,} rows")
        if not self.N:
            raise CsvError("there are no rows under the header")

    def row_marks(self) -> Array:
        return self.digests.row_marks(self.predictions.codes(), self.classes.codes)

    def notes(self) -> Iterator[str]:
        yield from self.sheet.notes()
        if 0 < self.sheet.first_empty_line < self._last_line:
            yield f"empty rows are no part of the pool, first line {self.sheet.first_empty_line}"
        if self._ends_in_summary:
            yield f"line {self._last_line} looks like a summary, but counts as a row of the pool"


class Picker:
    """Keeps the cells of some rows as the blocks go by."""

    def __init__(self, rows: Array) -> None:
        self._rows, self._seen = np.sort(rows), 0
        self.cells: dict[int, Sequence[str]] = {}

    def update(self, block: Block) -> None:
        start, self._seen = self._seen, self._seen + len(block.lines)
        first, last = np.searchsorted(self._rows, (start, self._seen))
        for row in self._rows[first:last].tolist():
            self.cells[row] = [column[row - start] for column in block.cells]


@contextmanager
def open_pool(path: str, renamed: Mapping[str, str], encoding: str | None) -> Iterator[Sheet]:
    wanted = Wanted(("prediction", "label", STAMP), ["prediction"], renamed, omissible=["label"])
    with open_sheet(path, wanted, encoding) as sheet:
        if STAMP in sheet.columns:
            raise CsvError(
                f"its column {STAMP} shows that this is a sample, not a pool; give the pool that "
                "it was drawn from, and this file after --labels"
            )
        yield sheet


def other_columns(sheet: Sheet) -> list[int]:
    """The positions of all but the predictions and the labels."""
    return [at for at in range(len(sheet.header.names)) if at not in sheet.columns.values()]


def require_column(sheet: Sheet, title: str, advice: str = "") -> int:
    """The position of the one column with this title."""
    found = [at for at, _ in Wanted((), (), {title: title}).among(sheet.header.names)]
    if len(found) != 1:
        listed = ", ".join(map(repr, sheet.header.names))
        problem = "more than one column" if found else "no column"
        raise CsvError(f"line {sheet.header.line}: {problem} {title!r} among {listed:.300}{advice}")
    return found[0]
