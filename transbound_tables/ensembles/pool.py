"""The checked arguments of `certify_vote` and `fit_posterior`, and the votes on each example."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..evaluate import predictions as checks
from ..evaluate.columns import factorized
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
        trained_on: object,
        classes: object,
        on: str,
        posterior: object = None,
        classifier: object = None,
    ) -> None:
        self.matrix = checks.Predictions(predictions)
        self.N, self.voters = shape = self.matrix.shape
        chosen = uniform_rows(labeled, self.N, "a vote's certificate")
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
        self.is_labeled: Flags = np.isin(np.arange(self.N), rows)
        self.in_sample = self.is_labeled.copy()
        self.in_sample[checks.check_trained_on(trained_on, rows, self.N)] = False
        self.trained = self.m - int(self.in_sample.sum())
        if self.trained == self.m < self.N:
            raise ValueError("trained_on holds every labelled row; hold some out of training")

        self._declared = None if classes is None else set(checks.distinct("classes", classes))
        self._seen = self._classes_of("labels", given)
        self._labels = np.full(self.N, None, object)
        self._labels[rows] = np.fromiter(given.tolist(), object, self.m)
        self.classifier = None if classifier is None else checks.as_array("classifier", classifier)
        if self.classifier is not None and self.classifier.shape != (self.N,):
            raise ValueError(
                f"classifier must have one prediction for each of the {self.N} rows of "
                f"predictions; got shape {self.classifier.shape}"
            )
        self._deployed = self._classes_of("classifier", self.classifier)
        refuse_undrawn(self.matrix, labeled, rows, ~self.in_sample[rows])

    def classifier_errors(self) -> int:
        """On the labelled examples."""
        assert self.classifier is not None
        pairs = self.classifier[self.is_labeled].tolist(), self._labels[self.is_labeled].tolist()
        return sum(label not in {predicted} for predicted, label in zip(*pairs, strict=True))

    def votes(self, used: Flags) -> Iterator[Votes]:
        """Those of the `used` voters, a block at a time. Read it to the end, which checks more."""
        found = checks.Classes("predictions", self.matrix.corner.dtype)
        for rows, block in self.matrix.blocks():
            new = found.add(block, rows.start)
            if self._declared is None:
                checks.refuse_scores(new, self._seen)
            else:
                checks.refuse_strangers("predictions", new, self._declared)
            columns = _numbered(block if used.all() else block[:, used], found)
            truth = _numbered(self._labels[rows], found)
            deployed = truth
            if self.classifier is not None:
                deployed = _numbered(self.classifier[rows], found)
            yield _narrowed(Votes(rows, columns, truth, deployed))
        if self._declared is None:
            checks.refuse_other_coding(set(found.codes), self._seen)
            checks.refuse_other_coding(self._deployed, self._seen | set(found.codes), "classifier")

    def _classes_of(self, name: str, values: Array | None) -> set[object]:
        found = [] if values is None else checks.distinct(name, values)
        if self._declared is not None:
            checks.refuse_strangers(name, found, self._declared)
        return set(found)


def refuse_undrawn(
    matrix: checks.Predictions, labeled: object, rows: Array, trained: Flags
) -> None:
    """Check the rows against their seed, or else test them. The first voter stands for all."""
    N, design = matrix.shape[0], labeled.design if isinstance(labeled, Sample) else None
    if design is None or design.seed is None:
        classes = factorized("predictions", matrix.first_voter())[0]
        parts, shuffled = {"first voter's class": classes}, bool(design and design.shuffled)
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
