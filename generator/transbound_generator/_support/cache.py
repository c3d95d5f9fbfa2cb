"""Compiled functions on disk, so that only the first process pays for compiling.

numba's own cache keeps an index that processes can race on, trusts what it reads, and misses a
change in a callee. Here each entry is one checksummed file, named for all that decides its code and
renamed into place. That needs no lock, so it holds on NFS too. Whatever fails, we compile instead;
so numba's internals, which any release may move, are imported only where a failure is caught.
"""

from __future__ import annotations

import hashlib
import os
import pickle
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba
import numpy as np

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
    with suppress(Exception):  # set on the dispatcher, so that numba's settings stay the user's
        vars(dispatcher)["_cache"] = _Cache(f"{name} {sources}", vars(dispatcher)["_cache"])
    return cast("Callable[Parameters, Result]", dispatcher)


def cache_folder() -> Path:
    # On Windows we cannot tell who may write to a folder, so only the user's own will do.
    if sys.platform != "win32" and (chosen := vars(numba.config)["CACHE_DIR"]):  # NUMBA_CACHE_DIR
        return Path(chosen, "transbound-tables")
    import platformdirs  # here, so that its absence costs only the cache

    return platformdirs.user_cache_path("transbound-tables", appauthor=False)


def _check_trusted(status: os.stat_result) -> None:
    """An entry is unpickled and run, so nobody else but root may be able to write one."""
    if sys.platform != "win32" and (
        status.st_uid not in (os.geteuid(), 0) or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    ):
        raise PermissionError("others can write to the cache")


class _Cache:
    """Stands in front of the empty cache of a dispatcher, which answers any other call."""

    def __init__(self, identity: str, empty: object) -> None:
        self._identity, self._empty = identity, empty

    def __getattr__(self, name: str) -> object:
        return getattr(self._empty, name)

    def load_overload(self, *arguments: Any, **options: Any) -> object:
        with suppress(Exception):
            return self._load(*arguments, **options)
        return None

    def save_overload(self, *arguments: Any, **options: Any) -> None:
        with suppress(Exception):
            self._save(*arguments, **options)

    def _load(self, signature: object, context: Any) -> object:
        from numba.core.compiler import CompileResult
        from numba.core.runtime.nrt import rtsys

        path = self._path(signature, context.codegen().magic_tuple())
        _check_trusted(path.parent.stat())
        with open(path, "rb") as file:
            _check_trusted(os.fstat(file.fileno()))  # the folder may have been swapped since
            checksum, payload = file.read(_CHECKSUM_BYTES), file.read()
        if checksum != _checksum(path, payload):
            return None
        with suppress(OSError):
            os.utime(path)  # marks it as in use
        # Compiled code needs numba's runtime, but not its library, which is slow to load.
        rtsys.initialize(context)
        rebuild: Callable[..., object] = CompileResult._rebuild
        return rebuild(context, *pickle.loads(payload))

    def _save(self, signature: object, compiled: Any) -> None:
        from numba.core import serialize

        if compiled.library.has_dynamic_globals:  # addresses, which mean nothing to other processes
            return
        path = self._path(signature, compiled.codegen.magic_tuple())
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        _check_trusted(path.parent.stat())
        dumps: Callable[[object], bytes] = serialize.dumps
        payload = dumps(compiled._reduce())
        path.unlink(missing_ok=True)  # or its mode would be kept, and a link followed
        write_file(path, _checksum(path, payload) + payload)
        path.chmod(0o600)  # whatever the umask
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
