"""The two places that labels come from. Each sees the pool's blocks, and then gives its rows."""

from __future__ import annotations

import numpy as np

from ...evaluate.classifier.certify import SKIPPED
from ...query.types import Array
from ..csv.header import Wanted
from ..csv.rows import Block
from .changes import change_since
from .classes import Labels
from .labels import LabelsFile
from .order import Returned
from .reading import ROW, Column, Names, Picker, Pool, require_column
from .spelling import meaning, tidy
from .stamp import Stamp


class OwnLabels:
    """Labels in a column of the pool, where an empty cell means that the row was not drawn."""

    def __init__(self, pool: Pool) -> None:
        self._sheet = sheet = pool.sheet
        if "label" not in sheet.columns:
            title = sheet.wanted.renamed.get("label", "label")
            require_column(sheet, title, "; give --labels FILE, or --column label=TITLE")
        self._spellings = Names(tidy)
        self._spellings("")  # code 0
        self._column = Column(sheet, sheet.columns["label"], self._spellings)

    def update(self, block: Block) -> None:
        self._column.update(block)

    def returned(self, labels: Labels, name: str) -> Returned:
        rows = np.flatnonzero(self._column.codes())
        spellings = self._column.codes()[rows]

        def fault(at: int, message: str) -> ValueError:
            return ValueError(f"{name}: row {rows[at]} (counting from 0): {message}")

        codes = [SKIPPED]
        for cell in list(self._spellings.codes)[1:]:
            try:
                if labels.is_missing(cell):
                    raise ValueError(
                        f"the label {cell!r} stands for none; empty the cell if the row was not "
                        "drawn, and otherwise label it"
                    )
                guessed = bool(self._sheet.text.first_legacy_line)
                codes.append(labels.code(cell, guessed_encoding=guessed))
            except ValueError as error:
                raise fault(int(np.argmax(spellings == len(codes))), str(error)) from None
        return Returned(rows, np.array(codes, np.intc)[spellings], None, name, fault)


class SampleLabels:
    """Labels in a file of their own, which must be about this pool."""

    def __init__(self, pool: Pool, sample: LabelsFile, stamp: Stamp | None) -> None:
        self._pool, self._sample, self._stamp = pool, sample, stamp
        self._picker = Picker(sample.rows)

    def update(self, block: Block) -> None:
        self._picker.update(block)

    def returned(self, labels: Labels, name: str) -> Returned:
        sample = self._sample
        self._refuse_other_pool(labels, name)
        codes = self._codes(labels)
        if self._stamp is None:
            self._refuse_other_numbering(codes)
        return Returned(sample.rows, codes, sample.orders, sample.name, sample.fault)

    def _refuse_other_pool(self, labels: Labels, name: str) -> None:
        pool, sample = self._pool, self._sample
        change = change_since(self._stamp, pool) if self._stamp else None
        outside = np.flatnonzero(sample.rows >= pool.N)
        found: tuple[int, str] | None
        if len(outside):
            found = int(outside[0]), f"not in the pool, whose rows are 0 to {pool.N - 1}"
        else:
            trusted = self._stamp is not None and not change
            found = sample.other_cell(pool, self._picker.cells, labels, trusted)
        if change:
            raise ValueError(
                f"{name}: the pool has changed since the sample was drawn: {change}"
                f"{f' ({sample.fault(*found)})' if found else ''}; use the pool as it was, or "
                "draw a new sample"
            )
        if found and len(outside):
            raise sample.fault(*found)
        if found:
            cause = "the pool has changed, or the rows do not count from 0"
            if self._stamp:
                cause = "a column was overwritten, or sorted on its own; sort whole rows only"
            raise sample.fault(
                found[0],
                f"{found[1]}, so {cause}. If the column was merely spelled anew, delete it",
            )

    def _refuse_other_numbering(self, codes: Array) -> None:
        """People number rows from 1, or by the spreadsheet's margin, or by a column of the pool."""
        pool, sample = self._pool, self._sample
        title = sample.sheet.header.names[sample.sheet.columns[ROW]]
        for column, _ in Wanted((), (), {ROW: title}).among(pool.sheet.header.names):
            for at, row in enumerate(sample.rows.tolist()):
                if meaning(own := self._picker.cells[row][column]) != meaning(str(row)):
                    raise sample.fault(
                        at,
                        f"rows count from 0, but there the pool's own column {title!r} says "
                        f"{own!r:.40}; number the labels' rows from 0, and rename that column",
                    )
        if "prediction" in sample.sheet.columns:  # which has been compared already
            return
        given = codes != SKIPPED
        rows, predictions = sample.rows[given], pool.predictions.codes()
        errors = [
            np.count_nonzero(predictions[(rows - x) % pool.N] != codes[given]) for x in range(3)
        ]
        for start in (1, 2):
            if errors[0] > 3 * errors[start] + 20 and (rows >= start).all():
                raise ValueError(
                    f"{sample.name}: rows count from 0, but these seem to count from {start} "
                    f"({errors[start]:,} errors, not {errors[0]:,}); subtract {start}, or if they "
                    "are right, add each row's `prediction`"
                )

    def _codes(self, labels: Labels) -> Array:
        cells = self._sample.column("label")
        guessed = any(file.sheet.text.first_legacy_line for file in (self._sample, self._pool))
        codes = {}
        for cell in dict.fromkeys(cells):
            try:
                missing = not tidy(cell) or labels.is_missing(cell)
                codes[cell] = SKIPPED if missing else labels.code(cell, guessed_encoding=guessed)
            except ValueError as error:
                raise self._sample.fault(cells.index(cell), str(error)) from None
        return np.array([codes[cell] for cell in cells], np.intc)
