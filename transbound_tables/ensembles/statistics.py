"""An ensemble's Gibbs risk, joint error and disagreement, each rounded to its safe side.

docs/proofs/votes.md, "Rounding of the statistics", has the error bounds.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..evaluate import predictions as checks
from ..evaluate.predictions import BLOCK_ROWS, Classes, Predictions
from ..query.types import Array, Floats


class Statistics(NamedTuple):
    least_risk: float
    risk: float
    joint_error: float
    disagreement: float | None
    class_count: int


def measure(
    predictions: Predictions,
    rows: NDArray[np.intp],
    labels: Array,
    shares: Floats,
    classes: object,
    on: str,
) -> Statistics:
    """`shares` are the normalised weights of Q, and `labels` belong to `rows`."""
    N, voters = predictions.shape
    is_labeled = np.zeros(N, bool)
    is_labeled[rows] = True
    counted = ~is_labeled if on == "unlabeled" else np.ones(N, bool)
    label_classes = checks.distinct("labels", labels)
    seen = set(label_classes)
    declared = None if classes is None else set(checks.distinct("classes", classes))
    if declared is not None:
        checks.refuse_strangers("labels", label_classes, declared)

    predicted = Classes("predictions", predictions.corner.dtype)
    by_row, taken = np.argsort(rows), 0
    risks, joint_errors, disagreements = [], [], []
    for span, block in predictions.blocks():
        new = predicted.add(block, span.start)
        if declared is None:
            checks.refuse_scores(new, seen)
        else:
            checks.refuse_strangers("predictions", new, declared)
        if len(predicted.codes) <= 2:
            one_side = _weigh(block == predictions.corner, shares)[counted[span]]
            disagreements.append(float(np.sum(2 * one_side * (1 - one_side))))
        sample = block[is_labeled[span]]
        truth = labels[by_row[taken : taken + len(sample)]]
        taken += len(sample)
        wrong = _weigh(_mistakes(sample, truth, predicted), shares)
        risks.append(float(np.sum(wrong)))
        joint_errors.append(float(np.sum(wrong * wrong)))
    if declared is None:
        checks.refuse_other_coding(set(predicted.codes), seen)
    class_count = len(declared or seen | set(predicted.codes))

    error = (voters + BLOCK_ROWS + 8) * 2.0**-51
    risk, joint_error = math.fsum(risks) / len(rows), math.fsum(joint_errors) / len(rows)
    disagreement = math.fsum(disagreements) / int(np.count_nonzero(counted))
    return Statistics(
        least_risk=max(risk - error, 0.0),
        risk=min(risk * (1 + error), 1.0),
        joint_error=min(joint_error * (1 + error), 1.0),
        disagreement=max(disagreement - error, 0.0) if class_count <= 2 else None,
        class_count=class_count,
    )


def _mistakes(sample: Array, truth: Array, predicted: Classes) -> NDArray[np.bool_]:
    """Labels are put in the predictions' own dtype, so that no comparison rounds."""
    codes = np.array([predicted.codes.get(label, -1) for label in truth.tolist()], np.intp)
    mistakes: NDArray[np.bool_] = sample != predicted.values[codes, None]
    mistakes[codes < 0] = True
    return mistakes


def _weigh(marked: NDArray[np.bool_], shares: Floats) -> Floats:
    """For each row, the weight of the marked voters."""
    return marked.astype(np.float64) @ shares
