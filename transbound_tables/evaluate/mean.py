"""The mean of a score, or a rate, over the whole pool."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..certificates.document import Block
from ..certificates.printing import RELATION, confidence, format_ends, format_outwards
from ..certificates.schema import Json, Record
from ..query import arguments
from ..query.types import Array, Ends, Flags, Floats
from . import values as checks
from .bets import Bets
from .claims import Claim, Claims, check_one_delta, read_notes, rounded_claim, share_of
from .design import Design
from .draws import Draws
from .evidence import Evidence, ExactCounts
from .exact.bound import check_pool
from .predictions import check_flags
from .sample import Sample, check_sample
from .strata import Strata
from .stratified import StrataCounts

_UNIT = (0.0, 1.0)


@dataclass(frozen=True, kw_only=True, repr=False)
class MeanCertificate(Claims):
    """Bounds on one mean or rate over all N rows. `print` shows it in words.

    Attributes
    ----------
    lower, upper : float
        The ends. One that was not asked for is what is certain.
    bound : float
        `lower` for ``side="lower"``, and else `upper`.
    estimate : float
        The best single value. It carries no guarantee.
    """

    question: ClassVar[str] = "mean"
    subject: ClassVar[str] = "the mean value"
    evidence: Evidence
    side: Ends
    between: tuple[float, float] = _UNIT
    notes: tuple[str, ...] = ()

    @property
    def lower(self) -> float:
        return self.claims[0].lower

    @property
    def upper(self) -> float:
        return self.claims[0].upper

    @property
    def bound(self) -> float:
        return self.lower if self.side == "lower" else self.upper

    @property
    def estimate(self) -> float:
        return self.claims[0].estimate

    @property
    def conditions(self) -> tuple[str, ...]:
        found = self.design.conditions(getattr(self.evidence, "anytime", False))
        if self.question == "mean":
            found += (f"no row of the pool has a value outside {self._range}",)
        if self.question == "error":
            found += ("the classifier, and what steered the draw, used none of these labels",)
        elif isinstance(self.evidence, Bets) and self.evidence.draws.guess_total:
            found += ("the guess was neither made, tuned nor chosen with these labels",)
        if self.evidence.unsure and isinstance(self.evidence, Bets):
            found += ("whether a row was skipped did not depend on the other rows drawn",)
        return found

    @property
    def _range(self) -> str:
        return " to ".join(f"{end!r}".removesuffix(".0") for end in self.between)

    def _claims(self) -> list[Claim]:
        each = share_of(self.delta, Fraction(1, 2 if self.side == "both" else 1))
        low, high = map(Fraction, self.between)
        # If the ends cross, one has missed, and either order keeps the promise.
        lower, upper = sorted(
            low + (high - low) * self.evidence.bound(each * (self.side in (end, "both")), end)
            for end in arguments.SIDES
        )
        estimate = low + (high - low) * Fraction(self.evidence.estimate())
        return [rounded_claim(self.question, lower, upper, float(estimate))]

    def _findings(self, digits: int) -> list[Block]:
        ends = format_ends(self.lower, self.upper, self.side, digits)
        skipped = (
            f" {self.evidence.unsure:,} rows without a sure label count at the worst for each end."
        )
        return [
            f"With probability at least {confidence(self.delta)}, {self.subject} over all "
            f"{self.design.N:,} rows is {RELATION[self.side]} {ends}.",
            f"The estimate is {self.estimate:.{digits}g}. {self.design.description} "
            f"The method is {self.evidence.description}.{skipped * bool(self.evidence.unsure)}",
            *self.notes,
        ]

    def _format_bound(self, spec: str) -> str:
        lower = format_outwards(self.lower, spec, up=False)
        upper = format_outwards(self.upper, spec, up=True)
        return {"lower": lower, "upper": upper, "both": f"[{lower}, {upper}]"}[self.side]

    def _inputs(self) -> dict[str, Json]:
        return {
            "lower": self.lower,
            "upper": self.upper,
            "estimate": self.estimate,
            "side": self.side,
            "between": list(self.between),
            "notes": list(self.notes),
            "evidence": self.evidence.to_dict(),
        }

    @classmethod
    def _read(cls, record: Record, design: Design, delta: float) -> MeanCertificate:
        is_mean = cls.question == "mean"
        between = _read_between(record) if is_mean else _UNIT
        record.require("between", between)
        evidence = _read_evidence(record.record("evidence"), design, between, whole=not is_mean)
        found = cls(
            design=design,
            delta=delta,
            evidence=evidence,
            side=record.choice("side", arguments.ENDS),
            between=between,
            notes=read_notes(record),
        )
        for claim in record.records("claims", 1):
            for key in ("lower", "upper", "estimate"):
                record.require(key, claim[key])
        return found


class RateCertificate(MeanCertificate):
    question = "rate"
    subject = "the rate of true outcomes"


class ErrorCertificate(MeanCertificate):
    question = "error"
    subject = "the classifier's error"


def certify_mean(
    sample: Sample,
    values: ArrayLike,
    *,
    between: tuple[float, float],
    guess: ArrayLike | None = None,
    side: Ends = "both",
    delta: float = 0.05,
    anytime: bool = False,
    skipped_as_worst: bool = False,
    guess_came_first: bool = False,
) -> MeanCertificate:
    """Certify the mean of a bounded score over a pool, from the scores of a uniform sample.

    Parameters
    ----------
    sample : Sample
        A uniform one, of at most 1e6 rows.
    values : array_like
        The score of each of ``sample.rows``, in that order.
    between : (float, float)
        The least and the greatest score that any row could have. Take them from the scale, never
        from the sample. A value outside them is refused.
    guess : array_like, optional
        An automatic judge's score for each of the N rows, on any scale, made without these labels.
        A good one narrows the interval. A poor one costs a little width, and never validity.
    side : {"both", "upper", "lower"}
        Which ends to bound. "both" spends half of delta on each.
    delta : float
        The probability that the certificate fails.
    anytime : bool
        If true, the bounds are wider, and hold however often you look and draw more rows with the
        same seed. If false, the number of labels must be fixed in advance.
    skipped_as_worst : bool
        Count a value of None or NaN at the worst for each end. If false, it is refused.
    guess_came_first : bool
        The guess was saved before any label, and not touched since. If false, one that follows
        every value drawn gains nothing, since the labels may have been pasted into it.

    Returns
    -------
    MeanCertificate

    See Also
    --------
    plan_mean : How many labels give a width.

    Examples
    --------
    >>> import numpy as np, transbound_tables as tt
    >>> grades = np.arange(10_000) % 5 + 1  # known to us here, and to a user only once labelled
    >>> judge = grades + np.arange(10_000) % 3
    >>> sample = tt.Sample.uniform(10_000, 400, seed=1)
    >>> found = tt.certify_mean(sample, grades[sample.rows], between=(1, 5), guess=judge)
    >>> f"{found:.2f}"
    '[2.92, 3.08]'
    """
    check_sample(sample, "certify_mean", "uniform")
    between = checks.check_between(between)
    checked = checks.check_values("values", values, len(sample), between, skipped_as_worst)
    guesses = checks.check_against_pool(sample, values, guess)
    evidence = _bets(
        sample, checked, guesses, between, whole=False, anytime=anytime, first=guess_came_first
    )
    return _certificate(MeanCertificate, sample, evidence, side, delta, between)


def certify_rate(
    sample: Sample,
    outcomes: ArrayLike,
    *,
    guess: ArrayLike | None = None,
    side: Ends = "both",
    delta: float = 0.05,
    anytime: bool = False,
    skipped_as_worst: bool = False,
    guess_came_first: bool = False,
) -> MeanCertificate:
    """Certify the share of a pool's rows that pass, or have any other property.

    With no guess, a uniform sample gets the exact bound.

    Parameters
    ----------
    sample : Sample
        A uniform one or, without `guess` and `anytime`, a stratified one.
    outcomes : array_like
        True or false, or 1 or 0, for each of ``sample.rows``, in that order.
    guess, side, delta, anytime, skipped_as_worst, guess_came_first
        As in `certify_mean`.

    Returns
    -------
    MeanCertificate

    See Also
    --------
    plan_rate : How many labels give a width.

    Examples
    --------
    >>> import transbound_tables as tt
    >>> sample = tt.Sample.uniform(10_000, 400, seed=1)
    >>> f"{tt.certify_rate(sample, sample.rows % 10 > 0):.1%}"
    '[86.4%, 92.5%]'
    """
    if guess is None and not anytime:
        check_sample(sample, "certify_rate", "uniform", "stratified", "detector")
    else:
        check_sample(sample, "certify_rate with a guess or anytime", "uniform")
    checked = checks.check_values("outcomes", outcomes, len(sample), None, skipped_as_worst)
    guesses = checks.check_against_pool(sample, outcomes, guess)
    if isinstance(sample.steering, Strata):  # then an outcome's place gives it its weight
        checks.refuse_reordered(sample, checked)
    evidence: Evidence
    if guesses is None:
        evidence = _counts(sample, checked == 1, checked != 0, anytime)
    else:
        evidence = _bets(
            sample, checked, guesses, _UNIT, whole=True, anytime=anytime, first=guess_came_first
        )
    return _certificate(RateCertificate, sample, evidence, side, delta)


def certify_error(
    sample: Sample,
    surely_wrong: Flags,
    maybe_wrong: Flags,
    *,
    side: Ends,
    delta: float,
    notes: Sequence[str] = (),
) -> MeanCertificate:
    """A classifier's error from a sample that is not uniform."""
    check_sample(sample, "a model's own error", "uniform", "stratified", "detector", "guided")
    evidence: Evidence
    if isinstance(sample.steering, Draws):
        errors = np.where(surely_wrong == maybe_wrong, surely_wrong, np.nan)
        evidence = Bets(draws=sample.steering, values=errors, between=_UNIT, whole=True)
    else:
        evidence = _counts(sample, surely_wrong, maybe_wrong, anytime=False)
    return _certificate(ErrorCertificate, sample, evidence, side, delta, notes=notes)


def _certificate(
    kind: type[MeanCertificate],
    sample: Sample,
    evidence: Evidence,
    side: Ends,
    delta: float,
    between: tuple[float, float] = _UNIT,
    notes: Sequence[str] = (),
) -> MeanCertificate:
    arguments.check_choice("side", side, arguments.ENDS)
    return kind(
        design=sample.design,
        delta=check_one_delta(delta),
        evidence=evidence,
        side=side,
        between=between,
        notes=tuple(notes),
    )


def _counts(sample: Sample, surely: Flags, maybe: Flags, anytime: bool) -> Evidence:
    check_flags(anytime=anytime)
    if isinstance(sample.steering, Strata):
        return StrataCounts.of(sample.steering, surely, maybe)
    return ExactCounts(
        N=int(check_pool(sample.design.N)),
        m=len(sample),
        fewest=int(surely.sum()),
        most=int(maybe.sum()),
        anytime=bool(anytime),
    )


def _bets(
    sample: Sample,
    values: Floats,
    guesses: Array | None,
    between: tuple[float, float],
    *,
    whole: bool,
    anytime: bool,
    first: bool,
) -> Bets:
    check_flags(anytime=anytime, guess_came_first=first)
    rows, N = sample.rows, sample.design.N
    draws = Draws.plain(N, len(rows)) if guesses is None else Draws.of_pool(rows, guesses)
    if not anytime:
        bets = Bets.of_uniform(rows, draws, values, between, whole=whole)
        return replace(bets, guess_came_first=bool(first))
    if sample.design.seed is None:
        raise ValueError(
            "anytime=True needs the order of the draws, which is unknown for rows drawn elsewhere; "
            "draw them by Sample.uniform"
        )
    checks.refuse_reordered(sample, values)
    return Bets(
        draws=draws,
        values=values,
        between=between,
        whole=whole,
        anytime=True,
        guess_came_first=bool(first),
    )


def _read_between(record: Record) -> tuple[float, float]:
    try:
        return checks.check_between(record.numbers("between", -math.inf, math.inf))
    except ValueError:
        raise record.malformed("between", "two rising numbers within 1e15") from None


def _read_evidence(
    record: Record, design: Design, between: tuple[float, float], *, whole: bool
) -> Evidence:
    methods = {"uniform": ["betting", "exact"][: 1 + whole], "guided": ["betting"]}
    if whole:
        methods |= {"stratified": ["strata"], "detector": ["strata"]}
    evidence: Evidence
    if (method := record.choice("method", methods.get(design.name, []))) == "betting":
        evidence = Bets.read(record, design, between, whole=whole)
    elif method == "strata":
        evidence = StrataCounts.read(record)
    else:
        evidence = ExactCounts.read(record)
    if (evidence.N, evidence.m) != (design.N, design.m):
        raise record.fault("N", "and its number of labels are not those of its design")
    return evidence
