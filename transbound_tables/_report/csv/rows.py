"""Finding the header and the delimiter, and splitting the lines under it into rows."""

from __future__ import annotations

import csv
import itertools
import re
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from typing import NamedTuple

from .text import LONGEST_ROW, CsvError, Text

INPUTS = ("risk", "kl", "m", "N", "delta", "log_complexity", "divergence", "side", "on")
HEADER_WITHIN = 1000  # lines

_DELIMITERS = "\t;,|"
_INPUT_OF_NAME = {name.casefold(): name for name in INPUTS} | {"δ": "delta"}
_NAME = re.compile(r"(?:# ?)?(?P<name>[\w -]*?) ?(?:[(\[]?(?:in )?(?P<unit>%|nats)[)\]]?)?")
_SEP_LINE = re.compile(r'"?sep=([^"\w\n])"?[\s,;]*', re.IGNORECASE)


class Header(NamedTuple):
    line: int
    last_line: int  # a quoted name can hold a line break
    delimiter: str
    names: list[str]
    saved_width: int  # counts the unused columns at the end, which `names` leaves out
    title_lines: int
    title_starts: tuple[str, ...]  # the first cell of each, which may be a setting

    def place(self, line: int, column: int) -> str:
        return f"line {line}, column {column + 1} ({self.names[column][:40]})"

    def columns(self) -> dict[str, int]:
        """The position of each input that has a column, from left to right."""
        columns: dict[str, int] = {}
        for column, name in enumerate(self.names):
            if (found := input_named(name)) and columns.setdefault(found, column) != column:
                raise CsvError(
                    f"{self.place(self.line, column)}: column {columns[found] + 1} "
                    f"({self.names[columns[found]]}) also gives {found}, "
                    "since case does not count; rename one of them"
                )
        return columns


def input_named(name: str) -> str | None:
    """The input that a column of this name gives, if any."""
    if len(name) > 100 or name[:1].isdigit():
        return None
    match = _NAME.fullmatch(normalized(name))
    return _INPUT_OF_NAME.get(re.sub("[ -]", "_", match["name"])) if match else None


def normalized(name: str) -> str:
    """A name without its case, invisible characters, extra spaces and full-width forms."""
    visible = "".join(c for c in name if unicodedata.category(c) != "Cf")
    return " ".join(unicodedata.normalize("NFKC", visible).casefold().split())


def find_header(text: Text, required: Collection[str]) -> Header:
    """The first row that names the `required` inputs, or else the row that names the most."""
    csv.field_size_limit(LONGEST_ROW)
    head, size = [], 0
    with closing(text.lines()) as lines:
        for line in itertools.islice(lines, HEADER_WITHIN):
            head.append(line)
            if (size := size + len(line)) > LONGEST_ROW:
                break
    if not any(line.strip() for line in head):
        raise CsvError("the file is empty")
    delimiters = _DELIMITERS
    if declared := _SEP_LINE.fullmatch(head[0]):
        delimiters, head[0] = declared[1], "\n"

    def merit(header: Header) -> tuple[int, ...]:
        inputs = {input_named(name) for name in header.names} - {None}
        complete = inputs.issuperset(required)
        # A single name could be a title, or a setting such as "delta,0.01".
        earliness = -header.line if complete and len(inputs) > 1 else -HEADER_WITHIN - 1
        return bool(inputs), complete, earliness, len(inputs), -header.line, len(header.names)

    candidates = (header for each in delimiters for header in _candidates(head, each))
    best = max(candidates, key=merit, default=None)
    if best is None or not best.columns():
        raise CsvError(
            f"no header in the first {HEADER_WITHIN} lines: expected names such as risk, kl, m "
            "and N, separated by commas, semicolons or tabs"
        )
    return _without_unused_columns(text, best)


def _without_unused_columns(text: Text, header: Header) -> Header:
    """Drop the columns at the end that have neither a name nor a value in any row."""
    if header.names[-1]:
        return header
    named = used = _used_width(header.names)
    ends_with_input = header.delimiter == "," and named - 1 in header.columns().values()
    for line, cells in rows(text, header):
        if ends_with_input and cells[named][:1].isdigit():
            raise CsvError(
                f"line {line}, column {named + 1}: a number under no name; name the column, "
                "or quote any number with a comma in it"
            )
        used = max(used, _used_width(cells))
    return header._replace(names=header.names[:used])


def _used_width(cells: list[str]) -> int:
    return max(width for width, cell in enumerate(cells, 1) if cell.strip())


def _candidates(head: list[str], delimiter: str) -> Iterator[Header]:
    reader = csv.reader(head, delimiter=delimiter, skipinitialspace=True)
    line, title_lines = 1, 0
    starts: tuple[str, ...] = ()
    with suppress(csv.Error):  # under the wrong delimiter, a quote can run past the size limit
        for cells in reader:
            names = [cell.strip() for cell in cells]
            if any(names):
                yield Header(
                    line, reader.line_num, delimiter, names, len(names), title_lines, starts
                )
                starts += (next(filter(None, names))[:100],)
                title_lines += reader.line_num - line + 1
            line = reader.line_num + 1


def rows(text: Text, header: Header) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, as wide as the header, with the line on which it starts."""
    width, last_input = len(header.names), max(header.columns().values())
    line = header.last_line + 1
    with closing(text.lines()) as lines:
        body = itertools.islice(lines, header.last_line, None)
        reader = csv.reader(body, delimiter=header.delimiter, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                next_line = header.last_line + reader.line_num + 1
                if "".join(cells).strip():
                    if next_line > line + 1:
                        _refuse_swallowed_rows(header, line, cells)
                    if len(cells) != width:
                        cells = _fit(header, line, cells, last_input)
                    yield line, cells
                line = next_line
        except csv.Error as error:
            raise CsvError(
                f'line {line}: a cell opens with a quote (") but does not end with one ({error}); '
                "quote the whole cell, and double the quotes inside it"
            ) from None


def _refuse_swallowed_rows(header: Header, line: int, cells: list[str]) -> None:
    """Two stray quotes, such as ditto marks, make one valid cell of the rows between them."""
    pieces = [piece for piece in header.delimiter.join(cells).split("\n") if piece]
    if all(piece.count(header.delimiter) == len(header.names) - 1 for piece in pieces):
        column = next(index for index, cell in enumerate(cells) if "\n" in cell)
        raise CsvError(
            f'{header.place(line, column)}: a quote (") joins {len(pieces)} lines that each '
            "look like a whole row; remove it"
        )


def _fit(header: Header, line: int, cells: list[str], last_input: int) -> list[str]:
    """Add or drop empty cells at the end, where that cannot hide a shifted or missing input."""
    width = len(header.names)
    counts = f"the row has {len(cells)} cells and the header has {width}"
    if len(cells) <= last_input:
        raise CsvError(f"{header.place(line, len(cells))}: the cell is missing; {counts}")
    if len(cells) < width:
        return cells + [""] * (width - len(cells))
    commas = header.delimiter == ","
    # An unquoted 0,2 pushes the last input into the next column, even if the row ends empty.
    shifted = commas and len(cells) > header.saved_width and cells[last_input + 1][:1].isdigit()
    if shifted or "".join(cells[width:]).strip():
        advice = (
            "a number or text with a comma in it needs quotes" if commas else "name every column"
        )
        raise CsvError(f"line {line}, column {width + 1}: {counts}; {advice}")
    return cells[:width]
