"""From what users pass to an array that holds the same numbers, or an error that says why not."""

from __future__ import annotations

import numbers
from collections.abc import Iterator

import numpy as np

from .rounding import flushes_subnormals
from .types import Array, Flags

PLAIN_TYPES: set[type] = {bool, int, float, str, np.float64, np.float32, np.int64}
_DEEPEST = 64  # NumPy's limit on dimensions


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


def parts(value: object, skip: set[type] | None = None, depth: int = 0) -> Iterator[object]:
    """What nested lists and tuples hold, less the rows that have only the types in `skip`."""
    if not isinstance(value, list | tuple):
        yield value
    elif depth < _DEEPEST and not set(map(type, value)) <= (skip or set()):
        for item in value:
            yield from parts(item, skip, depth + 1)


def refuse_masked(name: str, value: object) -> None:
    """NumPy drops a mask when it converts, at any depth in a list."""
    if any(hasattr(part, "mask") and np.ma.is_masked(part) for part in parts(value, PLAIN_TYPES)):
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
