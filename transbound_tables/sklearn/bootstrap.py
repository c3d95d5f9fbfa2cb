"""A forest's bootstraps: checking that they are uniform, and cutting the rest to one size."""

from __future__ import annotations

import hashlib

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from ..query.types import Array, Flags

_INSTEAD = "CertifiedClassifier takes any classifier"


def check_forest(forest: BaseEstimator) -> None:
    """Refuse a model whose kind or settings break the proof."""
    if not isinstance(forest, RandomForestClassifier | ExtraTreesClassifier | BaggingClassifier):
        raise TypeError(
            "forest must be a RandomForestClassifier, ExtraTreesClassifier or BaggingClassifier; "
            f"got {type(forest).__name__}. In boosting, a pipeline or a search, each tree depends "
            f"on rows outside its bootstrap. {_INSTEAD}"
        )
    check_is_fitted(forest)
    if any(isinstance(part, FrozenEstimator) for part in forest.get_params().values()):
        raise ValueError(f"a FrozenEstimator in forest was not fitted on a bootstrap. {_INSTEAD}")
    if getattr(forest, "n_outputs_", 1) != 1:
        raise ValueError(f"forest must have one output; got {forest.n_outputs_}")
    if not forest.bootstrap and not isinstance(forest, BaggingClassifier):
        raise ValueError(f"forest has no out-of-bag rows; fit it with bootstrap=True. {_INSTEAD}")
    if getattr(forest, "class_weight", None) not in (None, "balanced_subsample"):
        raise ValueError(
            'class_weight must be None or "balanced_subsample", since other weights skew the '
            f"bootstrap; got {forest.class_weight!r:.80}. {_INSTEAD}"
        )


def uniform_bags(forest: BaseEstimator, m: int) -> list[Array]:
    """Each voter's draws, as places among the m labelled rows. They are the members' if known."""
    bags: list[Array] = forest.estimators_samples_
    if not len(bags) == len(forest.estimators_) == forest.n_estimators:
        raise ValueError(
            f"forest has n_estimators={forest.n_estimators}, {len(forest.estimators_)} members and "
            f"{len(bags)} bootstraps, as after a warm start or pruning; fit it in one call"
        )
    is_seeded = isinstance(forest.random_state, int | np.integer)
    if not isinstance(forest, BaggingClassifier):
        seeds = [tree.random_state for tree in forest.estimators_]
        if is_seeded:
            _refuse_chosen_trees(seeds, forest.random_state)
        uniform = [np.random.RandomState(s).randint(0, m, len(bags[0]), np.int32) for s in seeds]
        is_right = all(map(np.array_equal, bags, uniform))
    elif is_seeded:
        uniform = _bagged_again(forest, m, forest.random_state)
        is_right = all(map(np.array_equal, bags, uniform))
    else:
        # Nothing public shows whether weights skewed these bags, so the voters get new ones.
        digest = hashlib.sha256(np.array(bags, "<i8").tobytes()).digest()
        uniform = _bagged_again(forest, m, int.from_bytes(digest[:4], "little"))
        is_right = len(bags[0]) == len(uniform[0]) and max(map(np.max, bags)) < m
    if not is_right:
        raise ValueError(
            f"the forest's bootstraps are not the uniform ones from {m} rows: it was fitted with "
            "sample_weight, or on another number of rows than labeled names"
        )
    if not forest.bootstrap and len(bags[0]) == m:
        raise ValueError(f"forest has no out-of-bag rows; fit it with bootstrap=True. {_INSTEAD}")
    return uniform


def _refuse_chosen_trees(seeds: list[int], random_state: int) -> None:
    """Trees kept for their scores have too few out-of-bag errors."""
    drawn = np.random.RandomState(random_state).randint(2**31 - 1, size=len(seeds))
    if sorted(seeds) != sorted(drawn.tolist()):
        raise ValueError(
            f"the forest's trees are not those that random_state={random_state} draws, as after "
            f"pruning, merging or changing the seed; fit it in one call. {_INSTEAD}"
        )


def _bagged_again(forest: BaseEstimator, m: int, seed: int) -> list[Array]:
    """The members' seeds are private, so let a clone draw without weights."""
    blank = clone(forest).set_params(
        estimator=DummyClassifier(), random_state=seed, oob_score=False, n_jobs=None, verbose=0
    )
    inputs = np.broadcast_to(np.int8(0), (m, forest.n_features_in_))
    bags: list[Array] = blank.fit(inputs, np.zeros(m, int)).estimators_samples_
    return bags


def cut_out_of_bag(bags: list[Array], m: int) -> Flags:
    """Members by labelled rows: for each member, equally many of the rows outside its bag.

    Each gives up the rows that the largest bag drew first. So the cut needs no seed of its own,
    and is exactly as random with respect to the rows' order as the bags are.
    """
    kept = np.ones((len(bags), m), bool)
    for row, bag in zip(kept, bags, strict=True):
        row[bag] = False
    sizes = kept.sum(axis=1)
    largest = bags[sizes.argmin()]
    drawn = largest[np.sort(np.unique(largest, return_index=True)[1])]
    for row, excess in zip(kept, sizes - sizes.min(), strict=True):
        row[drawn[row[drawn]][:excess]] = False
    return kept
