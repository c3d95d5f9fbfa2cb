"""Checking that the labelled rows are the ones that a seed draws."""

from __future__ import annotations

import numpy as np

from ..._numerics.types import Array, Flags
from ..sampling import draw_sample


def check_drawn(N: int, rows: Array, trained: Flags, seed: int) -> None:
    """`rows` are distinct, in any order. `trained` marks those that the classifier has seen."""
    held_out, used = rows[~trained], np.sort(rows[trained])
    drawn = draw_sample(N, len(rows), seed=seed)
    strangers = np.setdiff1d(rows, drawn)
    if not len(strangers) and np.array_equal(np.sort(drawn[: len(used)]), used):
        return
    if len(used) and np.isin(held_out, _drawn_from_rest(N, used, len(held_out), seed)).all():
        return
    if not len(strangers):
        raise ValueError(
            f"trained_on must be the first {len(used)} rows that seed {seed} draws: after a split "
            "by file order, class or difficulty, the other labelled rows are no uniform sample"
        )
    other_design = ""
    if len(used):
        other_design = "; nor are those outside trained_on its sample of the rest of the pool"
    raise ValueError(
        f"the labelled rows are not the first {len(rows)} that seed {seed} draws from {N}: row "
        f"{drawn[~np.isin(drawn, rows)][0]} (counted from 0) is drawn but not labelled, and row "
        f"{strangers[0]} is labelled but not drawn{other_design}"
    )


def _drawn_from_rest(N: int, used: Array, m: int, seed: int) -> Array:
    """`np.delete(np.arange(N), used)[draw_sample(...)]`, without an array of N."""
    places = draw_sample(N - len(used), m, seed=seed)
    return places + np.searchsorted(used - np.arange(len(used)), places, side="right")
