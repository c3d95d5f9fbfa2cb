"""`certify_classifier`: predictions and labels in, certificate out."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ...query import arguments
from ...query.arguments import ENDS
from ...query.types import Array, Ends, Flags, Integers, Part
from .. import predictions as checks
from ..exact.bound import check_anytime
from ..sampling import check_drawn, check_seed
from .bounding import certificate_of
from .certificate import (
    MOST_LISTED,
    MOST_PREDICTIONS,
    ClassifierCertificate,
    Counts,
    Name,
    Request,
    Tally,
)
from .coding import Coded, blocks, code_classes, code_groups, column


def certify_classifier(
    predictions: ArrayLike,
    labeled: ArrayLike,
    labels: ArrayLike,
    *,
    delta: float = 0.05,
    side: Ends = "upper",
    on: Part = "full",
    groups: ArrayLike | None = None,
    trained_on: ArrayLike | None = None,
    anytime: bool = False,
    seed: int | None = None,
    per_class: bool = False,
    classes: Collection[object] | None = None,
) -> ClassifierCertificate:
    """Certify a fixed classifier's error on a pool, from the labels of a uniform random sample.

    Everything on the certificate holds at once, with probability at least 1 - delta. So `groups`
    and `per_class` widen the overall bound, which without them is that of `error_bound`.

    Parameters
    ----------
    predictions : array_like
        The predicted class of each of the N examples: numbers, text or any other values.
    labeled : array_like
        The labelled rows, as positions counted from 0 or as a boolean mask. See `draw_sample`.
    labels : array_like
        Their true classes, in the same order, and coded as the predictions are.
    delta : float
        The probability that any bound on the certificate fails.
    side : {"upper", "lower", "both"}
        Which end of the error to bound. "both" spends half of delta on each.
    on : {"full", "unlabeled"}
        Bound the rates on all N examples, or on the unlabelled ones.
    groups : array_like, optional
        The group of each of the N examples, fixed in advance: bound the error in each too.
    trained_on : array_like, optional
        The rows, all among `labeled`, that were used to fit, tune or choose the classifier. The
        other labelled rows must be a uniform sample of the rest of the pool. They are if the
        training rows are the first ones drawn, and are not after a split by file order or class.
    anytime : bool
        If false, the number of labels must be fixed in advance. If true, the bounds are wider, and
        hold whenever labelling stops, provided that it follows the order drawn.
    seed : int, optional
        The one given to `draw_sample`. The labelled rows are then checked to be its first rows.
        `trained_on` must be the first of those, or else the other labelled rows must be
        ``rest[draw_sample(len(rest), ...)]``, where ``rest = np.delete(np.arange(N), trained_on)``.
    per_class : bool
        Bound each class's precision and recall too: from below for ``side="upper"``.
    classes : collection, optional
        Every class there is. Needed only if the labels look like another coding of the predictions.

    Returns
    -------
    ClassifierCertificate

    See Also
    --------
    required_labels : How many labels reach a target.

    Examples
    --------
    >>> import numpy as np, transbound_tables as tt
    >>> truth = np.resize(["cat", "dog"], 10_000)
    >>> predictions = np.where(np.arange(10_000) % 20 == 0, "dog", truth)
    >>> rows = tt.draw_sample(10_000, 500, seed=1)
    >>> certificate = tt.certify_classifier(predictions, rows, truth[rows], seed=1)
    >>> certificate.errors, round(certificate.bound, 4)
    (24, 0.0663)
    """
    request = check_request(delta, side, on, anytime, seed)
    if not isinstance(per_class, bool | np.bool_):
        raise TypeError(f"per_class must be True or False; got {per_class!r}")
    predicted = column("predictions", predictions)
    N = len(predicted)
    if N > MOST_PREDICTIONS:
        raise ValueError(f"predictions may hold at most 1e10 rows; got {N}. Use error_bound")
    grouped = None if groups is None else column("groups", groups, N)
    checks.refuse_misaligned_rows(
        predictions, labeled, labels, trained_on=trained_on, groups=groups
    )
    rows = checks.check_labeled(labeled, N)
    given = checks.check_labels(labels, len(rows), N)
    trained = np.isin(rows, checks.check_trained_on(trained_on, rows, N))
    coded, label_codes = code_classes(predicted, given, classes)
    return certify_coded(
        coded,
        rows,
        label_codes,
        request,
        trained=trained,
        per_class=per_class,
        groups=None if grouped is None else code_groups(grouped),
    )


def certify_coded(
    predictions: Coded,
    rows: Array,
    labels: Array,
    request: Request,
    *,
    groups: Coded | None = None,
    trained: Flags | None = None,
    per_class: bool = False,
) -> ClassifierCertificate:
    """The same for checked input: distinct rows, and labels coded as the predictions are.

    A label may be `SKIPPED`. `trained` has an entry for each of `rows`.
    """
    trained = np.zeros(len(rows), bool) if trained is None else trained
    if request.seed is not None:
        check_drawn(len(predictions.codes), rows, trained, request.seed)
    return certificate_of(count(predictions, rows, labels, trained, groups, per_class), request)


def check_request(delta: object, side: Ends, on: Part, anytime: bool, seed: object) -> Request:
    arguments.check_choice("side", side, ENDS)
    arguments.check_choice("on", on, arguments.PARTS)
    check_anytime(anytime)
    if not isinstance(checked := arguments.check_delta(delta), float):
        raise TypeError(f"delta must be one number; got shape {checked.shape}")
    return Request(
        delta=checked,
        side=side,
        on=on,
        anytime=bool(anytime),
        seed=None if seed is None else check_seed(seed),
    )


_ROWS, _ERRORS, _TRAINED_ERRORS = map(Tally._fields.index, ("N", "errors", "trained_errors"))
SKIPPED = -1  # the code of a label that was not given, which counts as an error


def count(
    predictions: Coded,
    rows: Array,
    labels: Array,
    trained: Flags,
    groups: Coded | None,
    per_class: bool,
) -> Counts:
    wrong = predictions.codes[rows] != labels
    by_prediction = _tallies(predictions, rows, wrong, trained)
    total, names = by_prediction.sum(axis=0), predictions.names
    missed = _histogram(labels[wrong & (labels != SKIPPED)], len(names))
    predicted = by_prediction[:, _ROWS] > 0

    by_group, by_class = {}, {}
    if groups is not None:
        tallies = _tallies(groups, rows, wrong, trained)
        listed = _listed("groups", groups.names, tallies[:, _ROWS] > 0)
        by_group = {groups.names[g]: Tally(*tallies[g].tolist()) for g in listed}
    if per_class:
        others = total - by_prediction
        others[:, _ERRORS] = missed
        others[:, _TRAINED_ERRORS] = _histogram(labels[wrong & trained], len(names))
        by_class = {
            names[c]: (Tally(*by_prediction[c].tolist()), Tally(*others[c].tolist()))
            for c in _listed("classes", names, predicted | (missed > 0))
        }
    unpredicted = _listed("classes that are never predicted", names, ~predicted & (missed > 0))
    return Counts(
        overall=Tally(*total.tolist()),
        groups=by_group,
        classes=by_class,
        never_predicted=tuple(names[c] for c in unpredicted),
        skipped=int(np.count_nonzero(labels == SKIPPED)),
    )


def _tallies(parts: Coded, rows: Array, wrong: Flags, trained: Flags) -> Integers:
    """A row for each name, with the fields of a `Tally`."""
    labelled = parts.codes[rows]
    subsets = parts.codes, labelled, labelled[wrong], labelled[trained], labelled[wrong & trained]
    return np.stack([_histogram(codes, len(parts.names)) for codes in subsets], axis=1)


def _histogram(codes: Array, size: int) -> Integers:
    """By blocks, since `bincount` copies its input to 64 bits."""
    found = np.zeros(size, np.int64)
    for rows in blocks(len(codes)):
        found += np.bincount(codes[rows].astype(np.intp), minlength=size)
    return found


def _listed(what: str, names: Sequence[Name], present: Flags) -> Iterable[int]:
    """The codes that are present, by name: numbers, then text."""
    codes: list[int] = np.flatnonzero(present).tolist()
    if len(codes) > MOST_LISTED:
        raise ValueError(f"a certificate lists at most {MOST_LISTED:,} {what}; got {len(codes):,}")
    return sorted(codes, key=lambda code: (isinstance(names[code], str), names[code]))
