"""Reading a table file: the published one, or one that may be damaged, foreign or hostile."""

from __future__ import annotations

import hashlib
import io
import itertools
import math
import os
import stat
import threading
import zlib

import h5py
import numpy as np

from . import format as table_format
from .arguments import LARGEST_N
from .format import DIVERGENCES, Content, Grid, Provenance, Sheet, TableError
from .types import Array, Flags

_LARGEST_FILE = 2**29  # bytes; above the largest table that the format's limits allow
_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_FILTERS = [h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_DEFLATE]
# What h5py and zlib raise on bytes that they cannot make sense of.
_DAMAGE = (OSError, KeyError, TypeError, ValueError, RuntimeError, OverflowError, zlib.error)
# The rounding budget of the interpolation assumes this; ln T itself stays below 30.
_LARGEST_VALUE = 64.0

# Held while a table is parsed or a module is imported late. A fork waits for it, since the child
# would inherit the locks of that work without the thread that releases them.
LOADING = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=LOADING.acquire, after_in_parent=LOADING.release, after_in_child=LOADING.release
    )


def read_table(path: str | os.PathLike[str], data: bytes | None = None) -> tuple[Content, str]:
    """The checked content of a table file, and its digest. `data` is its bytes, if already read."""
    name = os.fsdecode(path)
    try:
        return parse_table(data or _read_bytes(name))
    except TableError as error:
        raise TableError(f"{name}: {error}") from error.__cause__


def _read_bytes(name: str) -> bytes:
    status = os.stat(name)
    if not stat.S_ISREG(status.st_mode):  # opening a pipe would wait for ever
        raise TableError("a folder" if stat.S_ISDIR(status.st_mode) else "not a regular file")
    if status.st_size > _LARGEST_FILE:
        raise TableError(f"{status.st_size} bytes is more than any table takes")
    with open(name, "rb", buffering=0) as file:
        start = file.read(64)
        if start.startswith(b"version https://git-lfs"):
            raise TableError("a Git LFS pointer, not a table; run `git lfs pull`")
        if _HDF5_SIGNATURE.startswith(start):
            raise TableError("the file is truncated" if start else "the file is empty")
        if not start.startswith(_HDF5_SIGNATURE):
            raise TableError("not an HDF5 file, or damaged in its first bytes")
        file.seek(0)
        return file.readall()


def parse_table(data: bytes) -> tuple[Content, str]:
    try:
        # Parsing a copy in memory locks no file, and leaves nothing open across a fork.
        with LOADING, h5py.File(io.BytesIO(data), "r") as file:
            content, digest = _read_content(file, data)
            _check_content(content, digest, _text(file.attrs, "provenance_sha256"))
            return content, digest
    except TableError:
        raise
    except _DAMAGE as error:
        cause = " ".join(str(error).split())
        raise TableError(f"the file is damaged or truncated ({cause:.200})") from error


def _read_content(file: h5py.File, data: bytes) -> tuple[Content, str]:
    attributes = file.attrs  # h5py opens the root again at each use
    if "format" not in attributes or _text(attributes, "format") != table_format.FORMAT_NAME:
        raise TableError("an HDF5 file, but not a transbound table")
    version = _integer(attributes, "format_version")
    if version > table_format.FORMAT_VERSION:
        raise TableError(
            f"format version {version} is newer than this release reads "
            f"({table_format.FORMAT_VERSION}); upgrade transbound-tables"
        )
    if version < 1:
        raise TableError(f"there is no format version {version}")
    grid = _read_grid(file, data, attributes)
    members = _members(file, ("axis", *DIVERGENCES))
    sheets: dict[str, Sheet] = {
        name: _read_sheet(file, data, name, grid) for name in DIVERGENCES if name in members
    }
    if not sheets:
        raise TableError("the table holds no divergence")
    provenance = Provenance(*(_text(attributes, key) for key in Provenance._fields))
    return Content(grid, sheets, provenance), _text(attributes, "sha256")


def _check_content(content: Content, digest: str, provenance_digest: str) -> None:
    if table_format.content_digest(content.grid, content.sheets) != digest:
        raise TableError("the content does not match its SHA-256 digest: damaged or edited")
    if table_format.provenance_digest(digest, content.provenance) != provenance_digest:
        raise TableError("the provenance does not match its SHA-256 digest: damaged or edited")
    for divergence, sheet in content.sheets.items():
        _check_values(divergence, sheet, content.grid)


def _read_grid(file: h5py.File, data: bytes, attributes: h5py.AttributeManager) -> Grid:
    grid = Grid(*(_integer(attributes, key) for key in Grid._fields))
    if not (
        1 <= grid.dense_N <= min(grid.max_N, table_format.LARGEST_DENSE_N)
        and grid.max_N <= table_format.LARGEST_MAX_N
        and grid.nodes_per_octave in table_format.NODES_PER_OCTAVE
    ):
        raise TableError(f"declares a size outside the format's limits: {grid}")
    axis = grid.axis()
    if not np.array_equal(_array(file, data, "axis", "<i8", axis.shape), axis):
        raise TableError("the axis does not match max_N and nodes_per_octave")
    return grid


def _read_sheet(file: h5py.File, data: bytes, divergence: str, grid: Grid) -> Sheet:
    group = _member(file, divergence, h5py.Group)
    _members(group, Sheet._fields)
    count = math.prod(_dataset(group, "point_values").shape)
    if count > table_format.MOST_POINTS:
        raise TableError(f"declares {count} extra points; the limit is {table_format.MOST_POINTS}")
    layout = table_format.sheet_layout(grid, count)
    return Sheet(**{key: _array(group, data, key, *layout[key]) for key in layout})


def _check_values(divergence: str, sheet: Sheet, grid: Grid) -> None:
    """Refuse what a matching digest does not rule out, and the lookup relies on."""

    def plausible(values: Array) -> Flags:
        return (values >= 0) & (values < _LARGEST_VALUE)

    nodes = plausible(sheet.nodes)
    cells = nodes[:-1, :-1] & nodes[:-1, 1:] & nodes[1:, :-1] & nodes[1:, 1:]
    cells &= plausible(sheet.margins)
    if (
        (grid.used_cells(divergence) & ~cells).any()
        or not plausible(sheet.dense).all()
        or not plausible(sheet.point_values).all()
    ):
        raise TableError(f"{divergence} holds a missing or impossible value")
    m, N = sheet.points.T
    ascending = (np.diff(N) > 0) | ((np.diff(N) == 0) & (np.diff(m) > 0))
    if not (ascending.all() and ((m >= 1) & (m <= N) & (N <= LARGEST_N)).all()):
        raise TableError(
            f"the extra points of {divergence} are not sorted pairs 1 <= m <= N <= 1e15"
        )


def _members(group: h5py.Group, allowed: tuple[str, ...]) -> list[str]:
    keys = list(itertools.islice(group, len(allowed) + 1))
    for key in keys:
        if key not in allowed:
            _refuse_link(group, key)
            raise TableError(f"unexpected member {key!r:.80} in {group.name}")
    return keys


def _refuse_link(group: h5py.Group, key: str) -> None:
    link = group.get(key, getlink=True)
    if link is None:
        raise TableError(f"{key!r:.80} is missing from {group.name}")
    if not isinstance(link, h5py.HardLink):
        raise TableError(f"{key!r:.80} is a link to another place or file")


def _member(group: h5py.Group, key: str, kind: type) -> h5py.HLObject:
    _refuse_link(group, key)
    member = group[key]
    if not isinstance(member, kind):
        raise TableError(f"{member.name} is not a {kind.__name__.lower()}")
    return member


def _dataset(group: h5py.Group, key: str) -> h5py.Dataset:
    dataset = _member(group, key, h5py.Dataset)
    # Before anything else: HDF5 may open other files just to tell a virtual dataset's shape.
    if dataset.is_virtual or dataset.external:
        raise TableError(f"{dataset.name} is a link to data in another file")
    return dataset


def _array(group: h5py.Group, data: bytes, key: str, dtype: str, shape: tuple[int, ...]) -> Array:
    dataset = _dataset(group, key)
    if dataset.shape != shape:
        raise TableError(f"{dataset.name} declares size {dataset.shape}, not {shape}")
    if dataset.id.get_type() != h5py.h5t.py_create(np.dtype(dtype)):
        raise TableError(f"{dataset.name} is not stored as little-endian {np.dtype(dtype).name}")
    array: Array = (
        dataset[()] if dataset.chunks is None else _inflate(dataset, data, np.empty(shape, dtype))
    )
    return _frozen(array)


def _inflate(dataset: h5py.Dataset, data: bytes, array: Array) -> Array:
    """Fill `array` from the one chunk. HDF5 itself would inflate it to any size, long or short."""
    if dataset.chunks != array.shape:
        raise TableError(f"{dataset.name} declares chunks of size {dataset.chunks}, not its own")
    storage = dataset.id.get_create_plist()
    if [storage.get_filter(i)[0] for i in range(storage.get_nfilters())] != _FILTERS:
        raise TableError(f"{dataset.name} is compressed by filters other than shuffle and deflate")
    if not 0 < dataset.id.get_storage_size() <= 2 * array.nbytes + 1024:
        raise TableError(f"{dataset.name} is damaged: its stored size does not fit its shape")
    # Not `read_direct_chunk`: older h5py calls it without a lock, which breaks under threads.
    _, skipped, start, size = dataset.id.get_chunk_info(0)
    chunk = data[start : start + size]
    if not skipped & 2:  # HDF5 may leave out a filter that does not pay
        chunk = zlib.decompressobj().decompress(chunk, array.nbytes + 1)
    if len(chunk) != array.nbytes:
        raise TableError(f"{dataset.name} is damaged: it does not inflate to its declared size")
    if skipped & 1:
        return np.frombuffer(chunk, array.dtype).reshape(array.shape)
    entries = array.reshape(-1, 1).view(np.uint8)
    for byte, plane in enumerate(np.frombuffer(chunk, np.uint8).reshape(array.itemsize, -1)):
        entries[:, byte] = plane
    return array


def _attribute(attributes: h5py.AttributeManager, key: str, kind: str, expected: str) -> Array:
    if key not in attributes:
        raise TableError(f"the attribute {key!r} is missing")
    declared = attributes.get_id(key)
    dtype = declared.dtype
    if declared.shape != () or dtype.kind != kind:
        raise TableError(f"not a transbound table: the attribute {key!r} is not {expected}")
    if dtype.itemsize > table_format.LONGEST_TEXT:
        raise TableError(
            f"the attribute {key!r} declares a size over {table_format.LONGEST_TEXT} bytes"
        )
    value: Array = attributes[key]
    return value


def _text(attributes: h5py.AttributeManager, key: str) -> str:
    # Variable-length strings live in a heap that HDF5 does not checksum.
    return bytes(_attribute(attributes, key, "S", "a fixed-length string")).decode()


def _integer(attributes: h5py.AttributeManager, key: str) -> int:
    return int(_attribute(attributes, key, "i", "an integer"))


# The published table. The tests hold these to the file itself.
NAME, VERSION = "transbound", "1.0.0"
DIGEST = "81cb6a35967572cb48ee44e11d79614388b93b90e0fe7028ba44729d1c33c251"
_FILE_SHA256 = "bd47c2e86ebd04d3efbe132b9deef06a36f4685cad240e558be6f443a1bc5eee"


def poses_as_published(name: str, version: str, digest: str) -> bool:
    """Whether a table with other content would be cited as the published one."""
    return (name.strip().casefold(), version.strip()) == (NAME, VERSION) and digest != DIGEST


def published_path() -> str:
    """A checkout has it in tables/, and a wheel in data/. That may lie inside a zip."""
    package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    packaged = os.path.join(package, "data", "transbound.h5")
    checkout = os.path.join(os.path.dirname(package), "tables", "transbound.h5")
    return checkout if os.path.exists(checkout) and not os.path.exists(packaged) else packaged


def _published_bytes() -> bytes:
    if os.path.exists(path := published_path()):
        with open(path, "rb") as file:
            return file.read()
    with LOADING:
        from importlib import resources  # only now, as it would add a tenth to every start

        if not (inside := resources.files("transbound_tables") / "data/transbound.h5").is_file():
            raise TableError(f"{path} is missing; install or bundle the package with its data")
        return inside.read_bytes()


def read_published() -> tuple[Content, str]:
    data = _published_bytes()
    if hashlib.sha256(data).hexdigest() != _FILE_SHA256:
        return read_table(published_path(), data)
    # That checksum proves all that `parse_table` would check.
    with LOADING, h5py.File(io.BytesIO(data), "r") as file:
        attributes = file.attrs
        sheets: dict[str, Sheet] = {
            name: Sheet(*(_frozen(file[f"{name}/{key}"][()]) for key in Sheet._fields))
            for name in DIVERGENCES
        }
        grid = Grid(*(int(attributes[key]) for key in Grid._fields))
        provenance = Provenance(*(bytes(attributes[key]).decode() for key in Provenance._fields))
    return Content(grid, sheets, provenance), DIGEST


def _frozen(array: Array) -> Array:
    array.flags.writeable = False
    return array
