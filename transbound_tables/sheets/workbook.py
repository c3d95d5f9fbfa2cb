"""Excel workbooks, by openpyxl."""

from __future__ import annotations

import io
import itertools
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from .grid import Grid, Records, find_header
from .rows import Cell, FileError, Reading, Wanted, listed, text_of

LONGEST_CELL, WIDEST, MOST_CHOICES = 32_767, 16_384, 2000

_CELLS_AT_ONCE = 2**12
_LAST_ROW = 2**20
# XML cannot hold these, so a workbook spells them as _x000B_.
_UNWRITABLE = re.compile("[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_ESCAPED = re.compile("_x(00[01][0-9A-F])_")


class WorkbookRows(Grid):
    """The one visible worksheet that has the wanted columns. A formula gives its saved value."""

    typed = True

    def __init__(
        self,
        file: IO[bytes],
        wanted: Wanted,
        how: Reading,
        check_size: Callable[[int], None],
        share_read: Callable[[], float],
    ) -> None:
        with _reading():
            check_size(sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()))
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        names = [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]
        if how.worksheet is not None:
            if how.worksheet not in book.sheetnames:
                raise FileError(f"no worksheet {how.worksheet!r} among {listed(book.sheetnames)}")
            names = [how.worksheet]
        headers = {name: find_header(_numbered(book[name], 1), wanted) for name in names}
        ranks = {name: header[:2] for name, header in headers.items() if header and header.complete}
        complete = [name for name in ranks if ranks[name] == max(ranks.values())]
        if len(complete) > 1:
            raise FileError(
                f"the worksheets {listed(complete)} could each be meant; name one with "
                f"{how.prefix}worksheet"
            )
        name = max(names, key=lambda name: headers[name] or (), default="")
        super().__init__(headers.get(name), wanted, how, share_read)
        self._sheet = book[name]

    def _records(self, skim: bool) -> Iterator[Records]:
        rows, width = _numbered(self._sheet, self.header_line + 1), len(self.titles)
        while batch := list(itertools.islice(rows, _CELLS_AT_ONCE // width + 1)):
            # A cell cannot shift into another column, so those beyond the titles do no harm.
            records = [cells and (cells + [None] * width)[:width] for _, cells in batch]
            yield records, [line for line, _ in batch]


def _numbered(sheet: Any, first: int) -> Iterator[tuple[int, list[Cell]]]:
    sheet.reset_dimensions()  # some programs state too few rows
    rows = sheet.iter_rows(min_row=first, values_only=True)
    for line in range(first, _LAST_ROW + 2):
        with _reading():
            if (cells := next(rows, None)) is None:
                return
        yield line, [_ESCAPED.sub(_character, x) if isinstance(x, str) else x for x in cells]
    raise FileError(f"a worksheet may have at most {_LAST_ROW:,} rows")


def _character(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16))


@contextmanager
def _reading() -> Iterator[None]:
    """openpyxl has no error of its own, and warns of styles and extensions that we never read."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except (FileError, MemoryError):
        raise
    except Exception as error:
        raise FileError(f"cannot be read as an .xlsx workbook ({error})") from None


def as_workbook(
    titles: Sequence[str],
    rows: Sequence[Sequence[Cell]],
    choices: Sequence[Sequence[str]],
    narrow: int,
) -> bytes:
    """Every cell is text. The last columns are to be filled in, each from its `choices`.

    The first `narrow` columns are not for the graders to read.
    """
    texts = [[_writable(text_of(cell)) for cell in row] for row in (titles, *rows)]
    longest = [max(map(len, column)) for column in zip(*texts, strict=True)]
    if max(longest) > LONGEST_CELL or len(titles) > WIDEST:
        raise ValueError(
            f"a workbook holds at most {WIDEST:,} columns and {LONGEST_CELL:,} characters in a "
            f"cell, and {titles[longest.index(max(longest))]!r:.40} has {max(longest):,}; pick "
            "columns with --show, or write a .csv or .jsonl file"
        )
    book = openpyxl.Workbook(write_only=True)
    sheet, lists = book.create_sheet("sample"), book.create_sheet("classes")
    sheet.freeze_panes, lists.sheet_state = "A2", "hidden"
    first_open = len(titles) - len(choices)
    for at, length in enumerate(longest):
        width = 13 if at < narrow else min(max(length + 2, 24 if at >= first_open else 10), 80)
        sheet.column_dimensions[get_column_letter(at + 1)].width = width
    choices = [names if len(names) <= MOST_CHOICES else () for names in choices]
    for at, names in enumerate(choices):
        source, target = get_column_letter(at + 1), get_column_letter(first_open + at + 1)
        if names:  # only a warning, since a true class may never be predicted
            menu = DataValidation("list", f"classes!${source}$1:${source}${len(names)}")
            menu.errorStyle, menu.showErrorMessage, menu.allowBlank = "warning", True, True
            menu.add(f"{target}2:{target}{len(texts)}")
            sheet.data_validations.append(menu)

    plain = _text_cells(sheet, alignment=Alignment(vertical="top"))
    wrapped = _text_cells(sheet, alignment=Alignment(vertical="top", wrap_text=True))
    bold = _text_cells(sheet, font=Font(bold=True), fill=PatternFill("solid", "DDDDDD"))
    sheet.append(list(map(bold, texts[0])))
    for row in texts[1:]:
        sheet.append([*map(plain, row[:narrow]), *map(wrapped, row[narrow:])])
    for listed_row in itertools.zip_longest(*choices, fillvalue=""):
        lists.append([plain(_writable(name)) for name in listed_row])
    book.save(file := io.BytesIO())
    return file.getvalue()


def _writable(text: str) -> str:
    return _UNWRITABLE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def _text_cells(sheet: Any, **style: object) -> Callable[[str], Any]:
    model = WriteOnlyCell(sheet)
    for name, value in {"number_format": "@", **style}.items():
        setattr(model, name, value)

    def cell(text: str) -> Any:
        made = openpyxl.cell.Cell(sheet, 1, 1, text or None, model._style)
        made.data_type = "s" if text else "n"  # never a formula or an error
        return made

    return cell
