"""Checking arguments, and broadcasting over them in bounded memory.

Each check returns a Python number for a scalar, and otherwise an array of the caller's own dtype,
which `broadcast_map` converts to float64 one chunk at a time.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._loading import lazy_names
from .rounding import LEAST_NORMAL, flushes_subnormals
from .types import Floats, Part, Real, Side

# Plain numbers need none of these, so they load with the first array.
if TYPE_CHECKING:
    from .conversion import as_numbers as as_numbers
    from .conversion import at_index as at_index
    from .conversion import first_index as first_index
    from .conversion import refuse_where as refuse_where
else:
    _FOR_ARRAYS = ("as_numbers", "at_index", "first_index", "refuse_where")
    __getattr__ = lazy_names(globals(), dict.fromkeys(_FOR_ARRAYS, ".conversion"))

LARGEST_N = 10**15
# A KL of zero, summed in single precision, can come out this negative.
KL_ROUNDING = 1e-6
SIDES: tuple[Side, Side] = ("upper", "lower")
PARTS: tuple[Part, Part] = ("full", "unlabeled")

_CHUNK = 16384  # keeps the temporaries of an inversion in the processor's cache
_BELOW_ONE = math.nextafter(1.0, 0.0)
_LEAST_FLOAT = math.nextafter(0.0, 1.0)
_KL_ADVICE = (
    ". A KL summed in float32 can cancel to below 0, and may then be too small by any amount, so "
    "do not clip it: compute it again in float64"
)


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if isinstance(value, str) and value in choices:
        return
    error = ValueError if isinstance(value, str) else TypeError
    raise error(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}")


def check_range(
    name: str, value: object, low: float, high: float, requirement: str, advice: str = ""
) -> Real:
    """`value`, if all of it lies in [low, high]."""
    if isinstance(value, float):
        if low <= value <= high and (value >= LEAST_NORMAL or not flushes_subnormals()):
            return float(value)
    elif type(value) is int and low <= value <= high and value <= LARGEST_N:
        return float(value)
    from .conversion import as_numbers, refuse_where

    array = as_numbers(name, value)
    if array.size and not low <= float(array.min()) <= float(array.max()) <= high:
        wide = array.astype(np.float64)
        refuse_where(name, array, ~((low <= wide) & (wide <= high)), requirement, advice)
    return array if array.ndim else float(array)


def check_probability(name: str, value: object) -> Real:
    if type(value) is float and LEAST_NORMAL <= value <= 1:
        return value
    return check_range(name, value, 0.0, 1.0, "between 0 and 1")


def least_delta() -> float:
    return LEAST_NORMAL if flushes_subnormals() else _LEAST_FLOAT


def check_delta(delta: object) -> Real:
    if type(delta) is float and LEAST_NORMAL <= delta < 1:
        return delta
    return check_range("delta", delta, least_delta(), _BELOW_ONE, "strictly between 0 and 1")


def check_kl(kl: object, name: str = "kl") -> Real:
    """The result may still be as low as -KL_ROUNDING, which stands for 0."""
    if type(kl) is float and kl >= LEAST_NORMAL:
        return kl
    return check_range(name, kl, -KL_ROUNDING, math.inf, "at least 0", _KL_ADVICE)


def check_count(name: str, value: object) -> Real:
    if type(value) is int and 1 <= value <= LARGEST_N:
        return value
    from .conversion import refuse_where

    requirement = "a whole number from 1 to 1e15"
    checked = check_range(name, value, 1, LARGEST_N, requirement)
    if not isinstance(checked, np.ndarray):
        if checked % 1:
            raise ValueError(f"{name} must be {requirement}; got {checked}")
        return int(checked)
    if checked.dtype.kind == "f" and any((np.floor(x) != x).any() for (x,) in _chunks([checked])):
        refuse_where(name, checked, np.floor(checked) != checked, requirement)
    return checked


def check_sizes(m: object, N: object, *, on: str = "full") -> tuple[Real, Real]:
    """m and N, if 1 <= m <= N, and m < N where the unlabelled part is asked about."""
    unlabeled = on == "unlabeled"
    if type(m) is int and type(N) is int and m >= 1 and m + unlabeled <= N <= LARGEST_N:
        return m, N
    sizes = labelled, total = check_count("m", m), check_count("N", N)
    if type(labelled) is int and type(total) is int and labelled + unlabeled <= total:
        return sizes
    from .conversion import at_index, first_index

    refuse_misaligned(m=m, N=N)
    common_shape(m=labelled, N=total)
    too_many = (np.greater_equal if unlabeled else np.greater)(*sizes, signature="dd->?")
    if not too_many.any():
        return sizes
    ms, Ns = np.broadcast_arrays(*(np.asarray(size, np.int64) for size in sizes))
    index = first_index(too_many)
    requirement = "below N for on='unlabeled', or no example is left" if unlabeled else "at most N"
    raise ValueError(
        f"m must be {requirement}; got m = {ms[index]}, N = {Ns[index]}{at_index(index)}"
    )


def refuse_misaligned(**given: object) -> None:
    """Raise if arguments that broadcast, as the user gave them, carry labels that disagree."""
    if not set(map(type, given.values())) <= {float, int, type(None), np.ndarray}:
        from . import alignment

        alignment.refuse_misaligned(given)


def common_shape(**arguments: ArrayLike) -> tuple[int, ...]:
    shapes = {name: np.shape(value) for name, value in arguments.items()}
    try:
        return np.broadcast_shapes(*shapes.values())
    except ValueError:
        listed = ", ".join(f"{name} {shape}" for name, shape in shapes.items() if shape)
        raise ValueError(f"these shapes do not broadcast together: {listed}") from None


def broadcast_map(
    function: Callable[..., object],
    dtype: DTypeLike = np.float64,
    chunk_size: int = _CHUNK,
    /,
    **arguments: ArrayLike,
) -> Real:
    """Apply `function` to equally long 1-D float64 chunks of the checked `arguments`, in order.

    Scalars give a Python number. Overflow and invalid operations are silent in `function`.
    """
    result = np.empty(common_shape(**arguments), dtype)
    flat, start = result.reshape(-1), 0
    with np.errstate(all="ignore"):
        for chunk in _chunks(list(arguments.values()), chunk_size):
            stop = start + len(chunk[0])
            flat[start:stop] = function(*chunk)
            start = stop
    return cast(Real, result if result.ndim else result.item())


def _chunks(arrays: list[ArrayLike], size: int = _CHUNK) -> Iterator[tuple[Floats, ...]]:
    for chunk in np.nditer(
        arrays,
        flags=["external_loop", "buffered", "zerosize_ok"],
        op_dtypes=[np.float64] * len(arrays),
        casting="same_kind",
        order="C",
        buffersize=size,
    ):
        parts = chunk if isinstance(chunk, tuple) else (chunk,)
        yield tuple(np.ascontiguousarray(part) for part in parts)
