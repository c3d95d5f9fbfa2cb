"""An ensemble's Gibbs risk, joint error and disagreement, each rounded to its safe side.

docs/proofs/votes.md, "Rounding of the statistics", has the error bounds.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..evaluate.predictions import BLOCK_ROWS, Classes
from ..query.types import Array, Floats
from .pool import Pool


class Statistics(NamedTuple):
    least_risk: float
    risk: float
    joint_error: float
    disagreement: float | None


def measure(pool: Pool, shares: Floats, on: str) -> Statistics:
    """`shares` are the normalised weights of Q."""
    voters, m, class_count = pool.voters, pool.m, pool.class_count
    counted = ~pool.is_labeled if on == "unlabeled" else np.ones(pool.N, bool)
    risks, joint_errors, disagreements = [], [], []
    for span, block in pool.matrix.blocks():
        if class_count <= 2:
            one_side = _weigh(block == pool.matrix.corner, shares)[counted[span]]
            disagreements.append(float(np.sum(2 * one_side * (1 - one_side))))
        known = pool.is_labeled[span]
        wrong = _weigh(_mistakes(block[known], pool.truth[span][known], pool.voted), shares)
        risks.append(float(np.sum(wrong)))
        joint_errors.append(float(np.sum(wrong * wrong)))

    error = (voters + BLOCK_ROWS + 8) * 2.0**-51
    risk, joint_error = math.fsum(risks) / m, math.fsum(joint_errors) / m
    disagreement = math.fsum(disagreements) / int(np.count_nonzero(counted))
    return Statistics(
        least_risk=max(risk - error - pool.doubtful / m, 0.0),
        risk=min(risk * (1 + error), 1.0),
        joint_error=min(joint_error * (1 + error), 1.0),
        disagreement=max(disagreement - error, 0.0) if class_count <= 2 else None,
    )


def _mistakes(sample: Array, truth: Array, voted: Classes) -> NDArray[np.bool_]:
    """Labels are put in the predictions' own dtype, so that no comparison rounds."""
    unvoted = (truth < 0) | (truth >= len(voted.values))
    mistakes: NDArray[np.bool_] = sample != voted.values[np.where(unvoted, 0, truth), None]
    mistakes[unvoted] = True
    return mistakes


def _weigh(marked: NDArray[np.bool_], shares: Floats) -> Floats:
    """For each row, the weight of the marked voters."""
    return marked.astype(np.float64) @ shares
