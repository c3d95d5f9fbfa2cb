"""Writing a file whole or not at all."""

from __future__ import annotations

import os
import shutil
import stat
from pathlib import Path
from typing import NamedTuple

UNFINISHED = ".unfinished"  # ends the name of a staged file, which only a killed process leaves


class Readers(NamedTuple):
    """Who may open a file."""

    mode: int
    group: int | None = None


def readers_of(path: str) -> Readers:
    """Those who can reach and read it. Of a pipe, or `-`, we know only that its owner can."""
    if path == "-" or not os.path.isfile(path):
        return Readers(0o600)
    status = os.stat(path)
    mode = status.st_mode & 0o666 | 0o600
    for folder in map(os.stat, Path(os.path.realpath(path)).parents):
        if not folder.st_mode & stat.S_IXOTH:
            shared = folder.st_mode & stat.S_IXGRP and folder.st_gid == status.st_gid
            mode &= 0o660 if shared else 0o600
    return Readers(mode, status.st_gid)


def write_file(
    path: str | os.PathLike[str],
    data: bytes,
    *,
    overwrite: bool = True,
    staging: Path | None = None,
    readers: Readers | None = None,
) -> None:
    """The bytes wait in the folder `staging`, by default that of `path`.

    A new file is open to no more than `readers`.
    """
    target = Path(os.path.realpath(path))  # so that a symbolic link stays one
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write {path}: it is not a regular file")
    staged = (staging or target.parent) / f".{os.urandom(8).hex()}{UNFINISHED}"
    try:
        mode = readers.mode if readers else 0o666
        with open(staged, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if readers and os.stat(staged).st_gid != readers.group and not mode & stat.S_IROTH:
                os.chmod(staged, 0o600)  # another group has other members
            if target.exists():  # a private file stays private
                shutil.copymode(target, staged)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if not overwrite:
            target.touch(exist_ok=False)
        os.replace(staged, target)
    except OSError as error:
        raise type(error)(f"cannot write {path}: {error.strerror}") from error
    finally:
        staged.unlink(missing_ok=True)
