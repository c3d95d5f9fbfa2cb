"""From the bytes of a saved file to its lines of text, as often as they are needed."""

from __future__ import annotations

import codecs
import io
import re
import shutil
import sys
import tempfile
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from typing import BinaryIO

LONGEST_ROW = 10**7  # characters

# UTF-32 comes first, because its little-endian mark starts with UTF-16's.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_OTHER_FORMATS = {
    b"PK\x03\x04": "a workbook (.xlsx, .ods) or a ZIP archive; save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook (.xls); save the sheet as CSV",
    b"\x1f\x8b": "compressed with gzip; pipe it through gunzip, and give - as the file",
    b"PAR1\x15": "a Parquet file; export it as CSV",
    b"\x89HDF": "an HDF5 file; a table of ln T goes after --table",
}
_UNDECODED = re.compile("[\udc80-\udcff]")
# The five bytes that Windows-1252 leaves undefined keep their Latin-1 meaning, so none is lost.
_WINDOWS_1252 = {byte: bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(256)}


class CsvError(ValueError):
    """A fault in the file. The message starts with its place, if it has one."""


class Text:
    """A seekable file. Only one pass over it may be under way at a time."""

    def __init__(self, file: BinaryIO, encoding: str | None = None) -> None:
        self._file = file
        self._size = file.seek(0, io.SEEK_END)
        file.seek(0)
        self._encoding = _encoding(file.read(4096), encoding)
        self._errors = "strict" if encoding or self._encoding != "utf-8" else "surrogateescape"
        self.first_legacy_line: int | None = None

    def fraction_read(self) -> float:
        return self._file.tell() / max(self._size, 1)

    def lines(self) -> Generator[str, None, None]:
        """Every line from the start, with its own line end, which a quoted cell keeps."""
        self._file.seek(0)
        stream = io.TextIOWrapper(self._file, self._encoding, self._errors, newline="")
        number = 0
        try:
            while line := stream.readline(LONGEST_ROW + 1):
                number += 1
                if len(line) > LONGEST_ROW:
                    raise CsvError(f"line {number}: longer than {LONGEST_ROW:,} characters")
                if "\0" in line:
                    raise CsvError(f"line {number}: a NUL byte; the file is damaged or is not text")
                if not line.isascii():
                    line = self._repair(line, number)
                yield line.removesuffix("\x1a")  # the end-of-file mark of DOS
        except UnicodeError as error:
            raise CsvError(
                f"damaged {self._encoding} text after line {number} "
                f"({getattr(error, 'reason', error)}), or the file has another encoding"
            ) from None
        finally:
            if not self._file.closed:
                stream.detach()

    def _repair(self, line: str, number: int) -> str:
        line = line.lstrip("\ufeff")  # on any line, since files get concatenated
        if not _UNDECODED.search(line):
            return line
        self.first_legacy_line = self.first_legacy_line or number
        return line.encode("utf-8", "surrogateescape").decode("latin-1").translate(_WINDOWS_1252)


@contextmanager
def open_text(path: str, encoding: str | None = None) -> Iterator[Text]:
    """`-` is standard input. It and other pipes are copied to a temporary file."""
    try:
        "".encode("utf-8" if encoding is None else encoding)
    except (LookupError, UnicodeError):
        raise ValueError(
            f"no encoding is named {encoding!r}; some are utf-8, cp1252, cp1251 and shift_jis"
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
        yield Text(file, encoding)


def _encoding(start: bytes, given: str | None) -> str:
    for signature, description in _OTHER_FORMATS.items():
        if start.startswith(signature):
            raise CsvError(f"this is {description}")
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if start.startswith(mark):
            return encoding
    if given:
        return "utf-8" if start.startswith(codecs.BOM_UTF8) else given
    # Without a mark, UTF-16 shows by the zero byte beside each digit and delimiter.
    even, odd = start[::2].count(0), start[1::2].count(0)
    if abs(even - odd) > len(start) / 8:
        return "utf-16-le" if odd > even else "utf-16-be"
    return "utf-8"
