"""The record of a margin bound, and the step that makes it from a Gibbs bound."""

from __future__ import annotations

import dataclasses
import math
from fractions import Fraction
from typing import Literal, NamedTuple

from .._certify.certificate import Certificate, confidence
from .._certify.schema import SCHEMA_VERSION, Json, json_ready
from .._methods.method import Method
from .._methods.records import Origin
from .._methods.registry import find_recorded
from .._numerics.rounding import format_rounded
from .._numerics.types import Part
from .margin import Margins, PriceSums, budget, most_errors

VoteMethod = Literal["margin", "out-of-bag"]
Subject = Literal["vote", "classifier"]

_SUBJECTS = {"vote": "the weighted vote", "classifier": "the classifier"}
_OUT_OF_BAG = (
    "the forest got them in random order, or in the pool's order with a seed drawn at random, and "
    "its seed was not chosen among several",
    "no preprocessing or setting, such as how many trees to keep or which, was fitted or chosen "
    "with them, be it by the out-of-bag score or by this bound",
)


class Setting(NamedTuple):
    """What a `VoteCertificate` records about the pool and the model. See its attributes."""

    method: VoteMethod
    subject: Subject
    on: Part
    delta: float
    N: int
    m: int
    trained: int
    voter_count: int
    labeled_errors: int


@dataclasses.dataclass(frozen=True)
class VoteCertificate:
    """What `certify_vote` found. `str()` gives the claim with its conditions.

    Attributes
    ----------
    bound : float
        On the error rate over the examples that `on` names, with probability at least 1 - delta.
    labeled_errors : int
        The errors on all m labelled examples. For the vote, ties count as errors.
    unlabeled_errors : int
        The most errors on the other examples that the Gibbs bound leaves possible.
    trivial : bool
        Whether that is all of them.
    refuted : bool
        Whether the voters disagree more than the Gibbs bound allows. Then that bound has failed,
        or its conditions do not hold, and `bound` is trivial.
    method : {"margin", "out-of-bag"}
        Whether the Gibbs bound comes from the labelled examples, or from out-of-bag ones.
    subject : {"vote", "classifier"}
        What is certified: the weighted vote, or predictions that were given.
    on, delta, N, m, voter_count
    trained : int
        How many of the labelled examples built the voters.
    base_loss, price_sums
        The unlabelled examples' least total Gibbs loss, and pairs of a number of errors and the
        least that so many add to it.
    gibbs : Certificate or None
        The Gibbs bound on the unlabelled examples. None if there are none, or no sample is left.
    """

    bound: float
    unlabeled_errors: int
    trivial: bool
    refuted: bool
    method: VoteMethod
    subject: Subject
    on: Part
    delta: float
    N: int
    m: int
    trained: int
    voter_count: int
    labeled_errors: int
    base_loss: float
    price_sums: PriceSums = dataclasses.field(repr=False)
    gibbs: Certificate[float] | None = dataclasses.field(repr=False)
    kind: str = "vote"
    schema_version: int = SCHEMA_VERSION

    @property
    def conditions(self) -> tuple[str, ...]:
        """What the bound assumes, and no code can check."""
        if self.gibbs is None:
            return ()
        problem = self.gibbs._problem()
        usual = Method().conditions(problem)
        all_of_them = find_recorded(self.gibbs.divergence).conditions(problem)
        further = tuple(condition for condition in all_of_them if condition not in usual)
        if self.method == "out-of-bag":
            uniform = Method().conditions(problem._replace(m=self.m, N=self.N))[0]
            return (uniform, *_OUT_OF_BAG, *further)
        if not self.trained:
            return all_of_them
        return (
            f"the {problem.m} labelled examples outside the {self.trained} of trained_on are a "
            f"uniform random subset of the other {problem.N}, of a size fixed in advance (as after "
            "a random split of the sample, and not after one by file order, class or difficulty)",
            f"the prior and its voters depend neither on the labels of those {problem.m} nor on "
            "which examples they are",
            *further,
        )

    def to_dict(self) -> dict[str, Json]:
        """The fields, for `json.dump` and `transbound check`."""
        gibbs = None if self.gibbs is None else self.gibbs.to_dict()
        return {key: json_ready(value) for key, value in (vars(self) | {"gibbs": gibbs}).items()}

    def __str__(self) -> str:
        u = self.N - self.m
        part = f"all {self.N}" if self.on == "full" else f"the {u} unlabelled"
        ties = ", counting ties" if self.subject == "vote" else ""
        # Printed from the exact rate, so that 31 in 500 does not come out as 0.06201.
        rate = _rate(self.on, self.labeled_errors, self.unlabeled_errors, self.m, self.N)
        lines = [
            f"With probability at least {confidence(self.delta)}, the error of "
            f"{_SUBJECTS[self.subject]} on {part} examples is at most "
            f"{format_rounded(float(rate), up=True, digits=4)}.",
            f"It errs on {self.labeled_errors} of the {self.m} labelled examples{ties}, and on at "
            f"most {self.unlabeled_errors} of the {u} others.",
        ]
        if not u:
            lines.append("Every example is labelled, so this says nothing about new ones.")
        elif self.refuted:
            lines.append(
                "The bound is trivial, because the voters disagree more than the Gibbs bound "
                "allows: that bound has failed, or a condition below does not hold."
            )
        elif self.trivial:
            lines.append("The bound is trivial: it says nothing about the unlabelled examples.")
        if self.gibbs is not None:
            lines += ["This assumes that", *(f"- {condition}" for condition in self.conditions)]
            lines.append(self._origin(self.gibbs))
        return "\n".join(lines)

    def _origin(self, gibbs: Certificate[float]) -> str:
        method = find_recorded(gibbs.divergence)
        origin = Origin(*(getattr(gibbs, key) for key in Origin._fields))
        sample = "labelled" if self.method == "margin" else "out-of-bag"
        bound, risk, kl = (
            format_rounded(float(value), up=True, digits=4)
            for value in (gibbs.bound, gibbs.risk, gibbs.kl)
        )
        return (
            f"It is the margin bound for a Gibbs risk of at most {bound} on the unlabelled "
            f"examples ({method.citation}, with risk {risk} on {gibbs.m} {sample} examples, "
            f"KL {kl}, {method.describe(gibbs._problem(), origin)})."
        )


def certify_margins(
    setting: Setting, margins: Margins, gibbs: Certificate[float] | None
) -> VoteCertificate:
    """`gibbs` bounds the Gibbs risk on the examples of `margins`, from above. None is 1."""
    u = setting.N - setting.m
    if len(margins.price_sums) != u + 1:
        raise ValueError(f"margins must cover the {u} unlabelled examples, each once")
    if gibbs and (gibbs.on, gibbs.end, gibbs.N - gibbs.m) != ("unlabeled", "upper", u):
        raise ValueError(f"gibbs must be an upper bound on the {u} unlabelled examples")
    price_sums = margins.summary(1.0 if gibbs is None else gibbs.bound)
    return conclude(setting, margins.base_loss, price_sums, gibbs)


def _rate(on: Part, labeled_errors: int, others: int, m: int, N: int) -> Fraction:
    return Fraction(labeled_errors + others, N) if on == "full" else Fraction(others, N - m)


def conclude(
    setting: Setting, base_loss: float, price_sums: PriceSums, gibbs: Certificate[float] | None
) -> VoteCertificate:
    """The step that `transbound check` redoes."""
    u = setting.N - setting.m
    limit = budget(1.0 if gibbs is None else gibbs.bound, u, base_loss)
    errors = most_errors(price_sums, limit, u)
    rate = _rate(setting.on, setting.labeled_errors, errors, setting.m, setting.N)
    bound = float(rate) if float(rate) >= rate else math.nextafter(float(rate), 1.0)
    return VoteCertificate(
        bound, errors, 0 < u == errors, limit < 0, *setting, base_loss, price_sums, gibbs
    )
