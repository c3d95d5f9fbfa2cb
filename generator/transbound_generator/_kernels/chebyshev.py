"""Interpolation at the Chebyshev points cos(pi j / n), j = 0..n."""

from __future__ import annotations

import math

import numpy as np

from transbound_tables.query.types import Floats

from .compile import compiled

LARGEST_DEGREE = 40
LEBESGUE = 3.4  # errors at the points grow by at most 1 + (2 / pi) ln(n + 1)


@compiled
def points(degree: int) -> Floats:
    xs = np.empty(degree + 1)
    for j in range(degree + 1):
        xs[j] = math.cos(math.pi * j / degree)
    return xs


@compiled
def interpolate(xs: Floats, values: Floats) -> Floats:
    """The coefficients of T_0 to T_n, from the values at the points."""
    n = len(xs) - 1
    series = np.empty(n + 1)
    for k in range(n + 1):
        total, turn = values[0] / 2, 0
        for j in range(1, n + 1):
            turn += k if turn + k < 2 * n else k - 2 * n  # j k modulo 2 n
            total += values[j] * xs[min(turn, 2 * n - turn)] * (0.5 if j == n else 1.0)
        series[k] = total * (2 if 0 < k < n else 1) / n
    return series


@compiled
def evaluate(series: Floats, x: float) -> float:
    total, previous, current = 0.0, x, 1.0
    for coefficient in series:
        total += coefficient * current
        previous, current = current, 2 * x * current - previous
    return total


@compiled
def curvature(series: Floats) -> float:
    """At least the size of the second derivative on [-1, 1], where that of T_k peaks at 1."""
    total = 0.0
    for k in range(2, len(series)):
        total += abs(series[k]) * (k * k * (k * k - 1) / 3)
    return total
