"""T for the divergence dstar, from its single sum. See docs/proofs/dstar.md."""

from __future__ import annotations

import math

from .compile import compiled, g, g_large

# A block lies this many half-widths from either end of the sum. With _LEAST_HALF_WIDTH, that
# keeps every argument of g in a block at 64 or more, where its series holds.
_CLEARANCE = 16
_LEAST_HALF_WIDTH = 4
_ROUNDING = 2.0**-35
# The most that the result exceeds ln T: the Lobatto bound's excess, the rounding and its pad.
EXCESS = 2e-10


@compiled
def lobatto_rule(h: int) -> tuple[float, float, float, float]:
    """The inner node, and the weights of 0, of the inner nodes and of -h and h."""
    square = 1.0 * h * h
    inner, outer = 3 * square - 5, 4 * square + 5
    return (
        math.sqrt(inner / 7),
        2 * (4 * square - 1) * (4 * square - 9) / (15 * h * inner),
        49 * h * (square - 1) * (4 * square - 1) / (30 * inner * outer),
        (h + 1.0) * (h + 2.0) * (2.0 * h + 1) * (2.0 * h + 3) / (10 * h * outer),
    )


@compiled
def _term_near(j: int, offset: float, s: int, l: int) -> float:
    first = g_large(j + offset)
    return first * first * g_large((s - j) - offset) * g_large((l - j) - offset)


@compiled
def block_sum(centre: int, h: int, s: int, l: int) -> float:
    """The Lobatto bound: at least the sum of the terms from centre - h to centre + h."""
    node, centre_weight, node_weight, end_weight = lobatto_rule(h)
    nodes = _term_near(centre, node, s, l) + _term_near(centre, -node, s, l)
    ends = _term_near(centre, 1.0 * h, s, l) + _term_near(centre, -1.0 * h, s, l)
    return centre_weight * _term_near(centre, 0.0, s, l) + node_weight * nodes + end_weight * ends


@compiled
def log_complexity(s: int, l: int) -> float:
    """The single sum: an upper bound on ln T_dstar, with s = min(m, u) and l = max(m, u)."""
    if s == 0:
        return 0.0
    total = 0.0
    j = 0 * s  # an int64, not a literal, so that numba compiles each callee once
    while j <= s:
        h = min(j // _CLEARANCE, (s - j) // (_CLEARANCE + 2))
        if h < _LEAST_HALF_WIDTH:
            total += g(j) * g(j) * g(s - j) * g(l - j)
            j += 1
        else:
            total += block_sum(j + h, h, s, l)
            j += 2 * h + 1
    scale = g(s) * g(l)
    return math.log(total * g(s + l) / (scale * scale)) + _ROUNDING
