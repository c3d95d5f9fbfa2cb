"""Finished blocks on the client's disk: one checksummed file each, in a folder by the output."""

from __future__ import annotations

import errno
import hashlib
import io
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from transbound_tables._files import UNFINISHED, write_file
from transbound_tables.query.types import Array

_CHECKSUM_BYTES = 32
_SHARD, _LOCK = ".shard", "lock"


class Origin(NamedTuple):
    recipe: str  # SHA-256 of what it computes, and of the table that it extends
    code: str


class Shard(NamedTuple):
    origin: Origin
    name: str
    seconds: float  # of processor time
    software: dict[str, str]
    arrays: dict[str, Array]


def encode(shard: Shard) -> bytes:
    """A SHA-256 of the rest, a line of JSON, and each array in NumPy's format."""
    body = io.BytesIO()
    body.write(json.dumps(shard._asdict() | {"arrays": list(shard.arrays)}).encode() + b"\n")
    for array in shard.arrays.values():
        np.save(body, array, allow_pickle=False)
    return hashlib.sha256(body.getvalue()).digest() + body.getvalue()


def read_shard(path: Path) -> Shard | None:
    """None if the file is damaged."""
    data = path.read_bytes()
    if hashlib.sha256(data[_CHECKSUM_BYTES:]).digest() != data[:_CHECKSUM_BYTES]:
        return None
    body = io.BytesIO(data[_CHECKSUM_BYTES:])
    head = json.loads(body.readline())
    arrays = {key: np.load(body, allow_pickle=False) for key in head["arrays"]}
    return Shard(Origin(*head["origin"]), head["name"], head["seconds"], head["software"], arrays)


def folder_for(out: Path) -> Path:
    return out.with_name(out.name + ".shards")


class Shards:
    """The shards of one build. Use `claim` to get one."""

    def __init__(self, folder: Path, origin: Origin) -> None:
        self.folder, self._origin = folder, origin

    def __contains__(self, name: str) -> bool:
        return self._path(name).exists()

    def save(self, name: str, data: bytes) -> None:
        write_file(self._path(name), data)

    def load(self, name: str) -> Shard | None:
        """None if the shard is absent or damaged."""
        try:
            shard = read_shard(self._path(name))
        except FileNotFoundError:
            return None
        if shard is not None and shard.origin != self._origin:
            other = "recipe"
            if shard.origin.code != self._origin.code:
                other = f"version of transbound-tables ({shard.origin.code})"
            raise ValueError(
                f"{self.folder} holds shards of another {other}; finish that build, choose "
                "another output, or discard them with --restart"
            )
        return shard if shard is not None and shard.name == name else None

    def sound(self) -> set[str]:
        """The names of the shards that can be used. This changes nothing, and needs no lock."""
        paths = self._files(_SHARD) if self.folder.is_dir() else ()
        return {path.stem for path in paths if self.load(path.stem) is not None}

    def damaged(self) -> Iterator[str]:
        """Check every shard, and name those that had to be removed."""
        for path in self._files(_SHARD):
            if self.load(path.stem) is None:
                path.unlink()
                yield path.name

    def clear(self, suffix: str = _SHARD) -> None:
        for path in self._files(suffix):
            path.unlink(missing_ok=True)

    def _path(self, name: str) -> Path:
        return self.folder / f"{name}{_SHARD}"

    def _files(self, suffix: str) -> Iterator[Path]:
        with os.scandir(self.folder) as entries:
            yield from (Path(entry) for entry in entries if entry.name.endswith(suffix))


@contextmanager
def claim(out: Path, origin: Origin) -> Iterator[Shards]:
    """The shards for `out`, locked against other builds. An empty folder is not left behind."""
    shards = Shards(folder_for(out), origin)
    lock_path = shards.folder / _LOCK
    while True:
        try:
            shards.folder.mkdir(parents=True, exist_ok=True)
            lock = os.open(lock_path, os.O_RDWR | os.O_CREAT, 0o666)
        except OSError as error:
            raise OSError(f"cannot write in {shards.folder}: {error.strerror}") from error
        if not _try_lock(lock):
            os.close(lock)
            raise RuntimeError(f"another build is writing {out}; wait for it, or stop it")
        # A build that was just ending may have removed the file that we opened.
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(lock), os.stat(lock_path)):
                break
        os.close(lock)
    try:
        shards.clear(UNFINISHED)
        yield shards
    finally:
        # POSIX removes an open file, so that must happen under the lock. Windows refuses to.
        if sys.platform == "win32":
            os.close(lock)
        with suppress(OSError):
            lock_path.unlink()
        if sys.platform != "win32":
            os.close(lock)
        with suppress(OSError):
            shards.folder.rmdir()


def _try_lock(descriptor: int) -> bool:
    """The system drops this lock when its holder dies, so it is never stale.

    Where there are no locks, builds go on without: every file still appears whole or not at all.
    """
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return error.errno not in (errno.EAGAIN, errno.EACCES)
    return True
