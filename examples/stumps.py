"""Decision stumps fixed before the split, and AdaBoost to weigh them. Classes are booleans."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

THRESHOLDS = 10
ROUNDS = 200


def stump_predictions(attributes: Iterable[NDArray[np.generic]]) -> NDArray[np.bool_]:
    """Every stump and its opposite, on all N inputs. Neither labels nor the split come in here.

    A number is compared with its quantiles, and a missing one (NaN) is above none of them.
    Anything else is compared with each of its values.
    """
    tests = []
    for values in attributes:
        if values.dtype.kind not in "iuf":
            tests += [values == value for value in np.unique(values)]
        elif len(known := np.sort(values[~np.isnan(values)])):
            ranks = (len(known) - 1) * np.arange(1, THRESHOLDS + 1) // (THRESHOLDS + 1)
            tests += [values > cut for cut in np.unique(known[ranks])]
    if not tests:
        raise ValueError("no attribute has a value to make a stump from")
    stumps = np.column_stack(tests)
    return np.hstack([stumps, ~stumps])


def boost(predictions: NDArray[np.bool_], labels: NDArray[np.bool_]) -> NDArray[np.float64]:
    """The posterior: AdaBoost's weight for each voter, from the labelled rows, normalised."""
    wrong = (predictions != labels[:, None]).T.astype(np.float64)
    attention = np.full(len(labels), 1 / len(labels))
    weights = np.zeros(len(wrong))
    for _ in range(ROUNDS):
        # Rounded, so that the first of equally good stumps wins on every processor.
        errors = np.round(wrong @ attention, 12)
        best = np.argmin(errors)
        if errors[best] == 0:
            weights[:] = np.arange(len(wrong)) == best
            break
        if errors[best] >= 0.5:
            break
        step = 0.5 * np.log((1 - errors[best]) / errors[best])
        weights[best] += step
        attention *= np.exp(step * (2 * wrong[best] - 1))
        attention /= attention.sum()
    return weights / weights.sum() if weights.any() else np.full(len(wrong), 1 / len(wrong))


def risks(
    predictions: NDArray[np.bool_], labels: NDArray[np.bool_], posterior: NDArray[np.float64]
) -> tuple[float, float]:
    """The Gibbs risk and the majority vote's risk, with ties as errors."""
    used = posterior > 0
    wrong = (predictions[:, used] != labels[:, None]) @ posterior[used]
    return float(wrong.mean()), float(np.mean(wrong >= 0.5))
