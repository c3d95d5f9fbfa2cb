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


def as_csv(rows: Iterable[Sequence[str]]) -> bytes:
    """UTF-8, with commas and line feeds."""
    lines: list[str] = []
    # Older Pythons quote a carriage return only if it is part of the line end.
    csv.writer(SimpleNamespace(write=lines.append), lineterminator="\r\n").writerows(rows)
    return "".join([f"{line[:-2]}\n" for line in lines]).encode()


def make_room(
    names: Sequence[str], is_ours: Callable[[str], object]
) -> tuple[list[str], list[str]]:
    """Rename the file's own columns that are named like those we add, with notes that say so."""
    kept = list(names)
    notes: dict[str, str] = {}
    taken = {name.casefold() for name in names}
    for column, name in enumerate(names):
        if is_ours(name):
            new = f"input_{name}"
            if new.casefold() in taken:
                new = f"input_{new}"
            if new.casefold() in taken:
                new = f"input_{column + 1}_{name}"
            while new.casefold() in taken:
                new = f"input_{new}"
            taken.add(new.casefold())
            kept[column] = new
            notes.setdefault(name.casefold(), f"kept the file's own column {name!r} as {new!r}")
    return kept, list(notes.values())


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
