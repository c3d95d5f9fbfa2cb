"""`certify_classifier`: predictions and labels in, certificate out."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, cast, overload

import numpy as np
from numpy.typing import ArrayLike

from ...query import arguments
from ...query.arguments import ENDS
from ...query.types import Array, Ends, Flags, Integers, Part
from .. import predictions as checks
from ..claims import one_number
from ..classes import (
    DOUBT,
    MISSING_VALUES,
    Labels,
    code_labels,
    code_predictions,
    missing_in_words,
    mistakes,
)
from ..columns import Coded, Name, code_groups, column, histogram
from ..design import Design, DesignName
from ..mean import MeanCertificate, certify_error
from ..misplaced import refuse_misplaced, refuse_unsound
from ..sample import Sample, check_sample
from ..sampling import check_seed
from .bounding import certificate_of
from .certificate import (
    MOST_LISTED,
    MOST_PREDICTIONS,
    ClassifierCertificate,
    Counts,
    Request,
    Tally,
)

_DESIGNS: tuple[DesignName, ...] = "uniform", "stratified", "detector", "guided"
_MISSES = [
    [Tally._fields.index(prefix + field) for field in ("errors", "doubtful")]
    for prefix in ("", "trained_")
]


@overload
def certify_classifier(
    predictions: ArrayLike | Coded,
    labeled: Sample,
    labels: ArrayLike | Coded,
    *,
    delta: float = ...,
    side: Ends = ...,
    on: Part = ...,
    groups: ArrayLike | Coded | None = ...,
    trained_on: ArrayLike | None = ...,
    anytime: bool = ...,
    seed: int | None = ...,
    shuffled: bool = ...,
    per_class: bool = ...,
    classes: Collection[object] | None = ...,
    label_map: Mapping[Any, object] | None = ...,
    missing: Collection[object] = ...,
    missing_as_errors: bool = ...,
    skipped_as_errors: bool = ...,
) -> ClassifierCertificate | Any: ...  # the design decides: see Returns
@overload
def certify_classifier(
    predictions: ArrayLike | Coded,
    labeled: ArrayLike,
    labels: ArrayLike | Coded,
    *,
    delta: float = ...,
    side: Ends = ...,
    on: Part = ...,
    groups: ArrayLike | Coded | None = ...,
    trained_on: ArrayLike | None = ...,
    anytime: bool = ...,
    seed: int | None = ...,
    shuffled: bool = ...,
    per_class: bool = ...,
    classes: Collection[object] | None = ...,
    label_map: Mapping[Any, object] | None = ...,
    missing: Collection[object] = ...,
    missing_as_errors: bool = ...,
    skipped_as_errors: bool = ...,
) -> ClassifierCertificate: ...
def certify_classifier(
    predictions: ArrayLike | Coded,
    labeled: ArrayLike | Sample,
    labels: ArrayLike | Coded,
    *,
    delta: float = 0.05,
    side: Ends = "upper",
    on: Part = "full",
    groups: ArrayLike | Coded | None = None,
    trained_on: ArrayLike | None = None,
    anytime: bool = False,
    seed: int | None = None,
    shuffled: bool = False,
    per_class: bool = False,
    classes: Collection[object] | None = None,
    label_map: Mapping[Any, object] | None = None,
    missing: Collection[object] = MISSING_VALUES,
    missing_as_errors: bool = False,
    skipped_as_errors: bool = False,
) -> ClassifierCertificate | MeanCertificate:
    """Certify a fixed classifier's error on a pool, from the labels of a random sample.

    Everything on the certificate holds at once, with probability at least 1 - delta. So `groups`
    and `per_class` widen the overall bound, which without them is that of `error_bound`.

    Parameters
    ----------
    predictions : array_like
        The predicted class of each of the N examples: numbers, text or any other values.
    labeled : Sample or array_like
        The labelled rows: a `Sample`, positions counted from 0, or a boolean mask. Rows without a
        seed are refused if they are visibly not uniform.
    labels : array_like
        Their true classes, in the same order. A label may differ from its class by type (1, "1"),
        outer spaces, letter case or a ".0", unless two classes differ so. Any other is in doubt:
        it counts as wrong for an upper end of the error, and as right for a lower.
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
    shuffled : bool
        The pool's own order is random, so that its first rows, say, are a uniform sample.
    per_class : bool
        Bound each class's precision and recall too: from below for ``side="upper"``.
    classes : collection, optional
        Classes, of which the pool need not predict any. Their labels are then not in doubt.
    label_map : dict, optional
        The class that a label means, as in ``{"LABEL_0": "cat"}``.
    missing : collection
        The values that mean "missing", beside None, NaN, nulls, masks and blank text.
    missing_as_errors : bool
        Count a missing prediction as an error. Otherwise it is refused.
    skipped_as_errors : bool
        Take a missing label as one in doubt. Otherwise it is refused.

    Returns
    -------
    ClassifierCertificate
        A sample that is not uniform gives the overall error alone, as a certificate with `bound`,
        `lower`, `upper` and `estimate`.

    See Also
    --------
    required_labels : How many labels reach a target.

    Examples
    --------
    >>> import numpy as np, transbound_tables as tt
    >>> truth = np.resize(["cat", "dog"], 10_000)
    >>> predictions = np.where(np.arange(10_000) % 20 == 0, "dog", truth)
    >>> sample = tt.Sample.uniform(10_000, 500, seed=1)
    >>> certificate = tt.certify_classifier(predictions, sample, truth[sample.rows])
    >>> certificate.errors, round(certificate.bound, 4)
    (24, 0.0663)
    """
    checks.check_flags(
        per_class=per_class,
        missing_as_errors=missing_as_errors,
        skipped_as_errors=skipped_as_errors,
    )
    request = check_request(delta, side, on, anytime, seed, shuffled)
    predicted = (
        predictions if isinstance(predictions, Coded) else column("predictions", predictions)
    )
    N = len(predicted.codes if isinstance(predicted, Coded) else predicted)
    if N > MOST_PREDICTIONS:
        raise ValueError(f"predictions may hold at most 1e10 rows; got {N}. Use error_bound")
    sample = labeled if isinstance(labeled, Sample) else None
    if sample is not None:
        labeled = check_sample(sample, "certify_classifier", *_DESIGNS, N=N).rows
        request = _with_design(request, sample)
    grouped = None if groups is None else code_groups(groups, N)
    checks.refuse_misaligned_rows(
        predictions, labeled, labels, N=N, trained_on=trained_on, groups=groups
    )
    rows = checks.check_labeled(labeled, N)
    checks.check_labels(labels.codes if isinstance(labels, Coded) else labels, len(rows), N, True)
    trained = np.isin(rows, checks.check_trained_on(trained_on, rows, N))
    pool = code_predictions(
        {"predictions": predicted},
        classes=classes,
        missing=missing,
        missing_as_errors=missing_as_errors,
    )
    truth = code_labels(
        pool,
        labels,
        rows=rows,
        classes=classes,
        label_map=label_map,
        missing=missing,
        skipped_as_errors=skipped_as_errors,
    )
    coded = Coded(pool.codes["predictions"], truth.names)
    if sample is not None and sample.design.name != "uniform":
        if per_class or anytime or on != "full" or grouped is not None or trained.any():
            raise ValueError(
                "groups, per_class, trained_on, anytime and on='unlabeled' need a uniform sample; "
                f"this one is {sample.design.name}. Draw one by Sample.uniform"
            )
        drawn = None if sample.design.seed is None else rows
        refuse_misplaced(rows, coded.codes[rows], truth.codes, drawn=drawn)
        notes = truth.notes + missing_in_words(int((coded.codes < 0).sum()))
        wrong = mistakes(coded.codes[rows], truth.codes)
        return certify_error(sample, *wrong, side=side, delta=delta, notes=notes)

    counts = count(coded, rows, truth, trained, grouped, per_class)
    design = Design(name="uniform", N=N, m=len(rows), seed=request.seed, shuffled=request.shuffled)
    refuse_unsound(design, rows, coded, truth.codes, grouped, trained, request.anytime)
    return certificate_of(counts, request)


def check_request(
    delta: object, side: Ends, on: Part, anytime: bool, seed: object, shuffled: bool = False
) -> Request:
    arguments.check_choice("side", side, ENDS)
    arguments.check_choice("on", on, arguments.PARTS)
    checks.check_flags(anytime=anytime, shuffled=shuffled)
    return Request(
        delta=one_number("delta", arguments.check_delta(delta)),
        side=side,
        on=on,
        anytime=bool(anytime),
        seed=None if seed is None else check_seed(seed),
        shuffled=bool(shuffled),
    )


def _with_design(request: Request, sample: Sample) -> Request:
    design = sample.design
    if request.seed is not None and design.seed not in (None, request.seed):
        raise ValueError(
            f"the sample has seed {design.seed}; got seed={request.seed}. Leave it out"
        )
    seed = request.seed if design.seed is None else design.seed
    return request._replace(seed=seed, shuffled=request.shuffled or design.shuffled)


def count(
    predictions: Coded,
    rows: Array,
    labels: Labels,
    trained: Flags,
    groups: Coded | None,
    per_class: bool,
) -> Counts:
    N, names, predicted = len(predictions.codes), labels.names, predictions.codes[rows]
    surely, maybe = mistakes(predicted, labels.codes)
    marks = _marks(maybe, maybe & ~surely, trained)
    total = np.array([N, *map(np.count_nonzero, marks)])
    as_class = _tallies(predictions, rows, marks)
    is_predicted = as_class[:, 0] > 0
    is_missed = histogram(labels.codes[surely], len(names)) > 0

    by_group, by_class = {}, {}
    if groups is not None:
        tallies = _tallies(groups, rows, marks)
        by_group = {
            name: Tally(*tallies[g].tolist())
            for name, g in _listed("groups", groups.names, tallies[:, 0] > 0)
        }
    if per_class:
        # A class's misses are its labels on other rows, and may be all those in doubt there.
        others, in_doubt = total - as_class, labels.codes == DOUBT
        for (errors, doubtful), among in zip(_MISSES, (marks[0], trained), strict=True):
            doubt = predicted[in_doubt & among]
            others[:, doubtful] = len(doubt) - histogram(doubt, len(names))
            labelled = histogram(labels.codes[surely & among], len(names))
            others[:, errors] = labelled + others[:, doubtful]
        by_class = {
            name: (Tally(*as_class[c].tolist()), Tally(*others[c].tolist()))
            for name, c in _listed("classes", names, is_predicted | is_missed)
        }
    unpredicted = _listed("classes that are never predicted", names, ~is_predicted & is_missed)
    return Counts(
        overall=Tally(*total.tolist()),
        groups=by_group,
        classes=by_class,
        never_predicted=tuple(name for name, _ in unpredicted),
        doubtful_labels=labels.doubtful,
        skipped=labels.skipped,
        missing_predictions=N - int(as_class[:, 0].sum()),
    )


def _marks(errors: Flags, doubtful: Flags, trained: Flags) -> list[Flags]:
    """The labelled rows that each field of a `Tally` counts, after its N."""
    return [np.ones_like(errors), errors, trained, errors & trained, doubtful, doubtful & trained]


def _tallies(parts: Coded, rows: Array, marks: list[Flags]) -> Integers:
    """A row for each name, with the fields of a `Tally`."""
    labelled = parts.codes[rows]
    subsets = parts.codes, *(labelled[marked] for marked in marks)
    return np.stack([histogram(codes, len(parts.names)) for codes in subsets], axis=1)


def _listed(what: str, names: Sequence[object], present: Flags) -> Iterable[tuple[Name, int]]:
    """The names that are present, with their codes: numbers, then text."""
    found = [(cast(Name, names[code]), code) for code in np.flatnonzero(present).tolist()]
    if len(found) > MOST_LISTED:
        raise ValueError(f"a certificate lists at most {MOST_LISTED:,} {what}; got {len(found):,}")
    return sorted(found, key=lambda item: (isinstance(item[0], str), item[0]))
