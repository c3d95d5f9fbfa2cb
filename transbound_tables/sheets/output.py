"""Writing rows that a spreadsheet will not run."""

from __future__ import annotations

import csv
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from types import SimpleNamespace

_TRIGGER = re.compile(r"[=+\-@＝＋－＠]")
_FORMULA = re.compile(rf'[\s"\x00-\x1f]*{_TRIGGER.pattern}')
_HARMLESS = re.compile(r"\s*(?:-+|\+|[+-][.,]?\d[\d.,'’ \xa0\u202f]*(?:[eE][+-]?\d+)?%?)")
# A spreadsheet that expects semicolons or tabs starts a new cell after each.
_CELL_START = re.compile(r"(?<=[;\t])")


def as_text(cells: Sequence[str]) -> list[str]:
    """Put an apostrophe before whatever a spreadsheet would take for a formula."""
    return [_defused(cell) if _TRIGGER.search(cell) else cell for cell in cells]


def _defused(cell: str) -> str:
    return "".join(
        f"'{piece}"
        if _FORMULA.match(piece) and not _HARMLESS.fullmatch(piece.rstrip().rstrip(";"))
        else piece
        for piece in _CELL_START.split(cell)
    )


def as_csv(rows: Iterable[Sequence[str]], separator: str = ",") -> bytes:
    """UTF-8, with line feeds."""
    lines: list[str] = []
    # Older Pythons quote a carriage return only if it is part of the line end.
    file = SimpleNamespace(write=lines.append)
    csv.writer(file, delimiter=separator, lineterminator="\r\n").writerows(rows)
    return "".join([f"{line[:-2]}\n" for line in lines]).encode(errors="replace")


def make_room(
    titles: Sequence[str], is_ours: Callable[[str], object]
) -> tuple[list[str], list[str]]:
    """Rename the file's columns that are titled like ours or like an earlier one, with notes."""
    kept: dict[str, None] = {}
    notes: dict[str, str] = {}
    taken = {title.casefold() for title in titles}
    for column, title in enumerate(titles, 1):
        new = title
        if is_ours(title) or title in kept:
            new = f"input_{title}"
            while new.casefold() in taken:
                new = f"input_{column}_{new.removeprefix('input_')}"
            taken.add(new.casefold())
            notes.setdefault(title.casefold(), f"kept the file's own column {title!r} as {new!r}")
        kept[new] = None
    return list(kept), list(notes.values())


@contextmanager
def all_or_nothing() -> Iterator[Callable[[Iterable[Sequence[str]]], None]]:
    """Gives a function that writes rows. They reach standard output only if nothing fails."""
    with tempfile.TemporaryFile(buffering=0) as spool:

        def write(rows: Iterable[Sequence[str]]) -> None:
            unwritten = memoryview(as_csv(rows))
            try:
                while unwritten:
                    unwritten = unwritten[spool.write(unwritten) :]
            except OSError as error:
                raise OSError(
                    f"cannot hold the output in {tempfile.gettempdir()}: {error.strerror}; "
                    "set TMPDIR to a folder with more room"
                ) from None

        yield write
        spool.seek(0)
        sys.stdout.flush()
        shutil.copyfileobj(spool, sys.stdout.buffer)
        sys.stdout.flush()
