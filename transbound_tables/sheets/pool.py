"""A pool: some columns of all its rows, at four bytes a cell, and all columns of a few rows."""

from __future__ import annotations

import array
import gc
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from ..evaluate.columns import Coded
from ..query.types import Array
from .rows import Block, Cell, FileError, Key, Reading, Rows, Wanted
from .source import file_name, open_rows

ROW, ORDER, STAMP = "row", "draw_order", "sample_check"
MOST_ROWS = 10**8
MOST_VALUES = 500_000  # different ones in a column
MOST_LABELS = 500_000  # rows in a sheet, which is held in memory

_NO_ROWS = np.empty(0, np.int64)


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

    def __init__(self, path: str, rows: Rows) -> None:
        self.path, self.rows, self.N = path, rows, 0
        self.columns: dict[int, Coded] = {}  # by position; the names are sorted texts
        self._cells: dict[int, Sequence[Cell]] = {}

    @_rare_collections()
    def read(
        self,
        columns: Collection[int],
        kept: Array = _NO_ROWS,
        also: Callable[[Block], None] | None = None,
    ) -> None:
        """One pass, which codes `columns`, and keeps all cells of the rows `kept`."""
        coders = {at: _Coder(self.rows, at) for at in columns}
        kept, seen = np.sort(kept), 0
        if not len(kept) and not also:
            needed: list[int] | None = list(columns) or [0]
        else:
            needed = None if columns or also else []
        for block in self.rows.blocks(needed):
            start, seen = seen, seen + len(block.lines)
            if seen > MOST_ROWS:
                raise FileError(f"a pool may have at most {MOST_ROWS:,} rows")
            for coder in coders.values():
                coder.add(block)
            if also:
                also(block)
            if len(here := kept[slice(*kept.searchsorted((start, seen)))]):
                self._cells.update(zip(here.tolist(), block.take(here - start), strict=True))
        if not seen:
            raise FileError("there are no rows under the header")
        self.N = seen
        self.columns |= {at: coder.coded() for at, coder in coders.items()}

    def column(self, name: str) -> Coded:
        return self.columns[self.rows.columns[name]]

    def groups(self, title: str) -> Coded:
        """An empty cell is a group too."""
        codes, names = self.columns[self.rows.position(title)]
        return Coded(codes, [name or "(empty)" for name in names])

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
    with open_rows(path, Wanted(names, required, renamed, omissible=optional), how) as rows:
        if STAMP in rows.columns:
            raise FileError(
                f"its column {STAMP} shows that this is a sample, not a pool; give the pool that "
                "it was drawn from, and this file after --labels"
            )
        yield Pool(path, rows)
