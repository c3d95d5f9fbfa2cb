"""An ensemble's checked arguments, and the votes on each example."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..evaluate import classes as rule
from ..evaluate import predictions as checks
from ..evaluate.columns import Coded, names_of
from ..evaluate.pairing import refuse_misaligned_voters
from ..evaluate.sample import Sample, uniform_rows
from ..evaluate.sampling import check_drawn
from ..evaluate.uniformity import refuse_uneven
from ..query import arguments
from ..query.types import Array, Flags, Floats
from .margin import NO_COLUMN
from .weights import check_weights


class Votes(NamedTuple):
    """Some examples. On each, classes are numbered from 0, and one without a vote is NO_COLUMN."""

    rows: slice
    columns: Array  # examples by voters
    truth: Array  # meaningless where there is no label
    deployed: Array

    def tally(self, shares: Floats) -> Floats:
        """The weight on each class: examples by columns."""
        count, width = len(self.columns), int(self.columns.max()) + 1
        cells = self.columns + width * np.arange(count)[:, None]
        weights = np.bincount(cells.ravel(), np.tile(shares, count), count * width)
        return weights.astype(np.float64, copy=False).reshape(count, width)


class Pool:
    """N examples with their voters' predictions, some labels, and perhaps a classifier's own."""

    def __init__(
        self,
        predictions: object,
        labeled: object,
        labels: object,
        *,
        prior: object,
        classes: object,
        on: str,
        trained_on: object = None,
        posterior: object = None,
        classifier: object = None,
    ) -> None:
        self.matrix = checks.Predictions(predictions)
        self.N, self.voters = shape = self.matrix.shape
        chosen = uniform_rows(labeled, self.N, "an ensemble's certificate")
        checks.refuse_misaligned_rows(
            predictions, chosen, labels, trained_on=trained_on, classifier=classifier
        )
        refuse_misaligned_voters(predictions, posterior=posterior, prior=prior)
        uniform = np.full(self.voters, 1 / self.voters)
        self.prior = uniform if prior is None else check_weights("prior", prior, shape)
        self.posterior = (
            self.prior if posterior is None else check_weights("posterior", posterior, shape)
        )
        rows = checks.check_labeled(chosen, self.N)
        self.m = len(rows)
        arguments.check_sizes(self.m, self.N, on=on)
        given = checks.check_labels(labels, self.m, self.N)
        self.is_labeled: Flags = np.zeros(self.N, bool)
        self.is_labeled[rows] = True
        self.in_sample = self.is_labeled.copy()
        self.in_sample[checks.check_trained_on(trained_on, rows, self.N)] = False
        self.trained = self.m - int(self.in_sample.sum())
        if self.trained == self.m < self.N:
            raise ValueError("trained_on holds every labelled row; hold some out of training")

        self.voted = checks.Classes("predictions", self.matrix.corner.dtype)
        first_voter = np.empty(self.N, np.int32)
        for span, block in self.matrix.blocks():
            self.voted.add(block, span.start)
            first_voter[span] = _numbered(block[:, 0], self.voted)
        predicted = list(self.voted.codes)
        self.classifier = None
        if classifier is not None:
            self.classifier, predicted = self._code_classifier(classifier, classes)
        found = _code_labels(first_voter, predicted, rows, given, classes)
        # A label in doubt is no voter's class, and may be one more class.
        self.truth = np.full(self.N, NO_COLUMN, np.int32)
        self.truth[rows] = np.where(found.codes == rule.DOUBT, NO_COLUMN, found.codes)
        self.doubtful = int(np.count_nonzero(self.truth[self.in_sample] == NO_COLUMN))
        self.class_count = len(found.names) + len(found.doubtful)
        _refuse_undrawn(Coded(first_voter, predicted), labeled, rows, ~self.in_sample[rows])
        for note in found.notes:
            warnings.warn(f"{note} List true classes in classes=", UserWarning, stacklevel=3)

    def classifier_errors(self) -> int:
        """On the labelled examples."""
        return int(np.count_nonzero((self.classifier != self.truth) & self.is_labeled))

    def votes(self, used: Flags) -> Iterator[Votes]:
        """Those of the `used` voters, a block at a time."""
        deployed = self.truth if self.classifier is None else self.classifier
        for rows, block in self.matrix.blocks():
            columns = _numbered(block if used.all() else block[:, used], self.voted)
            yield _narrowed(Votes(rows, columns, self.truth[rows], deployed[rows]))

    def _code_classifier(self, classifier: object, classes: object) -> tuple[Array, list[object]]:
        """Its codes, and the voters' classes followed by those that it alone predicts."""
        given = checks.as_array("classifier", classifier)
        if given.shape != (self.N,):
            raise ValueError(
                f"classifier must have one prediction for each of the {self.N} rows of "
                f"predictions; got shape {given.shape}"
            )
        own = checks.distinct("classifier", given)
        if classes is None and self.voted.codes.keys().isdisjoint(own):
            raise ValueError(
                f"classifier predicts {own!r:.80}, and no voter predicts any of these. Spell its "
                "classes as the voters do or, if they are other classes, list them in classes="
            )
        both = checks.Classes("classifier", object)
        both.add(np.fromiter([*self.voted.codes, *own], object), 0)
        return _numbered(given, both), list(both.codes)


def _code_labels(
    first_voter: Array, predicted: list[object], rows: Array, labels: Array, classes: object
) -> rule.Labels:
    """By the rule of `certify_classifier`, with no option to count what is missing as an error."""
    is_missing = rule.missing_test(rule.MISSING_VALUES, rule.listed_in("classes", classes))
    for name, values in ("predictions", predicted), ("labels", checks.distinct("labels", labels)):
        for value in filter(is_missing, values):
            raise ValueError(
                f"{name} must have no missing value; got {value!r}. If it is a class, list it in "
                "classes="
            )
    pool = rule.Pool({"first voter": first_voter}, names_of(predicted, None), predicted)
    return rule.code_labels(pool, labels, rows=rows, classes=classes)


def _refuse_undrawn(first_voter: Coded, labeled: object, rows: Array, trained: Flags) -> None:
    """Check the rows against their seed, or else test them. The first voter stands for all."""
    N, design = len(first_voter.codes), labeled.design if isinstance(labeled, Sample) else None
    if design is None or design.seed is None:
        parts, shuffled = {"first voter's class": first_voter}, bool(design and design.shuffled)
        refuse_uneven(rows, N, parts=parts, trained=trained, shuffled=shuffled)
    elif trained.any():
        check_drawn(N, rows, trained, design.seed)


def _numbered(values: Array, classes: checks.Classes) -> Array:
    """Each value's code. Comparisons are exact: within one dtype, or by Python's equality."""
    if values.dtype == object:
        found = [classes.codes.get(value, NO_COLUMN) for value in values.ravel().tolist()]
        return np.array(found, np.intp).reshape(values.shape)
    if values.dtype == classes.values.dtype and len(classes.values) <= checks.FEW_CLASSES:
        codes = np.full(values.shape, NO_COLUMN, np.int8)
        for code, value in enumerate(classes.values):
            codes += (values == value) * np.int8(code - NO_COLUMN)
        return codes
    kinds = np.unique(values)
    return _numbered(kinds.astype(object), classes)[np.searchsorted(kinds, values)]


def _narrowed(votes: Votes) -> Votes:
    """With more classes than voters, number each example's own, so that a tally stays small."""
    largest = int(votes.columns.max())
    if largest >= votes.columns.shape[1]:
        # A class takes the place of the first voter that predicts it.
        keys = votes.columns + (largest + 1) * np.arange(len(votes.columns))[:, None]
        _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        places = first[inverse].reshape(keys.shape) % keys.shape[1]
    else:
        places = votes.columns

    def place_of(classes: Array) -> Array:
        voted = votes.columns == classes[:, None]
        return np.where(voted.any(axis=1), places[range(len(places)), voted.argmax(1)], NO_COLUMN)

    return Votes(votes.rows, places, place_of(votes.truth), place_of(votes.deployed))
