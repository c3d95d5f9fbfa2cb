"""Weights that make the certificate of `certify_vote` small."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
from numpy.typing import ArrayLike

from ..evaluate.sample import Sample
from ..query.problem import Divergence, Guess, Method, Problem
from ..query.table import Table
from ..query.types import Array, Flags, Floats, Part
from .certificate import pose_options
from .descent import Sketch, proposals
from .margin import NO_COLUMN
from .pool import Pool, Votes
from .vote import certify_pool, sample_problem
from .weights import SUM_TOLERANCE, normalised

_SKETCH_VOTES = 2**23  # in each half of a sketch, as float32
_SKETCH_ROWS = (50, 10_000)  # the least and the most in each half
_SKETCH_CLASSES = 8  # on one example


def fit_posterior(
    predictions: ArrayLike,
    labeled: ArrayLike | Sample,
    labels: ArrayLike,
    *,
    prior: ArrayLike | None = None,
    trained_on: ArrayLike | None = None,
    divergence: Divergence = "mixture",
    on: Part = "full",
    delta: float = 0.05,
    expect: Guess | None = None,
    classes: Collection[object] | ArrayLike | None = None,
    table: Table | None = None,
) -> Floats:
    """Weigh the voters so that the bound of `certify_vote` on their vote is small.

    That bound holds for all posteriors at once, so fitting costs no labels and no delta. The search
    is local and uses no random numbers. On a large pool it reads evenly spaced rows.

    Parameters
    ----------
    predictions, labeled, labels, prior, trained_on, divergence, on, delta, expect, classes, table
        As for `certify_vote`. Give it the same ones.

    Returns
    -------
    ndarray of shape (voters,)
        A posterior whose certificate is never worse than the prior's. A small bound needs wide
        margins, so this vote may err more often than a boosted one with a larger bound.

    Examples
    --------
    >>> import numpy as np
    >>> import transbound_tables as tt
    >>> x = np.linspace(0, 1, 500)
    >>> predictions = x[:, None] > [0.1, 0.2, 0.5]
    >>> labeled = np.random.RandomState(0).permutation(500)[:250]
    >>> tt.fit_posterior(predictions, labeled, x[labeled] > 0.5).argmax().item()
    2
    """
    method, options = pose_options(delta, divergence, on, table, expect)
    pool = Pool(
        predictions, labeled, labels, prior=prior, trained_on=trained_on, classes=classes, on=on
    )
    # Only a prior in half precision can miss its sum by more than float64 weights may.
    is_usable = abs(pool.prior.sum() - 1) <= SUM_TOLERANCE
    candidates = [pool.prior if is_usable else normalised(pool.prior)]
    with np.errstate(under="ignore"):
        proposed = proposals(_sketch(pool, method, options))
    for weights in proposed:
        candidates.append(np.zeros(pool.voters))
        candidates[-1][pool.prior > 0] = normalised(weights)
    return min(candidates, key=lambda weights: certify_pool(pool, weights, method, options).bound)


def _sketch(pool: Pool, method: Method, options: Problem) -> Sketch:
    allowed = pool.prior > 0
    prior, u = normalised(pool.prior)[allowed], pool.N - pool.m
    wrong, width = np.zeros(len(prior)), 2
    for votes in pool.votes(allowed):
        wrong += (votes.columns != votes.truth[:, None])[pool.in_sample[votes.rows]].sum(axis=0)
        unpredicted = (votes.truth == NO_COLUMN)[pool.is_labeled[votes.rows]].any()
        width = min(max(width, int(votes.columns.max()) + 1 + int(unpredicted)), _SKETCH_CLASSES)
    risks = wrong / max(pool.m - pool.trained, 1)

    most = int(np.clip(_SKETCH_VOTES // (width * len(prior)), *_SKETCH_ROWS))
    # With every label known, any rows will do as the unlabelled ones.
    halves = [_spaced(pool.is_labeled, most), _spaced(pool.is_labeled == (u == 0), most)]
    parts: tuple[list[Array], ...] = ([], [])
    for votes in pool.votes(allowed):
        for part, rows, is_labeled in zip(parts, halves, (True, False), strict=True):
            part.append(_one_hot(votes, rows[votes.rows], prior, width, is_labeled))
    problem = sample_problem(pool, options)

    def gibbs_bound(risk: Floats, kl: Floats) -> Floats:
        return np.asarray(method.bound(problem._replace(risk=risk, kl=kl))) if u else risk

    known, unknown = (np.concatenate(part, axis=2).astype(np.float32, order="C") for part in parts)
    error_cost = pool.m / max(u, 1) if options.on == "full" else 0.0
    return Sketch(known, unknown, risks, prior, error_cost, gibbs_bound)


def _spaced(rows: Flags, most: int) -> Flags:
    """At most `most` of the marked rows."""
    marked = np.flatnonzero(rows)
    return np.isin(np.arange(len(rows)), marked[np.arange(most) * len(marked) // most])


def _one_hot(votes: Votes, rows: Flags, prior: Floats, width: int, is_labeled: bool) -> Flags:
    """By voter, class and example. An example keeps its label, then the heaviest classes."""
    tally = np.pad(votes.tally(prior)[rows], [(0, 0), (0, width)])  # a zero for NO_COLUMN too
    if is_labeled:
        tally[range(len(tally)), votes.truth[rows]] = np.inf
    kept = np.argsort(-tally, axis=1, kind="stable")[:, :width]
    voted: Flags = votes.columns[rows].T[:, None] == kept.T
    return voted
