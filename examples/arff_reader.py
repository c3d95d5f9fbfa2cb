"""Read Weka's ARFF format with liac-arff, gzipped or not, dense or sparse.

Weka takes any run of commas, tabs and spaces for one separator, and a comment at the end of any
line. liac-arff does not, so each line reaches it in one plain spelling.
"""

from __future__ import annotations

import codecs
import gzip
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import arff
import numpy as np
from numpy.typing import NDArray

MISSING = "?"
QUESTION_MARK = "'?'"  # in quotes it is a value like any other, and keeps them

_WORD = re.compile(r"""%.*|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[{}]|[^\s,{}%]+""")


class Attribute(NamedTuple):
    name: str
    kind: str  # "numeric", "nominal" or "string"; a date is a string
    values: tuple[str, ...] = ()


def read_arff(path: Path) -> list[tuple[Attribute, NDArray[np.float64 | np.str_]]]:
    """Each attribute with its column: floats with NaN, or else strings with "?", where missing."""
    text, number = _read_text(path), 0

    def plain_lines() -> Iterator[str]:
        nonlocal number
        in_data = False
        for line in re.split(r"\r\n|\r|\n", text):
            number += 1
            words = [word for word in _WORD.findall(line) if word[0] != "%"]
            if words:
                yield _row(words) if in_data else _declaration(words)
            in_data = in_data or (len(words) == 1 and words[0].lower() == "@data")
        if not in_data:
            raise ValueError("the file has no rows: there is no line @data")

    try:
        content = arff.load(plain_lines())
    except arff.BadDataFormat:
        raise ValueError(f"{path}, line {number}: the values do not fit the attributes") from None
    except (arff.ArffException, ValueError) as error:
        cause = re.sub(r",? at line %d\.$", "", getattr(error, "message", str(error)))
        raise ValueError(f"{path}, line {number}: {cause.replace('%d', str(number))}") from None
    if not content["data"]:
        raise ValueError(f"{path} has no rows after a line @data")
    columns = zip(content["attributes"], zip(*content["data"], strict=True), strict=True)
    return [_column(name, declared, values) for (name, declared), values in columns]


def _read_text(path: Path) -> str:
    content = path.read_bytes()
    if content.startswith(b"\x1f\x8b"):
        try:
            content = gzip.decompress(content)
        except (OSError, EOFError, zlib.error) as error:
            raise ValueError(f"{path} is a damaged gzip file: {error}") from None
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = content.decode("latin-1")  # keeps different names different, which is all we need
    return text.rstrip("\x1a")  # DOS's end of file


def _declaration(words: list[str]) -> str:
    match [words[0].lower(), *words[1:]]:
        case ["@relation", *_]:
            return "@relation unused"
        case ["@data"]:
            return "@data"
        case ["@attribute", name, "{", *values, "}"]:
            return f"@attribute {name} {{{','.join(values)}}}"
        case ["@attribute", name, kind, *_]:  # a range or a date format may follow
            kind = kind.lower().partition("[")[0]
            # liac-arff knows no dates, and would cut the fraction off an integer.
            kind = {"date": "string", "integer": "numeric"}.get(kind, kind)
            return f"@attribute {name} {kind}"
    raise ValueError(f"expected @relation, @attribute NAME TYPE or @data; got {words[0]!r:.60}")


def _row(words: list[str]) -> str:
    if "{" in words[1:]:
        raise ValueError("rows with weights are not supported: the bounds count each example once")
    if (words[0], words[-1]) != ("{", "}"):
        return ",".join(words)
    if len(words) % 2 or not all(index.isdigit() for index in words[1:-1:2]):
        raise ValueError("a sparse row must hold pairs of an index and a value")
    return "{" + ",".join(map(" ".join, zip(words[1:-1:2], words[2:-1:2], strict=True))) + "}"


def _column(
    name: str, declared: str | list[str | None], values: tuple[float | str | None, ...]
) -> tuple[Attribute, NDArray[np.float64 | np.str_]]:
    if declared in ("NUMERIC", "REAL"):
        return Attribute(name, "numeric"), np.array(values, np.float64)
    column = np.array([_text(value) for value in values])
    if declared == "STRING":
        return Attribute(name, "string"), column
    return Attribute(name, "nominal", tuple(map(_text, declared))), column


def _text(value: float | str | None) -> str:
    return {None: MISSING, MISSING: QUESTION_MARK}.get(value, str(value))
