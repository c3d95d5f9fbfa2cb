"""What a worker does with one block. Only text goes to it, and only bytes come back."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import itertools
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

from .._store.blocks import Block, Plan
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
    points: list[tuple[int, int]]
    cells: list[list[int]]  # 1 for each that is wanted


def origin_of(plan: Plan) -> Origin:
    """Without the name and version, so that a build can be finished under others."""
    text = dataclasses.replace(plan.recipe, name="any", version="any").to_toml()
    text += plan.base.identity if plan.base else ""
    return Origin(hashlib.sha256(text.encode()).hexdigest(), CODE_VERSION)


def request_for(block: Block, plan: Plan, origin: Origin) -> str:
    recipe, rows, columns, wanted = plan.recipe, block.rows, block.columns, plan.wanted(block)
    points = recipe.points[rows.start : rows.stop] if block.part == "points" else ()
    request: _Request = {
        "origin": origin,
        "name": block.name,
        "divergence": block.divergence,
        "part": block.part,
        "rows": (rows.start, rows.stop),
        "columns": (columns.start, columns.stop),
        "grid": recipe.grid,
        "tolerance": recipe.tolerance,
        "points": list(itertools.compress(points, wanted[:, 0])),
        "cells": wanted.astype(int).tolist() if block.part == "cells" else [],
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
    wanted = np.array(asked["cells"], bool)
    tile = values.tile_values(divergence, grid, asked["tolerance"], rows, columns, wanted)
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
