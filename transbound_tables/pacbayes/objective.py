"""A bound as a training objective, which keeps its slopes where the bound is trivial.

Draw the line from (risk, KL) to the easiest point, at which KL is 0 and the risk is 0 (1 for the
lower side). If the bound is informative only on the fraction t of that line, the objective lies
1/t - 1 beyond it. That is continuous, and grows linearly along every such line.
"""

from __future__ import annotations

from typing import Any, Protocol

import numpy as np

from ..query.problem import Chunk, Method, Problem
from ..query.rounding import LEAST_NORMAL
from ..query.types import Flags, Floats, Integers, Real, Side
from .bisection import bisect
from .certain import is_trivial
from .gradient import gradient_of, slopes

_LARGEST_KL = 1e290  # keeps 1/t finite
_LEAST_SINGLE = 2.0**-126  # narrowing to single precision may flush anything smaller to 0


def objective(method: Method, problem: Problem) -> tuple[Real, Real, Real]:
    """The value, which is never inside the bound, and its slopes in the risk and in KL."""
    gradient = gradient_of(method, problem)
    if problem.is_scalar() and _is_ordinary(gradient.bound, problem):
        return gradient
    found = np.array(gradient, np.float64)
    trivial = np.asarray(
        is_trivial(found[0], problem.risk, problem.m, problem.N, problem.side, problem.on)
    )
    if trivial.any():
        x = Chunk(
            *(
                np.broadcast_to(v, trivial.shape)[trivial] * np.float64(1)
                for v in problem.numbers().values()
            )
        )
        with np.errstate(all="ignore"):
            found[:, trivial] += _excess(method, problem, x)
    if problem.side == "upper":
        found[0] = np.where(found[0] > 0, np.maximum(found[0], _LEAST_SINGLE), 0.0)
    return found[0, ...], found[1, ...], found[2, ...]


def _is_ordinary(bound: Real, x: Problem) -> bool:
    """Far from both 0 and the certain limit, as in most steps of training. It takes floats."""
    ahead = 1 - x.risk if x.side == "upper" else x.risk
    room = ahead * (x.N - x.m) / x.N if x.on == "full" else ahead
    return bool(bound >= _LEAST_SINGLE and np.abs(bound - x.risk) < 0.999 * room - 1e-12)


class Precision(Protocol):
    """The `finfo` of a framework's dtype."""

    eps: float
    tiny: float


def narrowed(value: Real, precision: Precision, side: Side) -> Real:
    """Round outwards to a narrower float, which then holds the result exactly, or overflows."""
    eps = float(precision.eps)
    least = max(eps * float(precision.tiny), LEAST_NORMAL)  # a thread may flush subnormals
    # Powers of two, so that the quotient and the product are exact.
    spacing = np.maximum(np.ldexp(eps / 2, np.frexp(value)[1]), least)
    rounded: Real = (np.ceil if side == "upper" else np.floor)(value / spacing) * spacing
    return rounded


def _excess(method: Method, problem: Problem, x: Chunk) -> Floats:
    sign, easiest = (1, 0.0) if problem.side == "upper" else (-1, 1.0)
    distance, kl = x.risk - easiest, np.clip(x.kl, 0.0, _LARGEST_KL)

    def at(t: Floats) -> Problem:
        """On the unlabelled part, the limit does not move with the risk."""
        numbers: dict[str, Any] = x._replace(risk=easiest + t * distance, kl=t * kl)._asdict()
        if len(t) == 1:  # scalars are several times quicker
            numbers = {name: column.item() for name, column in numbers.items()}
            numbers |= {"m": int(x.m[0]), "N": int(x.N[0])}
        if problem.log_complexity is None:
            del numbers["log_complexity"]
        return problem._replace(**numbers, on="unlabeled")

    def trivial_at(bits: Integers, active: Flags) -> Flags:
        one = at(bits.view(np.float64))
        trivial = is_trivial(method.bound(one), one.risk, one.m, one.N, one.side, one.on)
        return np.atleast_1d(trivial)[active]

    # Non-negative floats are ordered as their bits are.
    start, stop = np.zeros(len(kl), np.int64), np.ones(len(kl)).view(np.int64)
    t = bisect(trivial_at, start, stop)[0].view(np.float64)
    in_risk, in_kl = np.atleast_1d(*slopes(method, at(t)))
    along = sign * t * (distance * in_risk + kl * in_kl)
    beyond = np.array([sign * (1 / t - 1), in_risk / along, in_kl / along])
    # With so few labels that nothing is informative, there is nothing to join up with.
    plain = np.array([distance + sign * kl / x.m, np.ones_like(kl), sign / x.m])
    return np.where((t > 0) & (along > 0), beyond, plain)
