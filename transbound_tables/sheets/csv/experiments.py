"""From rows of cells to checked experiments, with the options filling what the file leaves out."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from decimal import Decimal
from typing import NamedTuple, cast

from ...query import arguments
from .header import Wanted, normalized
from .inputs import CHOICES, INPUTS, REQUIRED, Value, check, word
from .numbers import (
    COUNTS,
    FRACTIONS,
    DecimalMark,
    hides_digits,
    plain_column,
    readings,
    refuse_rounded,
)
from .rows import SUMMARY, Sheet
from .split_numbers import check_split_numbers
from .text import CsvError

_ANY_INPUT = Wanted(INPUTS, ())


class Batch(NamedTuple):
    """Consecutive rows, held by column."""

    cells: list[Sequence[str]]  # the file's columns, with each input spelled as it was understood
    values: dict[str, Sequence[Value]]  # every input, checked, from a column or from an option


class _BadCell(ValueError):
    """The arguments are its line, its column and what is wrong."""


class Experiments:
    """The experiments in a file. Reading stops with a CsvError at a fault.

    `check_method(divergence, log_complexity)` raises if no bound can be had with those.
    """

    def __init__(
        self,
        sheet: Sheet,
        given: Mapping[str, Value],
        defaults: Mapping[str, Value],
        decimal: str | None,
        check_method: Callable[[str, Value], object],
    ) -> None:
        self._sheet, self._header, self._columns = sheet, sheet.header, sheet.columns
        self._given, self._check_method = given, check_method
        self._fallback: dict[str, Value] = {**dict.fromkeys(INPUTS), **defaults, **given}
        for name in sheet.in_percent:
            if name not in FRACTIONS:
                raise CsvError(
                    f"{sheet.place(sheet.header.line, name)}: {name} is not a percentage"
                )
        self._mark = DecimalMark(decimal, sheet.header.delimiter)
        self._notes: dict[tuple[str, str], str] = {}  # the first of each kind, for each input

    def output_names(self) -> list[str]:
        """The header as it was typed, less the % of columns whose cells are now fractions."""
        names = self._header.names.copy()
        for name in self._sheet.in_percent:
            column = self._columns[name]
            own = normalized(names[column]).replace("%", "fraction")
            names[column] = own if name in self._sheet.wanted.renamed else name
        return names

    def batches(self) -> Iterator[Batch]:
        self._look_for_decimal_mark()
        for lines, cells in self._sheet.blocks():
            if summary := next(filter(SUMMARY.fullmatch, cells[0]), None):
                self._notes.setdefault(
                    ("summary", ""),
                    f"line {lines[cells[0].index(summary)]} looks like a summary; its bound means "
                    "nothing unless it is a run",
                )
            values: dict[str, Sequence[Value]] = {
                name: [value] * len(lines) for name, value in self._fallback.items()
            }
            faults = []
            for name, column in self._columns.items():
                try:
                    values[name], cells[column] = self._read_column(name, cells[column], lines)
                except _BadCell as fault:
                    faults.append(fault.args)
            if faults:
                line, column, message = min(faults)
                raise CsvError(f"{self._header.place(line, column)}: {message}")
            self._check_together(values, lines)
            yield Batch(cells, values)
        for doubt in check_split_numbers(self._sheet):
            self._notes["split", ""] = doubt

    def notes(self) -> Iterator[str]:
        """Where each input came from, and what was skipped or assumed on the way."""
        yield self._origins()
        yield from self._sheet.notes()
        yield from self._notes.values()
        used = set(self._columns.values())
        others = [title[:100] for at, title in enumerate(self._header.names) if at not in used]
        for name, value in self._fallback.items():
            if name in self._columns:
                continue
            effect = f"every row has {name} = {value}"
            if value is None:
                effect = "each risk is taken as exact" if name == "draws" else "it sets no ln T"
            for title in _resembling(name, others):
                yield (
                    f"column {title!r} is only passed through; {effect}; to use it, give "
                    f"--column {f'{name}={title}'!r}"
                )
            for title in self._header.title_starts:
                if _ANY_INPUT.usual(re.split(r"[^\w#]", title)[0]) == name:
                    yield f"the line {title!r} above the header sets nothing; {effect}"
                    break

    def _origins(self) -> str:
        titles = {name: self._header.names[column] for name, column in self._columns.items()}
        rest = {
            name: f"{name} = {value}"
            for name, value in self._fallback.items()
            if value is not None and name not in titles
        }
        origins = {
            "columns": [n if n == title else f"{n} from {title!r}" for n, title in titles.items()],
            "options": [text for name, text in rest.items() if name in self._given],
            "defaults": [text for name, text in rest.items() if name not in self._given],
        }
        parts = (f"{origin} {', '.join(texts)}" for origin, texts in origins.items() if texts)
        return f"used {'; '.join(parts)}"

    def _look_for_decimal_mark(self) -> None:
        """Read ahead to the first row that shows it, which is nearly always the first."""
        numeric = [(name, column) for name, column in self._columns.items() if name not in CHOICES]
        for _, cells in self._sheet.rows():
            for name, column in numeric:
                self._mark.observe(readings(cells[column].strip(), name))
            if self._mark.known:
                return

    def _read_column(
        self, name: str, cells: Sequence[str], lines: list[int]
    ) -> tuple[Sequence[Value], list[str]]:
        """The checked values, and their plain spellings."""
        if name not in self._given and (shortcut := self._read_plain_column(name, cells)):
            return shortcut
        read: dict[str, tuple[Value, str]] = {}
        for line, cell in zip(lines, cells, strict=True):
            if cell not in read:
                try:
                    bare = cell.strip()
                    read[cell] = self._read(name, bare, line) if bare else self._fill(name, line)
                    self._refuse_disagreement(name, *read[cell])
                except ValueError as error:
                    raise _BadCell(line, self._columns[name], str(error)) from None
        return [read[cell][0] for cell in cells], [read[cell][1] for cell in cells]

    def _read_plain_column(
        self, name: str, cells: Sequence[str]
    ) -> tuple[Sequence[Value], list[str]] | None:
        """Check only the extremes and one cell of each shape. None where that is not enough."""
        if name in CHOICES or name in self._sheet.in_percent:
            return None
        if not (found := plain_column(cells, name)):
            return None
        spellings, shapes = found
        values: list[float] = list(map(int if name in COUNTS else float, spellings))
        try:
            check(name, min(values))
            check(name, max(values))
            if any(self._read(name, cell, 0)[1] != cell.replace(",", ".") for cell in shapes):
                return None
        except ValueError:
            return None
        return values, list(map(str, values)) if name in COUNTS else spellings

    def _read(self, name: str, cell: str, line: int) -> tuple[Value, str]:
        if name in CHOICES:
            return check(name, word(cell)), word(cell)
        if not (found := readings(cell, name, percent=name in self._sheet.in_percent)):
            raise ValueError(f"{name} must be a number; got {cell!r:.80}")
        plain = self._mark.choose(found, name, cell)
        if name not in COUNTS:
            return check(name, float(plain)), plain
        if Decimal(plain) != Decimal(plain).to_integral_value():
            hint = "; --decimal says which mark is decimal" if len(set(found.values())) > 1 else ""
            raise ValueError(f"{name} must be a whole number; got {cell!r:.80}{hint}")
        count = check(name, float(plain))
        refuse_rounded(plain, name, cell)
        if hides_digits(plain):
            note = f"took {name} = {cell} on line {line} as exactly {count}"
            self._notes.setdefault(("exact", name), note)
        return count, str(count)

    def _refuse_disagreement(self, name: str, value: Value, spelling: str) -> None:
        given = self._given.get(name)
        if given == "both":  # both ends include the one that the row asks for
            return
        if given is not None and value != given:
            raise ValueError(
                f"the cell says {spelling:.80}, but --{name.replace('_', '-')} says {given}; "
                "leave out the option or the column"
            )
        if value == "both":
            raise ValueError("'both' needs --side both, which adds the columns lower and upper")

    def _fill(self, name: str, line: int) -> tuple[Value, str]:
        """What stands in for an empty cell."""
        value = self._fallback[name]
        if value is None:
            if name in REQUIRED:
                raise ValueError(f"the cell is empty; fill it in, or give --{name}")
            return None, ""
        note = f"used {name} = {value} for empty cells, first on line {line}"
        self._notes.setdefault(("filled", name), note)
        return value, str(value)

    def _check_together(self, values: dict[str, Sequence[Value]], lines: list[int]) -> None:
        passed = set()
        sizes = cast(list[Sequence[int]], [values["m"], values["N"]])
        rest = values["on"], values["divergence"], values["log_complexity"]
        for line, m, N, on, divergence, log_T in zip(lines, sizes[0], sizes[1], *rest, strict=True):
            if m >= N:
                with self._blaming(line, "m", "N", "on"):
                    arguments.check_sizes(m, N, on=str(on))
            if (divergence, log_T is None) not in passed:
                with self._blaming(line, "divergence", "log_complexity"):
                    self._check_method(str(divergence), log_T)
                passed.add((divergence, log_T is None))

    @contextmanager
    def _blaming(self, line: int, *suspects: str) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            names = [name for name in suspects if name in self._columns]
            place = self._sheet.place(line, names[0]) if names else f"line {line}"
            raise CsvError(f"{place}: {error}") from None


def _resembling(name: str, titles: Sequence[str]) -> list[str]:
    """The first title, if any, that has `name` among its words or is a slip of the keys for it."""
    for title in titles:
        words = re.sub(r"[\W_]+", "_", normalized(re.sub("(?<=[a-z])(?=[A-Z])", " ", title)))
        if f"_{name.casefold()}_" in f"_{words}_".replace("δ", "delta"):
            return [title]
    spelled = {normalized(title): title for title in titles}
    return [spelled[near] for near in difflib.get_close_matches(name.casefold(), spelled, 1, 0.75)]
