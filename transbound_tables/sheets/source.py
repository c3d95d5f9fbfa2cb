"""Opening a file of rows, whose first bytes tell its format."""

from __future__ import annotations

import gzip
import json
import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, cast

from .._loading import needs_extra
from .rows import FileError, Reading, Rows, Wanted
from .text import CsvRows, JsonRows, Text

# A compressed file may expand to this many bytes, or to this many times its size.
FREE_EXPANSION, MOST_EXPANSION = 250 * 10**6, 200

_JSON = re.compile(r'(?:\s|(?:#|//|```).*\n)*(\[\s*)?\{\s*["}]')
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Excel workbook; save it as .xlsx or CSV",
    b"\x89HDF": "an HDF5 file; a table of ln T goes after --table",
    b"ARROW1": "an Arrow file; save it as Parquet",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; use gzip, or pipe it in and give - as the file",
    b"\xfd7zXZ": "compressed with xz; use gzip, or pipe it in and give - as the file",
}


def file_name(path: str) -> str:
    return "standard input" if path == "-" else path


@contextmanager
def open_rows(path: str, wanted: Wanted, how: Reading) -> Iterator[Rows]:
    """`-` is standard input. A FileError, from the block too, comes out naming the file."""
    try:
        "".encode(how.encoding or "utf-8")
    except (LookupError, UnicodeError):
        raise ValueError(
            f"no encoding is named {how.encoding!r}; some are utf-8, cp1252, cp1251 and shift_jis"
        ) from None
    with ExitStack() as stack:
        try:
            file = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
        except OSError as error:
            raise OSError(f"cannot read {path}: {error.strerror}") from None
        if path == "-" or not file.seekable():
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(file, copy)
            file = copy
        try:
            yield _rows(file, wanted, how)
        except FileError as error:
            raise ValueError(f"{file_name(path)}: {error}") from None
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise ValueError(f"{file_name(path)}: damaged gzip data ({error})") from None


def _rows(file: IO[bytes], wanted: Wanted, how: Reading) -> Rows:
    size = file.seek(0, os.SEEK_END)
    modified = os.fstat(file.fileno()).st_mtime_ns
    most = max(FREE_EXPANSION, MOST_EXPANSION * size)

    def check_size(expanded: int) -> None:
        if expanded > most:
            raise FileError(
                f"its {size:,} bytes expand to more than {most:,}; if that is as it should be, "
                "save it as plain CSV or JSON Lines"
            )

    def share_read() -> float:
        now = os.fstat(file.fileno())
        if (now.st_size, now.st_mtime_ns) != (size, modified):
            raise FileError("the file changed while it was being read")
        return file.tell() / max(size, 1)

    start = _start(file)
    if start.startswith(b"PAR1\x15"):
        with needs_extra("parquet"):
            from .parquet import ParquetRows
        return ParquetRows(file, wanted, check_size, share_read)
    if start.startswith(b"PK\x03\x04"):
        with needs_extra("xlsx"):
            from .workbook import WorkbookRows
        return WorkbookRows(file, wanted, how, check_size, share_read)
    stream = file
    if start.startswith(b"\x1f\x8b"):
        stream = cast(IO[bytes], gzip.GzipFile(fileobj=file, mode="rb"))
        start = _start(stream)
    for signature, description in _OTHER_FORMATS.items():
        if start.startswith(signature):
            raise FileError(f"this is {description}")
    encoding: str = json.detect_encoding(start)
    if match := _JSON.match(start.decode(encoding, "replace")):
        if match[1]:
            raise FileError("this is one JSON array; `jq -c '.[]'` makes JSON Lines of it")
        return JsonRows(Text(stream, encoding, how.prefix, check_size), wanted, share_read)
    if encoding == "utf-8":  # any other has shown itself
        encoding = how.encoding or encoding
    return CsvRows(Text(stream, encoding, how.prefix, check_size), wanted, how, share_read)


def _start(file: IO[bytes]) -> bytes:
    file.seek(0)
    start = file.read(256)
    file.seek(0)
    return start
