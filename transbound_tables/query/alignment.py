"""Refusing arguments that NumPy would pair by position although their labels disagree.

pandas and xarray objects are known by their attributes, so that neither library is imported.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

PLAIN_TYPES: set[type] = {bool, int, float, str, np.float64, np.float32, np.int64}
_DEEPEST = 64  # NumPy's limit on dimensions


class Index(Protocol):
    """What is used of a pandas index."""

    def equals(self, other: object) -> bool: ...
    def tolist(self) -> list[object]: ...


class Axis(NamedTuple):
    """The labels of one axis. None stands for what its owner does not have."""

    dimension: Hashable | None = None
    labels: Index | None = None
    coordinates: Mapping[Hashable, Index] | None = None  # xarray's, also those that are no index


def parts(value: object, skip: set[type] | None = None, depth: int = 0) -> Iterator[object]:
    """What nested lists and tuples hold, less the rows that have only the types in `skip`."""
    if not isinstance(value, list | tuple):
        yield value
    elif depth < _DEEPEST and not set(map(type, value)) <= (skip or set()):
        for item in value:
            yield from parts(item, skip, depth + 1)


def axes_of(value: object) -> list[Axis]:
    """The axes of a pandas or xarray object, in order. Anything else has none."""
    if isinstance(dims := getattr(value, "dims", None), tuple):
        indexes: Mapping[Hashable, Index] = getattr(value, "indexes", {})
        coordinates = getattr(value, "coords", {}).items()
        along = [{k: c.to_index() for k, c in coordinates if c.dims == (d,)} for d in dims]
        return [
            Axis(d, indexes.get(d), named or None) for d, named in zip(dims, along, strict=True)
        ]
    axes: Sequence[Index] = getattr(value, "axes", ()) if hasattr(value, "iloc") else ()
    if len(axes) == 1 and getattr(value, "size", None) == 1:  # it stands for its number
        return [Axis()]
    return [Axis(None, index) for index in axes]


def compare_axes(arguments: Mapping[str, object]) -> None:
    """Compare the axes that broadcasting pairs, also those of the rows of a list."""
    labelled = [
        (name if part is value else f"a row of {name}", axes)
        for name, value in arguments.items()
        for part in parts(value, PLAIN_TYPES)
        if (axes := axes_of(part))
    ]
    # As in runs[["risk"]] and runs[["kl"]]: a lone column's name says what it holds, not whose.
    if all(_is_one_column(axes) for _, axes in labelled):
        labelled = [(owner, axes[:1]) for owner, axes in labelled]
    for position in range(1, 1 + max((len(axes) for _, axes in labelled), default=0)):
        refuse_any_different(
            [(name, axes[-position]) for name, axes in labelled if len(axes) >= position]
        )


def refuse_any_different(axes: Sequence[tuple[str, Axis]]) -> None:
    """Each against the first dimension, the first labels and so on, whose owners may differ."""
    firsts: dict[tuple[int, bool], tuple[str, Axis]] = {}
    for owner, axis in axes:
        for first in firsts.values():
            refuse_different(*first, owner, axis)
        # A default index agrees with labels that disagree with each other.
        for field in (i for i, known in enumerate(axis) if known is not None):
            firsts.setdefault((field, is_default(axis.labels)), (owner, axis))


def is_default(labels: Index | None) -> bool:
    """The index 0, 1, 2, ... that pandas gives to what has no labels."""
    return (getattr(labels, "start", None), getattr(labels, "step", None)) == (0, 1)


def could_select(labels: list[object], N: int) -> bool:
    """Whether these could be the labels of distinct rows under a default index of N."""
    return all(type(x) is int and 0 <= x < N for x in labels) and len(set(labels)) == len(labels)


def _is_one_column(axes: list[Axis]) -> bool:
    if len(axes) != 2 or axes[1].dimension is not None or axes[1].labels is None:
        return False
    return len(axes[1].labels.tolist()) == 1


def refuse_different(name: str, axis: Axis, other_name: str, other: Axis) -> None:
    """Raise if two axes that are paired by position both carry labels, and these disagree."""
    if None not in (axis.dimension, other.dimension) and axis.dimension != other.dimension:
        raise ValueError(
            f"{name} and {other_name} would be paired by position, the dimension "
            f"{axis.dimension!r} with {other.dimension!r}. Align them first, with "
            "xarray.broadcast or .transpose, or pass .values to pair them by position"
        )
    _refuse_other_labels(name, axis.labels, other_name, other.labels)
    for key, labels in (axis.coordinates or {}).items():
        _refuse_other_labels(name, labels, other_name, (other.coordinates or {}).get(key))


def _refuse_other_labels(
    name: str, labels: Index | None, other_name: str, other: Index | None
) -> None:
    if labels is None or other is None or labels.equals(other):
        return
    ours, theirs = labels.tolist(), other.tolist()
    # A default index says nothing, unless the other labels are its own in another order.
    for default, rest in ((labels, theirs), (other, ours)):
        if is_default(default) and len(ours) == len(theirs) and not could_select(rest, len(rest)):
            return
    pairs = enumerate(zip(ours, theirs, strict=False))
    differing = next((i for i, (a, b) in pairs if not _same(a, b)), None)
    if differing is None and len(ours) == len(theirs):
        return
    found = f"{len(ours)} labels against {len(theirs)}"
    if differing is not None:
        found = f"{ours[differing]!r:.40} against {theirs[differing]!r:.40} at position {differing}"
    raise ValueError(
        f"{name} and {other_name} would be paired by position, but their labels disagree: {found}. "
        "Align them first, with .reindex or .loc (xarray.align), or pass .to_numpy() to pair them "
        "by position"
    )


def _same(a: object, b: object) -> bool:
    equal: object = a is b or a == b  # pandas' NA gives NA
    return isinstance(equal, bool | np.bool_) and bool(equal)
