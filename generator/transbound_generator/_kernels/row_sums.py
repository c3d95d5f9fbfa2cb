"""Sums of weight(a) exp(m D(a/m, p)) over a, for any convex D, from few of their terms.

See docs/proofs/convex.md, "Sums for any convex D".
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from transbound_tables.pacbayes.own_divergence import ERROR, check_convex
from transbound_tables.query.rounding import PAD
from transbound_tables.query.types import Flags, Floats, Integers

LOG_UNIT = 2.0**-38  # of `log_factorials`

_NEGLIGIBLE = 2.0**-60
_ROUNDING = 2.0**-33
_HUGE = 1e300
_MOST_BLOCKS = 2**14  # handled at once, unless they are all of one row
_SERIES_BITS = 96


class Rows(Protocol):
    """Sums over a = first[row]..last[row], whose weights are log-concave in a."""

    m: int
    first: Integers
    last: Integers
    p: Floats

    def log_weight(self, row: Integers, a: Integers) -> Floats:
        """Rounded up, but for the error of `log_factorials`."""

    def log_ratio(self, row: Integers, a: Integers) -> Floats:
        """ln(weight(a + 1) / weight(a)), within 2^-40."""

    def exponent(self, row: Integers, a: Integers) -> Floats:
        """m D(a/m, p), rounded up."""


class _Blocks(NamedTuple):
    """The terms strictly between low and high, in order of row."""

    row: Integers
    low: Integers
    high: Integers
    low_exponent: Floats
    high_exponent: Floats

    def select(self, which: Flags | Integers | tuple[slice, None]) -> _Blocks:
        return _Blocks._make(column[which] for column in self)


def log_sums(rows: Rows, floor: float, whole_below: int) -> Floats:
    """The row sum: ln of each row's sum, or `floor` if that is more, before `round_up`.

    Blocks narrower than `whole_below` are summed term by term, and not halved further.
    One infinite term makes every result infinite.
    """
    row = np.arange(len(rows.first), dtype=np.int64)
    ends = [np.maximum(rows.exponent(row, a), -_HUGE) for a in (rows.first, rows.last)]
    if max(end.max() for end in ends) > _HUGE:
        return np.full(len(row), math.inf)
    # Each row's sum so far is exp(scale) * total.
    scale, total = np.full(len(row), floor), np.zeros(len(row))

    def add(row: Integers, log_terms: Floats) -> None:
        before = scale.copy()
        np.maximum.at(scale, row, log_terms)
        total[:] = total * np.exp(before - scale)
        total[:] += np.bincount(row, np.exp(log_terms - scale[row]), len(total))

    with np.errstate(over="ignore", under="ignore", divide="ignore"):
        add(row, rows.log_weight(row, rows.first) + ends[0])
        wide = np.flatnonzero(rows.last > rows.first)
        add(wide, rows.log_weight(wide, rows.last[wide]) + ends[1][wide])
        pending = [_Blocks(row, rows.first, rows.last, *ends).select(rows.last - rows.first > 1)]
        while pending:
            blocks = pending.pop()
            if len(blocks.row) > _MOST_BLOCKS and blocks.row[0] < blocks.row[-1]:
                early = blocks.row <= (blocks.row[0] + blocks.row[-1]) // 2
                pending += [blocks.select(early), blocks.select(~early)]
                continue
            middle = (blocks.low + blocks.high) >> 1
            log_weight = rows.log_weight(blocks.row, middle)
            bound = np.exp(_log_block_bound(rows, blocks, middle, log_weight) - scale[blocks.row])
            above_floor = total + np.bincount(blocks.row, bound, len(total)) > 1
            kept = np.flatnonzero(above_floor[blocks.row] & (bound > _NEGLIGIBLE))
            if not len(kept):
                continue
            blocks, middle = blocks.select(kept), middle[kept]
            if (blocks.high - blocks.low).max() < whole_below:
                add(blocks.row, _log_block_sums(rows, blocks))
            else:
                exponent = _checked_exponent(rows, blocks, middle)
                add(blocks.row, log_weight[kept] + exponent)
                pending.append(_halves(blocks, middle, exponent))
        sums: Floats = np.maximum(scale + np.log(total), floor)
    return sums


def round_up(log_sum: float) -> float:
    """Cover the negligible blocks, the error of `log_factorials` and the rounding of the sums."""
    return log_sum + _ROUNDING + abs(log_sum) * (PAD / 4)


def at_least_zero(log_complexity: float, symbol: str) -> float:
    """The bounds refuse a negative complexity, which takes D(0, 0) < 0 and D(1, 1) < 0."""
    if log_complexity < 0:
        warnings.warn(
            f"{symbol} is {log_complexity:.6g} for this divergence, and is raised to 0, which is "
            "safe but loose. Subtract D(0, 0) from D: that avoids the loss and changes no bound",
            stacklevel=2,
        )
    return max(log_complexity, 0.0)


def allow_for_error(exponent: Floats, size: int) -> Floats:
    """An upper bound on m D, from a value within ERROR * (size + m |D|) of it."""
    bound: Floats = exponent * (1 + np.sign(exponent) * (1.25 * ERROR)) + size * (1.0625 * ERROR)
    return bound


def _log_block_bound(rows: Rows, blocks: _Blocks, middle: Integers, log_weight: Floats) -> Floats:
    """The geometric block: a line lies above ln(weight), and a chord above D."""
    row, low, high, low_exponent, high_exponent = blocks
    width = (high - low).astype(np.float64)
    chord_slope = (high_exponent - low_exponent) / width
    slope = rows.log_ratio(row, middle) + chord_slope
    at_middle = log_weight + low_exponent + chord_slope * (middle - low)
    largest = at_middle + np.maximum(slope * (low + 1 - middle), slope * (high - 1 - middle))
    decay = -np.maximum(np.abs(slope), 2.0**-40)
    size = np.abs(log_weight) + np.abs(low_exponent) + np.abs(high_exponent)
    pad = width * 2.0**-36 + size * 2.0**-46
    bound: Floats = largest + np.log(np.expm1(decay * (width - 1)) / np.expm1(decay)) + pad
    return bound


def _log_block_sums(rows: Rows, blocks: _Blocks) -> Floats:
    steps = np.arange(1, (blocks.high - blocks.low).max(), dtype=np.int64)
    count, sums = _MOST_BLOCKS // len(steps), []
    for start in range(0, len(blocks.row), count):
        some = blocks.select(np.s_[start : start + count, None])
        a = np.minimum(some.low + steps, some.high - 1)
        log_terms = rows.log_weight(some.row, a) + _checked_exponent(rows, some, a)
        largest = log_terms.max(axis=1)
        terms = np.exp(log_terms - largest[:, None]) * (some.low + steps < some.high)
        sums.append(largest + np.log(terms.sum(axis=1)))
    return np.concatenate(sums)


def _checked_exponent(rows: Rows, blocks: _Blocks, a: Integers) -> Floats:
    exponent, m = np.maximum(rows.exponent(blocks.row, a), -_HUGE), rows.m
    check_convex(
        blocks.low_exponent / m,
        exponent / m,
        blocks.high_exponent / m,
        a / m,
        rows.p[blocks.row],
        (a - blocks.low) / (blocks.high - blocks.low),
    )
    return exponent


def _halves(blocks: _Blocks, middle: Integers, exponent: Floats) -> _Blocks:
    left = blocks._replace(high=middle, high_exponent=exponent)
    right = blocks._replace(low=middle, low_exponent=exponent)
    both = _Blocks(*(np.stack(pair, axis=1).ravel() for pair in zip(left, right, strict=True)))
    return both.select(np.flatnonzero(both.high - both.low > 1))


def log_factorials(largest: int) -> Integers:
    """ln n! for n = 0..largest, to the nearest LOG_UNIT, so that their differences are exact.

    In integers, from ln n - ln(n - 1) = 2 artanh(1 / (2n - 1)).
    """
    unit = int(LOG_UNIT * 2**_SERIES_BITS)
    table, log_n, log_factorial = [0, 0], 0, unit // 2
    for x in range(3, 2 * largest, 2):
        power, k = (2 << _SERIES_BITS) // x, 1
        while power:
            log_n += power // k
            power //= x * x
            k += 2
        log_factorial += log_n
        table.append(log_factorial // unit)
    return np.array(table, np.int64)


def named_divergence(name: str, difference: Floats, total: Floats, rest: Floats) -> Floats:
    """D from q - p, q + p and 2 - q - p, which the caller computes without cancellation."""
    formulas: dict[str, Callable[[], Floats]] = {
        "quadratic": lambda: 2 * difference * difference,
        "variation": lambda: 2 * np.abs(difference),
        "triangular": lambda: 2 * difference * difference / np.maximum(total * rest, 2.0**-400),
    }
    return formulas[name]()
