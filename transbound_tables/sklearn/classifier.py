"""`CertifiedClassifier`: fit on some of the labels, and certify with the others."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Collection
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.semi_supervised import LabelPropagation, LabelSpreading, SelfTrainingClassifier
from sklearn.utils import _safe_indexing, check_random_state, get_tags, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted

from ..evaluate import predictions as checks
from ..evaluate.classes import MISSING_VALUES, missing_test
from ..evaluate.classifier.certify import certify_classifier
from ..evaluate.sample import Sample, uniform_rows
from ..query.types import Array, Part
from .independence import fitted_part, generator_for

_UNLABELED = -1  # what a semi-supervised estimator takes for no label
_SEMI_SUPERVISED = (LabelPropagation, LabelSpreading, SelfTrainingClassifier)
_COPIED = ("classes_", "n_features_in_", "feature_names_in_")
_ALL_LABELED = (
    "Every row is labelled, so certificate_ only counts the errors on these {N:,} rows, training "
    "rows included. It says NOTHING about new examples. To certify those, add them to X, and "
    "label a uniform random sample of the whole."
)
_NEEDS_ROWS = (
    "fit needs labeled=, the rows of X that y labels; -1 no longer marks an unlabelled row. If "
    "your y uses it so, call fit(X, y[y != -1], labeled=y != -1). To preprocess with labels, put "
    "the pipeline inside CertifiedClassifier"
)


def _inner_has(method: str) -> Callable[[CertifiedClassifier], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


class CertifiedClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Fit a classifier on part of the labels, and bound its error on the pool with the rest.

    `fit` takes all N rows, and the labels of a uniform random sample of them. The bound is about
    those N rows, never about new ones.

    **Refitting on all labels voids the certificate, and so does searching on it**: picking among
    models, settings or seeds by their certificates, or by any score on the held-out labels. Put
    searches and preprocessing inside `estimator`, where they see only the training rows.

    Parameters
    ----------
    estimator : classifier
        Any classifier, pipeline or search. A clone is fitted, unless it is frozen or `prefit`.
    holdout : float or int
        The share of the labels, or their number, kept for the certificate. They are drawn
        uniformly: stratifying would break the proof.
    delta : float
        The probability that the bound fails.
    on : {"full", "unlabeled"}
        Bound the error on all N rows, or on the unlabelled ones.
    random_state : int or RandomState, optional
        Draws the held-out rows, with a hash of the labelled ones. Do not try several.
    prefit : bool
        Take `estimator` as fitted elsewhere, and spend every label on the certificate. It must
        not have been fitted, tuned or chosen with the labelled rows.
    semi_supervised : bool or "auto"
        Whether `estimator` is fitted on all N rows, with -1 for held-out and unlabelled ones alike.
        It cannot tell those apart, so the bound holds. Otherwise it sees only the training rows.
        "auto" is true for scikit-learn's semi-supervised classifiers, also at a pipeline's end.
    per_class : bool
        Bound each class's precision and recall too.
    frozen_never_saw_labels : bool
        State that a `FrozenEstimator`, alone or in a calibrator, and any other fitted part of
        `estimator` were not fitted, tuned or chosen with the labelled rows. Else they are refused.

    Attributes
    ----------
    certificate_ : ClassifierCertificate
        `.bound` is the exact bound, and `print` shows its conditions.
    transduction_ : ndarray of shape (N,)
        The predictions that are certified. A randomised `predict` is certified for these only.
    estimator_ : classifier
    trained_on_, held_out_ : ndarray
        The positions of the labelled rows that fitted it, and of the others.
    classes_, n_features_in_, feature_names_in_
        Those of `estimator_`. A class that was only held out is absent, and counts as an error.

    See Also
    --------
    certify_forest : Holds no label out, for a wider bound on a better model.

    Examples
    --------
    >>> import numpy as np, transbound_tables as tt
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from transbound_tables.sklearn import CertifiedClassifier
    >>> X = np.arange(5000)[:, None] % 100
    >>> rows = tt.draw_sample(5000, 1000, seed=1)
    >>> model = CertifiedClassifier(DecisionTreeClassifier(), random_state=0)
    >>> model = model.fit(X, X[rows, 0] > 40, labeled=rows)
    >>> len(model.held_out_), model.certificate_.bound
    (300, 0.0082)
    """

    def __init__(
        self,
        estimator: BaseEstimator,
        *,
        holdout: float = 0.3,
        delta: float = 0.05,
        on: Part = "full",
        random_state: int | np.random.RandomState | None = None,
        prefit: bool = False,
        semi_supervised: bool | Literal["auto"] = "auto",
        per_class: bool = False,
        frozen_never_saw_labels: bool = False,
    ) -> None:
        self.estimator = estimator
        self.holdout = holdout
        self.delta = delta
        self.on = on
        self.random_state = random_state
        self.prefit = prefit
        self.semi_supervised = semi_supervised
        self.per_class = per_class
        self.frozen_never_saw_labels = frozen_never_saw_labels

    def fit(
        self,
        X: object,
        y: ArrayLike,
        *,
        labeled: ArrayLike | Sample | None = None,
        shuffled: bool = False,
        groups: ArrayLike | None = None,
        cv_groups: ArrayLike | None = None,
        missing: Collection[object] = MISSING_VALUES,
        **params: object,
    ) -> CertifiedClassifier:
        """Fit and certify.

        Parameters
        ----------
        X : array_like, data frame, sparse matrix or list
            All N rows. A precomputed kernel is N by N, and `predict` then takes N columns too.
        y : array_like of shape (m,)
            The class of each labelled row, in the order of `labeled`.
        labeled : array_like or Sample
            The labelled rows: positions, a boolean mask or a uniform Sample. It is required.
        shuffled : bool
            The pool's own order is random, so that its first rows, say, are a uniform sample.
        groups : array_like of shape (N,), optional
            The group of each row, fixed in advance: bound the error in each too.
        cv_groups : array_like of shape (N,), optional
            The `groups` of the estimator's own `fit`, as for a search with `GroupKFold`.
        missing : collection
            Values of `y` that mean "no label", and are refused. Any other may be a class.
        **params
            For the estimator's `fit`. Those with N entries, such as `sample_weight`, are cut to the
            training rows. They must not be computed from `y`, which holds the held-out labels.
        """
        if labeled is None:
            raise TypeError(_NEEDS_ROWS)
        self._check_options()
        (X,) = indexable(X)
        N = _length(X)
        if not N:
            raise ValueError(f"X must have a row for each of the N examples; got {X!r:.80}")
        shuffled = shuffled or (isinstance(labeled, Sample) and labeled.design.shuffled)
        rows, labels = _read_labels(X, uniform_rows(labeled, N, "fit"), y, groups, missing, N)
        is_prefit = self.prefit or isinstance(self.estimator, FrozenEstimator)
        certify = functools.partial(
            certify_classifier,
            labeled=rows,
            labels=labels,
            delta=self.delta,
            on=self.on,
            groups=groups,
            shuffled=shuffled,
            per_class=self.per_class,
            classes=getattr(self.estimator, "classes_", None) if is_prefit else np.unique(labels),
            missing=(),
        )
        params |= {} if cv_groups is None else {"groups": cv_groups}

        if not self.prefit:
            self._refuse_leaks(params, len(rows), N)
        # The certificate tests the labels in the order given. The fit must not depend on that.
        rows, labels = np.sort(rows), labels[np.argsort(rows)]
        training, columns, classes = np.zeros(len(rows), bool), None, None
        if is_prefit:
            check_is_fitted(estimator := self.estimator)
            if params:
                raise ValueError(f"a model fitted elsewhere takes no {', '.join(params)}")
        else:
            # A dry run, so that what the certificate refuses does not wait for a long fit.
            certify(labels[:1].repeat(N), per_class=False)
            training = self._draw_training(rows, N)
            estimator, columns, classes = self._fit(X, rows[training], labels[training], N, params)
        predictions = _predictions(estimator, _with_columns(X, columns, N), classes)
        certificate = certify(predictions, trained_on=rows[training])

        self.certificate_ = certificate
        self.estimator_, self.transduction_ = estimator, predictions
        self._columns, self._classes = columns, classes
        self.trained_on_, self.held_out_ = rows[training], rows[~training]
        for name in _COPIED:
            self.__dict__.pop(name, None)
            if hasattr(estimator, name) and (columns is None or name == "classes_"):
                setattr(self, name, getattr(estimator, name))
        if classes is not None:
            self.classes_ = classes
        if len(rows) == N:
            warnings.warn(_ALL_LABELED.format(N=N), UserWarning, stacklevel=2)
        return self

    def predict(self, X: object) -> Array:
        """The estimator's classes. Only those of the pool are certified.

        Parameters
        ----------
        X : array_like
            Any rows, in the form that `fit` took.
        """
        return _predictions(*self._model_and_input(X), self._classes)

    @available_if(_inner_has("predict_proba"))
    def predict_proba(self, X: object) -> Array:
        """The estimator's probabilities, which are not certified.

        Parameters
        ----------
        X : array_like
            Any rows, in the form that `fit` took.
        """
        return self._call("predict_proba", X)

    @available_if(_inner_has("predict_log_proba"))
    def predict_log_proba(self, X: object) -> Array:
        """The estimator's log-probabilities, which are not certified.

        Parameters
        ----------
        X : array_like
            Any rows, in the form that `fit` took.
        """
        return self._call("predict_log_proba", X)

    @available_if(_inner_has("decision_function"))
    def decision_function(self, X: object) -> Array:
        """The estimator's scores, which are not certified.

        Parameters
        ----------
        X : array_like
            Any rows, in the form that `fit` took.
        """
        return self._call("decision_function", X)

    def _call(self, method: str, X: object) -> Array:
        estimator, X = self._model_and_input(X)
        result: Array = getattr(estimator, method)(X)
        return result

    def _model_and_input(self, X: object) -> tuple[BaseEstimator, object]:
        check_is_fitted(self)
        return self.estimator_, _with_columns(X, self._columns, len(self.transduction_))

    def _check_options(self) -> None:
        if not hasattr(self.estimator, "__sklearn_tags__") or not is_classifier(self.estimator):
            raise TypeError(
                f"estimator must be a scikit-learn classifier; got {self.estimator!r:.80}. For "
                "another kind of model, give its predictions to certify_classifier"
            )
        checks.check_flags(prefit=self.prefit, frozen_never_saw_labels=self.frozen_never_saw_labels)
        if self.semi_supervised not in (True, False, "auto"):
            raise ValueError(
                f'semi_supervised must be True, False or "auto"; got {self.semi_supervised!r}'
            )

    def _refuse_leaks(self, params: dict[str, object], m: int, N: int) -> None:
        if not self.frozen_never_saw_labels and (name := fitted_part(self.estimator)):
            raise ValueError(
                f"estimator holds a {name} that is already fitted, and may have seen the labels "
                "that will judge it. Put an unfitted model in its place or, if it was not "
                "fitted, tuned or chosen with the labelled rows, pass frozen_never_saw_labels=True"
            )
        for name, value in params.items():
            if _length(value) == m < N:
                raise ValueError(
                    f"{name} must have an entry for each of the {N} rows of X, not for each label, "
                    "and must not be computed from y. To weigh classes, set the estimator's "
                    "class_weight"
                )

    def _draw_training(self, rows: Array, N: int) -> Array:
        held = _held_out_count(self.holdout, len(rows))
        seed = check_random_state(self.random_state).randint(2**53, dtype=np.int64)
        training: Array = generator_for(rows, N, seed).permutation(len(rows)) >= held
        return training

    def _fit(
        self, X: object, rows: Array, labels: Array, N: int, params: dict[str, object]
    ) -> tuple[BaseEstimator, Array | None, Array | None]:
        """The estimator, the columns of a kernel that it takes, and the classes that it numbers."""
        estimator = last = clone(self.estimator)
        while hasattr(last, "steps"):
            last = last.steps[-1][1]
        automatic = self.semi_supervised == "auto"
        if isinstance(last, _SEMI_SUPERVISED) if automatic else self.semi_supervised:
            classes, codes = _numbered(labels)
            marked = np.full(N, _UNLABELED)
            marked[rows] = codes
            if _UNLABELED in estimator.fit(X, marked, **params).classes_:
                raise ValueError("the estimator took -1 for a class; set semi_supervised=False")
            return estimator, None, classes
        columns = rows if get_tags(estimator).input_tags.pairwise else None
        cut = {key: _safe_indexing(x, rows) if _length(x) == N else x for key, x in params.items()}
        estimator.fit(_with_columns(_safe_indexing(X, rows), columns, N), labels, **cut)
        return estimator, columns, None

    def __sklearn_clone__(self) -> CertifiedClassifier:
        twin: CertifiedClassifier = super().__sklearn_clone__()
        if self.prefit:
            twin.estimator = self.estimator
        return twin


def _read_labels(
    X: object, labeled: object, y: object, groups: object, missing: object, N: int
) -> tuple[Array, Array]:
    """The labelled rows and their labels, in the order given."""
    if hasattr(y, "iloc") and getattr(y, "shape", ())[1:] == (1,):
        y = y.iloc[:, 0]  # so that its index is compared
    checks.refuse_misaligned_rows(X, labeled, y, N=N, groups=groups)
    rows, labels = checks.check_labeled(labeled, N), _flat(checks.as_array("y", y))
    if labels.shape != rows.shape:
        hint = "; pass y[labeled]" if labels.shape == (N,) else ""
        raise ValueError(
            f"y must have one label for each of the {len(rows)} labelled rows; "
            f"got shape {labels.shape}{hint}"
        )
    values = checks.distinct("y", labels)
    for gap in filter(missing_test(missing), values):
        raise ValueError(
            f"y must have no missing value; got {gap!r}. If it is a class, say what is missing in "
            "missing="
        )
    if labels.dtype == object and not any(isinstance(value, str) for value in values):
        labels = np.array(labels.tolist())  # scikit-learn takes objects only if they are text
    check_classification_targets(labels)
    return rows, labels


def _numbered(labels: Array) -> tuple[Array | None, Array]:
    """Whole numbers stay as they are, since settings such as `class_weight` may name them."""
    if labels.dtype.kind in "iu" and labels.min() >= 0:
        return None, labels
    return np.unique(labels, return_inverse=True)


def _predictions(estimator: BaseEstimator, X: object, classes: Array | None) -> Array:
    found = _flat(np.asarray(estimator.predict(X)))
    return found if classes is None else classes[found]


def _flat(values: Array) -> Array:
    return values[:, 0] if values.shape[1:] == (1,) else values


def _length(value: object) -> int | None:
    shape = (len(value),) if isinstance(value, list | tuple) else getattr(value, "shape", ())
    return int(shape[0]) if shape else None


def _held_out_count(holdout: object, m: int) -> int:
    if m < 2:
        raise ValueError("y must have a label to train on and one to hold out; got one label")
    complaint = f"holdout must be a share between 0 and 1, or a count from 1 to {m - 1}"
    if isinstance(holdout, bool) or not isinstance(holdout, int | float | np.integer | np.floating):
        raise TypeError(f"{complaint}; got {holdout!r}")
    if isinstance(holdout, int | np.integer) and 0 < holdout < m:
        return int(holdout)
    if not 0 < holdout < 1:
        raise ValueError(f"{complaint}; got {holdout!r}")
    return min(max(round(float(holdout) * m), 1), m - 1)


def _with_columns(X: object, columns: Array | None, N: int) -> object:
    """A precomputed kernel's entries for the training rows. Other input stays as it is."""
    if columns is None:
        return X
    kernel = check_array(X, accept_sparse="csr", dtype=None)
    if kernel.shape[1] != N:
        raise ValueError(
            f"a precomputed kernel must have a column for each of the {N} rows of the pool; "
            f"got {kernel.shape[1]}"
        )
    return kernel[:, columns]
