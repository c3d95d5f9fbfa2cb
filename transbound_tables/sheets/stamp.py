"""The cell `sample_check`, which ties each row of a sheet to its sample and its pool.

Sheets outlive releases, so what goes into a digest must never change.
"""

from __future__ import annotations

import base64
import hashlib
import json
import re
import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from ..certificates.schema import Json, Record
from ..evaluate.columns import Coded
from ..evaluate.design import Design, digest_of
from ..evaluate.sample import Sample
from ..query.types import Array
from .pool import Pool, role_of
from .rows import Cell, find, text_of

NAMED_COLUMNS = 32  # any further ones share a digest

_VERSION = "v3-"  # it starts with a letter and has no separator, so a spreadsheet leaves it alone
_LONGEST = 2**20  # bytes of JSON
_TITLE = 40  # characters
_MOMENT = re.compile(r"(?P<day>\d{4}-\d\d-\d\d)[ T](?P<time>\d\d:\d\d:\d\d)(?P<part>\.\d+)?")
_NUMBER = re.compile(r"[+-]?(?=[.,]?\d)\d{0,400}([.,]\d{0,400})?(e[+-]?\d{1,3})?", re.ASCII)


class Stamp(NamedTuple):
    design: Design
    anytime: bool
    whole: list[tuple[str, str, str]]  # the name, title and digest of columns, over all rows
    drawn: list[tuple[str, str]]  # the title and digest of the others, over the drawn rows
    rest: tuple[int, str]  # how many more there are, and their digest
    terms: Mapping[str, Json] = {}  # what else the draw took, and the titles `asked`

    @classmethod
    def of(
        cls,
        pool: Pool,
        sample: Sample,
        anytime: bool,
        left_out: Collection[int],
        terms: Mapping[str, Json],
    ) -> Stamp:
        """The named columns have been read, and are digested whole."""
        titles = _titles(pool)
        named = {name: at for name, at in pool.rows.columns.items() if at not in left_out}
        whole = [
            (name, pool.rows.titles[at], digest_whole(pool, name, at)[:16])
            for name, at in named.items()
        ]
        digests = _digests(pool, sample.rows)
        others = [at for at in range(len(titles)) if at not in {*named.values(), *left_out}]
        drawn = [(titles[at], digests[at]) for at in others[:NAMED_COLUMNS]]
        rest = [digests[at] for at in others[NAMED_COLUMNS:]]
        return cls(sample.design, anytime, whole, drawn, (len(rest), _hash(rest)[:8]), terms)

    def __str__(self) -> str:
        fields = [self.design.to_dict(), *self[1 : None if self.terms else -1]]
        packed = zlib.compress(json.dumps(fields).encode())
        return _VERSION + base64.urlsafe_b64encode(packed).decode().rstrip("=") + "z"

    @classmethod
    def parse(cls, cell: str) -> Stamp | None:
        unpacker = zlib.decompressobj()
        try:
            packed = base64.urlsafe_b64decode(cell.removeprefix(_VERSION)[:-1] + "==")
            design, anytime, whole, drawn, rest, *terms = json.loads(
                unpacker.decompress(packed, _LONGEST)
            )
            stamp = cls(
                Design.read(Record(design)),
                anytime is True,
                [(str(name), str(title), str(digest)) for name, title, digest in whole],
                [(str(title), str(digest)) for title, digest in drawn],
                (int(rest[0]), str(rest[1])),
                dict(*terms),
            )
        except (ValueError, TypeError, LookupError, zlib.error):
            return None
        return (
            stamp if unpacker.eof and cell.startswith(_VERSION) else None
        )  # so its sum was checked

    def titles(self, role: str) -> list[str]:
        """Of the columns with this role, in the order in which they were given."""
        entries = sorted(self.whole, key=lambda entry: (len(entry[0]), entry[0]))
        return [title for name, title, _ in entries if role_of(name) == role]

    def named(self, pool: Pool) -> dict[str, int]:
        """The place of each column that it digests whole, if the pool has it."""
        pairs = zip(self.whole, self.places(pool), strict=True)
        return {name: at for (name, _, _), at in pairs if at is not None}

    def places(self, pool: Pool) -> list[int | None]:
        """Of the columns that it digests whole: by title, or else by name."""
        titles = pool.rows.titles
        named = [pool.rows.columns.get(name) for name, _, _ in self.whole]
        return [
            titles.index(title) if title in titles and (at is None or titles[at] != title) else at
            for (_, title, _), at in zip(self.whole, named, strict=True)
        ]

    def change(self, pool: Pool) -> str | None:
        """How the columns that it digests whole have changed. They have been read."""
        for (name, title, digest), at in zip(self.whole, self.places(pool), strict=True):
            if at is None:
                return f"its column {title!r} is gone"
            if digest_whole(pool, name, at)[:16] != digest:
                return f"its column {title!r} differs, or the order of the rows"
        return None

    def change_in(self, pool: Pool, rows: Array) -> str | None:
        """How the drawn rows have changed. Columns may have been added, moved or renamed."""
        titles, digests = _titles(pool), _digests(pool, rows)
        known = {*self.places(pool), *label_columns(pool, self.terms)}
        for title, digest in self.drawn:
            same = [at for at, other in enumerate(titles) if other == title]
            found = [at for at in same or range(len(titles)) if digests[at] == digest]
            if not found:
                return f"its column {title!r} {'differs in the drawn rows' if same else 'is gone'}"
            known.add(next((at for at in found if at not in known), None))
        rest = [digest for at, digest in enumerate(digests) if at not in known][: self.rest[0]]
        if _hash(rest)[:8] != self.rest[1]:
            return f"a column after {self.drawn[-1][0]!r} differs in the drawn rows, or has moved"
        return None


def label_columns(pool: Pool, terms: Mapping[str, Json]) -> list[int]:
    """The pool's own labels, which are neither shown nor digested."""
    rows, asked = pool.rows, terms.get("asked", ())
    places = [at for title in asked for at in find(rows.titles, title)]
    if asked:  # then `certify` calls one of those the label
        places += set(find(rows.titles, "label")) - set(rows.columns.values())
    return sorted({*places, *([rows.columns["label"]] if "label" in rows.columns else [])})


def digest_whole(pool: Pool, name: str, at: int) -> str:
    """Of a named column that has been read."""
    values = pool.columns[at] if name in ("group", "strata") else pool.values(name, at)
    if isinstance(values, Coded):
        return _exactly(values)
    # To 24 bits, since programs keep different numbers of a fraction's digits.
    return digest_of(((values + 0.0).view(np.int64) + 2**28) >> 29)


def digest_by_value(column: Coded) -> str:
    """Of labels, which may have been through a spreadsheet."""
    used = np.unique(column.codes).tolist()
    texts, ranks = np.unique(
        np.array([by_value(column.names[code]) for code in used], object), return_inverse=True
    )
    codes = np.zeros(len(column.names), np.int32)
    codes[used] = ranks
    return _exactly(Coded(codes[column.codes], texts.tolist()))


def by_value(cell: Cell) -> str:
    """The same in every format: for 0.5, 0,50 and 5E-1, for True and true, and for any spacing."""
    text = " ".join(text_of(cell).split())
    if (lower := text.lower()) in ("true", "false"):
        return lower
    if moment := _MOMENT.fullmatch(text):
        time = moment["time"] + (moment["part"] or "").rstrip("0").rstrip(".")
        return f"{moment['day']} {time}".removesuffix(" 00:00:00")
    if not _NUMBER.fullmatch(lower):
        return text
    number = Decimal(lower.replace(",", "."))
    # Programs keep different numbers of a fraction's digits.
    return str(int(number)) if number == int(number) else f"{float(number):.10g}"


def _titles(pool: Pool) -> list[str]:
    return [title[:_TITLE] for title in pool.rows.titles]


def _digests(pool: Pool, rows: Array) -> list[str]:
    return [_hash(map(by_value, cells))[:8] for cells in zip(*pool.cells(rows), strict=True)]


def _exactly(column: Coded) -> str:
    names: Sequence[str] = list(map(str, column.names))
    return _hash([digest_of(np.asarray(column.codes)), *names])


def _hash(texts: Iterable[str]) -> str:
    return hashlib.sha256(json.dumps(list(texts)).encode()).hexdigest()
