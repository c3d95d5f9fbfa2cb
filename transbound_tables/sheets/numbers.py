"""Numbers as people write them, rewritten exactly with a decimal point and nothing else."""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import Decimal

MARKS = {"point": ".", "comma": ","}
COUNTS = ("m", "N", "draws")
FRACTIONS = ("risk", "delta")

_LONGEST_NUMBER = 2000  # characters; a float64 written out in full has up to 1,076
_PLAIN = re.compile(r"(?:\d{1,30}(?:[.,]\d{1,30})?(?:[eE][+-]?\d{1,4})?\n)*", re.ASCII)
_PLAIN_COUNTS = re.compile(r"(?:\d{1,15}\n)*", re.ASCII)
_AMBIGUOUS = re.compile(r"^[1-9]\d{0,2}[.,]\d{3}$", re.MULTILINE)
_SHOWS_MARK = re.compile(rf"^(?!{_AMBIGUOUS.pattern})\d+[.,].*", re.MULTILINE)
_SCIENTIFIC = re.compile(r"(?P<whole>\d+)(?:\.(?P<part>\d+))?(?P<e>[eE]\+?)(?P<exponent>\d+)")
_INFINITY = ("inf", "infinity", "∞")
# Not Unicode normalisation, which would turn 10² into 102.
_TO_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "\u2212\u2019\u00a0\u2009\u202f", "-'   ", "\u200b\u200e\u200f\ufeff"
)


def _spelling(mark: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<separator>[{other}' _])(?:\d{{2,3}}(?P=separator))*\d{{3}}"
    return re.compile(
        rf"(?P<sign>[+-]?)(?=[{mark}]?\d)(?P<whole>\d*|{grouped})(?:[{mark}](?P<part>\d*))?"
        r"(?P<exponent>[eE][+-]?\d{1,4})? ?(?P<percent>%)?",
        re.ASCII,
    )


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}


def readings(cell: str, name: str, *, percent: bool = False) -> dict[str, str]:
    """What a cell of the input `name` says under each decimal mark that it can be read with."""
    if len(cell) > _LONGEST_NUMBER:
        return {}
    # Spreadsheets keep a number as text with '0.2 or ="0.2".
    cell = cell.translate(_TO_ASCII).strip().removeprefix("'")
    if cell.startswith('="') and cell.endswith('"'):
        cell = cell[2:-1]
    if cell.removeprefix("+").lower() in _INFINITY:
        return {".": "inf", ",": "inf"}
    found = {}
    for mark, spelling in _SPELLINGS.items():
        match = spelling.fullmatch(cell)
        if not match or (match["separator"] and (name in FRACTIONS or match["exponent"])):
            continue
        if match["percent"] and name not in FRACTIONS:
            continue
        whole = match["whole"].replace(match["separator"] or " ", "") or "0"
        part = f".{match['part']}" if match["part"] else ""
        plain = f"{match['sign'].strip('+')}{whole}{part}{match['exponent'] or ''}"
        found[mark] = _hundredth(plain) if percent or match["percent"] else plain
    return found


def plain_column(cells: Sequence[str], name: str) -> tuple[list[str], list[str]] | None:
    """A shortcut for cells of bare digits and at most one kind of mark, or else None.

    Gives the cells with the mark as a point, and one cell of each shape in which it occurs.
    Whatever `DecimalMark` makes of the mark in those, it makes of it in all.
    """
    joined = "\n".join(cells) + "\n"
    if (
        joined.count("\n") != len(cells)
        or ("." in joined and "," in joined)
        or not (_PLAIN_COUNTS if name in COUNTS else _PLAIN).fullmatch(joined)
    ):
        return None
    shapes = [match[0] for shape in (_SHOWS_MARK, _AMBIGUOUS) if (match := shape.search(joined))]
    return joined.replace(",", ".").split(), shapes


def looks_rounded(plain: str) -> bool:
    """People type 1.2E+06 and 1.25e6. Only a program writes 1.23E+06 or 1.23457e+06."""
    match = _SCIENTIFIC.fullmatch(plain)
    if not match or int(match["exponent"]) <= len(part := match["part"] or ""):
        return False
    return len((match["whole"] + part).strip("0")) >= (3 if match["e"] == "E+" else 5)


def refuse_confidence(delta: float) -> None:
    """Python only warns of such a delta, but in the shell a warning is easily missed."""
    if 0.5 < delta < 1:
        raise ValueError(
            "delta is the chance that the bound fails, and may be at most 0.5; for a confidence "
            f"of {delta:.10g}, give {1 - delta:.10g}"
        )


def _hundredth(plain: str) -> str:
    """Moves the point, where a division would round."""
    sign, digits, exponent = Decimal(plain).as_tuple()
    moved = f"{Decimal((sign, digits, int(exponent) - 2)):f}"
    return moved.rstrip("0").rstrip(".") if "." in moved else moved


class DecimalMark:
    """Settles numbers such as 1.234, which read differently under the two marks."""

    def __init__(self, option: str | None, delimiter: str) -> None:
        self._chosen = None if option is None else MARKS[option]
        self._delimiter = delimiter
        self._shown: set[str] = set()
        self._relied_on: str | None = None

    @property
    def known(self) -> bool:
        return bool(self._chosen or self._shown)

    def observe(self, found: dict[str, str]) -> None:
        """A number with one reading shows which mark the file uses."""
        if len(found) == 1:
            self._shown.update(found)

    def choose(self, found: dict[str, str], name: str, cell: str) -> str:
        """The reading that is meant, or a ValueError."""
        if len(found) == 1:
            self._shown.update(found)
            if self._relied_on and len(self._shown) > 1:
                raise ValueError(
                    f"{cell!r} has another decimal mark than other numbers, which makes "
                    f"{self._relied_on!r} ambiguous; give --decimal point or --decimal comma"
                )
            return next(iter(found.values()))
        if found["."] == found[","]:
            return found["."]
        if self._chosen:
            return found[self._chosen]
        mark = self._implied(found, name)
        if mark is None:
            raise ValueError(
                f"{cell!r} is ambiguous: give --decimal point to read it as {found['.']}, "
                f"or --decimal comma to read it as {found[',']}"
            )
        self._relied_on = self._relied_on or cell
        return found[mark]

    def _implied(self, found: dict[str, str], name: str) -> str | None:
        if len(self._shown) > 1:
            return None
        mark = next(iter(self._shown), None)
        point_is_usual = self._delimiter == ","
        if name not in COUNTS:
            mark = mark or ("." if point_is_usual else None)
            # Beside 0,2 a KL of 1.234 is as likely pasted from a program as grouped in thousands.
            return mark if mark and "." in found[mark] else None
        if mark is None:
            whole = [each for each, plain in found.items() if float(plain).is_integer()]
            return whole[0] if len(whole) == 1 else None
        # Programs do print a count as 250.000, but elsewhere it may well be thousands.
        return mark if "." not in found[mark] or (mark == "." and point_is_usual) else None
