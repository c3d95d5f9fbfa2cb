"""Which file the published table is, and where. The tests hold these to the file itself."""

from __future__ import annotations

import hashlib
import os

from .format import TableError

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


def is_published_file(data: bytes) -> bool:
    return len(data) == _FILE_SIZE and hashlib.sha256(data).hexdigest() == _FILE_SHA256
