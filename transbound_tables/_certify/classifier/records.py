"""What is asked, what is counted, and what follows from both."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeAlias

from ..._numerics.types import Ends, Part, Side

Name: TypeAlias = str | int | float
Family: TypeAlias = Literal["overall", "groups", "classes"]

LARGEST_POOL = 10**10  # up to here, four printed digits of a rate are provably outward
MOST_LISTED = 50_000  # groups, or classes; the JSON then stays small enough to be checked


class Request(NamedTuple):
    delta: float
    side: Ends
    on: Part
    anytime: bool
    seed: int | None


class Tally(NamedTuple):
    """Some rows of the pool: all of them, the labelled ones, and those of these used to train."""

    N: int
    m: int
    errors: int
    trained: int
    trained_errors: int


class Counts(NamedTuple):
    """All that the bounds depend on. A class has the tallies of a `ClassBound`."""

    overall: Tally
    groups: Mapping[Name, Tally]
    classes: Mapping[Name, tuple[Tally, Tally]]
    never_predicted: tuple[Name, ...]
    skipped: int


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
class Findings:
    """The fields of a `ClassifierCertificate`."""

    bound: float
    lower: float
    upper: float
    N: int
    m: int
    errors: int
    trained: int
    trained_errors: int
    skipped: int
    delta: float
    side: Ends
    on: Part
    anytime: bool
    seed: int | None
    split: tuple[Share, ...]
    never_predicted: tuple[Name, ...]
    groups: Mapping[Name, GroupBound] = dataclasses.field(hash=False)
    classes: Mapping[Name, ClassBound] = dataclasses.field(hash=False)
