"""1 + r(0) + r(0) r(1) + ..., where r(j) = (a - j)(d - j) / ((b + j)(c + j)) and r(0) < 1.

All that follows a term is at most that term times the whole sum.
"""

from __future__ import annotations

import functools
import math

import numpy as np

from ..._numerics.types import Floats, Real
from .mass import EPSILON

_WIDEST = 2048  # terms of one sum in a block; times a cell, still exact as a float
_BLOCK = 32768  # terms of all sums in a block, which then stays in the processor's cache
_ROWS = 2048
_FEW = 4  # so few sums are quicker one by one
_STEPS = np.arange(4.0 * _WIDEST)


def falling_sum(a: Floats, b: Floats, c: Floats, d: Floats) -> tuple[Floats, Real]:
    """The sum, and its relative error from adding and from stopping."""
    if not isinstance(a, np.ndarray):
        return _one_sum(a, b, c, d)
    found = np.empty((2, len(a)))
    if len(a) <= _FEW:
        for i in range(len(a)):
            found[:, i] = _one_sum(a[i], b[i], c[i], d[i])
    else:
        cells, scratch = np.array([a, b, c, d]), np.empty((2, _BLOCK))
        # Sums of about one length go together, so that few terms are wasted.
        length = np.sqrt(np.minimum(a, d)).clip(max=255).astype(np.uint8)
        order = np.argsort(length, kind="stable")
        for start in range(0, len(a), _ROWS):
            part = order[start : start + _ROWS]
            found[0, part], found[1, part] = _many_sums(cells.take(part, 1), scratch)
    return found[0], found[1]


def _likely_length(a: float, b: float, c: float, d: float) -> int:
    return int(9 / math.sqrt(1 / (a + 1) + 1 / b + 1 / c + 1 / (d + 1))) + 8


def _one_sum(a: float, b: float, c: float, d: float) -> tuple[float, float]:
    j = _STEPS[: _likely_length(a, b, c, d)]
    total, term, done = 1.0, 1.0, 0
    while term > EPSILON:
        terms = (a - done - j) * (d - done - j) / ((b + done + j) * (c + done + j))
        terms[0] *= term
        np.multiply.accumulate(terms, out=terms)
        total, term, done = total + np.add.reduce(terms), terms[-1], done + len(j)
    return total, term + EPSILON * (len(j) + done // len(j))


def _many_sums(cells: Floats, scratch: Floats) -> Floats:
    found = np.empty((2, cells.shape[1]))
    rows = np.arange(cells.shape[1])
    total, term = np.ones((2, len(rows)))
    largest = cells.max(axis=1)
    longest = min(_likely_length(*largest), _WIDEST)
    # Small enough to tell neighbouring K apart, nearly always.
    negligible = max(EPSILON, 2.0**-8 / largest.sum())
    done = blocks = 0
    while len(rows):
        width = 1 << (min(_BLOCK // len(rows), longest).bit_length() - 1)
        block_sum, block_product = _block(cells, done, width, scratch)
        total, term = total + term * block_sum, term * block_product
        done, blocks = done + width, blocks + 1
        going = np.flatnonzero(term > negligible)
        if 4 * len(going) <= 3 * len(rows):  # dropping finished rows has its own cost
            found[0, rows], found[1, rows] = total, term + EPSILON * (blocks + 12)
            rows, total, term, cells = rows[going], total[going], term[going], cells.take(going, 1)
    return found


def _block(cells: Floats, first: int, width: int, scratch: Floats) -> tuple[Floats, Floats]:
    """r(first) + r(first) r(first + 1) + ... to `width` terms, and the last of them."""
    a, b, c, d = cells
    products, sums = scratch[:, : width * len(a)].reshape(2, width, -1)
    forward, backward = _powers(width)
    last = first + width - 1
    # Quadratics in j, by a matrix product since broadcasting is several times slower. Each is
    # expanded about its least value, so that nothing inexact cancels.
    np.matmul(backward, _coefficients(a - last, d - last), out=products)
    np.matmul(forward, _coefficients(b + first, c + first), out=sums)
    # Past a sum's last term, a product of more than 32 ratios could overflow.
    if width > 32 and min(a.min(), d.min()) < last:
        np.maximum(products, 0, out=products)
    products /= sums
    width //= 2
    products[width:] *= products[:width]
    sums, products = np.add(products[:width], products[width:], out=sums[:width]), products[width:]
    while width := width // 2:  # join each run of terms to the next
        sums[width:] *= products[:width]
        sums[:width] += sums[width:]
        products[:width] *= products[width:]
        sums, products = sums[:width], products[:width]
    return sums[0], products[0]


def _coefficients(p: Floats, q: Floats) -> Floats:
    rows = np.empty((3, len(p)))
    np.multiply(p, q, out=rows[0])
    np.add(p, q, out=rows[1])
    rows[2] = 1
    return rows


@functools.cache
def _powers(width: int) -> tuple[Floats, Floats]:
    """Rows (1, j, j^2) for j counted from either end, with neighbouring runs half a block apart."""
    j = np.zeros(1)
    while len(j) < width:
        j = np.concatenate([2 * j, 2 * j + 1])
    return np.vander(j, 3, increasing=True), np.vander(width - 1 - j, 3, increasing=True)
