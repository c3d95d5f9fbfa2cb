"""What a classifier's certificate says. Every printed digit rounds outward."""

from __future__ import annotations

from collections.abc import Iterable

from ..._numerics.rounding import DOWN, UP, format_rounded
from ..._numerics.types import Ends
from ..certificate import confidence
from ..document import Block, Listing, Points
from ..text import visible
from .records import ClassBound, Findings, Interval, Name

_DIGITS = 4
_MOST_NAMED = 5
_OPPOSITE: dict[Ends, Ends] = {"upper": "lower", "lower": "upper", "both": "both"}
RELATION = {"upper": "at most", "lower": "at least", "both": "between"}


def report(found: Findings) -> list[Block]:
    blocks: list[Block] = [f"{_claim(found)} {_evidence(found)}"]
    if found.groups:
        blocks.append(_groups(found))
    if found.classes:
        blocks.append(_classes(found))
    if found.groups or found.classes:
        part = "" if found.on == "full" else " are for the unlabelled examples, and"
        blocks.append(f"These bounds{part} all hold at once. {_split(found)}")
    return [*blocks, "This holds provided that:", Points(conditions(found))]


def conditions(found: Findings) -> tuple[str, ...]:
    sample = "the other labelled rows" if found.trained else "the labelled rows"
    classifier = "The classifier and its groups were" if found.groups else "The classifier was"
    needed = [
        f"{classifier} not fitted, tuned or chosen with {sample}. Refitting on them, or picking a "
        "model by this bound, voids the certificate."
    ]
    if found.trained:
        needed[0] = f"Training used only the {_some(found.trained, 'row')} declared. {needed[0]}"
    if found.seed is not None:
        needed.append(
            f"Seed {found.seed} was chosen without regard to the data, after the pool and its "
            f"order were fixed, and not among several tried. (It does draw {sample}.)"
        )
    else:
        order = ", labelled in a uniformly random order" if found.anytime else ""
        pool = "the rest of the pool" if found.trained else "the pool"
        needed.append(f"{sample.capitalize()} are a uniform random sample of {pool}{order}.")
        if found.trained:
            needed[-1] += " A split by file order, class or difficulty does not give one."
    if found.trained:
        needed.append("The training rows were settled before the other labels were seen.")
    if found.anytime:
        needed.append("Delta and the options were fixed in advance. Labelling may stop any time.")
    else:
        needed.append("Delta, the options and the number of labels were fixed in advance.")
    needed.append("The labels are right. Nothing is claimed for examples outside the pool.")
    return tuple(needed)


def _claim(found: Findings) -> str:
    part = f"all {found.N:,}" if found.on == "full" else f"the {found.N - found.m:,} unlabelled"
    return (
        f"With probability at least {confidence(found.delta)}, the error rate on {part} examples "
        f"is {RELATION[found.side]} {printed(Interval(found.lower, found.upper), found.side)}."
    )


def _evidence(found: Findings) -> str:
    bound = "anytime" if found.anytime else "exact hypergeometric"
    words = (
        f"This is the {bound} bound for {_some(found.errors - found.trained_errors, 'error')} in "
        f"{_some(found.m - found.trained, 'label')}"
    )
    if found.trained:
        words += f", besides {found.trained_errors:,} in {_some(found.trained, 'training row')}"
    if found.skipped:
        words += f", with {_some(found.skipped, 'skipped row')} counted as wrong"
    if found.m == found.N:
        included = ", training rows included" if found.trained else ""
        words += (
            f". Every row is labelled, so this only counts the errors on these {found.N:,} rows"
            f"{included}. It says nothing about new examples"
        )
    if names := found.never_predicted:
        listed = ", ".join(map(visible, names[:_MOST_NAMED]))
        more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
        words += f". Labels that are never predicted, and so always count as errors: {listed}{more}"
    return f"{words}."


def _groups(found: Findings) -> Listing:
    header = "group", "rows", "labelled", "errors", f"error {RELATION[found.side]}"
    alike = _numbers(found.groups)
    rows = [
        (_shown(name, alike), *(f"{n:,}" for n in tally[:3]), printed(Interval(*ends), found.side))
        for name, (*ends, tally) in found.groups.items()
    ]
    return Listing(header, rows)


def _classes(found: Findings) -> Listing:
    side = _OPPOSITE[found.side]

    def cells(entry: ClassBound) -> tuple[str, ...]:
        predicted = entry.predicted
        precision = printed(entry.precision, side) if predicted.N else "undefined"
        return f"{predicted.N:,}", f"{predicted.m:,}", precision, printed(entry.recall, side)

    rates = (f"{rate} {RELATION[side]}" for rate in ("precision", "recall"))
    alike = _numbers(found.classes)
    rows = [(_shown(name, alike), *cells(entry)) for name, entry in found.classes.items()]
    return Listing(("class", "predicted", "labelled", *rates), rows)


def _numbers(names: Iterable[Name]) -> set[str]:
    return {str(name) for name in names if not isinstance(name, str)}


def _shown(name: Name, numbers: set[str]) -> str:
    """Text is quoted if a number in its table prints the same."""
    return repr(name) if name in numbers else visible(name)


def _split(found: Findings) -> str:
    uses = {"overall": "the overall error", "groups": "the groups", "classes": "the classes"}
    *first, last = dict.fromkeys(uses[share.family] for share in found.split)
    return f"Delta is split equally between {', '.join(first)} and {last}."


def printed(interval: Interval, side: Ends) -> str:
    """The ends that `side` names, as their exact quotients of counts round outward.

    The factors undo the floats' own outward rounding, which would print 69/1000 as 0.06901. They
    are too near 1 to carry a quotient of counts past any other number of four digits.
    """
    low = format_rounded(interval.lower * UP, up=False, digits=_DIGITS)
    high = format_rounded(interval.upper * DOWN, up=True, digits=_DIGITS)
    return {"upper": high, "lower": low, "both": f"{low} and {high}"}[side]


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
