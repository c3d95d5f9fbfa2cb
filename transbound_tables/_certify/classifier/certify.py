"""`certify_classifier`: predictions and labels in, certificate out."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
from numpy.typing import ArrayLike

from ..._methods.exact.bound import check_anytime
from ..._numerics import arguments
from ..._numerics.types import Array, Ends, Flags, Part
from .. import predictions as checks
from ..certificate import CERTIFICATE_SIDES
from ..sampling import check_seed
from .bounding import certificate_of
from .certificate import ClassifierCertificate
from .coding import Coded, code_classes, code_groups, column
from .counting import count
from .design import check_drawn
from .records import LARGEST_POOL, Request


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
    if N > LARGEST_POOL:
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
        coded, rows, label_codes, request, trained=trained, per_class=per_class,
        groups=None if grouped is None else code_groups(grouped),
    )  # fmt: skip


def certify_coded(
    predictions: Coded, rows: Array, labels: Array, request: Request, *,
    groups: Coded | None = None, trained: Flags | None = None, per_class: bool = False,
) -> ClassifierCertificate:  # fmt: skip
    """The same for checked input: distinct rows, and labels coded as the predictions are.

    A label may be `counting.SKIPPED`. `trained` has an entry for each of `rows`.
    """
    trained = np.zeros(len(rows), bool) if trained is None else trained
    if request.seed is not None:
        check_drawn(len(predictions.codes), rows, trained, request.seed)
    return certificate_of(count(predictions, rows, labels, trained, groups, per_class), request)


def check_request(delta: object, side: Ends, on: Part, anytime: bool, seed: object) -> Request:
    arguments.check_choice("side", side, CERTIFICATE_SIDES)
    arguments.check_choice("on", on, arguments.PARTS)
    check_anytime(anytime)
    if not isinstance(checked := arguments.check_delta(delta), float):
        raise TypeError(f"delta must be one number; got shape {checked.shape}")
    return Request(checked, side, on, bool(anytime), None if seed is None else check_seed(seed))
