"""Keeping a fit independent of the labels that will judge it. See docs/proofs/forest.md."""

from __future__ import annotations

import copy
import hashlib
import inspect
from collections.abc import Iterator

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from ..query.types import Array


def generator_for(rows: Array, N: int, seed: int = 0) -> np.random.RandomState:
    """Random numbers that are new for each set of labelled rows, whatever their order.

    A seed alone would pick the same ranks in every sample, and in a sorted pool ranks show labels.
    """
    message = f"transbound-fit-1:{seed}:{N}:".encode() + np.sort(rows).astype("<i8").tobytes()
    return np.random.RandomState(np.frombuffer(hashlib.sha256(message).digest(), "<u4"))


def fitted_part(estimator: BaseEstimator) -> str | None:
    """The name of a fitted model that a clone of `estimator` would still hold, at any depth."""
    found = next(filter(_is_fitted, _contents(clone(estimator))), None)
    return None if found is None else type(found).__name__


def _contents(estimator: BaseEstimator) -> Iterator[object]:
    """`get_params` would miss a search's grid, a list, and the owner of a bound method."""
    copies: dict[int, object] = {}
    copy.deepcopy(estimator, copies)
    for part in copies.values():
        yield part
        # Functions are not copied, so look at the variables that they name.
        for function in filter(inspect.isfunction, part.values() if type(part) is dict else ()):
            named = inspect.getclosurevars(function)
            yield from (*named.nonlocals.values(), *named.globals.values())


def _is_fitted(part: object) -> bool:
    if isinstance(part, FrozenEstimator):
        return True
    # A stateless step passes `check_is_fitted` too, but has learnt nothing.
    if not isinstance(part, BaseEstimator) or not any(name.endswith("_") for name in vars(part)):
        return False
    try:
        check_is_fitted(part)
    except NotFittedError:
        return False
    return True
