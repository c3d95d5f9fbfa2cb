"""Reading a `y` in which -1 marks the unlabelled rows, and refusing one that may mean otherwise."""

from __future__ import annotations

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from ..evaluate.predictions import as_array, distinct
from ..query.types import Array

UNLABELED = -1

_MARK = "Mark unlabelled rows with the number -1 (among text, in a list or with dtype=object)"
_RECODE = "Code the classes without -1, or use certify_classifier, which takes any coding"
_LIKE_MARKS = ("-1", "-1.0", "", "nan", "<na>")


def read_targets(y: object) -> tuple[Array, Array, int]:
    """The labelled rows, their labels, and the number of all rows."""
    if y is None:
        raise ValueError("CertifiedClassifier requires y to be passed, but the target y is None")
    given = as_array("y", y)
    if given.ndim != 1:
        given = column_or_1d(given, warn=True)
    if given.dtype.kind == "f" and np.isinf(given).any():
        raise ValueError("y must hold classes; got infinity")
    try:
        values = distinct("y", given)
    except ValueError as error:
        raise ValueError(f"{error}. {_MARK}") from None
    for value in values:
        if _is_mangled_mark(value, given):
            raise ValueError(
                f"y holds {value!r} as {given.dtype}, which could be a class or a missing label. "
                f"{_MARK}. If it is a class, recode it"
            )
    rows = np.flatnonzero(given != UNLABELED) if UNLABELED in values else np.arange(len(given))
    if not len(rows):
        raise ValueError(f"y must have a label other than -1; got none in {len(given)} rows")
    labels = given[rows]
    if labels.dtype == object and not any(isinstance(value, str) for value in values):
        labels = np.array(labels.tolist())  # scikit-learn takes objects only if they are text
    check_classification_targets(labels)
    return rows, labels, len(given)


def refuse_minus_one_as_class(labels: Array, N: int, known: list[object]) -> None:
    """`known` has the classes of a model fitted elsewhere."""
    if len(labels) == N:
        return
    if UNLABELED in known:
        raise ValueError(f"-1 marks unlabelled rows, but it is a class of the model. {_RECODE}")
    if set(labels.tolist()) == {1}:
        raise ValueError(f"y holds only -1 and 1, but -1 marks unlabelled rows. {_RECODE}")


def marked(rows: Array, labels: Array, N: int) -> Array:
    """A `y` with these labels, and -1 on every other row."""
    y = np.full(
        N, UNLABELED, {"f": float, "i": int, "u": int, "b": int}.get(labels.dtype.kind, "O")
    )
    y[rows] = labels
    return y


def _is_mangled_mark(value: object, given: Array) -> bool:
    """What -1 or a gap becomes in an array of text or of unsigned integers."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, str):
        is_cut_short = value == "-" and given.dtype in (np.dtype("U1"), np.dtype("S1"))
        return is_cut_short or value.strip().casefold() in _LIKE_MARKS
    return given.dtype.kind == "u" and value == np.iinfo(given.dtype).max
