"""Numbers in print, each rounded to its safe side."""

from __future__ import annotations

import decimal
from fractions import Fraction

from ..query.types import Ends

RELATION = {"upper": "at most", "lower": "at least", "both": "between"}
MOST_DIGITS = 15  # a float keeps this many


def format_rounded(value: float, *, up: bool, digits: int = 6) -> str:
    """Print `value` to `digits` significant digits, rounded up or down."""
    rounding = decimal.ROUND_CEILING if up else decimal.ROUND_FLOOR
    # Starting from the shortest repr lets a risk typed as 0.2 come back as 0.2.
    rounded = decimal.Context(digits, rounding).create_decimal(repr(float(value)))
    return f"{float(rounded):.{digits}g}"


def format_ends(lower: float, upper: float, side: Ends, digits: int) -> str:
    """What follows `RELATION[side]`."""
    low = format_rounded(lower, up=False, digits=digits)
    high = format_rounded(upper, up=True, digits=digits)
    return {"upper": high, "lower": low, "both": f"{low} and {high}"}[side]


def format_outwards(value: float | Fraction, spec: str, *, up: bool) -> str:
    """`format(value, spec)`, rounded up or down."""
    rounding = decimal.ROUND_CEILING if up else decimal.ROUND_FLOOR
    with decimal.localcontext(decimal.Context(17, rounding)):
        if isinstance(value, Fraction):
            return format(decimal.Decimal(value.numerator) / value.denominator, spec)
        return format(decimal.Decimal(repr(float(value))), spec)


def check_digits(digits: object) -> int:
    if type(digits) is not int or not 1 <= digits <= MOST_DIGITS:
        raise ValueError(
            f"digits must be a whole number from 1 to {MOST_DIGITS}; got {digits!r:.80}"
        )
    return digits


def confidence(delta: float) -> str:
    """1 - delta, printed and rounded down."""
    if delta < 1e-6:
        return f"1 - {delta!r}"
    context = decimal.Context(12, decimal.ROUND_FLOOR)
    return f"{context.subtract(1, decimal.Decimal(repr(delta))):f}"
