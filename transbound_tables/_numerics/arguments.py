"""Checking arguments, and broadcasting over them in bounded memory.

Each check returns a Python number for a scalar, and otherwise an array of the caller's own dtype,
which `broadcast_map` converts to float64 one chunk at a time.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .types import Floats

LARGEST_N = 10**15
# A KL of zero, summed in single precision, can come out this negative.
KL_ROUNDING = 1e-6
SIDES = ("upper", "lower")
PARTS = ("full", "unlabeled")

_CHUNK = 16384  # keeps the temporaries of an inversion in the processor's cache
_BELOW_ONE = math.nextafter(1.0, 0.0)


def check_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if isinstance(value, str) and value in choices:
        return
    error = ValueError if isinstance(value, str) else TypeError
    raise error(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}")


def as_numbers(name: str, value: object) -> NDArray[Any]:
    """An array of integers or floats that holds `value` exactly."""
    if hasattr(value, "mask") and np.ma.is_masked(value):
        raise ValueError(f"{name} has masked entries; drop or fill them first")
    try:
        array = np.asarray(value)
    except (TypeError, RuntimeError, ValueError) as error:
        if isinstance(value, list | tuple) and isinstance(error, ValueError):
            raise ValueError(f"{name} must be rectangular: {error}") from error
        raise TypeError(
            f"{name} is a {type(value).__name__} that NumPy cannot convert ({error}). "
            "For a tensor, pass tensor.detach().cpu().double().numpy(), "
            "and train with risk_bound_gradient"
        ) from error
    if array.dtype == object and all(type(item) in (int, float) for item in array.flat):
        try:
            return array.astype(np.float64)
        except OverflowError:
            raise ValueError(f"{name} holds an integer too large for a float") from None
    if array.dtype.kind not in "iuf":
        raise TypeError(f"{name} must be an int, a float or an array of them; got {value!r:.80}")
    if array.dtype.itemsize > 8:
        narrowed = array.astype(np.float64)
        refuse_where(name, array, (narrowed != array) & (array == array), "exact as a float64")
        return narrowed
    return array


def refuse_where(name: str, array: NDArray[Any], bad: Any, requirement: str) -> None:
    """Raise for the first entry of `array` that `bad` marks, if any."""
    if np.any(bad):
        index = first_index(bad)
        raise ValueError(f"{name} must be {requirement}; got {array[index]!s}{at_index(index)}")


def first_index(marked: Any) -> tuple[int, ...]:
    return tuple(int(i) for i in np.unravel_index(np.argmax(marked), np.shape(marked)))


def at_index(index: tuple[int, ...]) -> str:
    return f" at index {index[0] if len(index) == 1 else index}" if index else ""


def check_range(name: str, value: Any, low: float, high: float, requirement: str) -> Any:
    """`value`, if all of it lies in [low, high]."""
    if type(value) in (float, np.float64) and low <= value <= high:
        return float(value)
    if type(value) is int and low <= value <= high and value <= LARGEST_N:
        return float(value)
    array = as_numbers(name, value)
    if array.size and not low <= float(array.min()) <= float(array.max()) <= high:
        wide = array.astype(np.float64)
        refuse_where(name, array, ~((low <= wide) & (wide <= high)), requirement)
    return array if array.ndim else float(array)


def check_probability(name: str, value: Any) -> Any:
    return check_range(name, value, 0.0, 1.0, "between 0 and 1")


def check_delta(delta: Any) -> Any:
    return check_range("delta", delta, math.ulp(0.0), _BELOW_ONE, "strictly between 0 and 1")


def check_kl(kl: Any, name: str = "kl") -> Any:
    """The result may still be as low as -KL_ROUNDING, which stands for 0."""
    return check_range(name, kl, -KL_ROUNDING, math.inf, "at least 0")


def check_count(name: str, value: Any) -> Any:
    if type(value) is int and 1 <= value <= LARGEST_N:
        return value
    requirement = "a whole number from 1 to 1e15"
    checked = check_range(name, value, 1, LARGEST_N, requirement)
    if type(checked) is float:
        if not checked.is_integer():
            raise ValueError(f"{name} must be {requirement}; got {checked}")
        return int(checked)
    if checked.dtype.kind == "f" and any((np.floor(x) != x).any() for (x,) in _chunks([checked])):
        refuse_where(name, checked, np.floor(checked) != checked, requirement)
    return checked


def check_sizes(m: Any, N: Any, *, on: str = "full") -> tuple[Any, Any]:
    """m and N, if 1 <= m <= N, and m < N where the unlabelled part is asked about."""
    m, N = check_count("m", m), check_count("N", N)
    unlabeled = on == "unlabeled"
    if type(m) is int and type(N) is int and m + unlabeled <= N:
        return m, N
    common_shape(m=m, N=N)
    too_many = (np.greater_equal if unlabeled else np.greater)(m, N, signature="dd->?")
    if not too_many.any():
        return m, N
    ms, Ns = np.broadcast_arrays(np.asarray(m, np.int64), np.asarray(N, np.int64))
    index = first_index(too_many)
    requirement = "below N for on='unlabeled', or no example is left" if unlabeled else "at most N"
    raise ValueError(
        f"m must be {requirement}; got m = {ms[index]}, N = {Ns[index]}{at_index(index)}"
    )


def common_shape(**arguments: Any) -> tuple[int, ...]:
    shapes = {name: np.shape(value) for name, value in arguments.items()}
    try:
        return np.broadcast_shapes(*shapes.values())
    except ValueError:
        listed = ", ".join(f"{name} {shape}" for name, shape in shapes.items() if shape)
        raise ValueError(f"these shapes do not broadcast together: {listed}") from None


def broadcast_map(
    function: Callable[..., Any],
    dtype: Any = np.float64,
    chunk_size: int = _CHUNK,
    **arguments: Any,
) -> Any:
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
    return result if result.ndim else result.item()


def _chunks(arrays: list[Any], size: int = _CHUNK) -> Iterator[tuple[Floats, ...]]:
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
