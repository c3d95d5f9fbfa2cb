"""Checking a saved `ClassifierCertificate`: its schema and counts first, then its bounds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import cast

from ...certificates.schema import Record
from ...query.arguments import ENDS, PARTS
from ...query.table import Table
from ..sampling import LARGEST_SAMPLE, LARGEST_SEED
from .bounding import certificate_of
from .certificate import MOST_LISTED, MOST_PREDICTIONS, ClassifierCertificate, Counts, Name, Tally
from .certify import check_request
from .coding import is_name


def recheck(saved: Record, table: Table | None) -> str:
    """Raise unless the saved bounds follow from the saved counts. Gives what is taken on trust."""
    recheck_classifier(saved)
    return "The counts, and how their rows were drawn, are taken as saved."


def recheck_classifier(saved: Record) -> ClassifierCertificate:
    """The certificate that the saved counts give, if the saved one follows from them."""
    saved.kind(["classifier"])
    anytime = saved.choice("method", ("exact", "anytime")) == "anytime"
    saved.require("anytime", anytime)
    request = check_request(
        saved.number("delta"),
        saved.choice("side", ENDS),
        saved.choice("on", PARTS),
        anytime,
        None if saved["seed"] is None else saved.count("seed", 0, LARGEST_SEED),
    )
    groups, classes = _entries(saved, "groups"), _entries(saved, "classes")
    counts = Counts(
        _tally(saved),
        {name: _tally(entry.record("counts")) for name, entry in groups.items()},
        {
            name: (_tally(entry.record("predicted")), _tally(entry.record("others")))
            for name, entry in classes.items()
        },
        _names(saved, "never_predicted", saved.items("never_predicted", MOST_LISTED)),
        saved.count("skipped"),
    )
    _check_counts(saved, counts)
    if request.seed is not None and counts.overall.m > LARGEST_SAMPLE:
        raise saved.fault("m", "is more than a seed can draw")

    fresh = certificate_of(counts, request)
    saved.require("split", [share._asdict() for share in fresh.split])
    _check_ends(saved, fresh.lower, fresh.upper)
    saved.require("bound", saved["lower" if fresh.side == "lower" else "upper"])
    for name, group in fresh.groups.items():
        _check_ends(groups[name], group.lower, group.upper)
    for name, entry in fresh.classes.items():
        _check_ends(classes[name].record("precision"), *entry.precision)
        _check_ends(classes[name].record("recall"), *entry.recall)
    return fresh


def _check_ends(saved: Record, lower: float, upper: float) -> None:
    if saved.number("lower") > lower:
        raise saved.does_not_follow("lower", saved.number("lower"), lower)
    if saved.number("upper") < upper:
        raise saved.does_not_follow("upper", saved.number("upper"), upper)


def _names(saved: Record, key: str, names: list[object]) -> tuple[Name, ...]:
    if not all(map(is_name, names)) or len(set(names)) < len(names):
        raise saved.fault(key, "must have different names, each a number or text")
    return tuple(cast(list[Name], names))


def _entries(saved: Record, key: str) -> Mapping[Name, Record]:
    entries = saved.records(key, MOST_LISTED)
    return dict(zip(_names(saved, key, [entry["name"] for entry in entries]), entries, strict=True))


def _tally(saved: Record) -> Tally:
    """Each count must fit within those before it."""
    N = saved.count("N", 0, MOST_PREDICTIONS)
    m = saved.count("m", 0, N)
    errors, trained = saved.count("errors", 0, m), saved.count("trained", 0, m)
    known = saved.count("trained_errors", max(errors - (m - trained), 0), min(errors, trained))
    return Tally(N, m, errors, trained, known)


def _check_counts(saved: Record, counts: Counts) -> None:
    total = counts.overall
    if not total.m:
        raise saved.malformed("m", "at least 1")
    if counts.skipped + len(counts.never_predicted) > total.errors:
        raise saved.fault("errors", "are fewer than its skipped rows and never-predicted labels")
    groups = list(counts.groups.values())
    if groups and (_sum(groups) != total or not all(group.N for group in groups)):
        raise saved.fault("groups", "do not divide the pool: their counts must add up to its own")
    if counts.classes and not _classes_fit(counts):
        raise saved.fault("classes", "have counts that no pool with its totals can have")


def _classes_fit(counts: Counts) -> bool:
    total = counts.overall
    as_class, others = zip(*counts.classes.values(), strict=True)
    missed = _sum(others)
    unpredicted = tuple(name for name, (own, _) in counts.classes.items() if not own.N)
    return (
        _sum(as_class) == total
        and (missed.errors, missed.trained_errors) == (total.errors, total.trained_errors)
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
        and bool(own.N or rest.errors)
    )


def _sum(tallies: Sequence[Tally]) -> Tally:
    return Tally(*map(sum, zip(*tallies, strict=True)))
