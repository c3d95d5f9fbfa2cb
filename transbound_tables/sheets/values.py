"""Columns of grades, scores and truth values, as people and programs write them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ..evaluate.columns import Coded
from ..query.types import Array, Floats
from .numbers import DecimalMark, plain_column, readings
from .rows import Block, FileError, Rows

_TRUTHS = dict.fromkeys(
    ["true", "t", "yes", "y", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"], 1.0
)
_TRUTHS |= dict.fromkeys(["false", "f", "no", "n", "falsch", "faux", "falso", "onwaar"], 0.0)
# A rate of these is a pass rate. What a detector looks for could be either.
VERDICTS = {"pass": 1.0, "passed": 1.0, "fail": 0.0, "failed": 0.0}

_NAME = "score"


def truth_of(cell: str, verdicts: bool = False) -> float | None:
    word = cell.strip().removeprefix("'").casefold()
    if (found := _TRUTHS.get(word, VERDICTS.get(word) if verdicts else None)) is not None:
        return found
    numbers = set(map(float, readings(cell, _NAME).values()))
    return numbers.pop() if numbers in ({0}, {1}) else None


class Numbers:
    """The numbers of one column, which shows its decimal mark as a whole."""

    def __init__(self, rows: Rows, decimal: str | None) -> None:
        self._mark = DecimalMark(decimal, getattr(rows, "separator", ","))
        self._chosen = decimal is not None
        self._open: dict[bool, str] = {}  # for each mark, a cell such as 1,250

    def of(self, cell: str) -> float | None:
        """A cell such as 1,250 is taken for a decimal, and `settle` must then agree."""
        found = readings(cell, _NAME)
        if len(set(found.values())) > 1 and not self._chosen:
            self._open.setdefault("," in cell, cell)
            return float(next(plain for plain in found.values() if "." in plain))
        return float(self._mark.choose(found, _NAME, cell)) if found else None

    def of_plain(self, cells: Sequence[str]) -> Floats | None:
        """A shortcut, or None unless all are bare numbers."""
        plain = plain_column([cell.removeprefix("-") for cell in cells], _NAME)
        if plain is None or any(self.of(x) != float(x.replace(",", ".")) for x in plain[1]):
            return None
        return np.array("\n".join(cells).replace(",", ".").split(), float)

    def settle(self, title: str) -> None:
        for cell in self._open.values():
            try:
                self._mark.choose(readings(cell, _NAME), _NAME, cell)
            except ValueError as error:
                raise FileError(f"in the column {title!r:.40}, {error}") from None


class Scores:
    """Gathers a column of the pool as floats. A judge's yes or no is 1 or 0."""

    def __init__(self, rows: Rows, column: int, decimal: str | None) -> None:
        self._rows, self._column, self._numbers = rows, column, Numbers(rows, decimal)
        self._parts: list[Floats] = []

    def add(self, block: Block) -> None:
        cells = block.texts(self._column)
        if (scores := self._numbers.of_plain(cells)) is None:
            known = {cell: self._score(cell) for cell in dict.fromkeys(cells)}
            scores = np.array([known[cell] for cell in cells], float)
        for at in np.flatnonzero(~np.isfinite(scores))[:1].tolist():
            raise FileError(
                f"{self._rows.place(block.lines[at], self._column)}: every row needs a finite "
                f"number here, made without the labels; got {cells[at]!r:.80}"
            )
        self._parts.append(scores)

    def _score(self, cell: str) -> float | None:
        number = self._numbers.of(cell)
        return truth_of(cell, verdicts=True) if number is None else number

    def gathered(self) -> Floats:
        self._numbers.settle(self._rows.titles[self._column])
        return np.concatenate(self._parts)


def flags(column: Coded, title: str) -> Array:
    """Which rows a detector flags."""
    truths = [truth_of(str(name)) for name in column.names]
    if None in truths:
        raise FileError(
            f"the column {title!r:.40} must say true or false, yes or no, or 1 or 0 of each row; "
            f"got {column.names[truths.index(None)]!r:.80}. Compare a score with its threshold"
        )
    return np.array(truths, bool)[column.codes]


def graded(
    labels: Coded,
    rows: Array,
    value_of: Callable[[str], float | None],
    label_map: Mapping[str, str],
    is_missing: Callable[[object], bool],
    expected: str,
) -> Floats:
    """The labels of `rows` as numbers, with NaN where there is none."""
    meanings = {label.strip().casefold(): meant for label, meant in label_map.items()}
    values = np.full(len(labels.names), np.nan)
    for code in np.unique(labels.codes).tolist():
        cell = str(labels.names[code])
        meant = label_map.get(cell, meanings.get(cell.strip().casefold()))
        if meant is None and is_missing(cell):
            continue
        if (value := value_of(meant or cell)) is None:
            raise ValueError(
                f"the label of row {rows[np.argmax(labels.codes == code)]} must be {expected}; got "
                f"{meant or cell!r:.80}. Correct it, or say what it means by --label-map "
                "LABEL=VALUE, or that it means none by --missing"
            )
        values[code] = value
    return values[labels.codes]
