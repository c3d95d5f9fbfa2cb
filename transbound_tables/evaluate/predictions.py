"""Reading the voters' predictions a block at a time, and checking rows and labels."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Protocol, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..query import arguments
from ..query.alignment import axes_of
from ..query.arguments import refuse_masked
from ..query.types import Array
from .pairing import refuse_misaligned_sample, refuse_row_labels

BLOCK_ROWS = 4096
MOST_CLASSES = 100_000
FEW_CLASSES = 16  # up to here, one comparison for each class is quicker than sorting

_BLOCK_BYTES = 2**20  # as float64 or as given, whichever is wider: fits the processor's cache
_FRAME_ROWS = 1024  # slicing a data frame costs microseconds for each column, however few the rows


class _Sliceable(Protocol):
    shape: tuple[int, ...]

    def __getitem__(self, rows: slice) -> object: ...


class _Frame(Protocol):
    """pandas has `astype`, and polars `rows`."""

    dtypes: Collection[object]

    def astype(self, dtype: type) -> object: ...
    def rows(self) -> list[tuple[object, ...]]: ...


class _ArrowColumn(Protocol):
    def to_pylist(self) -> list[object]: ...


class _Lazy(Protocol):
    def compute(self) -> object: ...


class Predictions:
    """A matrix of examples by voters that is never copied whole, if it can be sliced."""

    def __init__(self, matrix: object) -> None:
        if hasattr(matrix, "toarray"):
            raise TypeError("predictions must be dense; pass predictions.toarray()")
        if not hasattr(matrix, "shape"):
            matrix = as_array("predictions", matrix)
        self.shape = tuple(cast(_Sliceable, matrix).shape)
        if len(self.shape) != 2 or 0 in self.shape:
            raise ValueError(
                "predictions must have a row for each of the N examples and a column for each "
                f"voter; got shape {self.shape}"
            )
        self._rows = cast(_Sliceable, getattr(matrix, "iloc", matrix))
        self._least_rows = _FRAME_ROWS if hasattr(matrix, "columns") else 1
        self.corner = as_array("predictions", self._rows[:1])[:, :1]

    def blocks(self) -> Iterator[tuple[slice, Array]]:
        row_bytes = self.shape[1] * max(self.corner.itemsize, 8)
        step = min(max(_BLOCK_BYTES // row_bytes, 1), BLOCK_ROWS)
        stride = step * -(-self._least_rows // step)
        for first in range(0, self.shape[0], stride):
            read = as_array("predictions", self._rows[first : min(first + stride, self.shape[0])])
            for start in range(0, len(read), step):
                block = read[start : start + step]
                yield slice(first + start, first + start + len(block)), block


class Classes:
    """The distinct values met in an argument. Python's equality, which is exact, compares them."""

    def __init__(self, name: str, dtype: DTypeLike, gaps: bool = False) -> None:
        self.name, self.gaps = name, gaps  # with `gaps`, missing values are passed over
        self.codes: dict[object, int] = {}
        self.values: Array = np.empty(0, dtype)

    def add(self, block: Array, first_row: int) -> list[object]:
        """Record the values of `block`, and return those that are new."""
        new = [value for value in self._candidates(block) if value not in self.codes]
        if arrays := list(filter(_is_array_like, new)):
            kind = type(arrays[0]).__name__
            raise TypeError(f"{self.name} must hold plain classes; got a {kind}. Use .item()")
        if self.gaps:
            new = [value for value in new if not _is_missing(value)]
        elif any(map(_is_missing, new)):
            missing = np.fromiter(map(_is_missing, block.flat), bool).reshape(block.shape)
            row, *column = arguments.first_index(missing)
            raise ValueError(
                f"{self.name} must have no missing value; got {block[(row, *column)]}"
                f"{arguments.at_index((first_row + row, *column))}"
            )
        if new:
            self.codes.update({value: code for code, value in enumerate(new, len(self.codes))})
            self.values = np.append(self.values, np.fromiter(new, object).astype(block.dtype))
        if len(self.codes) > MOST_CLASSES:
            raise ValueError(
                f"{self.name} must hold at most {MOST_CLASSES:,} different classes, and not scores"
            )
        return new

    def _candidates(self, block: Array) -> Collection[object]:
        """Distinct values of `block`, all the new ones among them."""
        if block.dtype == object:
            try:
                return dict.fromkeys(block.ravel().tolist())
            except TypeError as error:
                raise TypeError(f"{self.name} must hold one class an entry ({error})") from None
        if 0 < len(self.values) <= FEW_CLASSES:
            unknown = block != self.values[0]
            for value in self.values[1:]:
                unknown &= block != value
            if not unknown.any():
                return ()
        return list(np.unique(block).tolist())


def refuse_misaligned_rows(
    predictions: object,
    labeled: object,
    labels: object,
    *,
    N: int | None = None,
    trained_on: object = None,
    **per_row: object,
) -> None:
    """Raise if the arguments, as the user gave them, carry row labels that disagree.

    `predictions` has one or two dimensions. Like it, each of `per_row` covers all N examples.
    """
    pool = {"predictions": predictions, **per_row}
    refuse_row_labels("labeled", labeled, pool)
    refuse_row_labels("trained_on", trained_on, pool)
    if axes_of(trained_on) and np.asarray(trained_on).dtype == bool:
        pool["trained_on"] = trained_on
    if any(map(axes_of, (labeled, labels, *pool.values()))):
        shape = (N,) if N else getattr(predictions, "shape", None)
        shape = shape or as_array("predictions", predictions).shape
        if shape:
            rows = check_labeled(labeled, shape[0])
            refuse_misaligned_sample(pool, labeled, labels, rows, shape[0])


def check_flags(**flags: object) -> None:
    for name, value in flags.items():
        if not isinstance(value, bool | np.bool_):
            raise TypeError(f"{name} must be True or False; got {value!r:.80}")


def check_labeled(labeled: object, N: int, name: str = "labeled") -> NDArray[np.intp]:
    """The labelled rows, in the order of their labels."""
    rows = as_array(name, labeled)
    if rows.ndim != 1 or (rows.dtype == bool and len(rows) != N):
        raise ValueError(
            f"{name} must be a list of row numbers, or a boolean mask of the {N} rows of "
            f"predictions; got shape {rows.shape}"
        )
    if rows.dtype == bool:
        rows = np.flatnonzero(rows)
    if not len(rows):
        raise ValueError(f"{name} must name at least one row")
    if rows.dtype.kind not in "iu":
        raise TypeError(f"{name} must hold integers or booleans; got {rows.dtype}")
    arguments.check_range(name, rows, 0, N - 1, f"a row of predictions, from 0 to {N - 1}")
    rows = rows.astype(np.intp, copy=False)
    if (rows[1:] > rows[:-1]).all():  # as from a mask; `unique` takes five times their memory
        return rows
    repeated = np.ones(len(rows), bool)
    repeated[np.unique(rows, return_index=True)[1]] = False
    hint = " (a mask must have dtype bool)" if len(rows) == N and rows.max() <= 1 else ""
    arguments.refuse_where(name, rows, repeated, f"without repeats{hint}")
    return rows


def check_trained_on(trained_on: object, rows: NDArray[np.intp], N: int) -> NDArray[np.intp]:
    """The rows that built a model, which may be none. `rows` are the labelled ones."""
    given = as_array("trained_on", [] if trained_on is None else trained_on)
    if given.shape == (0,) or (given.shape == (N,) and given.dtype == bool and not given.any()):
        return np.empty(0, np.intp)
    used = check_labeled(given, N, "trained_on")
    arguments.refuse_where("trained_on", used, ~np.isin(used, rows), "among the labelled rows")
    return used


def check_labels(labels: object, m: int, N: int, gaps: bool = False) -> Array:
    array = as_array("labels", labels, gaps)
    if array.shape != (m,):
        hint = "; pass labels[labeled]" if array.shape == (N,) else ""
        raise ValueError(
            f"labels must have one entry for each of the {m} labelled rows; "
            f"got shape {array.shape}{hint}"
        )
    return array


def distinct(name: str, values: object, gaps: bool = False) -> list[object]:
    """The classes in a list of them."""
    array = as_array(name, list(values) if isinstance(values, set | frozenset) else values)
    if array.ndim != 1:
        raise ValueError(f"{name} must be a list of classes; got {values!r:.80}")
    found = Classes(name, array.dtype, gaps)
    for start in range(0, len(array), BLOCK_ROWS):
        found.add(array[start : start + BLOCK_ROWS], start)
    return list(found.codes)


def as_array(name: str, value: object, gaps: bool = False) -> Array:
    """Nulls become None. So do masked entries with `gaps`, and without it they are refused."""
    if hasattr(value, "__dask_graph__"):  # only the computed array shows its mask
        value = cast(_Lazy, value).compute()
    if gaps and np.ma.is_masked(value):
        return np.where(
            np.ma.getmaskarray(cast(Array, value)), np.array(None), np.asarray(value, object)
        )
    refuse_masked(name, value)
    if _has_arrow_nulls(value):
        return _from_arrow(value)
    frame = cast(_Frame, value)
    # polars would cast columns of mixed types to one, which can merge classes or split them.
    if hasattr(value, "iter_rows") and len(set(frame.dtypes)) > 1:
        return np.array(frame.rows(), object)
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} must be rectangular: {error}") from None
    except (TypeError, RuntimeError) as error:
        raise TypeError(
            f"{name} is a {type(value).__name__} that NumPy cannot convert ({error})"
        ) from None
    # NumPy turns whatever shares a list with a string into a string, NaN included.
    if isinstance(value, list | tuple) and array.dtype.kind in "SU":
        return np.asarray(value, object)
    # It also rounds integers that share a list, a frame or a column with floats or with a missing
    # value, which can merge them.
    may_mix = (
        isinstance(value, list | tuple) or hasattr(value, "isna") or hasattr(value, "has_nulls")
    )
    if may_mix and array.dtype.kind == "f" and (np.abs(array, dtype=float) >= 2.0**53).any():
        if hasattr(value, "iloc") and array.ndim == 2:
            return np.asarray(frame.astype(object), object)
        return np.asarray(list(cast(Collection[object], value)), object)
    return array


def _has_arrow_nulls(value: object) -> bool:
    """NumPy's copy of a dictionary-encoded column can have a class in the place of a null."""
    columns = getattr(value, "columns", [value]) if hasattr(value, "to_pylist") else []
    return any(getattr(column, "null_count", 0) for column in columns)


def _from_arrow(value: object) -> Array:
    if hasattr(value, "columns"):
        return np.stack(list(map(_from_arrow, value.columns)), axis=1)
    return np.fromiter(cast(_ArrowColumn, value).to_pylist(), object)


def _is_array_like(value: object) -> bool:
    """Tensors can be hashed, but by identity, so that each would be a class of its own."""
    return hasattr(value, "shape") and hasattr(value, "item") and not isinstance(value, np.generic)


def _is_missing(value: object) -> bool:
    same = value == value  # pandas' NA gives NA
    return value is None or not (isinstance(same, bool | np.bool_) and same)


def some(texts: list[str], most: int = 5) -> str:
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more
