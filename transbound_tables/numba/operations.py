"""The `ops` that the formulas of query/ get in compiled code: this module itself.

A loop that calls the C library, or branches, does not use vector instructions, so these do neither.
docs/proofs/compiled.md, "The logarithm", bounds their error.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import overload

Function = TypeVar("Function", bound=Callable[..., Any])

# Spelled out, since numba would otherwise take them from whichever function calls ours first.
OPTIONS: Any = {"fastmath": False, "error_model": "numpy"}

_LN2 = 0.6931471805599453
_TO_NEAREST_POWER = int(np.float64(2).view(np.int64) - np.float64(math.sqrt(2)).view(np.int64))
_WHOLE = int(np.float64(2**52).view(np.int64))  # from here on, a float's last bit is worth 1


def jitable(function: Function, inline: bool = False) -> Function:
    """Let compiled code call `function`, which stays plain Python."""
    options = OPTIONS | {"forceinline": inline}
    overload(function, options, strict=False)(lambda *_: function)
    return function


def inlined(function: Function) -> Function:
    return jitable(function, inline=True)


def share(*formulas: Callable[..., object]) -> None:
    """Let compiled code call these functions of query/."""
    for formula in formulas:
        inlined(formula)


def entry_point(function: Function, signature: object, nogil: bool = False) -> Function:
    """Compile now, for a caller in Python who vouches for the types."""
    if vars(numba.config)["DISABLE_JIT"]:
        return np.errstate(all="ignore")(function)
    return cast(Function, numba.njit(function, nogil=nogil, **OPTIONS).compile(signature))


@inlined
def bits(x: float) -> int:
    return int(np.float64(x).view(np.int64))


@inlined
def from_bits(pattern: int) -> float:
    return np.int64(pattern).view(np.float64)


@inlined
def as_float(whole: int) -> float:
    """For 0 <= whole < 2^52. Before AVX-512, no vector instruction converts an int64."""
    return from_bits(whole | _WHOLE) - 2.0**52


@inlined
def as_int(whole: float) -> int:
    return bits(whole + 2.0**52) - _WHOLE


@inlined
def minimum(a: Any, b: Any) -> Any:
    return a if a < b else b


@inlined
def maximum(a: Any, b: Any) -> Any:
    return a if a > b else b


sqrt = math.sqrt


@inlined
def log1p(x: float) -> float:
    """For 0 <= x < 2^1000."""
    return _shifted_log(x, 1.0, 0.0)


@inlined
def log(x: float) -> float:
    """For 0 < x <= 1. The scaling makes a subnormal x normal."""
    return _shifted_log(x * 2.0**64, 0.0, 64.0)


@inlined
def _shifted_log(x: float, shift: float, octaves: float) -> float:
    """ln((x + shift) / 2^octaves) = k ln 2 + 2 atanh(s), from the nearest power of two."""
    exponent = (bits(x + shift) + _TO_NEAREST_POWER) >> 52
    power = from_bits(exponent << 52)
    k = as_float(exponent) - (1023 + octaves)
    s = (x + (shift - power)) / (x + (shift + power))
    z = s * s
    z2 = z * z
    z4 = z2 * z2
    early = (2 / 3 + z * (2 / 5)) + z2 * (2 / 7 + z * (2 / 9))
    late = (2 / 11 + z * (2 / 13)) + z2 * (2 / 15 + z * (2 / 17) + z2 * (2 / 19))
    return k * _LN2 + (2 * s + s * z * (early + z4 * late))


@inlined
def expm1(x: float) -> float:
    """Accurate only near 0. It serves proposals, on which no limit rests."""
    h: float = maximum(x, -24.0) * (1 / 16)
    e = h + h * h * (1 / 2 + h * (1 / 6 + h * (1 / 24)))
    for _ in range(4):
        e *= e + 2
    return e
