"""A file of labels, as it comes back from a spreadsheet or was made by hand."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from decimal import Decimal

import numpy as np

from ...query.types import Integers
from ..csv.header import Wanted, normalized
from ..csv.numbers import readings, refuse_rounded
from ..csv.rows import file_name, open_sheet
from ..csv.text import CsvError
from .classes import Labels
from .reading import MOST_POOL_ROWS, ORDER, ROW, STAMP, Pool
from .sample import MOST_LABELS
from .spelling import DATE, durable, loosely, meaning
from .stamp import Stamp, parse_stamp


class LabelsFile:
    """Its rows in the order of the file, which may be any. `at` is a position in that order."""

    def __init__(self, path: str, renamed: Mapping[str, str], encoding: str | None) -> None:
        wanted = Wanted(
            (ROW, "label", ORDER, STAMP, "prediction"),
            (ROW, "label"),
            renamed,
            omissible=("label",),
            fits=_has_row_number,
        )
        self.name = file_name(path)
        self.edits: list[str] = []  # notes from `other_cell`
        with open_sheet(path, wanted, encoding) as self.sheet:
            found = list(itertools.islice(self.sheet.rows(), MOST_LABELS + 1))
            if not found:
                raise CsvError("there are no rows under the header")
            if len(found) > MOST_LABELS:
                raise CsvError(
                    f"a file of labels may have at most {MOST_LABELS:,} rows; put more in a "
                    "column `label` of the pool"
                )
            self.lines = [line for line, _ in found]
            self._cells = list(zip(*(cells for _, cells in found), strict=True))
            self.rows = self._distinct_numbers(ROW)
            self.orders = self._distinct_numbers(ORDER) if ORDER in self.sheet.columns else None
            self.stamps = self._stamps()

    def column(self, name: str) -> Sequence[str]:
        return self._cells[self.sheet.columns[name]] if name in self.sheet.columns else ()

    def fault(self, at: int, message: str) -> ValueError:
        return ValueError(f"{self.name}: line {self.lines[at]}, row {self.rows[at]}: {message}")

    def other_cell(
        self, pool: Pool, picked: Mapping[int, Sequence[str]], labels: Labels, trusted: bool
    ) -> tuple[int, str] | None:
        """A row that does not show what the pool has there, and how it differs.

        If the pool is `trusted` to be unchanged, the labellers may have edited a cell.
        """
        for own, theirs in self._shared_columns(pool):
            cells, originals = self._cells[own], [picked[row][theirs] for row in self.rows.tolist()]
            title, edited = f"{self.sheet.header.names[own]!r:.40}", []
            if theirs == pool.sheet.columns["prediction"]:
                differ = _other_classes(cells, originals, labels)
            else:
                edited = list(map(_other_text, cells, originals))
                differ = _moved(cells, originals) if trusted else _other_durable(cells, originals)
            if any(differ):
                at = differ.index(True)
                return at, f"its {title} is {cells[at]!r:.80}, the pool's {originals[at]!r:.80}"
            if any(edited):
                self.edits.append(
                    f"{title} is not the pool's in {sum(edited):,} row(s), first on line "
                    f"{self.lines[edited.index(True)]}; was the same example labelled?"
                )
        return None

    def _shared_columns(self, pool: Pool) -> Iterator[tuple[int, int]]:
        """Each position here, with the position in the pool, of a column that both have."""
        if "prediction" in self.sheet.columns:
            yield self.sheet.columns["prediction"], pool.sheet.columns["prediction"]
        titles = [normalized(title) for title in pool.sheet.header.names]
        counts, places = Counter(titles), {title: at for at, title in enumerate(titles)}
        for own, title in enumerate(map(normalized, self.sheet.header.names)):
            if title and counts[title] == 1 and own not in self.sheet.columns.values():
                yield own, places[title]

    def _distinct_numbers(self, name: str) -> Integers:
        """The column shows its decimal mark as a whole: beside 1,234 a 1,000 is a thousand."""
        marks, read = {".", ","}, []
        for line, cell in zip(self.lines, self.column(name), strict=True):
            try:
                read.append(_whole_numbers(cell, name))
                if not (marks := marks & set(read[-1])):
                    raise ValueError(f"{name} must be a whole number from 0; got {cell!r:.80}")
            except ValueError as error:
                raise CsvError(f"{self.sheet.place(line, name)}: {error}") from None
        first_line: dict[int, int] = {}
        for line, cell, found in zip(self.lines, self.column(name), read, strict=True):
            number, *others = {found[mark] for mark in marks}
            if others:
                problem = f"{cell!r} is ambiguous; write it with digits only"
            elif (first := first_line.setdefault(number, line)) != line:
                problem = f"{name} {number} is also on line {first}; each may occur only once"
            else:
                continue
            raise CsvError(f"{self.sheet.place(line, name)}: {problem}")
        return np.array(list(first_line), np.int64)

    def _stamps(self) -> list[Stamp]:
        """One for each size, the largest first. Only their m and version may differ."""
        cells, stamps, locators = self.column(STAMP), [], set()
        for cell in filter(str.strip, dict.fromkeys(cells)):
            try:
                stamps.append(stamp := parse_stamp(cell))
                if stamp.locator:  # version 1 has none
                    locators.add(stamp.locator)
                same_draw = stamp == stamps[0]._replace(m=stamp.m, locator=stamp.locator)
                if not same_draw or len(locators) > 1:
                    raise ValueError("the rows above are from another sample")
            except ValueError as error:
                place = self.sheet.place(self.lines[cells.index(cell)], STAMP)
                raise CsvError(f"{place}: {error}") from None
        return list({stamp.m: stamp for stamp in sorted(stamps)}.values())[::-1]


def _whole_numbers(cell: str, name: str) -> dict[str, int]:
    if cell.isascii() and cell.isdigit() and len(cell) < 10:
        return dict.fromkeys(".,", int(cell))
    found = {}
    for mark, plain in readings(cell.strip(), name).items():
        number = Decimal(plain)
        if 0 <= number <= 1000 * MOST_POOL_ROWS and number == number.to_integral_value():
            refuse_rounded(plain, name, cell)
            found[mark] = int(number)
    return found


def _has_row_number(cells: Mapping[str, str], in_percent: Collection[str]) -> bool:
    return bool(readings(cells[ROW], ROW))


def _other_classes(cells: Sequence[str], originals: Sequence[str], labels: Labels) -> list[bool]:
    code = {cell: labels.find(cell) for cell in {*cells, *originals}}
    mute = {cell for cell in code if code[cell] is None and (DATE.match(cell) or not cell.strip())}
    return [a not in mute and code[a] != code[b] for a, b in zip(cells, originals, strict=True)]


def _other_text(cell: str, original: str) -> bool:
    if cell == original or DATE.match(cell):
        return False
    now, before = loosely(meaning(cell)), loosely(meaning(original))
    return now != before and now[:1].isalpha() and before[:1].isalpha()


def _other_durable(cells: Sequence[str], originals: Sequence[str]) -> list[bool]:
    pairs = zip(durable(cells), durable(originals), strict=True)
    return [bool(now and before) and now != before for now, before in pairs]


def _moved(cells: Sequence[str], originals: Sequence[str]) -> list[bool]:
    """Which cells belong to another row: the column is reordered, or it identifies its rows."""
    if list(cells) == originals:
        return []
    now, before = ([loosely(meaning(cell)) for cell in column] for column in (cells, originals))
    counts = Counter(before)
    if len(counts) < len(before) and Counter(now) != counts:
        return []
    # A number that was rounded on saving may by chance equal that of another row.
    sure = map(bool, durable(cells)) if Counter(now) != counts else itertools.repeat(True)
    return [ok and a != b and a in counts for a, b, ok in zip(now, before, sure, strict=False)]
