"""What a worker does with one block. Only text goes to it, and only bytes come back."""

from __future__ import annotations

import functools
import hashlib
import json
import platform
import socket
import time
from collections.abc import Callable
from importlib import resources
from typing import Any

import numpy as np
from numpy.typing import NDArray

from transbound_tables import __version__
from transbound_tables._doorway import Grid, needs_extra

from .._store.blocks import Block
from .._store.recipe import Recipe
from .._store.shards import Origin, Shard, encode

_NUMERICAL_SOURCES = {
    "transbound_tables": "_table/grid _numerics/rounding _numerics/stirling",
    "transbound_generator": (
        "_proof/cells _kernels/chebyshev _kernels/compile _kernels/dstar _kernels/tabulated "
        "_kernels/kl _kernels/kl_panel _kernels/kl_rule _kernels/kl_sparse _kernels/kl_sum "
        "_run/task _proof/values"
    ),
}


def _code_version() -> str:
    digest = hashlib.sha256()
    for package, modules in _NUMERICAL_SOURCES.items():
        for module in modules.split():
            digest.update((resources.files(package) / f"{module}.py").read_text("utf-8").encode())
    return f"{__version__}+{digest.hexdigest()[:12]}"


# The release, and a hash of the sources that decide the numbers.
CODE_VERSION = _code_version()


def origin_of(recipe: Recipe) -> Origin:
    return Origin(hashlib.sha256(recipe.to_toml().encode()).hexdigest(), CODE_VERSION)


def request_for(block: Block, recipe: Recipe, origin: Origin) -> str:
    rows, columns = block.rows, block.columns
    return json.dumps(
        {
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
    )


def remote_function() -> Callable[[str, str], bytes]:
    """A function that is pickled by value, so that it runs whatever a worker has installed."""

    def transbound_block(version: str, request: str) -> bytes:
        import importlib

        try:
            task = importlib.import_module("transbound_generator._run.task")
            found = f"version {task.CODE_VERSION}"
        except (ImportError, AttributeError) as error:
            found = f"no usable version ({error})"
        if found != f"version {version}":
            raise RuntimeError(
                f"a worker on {socket.gethostname()} has {found} of transbound-tables, but this "
                f"client has {version}; install the same one everywhere and restart the workers"
            )
        shard: bytes = task.compute(request)
        return shard

    return transbound_block


def compute(request: str) -> bytes:
    """The shard that answers a request."""
    asked = json.loads(request)
    software = _compile(asked["divergence"])
    started = time.thread_time()
    arrays = _arrays(asked)
    seconds = time.thread_time() - started
    return encode(Shard(Origin(*asked["origin"]), asked["name"], seconds, software, arrays))


def _arrays(asked: dict[str, Any]) -> dict[str, NDArray[Any]]:
    from .._proof import values as _values

    divergence, (start, stop) = asked["divergence"], asked["rows"]
    if asked["part"] == "dense":
        return {"values": _values.dense_values(divergence, range(start + 1, stop + 1))}
    if asked["part"] == "points":
        return {"values": np.array([_values.stored_value(divergence, *p) for p in asked["points"]])}
    grid, rows, columns = Grid(*asked["grid"]), range(start, stop), range(*asked["columns"])
    tile = _values.tile_values(divergence, grid, asked["tolerance"], rows, columns)
    return {key: np.asarray(value) for key, value in tile._asdict().items()}


@functools.cache
def _compile(divergence: str) -> dict[str, str]:
    """Compile now, so that no block's time includes it. Returns the versions that compute.

    The exception is _kl_sparse. Few recipes need it, so the first block that does compiles it.
    """
    with needs_extra("generator"):
        import numba

        from .._proof import values as _values

    _values.tile_values(divergence, Grid(4096, 1, 4), 0.01, range(20, 21), range(32, 33))
    return {
        "python": platform.python_version(),
        "numpy": np.__version__,
        "numba": numba.__version__,
    }
