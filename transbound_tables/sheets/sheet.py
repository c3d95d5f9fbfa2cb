"""The sheet that goes out to the graders: the drawn rows, a stamp, and empty columns to fill in."""

from __future__ import annotations

import codecs
import gzip
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from .._files import readers_of, write_file
from .._loading import needs_extra
from ..evaluate.sample import Sample
from .output import as_csv, as_text, make_room
from .pool import ORDER, ROW, STAMP, Pool
from .rows import Cell, Wanted, find, normalized, text_of
from .stamp import Stamp

_TEXT_FORMATS = (".csv", ".tsv", ".txt", ".jsonl", ".ndjson", "")
_OURS = (ROW, ORDER, STAMP)


class Sheet:
    """A file to be written. What would keep it from being so is refused before the pool is read."""

    def __init__(self, path: str) -> None:
        if path == "-":
            raise ValueError("--out must name a file")
        if os.path.lexists(path):
            raise FileExistsError(f"{path} exists, and is left as it is")
        self._path, self._gzipped = path, path.lower().endswith(".gz")
        self._format = Path(path.lower().removesuffix(".gz")).suffix
        if self._format == ".xlsx" and not self._gzipped:
            with needs_extra("xlsx"):
                from . import workbook  # noqa: F401
        elif self._format == ".parquet" and not self._gzipped:
            with needs_extra("parquet"):
                from . import parquet  # noqa: F401
        elif self._format not in _TEXT_FORMATS:
            raise ValueError(
                f"--out must end in .xlsx, .parquet, or with or without .gz in .csv, .tsv or "
                f".jsonl; got {path!r}"
            )

    def write(
        self,
        pool: Pool,
        sample: Sample,
        stamp: Stamp,
        shown: Sequence[int],
        asked: Mapping[str, Sequence[str]],
    ) -> list[str]:
        """`asked` gives the title and the choices of each column to fill in. Returns notes."""
        cells, own = pool.cells(sample.rows), pool.rows.titles
        shown = [at for at in shown if own[at] or any(text_of(row[at]) for row in cells)]
        ours, taken = Wanted((*_OURS, "label"), ()), set(map(normalized, asked))
        titles, notes = make_room(
            [own[at] for at in shown], lambda title: ours.usual(title) or normalized(title) in taken
        )
        mark = str(stamp)
        rows = [
            [row, order, mark, *(its[at] for at in shown), *[None] * len(asked)]
            for order, (row, its) in enumerate(zip(sample.rows.tolist(), cells, strict=True), 1)
        ]
        data = self._encoded([*_OURS, *titles, *asked], rows, list(asked.values()))
        if self._gzipped:
            data = gzip.compress(data, mtime=0)
        write_file(self._path, data, overwrite=False, readers=readers_of(pool.path))
        return notes

    def _encoded(
        self, titles: list[str], rows: list[list[Cell]], choices: Sequence[Sequence[str]]
    ) -> bytes:
        if self._format == ".xlsx":
            from .workbook import as_workbook

            return as_workbook(titles, rows, choices, narrow=len(_OURS))
        if self._format == ".parquet":
            from .parquet import as_parquet

            return as_parquet(titles, rows)
        if self._format in (".jsonl", ".ndjson"):
            records = (dict(zip(titles, map(_json_cell, row), strict=True)) for row in rows)
            lines = (json.dumps(record, ensure_ascii=False, default=text_of) for record in records)
            return "".join(f"{line}\n" for line in lines).encode(errors="backslashreplace")
        texts = ([text_of(cell).replace("\0", "\ufffd") for cell in row] for row in (titles, *rows))
        data = as_csv(map(as_text, texts), "\t" if self._format == ".tsv" else ",")
        # Excel needs the mark to see UTF-8. Other programs are better off without it.
        return data if data.isascii() else codecs.BOM_UTF8 + data


def shown_columns(
    pool: Pool, show: Sequence[str] | None, hidden: Sequence[int], unasked: Sequence[int]
) -> list[int]:
    """Those that `--show` picks, or else all but the `unasked`. The `hidden` are never shown."""
    rows, secret = pool.rows, set(hidden)
    if show is None:
        return [at for at in range(len(rows.titles)) if at not in secret and at not in unasked]
    titles = [
        x for title in show for x in ([title] if find(rows.titles, title) else title.split(","))
    ]
    shown = list(dict.fromkeys(map(rows.position, titles)))
    for at in secret.intersection(shown):
        raise ValueError(f"--show names {rows.titles[at]!r}, which is to be kept from the graders")
    return shown


def _json_cell(cell: Cell) -> Cell:
    """JSON has no NaN and no infinity."""
    return (text_of(cell) or None) if isinstance(cell, float) and cell - cell != 0 else cell
