"""What CSV files and workbooks share: a header somewhere near the top, and rows under it."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple, TypeAlias

from .rows import Block, Cell, FileError, Reading, Rows, Wanted, find, normalized, text_of

Records: TypeAlias = tuple[Sequence[list[Cell]], Sequence[int]]  # as saved, and the line of each

HEADER_WITHIN = 1000  # lines

_SUMMARY = re.compile(r"\s*(?:(?:grand |sub)?totals?|sum|mean|average):?\s*", re.IGNORECASE)


class Header(NamedTuple):
    """The greatest is the header. The others serve only to list their titles in a refusal."""

    complete: bool
    found: int  # how many wanted columns it names; 1 at most if it is complete
    several: bool  # a first cell alone may be a title
    earliness: int
    width: int
    titles: list[str]
    above: list[str]  # the first cell of each line above it


def find_header(records: Iterable[tuple[int, Sequence[Cell]]], wanted: Wanted) -> Header | None:
    """The first record that names all that is required, and is not in the midst of a table."""
    best, widest = None, 0
    above: list[str] = []
    for line, cells in itertools.islice(records, HEADER_WITHIN):
        titles = [text_of(cell).strip() for cell in cells]
        if not (filled := sum(map(bool, titles))):
            widest = 0
            continue
        names = {name for name, _ in wanted.among(titles)}
        # Under a line as wide, one name alone may well be a cell of the table.
        if len(names) > 1 or filled > widest or widest == 1:
            complete, several = names.issuperset(wanted.required), any(titles[1:])
            found = min(len(names), 1) if complete else len(names)
            header = Header(complete, found, several, -line, len(titles), titles, above.copy())
            if complete and found and several:
                return header
            best = max(best or header, header)
        above.append(next(filter(None, titles)))
        widest = max(widest, filled)
    return best


class Grid(Rows):
    """A subclass gives the records under the header. A blank line is one with no cells."""

    typed = False

    def __init__(
        self, header: Header | None, wanted: Wanted, how: Reading, share_read: Callable[[], float]
    ) -> None:
        if header is None:
            raise FileError("the file is empty")
        super().__init__(header.titles, wanted, share_read)
        self.header_line, self.above, self._how = -header.earliness, header.above, how
        if header.above:
            self.notes["title"] = f"skipped what is above the header on line {self.header_line}"
        needed = [at for name, at in self.columns.items() if name not in wanted.omissible]
        self._last_needed = max(needed, default=0)
        self._plain: set[range] = set()  # lines that an earlier pass found to be one row each
        self._known = {normalized(title) for title in self.titles} - {""}

    def _records(self, skim: bool) -> Iterator[Records]:
        """With `skim`, few of the records will be looked at."""
        raise NotImplementedError

    def _blocks(self, columns: Collection[int] | None) -> Iterator[Block]:
        order = None  # where each column stands under the last header, if not as under the first
        for records, lines in self._records(skim=columns is not None and not columns):
            self._note_summary(records, lines)
            if not order and not self.typed and self._are_plain(records, lines):
                if isinstance(lines, range):
                    self._plain.add(lines)
                yield Block(records, lines, self.typed)
                continue
            rows, kept = [], []
            for line, cells in zip(lines, records, strict=True):
                texts = [text_of(cell).strip() for cell in cells]
                if not any(texts):
                    if not self._keeps_empty(line, len(cells)):
                        continue
                    cells = [""] * len(self.titles)
                elif self._is_header(texts):
                    order = self._order_under(line, texts)
                    continue
                cells = self._fit(line, cells)
                rows.append([cells[at] for at in order] if order else cells)
                kept.append(line)
            yield Block(rows, kept, self.typed)

    def _note_summary(self, records: Sequence[list[Cell]], lines: Sequence[int]) -> None:
        """Only the file's last row is suspect."""
        for at in itertools.islice((at for at in reversed(range(len(records))) if records[at]), 1):
            self.notes.pop("summary", None)
            if _SUMMARY.fullmatch(text_of(records[at][0])):
                self.notes["summary"] = (
                    f"line {lines[at]} looks like a summary, but counts as a row"
                )

    def _are_plain(self, records: Sequence[list[str]], lines: Sequence[int]) -> bool:
        """Whether all are rows as they stand. This is what makes the usual file quick."""
        if isinstance(lines, range) and lines in self._plain:
            return True
        if set(map(len, records)) != {len(self.titles)}:
            return False
        probed = set(map(str.strip, set(map(itemgetter(self._last_needed), records))))
        return (
            "" not in probed
            and self._known.isdisjoint(map(str.casefold, probed))
            and {self.titles[0], *filter(None, self.titles)}.isdisjoint(map(itemgetter(0), records))
        )

    def _keeps_empty(self, line: int, cells: int) -> bool:
        # With one column, some programs write a missing value as a blank line.
        if cells <= 1 < len(self.titles):
            return False
        if self._how.empty_rows is None:
            raise FileError(
                f"{self.unit} {line}: every cell is empty; give --empty-rows skip if such rows "
                "are no examples, or --empty-rows keep if they are examples that lack their values"
            )
        return self._how.empty_rows == "keep"

    def _is_header(self, texts: list[str]) -> bool:
        titles = self._known.intersection(normalized(text) for text in texts if len(text) < 1000)
        return 2 * len(titles) > len(self._known) and self._how.repeated_header != "keep"

    def _order_under(self, line: int, titles: list[str]) -> list[int] | None:
        now, first = (", ".join(map(normalized, x)).rstrip(", ") for x in (titles, self.titles))
        self.notes.setdefault("header", f"skipped each repeat of the header, first on line {line}")
        if now == first:
            return None
        order = [(find(titles, title) or [at])[0] for at, title in enumerate(self.titles)]
        same = sorted(map(normalized, titles)) == sorted(map(normalized, self.titles))
        advice = "give every part the same columns"
        if same and len(set(order)) == len(order):
            if self._how.repeated_header == "follow":
                return order
            advice = "give --repeated-header follow to read each part by its own header"
        raise FileError(
            f"{self.unit} {line}: this looks like the header again, with its columns changed; "
            f"{advice}, or give --repeated-header keep if it is a row"
        )

    def _fit(self, line: int, cells: list[Cell]) -> list[Cell]:
        """Add or drop empty cells at the end, where that cannot hide a shifted or missing one."""
        width = len(self.titles)
        if self._last_needed < len(cells) <= width:
            return cells + [""] * (width - len(cells))
        counts = f"the row has {len(cells)} cells and the header has {width}"
        if len(cells) < width:
            raise FileError(f"{self.place(line, len(cells))}: the cell is missing; {counts}")
        # Were the row shifted, its empty end would belong in the last column.
        never_empty = any(self.columns[name] == width - 1 for name in self.wanted.required)
        if never_empty and not "".join(cells[width:]).strip():
            return cells[:width]
        raise FileError(
            f"line {line}, column {width + 1}: {counts}; quote any cell that holds the separator, "
            "and give the header a separator for every column, row names included"
        )
