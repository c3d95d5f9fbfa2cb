"""`CertifiedClassifier`: fit on some of the labels, and certify with the others."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import accuracy_score
from sklearn.semi_supervised import LabelPropagation, LabelSpreading, SelfTrainingClassifier
from sklearn.utils import Tags, _safe_indexing, check_random_state, get_tags, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_array, check_is_fitted

from ..evaluate.classifier.certify import certify_classifier, check_request
from ..evaluate.sampling import draw_sample
from ..query.alignment import axes_of, refuse_different
from ..query.types import Array, Part
from .targets import marked, read_targets, refuse_minus_one_as_class

_SEMI_SUPERVISED = (LabelPropagation, LabelSpreading, SelfTrainingClassifier)
_COPIED = ("classes_", "n_features_in_", "feature_names_in_")
_ALL_LABELED = (
    "Every row is labelled, so certificate_ only counts the errors on these {N:,} rows, training "
    "rows included. It says NOTHING about new examples. To certify those, add them to X with -1 "
    "in y, and label a uniform random sample of the whole."
)


def _inner_has(method: str) -> Callable[[CertifiedClassifier], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


class CertifiedClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Fit a classifier on part of the labels, and bound its error on the pool with the rest.

    `fit` takes all N rows, with -1 in `y` where there is no label. The labelled rows must be a
    uniform random sample of the N. The bound is about those N rows, never about new ones.

    **Refitting on all labels voids the certificate, and so does searching on it**: picking among
    models, settings or seeds by their certificates, or by any score on the held-out labels. Put
    searches and preprocessing inside `estimator`, where they see only the training rows.

    Parameters
    ----------
    estimator : classifier
        Any classifier, pipeline or search. A clone is fitted, unless it is a `FrozenEstimator`.
    holdout : float or int
        The share of the labels, or their number, kept for the certificate. They are drawn
        uniformly: stratifying would break the proof.
    delta : float
        The probability that the bound fails.
    on : {"full", "unlabeled"}
        Bound the error on all N rows, or on the unlabelled ones.
    random_state : int or RandomState, optional
        Draws the held-out rows. Choose it without regard to the data.
    prefit : bool
        Take `estimator` as fitted elsewhere, like a `FrozenEstimator`, and spend every label on the
        certificate. It must not have been fitted, tuned or chosen with the labelled rows.
    semi_supervised : bool or "auto"
        Whether `estimator` is fitted on all N rows, with -1 for held-out and unlabelled ones alike.
        It cannot tell those apart, so the bound holds. Otherwise it sees only the training rows.
        "auto" is true for scikit-learn's semi-supervised classifiers, also at a pipeline's end.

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
    >>> X = np.arange(5000)[:, None] % 100
    >>> rows, y = tt.draw_sample(5000, 1000, seed=1), np.full(5000, -1)
    >>> y[rows] = X[rows, 0] > 40
    >>> model = CertifiedClassifier(DecisionTreeClassifier(), random_state=0).fit(X, y)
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
    ) -> None:
        self.estimator = estimator
        self.holdout = holdout
        self.delta = delta
        self.on = on
        self.random_state = random_state
        self.prefit = prefit
        self.semi_supervised = semi_supervised

    def fit(self, X: object, y: ArrayLike, **params: object) -> CertifiedClassifier:
        """Fit and certify.

        Parameters
        ----------
        X : array_like, data frame, sparse matrix or list
            All N rows. A precomputed kernel is N by N, and `predict` then takes N columns too.
        y : array_like of shape (N,)
            The classes, with the number -1 where there is no label. So -1 cannot be a class.
        **params
            For the estimator's `fit`. Those with N entries, such as `sample_weight`, are cut to the
            training rows. They must not be computed from `y`, which holds the held-out labels.
        """
        self._check_options()
        rows, labels, N = read_targets(y)
        X, _ = indexable(X, np.empty(N))
        for first, second in zip(axes_of(X)[:1], axes_of(y)[:1], strict=False):
            refuse_different("X", first, "y", second)
        if len(rows) == N and self.on == "unlabeled":
            raise ValueError('on="unlabeled" needs unlabelled rows; mark them with -1 in y')
        fitted = self._is_prefit()
        known = np.asarray(getattr(self.estimator, "classes_", []) if fitted else []).tolist()
        refuse_minus_one_as_class(labels, N, known)

        training, columns = np.zeros(len(rows), bool), None
        if fitted:
            check_is_fitted(estimator := self.estimator)
            if params:
                raise ValueError(f"a model fitted elsewhere takes no {', '.join(params)}")
        else:
            training = self._draw_training(len(rows))
            estimator, columns = self._fitted(X, rows[training], labels[training], N, params)
        predictions = np.asarray(estimator.predict(_with_columns(X, columns, N)))
        certificate = certify_classifier(
            predictions,
            rows,
            labels,
            delta=self.delta,
            on=self.on,
            trained_on=rows[training],
            classes=known if set(labels.tolist()) <= set(known) else None,
        )

        self.certificate_ = certificate
        self.estimator_, self.transduction_, self._columns = estimator, predictions, columns
        self.trained_on_, self.held_out_ = rows[training], rows[~training]
        for name in _COPIED:
            self.__dict__.pop(name, None)
            if hasattr(estimator, name) and (columns is None or name == "classes_"):
                setattr(self, name, getattr(estimator, name))
        if columns is not None:
            self.n_features_in_ = N
        if len(rows) == N:
            warnings.warn(_ALL_LABELED.format(N=N), UserWarning, stacklevel=2)
        return self

    def predict(self, X: object) -> Array:
        """The estimator's classes. Only those of the pool are certified."""
        return self._call("predict", X)

    @available_if(_inner_has("predict_proba"))
    def predict_proba(self, X: object) -> Array:
        """The estimator's probabilities, which are not certified."""
        return self._call("predict_proba", X)

    @available_if(_inner_has("predict_log_proba"))
    def predict_log_proba(self, X: object) -> Array:
        """The estimator's log-probabilities, which are not certified."""
        return self._call("predict_log_proba", X)

    @available_if(_inner_has("decision_function"))
    def decision_function(self, X: object) -> Array:
        """The estimator's scores, which are not certified."""
        return self._call("decision_function", X)

    def score(self, X: object, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy on the rows whose `y` is not -1."""
        rows, labels, _ = read_targets(y)
        predictions, _, weights = indexable(self.predict(X), y, sample_weight)
        weights = None if weights is None else np.asarray(weights)[rows]
        return float(accuracy_score(labels, predictions[rows], sample_weight=weights))

    def _call(self, method: str, X: object) -> Array:
        check_is_fitted(self)
        X = _with_columns(X, self._columns, self.certificate_.N)
        result: Array = getattr(self.estimator_, method)(X)
        return result

    def _check_options(self) -> None:
        check_request(self.delta, "upper", self.on, False, None)
        if not hasattr(self.estimator, "__sklearn_tags__") or not is_classifier(self.estimator):
            raise TypeError(
                f"estimator must be a scikit-learn classifier; got {self.estimator!r:.80}. For "
                "another kind of model, give its predictions to certify_classifier"
            )
        if self.prefit not in (True, False):
            raise TypeError(f"prefit must be True or False; got {self.prefit!r}")
        if self.semi_supervised not in (True, False, "auto"):
            raise ValueError(
                f'semi_supervised must be True, False or "auto"; got {self.semi_supervised!r}'
            )

    def _is_prefit(self) -> bool:
        return bool(self.prefit) or isinstance(self.estimator, FrozenEstimator)

    def _draw_training(self, m: int) -> Array:
        held = _held_out_count(self.holdout, m)
        # Hashed, so that it is unrelated to a sample that was drawn with the same random_state.
        seed = check_random_state(self.random_state).randint(2**53, dtype=np.int64)
        training = np.ones(m, bool)
        training[draw_sample(m, held, seed=seed)] = False
        return training

    def _fitted(
        self, X: object, rows: Array, labels: Array, N: int, params: dict[str, object]
    ) -> tuple[BaseEstimator, Array | None]:
        """The estimator, and the columns of a kernel that it takes."""
        estimator = last = clone(self.estimator)
        while hasattr(last, "steps"):
            last = last.steps[-1][1]
        automatic = self.semi_supervised == "auto"
        if isinstance(last, _SEMI_SUPERVISED) if automatic else self.semi_supervised:
            estimator.fit(X, marked(rows, labels, N), **params)
            if -1 in np.asarray(estimator.classes_).tolist():
                raise ValueError("the estimator took -1 for a class; set semi_supervised=False")
            return estimator, None
        columns = rows if get_tags(estimator).input_tags.pairwise else None
        cut = {key: _rows_of(value, rows, N) for key, value in params.items()}
        estimator.fit(_with_columns(_safe_indexing(X, rows), columns, N), labels, **cut)
        return estimator, columns

    def __sklearn_clone__(self) -> CertifiedClassifier:
        twin: CertifiedClassifier = super().__sklearn_clone__()
        if self.prefit:
            twin.estimator = self.estimator
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags = copy.copy(inner.input_tags)
        tags.input_tags.pairwise &= not self._is_prefit()
        tags.non_deterministic = inner.non_deterministic
        if inner.classifier_tags is not None:
            tags.classifier_tags.multi_class = inner.classifier_tags.multi_class
            tags.classifier_tags.poor_score = inner.classifier_tags.poor_score
        return tags


def _held_out_count(holdout: object, m: int) -> int:
    if m < 2:
        raise ValueError("y must have a label to train on and one to hold out; got 1 sample")
    complaint = f"holdout must be a share between 0 and 1, or a count from 1 to {m - 1}"
    if isinstance(holdout, bool) or not isinstance(holdout, int | float | np.integer | np.floating):
        raise TypeError(f"{complaint}; got {holdout!r}")
    if isinstance(holdout, int | np.integer) and 0 < holdout < m:
        return int(holdout)
    if not 0 < holdout < 1:
        raise ValueError(f"{complaint}; got {holdout!r}")
    return min(max(round(float(holdout) * m), 1), m - 1)


def _rows_of(value: object, rows: Array, N: int) -> object:
    shape = (len(value),) if isinstance(value, list | tuple) else getattr(value, "shape", ())
    return _safe_indexing(value, rows) if shape[:1] == (N,) else value


def _with_columns(X: object, columns: Array | None, N: int) -> object:
    """A precomputed kernel's entries for the training rows. Other input stays as it is."""
    if columns is None:
        return X
    kernel = check_array(X, accept_sparse="csr", dtype=None)
    if kernel.shape[1] != N:
        raise ValueError(
            f"X has {kernel.shape[1]} features, but CertifiedClassifier is expecting {N} features "
            "as input: a precomputed kernel has a column for each row of the pool"
        )
    return kernel[:, columns]
