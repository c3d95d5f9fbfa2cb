"""Writing a table in the format of docs/reference/table-format.md."""

from __future__ import annotations

import io

import h5py
import numpy as np
from h5py import h5f, h5fd, h5g, h5p

from transbound_tables.query import format as table_format
from transbound_tables.query.format import Content

_DESCRIPTION = (
    "Upper bounds, in nats, on ln T_D(m, N) of Theorem 5 in Begin, Germain, Laviolette and Roy, "
    "AISTATS 2014. One group per divergence D. Indices start at 0, and u = N - m."
)
_COORDINATES = {
    "dstar": "x = min(m, u), y = |u - m|",
    "kl": "(x, y) = (m, N) if m <= u, else (N, u)",
}
_MEANINGS = {
    "dense": "ln T at index N (N - 1) / 2 + m - 1, for N <= dense_N",
    "nodes": "[i, j] is ln T at x = axis[i], y = axis[j]; NaN if unused",
    "margins": "[i, j] is added to the bilinear interpolation, in x and y, of nodes[i:i+2, j:j+2]",
    "points": "extra (m, N), sorted by N and then m",
    "point_values": "ln T at each of points",
}
_COMPRESS_FROM = 1024  # entries


def table_bytes(content: Content) -> bytes:
    """The whole file. Equal content gives equal bytes: nothing records a time."""
    digest = table_format.content_digest(content.grid, content.sheets)
    buffer = io.BytesIO()
    with _new_file(buffer) as file:
        for key, number in {
            "format_version": table_format.FORMAT_VERSION,
            **content.grid._asdict(),
        }.items():
            file.attrs[key] = np.int64(number)
        _set_texts(
            file,
            format=table_format.FORMAT_NAME,
            description=_DESCRIPTION,
            sha256=digest,
            provenance_sha256=table_format.provenance_digest(digest, content.provenance),
            **content.provenance._asdict(),
        )
        axis = file.create_dataset("axis", data=content.grid.axis(), dtype="<i8", track_times=False)
        _set_texts(axis, meaning="the nodes of both coordinates, x and y")
        for divergence in sorted(content.sheets):
            _write_sheet(file, divergence, content)
    return buffer.getvalue()


def _new_file(buffer: io.BytesIO) -> h5py.File:
    access = h5p.create(h5p.FILE_ACCESS)
    access.set_fileobj_driver(h5fd.fileobj_driver, buffer)
    access.set_libver_bounds(h5f.LIBVER_V110, h5f.LIBVER_V110)  # which checksums all metadata
    name = repr(buffer).encode()
    return h5py.File(h5f.create(name, h5f.ACC_TRUNC, _timeless(h5p.FILE_CREATE), access))


def _timeless(kind: h5p.PropClassID) -> h5p.PropOCID:
    """Before h5py 3.15, only its low-level interface can keep the time out of a group."""
    properties = h5p.create(kind)
    properties.set_obj_track_times(False)
    return properties


def _write_sheet(file: h5py.File, divergence: str, content: Content) -> None:
    sheet = content.sheets[divergence]
    group = h5py.Group(h5g.create(file.id, divergence.encode(), gcpl=_timeless(h5p.GROUP_CREATE)))
    _set_texts(group, coordinates=_COORDINATES[divergence], units="nats")
    for key, (dtype, shape) in table_format.sheet_layout(content.grid, len(sheet.points)).items():
        array = getattr(sheet, key)
        if array.dtype != dtype or array.shape != shape:
            raise ValueError(
                f"{divergence}/{key} is {array.dtype} {array.shape}, not {dtype} {shape}"
            )
        packing = {"chunks": shape, "shuffle": True, "compression": "gzip"}
        options = packing if array.size >= _COMPRESS_FROM else {}
        dataset = group.create_dataset(key, data=array, track_times=False, **options)
        _set_texts(dataset, meaning=_MEANINGS[key])


def _set_texts(target: h5py.HLObject, **texts: str) -> None:
    for key, text in texts.items():
        encoded = text.encode()
        target.attrs.create(key, encoded, dtype=h5py.string_dtype("utf-8", max(len(encoded), 1)))
