"""Directed rounding. docs/proofs/index.md, "Floating point", says what is assumed."""

from __future__ import annotations

# One more multiplication by these covers two roundings to nearest, and its own.
NUDGE_UP = 1 + 2.0**-51
NUDGE_DOWN = 1 - 2.0**-51

# These cover a short formula without cancellation: up to 30 roundings, a log counting as 8.
PAD = 2.0**-48
UP = 1 + PAD
DOWN = 1 - PAD

LEAST_NORMAL = 2.0**-1022


def flushes_subnormals() -> bool:
    """Whether this thread now takes smaller numbers for 0, as PyTorch and JAX can make it do."""
    return LEAST_NORMAL / 2 == 0


def format_rounded(value: float, *, up: bool, digits: int = 6) -> str:
    """Print `value` to `digits` significant digits, rounded up or down."""
    import decimal  # not at the top, to keep the first answer quick

    rounding = decimal.ROUND_CEILING if up else decimal.ROUND_FLOOR
    # Starting from the shortest repr lets a risk typed as 0.2 come back as 0.2.
    rounded = decimal.Context(digits, rounding).create_decimal(repr(float(value)))
    return f"{float(rounded):.{digits}g}"
