"""From the predictions of weighted voters to a margin bound on the classifier that is deployed."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator

import numpy as np
from numpy.typing import ArrayLike

from ..evaluate.sample import Sample
from ..query.problem import Divergence, Guess, Method, Problem
from ..query.table import Table
from ..query.types import Array, Floats, Part
from .certificate import gibbs_certificate, pose_options
from .margin import least_lead, margins_of, tie_for, weight_error, weight_on
from .pool import Pool
from .vote_certificate import Setting, VoteCertificate, certify_margins
from .weights import kl_divergence, normalised


def certify_vote(
    predictions: ArrayLike,
    labeled: ArrayLike | Sample,
    labels: ArrayLike,
    *,
    posterior: ArrayLike | None = None,
    prior: ArrayLike | None = None,
    trained_on: ArrayLike | None = None,
    classifier: ArrayLike | None = None,
    divergence: Divergence = "mixture",
    on: Part = "full",
    delta: float = 0.05,
    expect: Guess | None = None,
    classes: Collection[object] | ArrayLike | None = None,
    table: Table | None = None,
) -> VoteCertificate:
    """Bound the error of a weighted vote, from how the voters split on the unlabelled examples.

    The labelled examples must be a uniform random subset. **The voters and the prior must depend
    neither on their labels nor on which examples they are**, those of `trained_on` apart, and
    nothing here can check that. `posterior` and `classifier` may depend on anything.

    Time is linear in N x voters. `predictions` is read in blocks of about 1 MB.

    Parameters
    ----------
    predictions : array_like of shape (N, voters)
        Each voter's class for each example, of any number of classes. Include every voter of the
        prior, not only those that the posterior uses.
    labeled : Sample or array_like
        The positions of the m labelled rows, or a boolean mask of length N. Rows that look
        uneven are refused; for a pool in random order, pass `Sample.given(rows, N, shuffled=True)`.
    labels : array_like of shape (m,)
        Their classes, in the same order, read as by `certify_classifier`.
    posterior, prior : array_like of shape (voters,), optional
        Weights that sum to 1 within 1e-5. By default the prior is uniform, and the posterior is the
        prior. `fit_posterior` finds a good one.
    trained_on : array_like, optional
        The rows, all among `labeled`, that built the voters or the prior. The other labelled rows
        must be a uniform sample of the rest of the pool. They are after a random split of the
        sample, and are not after a split by file order, class or difficulty.
    classifier : array_like of shape (N,), optional
        The deployed model's predictions. By default it is the vote weighted by `posterior`, summed
        in single precision or better, with ties broken in any way.
    divergence : {"mixture", "auto", "dstar", "kl", "best"}
        The Gibbs bound to start from. Choose it before seeing the result.
    on : {"full", "unlabeled"}
        Bound the error on all N examples, or on the unlabelled ones.
    delta : float
        The probability that the bound fails.
    expect : (float, float), optional
        For "mixture": a guess of the Gibbs risk and KL, made before the sample is drawn.
    classes : collection, optional
        Classes that no voter need predict. Their labels are then not in doubt.
    table : Table, optional
        The published table by default.

    Returns
    -------
    VoteCertificate

    References
    ----------
    The idea is that of Amini, Usunier and Laviolette (NIPS 2008), and for many classes of
    Feofanov, Devijver and Amini (AAAI 2019).

    Examples
    --------
    >>> import numpy as np
    >>> import transbound_tables as tt
    >>> x = np.linspace(0, 1, 500)
    >>> predictions = x[:, None] > [0.3, 0.5, 0.7]  # fixed before the split
    >>> labeled = np.random.RandomState(0).permutation(500)[:250]
    >>> found = tt.certify_vote(predictions, labeled, x[labeled] > 0.5, posterior=[0.1, 0.8, 0.1])
    >>> found.labeled_errors, found.bound < 0.06
    (0, True)
    """
    method, options = pose_options(delta, divergence, on, table, expect)
    pool = Pool(
        predictions,
        labeled,
        labels,
        posterior=posterior,
        prior=prior,
        trained_on=trained_on,
        classifier=classifier,
        classes=classes,
        on=on,
    )
    return certify_pool(pool, pool.posterior, method, options)


def certify_pool(
    pool: Pool, posterior: Floats, method: Method, options: Problem
) -> VoteCertificate:
    """`certify_vote` for checked arguments."""
    kl = kl_divergence(posterior, pool.prior)
    used = posterior > 0
    shares, voters = normalised(posterior)[used], int(used.sum())
    is_vote = pool.classifier is None
    tie = _widest_tie(posterior) if is_vote else 0.0
    losses, unsure = [], []

    def unlabeled() -> Iterator[tuple[Floats, Array | None]]:
        for votes in pool.votes(used):
            weights, known = votes.tally(shares), pool.is_labeled[votes.rows]
            sample = pool.in_sample[votes.rows]
            losses.append(math.fsum(1 - weight_on(weights[sample], votes.truth[sample])))
            lead = least_lead(weights[known], votes.truth[known], voters)
            unsure.append(int(np.count_nonzero(lead <= tie)))
            yield weights[~known], None if is_vote else votes.deployed[~known]

    margins = margins_of(unlabeled(), voters, tie)
    gibbs = None
    if pool.m < pool.N:
        problem = sample_problem(pool, options)._replace(kl=kl)
        risk, error = math.fsum(losses) / int(problem.m), weight_error(voters)
        highest = problem._replace(risk=min(risk + error, 1.0))
        least = max(risk - error - pool.doubtful / int(problem.m), 0.0)
        gibbs = gibbs_certificate(method, highest, least)
    setting = Setting(
        "margin",
        "vote" if is_vote else "classifier",
        options.on,
        float(options.delta),
        pool.N,
        pool.m,
        pool.trained,
        pool.voters,
        sum(unsure) if is_vote else pool.classifier_errors(),
    )
    return certify_margins(setting, margins, gibbs)


def sample_problem(pool: Pool, options: Problem) -> Problem:
    """The rows that built the voters belong neither to the sample nor to its pool."""
    return options._replace(m=pool.m - pool.trained, N=pool.N - pool.trained, on="unlabeled")


def _widest_tie(posterior: Floats) -> float:
    """The largest lead that the user's own vote may overturn.

    It may be summed in float32, and compared with 1/2 although the weights miss a sum of 1.
    """
    return tie_for(int(np.count_nonzero(posterior))) + 2 * abs(math.fsum(posterior) - 1)
