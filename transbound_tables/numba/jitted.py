# mypy: allow-untyped-calls, allow-untyped-decorators
"""The public functions inside a user's jitted function, and its numbers, words and tables."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import extending, types
from numba.core import cgutils, imputils

from ..query.arguments import check_choice
from ..query.table import Table
from ..query.theorem5 import NOT_OF_DSTAR
from .calls import BOUNDS, CHOICES, INVERSES, LOOKUPS, NOT_BOTH, Call, Values, check
from .lookup import packed
from .operations import OPTIONS, jitable

_PACKED = types.Array(types.float64, 1, "C", readonly=True)
# 0 in the threads of numba's `prange`. They drop an exception and leave the caller's output as it
# was, which may look like a bound. So there, bad input gives NaN.
_python_thread: Any = types.ExternalFunction("PyGILState_GetThisThreadState", types.intp())


def register(public: Callable[..., object], code: Callable[..., float]) -> None:
    extending.overload(public, OPTIONS, strict=False, prefer_literal=True)(lambda *_, **__: code)


def log_complexity(m: float, N: float, divergence: str = "dstar", table: Any = None) -> float:
    numbers, choice = (_number("m", m), _number("N", N)), _index("tabulated", divergence)
    return _lookup(numbers, (_data(table, None), choice), False) if choice >= 0 else math.nan


def risk_bound(
    risk: float,
    kl: float,
    m: float,
    N: float,
    delta: float = 0.05,
    divergence: str = "auto",
    side: str = "upper",
    on: str = "full",
    log_complexity: float | None = None,
    table: Any = None,
) -> float:
    if log_complexity is None:
        choice, log_T = _index("divergence", divergence), 0.0
    else:
        choice, log_T = _index("with T", divergence), _number("log_complexity", log_complexity)
    end, part = _index("side", side), _index("on", on)
    sizes = _number("m", m), _number("N", N)
    numbers = _number("risk", risk), _number("kl", kl), *sizes, _number("delta", delta), log_T
    options = _data(table, log_complexity), choice, end == 1, part == 1, log_complexity is not None
    return _bound(numbers, options, part == 1) if min(choice, end, part) >= 0 else math.nan


def kl_inverse(q: float, epsilon: float, side: str = "upper") -> float:
    numbers, end = (_number("q", q), _number("epsilon", epsilon)), _index("side", side)
    return _inverse(numbers, (end == 1,), False) if end >= 0 else math.nan


class _Refusal(ValueError):
    """Raising this raises the error of query/: compiled code cannot put a number in a message."""

    def __init__(self, names: str, numbers: Values, unlabeled: bool) -> None:
        check(names, numbers, unlabeled)
        raise ValueError(NOT_OF_DSTAR)  # the one cause that is left


def _or_raise(call: Call) -> Callable[[Values, Values, bool], float]:
    one, names = call.one, call.names

    @jitable
    def answer(numbers: Values, options: Values, unlabeled: bool) -> float:
        result = one(numbers, options)
        if result != result and _python_thread():
            raise _Refusal(names, numbers, unlabeled)
        return result

    return answer


_lookup, _bound, _inverse = map(_or_raise, (LOOKUPS, BOUNDS, INVERSES))


def _by_type(choose: Callable[..., Callable[..., object]]) -> Any:
    """A compiled function, whose code `choose` returns for the types of a call's arguments."""
    return extending.overload(choose, OPTIONS, strict=False, prefer_literal=True)(choose)


@_by_type
def _number(name: Any, given: Any) -> Callable[..., object]:
    def widen(_: str, value: np.float32) -> float:
        # By its bits, since a thread may take a subnormal float32 for 0.
        pattern = np.float32(value).view(np.int32)
        return float(pattern) * 2.0**-149 if 0 < pattern < 2**23 else np.float64(value)

    if not isinstance(given, types.Integer | types.Float):
        raise TypeError(f"{name.literal_value} must be one int or float here; got {given}")
    return widen if given == types.float32 else lambda _, value: float(value)


@_by_type
def _index(key: Any, given: Any) -> Callable[..., object]:
    name, choices = CHOICES[key.literal_value]
    message = f"{name} must be one of {', '.join(map(repr, choices))}"

    def search(_: str, word: str) -> int:
        for index in range(len(choices)):
            if word == choices[index]:
                return index
        if _python_thread():
            raise ValueError(message)
        return -1

    if given == types.unicode_type:
        return search
    check_choice(name, getattr(given, "literal_value", given), choices)
    constant = choices.index(given.literal_value)
    return lambda _, word: constant


@_by_type
def _data(given: Any, log_T: Any) -> Callable[..., object]:
    if types.none not in (given, log_T):
        raise ValueError(NOT_BOTH)
    if given == _TABLE:
        return lambda table, _: table.packed
    if given != types.none:
        raise TypeError(f"table must be None or come from Table.open(path); got {given}")
    published = packed(None)
    return lambda table, _: published


class _TableType(types.Type):
    """A Table, as a global or an argument: its packed array, under a type of its own."""


_TABLE = _TableType("transbound_tables.Table")


@extending.register_model(_TableType)
class _TableModel(extending.models.StructModel):
    def __init__(self, manager: object, table_type: object) -> None:
        super().__init__(manager, table_type, [("packed", _PACKED)])


extending.make_attribute_wrapper(_TableType, "packed", "packed")


@extending.typeof_impl.register(Table)
def _type_of(table: Table, _: object) -> _TableType:
    packed(table)  # here, where it may fail
    return _TABLE


@imputils.lower_constant(_TableType)
def _from_global(context: Any, builder: Any, _: object, table: Table) -> object:
    array = context.make_constant_array(builder, _PACKED, packed(table))
    return cgutils.pack_struct(builder, [array])


@extending.unbox(_TableType)
def _from_argument(_: object, table: object, c: Any) -> object:
    function = c.pyapi.unserialize(c.pyapi.serialize_object(packed))
    array = c.pyapi.call_function_objargs(function, [table])
    native = c.unbox(_PACKED, array)
    c.pyapi.decref(function)
    c.pyapi.decref(array)
    return extending.NativeValue(cgutils.pack_struct(c.builder, [native.value]), native.is_error)
