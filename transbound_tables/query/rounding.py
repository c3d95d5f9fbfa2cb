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
