"""A detector's precision, recall, F1 and misses, all at once. See docs/proofs/strata.md."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..certificates.document import Block, Listing
from ..certificates.printing import confidence, format_outwards, format_rounded
from ..certificates.schema import Json, Record
from ..query.types import Array, Integers
from .claims import Claim, Claims, check_one_delta, rounded_claim, share_of, to_float
from .classes import DOUBT
from .design import Design, DesignName, digest_of
from .exact.bound import count_bound
from .misplaced import refuse_misplaced
from .predictions import refuse_misaligned_rows
from .sample import Sample, check_sample
from .strata import Strata, code_flags, code_strata
from .stratified import StrataCounts
from .uniformity import refuse_uneven
from .values import check_values

# The flagged rows' share of delta. A uniform sample labels few of them, so they need more.
_SHARE, _UNIFORM_SHARE = Fraction(3, 20), Fraction(1, 3)
_DESIGNS: tuple[DesignName, ...] = "detector", "uniform", "stratified"


@dataclass(frozen=True, kw_only=True, repr=False)
class DetectorCertificate(Claims):
    """Four claims that hold together over all N rows. `print` shows them in words.

    Attributes
    ----------
    precision, recall, f1 : Claim
        Each has its bound in `.lower`, and an `.estimate`. Its `.upper` is only what is certain.
    missed : Claim
        The positive rows that are not flagged number at most `.upper`, and surely `.lower`.
    """

    question: ClassVar[str] = "detector"
    counts: StrataCounts  # the positives among the rows that are not flagged, and those that are

    @property
    def precision(self) -> Claim:
        return self.claims[0]

    @property
    def recall(self) -> Claim:
        return self.claims[1]

    @property
    def f1(self) -> Claim:
        return self.claims[2]

    @property
    def missed(self) -> Claim:
        return self.claims[3]

    @property
    def conditions(self) -> tuple[str, ...]:
        unseen = "the detector and its threshold were neither made nor chosen with these labels"
        return *self.design.conditions(), unseen

    def _claims(self) -> list[Claim]:
        N, m = self.counts.sizes, self.counts.drawn
        fewest, most = self.counts.fewest, self.counts.most
        flagged = int(N[1])
        share = _UNIFORM_SHARE if self.design.name == "uniform" else _SHARE
        found, missed = map(int, found_and_missed(fewest[1], most[0], m, N, self.delta, share))
        found_at_best, missed_at_best = int(most[1] + N[1] - m[1]), int(fewest[0])
        likely_missed, likely_found = (
            Fraction(int(size) * int(twice), 2 * int(drawn)) if drawn else Fraction(int(size), 2)
            for size, twice, drawn in zip(N, fewest + most, m, strict=True)
        )
        measures = zip(
            ("precision", "recall", "f1"),
            _measures(flagged, found, missed),
            _measures(flagged, found_at_best, missed_at_best),
            _measures(flagged, likely_found, likely_missed),
            strict=True,
        )
        return [
            *(rounded_claim(name, low, high, float(mid)) for name, low, high, mid in measures),
            rounded_claim(
                "missed", Fraction(missed_at_best), Fraction(missed), float(likely_missed)
            ),
        ]

    def _findings(self, digits: int) -> list[Block]:
        def row(title: str, claim: Claim) -> list[str]:
            least = format_rounded(claim.lower, up=False, digits=digits)
            return [title, f"at least {least}", f"{claim.estimate:.{digits}g}"]

        rows = [row("Precision", self.precision), row("Recall", self.recall), row("F1", self.f1)]
        rows.append(["Missed", f"at most {self.missed.upper:,.0f}", f"{self.missed.estimate:,.0f}"])
        counts = self.counts
        N, m = counts.sizes, counts.drawn
        skipped = f" {counts.unsure:,} skipped rows count at the worst for each claim."
        return [
            f"With probability at least {confidence(self.delta)}, over all {self.design.N:,} rows "
            f"the recall is {rows[1][1]}, and all these bounds hold together.",
            Listing(("", "Bound", "Estimate"), rows),
            f"{self.design.description} Of the {N[1]:,} flagged rows, {m[1]:,} were "
            f"drawn and {counts.fewest[1]:,} found positive; of the others, {m[0]:,} and "
            f"{counts.fewest[0]:,}.{skipped * bool(counts.unsure)} The method is an exact "
            "hypergeometric bound on each part.",
        ]

    def _format_bound(self, spec: str) -> str:
        return format_outwards(self.recall.lower, spec, up=False)

    def _inputs(self) -> dict[str, Json]:
        return {"counts": self.counts.columns()}

    @classmethod
    def _read(cls, record: Record, design: Design, delta: float) -> DetectorCertificate:
        record.record("design").choice("name", _DESIGNS)
        counts = StrataCounts.read(record.record("counts"))
        if (len(counts.sizes), counts.N, counts.m) != (2, design.N, design.m):
            raise record.fault("counts", "must cut its design's rows and labels in two")
        return cls(design=design, delta=delta, counts=counts)


def certify_detector(
    flagged: ArrayLike,
    sample: Sample,
    labels: ArrayLike,
    *,
    delta: float = 0.05,
    skipped_as_worst: bool = False,
) -> DetectorCertificate:
    """Certify a detector's precision, recall and F1, and how many positives it missed.

    Parameters
    ----------
    flagged : array_like
        For each of the N rows, whether the detector flags it: true or false, or 1 or 0.
    sample : Sample
        From `Sample.for_detector` with the same `flagged`; a uniform one, which needs more labels;
        or a stratified one whose strata are the flagged rows and the others.
    labels : array_like
        Whether each of ``sample.rows`` is truly positive, in that order.
    delta : float
        The probability that any of the four bounds fails.
    skipped_as_worst : bool
        Count a label of None or NaN at the worst for each claim. If false, it is refused.

    Returns
    -------
    DetectorCertificate
        Read ``.precision.lower``, ``.recall.lower``, ``.f1.lower`` and ``.missed.upper``. A ratio
        of 0 to 0 counts as 0.

    See Also
    --------
    plan_detector : How many labels certify a recall.

    Examples
    --------
    >>> import numpy as np, transbound_tables as tt
    >>> flagged, positive = np.arange(20_000) < 1_000, np.arange(20_000) < 800
    >>> sample = tt.Sample.for_detector(flagged, 2_000, seed=1)
    >>> tt.certify_detector(flagged, sample, positive[sample.rows]).missed.upper
    35.0
    """
    design = check_sample(sample, "certify_detector", *_DESIGNS).design
    delta, rows = check_one_delta(delta), sample.rows
    pool = code_flags(flagged, design.N)
    if design.name != "uniform":
        steering = pool if design.name == "detector" else code_strata(pool)
        if digest_of(steering.codes) != design.digest:
            raise ValueError(
                "flagged does not mark the rows by which the sample was drawn. Pass it as it was "
                "then; another detector or threshold needs a new sample, by Sample.for_detector"
            )
    elif design.seed is None:
        refuse_uneven(rows, design.N, parts={"flag": pool}, shuffled=design.shuffled)
    truths = check_values("labels", labels, len(rows), None, skipped_as_worst)
    refuse_misaligned_rows(flagged, rows, labels, N=design.N)
    if design.seed is not None:
        codes = np.where(np.isnan(truths), DOUBT, truths).astype(np.int8)
        refuse_misplaced(rows, pool.codes[rows], codes, drawn=rows)
    counts = StrataCounts.of(Strata.of(pool, rows), truths == 1, truths != 0)
    return DetectorCertificate(design=design, delta=delta, counts=counts)


def found_and_missed(
    among_flagged: Array,
    among_others: Array,
    m: Integers,
    N: Integers,
    delta: float,
    share: Fraction = _SHARE,
) -> tuple[Integers, Integers]:
    """From the positives seen: the fewest that are flagged, and the most that are not."""
    others_open, flagged_open = (m > 0) & (m < N)  # else that part's bound cannot fail
    first = share_of(delta, share if others_open else Fraction(1)) if flagged_open else 0.0
    # The two parts are independent, so their chances of holding multiply.
    second = to_float(1 - (1 - Fraction(delta)) / (1 - Fraction(first)), "lower")
    return (
        count_bound(among_flagged, m[1], N[1], first, "lower", False),
        count_bound(among_others, m[0], N[0], second, "upper", False),
    )


def _measures(flagged: int, found: int | Fraction, missed: int | Fraction) -> list[Fraction]:
    """Precision, recall and F1. Each rises with `found`, and falls with `missed`."""
    ratios = (found, flagged), (found, found + missed), (2 * found, flagged + found + missed)
    return [Fraction(part, whole or 1) for part, whole in ratios]
