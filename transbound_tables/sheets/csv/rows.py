"""The one CSV reader: a file's header, and the rows under it."""

from __future__ import annotations

import csv
import itertools
import os
import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import NamedTuple

from .header import Wanted, find_header, normalized
from .text import CsvError, Text, open_text

SUMMARY = re.compile(r"\s*(?:(?:grand |sub)?totals?|sum|mean|average):?\s*", re.IGNORECASE)

_BATCH_BYTES = 2**20
_BYTES_PER_CELL = 64  # what a Python string costs beyond its characters
_ROWS_THAT_SHOW_ROW_NAMES = 1000
_ROW_NAMES = (
    "if the rows start with row names, as R's write.table puts them, start the header with one "
    "more separator or write with row.names=FALSE"
)


class Block(NamedTuple):
    """Consecutive rows, held by column."""

    lines: list[int]
    cells: list[Sequence[str]]


class Sheet:
    """Reading stops with a CsvError at a fault. One pass may be under way at a time."""

    def __init__(self, text: Text, wanted: Wanted) -> None:
        self.text, self.wanted = text, wanted
        self.header, self.columns = find_header(text, wanted)
        titles = {name: self.header.names[column] for name, column in self.columns.items()}
        self.in_percent = [name for name, title in titles.items() if "%" in normalized(title)]
        self.narrowest = (self.header.saved_width, self.header.line)  # so far: cells, and where
        self.first_empty_line = 0
        self._first_repeated_header: int | None = None
        needed = (column for name, column in self.columns.items() if name not in wanted.omissible)
        self._last_needed = max(needed, default=0)
        self._refuse_row_names()
        if not self.header.names[-1]:
            self._drop_unused_columns()

    def saved_rows(self) -> Generator[tuple[int, list[str]], None, None]:
        """Each row that is not empty, as it was saved, with the line on which it starts."""
        header = self.header
        line = header.last_line + 1
        with closing(self.text.lines()) as lines:
            body = itertools.islice(lines, header.last_line, None)
            reader = csv.reader(
                body, delimiter=header.delimiter, skipinitialspace=True, strict=True
            )
            try:
                for cells in reader:
                    next_line = header.last_line + reader.line_num + 1
                    if "".join(cells).strip():
                        if next_line > line + 1:
                            self._refuse_swallowed_rows(line, cells)
                        yield line, cells
                    elif not self.first_empty_line:
                        self.first_empty_line = line
                    line = next_line
            except csv.Error as error:
                raise CsvError(
                    f'line {line}: a cell opens with a quote (") but does not end with one '
                    f"({error}); quote the whole cell, and double the quotes inside it"
                ) from None

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row, as wide as the header. Repeats of the header are left out."""
        names, probe = self.header.names, min(self.columns.values())
        width = len(names)
        for line, cells in self.saved_rows():
            if len(cells) != width:
                cells = self._fit(line, cells)
            if names[probe] in cells[probe] and names == [cell.strip() for cell in cells]:
                self._first_repeated_header = self._first_repeated_header or line
            else:
                yield line, cells

    def blocks(self) -> Iterator[Block]:
        """The rows, about a megabyte at a time."""
        lines: list[int] = []
        held: list[list[str]] = []
        size, overhead = 0, _BYTES_PER_CELL * len(self.header.names)
        for line, cells in self.rows():
            lines.append(line)
            held.append(cells)
            size += len("".join(cells)) + overhead
            if size >= _BATCH_BYTES:
                yield Block(lines, list(zip(*held, strict=True)))
                lines, held, size = [], [], 0
        if lines:
            yield Block(lines, list(zip(*held, strict=True)))

    def fits(self, cells: Sequence[str]) -> bool:
        """Whether these cells, in the header's order, could be a good row."""
        named = {name: "".join(cells[at : at + 1]).strip() for name, at in self.columns.items()}
        filled = all(named[name] for name in self.wanted.required)
        return filled and (self.wanted.fits is None or self.wanted.fits(named, self.in_percent))

    def place(self, line: int, name: str) -> str:
        return self.header.place(line, self.columns[name])

    def notes(self) -> Iterator[str]:
        """What was skipped or assumed so far."""
        header = self.header
        if header.title_lines:
            yield f"skipped {header.title_lines} line(s) above the header on line {header.line}"
        if line := self._first_repeated_header:
            yield f"skipped each repeat of the header, first on line {line}"
        if line := self.text.first_legacy_line:
            yield f"read lines that are not UTF-8 as Windows-1252, first line {line}"

    def _refuse_row_names(self) -> None:
        """Row names under no title look like a separator at the end, if the last cell is empty."""
        seen: dict[str, int] = {}
        width = self.header.saved_width
        with closing(self.saved_rows()) as rows:
            for line, cells in itertools.islice(rows, _ROWS_THAT_SHOW_ROW_NAMES):
                if len(cells) != width + 1 or cells[0] in seen or not self.fits(cells[1:]):
                    return
                seen[cells[0]] = line
        if seen:
            raise CsvError(
                f"line {min(seen.values())}: the rows have {width + 1} cells and the header has "
                f"{width}, so the columns may be shifted; {_ROW_NAMES}; otherwise remove the "
                "separator that ends each row"
            )

    def _drop_unused_columns(self) -> None:
        """Those at the end that have neither a name nor a value in any row."""
        named = used = _used_width(self.header.names)
        could_split = self._could_split() and named - 1 in self.columns.values()
        for line, cells in self.rows():
            if could_split and cells[named][:1].isdigit():
                raise CsvError(
                    f"line {line}, column {named + 1}: a number under no name; name the column, "
                    "or quote any number with a comma in it"
                )
            used = max(used, _used_width(cells))
        self.header = self.header._replace(names=self.header.names[:used])

    def _could_split(self) -> bool:
        return self.header.delimiter == "," and bool(self.wanted.numeric)

    def _refuse_swallowed_rows(self, line: int, cells: list[str]) -> None:
        """Two stray quotes, such as ditto marks, make one valid cell of the rows between them."""
        delimiter, width = self.header.delimiter, len(self.header.names)
        pieces = [piece.split(delimiter) for piece in re.findall("[^\r\n]+", delimiter.join(cells))]
        if len(pieces) < 2 or any(len(piece) != width for piece in pieces):
            return
        column = next(index for index, cell in enumerate(cells) if "\n" in cell or "\r" in cell)
        # Where any text makes a row, a paragraph with a comma on each line is no fault.
        bare_quote = cells[column][0] in f"{delimiter}\r\n" or column in self.columns.values()
        if bare_quote or (self.wanted.fits and all(map(self.fits, pieces))):
            raise CsvError(
                f'{self.header.place(line, min(column, width - 1))}: a quote (") joins '
                f"{len(pieces)} lines that each look like a whole row; remove it"
            )

    def _fit(self, line: int, cells: list[str]) -> list[str]:
        """Add or drop empty cells at the end, where that cannot hide a shifted or missing input."""
        header, last = self.header, self._last_needed
        width = len(header.names)
        if last < len(cells) < width:
            self.narrowest = min(self.narrowest, (len(cells), line))
            return cells + [""] * (width - len(cells))
        counts = f"the row has {len(cells)} cells and the header has {width}"
        if len(cells) <= last:
            raise CsvError(f"{header.place(line, len(cells))}: the cell is missing; {counts}")
        # An unquoted 0,2 pushes the last input into the next column, even if the row ends empty.
        too_long = len(cells) > header.saved_width
        shifted = self._could_split() and too_long and cells[last + 1][:1].isdigit()
        if shifted or "".join(cells[width:]).strip():
            advice = "name every column"
            if header.delimiter == ",":
                advice = "a number or text with a comma in it needs quotes"
            if len(cells) == width + 1:
                advice += f"; {_ROW_NAMES}"
            raise CsvError(f"line {line}, column {width + 1}: {counts}; {advice}")
        return cells[:width]


def _used_width(cells: list[str]) -> int:
    return max(width for width, cell in enumerate(cells, 1) if cell.strip())


def file_name(path: str) -> str:
    return "standard input" if path == "-" else path


@contextmanager
def open_sheet(path: str, wanted: Wanted, encoding: str | None = None) -> Iterator[Sheet]:
    """A CsvError, from the block too, comes out as a ValueError that names the file."""
    try:
        with open_text(path, encoding) as text:
            yield Sheet(text, wanted)
    except CsvError as error:
        raise ValueError(f"{file_name(path)}: {error}") from None


def read_columns(
    path: str | os.PathLike[str], *names: str, encoding: str | None = None
) -> list[list[str]]:
    """The named columns of a file that fits in memory, as text without outer spaces."""
    wanted = Wanted(names, names, {name: name for name in names})
    with open_sheet(os.fspath(path), wanted, encoding) as sheet:
        rows = [cells for _, cells in sheet.rows()]
        return [[cells[sheet.columns[name]].strip() for cells in rows] for name in names]
