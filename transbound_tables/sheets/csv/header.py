"""Finding the header and the delimiter, from the names of the columns that are wanted."""

from __future__ import annotations

import csv
import functools
import itertools
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from typing import NamedTuple

from .text import LONGEST_ROW, CsvError, Text

HEADER_WITHIN = 1000  # lines

_DELIMITERS = "\t;,|"
_NAME = re.compile(r"(?:# ?)?(?P<name>[\w -]*?) ?(?:[(\[]?(?:in )?(?P<unit>%|nats)[)\]]?)?")
_SEP_LINE = re.compile(r'"?sep=([^"\w\r\n])"?[\s,;]*', re.IGNORECASE)


class Wanted(NamedTuple):
    """The columns that a kind of file has. The rest are the user's own."""

    names: Sequence[str]
    required: Collection[str]
    renamed: Mapping[str, str] = {}  # the file's own name for a column
    omissible: Collection[str] = ()  # a row may end before these
    numeric: Collection[str] = ()  # numbers that an unquoted comma could split
    # Whether cells could be a good row, given the columns whose title has a %.
    fits: Callable[[Mapping[str, str], Collection[str]], bool] | None = None

    def usual(self, title: str) -> str | None:
        """The wanted column, if any, of which `title` is a usual spelling."""
        plain = _plain(title) if len(title) <= 100 and not title[:1].isdigit() else None
        return next((name for name in self.names if name.casefold() == plain), None)

    def among(self, titles: Sequence[str]) -> Iterator[tuple[int, str]]:
        """Each position that gives a wanted column, with that column."""
        chosen: dict[int, str] = {}
        for name, own in self.renamed.items():
            # An exact match comes first, so that n and N can be told apart.
            spelled = str if own in titles else normalized
            chosen |= {i: name for i, title in enumerate(titles) if spelled(title) == spelled(own)}
        for column, title in enumerate(titles):
            if column in chosen:
                yield column, chosen[column]
            elif (usual := self.usual(title)) and usual not in self.renamed:
                yield column, usual


class Header(NamedTuple):
    line: int
    last_line: int  # a quoted name can hold a line break
    delimiter: str
    names: list[str]
    saved_width: int  # counts the unused columns at the end, which `names` leaves out
    title_lines: int
    title_starts: tuple[str, ...]  # the first cell of each, which may be a setting

    def place(self, line: int, column: int) -> str:
        return f"line {line}, column {column + 1} ({self.names[column][:40]})"


def renamings(pairs: Iterable[str] | None, names: Sequence[str]) -> dict[str, str]:
    """From the values of `--column NAME=TITLE` to `Wanted.renamed`."""
    renamed: dict[str, str] = {}
    for pair in pairs or ():
        key, _, title = (part.strip() for part in pair.partition("="))
        name = Wanted(names, ()).usual(key)
        if name is None or not title:
            raise ValueError(
                f"--column takes NAME=TITLE, where NAME is one of {', '.join(names)} and TITLE "
                f"is in the file's header; got {pair!r}"
            )
        if renamed.get(name) != title and (name in renamed or title in renamed.values()):
            raise ValueError(f"--column {pair} uses a name or a title for the second time")
        renamed[name] = title
    return renamed


def normalized(name: str) -> str:
    """A name without its case, invisible characters, extra spaces and full-width forms."""
    if not name.isascii():
        visible = "".join(c for c in name if unicodedata.category(c) != "Cf")
        name = unicodedata.normalize("NFKC", visible)
    return " ".join(name.casefold().split())


@functools.lru_cache(4096)
def _plain(title: str) -> str | None:
    match = _NAME.fullmatch(normalized(title))
    return re.sub("[ -]", "_", match["name"]).replace("δ", "delta") if match else None


def find_header(text: Text, wanted: Wanted) -> tuple[Header, dict[str, int]]:
    """The first row that names all that is required, and the position of each wanted column."""
    csv.field_size_limit(LONGEST_ROW)
    head, size = [], 0
    with closing(text.lines()) as lines:
        for line in itertools.islice(lines, HEADER_WITHIN):
            head.append(line)
            if (size := size + len(line)) > LONGEST_ROW:
                break
    if not any(line.strip() for line in head):
        raise CsvError("the file is empty")
    delimiters = _DELIMITERS
    if declared := _SEP_LINE.fullmatch(head[0]):
        delimiters, head[0] = declared[1], "\n"

    def merit(header: Header) -> tuple[int, ...]:
        found = {name for _, name in wanted.among(header.names)}
        if not found:  # then only to list its names
            return False, len(header.names) > 1, -header.line, len(header.names)
        complete = found.issuperset(wanted.required)
        # A single name could be a title, or a setting such as "delta,0.01".
        earliness = -header.line if complete and len(found) > 1 else -HEADER_WITHIN - 1
        several = sum(map(bool, header.names)) > 1
        return True, complete, earliness, len(found), several, -header.line, len(header.names)

    candidates = (header for each in delimiters for header in _candidates(head, each))
    best = max(candidates, key=merit, default=None)
    if best is None or not (
        any(wanted.among(best.names)) or any(name[:1].isalpha() for name in best.names)
    ):
        raise CsvError(
            f"no header in the first {HEADER_WITHIN} lines: expected names such as "
            f"{', '.join(wanted.required or wanted.names)}, separated by commas, semicolons or tabs"
        )
    return best, _columns(best, wanted)


def _columns(header: Header, wanted: Wanted) -> dict[str, int]:
    columns: dict[str, int] = {}
    for column, name in wanted.among(header.names):
        if (first := columns.setdefault(name, column)) != column:
            raise CsvError(
                f"{header.place(header.line, column)}: column {first + 1} "
                f"({header.names[first]}) also gives {name}, since case does not count; "
                "rename one of them"
            )
    missing = [name for name in wanted.required if name not in columns]
    if columns and not missing:
        return columns
    missing = missing or list(wanted.names)
    listed = ", ".join(repr(" ".join(name.split())) for name in header.names)
    among = f"among {listed:.300}{'...' * (len(listed) > 300)}"
    if titles := [wanted.renamed[name] for name in missing if name in wanted.renamed]:
        raise CsvError(f"line {header.line}: no column {titles[0]!r} {among}")
    advice = f"name one with --column {missing[0]}=TITLE"
    if any(wanted.usual(word.strip('"')) for word in header.names[0].split()[1:]):
        advice = "separate the columns by commas, semicolons or tabs, not by spaces"
    elif set(missing) <= set(wanted.numeric):
        advice += f", or give {' and '.join(f'--{name}' for name in missing)}"
    raise CsvError(f"line {header.line}: no column for {', '.join(missing)} {among}; {advice}")


def _candidates(head: list[str], delimiter: str) -> Iterator[Header]:
    # A space that does not break would keep the quote after it from opening a cell.
    spaced = (re.sub('[\xa0\u202f](?=[\xa0\u202f ]{0,9}")', " ", line) for line in head)
    reader = csv.reader(spaced, delimiter=delimiter, skipinitialspace=True)
    line, title_lines = 1, 0
    starts: tuple[str, ...] = ()
    with suppress(csv.Error):  # under the wrong delimiter, a quote can run past the size limit
        for cells in reader:
            names = [cell.strip() for cell in cells]
            if any(names):
                yield Header(
                    line, reader.line_num, delimiter, names, len(names), title_lines, starts
                )
                starts += (next(filter(None, names))[:100],)
                title_lines += reader.line_num - line + 1
            line = reader.line_num + 1
