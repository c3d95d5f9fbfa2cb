"""The record of a margin bound: making it from a Gibbs bound, and checking a saved one."""

from __future__ import annotations

import dataclasses
import itertools
import math
from fractions import Fraction
from typing import Literal, NamedTuple, cast, get_args

import numpy as np

from ..certificates.base import BaseCertificate
from ..certificates.document import Block
from ..certificates.printing import confidence, format_outwards, format_rounded
from ..certificates.schema import SCHEMA_VERSION, Json, Record, json_ready
from ..pacbayes.certificate import Certificate, uniform_subset
from ..query.arguments import PARTS
from ..query.table import Table
from ..query.types import Part
from .certificate import recheck_inner
from .margin import Margins, PriceSums, budget, most_errors, tie_for

VoteMethod = Literal["margin", "out-of-bag"]
Subject = Literal["vote", "classifier"]

_SUBJECTS = {"vote": "the weighted vote", "classifier": "the classifier"}
_OUT_OF_BAG = (
    "no preprocessing or setting, such as the number or depth of the trees, was fitted or chosen "
    "with them, be it by the out-of-bag score or by this bound"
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
class VoteCertificate(BaseCertificate):
    """What `certify_vote` found. `str()` gives the claim with its conditions.

    Attributes
    ----------
    bound : float
        On the error rate over the examples that `on` names, with probability at least 1 - delta.
    labeled_errors : int
        The errors on all m labelled examples. For a vote or a forest, ties count as errors.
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
        m, further = self.gibbs.m, self.gibbs._further_conditions()
        if self.method == "out-of-bag":
            return (uniform_subset(self.m, self.N), _OUT_OF_BAG, *further)
        if not self.trained:
            return self.gibbs.conditions
        return (
            f"the {m} labelled examples outside the {self.trained} of trained_on are a "
            f"uniform random subset of the other {self.gibbs.N}, of a size fixed in advance (as "
            "after a random split of the sample, not one by file order, class or difficulty)",
            f"the prior and its voters depend neither on the labels of those {m} nor on "
            "which examples they are",
            *further,
        )

    def to_dict(self) -> dict[str, Json]:
        """The fields, for `json.dump` and `transbound check`."""
        gibbs = None if self.gibbs is None else self.gibbs.to_dict()
        return {key: json_ready(value) for key, value in (vars(self) | {"gibbs": gibbs}).items()}

    def _format_bound(self, spec: str) -> str:
        return format_outwards(self._exact_bound(), spec, up=True)

    def _exact_bound(self) -> Fraction:
        """So that 31 in 500 does not print as 0.06201."""
        return _rate(self.on, self.labeled_errors, self.unlabeled_errors, self.m, self.N)

    def _findings(self, digits: int) -> list[Block]:
        u = self.N - self.m
        part = f"all {self.N}" if self.on == "full" else f"the {u} unlabelled"
        ties = ", counting ties" if self.subject == "vote" or self.method == "out-of-bag" else ""
        lines = [
            f"With probability at least {confidence(self.delta)}, the error of "
            f"{_SUBJECTS[self.subject]} on {part} examples is at most "
            f"{format_rounded(float(self._exact_bound()), up=True, digits=digits)}.",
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
            lines.append(self._origin(self.gibbs, digits))
        return [" ".join(lines)]

    def _origin(self, gibbs: Certificate[float], digits: int) -> str:
        sample = "labelled" if self.method == "margin" else "out-of-bag"
        bound, risk, kl = (
            format_rounded(float(value), up=True, digits=digits)
            for value in (gibbs.bound, gibbs.risk, gibbs.kl)
        )
        cited = gibbs._cited(f"risk {risk} on {gibbs.m} {sample} examples, KL {kl}")
        return (
            f"It is the margin bound for a Gibbs risk of at most {bound} on the unlabelled "
            f"examples ({cited})."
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
        bound=bound,
        unlabeled_errors=errors,
        trivial=0 < u == errors,
        refuted=limit < 0,
        **setting._asdict(),
        base_loss=base_loss,
        price_sums=price_sums,
        gibbs=gibbs,
    )


_MOST_SUMS = 1000
_WEIGHTS_SLACK = 0.01  # covers weights that miss a sum of 1, even in half precision


def recheck(saved: Record, table: Table | None) -> str:
    """Raise unless the saved bounds follow from the saved inputs. Gives what is taken on trust."""
    setting = _setting(saved)
    u = setting.N - setting.m
    base_loss = saved.number("base_loss", 0, u)
    price_sums = _price_sums(saved, u, base_loss)
    fresh = conclude(setting, base_loss, price_sums, _gibbs(saved, setting, table))
    _refuse_impossible(saved, fresh)
    saved.require("unlabeled_errors", fresh.unlabeled_errors)
    if saved.number("bound") < fresh.bound:
        raise saved.does_not_follow("bound", saved.number("bound"), fresh.bound)
    for key in ("trivial", "refuted"):
        saved.require(key, getattr(fresh, key))
    count = "the count of out-of-bag rows, " if setting.method == "out-of-bag" else ""
    return (
        f"The labelled errors, {count}the Gibbs risk, KL and the sums of margins are taken on "
        "trust: they come from a model and predictions that the file does not hold."
    )


def _setting(saved: Record) -> Setting:
    on = saved.choice("on", PARTS)
    N = saved.count("N", least=1)
    m = saved.count("m", 1, N - (on == "unlabeled"))
    if not 0 < saved.number("delta") < 1:
        raise saved.malformed("delta", "strictly between 0 and 1")
    setting = Setting(
        saved.choice("method", get_args(VoteMethod)),
        saved.choice("subject", get_args(Subject)),
        on,
        saved.number("delta"),
        N,
        m,
        saved.count("trained", 0, m),
        saved.count("voter_count", least=1),
        saved.count("labeled_errors", 0, m),
    )
    if setting.method == "out-of-bag":
        saved.require("trained", m)
        saved.require("subject", "classifier")
    return setting


def _refuse_impossible(saved: Record, found: VoteCertificate) -> None:
    """What is taken on trust must be possible for some voters."""
    # The heaviest class weighs at least as much as the average voter.
    if found.base_loss > (found.N - found.m) * (1 - Fraction(1, found.voter_count)):
        raise saved.fault("base_loss", f"is too large for a voter_count of {found.voter_count}")
    if found.subject == "vote" and found.gibbs is not None:
        # Where the vote errs or ties, about half of the weight is wrong, or more.
        least_loss = (1 - tie_for(found.voter_count) - _WEIGHTS_SLACK) / 2
        errors = max(found.labeled_errors - found.trained, 0)
        if errors * least_loss > found.gibbs.risk * found.gibbs.m:
            raise saved.fault("gibbs.risk", "is too small for the vote's labeled_errors")


def _price_sums(saved: Record, u: int, base_loss: float) -> PriceSums:
    """They must be partial sums of u sorted prices, each between 0 and 1."""
    pairs = np.asarray(saved.numbers("price_sums", 0, u))
    if pairs.shape[1:] != (2,) or len(pairs) > _MOST_SUMS or (pairs[:, 0] % 1).any():
        raise saved.malformed("price_sums", f"up to {_MOST_SUMS} pairs of a count and a sum")
    sums = tuple((int(count), price) for count, price in pairs.tolist())
    if sums[0] != (0, 0) or sums[-1][0] != u or (np.diff(pairs[:, 0]) <= 0).any():
        raise saved.malformed("price_sums", f"in order of count, from [0, 0] to {u}")
    prices = [(Fraction(b) - Fraction(a)) / (k - j) for (j, a), (k, b) in itertools.pairwise(sums)]
    if prices != sorted(prices) or not all(0 <= price <= 1 for price in prices):
        raise saved.fault("price_sums", "are no sums of sorted prices between 0 and 1")
    if Fraction(base_loss) + Fraction(sums[-1][1]) > u:
        raise saved.fault("base_loss", "and price_sums give an example a loss above 1")
    return sums


def _gibbs(saved: Record, setting: Setting, table: Table | None) -> Certificate[float] | None:
    """With the saved bound, which another machine may have rounded differently."""
    if saved["gibbs"] is None:
        return None
    inner = saved.record("gibbs")
    inner.require("on", "unlabeled")
    inner.require("delta", setting.delta)
    if setting.method == "margin":
        inner.require("m", setting.m - setting.trained)
    inner.require("N", inner.count("m", 1, setting.m) + setting.N - setting.m)
    gibbs = dataclasses.replace(recheck_inner(saved, table), bound=inner.number("bound"))
    return cast(Certificate[float], gibbs)
