"""Two sums over a pool, which show where one row was edited, added or removed.

Each row has a 32-bit mark. The plain sum of the marks gives the mark that is missing, and the sum
weighted by powers of `_BASE` gives its place. They never decide whether a pool has changed.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...query.types import Array

_MODULUS = 2**64  # at which uint64 wraps by itself
_BASE = 0x9E3779B97F4A7C15  # 5 modulo 8, so its first 2^62 powers differ
_CHUNK = 2**16
_VERBS = {1: "added", 0: "edited", -1: "removed"}


def locator_of(marks: Array) -> str:
    return f"{_plain(marks):08x}{_weighted(marks):016x}"


def locate(locator: str, marks: Array, gained: int) -> str | None:
    """Names the row, if just one makes the pool differ. The pool has `gained` so many rows."""
    if gained not in _VERBS:
        return None
    missing = np.uint32((int(locator[:8], 16) - _plain(marks)) % 2**32)
    if not (missing or gained):  # an edit that leaves the mark as it was could be anywhere
        return None
    was, now = np.uint64(int(locator[8:], 16)), np.uint64(_weighted(marks))
    shift = np.uint64(pow(_BASE, -gained, _MODULUS))
    if gained < 0:
        marks = np.append(marks, np.uint32(0))  # the last row may be the one that is gone
    found: list[int] = []
    for start, own, weights, before in _chunks(marks):
        after = now - before - weights * own
        # What the weighted sum would be, with the change undone at each row in turn.
        if gained < 0:
            undone = before + weights * missing + shift * (now - before)
        elif gained > 0:
            undone = before + shift * after
        else:
            undone = before + weights * (own + missing) + after
        if len(rows := start + np.flatnonzero(undone == was)):
            found += rows[0], rows[-1]
    if not found:
        return None
    first, last = found[0], found[-1]  # of neighbours that look alike
    place = f"row {first}" if first == last else f"one of the rows {first} to {last}"
    return f"{place} (counting from 0) was {_VERBS[gained]}"


def _plain(marks: Array) -> int:
    return int(marks.sum(dtype=np.uint32))


def _weighted(marks: Array) -> int:
    return sum(int((weights * own).sum()) for _, own, weights, _ in _chunks(marks)) % _MODULUS


def _chunks(marks: Array) -> Iterator[tuple[int, Array, Array, Array]]:
    """The first row of each; and by row the mark, its weight, and the weighted sum before it."""
    powers, total = np.full(_CHUNK, _BASE, np.uint64).cumprod(), 0
    for start in range(0, len(marks), _CHUNK):
        own = marks[start : start + _CHUNK]
        weights = powers[: len(own)] * np.uint64(pow(_BASE, start, _MODULUS))
        terms = weights * own
        sums = terms.cumsum() + np.uint64(total)
        yield start, own, weights, sums - terms
        total = int(sums[-1])
