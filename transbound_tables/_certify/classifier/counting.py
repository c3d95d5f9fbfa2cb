"""From coded predictions and labels to the counts that the bounds depend on."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from ..._numerics.types import Array, Flags, Integers
from .coding import Coded, blocks
from .records import MOST_LISTED, Counts, Name, Tally

SKIPPED = -1  # the code of a label that was not given, which counts as an error


def count(
    predictions: Coded, rows: Array, labels: Array, trained: Flags, groups: Coded | None,
    per_class: bool,
) -> Counts:  # fmt: skip
    wrong = predictions.codes[rows] != labels
    by_prediction = _tallies(predictions, rows, wrong, trained)
    total, names = by_prediction.sum(axis=0), predictions.names
    missed = _histogram(labels[wrong & (labels != SKIPPED)], len(names))
    predicted = by_prediction[:, 0] > 0

    by_group, by_class = {}, {}
    if groups is not None:
        tallies = _tallies(groups, rows, wrong, trained)
        listed = _listed("groups", groups.names, tallies[:, 0] > 0)
        by_group = {groups.names[g]: Tally(*tallies[g].tolist()) for g in listed}
    if per_class:
        others = total - by_prediction
        others[:, 2], others[:, 4] = missed, _histogram(labels[wrong & trained], len(names))
        by_class = {
            names[c]: (Tally(*by_prediction[c].tolist()), Tally(*others[c].tolist()))
            for c in _listed("classes", names, predicted | (missed > 0))
        }
    unpredicted = _listed("classes that are never predicted", names, ~predicted & (missed > 0))
    return Counts(
        Tally(*total.tolist()), by_group, by_class, tuple(names[c] for c in unpredicted),
        int(np.count_nonzero(labels == SKIPPED)),
    )  # fmt: skip


def _tallies(parts: Coded, rows: Array, wrong: Flags, trained: Flags) -> Integers:
    """A row for each name, with the fields of a `Tally`."""
    labelled = parts.codes[rows]
    subsets = parts.codes, labelled, labelled[wrong], labelled[trained], labelled[wrong & trained]
    return np.stack([_histogram(codes, len(parts.names)) for codes in subsets], axis=1)


def _histogram(codes: Array, size: int) -> Integers:
    """By blocks, since `bincount` copies its input to 64 bits."""
    found = np.zeros(size, np.int64)
    for rows in blocks(len(codes)):
        found += np.bincount(codes[rows].astype(np.intp), minlength=size)
    return found


def _listed(what: str, names: Sequence[Name], present: Flags) -> Iterable[int]:
    """The codes that are present, by name: numbers, then text."""
    codes: list[int] = np.flatnonzero(present).tolist()
    if len(codes) > MOST_LISTED:
        raise ValueError(f"a certificate lists at most {MOST_LISTED:,} {what}; got {len(codes):,}")
    return sorted(codes, key=lambda code: (isinstance(names[code], str), names[code]))
