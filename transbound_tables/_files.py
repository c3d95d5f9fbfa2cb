"""Writing a file whole or not at all. It needs the standard library alone."""

from __future__ import annotations

import errno
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

UNFINISHED = ".unfinished"  # ends the name of a staged file, which only a killed process leaves
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def write_file(path: str | os.PathLike[str], data: bytes, *, overwrite: bool = True) -> None:
    with atomic_file(path, overwrite=overwrite) as file:
        file.write(data)


@contextmanager
def atomic_file(
    path: str | os.PathLike[str],
    *,
    overwrite: bool = True,
    staging: Path | None = None,
    check: Callable[[Path], object] | None = None,
) -> Iterator[BinaryIO]:
    """A binary file that takes the name `path` only if the block ends without an error.

    For text, use `with io.TextIOWrapper(file, ...)` inside the block. Without `overwrite`, a file
    that is there, or appears meanwhile, raises FileExistsError. The bytes wait in the folder
    `staging`, by default that of `path`, where `check` may read them and raise.
    """
    target = Path(os.path.realpath(path))  # so that a symbolic link stays one
    _check_target(path, overwrite)
    staged = (staging or target.parent) / f".{os.urandom(8).hex()}{UNFINISHED}"
    try:
        with _naming(path):
            raw = open(staged, "xb", buffering=0)  # noqa: SIM115
        with raw:
            with suppress(OSError):  # a private file stays private
                shutil.copymode(target, staged)
            # The block may close its file, and may fail for reasons of its own.
            with _naming(path, _NO_ROOM), open(raw.fileno(), "wb", closefd=False) as file:
                yield file
            with _naming(path):
                os.fsync(raw.fileno())
        if check is not None:
            check(staged)
        if overwrite or not _link(staged, target):
            _check_target(path, overwrite)
            with _naming(path):
                os.replace(staged, target)
        _sync_folder(target.parent)
    finally:
        with suppress(OSError):
            staged.unlink()


def _check_target(path: str | os.PathLike[str], overwrite: bool) -> None:
    if os.path.exists(path):
        if not os.path.isfile(path):
            raise OSError(f"cannot write {os.fspath(path)}: it is not a regular file")
        if not overwrite:
            raise FileExistsError(f"{os.fspath(path)} exists, and is left as it is")


def _link(staged: Path, target: Path) -> bool:
    """Unlike a rename, this fails if the target exists. It also does where there are no links."""
    try:
        os.link(staged, target)
    except OSError:
        return False
    return True


def _sync_folder(folder: Path) -> None:
    """Put the new name on the disk, on the systems that let a folder be opened."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def _naming(path: str | os.PathLike[str], only: tuple[int, ...] = ()) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if only and error.errno not in only:
            raise
        raise OSError(f"cannot write {os.fspath(path)}: {error.strerror}") from error
