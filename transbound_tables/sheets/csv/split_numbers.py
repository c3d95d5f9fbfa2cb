"""An unquoted 1,250 in a row that leaves out its last cell, and so has the right width."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .rows import Sheet
from .text import CsvError

_REMARKS = re.compile(r"(?:note|comment|remark|description)s?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}(?:\.\d+)?")
_DECIMAL = re.compile(r"\d+,\d*[1-9]\d*%?")


def check_split_numbers(sheet: Sheet) -> Iterator[str]:
    """After a pass over `sheet`, look for a row that is also good with two cells as one number.

    That alone is common (N = 500 beside 100 epochs) and gets a note. It is refused if the file
    also shows that the cell after the numbers does not belong there.
    """
    header = sheet.header
    numeric = [column for name, column in sheet.columns.items() if name in sheet.wanted.numeric]
    if header.delimiter != "," or not numeric:
        return
    spill = min(max(numeric) + 1, len(header.names) - 1)
    narrowest, short_line = sheet.narrowest
    ragged = narrowest < len(header.names)
    remarks = _REMARKS.fullmatch(header.names[spill])
    first, has_text, has_numbers, all_zeros = "", False, False, True
    for line, cells in sheet.saved_rows():
        cell = "".join(cells[spill : spill + 1]).strip()
        if not cell[:1].isdigit():
            has_text |= cell not in ("", header.names[spill])
        elif (column := _split_at(sheet, cells, numeric)) is not None:
            number = ",".join(cells[column : column + 2])
            doubt = f"{header.place(line, column)}: {number!r} may be one number without quotes"
            if ragged and narrowest < len(cells):
                raise _refusal(doubt, f"line {short_line} leaves out its last cell")
            first, all_zeros = first or doubt, all_zeros and number.endswith(",000")
        else:
            has_numbers = True
            if not ragged:
                return
    if first and not has_numbers:
        if has_text or remarks or all_zeros:
            raise _refusal(first, f"column {header.names[spill]!r:.40} hardly means such a number")
        yield f"{first}; it was read as two cells"


def _split_at(sheet: Sheet, cells: list[str], numeric: list[int]) -> int | None:
    shows_point = any("." in cells[column] for column in numeric)
    for column in numeric:
        number = ",".join(cells[column : column + 2]).strip()
        if _THOUSANDS.fullmatch(number):
            number = number.replace(",", "")
        elif not shows_point and _DECIMAL.fullmatch(number):
            number = number.replace(",", ".")
        else:
            continue
        if sheet.fits([*cells[:column], number, *cells[column + 2 :]]):
            return column
    return None


def _refusal(doubt: str, reason: str) -> CsvError:
    return CsvError(
        f"{doubt}, since {reason}; quote the number, or if these are two cells, separate the "
        "file's columns by semicolons"
    )
