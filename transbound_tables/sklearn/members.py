"""Refusing a forest that is not what its settings make of the labelled rows.

The bound holds for any classifier, but only if the labels are those of their rows, and the settings
were fixed in advance. These checks catch the signs of a slip in either.
"""

from __future__ import annotations

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier, RandomForestClassifier
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import check_is_fitted

from ..query.types import Array, Floats
from .independence import fitted_part
from .voters import INSTEAD, fit_like_member, narrowed


def check_forest(forest: BaseEstimator) -> None:
    """Refuse a model for its kind, its settings, or a change to its members."""
    if not isinstance(forest, RandomForestClassifier | ExtraTreesClassifier | BaggingClassifier):
        raise TypeError(
            "forest must be a RandomForestClassifier, ExtraTreesClassifier or BaggingClassifier; "
            f"got {type(forest).__name__}. In boosting, a pipeline or a search, each tree depends "
            f"on rows outside its bootstrap. {INSTEAD}"
        )
    check_is_fitted(forest)
    if name := fitted_part(forest):
        raise ValueError(f"the {name} in forest was not fitted on a bootstrap. {INSTEAD}")
    if getattr(forest, "n_outputs_", 1) != 1:
        raise ValueError(f"forest must have one output; got {forest.n_outputs_}")
    if not forest.bootstrap and not isinstance(forest, BaggingClassifier):
        raise ValueError(f"forest has no out-of-bag rows; fit it with bootstrap=True. {INSTEAD}")
    if len(forest.estimators_) != forest.n_estimators:
        raise ValueError(
            f"forest has n_estimators={forest.n_estimators} and {len(forest.estimators_)} members, "
            "as after pruning; fit it in one call"
        )
    seed = forest.random_state
    if isinstance(seed, int | np.integer) and not isinstance(forest, BaggingClassifier):
        drawn = np.random.RandomState(seed).randint(2**31 - 1, size=forest.n_estimators)
        if [tree.random_state for tree in forest.estimators_] != drawn.tolist():
            raise ValueError(
                f"the forest's trees are not those that random_state={seed} draws, as after "
                f"sorting, pruning, merging or changing the seed; fit it in one call. {INSTEAD}"
            )


def check_fitted_on(forest: BaseEstimator, X: Array, y: Array) -> None:
    """Fit the first and last members again. `X` and `y` are as for `draw_voters`, but unsorted."""
    complaint = (
        "the forest was not fitted on X[labeled] and labels alone, in one call: fitting a member "
        "again gives another one. The rows, their order, the features or the labels differ, or it "
        "had sample_weight or a warm start, or it resamples in a way of its own. (A boolean mask "
        "names the rows in the order of X.)"
    )
    try:
        alike = all(_is_refitted_alike(forest, place, X, y) for place in (0, -1))
    except Exception as error:  # a member or a subclass may raise anything
        raise ValueError(complaint) from error
    if not alike:
        raise ValueError(complaint)


def _is_refitted_alike(forest: BaseEstimator, place: int, X: Array, y: Array) -> bool:
    member, bag = forest.estimators_[place], forest.estimators_samples_[place]
    X = narrowed(X, getattr(forest, "estimators_features_", [None])[place])
    choices: list[Array | int] = [1]  # in later versions, class weights steer the bag instead
    if (weights := getattr(forest, "class_weight", None)) == "balanced_subsample":
        choices = [compute_sample_weight("balanced", y, indices=bag)]
    elif weights is not None:
        choices.append(compute_sample_weight(weights, forest.classes_[y]))
    refits = (fit_like_member(clone(member), bag, X, y, factors) for factors in choices)
    return any(_agree(member, refit, X) for refit in refits) or (
        # With metadata routing, bagging gives no weights to a member that does not request them.
        _agree(member, clone(member).fit(X[bag], y[bag]), X)
    )


def _agree(member: BaseEstimator, other: BaseEstimator, X: Array) -> bool:
    if hasattr(member, "tree_"):
        splits = member.tree_.threshold, other.tree_.threshold
        if not np.array_equal(*splits, equal_nan=True):
            return False
    return np.array_equal(member.classes_, other.classes_) and np.allclose(
        _outputs(member, X), _outputs(other, X), rtol=0, atol=1e-6, equal_nan=True
    )


def _outputs(model: BaseEstimator, X: Array) -> Floats:
    return np.asarray(getattr(model, "predict_proba", model.predict)(X), float)
