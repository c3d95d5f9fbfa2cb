"""`transbound sample`: the rows to label, as a file for a spreadsheet."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Mapping

from ..._files import write_file
from ..._progress import progress
from ...evaluate.sampling import check_seed, draw_sample
from ...query import arguments
from ..csv.header import Wanted
from ..csv.output import as_csv, as_text, make_room
from ..csv.rows import Sheet
from ..csv.text import CsvError
from .locator import locator_of
from .reading import ORDER, ROW, STAMP, Picker, Pool, open_pool, other_columns, require_column
from .stamp import STAMPED_COLUMNS, Stamp, digest_of_predictions

MOST_LABELS = 500_000  # rows in a file of labels, which is held in memory
_TRUTH = re.compile("label|truth|true|gold|target", re.IGNORECASE)


def write_sample(
    path: str, out: str, m: int, seed: int, renamed: Mapping[str, str], encoding: str | None
) -> tuple[int, list[str]]:
    """Returns the size of the pool, and notes."""
    check_seed(seed)
    if os.path.exists(out):
        raise FileExistsError(f"{out} exists, and is left as it is")
    if arguments.check_count("m", m) > MOST_LABELS:
        raise ValueError(f"a sample file may have at most {MOST_LABELS:,} rows; got m = {m}")
    with open_pool(path, renamed, encoding) as sheet:
        if "label" in renamed:
            require_column(sheet, renamed["label"])
        pool = Pool(sheet, other_columns(sheet)[:STAMPED_COLUMNS], marked=True)
        pool.read()
        if m > pool.N:
            raise CsvError(f"--m is {m:,}, but the pool has only {pool.N:,} rows")
        rows = draw_sample(pool.N, m, seed=seed)
        picker = Picker(rows)
        _pass_again(sheet, picker, pool.N)
        predictions = digest_of_predictions(pool.predictions.codes(), pool.classes.codes)
        columns = tuple(pool.digests.result().values())
        stamp = str(Stamp(seed, m, pool.N, predictions, columns, locator_of(pool.row_marks())))

        ours = Wanted((ROW, ORDER, STAMP, "label"), ())
        shown = [at for at in range(len(sheet.header.names)) if at != sheet.columns.get("label")]
        names, notes = make_room([sheet.header.names[at] for at in shown], ours.usual)
        header = as_text([ROW, ORDER, STAMP, *names, renamed.get("label", "label")])
        cells = (picker.cells.pop(row) for row in rows.tolist())
        body = (
            [str(row), str(order), stamp, *as_text([own[at] for at in shown]), ""]
            for order, (row, own) in enumerate(zip(rows.tolist(), cells, strict=True), 1)
        )
        data = as_csv([header]) + as_csv(body)
        # Excel needs the mark to see UTF-8. Other programs are better off without it.
        write_file(out, data if data.isascii() else codecs.BOM_UTF8 + data, overwrite=False)
    predicted = sheet.header.names[sheet.columns["prediction"]]
    if "label" in sheet.columns:
        title = sheet.header.names[sheet.columns["label"]]
        notes.append(
            f"the pool's own column {title!r} stays in the pool and out of the sample, so that it "
            "sways no labeller"
        )
    elif alike := [title for title in names if _TRUTH.search(title) and title != predicted]:
        notes.append(
            f"the sample shows the column {alike[0]!r}; if it holds true labels, keep it out with "
            f"--column {f'label={alike[0]}'!r}"
        )
    return pool.N, [*pool.notes(), *notes]


def _pass_again(sheet: Sheet, picker: Picker, N: int) -> None:
    seen = 0
    with progress() as report:
        for block in sheet.blocks():
            picker.update(block)
            seen += len(block.lines)
            report(sheet.text.fraction_read(), f"{seen:,} rows")
    if seen != N:
        raise CsvError("the file changed while it was being read")
