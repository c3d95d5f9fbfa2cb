"""What a bound is asked about, checked and broadcast in one place."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Literal, NamedTuple, TypedDict

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._numerics import arguments
from .._numerics.types import Floats, Part, Real, Side
from .._table.table import Table

OwnFunction = Callable[..., object]
Divergence = (
    Literal["dstar", "kl", "best", "mixture", "quadratic", "variation", "triangular"] | OwnFunction
)
Guess = tuple[float, float]


class MethodOptions(TypedDict, total=False):
    """The keywords that do not broadcast, for overloads."""

    divergence: Divergence
    on: Part
    table: Table | None
    expect: Guess | None


class Options(MethodOptions, total=False):
    side: Side


class Chunk(NamedTuple):
    """Some entries of a problem, as equally long 1-D arrays. A ln T not supplied is 0."""

    risk: Floats
    kl: Floats
    m: Floats
    N: Floats
    delta: Floats
    log_complexity: Floats


class Problem(NamedTuple):
    """Checked arguments. Arrays keep the caller's dtype and shape until `map` reads them."""

    risk: Real
    kl: Real  # as low as -KL_ROUNDING, which stands for 0
    m: Real
    N: Real
    delta: Real
    log_complexity: Real | None = None
    side: Side = "upper"
    on: Part = "full"
    table: Table | None = None
    expect: Guess | None = None

    def is_scalar(self) -> bool:
        """Then m and N are ints, and the other numbers floats."""
        risk, kl, m, N, delta, log_T, _, _, _, _ = self
        floats = type(risk) is type(kl) is type(delta) is float
        return floats and type(m) is type(N) is int and (log_T is None or type(log_T) is float)

    def numbers(self) -> dict[str, Real]:
        supplied = 0.0 if self.log_complexity is None else self.log_complexity
        return dict(zip(Chunk._fields, (*self[:5], supplied), strict=True))

    def map(self, formula: Callable[[Chunk], object], dtype: DTypeLike = np.float64) -> Real:
        """Apply `formula` a chunk at a time, with NumPy's warnings off. Scalars give a number."""
        return arguments.broadcast_map(lambda *x: formula(Chunk(*x)), dtype, **self.numbers())


def checked_problem(
    risk: object, kl: object, m: object, N: object, delta: object, log_complexity: object,
    side: Side, on: Part, table: Table | None, expect: object,
) -> Problem:  # fmt: skip
    arguments.check_choice("side", side, arguments.SIDES)
    arguments.check_choice("on", on, arguments.PARTS)
    labelled, total = arguments.check_sizes(m, N, on=on)
    problem = Problem(
        arguments.check_probability("risk", risk), arguments.check_kl(kl), labelled, total,
        arguments.check_delta(delta),
        None if log_complexity is None else check_log_complexity(log_complexity),
        side, on, table, None if expect is None else check_guess(expect),
    )  # fmt: skip
    if not problem.is_scalar():
        arguments.refuse_misaligned(
            risk=risk, kl=kl, m=m, N=N, delta=delta, log_complexity=log_complexity
        )
    return problem


def check_log_complexity(value: object) -> Real:
    return arguments.check_range("log_complexity", value, 0.0, math.inf, "at least 0")


def check_guess(expect: object) -> Guess:
    pair: tuple[object, ...] | NDArray[np.generic]
    if type(expect) is tuple and len(expect) == 2 and set(map(type, expect)) <= {float, int}:
        pair = expect  # plain numbers need no array
    elif (pair := arguments.as_numbers("expect", expect)).shape != (2,):
        raise ValueError(f"expect must be one pair (risk, kl); got {expect!r:.80}")
    risk = arguments.check_probability("the risk in expect", pair[0])
    kl = arguments.check_range("the kl in expect", pair[1], 0.0, 1e300, "finite and at least 0")
    return float(risk), float(kl)
