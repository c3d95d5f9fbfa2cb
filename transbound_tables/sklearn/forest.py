"""`certify_forest`: the out-of-bag bound. docs/proofs/forest.md has the proof."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.ensemble import BaggingClassifier
from sklearn.utils import _safe_indexing, check_array, indexable

from ..ensembles.certificate import gibbs_certificate, pose_options
from ..ensembles.margin import NO_COLUMN, margins_of, weight_error
from ..ensembles.vote_certificate import Setting, VoteCertificate, certify_margins
from ..evaluate import predictions as checks
from ..evaluate.columns import Coded
from ..evaluate.sample import Sample, uniform_rows
from ..evaluate.uniformity import FALSE_ALARM, refuse_uneven
from ..query import arguments
from ..query.problem import Divergence
from ..query.types import Array, Floats, Part
from .independence import generator_for
from .members import check_fitted_on, check_forest
from .voters import cut_out_of_bag, draw_bags, draw_voters

_BLOCK_CELLS = 2**20  # rows times stored features
_LEAST_WIDTH = 128  # leaves room for many classes, whose number depends on the sample
_ALL_LABELED = (
    "Every row of X is labelled, so the certificate only counts the errors on the {N:,} training "
    "rows. It says NOTHING about new examples. To certify those, add them to X, and label a "
    "uniform random sample of the whole."
)


def certify_forest(
    forest: BaseEstimator,
    X: object,
    labeled: ArrayLike | Sample,
    labels: ArrayLike,
    *,
    delta: float = 0.05,
    on: Part = "full",
    divergence: Divergence = "mixture",
    shuffled: bool = False,
) -> VoteCertificate:
    """Bound the error of a fitted forest's `predict` from its out-of-bag rows, holding none out.

    The labelled rows must be a uniform random sample of `X`. **No setting or preprocessing may be
    chosen with them**, by `oob_score_` or by this bound. Their order and the forest's seed do not
    matter: the bound comes from members that are fitted anew, on bootstraps drawn from a hash of
    the rows. That takes about the time and the memory of the forest. The pool is read in blocks.

    Parameters
    ----------
    forest : RandomForestClassifier, ExtraTreesClassifier or BaggingClassifier
        Fitted on ``X[labeled]`` and `labels`, with a bootstrap and no `sample_weight`.
    X : array_like, data frame or sparse matrix of shape (N, features)
        All N examples.
    labeled : array_like or Sample
        The m labelled rows in the order of fitting: positions, a boolean mask or a uniform Sample.
    labels : array_like of shape (m,)
        Their classes, in the same order.
    delta : float
        The probability that the bound fails.
    on : {"full", "unlabeled"}
        Bound the error on all N examples, or on the unlabelled ones.
    divergence : {"mixture", "auto", "dstar", "kl", "best"}
        The Gibbs bound to start from. Choose it before seeing the result.
    shuffled : bool
        The pool's own order is random, so that its first rows, say, are a uniform sample.

    Returns
    -------
    VoteCertificate

    See Also
    --------
    CertifiedClassifier : Holds labels out, for a smaller bound on a slightly worse model.

    Examples
    --------
    >>> import numpy as np, transbound_tables as tt
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> from transbound_tables.sklearn import certify_forest
    >>> X = np.arange(5000)[:, None] % 100
    >>> rows = tt.draw_sample(5000, 1000, seed=1)
    >>> labels = X[rows, 0] > 40
    >>> forest = RandomForestClassifier(10, random_state=0).fit(X[rows], labels)
    >>> certify_forest(forest, X, rows, labels).bound < 0.02
    True
    """
    method, options = pose_options(delta, divergence, on, None, None)
    check_forest(forest)
    (X,) = indexable(X)
    N = _row_count(forest, X)
    checks.check_flags(shuffled=shuffled)
    shuffled = shuffled or (isinstance(labeled, Sample) and labeled.design.shuffled)
    labeled = uniform_rows(labeled, N, "certify_forest")
    checks.refuse_misaligned_rows(X, labeled, labels, N=N)
    rows = checks.check_labeled(labeled, N)
    m = len(rows)
    arguments.check_sizes(m, N, on=on)
    refuse_uneven(rows, N, shuffled=shuffled, chance=FALSE_ALARM / 2)
    truth = _label_columns(forest, checks.check_labels(labels, m, N))
    check_fitted_on(forest, _as_fitted(forest, _safe_indexing(X, rows)), truth)
    rows, truth = np.sort(rows), truth[np.argsort(rows)]
    random = generator_for(rows, N)
    bags = draw_bags(forest, m, random)
    kept = cut_out_of_bag(bags, m, random)
    voters = draw_voters(forest, bags, _as_fitted(forest, _safe_indexing(X, rows)), truth, random)
    if m == N:
        warnings.warn(_ALL_LABELED.format(N=N), UserWarning, stacklevel=2)

    width = getattr(X, "nnz", N * forest.n_features_in_) // N
    step = _BLOCK_CELLS // max(width, _LEAST_WIDTH) + 1
    places = np.full(N, -1)
    places[rows] = np.arange(m)
    out_of_bag_errors = labeled_errors = 0
    last_votes = np.empty(N, np.int32)

    def unlabeled() -> Iterator[tuple[Floats, Array]]:
        # The same votes give the risk and the weights, and the blocks ignore the sample.
        nonlocal out_of_bag_errors, labeled_errors
        for start in range(0, N, step):
            block, at = _safe_indexing(X, slice(start, start + step)), places[start : start + step]
            known = at >= 0
            sample, inputs = at[known], _as_fitted(forest, block)
            predicted = _predicted_columns(forest, block)
            labeled_errors += int(np.count_nonzero(predicted[known] != truth[sample]))
            counts = np.zeros((len(at), len(forest.classes_)))
            for voter, is_kept in zip(voters, kept, strict=True):
                votes = voter.votes(inputs)
                counts[np.arange(len(at)), votes] += 1
                wrong = votes[known] != truth[sample]
                out_of_bag_errors += int(np.count_nonzero(wrong & is_kept[sample]))
            last_votes[start : start + step] = votes
            yield counts[~known] / len(voters), predicted[~known]

    margins = margins_of(unlabeled(), len(voters))
    # The forest has seen every label, but a voter's out-of-bag rows can show a quota for a class.
    parts = {"predicted class": Coded(last_votes, forest.classes_.tolist())}
    refuse_uneven(rows, N, parts=parts, trained=~kept[-1], shuffled=True, chance=FALSE_ALARM / 2)
    size, gibbs = int(kept[0].sum()), None
    if size and m < N:
        risk = out_of_bag_errors / (size * len(voters))
        highest = math.nextafter(risk, 1.0) if risk else 0.0
        problem = options._replace(risk=highest, kl=0.0, m=size, N=size + N - m, on="unlabeled")
        gibbs = gibbs_certificate(method, problem, least_risk=math.nextafter(risk, 0.0))
    setting = Setting(
        "out-of-bag", "classifier", on, float(options.delta), N, m, m, len(voters), labeled_errors
    )
    return certify_margins(setting, margins, gibbs)


def _row_count(forest: BaseEstimator, X: object) -> int:
    shape = getattr(X, "shape", None) or checks.as_array("X", X).shape
    if len(shape) != 2 or not shape[0]:
        raise ValueError(f"X must have a row for each of the N examples; got shape {shape}")
    forest.predict(_safe_indexing(X, slice(1)))  # checks the features' number and names
    return int(shape[0])


def _as_fitted(forest: BaseEstimator, X: object) -> Array:
    """What the forest gives its members."""
    dtype = None if isinstance(forest, BaggingClassifier) else np.float32
    inputs: Array = check_array(X, accept_sparse="csr", dtype=dtype, ensure_all_finite=False)
    return inputs


def _label_columns(forest: BaseEstimator, labels: Array) -> Array:
    given, classes = checks.distinct("labels", labels), forest.classes_.tolist()
    if set(given) != set(classes):
        raise ValueError(
            f"labels must be those that the forest was fitted on, whose classes are "
            f"{classes!r:.80}; got the classes {given!r:.80}"
        )
    return _columns(forest, labels)


def _columns(forest: BaseEstimator, classes: Array) -> Array:
    column_of = {name: column for column, name in enumerate(forest.classes_.tolist())}
    return np.array([column_of[name] for name in classes.tolist()], np.intp)


def _predicted_columns(forest: BaseEstimator, X: object) -> Array:
    """Threads, which a `parallel_config` may start at any time, break a near tie either way."""
    columns, shares = _columns(forest, forest.predict(X)), forest.predict_proba(X)
    near = shares >= shares.max(axis=1, keepdims=True) - 4 * weight_error(forest.n_estimators)
    columns[near.sum(axis=1) > 1] = NO_COLUMN
    return columns
