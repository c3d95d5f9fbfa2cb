"""What a table is to hold, as a small TOML file."""

from __future__ import annotations

import dataclasses
import difflib
import numbers
import os
import reprlib
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, NoReturn, TypeGuard

from transbound_tables.query import format as table_format
from transbound_tables.query.format import DIVERGENCES, Grid

from .._support.sizes import LARGEST_EXACT_N

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_TOLERANCES = (1e-6, 0.05)
_USUAL_DENSE_N = 200
_LONGEST_LABEL = 200
_LARGEST_FILE = 2**24  # bytes


@dataclasses.dataclass(frozen=True, init=False)
class Recipe:
    """Everything that decides the content of a table.

    Parameters
    ----------
    max_N : int
        The table answers every 1 <= m <= N <= max_N. At most 1e11.
    name, version : str
        What the table is cited as.
    dense_N : int, optional
        Every N up to this is stored exactly. At most 5000; by default min(max_N, 200).
    nodes_per_octave : {4, 8, 16, 32, 64}
        Nodes of the grid for each doubling of N. More give a larger, tighter table.
    tolerance : float
        The nats that the proof of a cell may add, from 1e-6 to 0.05. Less takes longer.
    divergences : sequence of {"dstar", "kl"}
        Those whose T the table holds.
    points : sequence of (m, N)
        Up to 100,000 more pairs to store exactly. N may exceed max_N, up to 1e12 with "kl" and
        1e15 without.

    Examples
    --------
    >>> from transbound_generator import Recipe
    >>> recipe = Recipe(max_N=2000, points=[(1295, 12959)])
    >>> Recipe.from_toml(recipe.to_toml()) == recipe
    True
    """

    name: str
    version: str
    max_N: int
    dense_N: int
    nodes_per_octave: int
    tolerance: float
    divergences: tuple[str, ...]
    points: tuple[tuple[int, int], ...]

    def __init__(
        self,
        max_N: float,
        *,
        name: str = "custom",
        version: str = "1",
        dense_N: int | None = None,
        nodes_per_octave: int = 16,
        tolerance: float = 0.002,
        divergences: Sequence[Literal["dstar", "kl"]] = ("dstar", "kl"),
        points: Iterable[Iterable[float]] = (),
    ) -> None:
        max_N = _whole("max_N", max_N, 1, table_format.LARGEST_MAX_N)
        if dense_N is None:
            dense_N = min(max_N, _USUAL_DENSE_N)
        names = _divergences(divergences)
        vars(self).update(
            name=_label("name", name),
            version=_label("version", version),
            max_N=max_N,
            dense_N=_whole("dense_N", dense_N, 1, min(max_N, table_format.LARGEST_DENSE_N)),
            nodes_per_octave=_nodes_per_octave(nodes_per_octave),
            tolerance=_tolerance(tolerance),
            divergences=names,
            points=_points(points, min(LARGEST_EXACT_N[each] for each in names)),
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Recipe:
        """The recipe in a TOML file.

        Parameters
        ----------
        path : path
            The file, in UTF-8, of at most 16 MB.
        """
        return cls.from_keys(read_keys(path), os.fspath(path))

    @classmethod
    def from_toml(cls, text: str) -> Recipe:
        """The recipe in a TOML text, such as the one that every table embeds.

        Parameters
        ----------
        text : str
            TOML with the keys of a recipe.
        """
        return cls.from_keys(tomllib.loads(text), "recipe")

    @classmethod
    def from_keys(cls, keys: Mapping[str, object], origin: str) -> Recipe:
        """The recipe with these keys.

        Parameters
        ----------
        keys : mapping
            The arguments of `Recipe`, by name.
        origin : str
            Where they came from. An error begins with it.
        """
        known = [field.name for field in dataclasses.fields(cls)]
        for key in keys:
            if key not in known:
                close = difflib.get_close_matches(key, known, 1)
                hint = f"did you mean {close[0]}?" if close else f"the keys are {', '.join(known)}"
                raise ValueError(f"{origin}: unknown key {key!r}; {hint}")
        if "max_N" not in keys:
            raise ValueError(f"{origin}: the key max_N is missing")
        checking: Callable[..., Recipe] = cls  # every value, whatever its type
        try:
            return checking(**keys)
        except ValueError as error:
            raise ValueError(f"{origin}: {error}") from None

    def to_toml(self) -> str:
        """Every key, in one fixed form: equal recipes give equal text."""
        points = "".join(f"\n[{m}, {N}]," for m, N in self.points)
        return (
            f"name = {_quoted(self.name)}\n"
            f"version = {_quoted(self.version)}\n"
            f"max_N = {self.max_N:_}\n"
            f"dense_N = {self.dense_N}\n"
            f"nodes_per_octave = {self.nodes_per_octave}\n"
            f"tolerance = {self.tolerance!r}\n"
            f"divergences = [{', '.join(map(_quoted, self.divergences))}]\n"
            f"points = [{points}]\n"
        )

    def _coverage(self) -> str:
        count = len(self.points)
        points = f", and {count:,} extra point{'s' * (count > 1)}" if count else ""
        return f"{' and '.join(self.divergences)} for N <= {self.max_N:,}{points}"

    @property
    def grid(self) -> Grid:
        return Grid(self.max_N, self.dense_N, self.nodes_per_octave)


def read_keys(path: str | os.PathLike[str]) -> dict[str, object]:
    with open(path, "rb") as file:
        data = file.read(_LARGEST_FILE + 1)
    if len(data) > _LARGEST_FILE:
        raise ValueError(f"{os.fspath(path)}: a recipe is at most 16 MB")
    try:
        keys: dict[str, object] = tomllib.loads(data.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{os.fspath(path)}: not valid TOML: {error}") from None
    return keys


def _refuse(key: str, requirement: str, value: object) -> NoReturn:
    raise ValueError(f"{key} must be {requirement}; got {reprlib.repr(value)}")


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def _is_list(value: object) -> TypeGuard[Iterable[object]]:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _whole(key: str, value: object, low: int, high: int) -> int:
    if not (_is_number(value) and low <= value <= high and value == int(value)):
        _refuse(key, f"a whole number from {low} to {high:,}", value)
    return int(value)


def _label(key: str, value: object) -> str:
    if not (isinstance(value, str) and value.strip() and value.isprintable()):
        _refuse(key, "one line of text, in quotes", value)
    if len(value) > _LONGEST_LABEL:
        _refuse(key, f"at most {_LONGEST_LABEL} characters long", value)
    return value


def _nodes_per_octave(value: object) -> int:
    if not (_is_number(value) and value in table_format.NODES_PER_OCTAVE):
        _refuse("nodes_per_octave", f"one of {table_format.NODES_PER_OCTAVE}", value)
    return int(value)


def _tolerance(value: object) -> float:
    low, high = _TOLERANCES
    if not (_is_number(value) and low <= value <= high):
        _refuse("tolerance", f"a number of nats from {low} to {high}", value)
    return float(value)


def _divergences(value: object) -> tuple[str, ...]:
    names = list(value) if _is_list(value) else []
    if not names or not all(name in DIVERGENCES for name in names):
        _refuse("divergences", 'a list of "dstar", "kl" or both', value)
    return tuple(sorted(set(map(str, names))))


def _points(value: object, largest_N: int) -> tuple[tuple[int, int], ...]:
    if not _is_list(value):
        _refuse("points", "a list of pairs [m, N]", value)
    points = set()
    for index, point in enumerate(value):
        pair = list(point) if _is_list(point) else []
        if len(pair) != 2:
            _refuse(f"points[{index}]", "a pair [m, N]", point)
        N = _whole(f"N of points[{index}]", pair[1], 1, largest_N)
        points.add((_whole(f"m of points[{index}]", pair[0], 1, N), N))
        if len(points) > table_format.MOST_POINTS:
            raise ValueError(f"points may hold at most {table_format.MOST_POINTS:,} pairs")
    return tuple(sorted(points, key=lambda point: point[::-1]))


def _quoted(text: str) -> str:
    """A TOML string. Labels are printable, so nothing else needs an escape."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
