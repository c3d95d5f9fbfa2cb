"""Parquet files, by pyarrow. A block stays in Arrow, and only the cells asked for leave it."""

from __future__ import annotations

import io
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..query.types import Array
from .rows import Block, Cell, FileError, Key, Rows, Wanted, key_of, text_of

_BLOCK_BYTES = 2**22


class ParquetRows(Rows):
    unit = "record"

    def __init__(
        self,
        file: IO[bytes],
        wanted: Wanted,
        check_size: Callable[[int], None],
        share_read: Callable[[], float],
    ) -> None:
        with _reading():
            metadata = pq.read_metadata(file)
            # Text that repeats stays in its dictionary, which is quick, and cannot swell.
            self._file = pq.ParquetFile(
                file,
                metadata=metadata,
                read_dictionary=list(_repeating(metadata)),
                buffer_size=2**20,
                pre_buffer=False,  # or the whole file stays in memory
            )
            schema = self._file.schema_arrow
        size = sum(metadata.row_group(at).total_byte_size for at in range(metadata.num_row_groups))
        check_size(size + metadata.num_rows)
        self._batch = min(max(_BLOCK_BYTES * metadata.num_rows // max(size, 1), 1), 2**17)
        self._fields = [(field.name, title) for field in schema for title in _titles(field)]
        titles = [title for _, title in self._fields]
        if len(set(titles)) < len(titles):
            raise FileError("two columns have one name; rename one of them")
        super().__init__(titles, wanted, share_read)

    def _blocks(self, columns: Collection[int] | None) -> Iterator[Block]:
        names = {name for at, (name, _) in enumerate(self._fields) if at in (columns or [at])}
        present = [at for at, (name, _) in enumerate(self._fields) if name in names]
        ordered = list(dict.fromkeys(self._fields[at][0] for at in present))
        done = 0
        with _reading():
            for batch in self._file.iter_batches(self._batch, columns=ordered, use_threads=False):
                arrays = (leaf for array in batch.columns for leaf in _leaves(array))
                lines = range(done + 1, done + 1 + batch.num_rows)
                done += batch.num_rows
                yield _ArrowBlock(dict(zip(present, arrays, strict=True)), lines)
        pa.default_memory_pool().release_unused()


class _ArrowBlock(Block):
    def __init__(self, arrays: dict[int, Any], lines: Sequence[int]) -> None:
        self._arrays, self.lines = arrays, lines

    def texts(self, column: int) -> list[str]:
        return list(map(text_of, _cells(self._arrays[column])))

    def codes(self, column: int, code: Callable[[Key], int]) -> Array:
        array = self._arrays[column]
        if pa.types.is_nested(array.type) or pa.types.is_null(array.type):
            return np.fromiter(map(code, map(key_of, _cells(array))), np.intc)
        if not pa.types.is_dictionary(array.type):
            array = array.dictionary_encode()
        # Not by `to_numpy`, which imports pandas. A null gets the index after the last.
        size, indices = len(array.dictionary), array.indices
        kind = f"u{indices.type.bit_width // 8}"
        places = np.frombuffer(indices.buffers()[1], kind, len(array), array.offset * int(kind[1]))
        if array.null_count:
            bits = np.unpackbits(np.frombuffer(indices.buffers()[0], np.uint8), bitorder="little")
            places = np.where(bits[array.offset :][: len(array)], places.astype(np.intp), size)
        used = np.flatnonzero(np.bincount(places.astype(np.intp, copy=False)))
        cells = _cells(_take(array.dictionary, used[used < size])) + [None] * bool(array.null_count)
        table = np.zeros(size + 1, np.intc)
        table[used] = [code(key_of(cell)) for cell in cells]
        return table.take(places)

    def take(self, places: Array) -> list[Sequence[Cell]]:
        return list(zip(*(_cells(_take(x, places)) for x in self._arrays.values()), strict=True))


def _take(array: Any, places: Array) -> Any:
    buffers = [None, pa.py_buffer(places.astype(np.int64))]
    return array.take(pa.Array.from_buffers(pa.int64(), len(places), buffers))


def _cells(array: Any) -> list[Cell]:
    if pa.types.is_float32(array.type):  # 0.1, as it is printed, and not 0.10000000149
        array = array.cast(pa.string()).cast(pa.float64())
    elif getattr(array.type, "unit", None) == "ns" and pa.types.is_timestamp(array.type):
        array = array.cast(pa.timestamp("us", array.type.tz), safe=False)  # as far as Python goes
    return list(array.to_pylist())


def _titles(field: Any) -> list[str]:
    if not pa.types.is_struct(field.type):
        return [field.name]
    return [title for child in field.flatten() for title in _titles(child)]


def _leaves(array: Any) -> list[Any]:
    if str(array.type) == "string_view":  # from which Arrow cannot take rows
        return [array.cast(pa.large_string())]
    if not pa.types.is_struct(array.type):
        return [array]
    return [leaf for child in array.flatten() for leaf in _leaves(child)]


def _repeating(metadata: Any) -> Iterator[str]:
    """The columns, not nested, of which some part is tiny or is mostly its dictionary."""
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for at in range(group.num_columns):
            chunk = group.column(at)
            if (
                chunk.has_dictionary_page
                and chunk.path_in_schema == metadata.schema.column(at).name
            ):
                dictionary = chunk.data_page_offset - chunk.dictionary_page_offset
                small = chunk.total_uncompressed_size < 4 * chunk.num_values + _BLOCK_BYTES // 4
                if small or 2 * dictionary > chunk.total_compressed_size:
                    yield chunk.path_in_schema


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError) as error:
        raise FileError(f"cannot be read as Parquet ({error})") from None


def as_parquet(titles: Sequence[str], rows: Sequence[Sequence[Cell]]) -> bytes:
    """A column whose cells have one plain type keeps it, and any other becomes text."""
    arrays = []
    for cells in zip(*rows, strict=True):
        types = {type(cell) for cell in cells if cell is not None}
        plain = types in ({bool}, {float}, {bytes}) or (
            types == {int} and all(abs(cell or 0) < 2**63 for cell in cells)
        )
        texts = (None if cell is None else text_of(cell) for cell in cells)
        arrays.append(pa.array(cells) if plain else pa.array(texts, pa.string()))
    pq.write_table(pa.Table.from_arrays(arrays, list(titles)), file := io.BytesIO())
    return file.getvalue()
