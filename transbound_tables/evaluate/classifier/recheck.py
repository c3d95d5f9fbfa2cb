"""Checking a saved `ClassifierCertificate`: its schema and counts first, then its bounds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import cast

from ...certificates.schema import Record
from ...query.arguments import ENDS, PARTS
from ..columns import Name, is_name
from ..predictions import MOST_CLASSES
from ..sampling import LARGEST_SAMPLE, LARGEST_SEED
from .bounding import certificate_of
from .certificate import (
    MOST_LISTED,
    MOST_PREDICTIONS,
    ClassifierCertificate,
    Counts,
    Request,
    Tally,
)
from .certify import check_request


def recheck_classifier(saved: Record) -> ClassifierCertificate:
    """The certificate that the saved counts give, if the saved one follows from them."""
    saved.kind(["classifier"])
    anytime = saved.choice("method", ("exact", "anytime")) == "anytime"
    saved.require("anytime", anytime)
    older = saved.version < 2
    request = check_request(
        saved.number("delta"),
        saved.choice("side", ENDS),
        saved.choice("on", PARTS),
        anytime,
        None if saved["seed"] is None else saved.count("seed", 0, LARGEST_SEED),
        not older and saved.flag("shuffled"),
    )
    doubts = {} if older else _entries(saved, "doubtful_labels", MOST_CLASSES)
    groups, classes = _entries(saved, "groups"), _entries(saved, "classes")
    counts = Counts(
        overall=_tally(saved, older),
        groups={name: _tally(entry.record("counts"), older) for name, entry in groups.items()},
        classes={
            name: (_tally(entry.record("predicted"), older), _tally(entry.record("others"), older))
            for name, entry in classes.items()
        },
        never_predicted=_names(
            saved, "never_predicted", saved.items("never_predicted", MOST_LISTED)
        ),
        doubtful_labels={name: entry.count("count", 1) for name, entry in doubts.items()},
        skipped=saved.count("skipped"),
        missing_predictions=0 if older else saved.count("missing_predictions"),
    )
    _check_counts(saved, counts)
    # Schema 1 counted a skipped row as wrong for `lower` too, so that key is left unvouched for.
    unsound = older and counts.skipped > 0
    if unsound:
        counts = _with_skipped_in_doubt(saved, counts, request)
    if request.seed is not None and counts.overall.m > LARGEST_SAMPLE:
        raise saved.fault("m", "is more than a seed can draw")

    fresh = certificate_of(counts, request)
    saved.require("split", [share._asdict() for share in fresh.split])
    _check_ends(saved, None if unsound else fresh.lower, fresh.upper)
    saved.require("bound", saved["lower" if fresh.side == "lower" else "upper"])
    for name, group in fresh.groups.items():
        _check_ends(groups[name], None if unsound else group.lower, group.upper)
    for name, entry in fresh.classes.items():
        _check_ends(classes[name].record("precision"), *entry.precision)
        _check_ends(classes[name].record("recall"), *entry.recall)
    if not older:
        saved.require("estimate", fresh.estimate)
    return fresh


def _with_skipped_in_doubt(saved: Record, counts: Counts, request: Request) -> Counts:
    if (request.side, request.on) != ("upper", "full") or counts.classes or counts.overall.trained:
        raise saved.fault("skipped", "rows allow only an upper bound on all rows in schema 1")

    def doubted(tally: Tally) -> Tally:
        return tally._replace(doubtful=min(counts.skipped, tally.errors))

    groups = {name: doubted(tally) for name, tally in counts.groups.items()}
    return counts._replace(overall=doubted(counts.overall), groups=groups)


def _check_ends(saved: Record, lower: float | None, upper: float) -> None:
    if lower is not None and saved.number("lower") > lower:
        raise saved.does_not_follow("lower", saved.number("lower"), lower)
    if saved.number("upper") < upper:
        raise saved.does_not_follow("upper", saved.number("upper"), upper)


def _names(saved: Record, key: str, names: list[object]) -> tuple[Name, ...]:
    if not all(map(is_name, names)) or len(set(names)) < len(names):
        raise saved.fault(key, "must have different names, each a number or text")
    return tuple(cast(list[Name], names))


def _entries(saved: Record, key: str, most: int = MOST_LISTED) -> Mapping[Name, Record]:
    entries = saved.records(key, most)
    return dict(zip(_names(saved, key, [entry["name"] for entry in entries]), entries, strict=True))


def _tally(saved: Record, older: bool) -> Tally:
    """Each count must fit within those before it."""
    N = saved.count("N", 0, MOST_PREDICTIONS)
    m = saved.count("m", 0, N)
    errors, trained = saved.count("errors", 0, m), saved.count("trained", 0, m)
    known = saved.count("trained_errors", max(errors - (m - trained), 0), min(errors, trained))
    if older:
        return Tally(N, m, errors, trained, known)
    doubtful = saved.count("doubtful", 0, errors)
    least, most = max(doubtful - (errors - known), 0), min(doubtful, known)
    return Tally(
        N, m, errors, trained, known, doubtful, saved.count("trained_doubtful", least, most)
    )


def _check_counts(saved: Record, counts: Counts) -> None:
    total = counts.overall
    if not total.m:
        raise saved.malformed("m", "at least 1")
    in_doubt = counts.skipped + sum(counts.doubtful_labels.values())
    if in_doubt + len(counts.never_predicted) > total.errors:
        raise saved.fault("errors", "are fewer than its rows in doubt and never-predicted labels")
    if counts.missing_predictions > total.N - total.m + total.errors - total.doubtful:
        raise saved.fault("missing_predictions", "are more than can be errors")
    # A row in doubt is surely wrong only if it has no prediction.
    if saved.version > 1 and not 0 <= in_doubt - total.doubtful <= counts.missing_predictions:
        raise saved.fault("doubtful", "does not match its skipped rows and doubtful labels")
    groups = list(counts.groups.values())
    if groups and (_sum(groups) != total or not all(group.N for group in groups)):
        raise saved.fault("groups", "do not divide the pool: their counts must add up to its own")
    if counts.classes and not _classes_fit(counts, in_doubt):
        raise saved.fault("classes", "have counts that no pool with its totals can have")


def _classes_fit(counts: Counts, in_doubt: int) -> bool:
    total = counts.overall
    as_class, others = zip(*counts.classes.values(), strict=True)
    missed = _sum(others)
    blank = Tally(*(a - b for a, b in zip(total, _sum(as_class), strict=True)))
    unpredicted = tuple(name for name, (own, _) in counts.classes.items() if not own.N)
    trained_doubts = {
        own.trained_doubtful + rest.trained_doubtful for own, rest in counts.classes.values()
    }
    return (
        blank == Tally(counts.missing_predictions, blank.m, blank.m, blank.trained, blank.trained)
        and 0 <= blank.trained <= blank.m <= blank.N
        and missed.errors - missed.doubtful == total.errors - in_doubt
        and trained_doubts
        == {total.trained_errors - missed.trained_errors + missed.trained_doubtful}
        and all(own.doubtful + rest.doubtful == in_doubt for own, rest in counts.classes.values())
        and unpredicted == counts.never_predicted
        and all(_complements(own, rest, total) for own, rest in counts.classes.values())
    )


def _complements(own: Tally, rest: Tally, total: Tally) -> bool:
    """They share out the rows. A class's misses and its false alarms are different errors."""
    both = _sum([own, rest])
    return (
        (both.N, both.m, both.trained) == (total.N, total.m, total.trained)
        and both.trained_errors <= total.trained_errors
        and both.errors - both.trained_errors <= total.errors - total.trained_errors
        and bool(own.N or rest.errors - rest.doubtful)
    )


def _sum(tallies: Sequence[Tally]) -> Tally:
    return Tally(*map(sum, zip(*tallies, strict=True)))
