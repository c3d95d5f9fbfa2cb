"""From counts to bounds that all hold at once. docs/proofs/classifier.md has the proofs."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ...query.arguments import SIDES
from ...query.rounding import LEAST_NORMAL
from ...query.types import Integers, Side
from ..claims import share_of
from ..columns import Name
from ..exact.bound import count_bound, rate
from .certificate import (
    ClassBound,
    ClassifierCertificate,
    Counts,
    Family,
    GroupBound,
    Interval,
    Request,
    Share,
    Tally,
)


class _Errors(NamedTuple):
    """Between `fewest` and `most` of `rows` rows are errors, in the part that is asked about."""

    fewest: Integers
    most: Integers
    rows: Integers


def certificate_of(counts: Counts, request: Request) -> ClassifierCertificate:
    _refuse_unanswerable(counts, request)
    split = split_delta(counts, request)
    overall = _errors([counts.overall], "overall", split, request)
    ((lower, upper),) = _rates(*overall, overall.rows)
    errors = _errors(counts.groups.values(), "groups", split, request)
    rates = zip(counts.groups.items(), _rates(*errors, errors.rows), strict=True)
    return ClassifierCertificate(
        bound=lower if request.side == "lower" else upper,
        lower=lower,
        upper=upper,
        **counts.overall._asdict(),
        doubtful_labels=counts.doubtful_labels,
        skipped=counts.skipped,
        missing_predictions=counts.missing_predictions,
        **request._asdict(),
        split=split,
        never_predicted=counts.never_predicted,
        groups={name: GroupBound(*ends, tally) for (name, tally), ends in rates},
        classes=_class_bounds(counts, split, request),
    )


def split_delta(counts: Counts, request: Request) -> tuple[Share, ...]:
    """Equally among families, then ends, then bounds. It looks at the pool, never at a label."""
    ends: tuple[Side, ...] = SIDES if request.side == "both" else (request.side,)
    predicted = _predicted_classes(counts)
    families: dict[Family, int] = {"overall": 1, "groups": len(counts.groups), "classes": predicted}
    families = {family: size for family, size in families.items() if size}
    shares = []
    for family, size in families.items():
        for end in ends:
            has_misses = family == "classes" and (size > 1 or counts.missing_predictions > 0)
            misses_too = has_misses and not _misses_are_free(counts, end)
            bounds = 2 * size if misses_too else size
            parts = len(families) * len(ends) * bounds
            shares.append(Share(family, end, bounds, _part_of(request.delta, parts)))
    return tuple(shares)


def _predicted_classes(counts: Counts) -> int:
    return sum(predicted.N > 0 for predicted, _ in counts.classes.values())


def _misses_are_free(counts: Counts, end: Side) -> bool:
    """Of two predicted classes, each one's misses are among the other's false alarms."""
    return end == "upper" and _predicted_classes(counts) == 2 and not counts.missing_predictions


def _part_of(delta: float, parts: int) -> float:
    """delta / parts, rounded down."""
    if parts == 1:
        return delta
    if delta / parts <= LEAST_NORMAL:
        raise ValueError(f"delta is too small to be split among {parts} bounds; got {delta}")
    return share_of(delta, Fraction(1, parts))


def _errors(
    tallies: Iterable[Tally],
    family: Family,
    split: Iterable[Share],
    request: Request,
    known_too: bool = True,
) -> _Errors:
    """An end with no share of delta is the one that is certain. Doubt helps neither end."""
    tally = Tally(*np.array(list(tallies), np.int64).reshape(-1, len(Tally._fields)).T)
    spent = {share.end: share.delta for share in split if share.family == family}
    full = request.on == "full" and known_too

    def bound(end: Side, errors: int, trained_errors: int) -> Integers:
        x, m, N = errors - trained_errors, tally.m - tally.trained, tally.N - tally.trained
        unseen = count_bound(x, m, N, spent.get(end, 0.0), end, request.anytime) - x
        return unseen + errors if full else unseen

    surely = tally.errors - tally.doubtful, tally.trained_errors - tally.trained_doubtful
    return _Errors(
        fewest=bound("lower", *surely),
        most=bound("upper", tally.errors, tally.trained_errors),
        rows=np.asarray(tally.N if full else tally.N - tally.m),
    )


def _class_bounds(
    counts: Counts, split: tuple[Share, ...], request: Request
) -> dict[Name, ClassBound]:
    if not counts.classes:
        return {}
    as_class, others = zip(*counts.classes.values(), strict=True)
    alarms = _errors(as_class, "classes", split, request)
    least_hits, most_hits = alarms.rows - alarms.most, alarms.rows - alarms.fewest

    paid = [share for share in split if not _misses_are_free(counts, share.end)]
    fewest_misses, most_misses, _ = _errors(others, "classes", paid, request)
    predicted = np.array([tally.N > 0 for tally in as_class])
    if _misses_are_free(counts, "upper"):
        unseen = _errors(as_class, "classes", split, request, known_too=False).most
        seen = np.array([tally.errors for tally in others]) * (request.on == "full")
        most_misses[predicted] = seen[predicted] + unseen[predicted][::-1]
    # A class that is never predicted has no hits, so its recall needs no bound on its misses.
    fewest_misses[~predicted] = most_misses[~predicted] = 1

    precision = _rates(least_hits, most_hits, alarms.rows, alarms.rows)
    recall = _rates(least_hits, most_hits, least_hits + most_misses, most_hits + fewest_misses)
    rows = zip(precision, recall, as_class, others, strict=True)
    return {name: ClassBound(*row) for name, row in zip(counts.classes, rows, strict=True)}


def _rates(low: Integers, high: Integers, low_of: Integers, high_of: Integers) -> list[Interval]:
    ends = rate(low, low_of, "lower").tolist(), rate(high, high_of, "upper").tolist()
    return list(map(Interval, *ends))


def _refuse_unanswerable(counts: Counts, request: Request) -> None:
    N, m = counts.overall.N, counts.overall.m
    if counts.overall.trained == m:
        raise ValueError("trained_on holds every labelled row; hold some out of training")
    if request.on == "unlabeled" and m == N:
        raise ValueError(f"on='unlabeled' needs an unlabelled row; all {N} are labelled")
