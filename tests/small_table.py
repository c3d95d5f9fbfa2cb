"""The small table in fixtures/, and altered copies of it whose digests still match."""

import copy
from pathlib import Path

from transbound_generator._store.writer import table_bytes
from transbound_tables.query.reader import read_table

SMALL_TABLE = Path(__file__).parent / "fixtures" / "format1.h5"


def small_content():
    """A copy whose arrays may be written to."""
    return copy.deepcopy(read_table(SMALL_TABLE)[0])


def write_table(path, content):
    path.write_bytes(table_bytes(content))
    return path
