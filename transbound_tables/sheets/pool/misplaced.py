"""Signs that labels stand beside the wrong rows. A poor model can show them too: they are notes."""

from __future__ import annotations

import math

import numpy as np

from ...evaluate.classifier.certify import SKIPPED
from ...query.types import Array
from .order import Returned

_EVIDENCE = 20  # rows; even a model that only guesses hardly ever reaches this


def misplaced_labels(returned: Returned, predictions: Array) -> str | None:
    """`predictions` are those of the whole pool."""
    predicted, labels = predictions[returned.rows], returned.labels
    for way, ours, theirs in (("above", 1, 0), ("below", 0, 1)):
        moved = labels[ours : len(labels) - theirs]
        own, neighbours = (predicted[at : len(labels) - 1 + at] for at in (ours, theirs))
        if (at := _start_of_shift(moved == own, moved == neighbours)) is not None:
            signs = (
                f"from about here on, each label fits the prediction {way} it better than its own"
            )
            return str(returned.fault(at + ours, f"{signs}; was a cell inserted or deleted?"))
    given = labels != SKIPPED
    if _agree_by_chance(predicted[given], labels[given]):
        return (
            f"{returned.name}: the labels agree with the predictions about as often as shuffled "
            "ones would; was that column sorted or pasted on its own?"
        )
    return None


def _start_of_shift(fits_own: Array, fits_neighbour: Array) -> int | None:
    """A row for the shift counts 1, and a row against it 2."""
    votes = (fits_neighbour & ~fits_own).astype(np.int8) - np.int8(2) * (fits_own & ~fits_neighbour)
    from_the_end = np.cumsum(votes[::-1], dtype=np.int32)
    if from_the_end.max(initial=0) < _EVIDENCE:
        return None
    return len(votes) - 1 - int(from_the_end.argmax())


def _agree_by_chance(predicted: Array, labels: Array) -> bool:
    m, right = len(labels), int(np.count_nonzero(predicted == labels))
    if m - right < _EVIDENCE or predicted.min() == predicted.max():
        return False
    size = int(max(predicted.max(), labels.max())) + 1
    chance = int(np.bincount(predicted, minlength=size) @ np.bincount(labels, minlength=size)) / m
    # Within three standard deviations, and with Cohen's kappa at most 0.2.
    return abs(right - chance) <= min(3 * math.sqrt(chance), 0.2 * (m - chance))
