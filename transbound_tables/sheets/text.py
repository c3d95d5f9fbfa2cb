"""The text formats: CSV, by the `csv` module, and JSON Lines."""

from __future__ import annotations

import csv
import io
import itertools
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import IO, Any

from .grid import HEADER_WITHIN, Grid, Records, find_header
from .rows import MOST_COLUMNS, Block, Cell, FileError, Reading, Rows, Wanted

LONGEST_LINE = 10**7  # characters

_CHUNK = 2**16  # characters
_SEPARATORS = ",;\t|"
_SEP_LINE = re.compile(r'"?sep=([^"\w\r\n])"?[\s,;]*', re.IGNORECASE)
_OPENS_QUOTE = re.compile(f'[{_SEPARATORS}] ?"[^"]*$')
_LINE_END = re.compile(r"\r\n?|\n")


class Text:
    """A file's lines, as often as they are needed. `check_size` sees the bytes read so far."""

    def __init__(
        self, file: IO[bytes], encoding: str, prefix: str, check_size: Callable[[int], None]
    ) -> None:
        self._stream = io.TextIOWrapper(file, encoding, newline="")
        self._prefix, self._check_size = prefix, check_size

    def chunks(self) -> Iterator[list[str]]:
        """Some lines at a time, each with its own line end."""
        self._stream.seek(0)
        done = 0
        while text := self._read(done):
            # Joined files have a byte-order mark each, and DOS marks the end of a file.
            text = text.replace("\n\ufeff", "\n").lstrip("\ufeff").removesuffix("\x1a")
            lines = io.StringIO(text, newline="").readlines()
            if "\0" in text:
                line = done + next(at for at, line in enumerate(lines, 1) if "\0" in line)
                raise FileError(f"line {line}: a NUL byte; the file is damaged or is not text")
            done += len(lines)
            if lines and len(lines[-1]) > LONGEST_LINE:
                raise FileError(f"line {done}: longer than {LONGEST_LINE:,} characters")
            yield lines

    def _read(self, done: int) -> str:
        try:
            text = self._stream.read(_CHUNK) + self._stream.readline(LONGEST_LINE + 1)
        except UnicodeError as error:
            at, data = getattr(error, "start", 0), getattr(error, "object", b"")
            raise FileError(
                f"not {self._stream.encoding} text after line {done}, at "
                f"{data[max(at - 20, 0) : at + 10]!r}; save it as UTF-8, or name its encoding, as "
                f"in {self._prefix}encoding cp1252"
            ) from None
        self._check_size(self._stream.buffer.tell())
        return text


class CsvRows(Grid):
    def __init__(
        self, text: Text, wanted: Wanted, how: Reading, share_read: Callable[[], float]
    ) -> None:
        csv.field_size_limit(LONGEST_LINE)
        self._text, self._how = text, how
        head: list[str] = []
        for lines in text.chunks():
            head += lines
            if len(head) >= HEADER_WITHIN or sum(map(len, head)) > LONGEST_LINE:
                break
        separators = _SEPARATORS
        if head and (declared := _SEP_LINE.fullmatch(head[0])):
            separators, head[0] = declared[1], "\n"
        headers = {each: find_header(self._candidates(head, each), wanted) for each in separators}
        self.separator = max(separators, key=lambda each: headers[each] or ())
        super().__init__(headers[self.separator], wanted, how, share_read)
        # A space after a separator is part of the cell, unless the header has one after each.
        line = head[self.header_line - 1].rstrip()
        self._padded = line.count(self.separator) == line.count(f"{self.separator} ") > 0

    def _reader(self, lines: Iterable[str], separator: str, **dialect: Any) -> Any:
        if self._how.quotes == "plain":
            return csv.reader(lines, delimiter=separator, quoting=csv.QUOTE_NONE, **dialect)
        return csv.reader(lines, delimiter=separator, **dialect)

    def _candidates(self, head: list[str], separator: str) -> Iterator[tuple[int, list[str]]]:
        reader, line = self._reader(head, separator, skipinitialspace=True), 1
        with suppress(csv.Error):  # under the wrong separator, a quote can pass the size limit
            for cells in reader:
                yield line, cells
                if any(map(_OPENS_QUOTE.search, cells)):
                    return  # what follows is inside a cell, under another separator
                line = reader.line_num + 1

    def _records(self, skim: bool) -> Iterator[Records]:
        given = 0  # the reader has, or has had, the lines up to this one

        def counted(lines: list[str]) -> list[str]:
            nonlocal given
            given += len(lines)
            return lines

        lines = itertools.chain.from_iterable(map(counted, self._text.chunks()))
        above = self.header_line - 1
        body = itertools.islice(lines, above, None)
        header = self._reader(body, self.separator, skipinitialspace=True)
        next(header)
        above += header.line_num
        parse = partial(
            self._reader, separator=self.separator, skipinitialspace=self._padded, strict=True
        )
        reader = parse(body)
        while True:
            first = above + reader.line_num + 1
            span = range(first, max(given, first) + 1)
            if skim and span in self._plain:
                above += len(span)
                yield _Unparsed(list(itertools.islice(body, len(span))), parse), span
                continue
            records: list[list[str]] = []
            try:
                records.extend(itertools.islice(reader, len(span)))
            except csv.Error as error:
                raise FileError(
                    f'line {self._starts(first, records)[-1]}: a cell opens with a quote (") but '
                    f"does not end with one ({error}); if quotes are plain text in this file, "
                    f"give {self._how.prefix}quotes plain"
                ) from None
            if not records:
                return
            if above + reader.line_num + 1 - first == len(records):
                yield records, range(first, first + len(records))
            else:
                yield records, self._starts(first, records)[:-1]

    def _starts(self, line: int, records: list[list[str]]) -> list[int]:
        """The line on which each record starts, and the line after the last."""
        starts = [line]
        for cells in records:
            pieces = _LINE_END.split(self.separator.join(cells))
            if len(pieces) > 1 and not self._how.quotes:
                self._refuse_swallowed_rows(starts[-1], cells, pieces)
            starts.append(starts[-1] + len(pieces))
        return starts

    def _refuse_swallowed_rows(self, line: int, cells: list[str], pieces: list[str]) -> None:
        """Two stray quotes make one well-formed cell of all the rows between them."""
        pieces = list(filter(None, pieces))
        widths = {piece.count(self.separator) + 1 for piece in pieces}
        if len(pieces) < 2 or widths != {len(self.titles)}:
            return
        if (constant := self.columns.get(self.wanted.constant)) is not None and (
            len({piece.split(self.separator)[constant] for piece in pieces}) == len(pieces)
        ):
            return
        column = next(at for at, cell in enumerate(cells) if _LINE_END.search(cell))
        # A quote alone in its cell is a ditto mark only if the one in the next row is too.
        if len(pieces) == 2 and cells[column][0] in "\r\n" and cells[column][-1] != self.separator:
            return
        option = f"{self._how.prefix}quotes"
        raise FileError(
            f'{self.place(line, column)}: a quote (") joins {len(pieces):,} lines that would each '
            f"make a whole row; give {option} plain if they are rows, or {option} cells if this "
            "is one cell"
        )


class _Unparsed(Sequence[list[str]]):
    """Lines that are one record each, parsed on demand."""

    def __init__(self, lines: list[str], parse: Callable[[list[str]], Any]) -> None:
        self._lines, self._parse = lines, parse

    def __len__(self) -> int:
        return len(self._lines)

    def __getitem__(self, at: Any) -> Any:
        return next(self._parse([self._lines[at]]))


class JsonRows(Rows):
    """An object on each line. A field that a line lacks is null."""

    def __init__(self, text: Text, wanted: Wanted, share_read: Callable[[], float]) -> None:
        self._text = text
        filled: dict[str, bool] = {}
        for records, _ in self._objects(json.JSONDecoder(object_pairs_hook=_distinct)):
            for record in records:
                for title, cell in record.items():
                    filled[title] = filled.get(title) or cell is not None
            if len(filled) > MOST_COLUMNS:
                break
        parents = {title[: dot.start()] for title in filled for dot in re.finditer(r"\.", title)}
        titles = [title for title in filled if filled[title] or title not in parents]
        super().__init__(titles, wanted, share_read)

    def _objects(self, decoder: json.JSONDecoder) -> Iterator[tuple[list[Cell], list[int]]]:
        number = 0
        for lines in self._text.chunks():
            records, numbers = [], []
            for number, line in enumerate(lines, number + 1):  # noqa: B020
                if line.isspace():
                    continue
                try:
                    if not isinstance(record := decoder.decode(line), dict):
                        raise ValueError("it is not an object")
                    nested = dict in map(type, record.values())
                    records.append(_distinct(list(_fields(record))) if nested else record)
                except (ValueError, RecursionError) as error:
                    raise FileError(
                        f"line {number}: {getattr(error, 'msg', error)}; JSON Lines has one whole "
                        "object on each line, as `jq -c` writes them"
                    ) from None
                numbers.append(number)
            yield records, numbers

    def _blocks(self, columns: Collection[int] | None) -> Iterator[Block]:
        for records, lines in self._objects(json.JSONDecoder()):
            yield Block([list(map(record.get, self.titles)) for record in records], lines, True)


def _fields(record: dict[str, Cell], prefix: str = "") -> Iterator[tuple[str, Cell]]:
    for name, cell in record.items():
        if isinstance(cell, dict):
            yield from _fields(cell, f"{prefix}{name}.")
        else:
            yield prefix + name, cell


def _distinct(fields: list[tuple[str, Cell]]) -> dict[str, Cell]:
    if len(record := dict(fields)) < len(fields):
        raise ValueError("it has two fields of one name")
    return record
