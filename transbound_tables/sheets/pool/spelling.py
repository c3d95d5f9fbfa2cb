"""What is left of a cell, however a spreadsheet spells it on saving."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

_TRUE = "true|wahr|vrai|verdadero|verdadeiro|vero|waar"
_FALSE = "false|falsch|faux|falso|onwaar"
_MONTH = "jan|feb|mar|mrz|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz]"

_TRUTH = re.compile(f"({_TRUE})|{_FALSE}", re.IGNORECASE)
_NUMBER = re.compile(r"[+-]?(?=[.,]?\d)\d{0,400}(?:[.,]\d{0,400})?(?:[eE][+-]?\d{1,4})?", re.ASCII)
_KEPT_AS_TEXT = re.compile(r"""(?:^|(?<=[;\t]))'(?=[\s"=+\-@＝＋－＠\d])|^="(.*)"$""")
DATE = re.compile(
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


def tidy(cell: str) -> str:
    """Without invisible characters and extra spaces."""
    if not cell.isascii():
        visible = "".join(c for c in cell if unicodedata.category(c) != "Cf")
        cell = unicodedata.normalize("NFC", visible)
    return " ".join(cell.split())


def meaning(cell: str) -> str:
    """The same for 1 and 1.0, True and TRUE, or =a and '=a; but not for Cat and cat."""
    text = tidy(_KEPT_AS_TEXT.sub(r"\1", cell.strip()))
    if truth := _TRUTH.fullmatch(text):
        return "TRUE" if truth[1] else "FALSE"
    if not _NUMBER.fullmatch(number := text.replace("\u2212", "-")):
        return text
    sign, digits, exponent = Decimal(number.replace(",", ".")).as_tuple()
    significant = "".join(map(str, digits)).rstrip("0")
    exponent = int(exponent) + len(digits) - len(significant)
    return str(Decimal(f"{'-' * sign}{significant}e{exponent}")) if significant else "0"


def loosely(meant: str) -> str:
    """A `meaning` as people may also type it."""
    return unicodedata.normalize("NFKC", meant).casefold().lstrip("'")


def durable(cells: Sequence[str]) -> list[bytes]:
    """Of each cell, what no saving changes. That is nothing for a date, a decimal or an accent."""
    joined = "\0".join(("", *cells)).encode("ascii", "replace").lower()
    return _DURABLE.findall(joined.translate(_COMMA_AS_POINT, b" \t\r\n\"'"))
