"""From the rows that came back to those that were drawn, with none quietly dropped."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...evaluate.classifier.certify import SKIPPED
from ...evaluate.sampling import LARGEST_SAMPLE, draw_sample
from ...query.types import Array, Integers

_LOG_NEVER = math.log(1e-9)


class Returned(NamedTuple):
    """Rows of the pool in the order of a file, with their labels' codes or SKIPPED."""

    rows: Integers
    labels: Array
    orders: Integers | None  # each row's place in the draw, from 1, as the file has it
    name: str
    fault: Callable[[int, str], ValueError]  # names the row at this position


class Drawn(NamedTuple):
    """The sample in the order drawn."""

    rows: Integers
    labels: Array
    positions: Integers  # in the file; -1 for a row that it lacks


def in_drawn_order(returned: Returned, N: int, seed: int | None, m: int | None) -> Drawn:
    """`m` is how many rows were drawn, if that is known. Without a seed, the file is believed."""
    count = len(returned.rows)
    if seed is not None:
        # Without m, far enough to tell skipped rows from another seed.
        rows = draw_sample(N, m or min(2 * count + 100, N, LARGEST_SAMPLE), seed=seed)
        places = _places(returned, rows, seed)
        rows = rows[: m or places.max() + 1]
    elif returned.orders is None:
        return Drawn(returned.rows, returned.labels, np.arange(count))
    else:
        places = returned.orders - 1
        if missing := np.setdiff1d(np.arange(count), places)[:1].tolist():
            raise ValueError(
                f"{returned.name}: no row has draw_order {missing[0] + 1}, so one was deleted"
            )
        rows = returned.rows[np.argsort(places)]
    if (np.diff(places) > 0).all():
        _refuse_sorted_labels(returned)
    labels, positions = np.full(len(rows), SKIPPED, np.intc), np.full(len(rows), -1)
    labels[places], positions[places] = returned.labels, np.arange(count)
    return Drawn(rows, labels, positions)


def without_tail(drawn: Drawn) -> Drawn:
    """Up to the last row that has a label."""
    end = np.flatnonzero(drawn.labels != SKIPPED)[-1] + 1
    return Drawn(drawn.rows[:end], drawn.labels[:end], drawn.positions[:end])


def refuse_skipped(drawn: Drawn, returned: Returned, anytime: bool) -> None:
    skipped = np.flatnonzero(drawn.labels == SKIPPED)
    if not len(skipped):
        return
    first = int(skipped[0])
    advice = (
        f"{'; rows drawn after it have one' * anytime}. Leaving out hard rows voids the bound: "
        f"label all ({len(skipped):,} left), or give --skipped-as-errors"
    )
    if not anytime and first + len(skipped) == len(drawn.rows):
        advice += ". To stop early, in the order drawn, give --anytime"
    message = f"number {first + 1:,} of the sample has no label{advice}"
    if (position := int(drawn.positions[first])) >= 0:
        raise returned.fault(position, message)
    raise ValueError(f"{returned.name}: row {drawn.rows[first]} is missing, so {message}")


def _places(returned: Returned, drawn: Integers, seed: int) -> Integers:
    by_row = np.argsort(drawn)
    places = by_row[np.minimum(np.searchsorted(drawn[by_row], returned.rows), len(drawn) - 1)]
    for at in np.flatnonzero(drawn[places] != returned.rows)[:1].tolist():
        raise returned.fault(
            at, f"this row is not in the sample that seed {seed} draws (rows count from 0)"
        )
    if returned.orders is not None:
        for at in np.flatnonzero(returned.orders != places + 1)[:1].tolist():
            raise returned.fault(
                at,
                f"its draw_order is {places[at] + 1}, not {returned.orders[at]}, so a column was "
                "sorted on its own; sort whole rows only",
            )
    return places


def _refuse_sorted_labels(returned: Returned) -> None:
    """In a random order, it hardly ever happens that equal labels all stand together."""
    labels = returned.labels[returned.labels != SKIPPED]
    counts = np.unique(labels, return_counts=True)[1].tolist()
    if np.count_nonzero(np.diff(labels)) == len(counts) - 1:
        together = sum(math.lgamma(n + 1) for n in (len(counts), *counts))
        if together - math.lgamma(len(labels) + 1) < _LOG_NEVER:
            raise ValueError(
                f"{returned.name}: the labels are sorted while the rows are as drawn, so that "
                "column was sorted on its own; undo that, and sort whole rows only"
            )
