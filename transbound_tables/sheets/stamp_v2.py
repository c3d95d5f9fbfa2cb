"""The stamp of release 1.1.0, which digests what it took to survive a spreadsheet."""

from __future__ import annotations

import hashlib
import re
import unicodedata
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from ..evaluate.design import Design
from .pool import Pool
from .rows import Block

_SEARCHED_COLUMNS = 64
_STAMP = re.compile(
    r"v2-seed(\d{1,16})-m([1-9]\d{0,7})-n(\d{1,16})-([0-9a-f]{16})((?:-[0-9a-f]{6})*)-r[0-9a-f]{24}"
)
_FRACTION = re.compile(r"-?\d{1,20}[.,]\d{1,20}", re.ASCII)
_TRUE = "true|wahr|vrai|verdadero|verdadeiro|vero|waar"
_FALSE = "false|falsch|faux|falso|onwaar"
_MONTH = "jan|feb|mar|mrz|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz]"

_TRUTH = re.compile(f"({_TRUE})|{_FALSE}", re.IGNORECASE)
_NUMBER = re.compile(r"[+-]?(?=[.,]?\d)\d{0,400}(?:[.,]\d{0,400})?(?:[eE][+-]?\d{1,4})?", re.ASCII)
_KEPT_AS_TEXT = re.compile(r"""(?:^|(?<=[;\t]))'(?=[\s"=+\-@＝＋－＠\d])|^="(.*)"$""")
_DATE = re.compile(
    rf"(?:\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}|\d\d?[-. ]+(?:{_MONTH})|(?:{_MONTH})\w*[-. ]+\d).*",
    re.IGNORECASE,
)
# Plain words, and whole numbers that are too long to be a rounded score and too short to be
# rounded. Other cells match as empty. A NUL starts each cell, and no cell can hold one.
_DURABLE = re.compile(
    rf"\0 0* ( (?=[1-9]\d{{1,10}} (?:\.0*)? (?![^\0])) \d+"
    rf"| (?<=\0) (?! (?:{_TRUE}|{_FALSE}|n/?a[nt]?|none|null|inf(?:inity)?) (?![^\0]) )"
    rf"  (?! (?:{_MONTH}) [a-z]{{0,6}} [-./]* \d ) [a-z] [^\0?]* (?![^\0]) | )".encode(),
    re.VERBOSE,
)
_COMMA_AS_POINT = bytes.maketrans(b",", b".")


class StampV2(NamedTuple):
    design: Design
    predictions: str
    columns: list[str]

    @classmethod
    def parse(cls, cell: str) -> StampV2 | None:
        if not (match := _STAMP.fullmatch(cell.lower())):
            return None
        seed, m, N = map(int, match.group(1, 2, 3))
        return cls(Design(name="uniform", N=N, m=m, seed=seed), match[4], match[5].split("-")[1:])

    def change(self, pool: Pool) -> str | None:
        """How the pool has changed. This takes a pass."""
        if "prediction" not in pool.rows.columns:
            return "its column 'prediction' is gone"
        ours = [pool.rows.columns.get(name) for name in ("prediction", "label")]
        others = [at for at in range(len(pool.rows.titles)) if at not in ours]
        digests = {at: hashlib.sha256() for at in others[:_SEARCHED_COLUMNS]}

        def digest_block(block: Block) -> None:
            for at, digest in digests.items():
                text = "\0".join(("", *block.texts(at))).encode("ascii", "replace").lower()
                kept = _DURABLE.findall(text.translate(_COMMA_AS_POINT, b" \t\r\n\"'"))
                digest.update(b"\0".join((b"", *kept)))

        pool.read([pool.rows.columns["prediction"]], also=digest_block)
        if _digest_of_predictions(pool) != self.predictions:
            return "its column 'prediction' differs, or the order of the rows"
        found = {at: digest.hexdigest()[:6] for at, digest in digests.items()}
        if set(self.columns) <= set(found.values()):
            return None
        suspects = [pool.rows.titles[at] for at in found if found[at] not in self.columns]
        return f"a column is gone, or one of {', '.join(map(repr, suspects)):.200} differs"


def other_decimal(shown: str, own: str) -> bool:
    """This stamp leaves decimals out, so the sheet's own count, as far as their digits go."""
    if not (_FRACTION.fullmatch(shown) and _FRACTION.fullmatch(own)):
        return False
    now, before = (Decimal(cell.replace(",", ".")) for cell in (shown, own))
    return abs(now - before) > Decimal(10) ** max(int(x.as_tuple().exponent) for x in (now, before))


def _digest_of_predictions(pool: Pool) -> str:
    """Classes count in the order in which they first occur."""
    codes, names = pool.column("prediction")
    meanings: dict[str, int] = {}
    table = np.empty(len(names), "<i4")
    for code in np.argsort(np.unique(codes, return_index=True)[1]).tolist():
        table[code] = meanings.setdefault(_meaning(str(names[code])), len(meanings))
    digest = hashlib.sha256(table[codes].data)
    for meant in meanings:
        digest.update(b"\0" if _DATE.fullmatch(meant) else f"\0{meant}".encode(errors="replace"))
    return digest.hexdigest()[:16]


def _meaning(cell: str) -> str:
    text = _KEPT_AS_TEXT.sub(r"\1", cell.strip())
    visible = "".join(c for c in text if unicodedata.category(c) != "Cf")
    text = " ".join(unicodedata.normalize("NFC", visible).split())
    if truth := _TRUTH.fullmatch(text):
        return "TRUE" if truth[1] else "FALSE"
    if not _NUMBER.fullmatch(number := text.replace("\u2212", "-")):
        return text
    sign, digits, exponent = Decimal(number.replace(",", ".")).as_tuple()
    significant = "".join(map(str, digits)).rstrip("0")
    exponent = int(exponent) + len(digits) - len(significant)
    return str(Decimal(f"{'-' * sign}{significant}e{exponent}")) if significant else "0"
