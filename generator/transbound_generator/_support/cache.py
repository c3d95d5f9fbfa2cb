"""Compiled functions on disk, so that only the first process pays for compiling.

numba's own cache keeps an index that processes can race on, trusts what it reads, and misses a
change in a callee. Here each entry is one checksummed file, named for all that decides its code and
renamed into place. That needs no lock, so it holds on NFS too. Whatever fails, we compile instead.
"""

from __future__ import annotations

import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, compiler, config, serialize
from numba.core.runtime.nrt import rtsys

from transbound_tables._files import UNFINISHED, write_file

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_ENTRY = ".compiled"
_MOST_BYTES = 32 * 2**20
_CHECKSUM_BYTES = 32


def cached_jit(
    function: Callable[Parameters, Result], sources: str, fastmath: bool | set[str] = False
) -> Callable[Parameters, Result]:
    """`numba.njit`. `sources` is a digest of every file that the compiled code depends on."""
    dispatcher = numba.njit(function, nogil=True, error_model="numpy", fastmath=fastmath)
    name = f"{function.__module__}.{function.__qualname__}"
    vars(dispatcher)["_cache"] = _Cache(f"{name} {sources}")  # so numba's settings stay the user's
    return cast("Callable[Parameters, Result]", dispatcher)


def cache_folder() -> Path:
    if chosen := vars(config)["CACHE_DIR"]:  # NUMBA_CACHE_DIR
        return Path(chosen, "transbound-tables")
    import platformdirs  # here, so that its absence costs only the cache

    return platformdirs.user_cache_path("transbound-tables", appauthor=False)


class _Cache(caching.NullCache):
    def __init__(self, identity: str) -> None:
        self._identity = identity

    def load_overload(self, sig: object, target_context: Any) -> object:
        with suppress(Exception):
            path = self._path(sig, target_context.codegen().magic_tuple())
            data = path.read_bytes()
            checksum, payload = data[:_CHECKSUM_BYTES], data[_CHECKSUM_BYTES:]
            if checksum == _checksum(path, payload):
                with suppress(OSError):
                    os.utime(path)  # marks it as in use
                # Compiled code needs numba's runtime, but not its library, which is slow to load.
                rtsys.initialize(target_context)
                rebuild: Callable[..., object] = compiler.CompileResult._rebuild
                return rebuild(target_context, *pickle.loads(payload))
        return None

    def save_overload(self, sig: object, cres: Any) -> None:
        with suppress(Exception):
            if cres.library.has_dynamic_globals:  # addresses, which mean nothing to other processes
                return
            path = self._path(sig, cres.codegen.magic_tuple())
            dumps: Callable[[object], bytes] = serialize.dumps
            payload = dumps(cres._reduce())
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            write_file(path, _checksum(path, payload) + payload)
            prune(path.parent)

    def _path(self, signature: object, processor: object) -> Path:
        versions = sys.version, numba.__version__, np.__version__
        settings = sorted(
            (name, value)
            for name, value in os.environ.items()
            if name.startswith("NUMBA_") and name not in ("NUMBA_CACHE_DIR", "NUMBA_NUM_THREADS")
        )
        key = f"{self._identity} {signature} {processor} {versions} {settings}"
        return cache_folder() / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}{_ENTRY}"


def _checksum(path: Path, payload: bytes) -> bytes:
    """It covers the name, so that no entry can pass for another."""
    return hashlib.sha256(path.name.encode() + payload).digest()


def prune(folder: Path) -> None:
    """Keep the entries that were used last."""
    ours = [(path.stat(), path) for path in folder.iterdir() if path.suffix in (_ENTRY, UNFINISHED)]
    total = 0
    for status, path in sorted(ours, key=lambda each: -each[0].st_mtime):
        total += status.st_size
        if total > _MOST_BYTES:
            path.unlink(missing_ok=True)
