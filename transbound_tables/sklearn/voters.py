"""The voters that stand in for a forest's members: the same settings, on bootstraps of our own.

The members cannot vote. A fixed seed gives them the same places of every sample, and scikit-learn
shows them the rows outside their bags, which some use, as `SVC(gamma="scale")` does.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from ..query.types import Array, Flags

INSTEAD = "CertifiedClassifier takes any classifier"


class Voter(NamedTuple):
    model: BaseEstimator
    classes: Array  # for each of the model's classes, the forest's column
    features: Array | None

    def votes(self, X: Array) -> Array:
        with _as_refusal():
            codes = self.model.predict(narrowed(X, self.features))
        columns: Array = self.classes[codes.astype(int)]
        return columns


def draw_bags(forest: BaseEstimator, m: int, random: np.random.RandomState) -> list[Array]:
    """Each voter's draws among m places. Their number follows from the settings alone."""
    size = m if forest.max_samples is None else forest.max_samples
    if not isinstance(size, int | np.integer):
        size = max(int(size * m), 1)
    if not forest.bootstrap and size >= m:
        raise ValueError(f"forest has no out-of-bag rows; fit it with bootstrap=True. {INSTEAD}")
    return [random.choice(m, size, forest.bootstrap) for _ in range(forest.n_estimators)]


def cut_out_of_bag(bags: list[Array], m: int, random: np.random.RandomState) -> Flags:
    """Voters by places: for each voter, equally many places outside its bag, chosen uniformly."""
    kept = np.ones((len(bags), m), bool)
    for row, bag in zip(kept, bags, strict=True):
        row[bag] = False
    sizes = kept.sum(axis=1)
    for row, excess in zip(kept, sizes - sizes.min(), strict=True):
        row[random.choice(np.flatnonzero(row), excess, replace=False)] = False
    return kept


def draw_voters(
    forest: BaseEstimator, bags: list[Array], X: Array, y: Array, random: np.random.RandomState
) -> list[Voter]:
    """`X` has the labelled rows in the pool's order, and `y` their columns in `forest.classes_`."""
    blanks = [_blank(forest, random) for _ in bags]
    with _as_refusal():
        voters: list[Voter] = Parallel(n_jobs=forest.n_jobs, prefer="threads")(
            delayed(_voter)(forest, *blank, bag, X, y)
            for blank, bag in zip(blanks, bags, strict=True)
        )
    return voters


def _blank(
    forest: BaseEstimator, random: np.random.RandomState
) -> tuple[BaseEstimator, Array | None]:
    """An unfitted member with new seeds, and the features that it gets."""
    model = clone(forest.estimators_[0])
    seeded = sorted(name for name in model.get_params() if name.split("__")[-1] == "random_state")
    model.set_params(**{name: random.randint(2**31 - 1) for name in seeded})
    if not hasattr(forest, "estimators_features_"):
        return model, None
    count = len(forest.estimators_features_[0])
    # Sorted, so that a member that takes every feature finds each in its place.
    return model, np.sort(random.choice(forest.n_features_in_, count, forest.bootstrap_features))


def _voter(
    forest: BaseEstimator,
    model: BaseEstimator,
    features: Array | None,
    bag: Array,
    X: Array,
    y: Array,
) -> Voter:
    inside, places = np.unique(bag, return_inverse=True)
    # Copies of weight 0 keep the number of rows, to which settings such as min_samples_leaf refer.
    rows = np.resize(inside, len(y))
    classes, codes = np.unique(y[rows], return_inverse=True)
    learner = model if len(classes) > 1 else DummyClassifier()
    inputs = narrowed(X[rows], features)
    # Weights given for each class may come from labels outside the bag, so a voter ignores them.
    balanced = getattr(forest, "class_weight", None) in ("balanced", "balanced_subsample")
    factors = compute_sample_weight("balanced", codes, indices=places) if balanced else 1
    return Voter(fit_like_member(learner, places, inputs, codes, factors), classes, features)


def fit_like_member(
    model: BaseEstimator, bag: Array, X: Array, y: Array, factors: Array | int
) -> BaseEstimator:
    """Fit `model` on a bag, in the way of scikit-learn's ensembles. `factors` weigh the rows."""
    if not has_fit_parameter(model, "sample_weight"):
        return model.fit(X[bag], y[bag])
    return model.fit(X, y, sample_weight=np.bincount(bag, minlength=len(y)) * factors)


def narrowed(X: Array, features: Array | None) -> Array:
    return X if features is None else X[:, features]


@contextlib.contextmanager
def _as_refusal() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # a member may raise anything
        raise ValueError(
            "a member fails when it sees its bootstrap alone, which may lack a rare class or "
            f"category ({type(error).__name__}: {error}). Use settings that do not need every one "
            f"to appear. {INSTEAD}"
        ) from error
