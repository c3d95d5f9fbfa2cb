"""Checking arguments, and broadcasting over them in bounded memory.

Each check returns a Python number for a scalar, and otherwise an array of the caller's own dtype,
which `broadcast_map` converts to float64 one chunk at a time.
"""

from __future__ import annotations

import math
import numbers
import sys
import traceback
import warnings
from collections.abc import Callable, Collection, Iterator
from typing import Any, TypeGuard, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .alignment import PLAIN_TYPES, compare_axes, parts
from .rounding import LEAST_NORMAL, flushes_subnormals
from .types import Array, Ends, Flags, Floats, Part, Real, Side

LARGEST_N = 10**15
# A KL of zero, summed in single precision, can come out this negative.
KL_ROUNDING = 1e-6
SIDES: tuple[Side, Side] = ("upper", "lower")
ENDS: tuple[Ends, ...] = (*SIDES, "both")
PARTS: tuple[Part, Part] = ("full", "unlabeled")

CHUNK = 16384  # keeps the temporaries of an inversion in the processor's cache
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
    elif _is_lone(value) and low <= value.item() <= high and not flushes_subnormals():
        return value

    array = as_numbers(name, value)
    if array.size and not low <= float(array.min()) <= float(array.max()) <= high:
        wide = array.astype(np.float64)
        refuse_where(name, array, ~((low <= wide) & (wide <= high)), requirement, advice)
    return array if array.ndim else float(array)


def _is_lone(value: object) -> TypeGuard[Array]:
    """A plain array of one number, as optimisers pass."""
    return type(value) is np.ndarray and value.shape == (1,) and value.dtype.char in "dfilq"


def check_probability(name: str, value: object) -> Real:
    if type(value) is float and LEAST_NORMAL <= value <= 1:
        return value
    return check_range(name, value, 0.0, 1.0, "between 0 and 1")


def least_delta() -> float:
    return LEAST_NORMAL if flushes_subnormals() else _LEAST_FLOAT


def check_delta(delta: object) -> Real:
    if type(delta) is float and LEAST_NORMAL <= delta <= 0.5:
        return delta
    checked = check_range("delta", delta, least_delta(), _BELOW_ONE, "strictly between 0 and 1")
    if (largest := checked if isinstance(checked, float) else checked.max(initial=0)) > 0.5:
        _warn_once(
            f"delta={largest:.6g} is the chance that the bound fails, and no confidence level: for "
            f"a confidence of {largest:.6g}, pass delta={1 - largest:.6g}"
        )
    return checked


def _warn_once(message: str) -> None:
    """At the user's line, and once for their call, however many of our functions it passes."""
    stack = [frame for frame, _ in traceback.walk_stack(sys._getframe())]
    package = __name__.partition(".")[0]
    modules = (str(frame.f_globals.get("__name__")) for frame in stack)
    entry = max(i for i, module in enumerate(modules) if module.partition(".")[0] == package)
    if "<warned>" not in stack[entry].f_locals:  # the mark ends with that call
        stack[entry].f_locals["<warned>"] = True
        warnings.warn(message, stacklevel=entry + 2)


def check_kl(kl: object, name: str = "kl") -> Real:
    """The result may still be as low as -KL_ROUNDING, which stands for 0."""
    if (type(kl) is float and kl >= LEAST_NORMAL) or (type(kl) is int and 0 <= kl <= LARGEST_N):
        return float(kl)
    return check_range(name, kl, -KL_ROUNDING, math.inf, "at least 0", _KL_ADVICE)


def check_count(name: str, value: object) -> Real:
    if type(value) is int and 1 <= value <= LARGEST_N:
        return value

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
    refuse_misaligned(m=m, N=N)
    if (lone := lone_entries(*sizes)) and lone[0] + unlabeled <= lone[1]:
        return sizes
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
        compare_axes(given)


def common_shape(**arguments: ArrayLike) -> tuple[int, ...]:
    shapes = {name: np.shape(value) for name, value in arguments.items()}
    try:
        return np.broadcast_shapes(*shapes.values())
    except ValueError:
        listed = ", ".join(f"{name} {shape}" for name, shape in shapes.items() if shape)
        raise ValueError(f"these shapes do not broadcast together: {listed}") from None


def lone_entries(*checked: Real | None) -> list[Any] | None:
    """The arguments as Python numbers, which are far quicker, unless one has several entries."""
    try:
        return [x.item() if isinstance(x, np.ndarray) else x for x in checked]
    except ValueError:
        return None


def shaped_like(result: object, *checked: Real | None) -> Real:
    """The `result` for `lone_entries`, in the shape to which they broadcast."""
    for x in checked:
        if isinstance(x, np.ndarray):
            result = np.array(result, ndmin=x.ndim)
    return cast(Real, result)


def broadcast_map(
    function: Callable[..., object],
    dtype: DTypeLike = np.float64,
    chunk_size: int = CHUNK,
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


def _chunks(arrays: list[ArrayLike], size: int = CHUNK) -> Iterator[tuple[Floats, ...]]:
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


def as_numbers(name: str, value: object) -> Array:
    """An array of integers or floats that holds `value` exactly."""
    refuse_masked(name, value)
    try:
        array = np.asarray(value)
    except (TypeError, RuntimeError, ValueError) as error:
        if isinstance(value, list | tuple) and isinstance(error, ValueError):
            raise ValueError(f"{name} must be rectangular: {error}") from error
        raise TypeError(
            f"{name} is a {type(value).__name__} that NumPy cannot convert ({error}). "
            "For a tensor, pass tensor.detach().cpu().double().numpy(), and train with "
            "transbound_tables.torch, transbound_tables.jax or risk_bound_gradient"
        ) from error
    if array.dtype == object:
        array = _from_objects(name, array)
    if array.dtype.kind not in "iuf":
        raise TypeError(f"{name} must be an int, a float or an array of them; got {value!r:.80}")
    if array.dtype.itemsize > 8:
        with np.errstate(all="ignore"):
            narrowed = array.astype(np.float64)
        refuse_where(name, array, (narrowed != array) & (array == array), "exact as a float64")
        array = narrowed
    if flushes_subnormals():
        # In a list, the conversion may already have flushed a narrower float.
        for part in (array, *parts(value)) if isinstance(value, list | tuple) else (array,):
            _refuse_subnormals(name, np.asarray(part))
    return array


def refuse_masked(name: str, value: object) -> None:
    """NumPy drops a mask when it converts, at any depth in a list."""
    for part in parts(value, PLAIN_TYPES):
        # A Dask array shows its mask only when computed, but its `_meta` has its blocks' type.
        if hasattr(getattr(part, "_meta", None), "fill_value"):
            part = cast(Any, part).compute()
        if hasattr(part, "mask") and np.ma.is_masked(part):
            raise ValueError(f"{name} has masked entries; drop or fill them first")


def refuse_where(name: str, array: Array, bad: Flags, requirement: str, advice: str = "") -> None:
    """Raise for the first entry of `array` that `bad` marks, if any."""
    if np.any(bad):
        index = first_index(bad)
        found = f"{array[index]!s}{at_index(index)}"
        raise ValueError(f"{name} must be {requirement}; got {found}{advice}")


def first_index(marked: Flags | bool) -> tuple[int, ...]:
    return tuple(int(i) for i in np.unravel_index(np.argmax(marked), np.shape(marked)))


def at_index(index: tuple[int, ...]) -> str:
    return f" at index {index[0] if len(index) == 1 else index}" if index else ""


def _from_objects(name: str, array: Array) -> Array:
    for index, item in np.ndenumerate(array):
        if type(item) in (int, float):
            continue
        advice = "convert it with .astype(float)" if index else "convert it with float()"
        if isinstance(item, numbers.Number) and not isinstance(item, np.generic | bool | complex):
            advice = "a float cannot hold every such value, so convert it with int() or float()"
        elif not isinstance(item, numbers.Real):
            advice = "it is not a real number"
        place = f"{at_index(index)} of an array of objects" if index else ""
        raise TypeError(
            f"{name} must be an int, a float or an array of them; "
            f"got the {type(item).__name__} {item!r:.80}{place}: {advice}"
        )
    try:
        return array.astype(np.float64)
    except OverflowError:
        raise ValueError(f"{name} holds an integer too large for a float") from None


def _refuse_subnormals(name: str, array: Array) -> None:
    """By their bits, since arithmetic now takes them for 0."""
    if array.dtype.kind != "f" or array.itemsize > 8:
        return
    unsigned = np.dtype(array.dtype.str.replace("f", "u"))
    magnitude = array.view(unsigned) & unsigned.type(np.iinfo(unsigned).max >> 1)
    if (subnormal := (magnitude > 0) & (magnitude < 2 ** np.finfo(array.dtype).nmant)).any():
        raise ValueError(
            f"{name} holds a subnormal number{at_index(first_index(subnormal))}, and this thread "
            "flushes those to zero (as after torch.set_flush_denormal(True), or in a JAX "
            "callback); turn that off, or pass a larger number"
        )
