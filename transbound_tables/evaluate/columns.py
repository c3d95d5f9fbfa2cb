"""A column of classes or groups as small integer codes, without copying a large one wide."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias, cast

import numpy as np

from ..query.types import Array, Flags, Integers
from . import predictions as checks

Name: TypeAlias = str | int | float

_BLOCK = 2**16
_FOR_MANY_COLUMNS = {"groups": "To cross several columns, join each row's values into one name"}


class Coded(NamedTuple):
    """Row i has the name `names[codes[i]]`, and none if its code is negative."""

    codes: Array
    names: Sequence[object]


def code_groups(groups: object, N: int, name: str = "groups") -> Coded:
    """Groups are never merged either, and no text means that one is missing."""
    found, dates = factorized(name, groups, N)
    if found.codes.min() < 0:
        raise ValueError(f"{name} must have no missing value; {first_of(found, found.codes < 0)}")
    return Coded(found.codes, all_different(name, names_of(found.names, dates)))


def histogram(codes: Array, size: int) -> Integers:
    """How often each code from 0 occurs. By blocks, since `bincount` copies to 64 bits."""
    found = np.zeros(size, np.int64)
    for rows in _blocks(len(codes)):
        block = codes[rows]
        found += np.bincount(block[block >= 0].astype(np.intp), minlength=size)
    return found


def is_name(value: object) -> bool:
    return type(value) in (str, int, bool) or (type(value) is float and math.isfinite(value))


def first_of(found: Coded, marked: Flags, rows: Array | None = None) -> str:
    row = int(marked.argmax())
    value = None if found.codes[row] < 0 else found.names[found.codes[row]]
    place = f"at index {row}" if rows is None else f"for row {rows[row]} (counted from 0)"
    return f"got {value!r:.80} {place}, and {np.count_nonzero(marked):,} such in all"


def _blocks(N: int) -> Iterator[slice]:
    return (slice(start, start + _BLOCK) for start in range(0, N, _BLOCK))


def recoded(codes: Array, places: list[int], absent: int) -> Array:
    table = np.array([*places, absent], np.min_scalar_type(-max([2, *places]) - 1))
    result = np.empty(len(codes), table.dtype)
    for rows in _blocks(len(codes)):
        result[rows] = table[np.where(codes[rows] < 0, -1, codes[rows].astype(np.intp))]
    return result


def factorized(
    name: str, given: object, N: int | None = None
) -> tuple[Coded, np.dtype[np.datetime64] | None]:
    """The values that occur, and their dtype if they are dates. None, NaN and the like get -1."""
    if isinstance(given, Coded):
        codes = column(name, given.codes, N)
        used = histogram(codes, len(given.names)) > 0
        values = [value if use else None for value, use in zip(given.names, used, strict=True)]
        found, _ = factorized(name, np.fromiter([*values, None], object))
        return Coded(recoded(codes, found.codes.tolist(), -1), found.names), None

    array = column(name, given, N)
    distinct = checks.distinct(name, array, gaps=True)
    # Python's equality matches the values, since NumPy's would round large integers.
    code_of = {value: code for code, value in enumerate(distinct)}.get
    codes = np.empty(len(array), np.min_scalar_type(-max(len(distinct), 1)))
    for rows in _blocks(len(array)):
        if array.dtype == object:
            codes[rows] = [code_of(value, -1) for value in array[rows].tolist()]
        else:
            kinds, places = np.unique(array[rows], return_inverse=True)
            codes[rows] = np.array([code_of(value, -1) for value in kinds.tolist()])[places]
    return Coded(codes, distinct), array.dtype if array.dtype.kind == "M" else None


def column(name: str, values: object, N: int | None = None) -> Array:
    """One entry for each example. A null or a masked entry becomes None."""
    array = checks.as_array(name, values, gaps=True)
    if array.ndim != 1 or not len(array) or N not in (None, len(array)):
        advice = ""
        if array.ndim == 2:
            many = _FOR_MANY_COLUMNS.get(name, "Pass classes, not scores or probabilities")
            advice = ". Pass it flat" if array.shape[1] == 1 else f". {many}"
        raise ValueError(
            f"{name} must have one entry for each of the {N or 'N'} examples; got shape "
            f"{array.shape}{advice}"
        )
    return array


def names_of(values: Sequence[object], dates: np.dtype[np.datetime64] | None) -> list[Name]:
    """Numbers and text stay as they are. What JSON cannot hold becomes its text."""
    if dates is not None:
        values = np.datetime_as_string(np.array(values, dates), "auto").tolist()
    plain = (value.item() if isinstance(value, np.generic) else value for value in values)
    return [cast(Name, value) if is_name(value) else str(value) for value in plain]


def all_different(what: str, names: list[Name]) -> list[Name]:
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise ValueError(f"{what} must print differently; {count} print as {name!r:.80}")
    return names
