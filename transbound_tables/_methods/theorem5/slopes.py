"""Derivatives of a tabulated bound, by implicit differentiation of m D(q, p) = budget."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ..._numerics.inversion import ARRAY, Operations, rooms
from ..._numerics.types import Real
from ..problem import Chunk, Problem
from .curve import Curve


def slopes(
    curves: Sequence[Curve],
    budget: Callable[[Operations, Curve, Problem, Chunk], Real],
    problem: Problem,
) -> tuple[Real, Real]:
    sign = 1 if problem.side == "upper" else -1

    def both(x: Chunk) -> object:
        behind, ahead = rooms(ARRAY, x.risk, problem.side)
        # With m = N nothing is unlabelled: any N > m serves, as the last line multiplies by 0.
        N = x.N + (x.m == x.N)
        tightest, result = np.full_like(x.risk, np.inf), np.zeros(len(N), complex)
        for curve in curves:
            nats = budget(ARRAY, curve, problem, x)
            y = curve.gap(ARRAY, behind, ahead, nats, x.m, N, "unlabeled")
            in_risk, in_kl = curve.slopes(behind, ahead, y, x.m, N)
            free = y < ahead
            found = np.where(free, in_risk, 0.0) + 1j * np.where(free, sign * in_kl, 0.0)
            result, tightest = np.where(y < tightest, found, result), np.minimum(y, tightest)
        return x.m / x.N + (x.N - x.m) / x.N * result if problem.on == "full" else result

    # One complex number carries both slopes through `map`.
    packed = problem.map(both, complex)
    return packed.real, packed.imag
