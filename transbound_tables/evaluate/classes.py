"""The one rule for classes: which class a label names, and what is missing or in doubt.

Predictions are never merged. A label names a class exactly, or by a rewrite that keeps all the
pool's classes apart. Any other label is in doubt, and doubt never helps: see `mistakes`.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, MappingView, Sequence
from decimal import Decimal
from typing import NamedTuple, cast

import numpy as np

from ..query.types import Array, Flags
from . import predictions as checks
from .columns import Coded as Coded
from .columns import Name, all_different, factorized, first_of, histogram, names_of, recoded

DOUBT = -1  # a label that names no class, or was skipped
MISSING = -2  # no prediction
MISSING_VALUES = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None")

_ZEROS_AFTER_POINT = re.compile(r"\A(-?\d+)\.0+\Z", re.ASCII)
_WHOLE = re.compile(r"-?\d{1,15}", re.ASCII)
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,4})?", re.ASCII)


class Pool(NamedTuple):
    """Each model's predictions, as places in `values` or MISSING. `names` is what JSON holds."""

    codes: dict[str, Array]
    names: list[Name]
    values: list[object]


class Labels(NamedTuple):
    """Places in `names`, or DOUBT. The pool's names come first, then those that are only listed."""

    codes: Array
    names: list[Name]
    doubtful: dict[Name, int]
    skipped: int

    @property
    def notes(self) -> tuple[str, ...]:
        return doubt_in_words(self.doubtful, self.skipped)


def mistakes(predicted: Array, labels: Array) -> tuple[Flags, Flags]:
    """The rows that are surely wrong, and those that may be. A lower end counts only the first."""
    maybe = predicted != labels
    return maybe & ((labels != DOUBT) | (predicted == MISSING)), maybe


def doubt_in_words(doubtful: Mapping[Name, int], skipped: int) -> tuple[str, ...]:
    found = [f"{skipped:,} skipped row{'s' * (skipped > 1)}"] * bool(skipped)
    if doubtful:
        named = checks.some([f"{name!r:.80} ({count:,})" for name, count in doubtful.items()])
        found.append(f"labels that name no class, {named}")
    rule = "Each counts as wrong for an upper end of the error, and as right for a lower."
    return (f"In doubt: {'; '.join(found)}. {rule}",) if found else ()


def missing_in_words(count: int) -> tuple[str, ...]:
    return (f"Rows of the pool with no prediction, each an error: {count:,}.",) if count else ()


def code_predictions(
    models: Mapping[str, object],
    *,
    classes: object = None,
    missing: object = MISSING_VALUES,
    missing_as_errors: bool = False,
) -> Pool:
    """One coding for all the models. A value that `classes` lists is not missing."""
    is_missing = missing_test(missing, listed_in("classes", classes))
    code_of: dict[object, int] = {}
    codes, names = {}, []
    N = None
    for model, given in models.items():
        found, dates = factorized(model, given, N)
        N, known = len(found.codes), len(code_of)
        places = [
            MISSING if is_missing(value) else code_of.setdefault(value, len(code_of))
            for value in found.names
        ]
        codes[model] = recoded(found.codes, places, MISSING)
        names += names_of(list(code_of)[known:], dates)
        if not missing_as_errors and codes[model].min() == MISSING:
            raise ValueError(
                f"{model} must have no missing value; {first_of(found, codes[model] == MISSING)}. "
                "To count such rows as errors, pass missing_as_errors=True (--missing-as-errors). "
                "If it is a class, say what is missing in missing= (--missing)"
            )
    return Pool(codes, all_different("classes", names), list(code_of))


def code_labels(
    pool: Pool,
    labels: object,
    *,
    rows: Array | None = None,
    classes: object = None,
    label_map: Mapping[object, object] | None = None,
    missing: object = MISSING_VALUES,
    skipped_as_errors: bool = False,
) -> Labels:
    """`classes` adds those that are never predicted, and `label_map` says what a label means.

    `rows` are the labels' rows in the pool, for messages and to see classes that are misnumbered.
    """
    listed = listed_in("classes", classes)
    is_missing = missing_test(missing, listed)
    unpredicted = _unpredicted(pool.values, listed)
    find = _finder(pool.values + unpredicted)
    mapped = _mapper(label_map, find)
    found, dates = factorized("labels", labels)
    places = []
    for value in found.names:
        place = mapped(value)
        places.append(place if place != DOUBT else MISSING if is_missing(value) else find(value))
    codes = recoded(found.codes, places, MISSING)

    skipped = codes == MISSING
    if skipped.any() and not skipped_as_errors:
        raise ValueError(
            f"labels must have no missing value; {first_of(found, skipped, rows)}. Leaving out "
            "hard rows voids the bound: label them, or pass skipped_as_errors=True "
            "(--skipped-as-errors). If it is a class, say what is missing in missing= (--missing)"
        )
    given = [value for value, place in zip(found.names, places, strict=True) if place != MISSING]
    named = [pool.values[place] for place in places if 0 <= place < len(pool.values)]
    _refuse_scores(pool.values, given, named + listed)
    vouched = len(unpredicted) < len(listed)  # the user lists some of the pool's own classes
    if not named and not (vouched and max(places, default=DOUBT) >= 0):
        _refuse_strangers(pool.values, given)
    if label_map is None and rows is not None:
        first = next(iter(pool.codes.values()))[rows]
        _refuse_shifted(Coded(first, pool.values + unpredicted), found)
    doubtful: Counter[Name] = Counter()
    counts = histogram(found.codes[codes == DOUBT], len(places)).tolist()
    for name, count in zip(names_of(found.names, dates), counts, strict=True):
        doubtful[name] += count
    return Labels(
        codes=np.where(skipped, DOUBT, codes),
        names=all_different("classes", pool.names + names_of(unpredicted, None)),
        doubtful=dict(sorted((+doubtful).items(), key=lambda item: (-item[1], str(item[0])))),
        skipped=int(skipped.sum()),
    )


def _text(value: object) -> str:
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def _whole(text: str) -> str:
    return _ZEROS_AFTER_POINT.sub(r"\1", text)


def _finder(classes: Sequence[object]) -> Callable[[object], int]:
    """From a label to the place of the class that it names, or DOUBT."""
    exact = {value: place for place, value in enumerate(classes)}
    types_matter = len(set(map(_text, classes))) < len(classes)  # as with 1 and "1"

    def key(value: object, rewrites: list[Callable[[str], str]]) -> tuple[bool, str]:
        text = _text(value)
        for rewrite in rewrites:
            text = rewrite(text)
        return types_matter and isinstance(value, str), text

    def keeps_apart(rewrites: list[Callable[[str], str]]) -> bool:
        return len({key(value, rewrites) for value in classes}) == len(classes)

    on: list[Callable[[str], str]] = []
    for rewrite in (str.strip, str.lower, _whole):
        if keeps_apart([*on, rewrite]):
            on.append(rewrite)
    loose = {key(value, on): place for value, place in exact.items()} if keeps_apart(on) else {}
    return lambda label: exact.get(label, loose.get(key(label, on), DOUBT))


def _unpredicted(predicted: list[object], listed: list[object]) -> list[object]:
    """The listed classes that the pool lacks. Text may stand for a number, as in the shell."""
    find, known = _finder(predicted), set(predicted)
    spelled = {_whole(_text(value)) for value in listed}
    extra = []
    for value in (value for value in listed if value not in known):
        if (place := find(value)) == DOUBT:
            extra.append(value)
        elif (twin := _whole(_text(predicted[place]))) not in spelled:
            raise ValueError(
                f"classes lists {value!r:.80}, but the pool predicts {predicted[place]!r:.80}. "
                "Spell it as the pool does, or list both if they are two"
            )
        elif twin != _whole(_text(value)) or predicted[place] in listed:
            extra.append(value)  # both are listed, so they are two
    return extra


def _mapper(label_map: object, find: Callable[[object], int]) -> Callable[[object], int]:
    """From a label to the class that the user maps it to, or DOUBT."""
    if label_map is None:
        return lambda label: DOUBT
    if not isinstance(label_map, Mapping):
        raise TypeError(f"label_map must be a dict from label to class; got {label_map!r:.80}")
    labels, places = list(label_map), list(map(find, label_map.values()))
    if DOUBT in places:
        label = labels[places.index(DOUBT)]
        raise ValueError(
            f"label_map (--label-map) takes {label!r:.80} to {label_map[label]!r:.80}, which the "
            "pool never predicts. If it is a class, list it in classes= (--classes)"
        )
    find_key = _finder(labels)

    def mapped(label: object) -> int:
        # A label that is a class is mapped only by a key that names the same class.
        key = find_key(label)
        if key == DOUBT or find(label) not in (DOUBT, find(labels[key])):
            return DOUBT
        return places[key]

    return mapped


def missing_test(missing: object, classes: Collection[object] = ()) -> Callable[[object], bool]:
    """A blank is missing whatever the list, unless it is a class."""
    values = [missing] if np.isscalar(missing) else missing
    texts = {_whole(_text(value).strip()) for value in ["", *listed_in("missing", values, True)]}
    kept = set(classes)
    return lambda value: value not in kept and _whole(_text(value).strip()) in texts


def listed_in(name: str, values: object, gaps: bool = False) -> list[object]:
    if values is None:
        return []
    if isinstance(values, Mapping | MappingView):
        values = list(cast(Collection[object], values))
    return checks.distinct(name, values, gaps)


def _refuse_scores(predicted: list[object], labels: list[object], classes: list[object]) -> None:
    """Predictions are scores if all are numbers, some with more decimals than any known class."""
    decimals, most = list(map(_decimals, predicted)), max([0, *map(_decimals, labels + classes)])
    if labels and -1 not in decimals and max(decimals, default=0) > most:
        raise ValueError(
            "predictions must be classes, not scores or probabilities; got "
            f"{predicted[int(np.argmax(decimals))]!r:.80}, and the labels are {_some(labels)}. If "
            "it is a class, list it in classes= (--classes)"
        )


def _decimals(value: object) -> int:
    """The digits after the point, less trailing zeros; -1 for what is no number."""
    if not _NUMBER.fullmatch(text := _text(value).strip()):
        return -1
    return max(0, -int(Decimal(text.replace(",", ".")).normalize().as_tuple().exponent))


def _refuse_shifted(predicted: Coded, labels: Coded) -> None:
    """If one side counts from 0 and the other from 1, most labels name a class, but a wrong one."""
    ours, theirs = _whole_numbers(predicted.names), _whole_numbers(labels.names)
    if np.isnan(ours).all() or np.isnan(theirs).all():
        return
    (a, b), (c, d) = ((int(np.nanmin(side)), int(np.nanmax(side))) for side in (ours, theirs))
    if {a, c} == {0, 1} and c - a == d - b:
        gaps = theirs[labels.codes] - ours[predicted.codes]
        if np.count_nonzero(gaps == c - a) > np.count_nonzero(gaps == 0):
            raise ValueError(
                f"the labels run from {c} to {d}, and the predictions from {a} to {b}. Number the "
                "classes alike or, if they are so numbered, list them all in classes= (--classes)"
            )


def _whole_numbers(values: Sequence[object]) -> Array:
    """NaN for any other value, and at the end for the negative codes."""
    texts = [_whole(_text(value).strip()) for value in [*values, None, None]]
    return np.array([float(text) if _WHOLE.fullmatch(text) else np.nan for text in texts])


def _refuse_strangers(predicted: list[object], labels: list[object]) -> None:
    if not labels:
        raise ValueError("no row has a label")
    raise ValueError(
        f"no label ({_some(labels)}) names a class that the pool predicts ({_some(predicted)}). "
        "Give each row's true class; or, for a classifier, say what each label means in "
        "label_map= (--label-map); or, if all of these are classes, list all in classes= "
        "(--classes)"
    )


def _some(values: list[object]) -> str:
    return checks.some([f"{value!r:.40}" for value in values]) or "none"
