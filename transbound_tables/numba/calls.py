# mypy: allow-untyped-calls
"""Feeding a kernel with scalars or arrays, and saying what is wrong with those that it refuses."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any

import numpy as np
from numba import typeof, types

from ..query import arguments, format
from ..query.problem import checked_problem
from ..query.table import Table
from ..query.theorem5 import NOT_OF_DSTAR
from ..query.types import Array, Floats, Real
from . import kernels
from .kernels import SIZE, new_block
from .lookup import packed
from .operations import entry_point, inlined, jitable

Values = tuple[Any, ...]

# Each keyword that is a word: its name, and its values in the order of the kernels' codes.
CHOICES: dict[str, tuple[str, tuple[str, ...]]] = {
    "tabulated": ("divergence", format.DIVERGENCES),
    "divergence": ("divergence", kernels.DIVERGENCES),
    "with T": ("with log_complexity, divergence", kernels.DIVERGENCES[: kernels.BEST]),
    "side": ("side", arguments.SIDES),
    "on": ("on", arguments.PARTS),
}
NOT_BOTH = "give log_complexity or table, not both"

_PLAIN_TYPES = frozenset({float, int, np.float64, np.int64})
_COLUMN = types.Array(types.float64, 1, "C", readonly=True)
_CHUNK = 112 * SIZE  # entries that are converted to float64 at a time
_TASK = 4 * _CHUNK  # entries that a thread takes at a time


class Call:
    """`kernel` for the numbers in `names`. `options` turns the other keywords into its own."""

    def __init__(
        self, kernel: Callable[..., bool], names: str, options: Callable[..., Values]
    ) -> None:
        def one(numbers: tuple[float, ...], options: Values) -> float:
            """NaN for bad input."""
            b = new_block()
            for column in range(len(numbers)):
                b.given[column, 0] = numbers[column]
            return float(b.result[0]) if kernel(b, 1, *options) else math.nan

        def many(columns: tuple[Floats, ...], out: Floats, options: Values) -> bool:
            """False for bad input."""
            b = new_block()
            for start in range(0, len(out), SIZE):
                count = min(SIZE, len(out) - start)
                for column in range(len(columns)):
                    _copy(columns[column][start:], b.given[column], count)
                if not kernel(b, count, *options):
                    return False
                _copy(b.result, out[start:], count)
            return True

        self.names, self.one, self.many = names, jitable(one), many
        self._options, self._recent_options = options, lru_cache(32)(options)
        self._one: Callable[..., float] | None = None
        self._many: Callable[..., bool] | None = None

    def run(self, numbers: Values, choices: Values, workers: int) -> Real:
        """A call from Python. `choices` are the arguments of `options`."""
        if type(workers) is int and workers == 1 and _PLAIN_TYPES.issuperset(map(type, numbers)):
            try:
                options = self._recent_options(*choices)
                result = (self._one or self._compile_one(options))(numbers, options)
                if result >= 0:  # not NaN
                    return result
            except (TypeError, OverflowError):  # what follows has better words for these
                pass
        return self._run_arrays(numbers, choices, _thread_count(workers))

    def _compile_one(self, options: Values) -> Callable[..., float]:
        numbers = types.UniTuple(types.float64, len(self.names.split()))
        self._one = entry_point(self.one, (numbers, typeof(options)))
        return self._one

    def _run_arrays(self, numbers: Values, choices: Values, threads: int) -> Real:
        options = self._options(*choices)
        given = dict(zip(self.names.split(), numbers, strict=True))
        arrays = {name: arguments.as_numbers(name, value) for name, value in given.items()}
        arguments.refuse_misaligned(**given)
        result = np.empty(arguments.common_shape(**arrays))
        if self._many is None:
            signature = types.UniTuple(_COLUMN, len(arrays)), types.float64[::1], typeof(options)
            self._many = entry_point(self.many, signature, nogil=True)
        many, flat = self._many, result.reshape(-1)

        def fill(start: int) -> bool:
            chunks = _chunks(list(arrays.values()), start, min(start + _TASK, len(flat)))
            return all(many(x, flat[at : at + len(x[0])], options) for at, x in chunks)

        starts = range(0, len(flat), _TASK)
        if threads == 1 or len(starts) <= 1:
            valid = all(map(fill, starts))
        else:
            # Threads of our own, which end with the call: numba's are not safe under a fork.
            with ThreadPoolExecutor(threads) as pool:
                valid = all(pool.map(fill, starts))
        if not valid or not len(flat):
            check(self.names, numbers, "unlabeled" in choices)
        if not valid:  # the one cause that is left
            raise ValueError(NOT_OF_DSTAR)
        return result if result.ndim else result.item()


def check(names: str, numbers: Values, unlabeled: bool) -> None:
    """The checks of query/. A kernel only tells whether they would pass."""
    given = dict(zip(names.split(), numbers, strict=True))
    if "risk" in given:
        checked_problem(**given, on="unlabeled" if unlabeled else "full")
    elif "q" in given:
        arguments.check_probability("q", given["q"])
        arguments.check_kl(given["epsilon"], "epsilon")
    else:
        arguments.check_sizes(**given)


def _thread_count(workers: object) -> int:
    if not isinstance(workers, int | np.integer) or isinstance(workers, bool):
        raise TypeError(f"workers must be an int; got {workers!r:.80}")
    if workers < 1 and workers != -1:
        raise ValueError(f"workers must be at least 1, or -1 for every core; got {workers}")
    return (os.cpu_count() or 1) if workers == -1 else int(workers)


def _chunks(arrays: list[Array], start: int, stop: int) -> Iterator[tuple[int, Values]]:
    """Entries start to stop of the broadcast arrays: each chunk's index, and its columns."""
    chunks: Any = np.nditer(
        arrays,
        flags=["external_loop", "buffered", "delay_bufalloc", "ranged"],
        op_flags=[["readonly", "aligned"]] * len(arrays),
        op_dtypes=[np.float64] * len(arrays),
        casting="same_kind",
        order="C",
        buffersize=_CHUNK,
    )
    chunks.iterrange = start, stop
    for chunk in chunks:
        yield chunks.iterindex, tuple(map(np.ascontiguousarray, chunk))


@inlined
def _copy(source: Floats, target: Floats, count: int) -> None:
    for i in range(count):  # a slice assignment takes seconds to compile
        target[i] = source[i]


def _index(key: str, value: str) -> int:
    name, choices = CHOICES[key]
    arguments.check_choice(name, value, choices)
    return choices.index(value)


def _bound_options(table: Table | None, divergence: str, side: str, on: str, has_T: bool) -> Values:
    choice = _index("with T" if has_T else "divergence", divergence)
    if has_T and table is not None:
        raise ValueError(NOT_BOTH)
    return packed(table), choice, _index("side", side) == 1, _index("on", on) == 1, has_T


LOOKUPS = Call(kernels.lookups, "m N", lambda table, D: (packed(table), _index("tabulated", D)))
BOUNDS = Call(kernels.bounds, "risk kl m N delta log_complexity", _bound_options)
INVERSES = Call(kernels.inverses, "q epsilon", lambda side: (_index("side", side) == 1,))
