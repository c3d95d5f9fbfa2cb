"""From rows of cells to checked experiments, with the options filling what the file leaves out."""

from __future__ import annotations

import difflib
import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple, TypeAlias, cast

from ..query import arguments
from ..query.bounds import METHODS
from .numbers import (
    COUNTS,
    FRACTIONS,
    DecimalMark,
    looks_rounded,
    plain_column,
    readings,
    refuse_confidence,
)
from .rows import FileError, Wanted, normalized, renamings
from .text import CsvRows

Value: TypeAlias = float | str | None

REQUIRED = ("risk", "kl", "m", "N")
NUMBERS = (*REQUIRED, "delta", "log_complexity", "draws")
CHOICES: dict[str, Collection[str]] = {
    "divergence": METHODS,
    "side": arguments.ENDS,
    "on": arguments.PARTS,
}
INPUTS = (*NUMBERS, *CHOICES)
_SYNONYMS = {"d*": "dstar", "unlabelled": "unlabeled"}


class Batch(NamedTuple):
    """Consecutive rows, held by column."""

    lines: Sequence[int]
    cells: list[list[str]]  # the file's columns, with each input spelled as it was understood
    values: dict[str, Sequence[Value]]  # every input, checked, from a column or from an option


class _BadCell(ValueError):
    """The arguments are its line, its column and what is wrong."""


def wanted_columns(given: Collection[str], pairs: Sequence[str] | None) -> Wanted:
    renamed = renamings(pairs, INPUTS)
    required = [x for x in INPUTS if renamed.get(x) or (x in REQUIRED and x not in given)]
    return Wanted(INPUTS, required, renamed)


def check(name: str, value: float | str) -> Value:
    if name in CHOICES or isinstance(value, str):
        arguments.check_choice(name, value, CHOICES[name])
        return value
    if name in FRACTIONS and 1 < value <= 100:
        raise ValueError(
            f"{name} must be between 0 and 1; got {value:g} (in a file, a percentage needs a % "
            "in the cell or in the header)"
        )
    if name in COUNTS:
        number = arguments.check_count(name, value)
    elif name == "risk":
        number = arguments.check_probability(name, value)
    elif name == "delta":
        refuse_confidence(value)
        # Not the least float, which could not be rounded down.
        number = arguments.check_range(name, arguments.check_delta(value), 1e-323, 1, ">= 1e-323")
    elif name == "kl":
        number = arguments.check_kl(value)
    else:
        number = arguments.check_range(name, value, 0.0, math.inf, "at least 0")
    return cast(float, number)


class Experiments:
    """The experiments in a file. Reading stops with a FileError at a fault."""

    def __init__(
        self,
        rows: CsvRows,
        given: Mapping[str, Value],
        defaults: Mapping[str, Value],
        decimal: str | None,
    ) -> None:
        self._rows, self._columns, self._given = rows, rows.columns, given
        self._fallback: dict[str, Value] = {**dict.fromkeys(INPUTS), **defaults, **given}
        self._mark = DecimalMark(decimal, rows.separator)
        self._in_percent = [
            x for x, at in rows.columns.items() if "%" in normalized(rows.titles[at])
        ]
        self.titles = rows.titles.copy()  # less the % of columns whose cells become fractions
        for name in self._in_percent:
            at = rows.columns[name]
            if name not in FRACTIONS:
                raise FileError(f"{rows.place(rows.header_line, at)}: {name} is not a percentage")
            own = normalized(self.titles[at]).replace("%", "fraction")
            self.titles[at] = own if name in rows.wanted.renamed else name
        self._refuse_unused_inputs()
        self._look_ahead()

    def batches(self) -> Iterator[Batch]:
        for block in self._rows.blocks():
            lines, cells = block.lines, list(map(block.texts, range(len(self.titles))))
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
                raise FileError(f"{self._rows.place(line, column)}: {message}")
            yield Batch(lines, cells, values)

    def origins(self) -> str:
        """Where each input came from."""
        titles = {name: self._rows.titles[column] for name, column in self._columns.items()}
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

    def _refuse_unused_inputs(self) -> None:
        """A default must not stand in for what the file says under another title."""
        rows = self._rows
        first = next(rows.blocks(), None)
        for name in INPUTS:
            if name in self._columns or name in self._given or name in rows.wanted.renamed:
                continue
            settle = f"--{name.replace('_', '-')}, or --column {name}= if it is something else"
            for at, title in enumerate(rows.titles):
                if at in self._columns.values() or not _resembles(title[:100], name):
                    continue
                if name not in CHOICES or (first and _word(first.texts(at)[0]) in CHOICES[name]):
                    raise FileError(
                        f"the column {title!r:.80} may hold {name}; give --column "
                        f"{f'{name}={title}'!r} to use it, or {settle}"
                    )
            for line in rows.above if name not in CHOICES else ():
                if _resembles(line[:100], name):
                    raise FileError(f"{line!r:.80} above the header may set {name}; give {settle}")

    def _look_ahead(self) -> None:
        """To the first row that shows the decimal mark, and to a value under no title."""
        numeric = [(name, at) for name, at in self._columns.items() if name not in CHOICES]
        used = max(at for at, title in enumerate(self.titles, 1) if title)
        for block in self._rows.blocks():
            for cells in zip(*(block.texts(at) for _, at in numeric), strict=True):
                if self._mark.known:
                    break
                for (name, _), cell in zip(numeric, cells, strict=True):
                    self._mark.observe(readings(cell.strip(), name))
            unused = range(used, len(self.titles))
            used = max((at + 1 for at in unused if "".join(block.texts(at)).strip()), default=used)
            if self._mark.known and used == len(self.titles):
                break
        self.titles = self.titles[:used]

    def _read_column(
        self, name: str, cells: Sequence[str], lines: Sequence[int]
    ) -> tuple[Sequence[Value], list[str]]:
        """The checked values, and their plain spellings."""
        if name not in self._given and (shortcut := self._read_plain_column(name, cells)):
            return shortcut
        read: dict[str, tuple[Value, str]] = {}
        for line, cell in zip(lines, cells, strict=True):
            if cell not in read:
                try:
                    bare = cell.strip()
                    read[cell] = self._read(name, bare) if bare else self._fill(name, line)
                    self._refuse_disagreement(name, *read[cell])
                except ValueError as error:
                    raise _BadCell(line, self._columns[name], str(error)) from None
        return [read[cell][0] for cell in cells], [read[cell][1] for cell in cells]

    def _read_plain_column(
        self, name: str, cells: Sequence[str]
    ) -> tuple[Sequence[Value], list[str]] | None:
        """Check only the extremes and one cell of each shape. None where that is not enough."""
        if name in CHOICES or name in self._in_percent or not (found := plain_column(cells, name)):
            return None
        spellings, shapes = found
        values: list[float] = list(map(int if name in COUNTS else float, spellings))
        try:
            check(name, min(values))
            check(name, max(values))
            if any(self._read(name, cell)[1] != cell.replace(",", ".") for cell in shapes):
                return None
        except ValueError:
            return None
        return values, list(map(str, values)) if name in COUNTS else spellings

    def _read(self, name: str, cell: str) -> tuple[Value, str]:
        if name in CHOICES:
            return check(name, _word(cell)), _word(cell)
        if not (found := readings(cell, name, percent=name in self._in_percent)):
            raise ValueError(f"{name} must be a number; got {cell!r:.80}")
        plain = self._mark.choose(found, name, cell)
        if name not in COUNTS:
            return check(name, float(plain)), plain
        if Decimal(plain) != Decimal(plain).to_integral_value():
            hint = "; --decimal says which mark is decimal" if len(set(found.values())) > 1 else ""
            raise ValueError(f"{name} must be a whole number; got {cell!r:.80}{hint}")
        count = check(name, float(plain))
        if looks_rounded(plain):
            raise ValueError(
                f"{cell!r:.80} looks rounded, as a spreadsheet saves a long number; {name} must "
                "be exact, so write all its digits (format the cells as Number)"
            )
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
        self._rows.notes.setdefault(name, note)
        return value, str(value)


def _word(cell: str) -> str:
    word = cell.strip().lower()[:80]
    return _SYNONYMS.get(word, word)


def _resembles(title: str, name: str) -> bool:
    """Whether it has `name` among its words, or is a slip of the keys for it."""
    words = re.sub(r"[\W_]+", "_", normalized(re.sub("(?<=[a-z])(?=[A-Z])", " ", title)))
    return f"_{name}_" in f"_{words}_".replace("δ", "delta") or bool(
        difflib.get_close_matches(name, [words], 1, 0.8)
    )
