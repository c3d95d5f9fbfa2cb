"""Writing a file whole or not at all."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

UNFINISHED = ".unfinished"  # ends the name of a staged file, which only a killed process leaves


def write_file(
    path: str | os.PathLike[str],
    data: bytes,
    *,
    overwrite: bool = True,
    staging: Path | None = None,
) -> None:
    """The bytes wait in the folder `staging`, by default that of `path`."""
    target = Path(os.path.realpath(path))  # so that a symbolic link stays one
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write {path}: it is not a regular file")
    staged = (staging or target.parent) / f".{os.urandom(8).hex()}{UNFINISHED}"
    try:
        with open(staged, "xb") as file:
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
