"""Classes and groups as integer codes, and refusing labels that cannot mean what they seem to."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, MappingView, Sequence
from typing import NamedTuple, cast

import numpy as np

from ...query.types import Array
from .. import predictions as checks
from .certificate import Name

_BLOCK = 2**16
_FEW_CLASSES = 4
_FOR_MANY_COLUMNS = {
    "predictions": ". Pass classes, not scores or probabilities",
    "groups": ". To cross several columns, join each row's values into one name",
}
_WHOLE_NUMBER = re.compile(r"(-?)\+?(\d+)(?:\.0*)?")


class Coded(NamedTuple):
    """Row i has the name `names[codes[i]]`. The names differ, and some may be unused."""

    codes: Array
    names: Sequence[Name]


def blocks(N: int) -> Iterator[slice]:
    return (slice(start, start + _BLOCK) for start in range(0, N, _BLOCK))


def column(name: str, values: object, N: int | None = None) -> Array:
    array = checks.as_array(name, values)
    if array.ndim != 1 or not len(array) or N not in (None, len(array)):
        advice = ""
        if array.ndim == 2:
            advice = ". Pass it flat" if array.shape[1] == 1 else _FOR_MANY_COLUMNS[name]
        raise ValueError(
            f"{name} must have one entry for each of the {N or 'N'} examples; got shape "
            f"{array.shape}{advice}"
        )
    return array


def code_groups(groups: Array) -> Coded:
    values = checks.distinct("groups", groups)
    return Coded(_codes(groups, values), _names("groups", values, groups))


def code_classes(predictions: Array, labels: Array, classes: object) -> tuple[Coded, Array]:
    """The predictions, and the labels' codes among the same names."""
    # Scores are named as such before their number can exceed the limit on classes.
    seen = checks.distinct("labels", labels)
    if isinstance(classes, Mapping | MappingView):
        classes = list(cast(Collection[object], classes))
    listed = set() if classes is None else set(checks.distinct("classes", classes))
    checks.refuse_scores(checks.distinct("predictions", predictions[:_BLOCK]), listed.union(seen))
    predicted = checks.distinct("predictions", predictions)
    if classes is None:
        checks.refuse_scores(predicted, set(seen))
        _refuse_blanks("predictions", predicted)
        _refuse_blanks("labels", seen)
        _refuse_respelling(predicted, seen)
        _refuse_other_coding(predicted, seen)
    else:
        checks.refuse_strangers("predictions", predicted, listed)
        checks.refuse_strangers("labels", seen, listed)
    values = list(dict.fromkeys(predicted + seen))
    names = _names("classes", values, predictions)
    return Coded(_codes(predictions, values), names), _codes(labels, values)


def _codes(array: Array, values: list[object]) -> Array:
    """Python's equality matches the values, since NumPy's would round large integers."""
    code_of = {value: code for code, value in enumerate(values)}.__getitem__
    codes = np.empty(len(array), np.min_scalar_type(-len(values)))
    for rows in blocks(len(array)):
        if array.dtype == object:
            codes[rows] = list(map(code_of, array[rows].tolist()))
        else:
            found, places = np.unique(array[rows], return_inverse=True)
            codes[rows] = np.array(list(map(code_of, found.tolist())))[places]
    return codes


def _names(what: str, values: list[object], origin: Array) -> list[Name]:
    """Numbers and text stay as they are. What JSON cannot hold becomes its text."""
    if origin.dtype.kind == "M":
        values = list(np.datetime_as_string(np.array(values, origin.dtype), "auto"))
    names: dict[Name, object] = {}
    for value in values:
        plain = value.item() if isinstance(value, np.generic) else value
        name = plain if is_name(plain) and isinstance(plain, Name) else str(plain)
        if name in names:
            raise ValueError(
                f"{what} must print differently; got {names[name]!r:.80} and {value!r:.80}"
            )
        names[name] = value
    return list(names)


def is_name(value: object) -> bool:
    return type(value) in (str, int, bool) or (type(value) is float and math.isfinite(value))


def _refuse_blanks(name: str, values: Collection[object]) -> None:
    for value in values:
        if isinstance(value, str | bytes) and _spelling(value) in ("", "nan", "<na>"):
            raise ValueError(
                f"{name} must have no missing value; got {value!r}. If it is a class, list all in "
                "classes="
            )


def _refuse_respelling(predicted: list[object], seen: list[object]) -> None:
    """A class typed another way on one side would pass for one that the other side lacks."""
    sides = ("label", seen), ("prediction", predicted)
    for (name, values), (other_name, others) in (sides, sides[::-1]):
        known, twins = set(others), {_spelling(value): value for value in others}
        for value in values:
            if value not in known and (spelling := _spelling(value)) in twins:
                twin = twins[spelling]
                show = ascii if _composed(repr(value)) == _composed(repr(twin)) else repr
                raise ValueError(
                    f"labels and predictions must use one coding; the {name} {show(value):.80} is "
                    f"not the {other_name} {show(twin):.80}. If both are classes, list all in "
                    "classes="
                )


def _refuse_other_coding(predicted: list[object], seen: list[object]) -> None:
    """Among many classes, the first few of each side would not show what is amiss."""
    shared = set(predicted).intersection(seen)
    if len(shared) <= _FEW_CLASSES:
        checks.refuse_other_coding(set(predicted), set(seen))
    elif len(shared) < min(len(predicted), len(seen)):
        label, prediction = (next(v for v in side if v not in shared) for side in (seen, predicted))
        raise ValueError(
            f"labels and predictions must use one coding; the label {label!r:.80} is never "
            f"predicted, and the prediction {prediction!r:.80} is never a label. If these are just "
            "rare classes, list all in classes="
        )


def _spelling(value: object) -> str:
    """The same for values that differ by type, case, spaces, padding zeros or what is unseen."""
    words = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    if not words.isascii():
        words = _composed("".join(c for c in words if unicodedata.category(c) != "Cf"))
    words = " ".join(words.casefold().split())
    if whole := _WHOLE_NUMBER.fullmatch(words):
        return whole[1] + (whole[2].lstrip("0") or "0")
    return {"true": "1", "false": "0"}.get(words, words)


def _composed(words: str) -> str:
    return unicodedata.normalize("NFKC", words)
