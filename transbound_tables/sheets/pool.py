"""A pool: some columns of all its rows, at four bytes a cell, and all columns of a few rows."""

from __future__ import annotations

import array
import gc
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..evaluate.columns import Coded
from ..query.types import Array, Floats
from .rows import Block, Cell, FileError, Key, Reading, Rows, Wanted, normalized
from .source import file_name, open_rows
from .values import Scores, flags

ROW, ORDER, STAMP = "row", "draw_order", "sample_check"
MOST_ROWS = 10**8
MOST_VALUES = 500_000  # different ones in a column
MOST_LABELS = 500_000  # rows in a sheet, which is held in memory

_NO_ROWS = np.empty(0, np.int64)
_SCORES = ("guess", "guided")
_NUMBERED = ("guess", "models")  # roles that several columns may have


def named_columns(roles: Mapping[str, str | Sequence[str]]) -> dict[str, str]:
    """From each role's titles to a name for each column, such as strata or models2."""
    named = {}
    for role, given in roles.items():
        titles = [given] if isinstance(given, str) else given
        if titles == [""] and role == "guess":
            continue
        if len(set(titles) - {""}) < len(titles):
            raise ValueError(f"--{role} must name each of its columns, once; got {given!r:.200}")
        for number, title in enumerate(titles, 1):
            named[f"{role}{number}" if role in _NUMBERED else role] = title
    return named


def role_of(name: str) -> str:
    return name.rstrip("0123456789")


@contextmanager
def _rare_collections() -> Iterator[None]:
    """Each block's rows would set off the garbage collector, which finds nothing in them."""
    before = gc.get_threshold()
    gc.set_threshold(before[0] and 10**5)
    try:
        yield
    finally:
        gc.set_threshold(*before)


class Pool:
    """Rows count from 0, from the first under the header."""

    def __init__(self, path: str, rows: Rows, decimal: str | None = None) -> None:
        self.path, self.rows, self.N, self._decimal = path, rows, 0, decimal
        self.scores: dict[int, Floats] = {}
        self.columns: dict[int, Coded] = {}  # by position; the names are sorted texts
        self._cells: dict[int, Sequence[Cell]] = {}

    @_rare_collections()
    def read(
        self,
        columns: Collection[int],
        kept: Array = _NO_ROWS,
        also: Callable[[Block], None] | None = None,
        scores: Collection[int] = (),
    ) -> None:
        """One pass. It codes `columns`, gathers `scores`, and keeps all cells of rows `kept`."""
        gatherers = {at: Scores(self.rows, at, self._decimal) for at in scores}
        coders = {at: _Coder(self.rows, at) for at in columns}
        kept, seen = np.sort(kept), 0
        if not len(kept) and not also:
            needed: list[int] | None = [*columns, *scores] or [0]
        else:
            needed = None if columns or scores or also else []
        for block in self.rows.blocks(needed):
            start, seen = seen, seen + len(block.lines)
            if seen > MOST_ROWS:
                raise FileError(f"a pool may have at most {MOST_ROWS:,} rows")
            for coder in coders.values():
                coder.add(block)
            for gatherer in gatherers.values():
                gatherer.add(block)
            if also:
                also(block)
            if len(here := kept[slice(*kept.searchsorted((start, seen)))]):
                self._cells.update(zip(here.tolist(), block.take(here - start), strict=True))
        if not seen:
            raise FileError("there are no rows under the header")
        self.N = seen
        self.columns |= {at: coder.coded() for at, coder in coders.items()}
        self.scores |= {at: gatherer.gathered() for at, gatherer in gatherers.items()}

    def read_named(self, named: Iterable[tuple[str, int]], kept: Array = _NO_ROWS) -> None:
        """Each column is read as its role needs."""
        kinds = {(role_of(name) in _SCORES, at) for name, at in named}
        scores = [at for is_score, at in kinds if is_score]
        self.read([at for is_score, at in kinds if not is_score], kept, scores=scores)

    def column(self, name: str) -> Coded:
        return self.columns[self.rows.columns[name]]

    def values(self, name: str, at: int) -> Any:
        """Floats, truth values or `Coded` texts, by its role. An empty cell is a group too."""
        if role_of(name) in _SCORES:
            return self.scores[at]
        codes, names = column = self.columns[at]
        if name == "detector":
            return flags(column, self.rows.titles[at])
        if name in ("group", "strata"):
            return Coded(codes, [name or "(empty)" for name in names])
        return column

    def notes(self) -> list[str]:
        return [f"{file_name(self.path)}: {note}" for note in self.rows.notes.values()]

    def cells(self, rows: Array) -> list[Sequence[Cell]]:
        """Of these rows, in this order. Those that were not kept take another pass."""
        if lacking := [row for row in rows.tolist() if row not in self._cells]:
            self.read((), np.array(lacking))
        return [self._cells[row] for row in rows.tolist()]


class _Coder(dict[Key, int]):
    """Gives each different cell of a column a number."""

    def __init__(self, rows: Rows, column: int) -> None:
        self._column, self._title = column, f"the column {rows.titles[column]!r:.40}"
        self._codes = array.array("i")

    def __missing__(self, key: Key) -> int:
        if len(self) == MOST_VALUES:
            raise FileError(
                f"{self._title} has more than {MOST_VALUES:,} different values; it should hold "
                "classes, not scores or identifiers"
            )
        text = "".join(key)
        if text in self or (text,) in self:
            raise FileError(
                f"{self._title} has {text!r:.80} both as text and as a value of another type, "
                "which no label can tell apart; give the column one type"
            )
        return self.setdefault(key, len(self))

    def add(self, block: Block) -> None:
        self._codes.frombytes(block.codes(self._column, self.__getitem__).tobytes())

    def coded(self) -> Coded:
        """Sorted, so that it depends neither on the format nor on the blocks."""
        texts = ["".join(key) for key in self]
        order = sorted(range(len(texts)), key=texts.__getitem__)
        ranks = np.argsort(order).astype(np.min_scalar_type(-len(texts) - 1))
        return Coded(ranks[np.frombuffer(self._codes, np.intc)], [texts[at] for at in order])


@contextmanager
def open_pool(
    path: str,
    required: Sequence[str],
    optional: Sequence[str],
    renamed: Mapping[str, str],
    how: Reading,
) -> Iterator[Pool]:
    """The pool has not been read yet. `renamed` may name columns of other files too."""
    names = (*required, *optional, STAMP)
    optional = [name for name in optional if name not in required]
    renamed = {name: title for name, title in renamed.items() if name in names}
    # A column keeps its usual role too: predictions may be strata, and labels are no guess.
    for name, title in list(renamed.items()):
        if normalized(title) == "prediction" and name in ("strata", "group", "detector"):
            renamed.setdefault("prediction", title)
        if normalized(title) == "label" in names and title != renamed.get("prediction"):
            renamed.setdefault("label", title)
    with open_rows(path, Wanted(names, required, renamed, omissible=optional), how) as rows:
        if STAMP in rows.columns:
            raise FileError(
                f"its column {STAMP} shows that this is a sample, not a pool; give the pool that "
                "it was drawn from, and this file after --labels"
            )
        yield Pool(path, rows, how.decimal)
