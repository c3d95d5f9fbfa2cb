"""Refusing a pool's arguments where pandas or xarray labels contradict their pairing by place."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple, Protocol, cast

import numpy as np
from numpy.typing import NDArray

from ..query.alignment import (
    Axis,
    Index,
    axes_of,
    could_select,
    is_default,
    refuse_any_different,
    refuse_different,
)

Rows = NDArray[np.intp]
_Named = list[tuple[str, Axis]]


class _Selectable(Protocol):
    def take(self, rows: Rows) -> Index: ...


class _Listed(NamedTuple):
    """Labels that come as a list."""

    labels: list[object]

    def equals(self, other: object) -> bool:
        return False  # leaves the comparison to the caller

    def tolist(self) -> list[object]:
        return self.labels


def refuse_misaligned_voters(predictions: object, **weights: object) -> None:
    """The weights, as the user gave them, against each other and the columns of `predictions`."""
    axes = [("the columns of predictions", axis) for axis in axes_of(predictions)[1:]]
    names = getattr(predictions, "columns", None)
    if isinstance(names, list) and all(isinstance(name, str) for name in names):  # polars
        axes = [("the columns of predictions", Axis(None, _Listed(names)))]
    elif isinstance(predictions, list | tuple):
        axes = _first_axes({f"row {i} of predictions": row for i, row in enumerate(predictions)})
    refuse_any_different(axes + _first_axes(weights))


def refuse_row_labels(name: str, given: object, pool: Mapping[str, object]) -> None:
    """Row numbers are positions, yet an Index or a Series of them usually holds row labels."""
    if not hasattr(given, "get_indexer") and not axes_of(given):
        return
    values = np.asarray(given)
    if values.ndim != 1 or values.dtype == bool:
        return
    wanted = values.tolist()
    for owner, axis in _first_axes(pool):
        if axis.labels is not None:
            labels = axis.labels.tolist()
            places = {label: row for row, label in enumerate(labels)}
            if set(wanted) <= places.keys() and any(places[label] != label for label in wanted):
                raise ValueError(
                    f"{name} must hold positions, but its values are labels of the rows of "
                    f"{owner}, which are at other positions. For labels, pass "
                    f"{owner}.index.get_indexer({name}); for positions, {name}.to_numpy()"
                )


def refuse_misaligned_sample(
    pool: Mapping[str, object], labeled: object, labels: object, rows: Rows, N: int
) -> None:
    """`pool` has the arguments with an entry for each of the N rows. `labeled` names `rows`."""
    is_mask = np.asarray(labeled).dtype == bool
    whole = _first_axes({**pool, "labeled": labeled if is_mask else None})
    refuse_any_different(whole)
    if not axes_of(labels) or np.shape(cast(Rows, labels)) != rows.shape:
        return
    axis = axes_of(labels)[0]
    numbers = Axis() if is_mask else next(iter(axes_of(labeled)), Axis())
    if _agree(numbers.labels, axis.labels):
        # Two columns of one table say themselves which label goes with which row.
        axis = axis._replace(labels=None, coordinates=None)
    others = {other.dimension for value in pool.values() for other in axes_of(value)[1:]}
    if numbers.dimension == axis.dimension and axis.dimension not in others:
        axis = axis._replace(dimension=None)

    indexed = False
    for name, (dimension, index, coordinates) in whole:
        taken = None
        if (
            is_default(index)
            and axis.labels is not None
            and not could_select(axis.labels.tolist(), N)
        ):
            index = None  # it says nothing of labels that cannot have come from it
        if index is not None and len(index.tolist()) == N:
            taken, indexed = cast(_Selectable, index).take(rows), True
            if is_default(taken):  # the first rows: these are real labels
                taken = _Listed(taken.tolist())
        named = {
            key: cast(_Selectable, along).take(rows)
            for key, along in (coordinates or {}).items()
            if len(along.tolist()) == N
        }
        ours = Axis(dimension, taken, named)
        refuse_different(f"the labelled rows of {name}", ours, "labels", axis)
    if not indexed and axis.labels is not None:
        found, positions = axis.labels.tolist(), rows.tolist()
        if found != positions:
            refuse_different("labeled", numbers, "labels", axis)
        # The same rows in another order, as y[mask] gives. A default index says nothing.
        if set(found) == set(positions) and rows.max() >= len(rows):
            refuse_different("labeled", Axis(None, _Listed(positions)), "labels", axis)


def _agree(one: Index | None, other: Index | None) -> bool:
    return one is not None and other is not None and one.equals(other)


def _first_axes(given: Mapping[str, object]) -> _Named:
    return [(name, axis) for name, value in given.items() for axis in axes_of(value)[:1]]
