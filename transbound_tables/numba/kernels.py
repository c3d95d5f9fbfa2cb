# mypy: allow-untyped-calls, allow-untyped-decorators
"""Theorem 5 and the inversion of query/, on a block of entries at a time.

Each step is a loop without branches, which the compiler turns into vector instructions. A scalar
is a block of one. docs/proofs/compiled.md says why the proofs of query/ carry over.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import extending, from_dtype

from ..query import theorem5
from ..query.arguments import KL_ROUNDING, LARGEST_N
from ..query.inversion import (
    _BISECTIONS,
    _DITHERS,
    _LEAST_MOVE,
    _LEAST_ROOM,
    _NEAR_END,
    _UNCHECKED_STEPS,
    ABSOLUTE_ERROR,
    RELATIVE_ERROR,
    _dstar_equation,
    _enclose,
    _guess,
    _halley,
    _kl_equation,
    _within_range,
)
from ..query.rounding import NUDGE_DOWN, NUDGE_UP, PAD, UP
from ..query.theorem5 import auto_uses_kl, budget, is_of_kl
from ..query.types import Floats
from . import operations
from .lookup import DSTAR, KL, look_up
from .operations import bits, inlined, jitable, maximum, minimum, share

ops: Any = operations
share(auto_uses_kl, budget, is_of_kl, _within_range, _guess, _enclose)
share(_dstar_equation, _kl_equation, _halley)

DIVERGENCES = ("dstar", "kl", "auto", "best")
AUTO, BEST = map(DIVERGENCES.index, ("auto", "best"))
_COST_OF_BEST = theorem5.BEST.cost

SIZE = 144  # a block stays in the first cache, and no two columns are a multiple of 4 KB apart
RISK, KL_TERM, M, N, DELTA, LOG_T = range(_COLUMNS := 6)
# Indices are unsigned, so that no loop has to allow for negative ones.
_BLOCK = np.dtype(
    [
        # The arguments, and the answers.
        ("given", "f8", (_COLUMNS, SIZE)),
        ("result", "f8", SIZE),
        # The entries that one divergence serves: their rows above, their arguments, their gaps.
        ("row", "u4", SIZE),
        ("served", "f8", (_COLUMNS, SIZE)),
        ("gap", "f8", SIZE),
        # Those of them that are not yet tight: their places above, and their equations.
        ("place", "u4", SIZE),
        *((name, "f8", SIZE) for name in ("behind", "ahead", "budget", "beta", "gamma")),
        *((name, "f8", SIZE) for name in ("y", "low", "high")),
        # A lookup's cells.
        ("corner", "u4", SIZE),
        ("fx", "f8", SIZE),
        ("fy", "f8", SIZE),
    ]
)
Block = Any  # a record: at its fixed offsets, the compiler can see that columns do not overlap


def new_block() -> Block:
    return np.zeros(1, _BLOCK).view(np.recarray)[0]


@extending.lower_builtin(new_block)
def _on_the_stack(context: Any, builder: Any, signature: Any, _: object) -> object:
    with builder.goto_entry_block():
        memory = builder.alloca(context.get_data_type(signature.return_type))
    memory.align = 32
    return memory


extending.type_callable(new_block)(lambda _: lambda: from_dtype(_BLOCK))


# The three kernels fill b.result[:count] from b.given, and say whether every argument was valid.


@jitable
def lookups(b: Block, count: int, table: Floats, divergence: int) -> bool:
    m, total = b.given[0], b.given[1]
    valid = True
    for i in range(count):
        valid &= _are_sizes(m[i], total[i], False)
    if valid:
        look_up(b, table, divergence, m, total, b.result, count)
    return valid


@jitable
def inverses(b: Block, count: int, lower: bool) -> bool:
    q, epsilon = b.given[0], b.given[1]
    valid = True
    for i in range(count):
        valid &= _are_risk_and_kl(q[i], epsilon[i])
        _pose_kl(b, i, q[i], epsilon[i], lower)
    if valid:
        _solve_kl(b, count)
        for i in range(count):
            # By its bits, since a thread may take a subnormal epsilon for 0.
            b.result[i] = _move(q[i], b.gap[i] if bits(epsilon[i]) > 0 else 0.0, lower)
    return valid


@jitable
def bounds(
    b: Block, count: int, table: Floats, choice: int, lower: bool, unlabeled: bool, has_T: bool
) -> bool:
    x = b.given
    valid = True
    for i in range(count):
        valid &= _are_risk_and_kl(x[RISK, i], x[KL_TERM, i])
        valid &= _are_sizes(x[M, i], x[N, i], unlabeled)
        valid &= (x[DELTA, i] > 0) & (x[DELTA, i] < 1) & (x[LOG_T, i] >= 0)
        b.result[i] = math.inf  # the least gap so far
    if valid and has_T and choice == AUTO:
        for i in range(count):
            valid &= not is_of_kl(ops, x[LOG_T, i], x[M, i], x[N, i])
    if not valid:
        return False
    for divergence in (DSTAR, KL):
        served = _select(b, count, DSTAR if has_T and choice == AUTO else choice, divergence)
        if not served:
            continue
        if not has_T:
            look_up(b, table, divergence, b.served[M], b.served[N], b.served[LOG_T], served)
        cost = _COST_OF_BEST if choice == BEST else 0.0
        if divergence == DSTAR:
            _gaps_by_dstar(b, served, cost, lower, unlabeled)
        else:
            _gaps_by_kl(b, served, cost, lower, unlabeled)
        for i in range(served):
            b.result[b.row[i]] = minimum(b.result[b.row[i]], b.gap[i])
    for i in range(count):
        b.result[i] = _move(x[RISK, i], b.result[i], lower)
    return True


@inlined
def _are_risk_and_kl(risk: float, kl: float) -> bool:
    return (risk >= 0) & (risk <= 1) & (kl >= -KL_ROUNDING)


@inlined
def _are_sizes(m: float, N: float, unlabeled: bool) -> bool:
    whole: bool = (np.floor(m) == m) & (np.floor(N) == N)
    return whole & (m >= 1) & (m + unlabeled <= N) & (N <= LARGEST_N)


@inlined
def _select(b: Block, count: int, choice: int, divergence: int) -> int:
    """Copy the entries that `divergence` serves to b.served, and count them."""
    if choice < AUTO and choice != divergence:
        return 0
    served = 0
    for i in range(count):
        b.row[served] = i
        uses_kl = auto_uses_kl(b.given[M, i], b.given[N, i])
        served += (choice != AUTO) | (uses_kl == (divergence == KL))
    for i in range(served):
        for column in range(_COLUMNS):
            b.served[column, i] = b.given[column, b.row[i]]
    return served


@inlined
def _gaps_by_dstar(b: Block, count: int, cost: float, lower: bool, unlabeled: bool) -> None:
    x = b.served
    for i in range(count):
        nats = budget(ops, x[KL_TERM, i], x[LOG_T, i] + cost, x[DELTA, i])
        # With m = N the factor below makes the gap 0; any other N keeps the equation finite.
        m, total = x[M, i], x[N, i] + (x[M, i] == x[N, i])
        behind, ahead = _rooms(x[RISK, i], lower)
        beta, gamma = m / total, (total - m) / total
        scaled = _within_range(ops, nats / (m * gamma) * UP)
        b.behind[i], b.ahead[i], b.budget[i] = behind, ahead, scaled
        b.beta[i], b.gamma[i] = beta, gamma
        b.y[i], b.high[i] = _guess(ops, (1 + gamma) / 3, behind, ahead, scaled), ahead
    _solve_dstar(b, count)
    if not unlabeled:
        for i in range(count):
            b.gap[i] = b.gap[i] * ((x[N, i] - x[M, i]) / x[N, i]) * NUDGE_UP


@inlined
def _gaps_by_kl(b: Block, count: int, cost: float, lower: bool, unlabeled: bool) -> None:
    x = b.served
    for i in range(count):
        nats = budget(ops, x[KL_TERM, i], x[LOG_T, i] + cost, x[DELTA, i])
        _pose_kl(b, i, x[RISK, i], nats / x[M, i] * NUDGE_UP, lower)
    _solve_kl(b, count)
    for i in range(count):
        ahead, gamma = _rooms(x[RISK, i], lower)[1], (x[N, i] - x[M, i]) / x[N, i]
        if unlabeled:
            b.gap[i] = minimum(b.gap[i] / gamma * NUDGE_UP, ahead)
        else:
            b.gap[i] = minimum(b.gap[i], ahead * gamma * NUDGE_UP)


@inlined
def _pose_kl(b: Block, i: int, q: float, epsilon: float, lower: bool) -> None:
    behind, ahead = _rooms(q, lower)
    b.behind[i], b.ahead[i], b.budget[i] = behind, ahead, _within_range(ops, epsilon)
    b.y[i] = _guess(ops, 2 / 3, behind, ahead, b.budget[i])
    b.high[i] = minimum(b.y[i], ahead)


@inlined
def _rooms(q: float, lower: bool) -> tuple[float, float]:
    below, above = maximum(q, _LEAST_ROOM), maximum((1 - q) * NUDGE_UP, _LEAST_ROOM)
    return (above if lower else below), (below if lower else above)


@inlined
def _move(q: float, gap: float, lower: bool) -> float:
    down, up = maximum((q - gap) * NUDGE_DOWN, 0.0), minimum((q + gap) * NUDGE_UP, 1.0)
    moved = down if lower else up
    return moved if gap > 0 else q  # q itself, since arithmetic may flush it


def _solver(step: Callable[[Block, int, float], Any]) -> Callable[[Block, int], None]:
    @jitable
    def solve(b: Block, count: int) -> None:
        """Fill b.gap, from the equations, the proposals b.y and the upper limits b.high."""
        for _ in range(_UNCHECKED_STEPS):
            for i in range(count):
                b.y[i] = step(b, i, _clipped(b.y[i], b.ahead[i]))[2]
        for i in range(count):
            b.place[i], b.low[i] = i, 0.0
        for dither in _DITHERS:
            for i in range(count):
                y = _clipped(b.y[i] * dither, b.ahead[i])
                gain, loss, b.y[i] = step(b, i, y)
                below, above = _enclose(ops, y, gain, loss, b.budget[i])
                b.low[i], b.high[i] = maximum(b.low[i], below), minimum(b.high[i], above)
            count = _keep_loose(b, count)
            if not count:
                return
        for i in range(count):
            inside, outside = 0.0, b.ahead[i]
            for _ in range(_BISECTIONS):
                y = minimum((inside + outside) / 2, b.ahead[i] * _NEAR_END)
                gain, loss = step(b, i, y)[:2]
                surely_over = gain - loss - (gain + loss) * PAD >= b.budget[i] * UP
                inside, outside = (inside, y) if surely_over else (y, outside)
            b.gap[b.place[i]] = minimum(b.high[i], outside)

    return solve


@inlined
def _clipped(y: float, ahead: float) -> Any:
    return minimum(maximum(y, _LEAST_MOVE), ahead * _NEAR_END)


@inlined
def _keep_loose(b: Block, count: int) -> int:
    """Record each upper limit, move the entries that are not yet tight to the front, count them."""
    kept = 0
    for i in range(count):
        low, high = b.low[i], b.high[i]
        b.gap[b.place[i]] = high
        if not high - low <= high * (RELATIVE_ERROR / 2) + b.behind[i] * (ABSOLUTE_ERROR / 4):
            b.place[kept], b.y[kept], b.low[kept], b.high[kept] = b.place[i], b.y[i], low, high
            b.behind[kept], b.ahead[kept], b.budget[kept] = b.behind[i], b.ahead[i], b.budget[i]
            b.beta[kept], b.gamma[kept] = b.beta[i], b.gamma[i]
            kept += 1
    return kept


@inlined
def _kl_step(b: Block, i: int, y: float) -> object:
    return _kl_equation(ops, y, b.behind[i], b.ahead[i], b.budget[i])


@inlined
def _dstar_step(b: Block, i: int, y: float) -> object:
    return _dstar_equation(ops, y, b.behind[i], b.ahead[i], b.budget[i], b.beta[i], b.gamma[i])


_solve_kl, _solve_dstar = _solver(_kl_step), _solver(_dstar_step)
