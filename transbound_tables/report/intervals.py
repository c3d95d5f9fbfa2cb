"""What a picture of a fixed model's certificate shows, whatever draws it."""

from __future__ import annotations

from typing import NamedTuple

from ..certificates.base import USUAL_DIGITS
from ..certificates.document import visible
from ..certificates.printing import RELATION, format_ends
from ..evaluate.claims import Claim
from ..evaluate.classifier.certificate import ClassifierCertificate, Interval, printed
from ..evaluate.comparison import Comparison
from ..evaluate.detector import DetectorCertificate
from ..evaluate.mean import MeanCertificate
from ..evaluate.target import OfFixedModel
from ..query.types import Ends

_FEW_LABELS = 20
_LONGEST_NAME = 40


class Bar(NamedTuple):
    name: str
    lower: float
    upper: float
    estimate: float | None  # None if no label fell there
    words: str
    sets_scale: bool = True  # a group with few labels reaches far, and would squeeze the others


class Picture(NamedTuple):
    title: str
    axis: str
    side: Ends  # the other end is only what is certain, and may run off
    bars: list[Bar]
    scale: tuple[float, float] = (0.0, 1.0)
    zero: bool = False  # whether to mark it

    def extent(self, *marks: float) -> tuple[float, float]:
        """What the axis must cover."""
        points = [*marks, *[0.0] * self.zero]
        for bar in self.bars:
            points += [] if bar.estimate is None else [bar.estimate]
            points += [bar.lower] * (self.side != "upper")
            points += [bar.upper] * (self.side != "lower" and bar.sets_scale)
        low, high = min(points, default=0.0), max(points, default=1.0)
        margin = (high - low) / 4 or (self.scale[1] - self.scale[0]) / 20
        return max(low - margin, self.scale[0]), min(high + margin, self.scale[1])


def picture_of(found: OfFixedModel, most: int) -> Picture:
    """Of more than `most` groups it keeps the largest, and of more pairs the first."""
    if isinstance(found, ClassifierCertificate):
        return _of_classifier(found, most)
    if isinstance(found, MeanCertificate):
        bar = _bar(found.claims[0], found.side)
        return Picture(found.subject.capitalize(), found.question, found.side, [bar], found.between)
    if isinstance(found, Comparison):
        bars = [_bar(claim, "both") for claim in found.claims[:most]]
        some = f" (the first {most} of {len(found.claims):,})" * (len(found.claims) > most)
        return Picture(f"Gain in accuracy{some}", "gain", "both", bars, (-1.0, 1.0), zero=True)
    if isinstance(found, DetectorCertificate):
        bars = [_bar(claim, "lower") for claim in (found.precision, found.recall, found.f1)]
        title = f"The detector misses at most {found.missed.upper:,.0f} positive rows"
        return Picture(title, "share", "lower", bars)
    raise TypeError(f"certificate must be one about a fixed model; got {found!r:.80}")


def _bar(claim: Claim, side: Ends) -> Bar:
    words = f"{RELATION[side]} {format_ends(claim.lower, claim.upper, side, USUAL_DIGITS)}"
    return Bar(_short(claim.name), claim.lower, claim.upper, claim.estimate, words)


def _of_classifier(found: ClassifierCertificate, most: int) -> Picture:
    def words(lower: float, upper: float) -> str:
        return f"{RELATION[found.side]} {printed(Interval(lower, upper), found.side)}"

    groups, ends = found.groups, (found.lower, found.upper)
    bars = [Bar(f"all ({found.m:,} of {found.N:,})", *ends, found.estimate, words(*ends))]
    shown = set(sorted(groups, key=lambda name: -groups[name].counts.N)[:most])
    for name, (lower, upper, counts) in groups.items():
        if name in shown:
            held_out = counts.m - counts.trained
            bar = Bar(
                name=f"{_short(visible(name))} ({counts.m:,} of {counts.N:,})",
                lower=lower,
                upper=upper,
                estimate=counts.estimate(found.on) if held_out else None,
                words=words(lower, upper),
                sets_scale=held_out >= _FEW_LABELS,
            )
            bars.append(bar)
    some = f"; the {most} largest of {len(groups):,}" * (len(groups) > most)
    title = f"Error{' by group' * bool(groups)} (labelled of all rows{some})"
    part = "all examples" if found.on == "full" else "the unlabelled examples"
    return Picture(title, f"error rate on {part}", found.side, bars, zero=True)


def _short(name: str) -> str:
    """Long names, such as paths, tend to differ at their ends."""
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"
