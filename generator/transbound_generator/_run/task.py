"""What a worker does with one block. Only text goes to it, and only bytes come back."""

from __future__ import annotations

import functools
import hashlib
import json
import platform
import time
from collections.abc import Callable
from importlib import resources
from typing import TypedDict

import numpy as np

from transbound_tables import __version__
from transbound_tables._loading import needs_extra
from transbound_tables.query.format import Grid
from transbound_tables.query.types import Array

from .._store.blocks import Block
from .._store.recipe import Recipe
from .._store.shards import Origin, Shard, encode
from .._support.sources import source_digest

# Every file that can decide a number in a shard. Whole folders, so that a new file is not missed.
SOURCES = (
    "transbound_generator/_kernels",
    "transbound_generator/_proof",
    "transbound_generator/_run/task.py",
    "transbound_generator/_store",
    "transbound_generator/_support",
    "transbound_tables/query",
)
CODE_VERSION = f"{__version__}+{source_digest(SOURCES)[:12]}"

_HANDSHAKE = (resources.files("transbound_generator") / "_run/handshake.py").read_text("utf-8")


class _Request(TypedDict):
    origin: tuple[str, str]
    name: str
    divergence: str
    part: str
    rows: tuple[int, int]
    columns: tuple[int, int]
    grid: tuple[int, int, int]
    tolerance: float
    points: tuple[tuple[int, int], ...]


def origin_of(recipe: Recipe) -> Origin:
    return Origin(hashlib.sha256(recipe.to_toml().encode()).hexdigest(), CODE_VERSION)


def request_for(block: Block, recipe: Recipe, origin: Origin) -> str:
    rows, columns = block.rows, block.columns
    request: _Request = {
        "origin": origin,
        "name": block.name,
        "divergence": block.divergence,
        "part": block.part,
        "rows": (rows.start, rows.stop),
        "columns": (columns.start, columns.stop),
        "grid": recipe.grid,
        "tolerance": recipe.tolerance,
        "points": recipe.points[rows.start : rows.stop] if block.part == "points" else (),
    }
    return json.dumps(request)


def remote_call(version: str, request: str) -> tuple[Callable[[str], bytes], str]:
    """A built-in function and its argument, which have a worker run `handshake.answer`."""
    define = f"exec({_HANDSHAKE!r}, scope)"
    return eval, f"(lambda scope: {define} or scope['answer']({version!r}, {request!r}))({{}})"


def compute(request: str) -> bytes:
    """The shard that answers a request."""
    asked: _Request = json.loads(request)
    software = _compile(asked["divergence"])
    started = time.thread_time()
    arrays = _arrays(asked)
    seconds = time.thread_time() - started
    return encode(Shard(Origin(*asked["origin"]), asked["name"], seconds, software, arrays))


def _arrays(asked: _Request) -> dict[str, Array]:
    from .._proof import values

    divergence, (start, stop) = asked["divergence"], asked["rows"]
    if asked["part"] == "dense":
        return {"values": values.dense_values(divergence, range(start + 1, stop + 1))}
    if asked["part"] == "points":
        return {"values": np.array([values.stored_value(divergence, *p) for p in asked["points"]])}
    grid, rows, columns = Grid(*asked["grid"]), range(start, stop), range(*asked["columns"])
    tile = values.tile_values(divergence, grid, asked["tolerance"], rows, columns)
    return {key: np.asarray(value) for key, value in tile._asdict().items()}


@functools.cache
def _compile(divergence: str) -> dict[str, str]:
    """Compile now, so that no block's time includes it. Returns the versions that compute.

    The exception is kl_sparse. Few recipes need it, so the first block that does compiles it.
    """
    with needs_extra("generator"):
        import numba

        from .._proof import values

    values.tile_values(divergence, Grid(4096, 1, 4), 0.01, range(20, 21), range(32, 33))
    return {
        "python": platform.python_version(),
        "numpy": np.__version__,
        "numba": numba.__version__,
    }
