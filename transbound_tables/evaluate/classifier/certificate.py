"""A classifier's certificate: what is asked, what is counted, and what follows from both."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Literal, NamedTuple, TypeAlias

from ...certificates.base import USUAL_DIGITS, BaseCertificate
from ...certificates.document import Block, Listing, visible
from ...certificates.printing import (
    RELATION,
    confidence,
    format_ends,
    format_outwards,
)
from ...certificates.schema import SCHEMA_VERSION, Json
from ...query.rounding import DOWN, UP
from ...query.types import Ends, Part, Side
from ..classes import doubt_in_words, missing_in_words
from ..columns import Name as Name
from ..design import Design
from ..predictions import some

Family: TypeAlias = Literal["overall", "groups", "classes"]

MOST_PREDICTIONS = 10**10  # up to here, four printed digits of a rate are provably outward
MOST_LISTED = 50_000  # groups, or classes; the JSON then stays small enough to be checked


class Request(NamedTuple):
    delta: float
    side: Ends
    on: Part
    anytime: bool
    seed: int | None
    shuffled: bool


class Tally(NamedTuple):
    """Some rows of the pool: all of them, the labelled ones, and those of these used to train.

    `errors` counts each row that may be wrong, and `doubtful` those of them that may be right.
    """

    N: int
    m: int
    errors: int
    trained: int
    trained_errors: int
    doubtful: int = 0
    trained_doubtful: int = 0

    def estimate(self, on: Part = "full") -> float:
        """The error rate, with a row in doubt as half an error. It is 1/2 if nothing is known."""
        known = self.trained_errors - self.trained_doubtful / 2
        held_out = self.m - self.trained
        rate = (self.errors - self.doubtful / 2 - known) / held_out if held_out else 0.5
        if on == "full" and self.trained:
            return (known + rate * (self.N - self.trained)) / self.N
        return rate


class Counts(NamedTuple):
    """All that the bounds depend on. A class has the tallies of a `ClassBound`."""

    overall: Tally
    groups: Mapping[Name, Tally]
    classes: Mapping[Name, tuple[Tally, Tally]]
    never_predicted: tuple[Name, ...]
    doubtful_labels: Mapping[Name, int]
    skipped: int
    missing_predictions: int


class Interval(NamedTuple):
    lower: float
    upper: float


class GroupBound(NamedTuple):
    """The error rate in one group."""

    lower: float
    upper: float
    counts: Tally


class ClassBound(NamedTuple):
    """`predicted` counts the rows predicted as this class, and `others` the rest of the pool.

    The errors in `others` are the rows that belong to this class.
    """

    precision: Interval
    recall: Interval
    predicted: Tally
    others: Tally


class Share(NamedTuple):
    """So many one-sided bounds on counts of errors, each of which spends `delta`."""

    family: Family
    end: Side
    bounds: int
    delta: float


@dataclasses.dataclass(frozen=True, repr=False)
class ClassifierCertificate(BaseCertificate):
    """What `certify_classifier` returns. All its bounds hold at once, with probability 1 - delta.

    `print` shows them with their conditions, as do a notebook, `to_markdown` and `to_latex`.

    Attributes
    ----------
    bound
        The end of the error rate that `side` names; the upper one for "both".
    lower, upper
        Both ends. One that `side` does not ask for is the one that is certain.
    estimate
        The error rate that the labels suggest. It carries no guarantee.
    groups
        For each group's name, `.lower` and `.upper` of its error rate, and its `.counts`.
    classes
        With `per_class`, for each class, `.precision` and `.recall`, each with `.lower` and
        `.upper`. An upper bound on errors gives lower bounds on these.
    N, m, errors, doubtful
        All rows, the labelled ones, those of these that may be wrong, and those of these that
        may be right, since their label is in doubt.
    trained, trained_errors, trained_doubtful
        The last three again, among the rows that were used to train.
    doubtful_labels, skipped
        What is in doubt: each label that names no class, with its count, and the rows without one.
    missing_predictions
        How many rows of the pool have no prediction, and so are errors.
    never_predicted
        The labels that are listed as classes, and that the classifier gives to no row.
    delta, side, on, anytime, seed, shuffled
        The inputs. `design` describes the sample.
    split
        How delta was shared: `.bounds` one-sided bounds at `.delta` each, by `.family` and `.end`.
    kind, schema_version
        What `transbound check` reads it as.
    """

    bound: float
    lower: float
    upper: float
    N: int
    m: int
    errors: int
    trained: int
    trained_errors: int
    doubtful: int
    trained_doubtful: int
    skipped: int
    missing_predictions: int
    delta: float
    side: Ends
    on: Part
    anytime: bool
    seed: int | None
    shuffled: bool
    split: tuple[Share, ...]
    never_predicted: tuple[Name, ...]
    doubtful_labels: Mapping[Name, int] = dataclasses.field(hash=False)
    groups: Mapping[Name, GroupBound] = dataclasses.field(hash=False)
    classes: Mapping[Name, ClassBound] = dataclasses.field(hash=False)

    kind = "classifier"
    schema_version = SCHEMA_VERSION

    @property
    def method(self) -> str:
        """Which bound was used: "exact" or "anytime"."""
        return "anytime" if self.anytime else "exact"

    @property
    def estimate(self) -> float:
        """The error rate that the labels suggest, between `lower` and `upper`."""
        tally = Tally(*(getattr(self, field) for field in Tally._fields))
        return min(max(tally.estimate(self.on), self.lower), self.upper)

    @property
    def design(self) -> Design:
        """How the labelled rows were drawn."""
        return Design(name="uniform", N=self.N, m=self.m, seed=self.seed, shuffled=self.shuffled)

    @property
    def conditions(self) -> tuple[str, ...]:
        """What must be true for the bounds to hold, in plain words."""
        return _conditions(self)

    def to_dict(self) -> dict[str, Json]:
        """The fields, for `json.dump` and `transbound check`."""
        head = {"kind": self.kind, "schema_version": self.schema_version, "method": self.method}
        fields = {key: _plain(value) for key, value in vars(self).items()}
        doubts = [{"name": name, "count": count} for name, count in self.doubtful_labels.items()]
        lists = {"groups": _named(self.groups), "classes": _named(self.classes)}
        return head | fields | lists | {"doubtful_labels": doubts, "estimate": self.estimate}

    def _findings(self, digits: int) -> list[Block]:
        blocks: list[Block] = [f"{_claim(self, digits)} {_evidence(self)}"]
        blocks += doubt_in_words(self.doubtful_labels, self.skipped)
        blocks += missing_in_words(self.missing_predictions)
        if self.groups:
            blocks.append(_groups(self, digits))
        if self.classes:
            blocks.append(_classes(self, digits))
        if self.groups or self.classes:
            part = "" if self.on == "full" else " are for the unlabelled examples, and"
            blocks.append(f"These bounds{part} all hold at once. {_split(self)}")
        return blocks

    def _format_bound(self, spec: str) -> str:
        rows = self.N if self.on == "full" else self.N - self.m
        exact = Fraction(round(self.bound * rows), rows)
        return format_outwards(exact, spec, up=self.side != "lower")

    def __repr__(self) -> str:
        keys = "bound", "side", "on", "delta", "errors", "m", "N", "method"
        return f"ClassifierCertificate({', '.join(f'{k}={getattr(self, k)!r}' for k in keys)})"


def _plain(value: object) -> Json:
    if not isinstance(value, tuple):
        return value
    items = list(map(_plain, value))
    return dict(zip(value._fields, items, strict=True)) if hasattr(value, "_fields") else items


def _named(entries: Mapping[Name, object]) -> list[Json]:
    """A list, since the keys of a JSON object would turn 1 into "1"."""
    return [{"name": name, **_plain(entry)} for name, entry in entries.items()]


_OPPOSITE: dict[Ends, Ends] = {"upper": "lower", "lower": "upper", "both": "both"}


def _conditions(found: ClassifierCertificate) -> tuple[str, ...]:
    sample = "the other labelled rows" if found.trained else "the labelled rows"
    classifier = "The classifier and its groups were" if found.groups else "The classifier was"
    fitting = (
        f"{classifier} not fitted, tuned or chosen with {sample}. Refitting on them, or picking a "
        "model by this bound, voids the certificate."
    )
    draw = [f"{words[0].upper()}{words[1:]}." for words in found.design.conditions(found.anytime)]
    if found.trained:
        fitting = (
            f"Training used only the {_some(found.trained, 'row')} declared, which were settled "
            f"before the other labels were seen. {fitting}"
        )
        if found.seed is None:
            draw[0] += (
                " That is asked of those that did not train, within the rest of the pool: a split "
                "by file order, class or difficulty does not give it."
            )
    return (
        fitting,
        *draw,
        "Delta and the options were fixed in advance.",
        "The labels are right. Nothing is claimed for examples outside the pool.",
    )


def _claim(found: ClassifierCertificate, digits: int) -> str:
    part = f"all {found.N:,}" if found.on == "full" else f"the {found.N - found.m:,} unlabelled"
    ends = printed(Interval(found.lower, found.upper), found.side, digits)
    return (
        f"With probability at least {confidence(found.delta)}, the error rate on {part} examples "
        f"is {RELATION[found.side]} {ends}."
    )


def _evidence(found: ClassifierCertificate) -> str:
    bound = "anytime" if found.anytime else "exact hypergeometric"
    words = (
        f"This is the {bound} bound for {_some(found.errors - found.trained_errors, 'error')} in "
        f"{_some(found.m - found.trained, 'label')}"
    )
    if found.trained:
        words += f", besides {found.trained_errors:,} in {_some(found.trained, 'training row')}"
    if found.m == found.N:
        included = ", training rows included" if found.trained else ""
        words += (
            f". Every row is labelled, so this only counts the errors on these {found.N:,} rows"
            f"{included}. It says nothing about new examples"
        )
    if names := found.never_predicted:
        listed = some(list(map(visible, names)))
        words += f". Classes that are never predicted, and so always count as errors: {listed}"
    return f"{words}."


def _groups(found: ClassifierCertificate, digits: int) -> Listing:
    header = "group", "rows", "labelled", "errors", f"error {RELATION[found.side]}"
    alike = _numbers(found.groups)
    rows = [
        (
            _shown(name, alike),
            f"{tally.N:,}",
            f"{tally.m:,}",
            f"{tally.errors:,}",
            printed(Interval(*ends), found.side, digits),
        )
        for name, (*ends, tally) in found.groups.items()
    ]
    return Listing(header, rows)


def _classes(found: ClassifierCertificate, digits: int) -> Listing:
    side = _OPPOSITE[found.side]

    def cells(entry: ClassBound) -> tuple[str, ...]:
        predicted = entry.predicted
        precision = printed(entry.precision, side, digits) if predicted.N else "undefined"
        return (
            f"{predicted.N:,}",
            f"{predicted.m:,}",
            precision,
            printed(entry.recall, side, digits),
        )

    rates = (f"{rate} {RELATION[side]}" for rate in ("precision", "recall"))
    alike = _numbers(found.classes)
    rows = [(_shown(name, alike), *cells(entry)) for name, entry in found.classes.items()]
    return Listing(("class", "predicted", "labelled", *rates), rows)


def _numbers(names: Iterable[Name]) -> set[str]:
    return {str(name) for name in names if not isinstance(name, str)}


def _shown(name: Name, numbers: set[str]) -> str:
    """Text is quoted if a number in its table prints the same."""
    return repr(name) if name in numbers else visible(name)


def _split(found: ClassifierCertificate) -> str:
    uses = {"overall": "the overall error", "groups": "the groups", "classes": "the classes"}
    *first, last = dict.fromkeys(uses[share.family] for share in found.split)
    return f"Delta is split equally between {', '.join(first)} and {last}."


def printed(interval: Interval, side: Ends, digits: int = USUAL_DIGITS) -> str:
    """The ends that `side` names, as their exact quotients of counts round outward.

    The factors undo the floats' own outward rounding, which would print 69/1000 as 0.06901. They
    are too near 1 to carry a quotient of counts past any other number of four digits.
    """
    if digits <= USUAL_DIGITS:
        interval = Interval(interval.lower * UP, interval.upper * DOWN)
    return format_ends(*interval, side, digits)


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
