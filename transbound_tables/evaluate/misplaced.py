"""Refusing labels that stand beside the wrong rows: slid by a cell, sorted, or miscounted.

A rival pairing must fit far better than the given one, and far better than chance allows in a
random order. docs/proofs/uniformity.md bounds the chance of a false alarm.
"""

from __future__ import annotations

import math

import numpy as np

from ..query.types import Array, Flags
from .classes import DOUBT, MISSING
from .columns import Coded
from .design import Design
from .sampling import check_drawn, draw_sample
from .uniformity import FALSE_ALARM, refuse_uneven

_STAKES = (0.3, 0.6, 0.9)
_RIVALS = 5
_FAR_BETTER = 5  # standard deviations of a sign test


def refuse_unsound(
    design: Design,
    rows: Array,
    predictions: Coded,
    labels: Array,
    groups: Coded | None,
    trained: Flags,
    anytime: bool,
) -> None:
    """Every test of a classifier's uniform sample, with one chance of a false alarm for all."""
    N, m, drawn = design.N, design.m, None
    chance = FALSE_ALARM / 3 / (m * (m + 1) if anytime else 1)
    if design.seed is None:
        parts = {"predicted class": predictions} | ({} if groups is None else {"group": groups})
        refuse_uneven(
            rows, N, parts=parts, trained=trained, shuffled=design.shuffled, chance=chance
        )
        _refuse_miscounted(rows[~trained], predictions.codes, labels[~trained], chance)
    else:
        drawn = draw_sample(N, m, seed=design.seed)
        if trained.any() or not np.array_equal(np.sort(rows), np.sort(drawn)):
            check_drawn(N, rows, trained, design.seed)
    predicted = predictions.codes[rows]
    refuse_misplaced(rows, predicted, labels, trained=trained, drawn=drawn, chance=chance)


def refuse_misplaced(
    rows: Array,
    predicted: Array,
    labels: Array,
    *,
    trained: Flags | None = None,
    drawn: Array | None = None,
    chance: float = FALSE_ALARM,
) -> None:
    """Raise for right labels, of rows in a random order, with probability at most `chance`.

    The codes in `predicted` and `labels` follow `rows`, as does `trained`. If the order in which
    these rows were drawn is known, it is `drawn`.
    """
    held_out = np.ones(len(rows), bool) if trained is None else ~trained
    counted = held_out & (labels != DOUBT)
    # A rival's stretch may start at any row. One more nat covers rounding.
    needed = math.log(_RIVALS * len(_STAKES) * len(rows) / chance) + 1
    own = predicted == labels

    def fits(guess: Array, revealed: Array = labels) -> bool:
        guess, revealed = guess[counted], revealed[counted]
        return _far_better(guess == revealed, own[counted]) and _evidence(guess, revealed) > needed

    by_row = np.argsort(rows)
    if fits(predicted[by_row]):
        raise ValueError(
            "the labels fit the predictions far better in the pool's order than in the order of "
            "their rows. Give the rows in the order of their labels, as sorted(rows)"
        )
    if drawn is not None and held_out.all():
        if np.array_equal(rows, drawn):
            if fits(np.append(MISSING, labels[:-1])):
                raise ValueError(
                    "equal labels stand together while the rows are as drawn, so the labels were "
                    "sorted on their own. Undo that, and sort whole rows only"
                )
        elif np.array_equal(rows, np.sort(drawn)) and fits(
            labels, predicted[np.searchsorted(rows, drawn)]
        ):
            raise ValueError(
                "the labels fit the predictions far better in the order drawn than in the pool's. "
                "Give the rows in the order of their labels, and not sorted or as a mask"
            )

    for way, step in (("before", 1), ("after", -1)):
        places = np.flatnonzero(held_out)[::step]
        known = counted[places[1:]]
        guess, places = predicted[places[:-1]][known], places[1:][known]
        rival = guess == labels[places]
        span = _best_stretch(rival.astype(np.int8) - own[places])
        if _far_better(rival[span], own[places][span]) and (
            _evidence(guess, labels[places], span) > needed
        ):
            first, last = sorted(places[span][[0, -1]].tolist())
            raise ValueError(
                f"from about number {first + 1:,} (row {rows[first]}) to number {last + 1:,}, each "
                f"label fits the prediction {way} it far better than its own: was a cell inserted "
                "or deleted? If the labels are right, list the rows and labels in a random order"
            )


def _refuse_miscounted(rows: Array, predictions: Array, labels: Array, chance: float) -> None:
    """Rows that count from 1, or as a spreadsheet's do. `predictions` has the whole pool's codes.

    Unless the model itself fits an earlier row better, a false alarm has at most this `chance`.
    """
    deviations = math.sqrt(2 * math.log(2 / chance)) + 0.01
    for first in (1, 2):
        rival, own, mirror = (
            predictions.take(rows + shift, mode="wrap") == labels for shift in (-first, 0, first)
        )
        # A model that is worse than chance fits any other row better, the later one too.
        if _far_better(rival, own, deviations) and _far_better(rival, mirror):
            raise ValueError(
                f"each label fits the prediction {first} row{'s' * (first - 1)} earlier far better "
                f"than its own: do the rows count from {first}? They must count from 0"
            )


def _far_better(rival: Flags, own: Flags, deviations: float = _FAR_BETTER) -> bool:
    gained, lost = np.count_nonzero(rival & ~own), np.count_nonzero(own & ~rival)
    return bool(gained - lost > deviations * math.sqrt(gained + lost))


def _best_stretch(gains: Array) -> slice:
    totals = np.zeros(len(gains) + 1, np.min_scalar_type(-len(gains) - 1))
    np.cumsum(gains, dtype=totals.dtype, out=totals[1:])
    stop = int((totals - np.minimum.accumulate(totals)).argmax())
    return slice(stop - int(totals[stop::-1].argmin()), stop)


def _evidence(guess: Array, revealed: Array, span: slice = slice(None)) -> float:
    """ln of what a bet on each guess wins, at odds that are fair for the values still to come."""
    m = len(revealed)
    places = np.arange(m)
    keys, wanted = np.sort(revealed.astype(np.int64) * m + places), guess.astype(np.int64) * m
    left = np.searchsorted(keys, wanted + m) - np.searchsorted(keys, wanted + places)
    odds = ((guess == revealed) * (m - places) / np.maximum(left, 1))[span][left[span] > 0]
    return max(float(np.log(1 - stake + stake * odds).sum()) for stake in _STAKES)
