"""From rows of cells to checked experiments, with the options filling what the file leaves out."""

from __future__ import annotations

import argparse
import difflib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from typing import Any, NamedTuple

from ..._certify.certificate import CERTIFICATE_SIDES
from ..._methods import registry
from ..._numerics import arguments
from ..._table.table import Table
from .numbers import COUNTS, FRACTIONS, DecimalMark, plain_column, readings
from .rows import INPUTS, find_header, input_named, normalized, rows
from .text import CsvError, Text

_BATCH_BYTES = 2**20
_BYTES_PER_CELL = 64  # what a Python string costs beyond its characters
_REQUIRED = ("risk", "kl", "m", "N")
_CHOICES: dict[str, Sequence[str]] = {
    "divergence": registry.names(),
    "side": CERTIFICATE_SIDES,
    "on": arguments.PARTS,
}
_SYNONYMS = {"d*": "dstar", "unlabelled": "unlabeled"}
_SUMMARY = re.compile(r"\s*(?:(?:grand |sub)?totals?|sum|mean|average):?\s*", re.IGNORECASE)


class Batch(NamedTuple):
    """Consecutive rows, held by column."""

    cells: list[Sequence[str]]  # the file's columns, with each input spelled as it was understood
    values: dict[str, list[Any]]  # every input, checked, from a column or from an option


class _BadCell(ValueError):
    """The arguments are its line, its column and what is wrong."""


class Experiments:
    """The experiments in a file. Reading stops with a CsvError at a fault."""

    def __init__(self, text: Text, options: argparse.Namespace, table: Table | None) -> None:
        self._text, self._table = text, table
        self._defaults = {name: _option(options, name) for name in INPUTS}
        required = [name for name in _REQUIRED if self._defaults[name] is None]
        self.header = header = find_header(text, required)
        self.columns = header.columns()
        if missing := [name for name in required if name not in self.columns]:
            raise CsvError(
                f"line {header.line}: no column for {', '.join(missing)} among "
                f"{', '.join(map(repr, header.names)):.200}; add or rename one, or give "
                + " and ".join(f"--{name}" for name in missing)
            )
        for name, column in self.columns.items():
            if self._in_percent(name) and name not in FRACTIONS:
                raise CsvError(f"{header.place(header.line, column)}: {name} is not a percentage")
        self._mark = DecimalMark(options.decimal, header.delimiter)
        self._filled: dict[str, int] = {}
        self._first_repeated_header: int | None = None
        self._first_summary: int | None = None

    def output_names(self) -> list[str]:
        """The header as it was typed, less the % of columns whose cells are now fractions."""
        return [
            found if (found := input_named(name)) and "%" in normalized(name) else name
            for name in self.header.names
        ]

    def batches(self) -> Iterator[Batch]:
        self._look_for_decimal_mark()
        for lines, cells in self._raw_batches():
            if summary := next(filter(_SUMMARY.fullmatch, cells[0]), None):
                self._first_summary = self._first_summary or lines[cells[0].index(summary)]
            values = {name: [value] * len(lines) for name, value in self._defaults.items()}
            faults = []
            for name, column in self.columns.items():
                try:
                    values[name], cells[column] = self._read_column(name, cells[column], lines)
                except _BadCell as fault:
                    faults.append(fault.args)
            if faults:
                line, column, message = min(faults)
                raise CsvError(f"{self.header.place(line, column)}: {message}")
            self._check_together(values, lines)
            yield Batch(cells, values)

    def notes(self) -> Iterator[str]:
        """What was skipped or assumed on the way."""
        header = self.header
        if header.title_lines:
            yield f"skipped {header.title_lines} line(s) above the header on line {header.line}"
        if line := self._first_repeated_header:
            yield f"skipped each repeat of the header, first on line {line}"
        if line := self._first_summary:
            yield f"line {line} looks like a summary; its bound means nothing unless it is a run"
        if line := self._text.first_legacy_line:
            yield f"read lines that are not UTF-8 as Windows-1252, first line {line}"
        for name, line in self._filled.items():
            yield f"used {name} = {self._defaults[name]} for empty cells, first on line {line}"
        others = [normalized(name[:100]) for name in header.names if not input_named(name)]
        for name in INPUTS:
            if name not in self.columns and self._defaults[name] is not None:
                used = f"every row has {name} = {self._defaults[name]}"
                similar = difflib.get_close_matches(name.casefold(), others, 1, 0.75)
                for other in similar or _starting_with(name, others):
                    yield f"column {other!r} is only passed through; {used}"
                for title in _starting_with(name, header.title_starts):
                    yield f"the line {title!r} above the header sets nothing; {used}"

    def _in_percent(self, name: str) -> bool:
        return "%" in normalized(self.header.names[self.columns[name]])

    def _look_for_decimal_mark(self) -> None:
        """Read ahead to the first row that shows it, which is nearly always the first."""
        numeric = [(name, column) for name, column in self.columns.items() if name not in _CHOICES]
        for _, cells in rows(self._text, self.header):
            for name, column in numeric:
                self._mark.observe(readings(cells[column].strip(), name))
            if self._mark.known:
                return

    def _raw_batches(self) -> Iterator[tuple[list[int], list[Sequence[str]]]]:
        names, probe = self.header.names, min(self.columns.values())
        lines: list[int] = []
        held: list[list[str]] = []
        size = 0
        for line, cells in rows(self._text, self.header):
            if names[probe] in cells[probe] and names == [cell.strip() for cell in cells]:
                self._first_repeated_header = self._first_repeated_header or line
                continue
            lines.append(line)
            held.append(cells)
            size += len("".join(cells)) + _BYTES_PER_CELL * len(cells)
            if size >= _BATCH_BYTES:
                yield lines, list(zip(*held, strict=True))
                lines, held, size = [], [], 0
        if lines:
            yield lines, list(zip(*held, strict=True))

    def _read_column(
        self, name: str, cells: Sequence[str], lines: list[int]
    ) -> tuple[list[Any], list[str]]:
        """The checked values, and their plain spellings."""
        if shortcut := self._read_plain_column(name, cells):
            return shortcut
        read: dict[str, tuple[Any, str]] = {}
        for line, cell in zip(lines, cells, strict=True):
            if cell not in read:
                try:
                    bare = cell.strip()
                    read[cell] = self._read(name, bare) if bare else self._fill(name, line)
                except ValueError as error:
                    raise _BadCell(line, self.columns[name], str(error)) from None
        return [read[cell][0] for cell in cells], [read[cell][1] for cell in cells]

    def _read_plain_column(
        self, name: str, cells: Sequence[str]
    ) -> tuple[list[Any], list[str]] | None:
        """Check only the extremes and one cell of each shape. None where that is not enough."""
        if name in _CHOICES or self._in_percent(name) or not (found := plain_column(cells, name)):
            return None
        spellings, shapes = found
        values = list(map(int if name in COUNTS else float, spellings))
        try:
            _check(name, min(values))
            _check(name, max(values))
            if any(self._read(name, cell)[1] != cell.replace(",", ".") for cell in shapes):
                return None
        except ValueError:
            return None
        return values, list(map(str, values)) if name in COUNTS else spellings

    def _read(self, name: str, cell: str) -> tuple[Any, str]:
        if name in _CHOICES:
            word = _SYNONYMS.get(cell.lower(), cell.lower())[:80]
            if name == "side" and word == "both" != self._defaults[name]:
                raise ValueError("'both' needs --side both, which adds the columns lower and upper")
            return _check(name, word), word
        if not (found := readings(cell, name, percent=self._in_percent(name))):
            raise ValueError(f"{name} must be a number; got {cell!r:.80}")
        plain = self._mark.choose(found, name, cell)
        if name not in COUNTS:
            return _check(name, float(plain)), plain
        if Decimal(plain) != Decimal(plain).to_integral_value():
            hint = "; --decimal says which mark is decimal" if len(set(found.values())) > 1 else ""
            raise ValueError(f"{name} must be a whole number; got {cell!r:.80}{hint}")
        count = _check(name, float(plain))
        return count, str(count)

    def _fill(self, name: str, line: int) -> tuple[Any, str]:
        """What stands in for an empty cell."""
        value = self._defaults[name]
        if value is None:
            if name in _REQUIRED:
                raise ValueError(f"the cell is empty; fill it in, or give --{name}")
            return None, ""
        self._filled.setdefault(name, line)
        return value, str(value)

    def _check_together(self, values: dict[str, list[Any]], lines: list[int]) -> None:
        passed = set()
        columns = (values[name] for name in ("m", "N", "on", "divergence", "log_complexity"))
        for line, m, N, on, divergence, log_T in zip(lines, *columns, strict=True):
            if m >= N:
                with self._blaming(line, "m", "N", "on"):
                    arguments.check_sizes(m, N, on=on)
            if (divergence, log_T is None) not in passed:
                with self._blaming(line, "divergence", "log_complexity"):
                    registry.pose(0, 0, 1, 1, 0.5, divergence, "upper", "full", log_T, self._table)
                passed.add((divergence, log_T is None))

    @contextmanager
    def _blaming(self, line: int, *suspects: str) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            columns = [self.columns[name] for name in suspects if name in self.columns]
            place = self.header.place(line, columns[0]) if columns else f"line {line}"
            raise CsvError(f"{place}: {error}") from None


def _starting_with(name: str, texts: Sequence[str]) -> list[str]:
    """The first of `texts`, if any, whose first word names the input `name`."""
    return [text for text in texts if input_named(re.split(r"[^\w#]", text)[0]) == name][:1]


def _option(options: argparse.Namespace, name: str) -> Any:
    value = getattr(options, name)
    return None if value is None else _check(name, value)


def _check(name: str, value: Any) -> Any:
    if name in _CHOICES:
        arguments.check_choice(name, value, _CHOICES[name])
        return value
    if name in COUNTS:
        return arguments.check_count(name, value)
    if name in FRACTIONS and 1 < value <= 100:
        raise ValueError(
            f"{name} must be between 0 and 1; got {value:g} (in a file, a percentage needs a % "
            "in the cell or in the header)"
        )
    if name == "risk":
        return arguments.check_probability(name, value)
    if name == "delta":
        # Not the least float, which could not be rounded down.
        return arguments.check_range(name, arguments.check_delta(value), 1e-323, 1, ">= 1e-323")
    if name == "kl":
        return arguments.check_kl(value)
    return arguments.check_range(name, value, 0.0, float("inf"), "at least 0")
