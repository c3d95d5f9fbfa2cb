"""Which file the published table is, and where. The tests hold these to the file itself."""

from __future__ import annotations

import hashlib
import io
import os

import h5py

from .._numerics.types import Array
from .content import Content, Provenance, Sheet, TableError
from .grid import DIVERGENCES, Grid

DIGEST = "81cb6a35967572cb48ee44e11d79614388b93b90e0fe7028ba44729d1c33c251"
_FILE_NAME = "transbound.h5"
_FILE_SIZE = 1947687
_FILE_SHA256 = "bd47c2e86ebd04d3efbe132b9deef06a36f4685cad240e558be6f443a1bc5eee"


def published_path() -> str:
    package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    # A wheel has data/; a checkout has tables/.
    for folder in (os.path.join(package, "data"), os.path.join(os.path.dirname(package), "tables")):
        if os.path.exists(path := os.path.join(folder, _FILE_NAME)):
            return path
    raise TableError(f"{_FILE_NAME} is missing from {package}; reinstall transbound-tables")


def read_published() -> tuple[Content, str] | None:
    """Its checksum proves all that the reader would check. None if the file has other bytes."""
    with open(published_path(), "rb") as stream:
        data = stream.read(_FILE_SIZE + 1)
    if hashlib.sha256(data).hexdigest() != _FILE_SHA256:
        return None
    with h5py.File(io.BytesIO(data), "r") as file:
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
