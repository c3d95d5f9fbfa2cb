"""What a bound is asked about, checked in one place, and what every method of bounding has."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Literal, NamedTuple, TypedDict, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import arguments
from .inversion import ARRAY, SCALAR, Operations
from .table import Table
from .types import Floats, Part, Real, Side

OwnFunction = Callable[..., object]
Divergence = (
    Literal["auto", "dstar", "kl", "best", "mixture", "quadratic", "variation", "triangular"]
    | OwnFunction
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
        given = {name: getattr(self, name) for name in Chunk._fields}
        return given | {"log_complexity": supplied}

    def map(self, formula: Callable[[Chunk], object], dtype: DTypeLike = np.float64) -> Real:
        """Apply `formula` a chunk at a time, with NumPy's warnings off. Scalars give a number."""
        return arguments.broadcast_map(lambda *x: formula(Chunk(*x)), dtype, **self.numbers())

    def evaluate(
        self,
        formula: Callable[[Operations, Problem | Chunk], object],
        dtype: DTypeLike = np.float64,
        chunk_size: int = arguments.CHUNK,
    ) -> Real:
        """Apply `formula` to floats if there is one entry, and otherwise a chunk at a time."""
        if self.is_scalar():
            return cast(Real, formula(SCALAR, self))
        numbers = self.risk, self.kl, self.m, self.N, self.delta, self.log_complexity
        if lone := arguments.lone_entries(*numbers):
            risk, kl, m, N, delta, log_T = lone
            one = Problem(float(risk), float(kl), int(m), int(N), float(delta), log_T)
            return arguments.shaped_like(formula(SCALAR, one), *numbers)
        return arguments.broadcast_map(
            lambda *x: formula(ARRAY, Chunk(*x)), dtype, chunk_size, **self.numbers()
        )


def checked_problem(
    *,
    risk: object,
    kl: object,
    m: object,
    N: object,
    delta: object,
    side: Side = "upper",
    on: Part = "full",
    log_complexity: object = None,
    table: Table | None = None,
    expect: object = None,
) -> Problem:
    arguments.check_choice("side", side, arguments.SIDES)
    arguments.check_choice("on", on, arguments.PARTS)
    labelled, total = arguments.check_sizes(m, N, on=on)
    problem = Problem(
        risk=arguments.check_probability("risk", risk),
        kl=arguments.check_kl(kl),
        m=labelled,
        N=total,
        delta=arguments.check_delta(delta),
        log_complexity=None if log_complexity is None else check_log_complexity(log_complexity),
        side=side,
        on=on,
        table=table,
        expect=None if expect is None else check_guess(expect),
    )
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


class Method:
    """A way to bound the Gibbs risk. docs/architecture.md says how to add one."""

    name: str  # what `divergence=` takes
    two_sided = False  # whether one delta gives both ends
    options: tuple[str, ...] = ()  # which of table, log_complexity and expect it takes

    def bound(self, problem: Problem) -> Real:
        """The end that `problem.side` names, rounded outwards. It must not fall as risk rises."""
        raise NotImplementedError

    def check(self, problem: Problem) -> None:
        """Raise if this method cannot answer."""
        if problem.log_complexity is None and problem.table is None and problem.expect is None:
            return
        if problem.table is not None and problem.log_complexity is not None:
            raise ValueError("give log_complexity or table, not both")
        for option in ("log_complexity", "table", "expect"):
            if getattr(problem, option) is not None and option not in self.options:
                raise ValueError(f"{option} cannot go with divergence={self.name!r}")
