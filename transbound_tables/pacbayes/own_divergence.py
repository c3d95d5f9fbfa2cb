"""Calling a user's D(q, p), and refusing one that is visibly unfit."""

from __future__ import annotations

import math
import numbers
import warnings
from collections.abc import Callable

import numpy as np

from ..query.arguments import first_index
from ..query.types import Flags, Floats, Real

# Assumed of a user's D: what it returns is within ERROR * (1 + |D|) of the true value.
ERROR = 2.0**-48
# The inside only: a D need not be defined at points of the edge that no bound uses.
GRID = np.arange(1, 32) / 32

_VISIBLE = 2.0**-36  # an excess over a chord that rounding does not explain
_CLOSE = 1e-7  # a step over which single precision rounds anew, and a smooth D is all but straight
_UNEVEN = GRID * math.sqrt(0.99), GRID * math.sqrt(0.98)  # q and p that use all of their digits
_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1), (1, 2), (1, -2), (2, 1), (2, -1))
_PROBES = np.array([[0.25, 0.5, 0.5, 0.875, 0.125, 0.625], [0.375, 0.5, 0.25, 0.75, 0.875, 0.5]])
_ADVICE = "it must return a number or math.inf, with 0 ln 0 = 0 where q or p is 0 or 1"


class OwnDivergence:
    """A user's D as a function of arrays, whether or not it takes arrays itself."""

    def __init__(self, function: Callable[..., object]) -> None:
        self._function = function
        self._takes_arrays = self._agrees_on_arrays()
        self._check_precision()
        self._check_grid()
        self._check_roughness()

    def __call__(self, q: Real, p: Real) -> Floats:
        q, p = np.broadcast_arrays(q, p)
        shape, q, p = q.shape, q.ravel(), p.ravel()
        with np.errstate(all="ignore"):
            values = self._all_at_once(q, p) if self._takes_arrays else None
            if values is None:
                values = self._one_by_one(q, p)
        if not (usable := values > -np.inf).all():
            i = np.argmin(usable)
            value = "NaN" if np.isnan(values[i]) else "-inf"
            raise ValueError(f"divergence gives {value} at q = {q[i]}, p = {p[i]}; {_ADVICE}")
        return values.reshape(shape)

    def _all_at_once(self, q: Floats, p: Floats) -> Floats | None:
        try:
            values = self._function(q.copy(), p.copy())
        except Exception:
            return None
        # Real other dtype may have lost digits, as np.vectorize does after a first result of 0.
        if type(values) is np.ndarray and values.shape == q.shape and values.dtype == np.float64:
            return values.copy()
        return None

    def _one_by_one(self, qs: Floats, ps: Floats) -> Floats:
        function, values = self._function, []
        for q, p in zip(qs.tolist(), ps.tolist(), strict=True):
            try:
                value = function(q, p)
            except (ArithmeticError, ValueError) as error:
                raise ValueError(
                    f"divergence raised {error!r} at q = {q}, p = {p}; {_ADVICE}"
                ) from error
            values.append(value if isinstance(value, float) else _as_float(value, q, p))
        return np.array(values, np.float64)

    def _agrees_on_arrays(self) -> bool:
        """A function may accept arrays and yet mix their entries, as np.max does."""
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            together = self._all_at_once(*_PROBES)
            if together is None:
                return False
            try:
                apart = self._one_by_one(*_PROBES)
            except Exception:  # it takes arrays only
                return True
            return np.allclose(together, apart, rtol=2 * ERROR, atol=2 * ERROR)

    def _check_precision(self) -> None:
        """float(...) hides the type of a single-precision result, but not its missing digits."""
        values = self(*np.meshgrid(*_UNEVEN))
        values = np.unique(values[np.abs(values) < 1e38])
        if len(values) > len(GRID) // 2 and (values.astype(np.float32) == values).all():
            raise TypeError("divergence must compute in double precision; its values are single")

    def _check_grid(self) -> None:
        q, p = np.meshgrid(GRID, GRID, indexing="ij")
        values = self(q, p)
        size = len(GRID)
        for i, j in _DIRECTIONS:
            before, centre, after = (
                np.s_[i + k * i : size - i + k * i, abs(j) + k * j : size - abs(j) + k * j]
                for k in (-1, 0, 1)
            )
            check_convex(values[before], values[centre], values[after], q[centre], p[centre])

    def _check_roughness(self) -> None:
        """An inner step in single precision leaves stairs, which only a short chord shows."""
        q, p = np.meshgrid(*(axis[::3] for axis in _UNEVEN))
        before, value, after = (self(q + step, p - 2 * step) for step in (-_CLOSE, 0, _CLOSE))
        # Small values have small stairs. The least unit still lets the assumed error pass.
        unit = np.abs(value[np.isfinite(value)]).max(initial=4 * ERROR / _VISIBLE)
        rough, _ = _above_chord(before, value, after, 0.5, min(unit, 1))
        if rough.any():
            index = first_index(rough)
            raise TypeError(
                f"divergence must be convex, with every step in double precision; "
                f"its values are too rough near q = {q[index]}, p = {p[index]}"
            )


def check_convex(
    before: Floats, value: Floats, after: Floats, q: Real, p: Real, share: Real = 0.5
) -> None:
    """Refuse a `value` at (q, p), a `share` of the way between two others, above their chord."""
    above, chord = _above_chord(before, value, after, share)
    if above.any():
        index = first_index(above)
        q, p = (np.broadcast_to(x, above.shape)[index] for x in (q, p))
        raise ValueError(
            f"divergence is not convex in (q, p): at q = {q}, p = {p} it is {value[index]}, "
            f"above a chord that passes at {chord[index]}"
        )


def _above_chord(
    before: Floats, value: Floats, after: Floats, share: Real, unit: float = 1
) -> tuple[Flags, Floats]:
    with np.errstate(all="ignore"):
        chord = (1 - share) * before + share * after
        return value > chord + _VISIBLE * (unit + np.abs(before) + np.abs(after)), chord


def _as_float(value: object, q: float, p: float) -> float:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    narrow = isinstance(value, np.floating) and value.itemsize < 8
    if narrow or not isinstance(value, numbers.Real):
        raise TypeError(
            f"divergence must return one real number in double precision; "
            f"got the {type(value).__name__} {value!r:.80} at q = {q}, p = {p}"
        )
    return float(value)
