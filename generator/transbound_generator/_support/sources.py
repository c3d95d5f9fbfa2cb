"""Telling one version of our code from another."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from importlib import resources


def source_digest(paths: Iterable[str]) -> str:
    """A hash of these files, and of every module below these folders, as in "package/folder"."""
    digest = hashlib.sha256()
    for path in paths:
        for name, text in _sources(path):
            digest.update(f"{name}\0{text}\0".encode())
    return digest.hexdigest()


def _sources(path: str) -> Iterable[tuple[str, str]]:
    """A path that has moved raises, so that it cannot drop out of the hash unseen."""
    package, inside = path.split("/", 1)
    source = resources.files(package) / inside
    if path.endswith(".py"):
        yield path, source.read_text("utf-8")  # as text, so that line endings do not count
        return
    for entry in sorted(source.iterdir(), key=lambda entry: entry.name):
        importable = entry.name.removesuffix(".py").isidentifier() and entry.name != "__pycache__"
        if importable and (entry.name.endswith(".py") or entry.is_dir()):
            yield from _sources(f"{path}/{entry.name}")
