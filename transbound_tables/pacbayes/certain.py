"""What holds whatever the unlabelled examples are, and what it costs to share delta."""

from __future__ import annotations

import numpy as np

from ..query.inversion import ARRAY, move, rooms
from ..query.theorem5 import clip_gap
from ..query.types import Flags, Floats, Part, Real, Side


def unlabeled_share(m: Real, N: Real) -> Floats:
    """gamma = (N - m) / N, which is 1 for an infinite N."""
    return np.where(np.isinf(N), 1.0, (N - m) / N)


def certain_limit(q: Real, gamma: Real, side: Side, on: Part) -> Real:
    """The end that holds whatever the unlabelled examples are, rounded outwards."""
    return move(ARRAY, q, clip_gap(ARRAY, np.inf, rooms(ARRAY, q, side)[1], gamma, on), side)


def is_trivial(bound: Real, q: Real, m: Real, N: Real, side: Side, on: Part) -> bool | Flags:
    """Whether `bound` is the certain limit, to the precision of a bound. With m = N it is exact."""
    with np.errstate(all="ignore"):
        q, m, N = (np.asarray(value, np.float64) for value in (q, m, N))
        limit = certain_limit(q, unlabeled_share(m, N), side, on)
        short = limit - bound if side == "upper" else bound - limit
        trivial = np.asarray((m < N) & (short <= 1e-9 * abs(limit - q)))
    return trivial if trivial.ndim else bool(trivial)


def half(delta: Real) -> Real:
    """delta / 2, never rounded up, as a subnormal's half can be."""
    with np.errstate(under="ignore"):
        share = np.minimum(delta / 2, delta - delta / 2)
    if not np.all(share > 0):
        raise ValueError(f"delta is too small to be split; got {np.min(delta)}")
    return share if share.ndim else float(share)
