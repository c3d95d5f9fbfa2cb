"""T for dstar at any size: its sum at K = min(m, u), between Gauss's rule and Lobatto's.

The terms f(j) = g(j)^2 g(s - j) g(l - j) have positive derivatives of every even order. So on a
block of whole numbers, Gauss's rule is at most their sum and Lobatto's is at least their sum.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator
from typing import TypeVar, cast

import flint
import numpy as np

from .oracle_terms import Enclosure, Floats, enclose_log, g, g_ball

Value = TypeVar("Value", Floats, flint.arb)

_FLOAT_ORDER = 9
_FLOAT_ERROR = 2.0**-44


def enclose_dstar(m: int, N: int) -> Enclosure:
    """Bounds on ln T, for 0 < m < N."""
    s, l = sorted((m, N - m))
    totals = np.zeros(2)
    for count, mirrored in _halves(s):
        blocks = list(_blocks(count, _FLOAT_ORDER))
        rules = [_float_rules(size) for _, size in blocks]
        x, lower, upper = np.concatenate(rules, axis=1)
        x += np.repeat([start for start, _ in blocks], [rule.shape[1] for rule in rules])
        values = _term(g, x, s, l, mirrored)
        totals += [math.fsum((weights * values).tolist()) for weights in (lower, upper)]
    g_N, g_s, g_l = g([N, s, l])
    low, high = totals * (g_N / (g_s * g_l) ** 2)
    return enclose_log(low * (1 - _FLOAT_ERROR), high * (1 + _FLOAT_ERROR))


def dstar_ball(m: int, N: int) -> flint.arb:
    """A ball that holds T. It shrinks as the working precision rises."""
    s, l = sorted((m, N - m))
    order = flint.ctx.prec // 8
    low, high = (
        sum(
            weight * _term(g_ball, start + x, s, l, mirrored)
            for count, mirrored in _halves(s)
            for start, size in _blocks(count, order)
            for x, weight in _rule(size, order, lobatto, flint.ctx.prec)
        )
        * g_ball(N)
        / (g_ball(s) * g_ball(l)) ** 2
        for lobatto in (False, True)
    )
    return low.union(high)


def _halves(s: int) -> tuple[tuple[int, bool], ...]:
    """Counting each half of 0..s from its own end keeps s - j and l - j free of cancellation."""
    return (s // 2 + 1, False), (s - s // 2, True)


def _term(g: Callable[[Value], Value], x: Value, s: int, l: int, mirrored: bool) -> Value:
    if mirrored:
        return g(s - x) ** 2 * g(x) * g((l - s) + x)
    return g(x) ** 2 * g(s - x) * g(l - x)


def _blocks(count: int, order: int) -> Iterator[tuple[int, int]]:
    """Split range(count) into (start, size); a long block is no longer than its distance from 0."""
    start, short = 0, _longest_plain_block(order)
    while start < count:
        size = min(max(start, short), count - start)
        if size > short:
            size = 1 << size.bit_length() - 1  # few sizes, so that their rules can be cached
        yield start, size
        start += size


def _longest_plain_block(order: int) -> int:
    return 4 * order


@functools.cache
def _rule(size: int, order: int, lobatto: bool, bits: int) -> list[tuple[flint.arb, flint.arb]]:
    """Nodes and weights, as balls, that sum polynomials below degree 2 order over range(size)."""
    if size <= _longest_plain_block(order):
        return [(flint.arb(x), flint.arb(1)) for x in range(size)]
    # Chebyshev's discrete polynomials: p[k+1] = (x - centre) p[k] - b[k] p[k-1].
    centre = flint.fmpq(size - 1, 2)
    polynomials = [flint.fmpq_poly([1]), flint.fmpq_poly([-centre, 1])]
    norms = [flint.fmpq(size)]
    for k in range(1, order + lobatto):
        b = flint.fmpq(k * k * (size * size - k * k), 4 * (4 * k * k - 1))
        if k == order:  # Lobatto's last step puts a root on each end
            b = -centre * polynomials[k](0) / polynomials[k - 1](0)
        polynomials.append(polynomials[1] * polynomials[k] - b * polynomials[k - 1])
        norms.append(norms[-1] * b)
    christoffel = sum(p * p / norm for p, norm in zip(polynomials, norms, strict=False))
    with flint.ctx.workprec(2 * bits):
        roots = cast("list[tuple[flint.acb, int]]", polynomials[-1].numer().complex_roots())
        nodes = [root.real for root, _multiplicity in roots]
        return [(x, 1 / flint.arb_poly(christoffel)(x)) for x in nodes]


@functools.cache
def _float_rules(size: int) -> Floats:
    """Rows: the nodes of both rules, Gauss's weights, Lobatto's weights."""
    gauss, lobatto = (_rule(size, _FLOAT_ORDER, kind, 128) for kind in (False, True))
    if size <= _longest_plain_block(_FLOAT_ORDER):
        return np.array([(x, 1, 1) for x in range(size)], np.float64).T
    columns = [(x, weight, 0) for x, weight in gauss] + [(x, 0, weight) for x, weight in lobatto]
    return np.array([[float(entry) for entry in column] for column in columns]).T
