"""A forest's members, fitted again so that each depends on its own bootstrap rows alone.

scikit-learn shows a member every labelled row, with weight 0 outside its bag. Some members look
at those rows anyway, as `SVC(gamma="scale")` does. A voter is never shown them.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from ..query.types import Array, Floats


class Voter(NamedTuple):
    model: BaseEstimator
    classes: Array  # for each of the model's classes, the forest's column
    features: Array | None

    def votes(self, X: Array) -> Array:
        columns: Array = self.classes[self.model.predict(_narrowed(X, self.features)).astype(int)]
        return columns


def voters_of(forest: BaseEstimator, bags: list[Array], X: Array, y: Array) -> list[Voter]:
    """`X` has the labelled rows, dense or sparse, and `y` their columns in `forest.classes_`."""
    features = getattr(forest, "estimators_features_", [None] * len(bags))
    balanced = getattr(forest, "class_weight", None) == "balanced_subsample"
    parts = zip(forest.estimators_, forest.estimators_samples_, bags, features, strict=True)
    voters: list[Voter] = Parallel(n_jobs=forest.n_jobs, prefer="threads")(
        delayed(_voter)(*part, X, y, balanced) for part in parts
    )
    return voters


def _voter(
    member: BaseEstimator,
    own_bag: Array,
    bag: Array,
    features: Array | None,
    X: Array,
    y: Array,
    balanced: bool,
) -> Voter:
    """The voter is fitted on `bag`. The member's `own_bag` serves only to find a user's mistake."""
    X = _narrowed(X, features)
    inside, places = np.unique(np.sort(bag), return_inverse=True)
    # Copies of weight 0 keep the number of rows, to which settings such as min_samples_leaf refer.
    rows = np.resize(inside, len(y))
    classes, codes = np.unique(y[rows], return_inverse=True)
    learner = member if len(classes) > 1 else DummyClassifier()
    model = _fitted(learner, places, X[rows], codes, balanced)

    every = np.arange(y.max() + 1)
    if not (
        _agree(member, every, model, classes, X)
        or _agree(member, every, _fitted(member, own_bag, X, y, balanced), every, X)
        # With metadata routing, bagging gives no weights to a member that does not request them.
        or _agree(member, every, clone(member).fit(X[own_bag], y[own_bag]), every, X)
    ):
        raise ValueError(
            "the forest was not fitted on X[labeled] and labels alone: fitting a member again "
            "gives another one. The rows, their order, the features or the labels differ, or it "
            "had sample_weight. (A boolean mask names the rows in the order of X.)"
        )
    return Voter(model, classes, features)


def _fitted(member: BaseEstimator, bag: Array, X: Array, y: Array, balanced: bool) -> BaseEstimator:
    """A clone, which has the member's seed, fitted in the way of scikit-learn's ensembles."""
    if not has_fit_parameter(member, "sample_weight"):
        return clone(member).fit(X[bag], y[bag])
    weights = np.bincount(bag, minlength=len(y))
    if balanced:
        weights = weights * compute_sample_weight("balanced", y, indices=bag)
    return clone(member).fit(X, y, sample_weight=weights)


def _agree(
    member: BaseEstimator, every: Array, other: BaseEstimator, classes: Array, X: Array
) -> bool:
    """This finds a user's mistake. The bound holds whatever it says."""
    if hasattr(member, "tree_") and hasattr(other, "tree_"):
        splits = member.tree_.threshold, other.tree_.threshold
        if not np.array_equal(*splits, equal_nan=True):
            return False
    if not np.isin(member.classes_, every).all():
        return False
    shares = _shares(member, every, len(every), X), _shares(other, classes, len(every), X)
    return np.allclose(*shares, rtol=0, atol=1e-6, equal_nan=True)


def _shares(model: BaseEstimator, classes: Array, width: int, X: Array) -> Floats:
    shares = np.zeros((X.shape[0], width))
    if hasattr(model, "predict_proba"):
        shares[:, classes[model.classes_.astype(int)]] = model.predict_proba(X)
    else:
        shares[np.arange(len(shares)), classes[model.predict(X).astype(int)]] = 1
    return shares


def _narrowed(X: Array, features: Array | None) -> Array:
    return X if features is None else X[:, features]
