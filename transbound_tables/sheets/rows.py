"""What a file of any format gives: titles, blocks of cells, and the place of a row."""

from __future__ import annotations

import datetime
import json
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._progress import progress
from ..query.types import Array

Cell: TypeAlias = Any  # text, or in a typed format whatever it holds
# A cell's text. That of a cell of another type is in a tuple, so that 1 is not "1".
Key: TypeAlias = str | tuple[str]

MOST_COLUMNS = 100_000

_HEADROOM = 2**24  # bytes
_TITLE = re.compile(r"(?:# ?)?(?P<name>[\w -]*?) ?(?:[(\[]?(?:in )?(?:%|nats)[)\]]?)?")


class FileError(ValueError):
    """A fault in the open file. The message starts with its place, if it has one."""


class Reading(NamedTuple):
    """The options that settle what a file leaves open. With None, such a file is refused."""

    encoding: str | None = None
    quotes: str | None = None
    empty_rows: str | None = None
    repeated_header: str | None = None
    worksheet: str | None = None
    decimal: str | None = None
    prefix: str = "--"  # of the options for this file's encoding, quotes and worksheet


class Wanted(NamedTuple):
    """The columns that a kind of file has. The rest are the user's own."""

    names: Sequence[str]
    required: Collection[str]
    renamed: Mapping[str, str] = {}  # the file's own title for a name; "" if it has none
    omissible: Collection[str] = ()  # a row may end before these
    constant: str = ""  # a column that is the same in every row

    def usual(self, title: str) -> str | None:
        """The name, if any, of which `title` is a usual spelling."""
        match = len(title) <= 100 and _TITLE.fullmatch(normalized(title).strip('"'))
        plain = match and re.sub("[ -]", "_", match["name"]).replace("δ", "delta")
        return next((name for name in self.names if name.casefold() == plain), None)

    def among(self, titles: Sequence[str]) -> list[tuple[str, int]]:
        """Each name that a title gives, with its position."""
        own = [(name, at) for name, title in self.renamed.items() for at in find(titles, title)]
        taken = {at for _, at in own}
        usual = ((self.usual(title), at) for at, title in enumerate(titles) if at not in taken)
        return own + [(name, at) for name, at in usual if name and name not in self.renamed]


class Block:
    """Consecutive rows, each as wide as the titles. `lines` has the place of each."""

    def __init__(self, rows: Sequence[Sequence[Cell]], lines: Sequence[int], typed: bool) -> None:
        self._rows, self.lines, self._typed = rows, lines, typed

    def texts(self, column: int) -> list[str]:
        cells = map(itemgetter(column), self._rows)
        return list(map(text_of, cells) if self._typed else cells)

    def codes(self, column: int, code: Callable[[Key], int]) -> Array:
        cells = map(itemgetter(column), self._rows)
        keys = map(key_of, cells) if self._typed else cells
        return np.fromiter(map(code, keys), np.intc, len(self.lines))

    def take(self, places: Array) -> list[Sequence[Cell]]:
        return [self._rows[at] for at in places.tolist()]


class Rows:
    """An open file. Each format has a subclass. Only one pass may be under way at a time."""

    unit = "line"

    def __init__(self, titles: list[str], wanted: Wanted, share_read: Callable[[], float]) -> None:
        if len(titles) > MOST_COLUMNS:
            raise FileError(f"a file may have at most {MOST_COLUMNS:,} columns")
        self.titles, self.wanted, self._share_read = titles, wanted, share_read
        self.notes: dict[str, str] = {}  # the first of each kind
        self.columns: dict[str, int] = {}  # the position of each wanted name that the file has
        for name, at in sorted(wanted.among(titles), key=itemgetter(1)):
            if (first := self.columns.setdefault(name, at)) != at:
                raise FileError(
                    f"columns {first + 1} ({titles[first]}) and {at + 1} ({titles[at]}) both give "
                    f"{name}, since case does not count; rename one of them"
                )
        missing = [name for name in wanted.required if name not in self.columns]
        for name in missing:
            if wanted.renamed.get(name):
                raise FileError(f"no column {wanted.renamed[name]!r} among {listed(titles)}")
        if missing:
            advice = f"name one with --column {missing[0]}=TITLE"
            if len(titles) == 1 and any(map(wanted.usual, titles[0].replace('"', "").split())):
                advice = "separate the columns by commas, semicolons or tabs, not by spaces"
            raise FileError(f"no column for {', '.join(missing)} among {listed(titles)}; {advice}")

    def position(self, title: str) -> int:
        """Of the one column with this title."""
        if len(found := find(self.titles, title)) != 1:
            problem = "more than one column" if found else "no column"
            raise FileError(f"{problem} {title!r} among {listed(self.titles)}")
        return found[0]

    def place(self, line: int, column: int) -> str:
        return f"{self.unit} {line}, column {column + 1} ({self.titles[column][:40]})"

    def blocks(self, columns: Collection[int] | None = None) -> Iterator[Block]:
        """All rows from the start. With `columns`, a block may lack the others.

        With an empty `columns`, blocks have them all, but are asked only for a few rows.
        """
        done = 0
        with progress() as report:
            for block in self._blocks(columns):
                # Python can hang if memory ends on a small object, so let it end on a large one.
                np.empty(_HEADROOM, np.uint8)
                done += len(block.lines)
                report(self._share_read(), f"{done:,} rows")
                if block.lines:
                    yield block

    def _blocks(self, columns: Collection[int] | None) -> Iterator[Block]:
        raise NotImplementedError


def text_of(cell: Cell) -> str:
    """A cell as a CSV file would have it. Null and NaN are empty."""
    if isinstance(cell, str):
        return cell
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=text_of)
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, datetime.datetime):  # a workbook has no plain dates
        return str(cell).removesuffix(" 00:00:00")
    return str(cell)


def key_of(cell: Cell) -> Key:
    text = text_of(cell)
    return text if text is cell or not text else (text,)


def normalized(title: str) -> str:
    """Without its case, invisible characters, extra spaces and full-width forms."""
    if not title.isascii():
        visible = "".join(c for c in title if unicodedata.category(c) != "Cf")
        title = unicodedata.normalize("NFKC", visible)
    return " ".join(title.casefold().split())


def find(titles: Sequence[str], title: str) -> list[int]:
    """Where `title` stands. An exact match comes first, so that n and N can be told apart."""
    spelled = str if title in titles else normalized
    sought = spelled(title)
    return [at for at, other in enumerate(titles) if title and spelled(other) == sought]


def listed(titles: Iterable[str]) -> str:
    text = ", ".join(repr(" ".join(title.split())) for title in titles)
    return text if len(text) <= 300 else f"{text[:300]}..."


def renamings(pairs: Iterable[str] | None, names: Sequence[str]) -> dict[str, str]:
    """From the values of `--column NAME=TITLE` to `Wanted.renamed`."""
    renamed: dict[str, str] = {}
    for pair in pairs or ():
        key, equals, title = (part.strip() for part in pair.partition("="))
        name = Wanted(names, ()).usual(key)
        if name is None or not equals:
            raise ValueError(
                f"--column takes NAME=TITLE, where NAME is one of {', '.join(names)} and TITLE "
                f"is in the file's header; got {pair!r}"
            )
        if renamed.get(name) != title and (
            name in renamed or (title and title in renamed.values())
        ):
            raise ValueError(f"--column {pair} uses a name or a title for the second time")
        renamed[name] = title
    return renamed
