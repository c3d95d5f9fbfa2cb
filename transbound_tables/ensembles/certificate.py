"""`certify_ensemble`, its certificate, and checking a saved one."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Collection
from fractions import Fraction
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from ..certificates.base import BaseCertificate
from ..certificates.document import Block, Listing
from ..certificates.printing import confidence, format_outwards, format_rounded
from ..certificates.schema import SCHEMA_VERSION, Json, Record
from ..evaluate.predictions import check_flags
from ..evaluate.sample import Sample
from ..pacbayes.certain import half
from ..pacbayes.certificate import Certificate
from ..pacbayes.certify import certificate_of
from ..pacbayes.recheck import follows, recheck_gibbs, trusted
from ..query.bounds import find, method_for
from ..query.problem import Divergence, Guess, Method, Problem, checked_problem
from ..query.table import Table
from ..query.types import Part
from .pool import Pool
from .statistics import measure
from .votes import c_bound_from, pair_problem
from .weights import kl_divergence, normalised


@dataclasses.dataclass(frozen=True)
class EnsembleCertificate(BaseCertificate):
    """What `certify_ensemble` found. All its bounds hold together with probability 1 - delta.

    Attributes
    ----------
    gibbs_bound : float
        On the risk of a voter drawn from Q.
    vote_bound : float
        On the risk of the majority vote, with ties as errors: the least of the next three.
    twice_gibbs_bound : float
    c_bound : float or None
        None with more than two classes.
    second_order_bound : float or None
        None if it was not asked for.
    risk, joint_error : float
        How often one voter errs, and two both err, on the labelled examples. Rounded up.
    kl : float
        KL(Q||P) in nats, rounded up.
    disagreement : float or None
        On the examples that the bounds are about, rounded down. None with more than two classes.
    delta : float
    voter_count, class_count : int
    gibbs : Certificate
        The Gibbs bound in full, with m, N, its own share of delta and the table's identity.
    """

    gibbs_bound: float
    vote_bound: float
    twice_gibbs_bound: float
    c_bound: float | None
    second_order_bound: float | None
    risk: float
    joint_error: float
    kl: float
    disagreement: float | None
    delta: float
    voter_count: int
    class_count: int
    gibbs: Certificate[float]
    kind: str = "ensemble"
    schema_version: int = SCHEMA_VERSION

    def to_dict(self) -> dict[str, Json]:
        """The fields, for `json.dump` and `transbound check`."""
        fields = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return fields | {"gibbs": self.gibbs.to_dict()}

    @property
    def conditions(self) -> tuple[str, ...]:
        """What must be true for the bounds to hold, and no code can see."""
        two_classes = ("there is no third class, for the C-bound",) * (self.c_bound is not None)
        return (*self.gibbs.conditions, *two_classes)

    def _findings(self, digits: int) -> list[Block]:
        m, N = self.gibbs.m, self.gibbs.N
        part = f"all {N}" if self.gibbs.on == "full" else f"the {N - m} unlabelled"
        bounds = {
            "Gibbs risk": self.gibbs_bound,
            "majority vote's risk": self.vote_bound,
            "by twice the Gibbs bound": self.twice_gibbs_bound,
            "by the C-bound": self.c_bound,
            "by the second-order bound": self.second_order_bound,
        }
        rows = [
            (name, format_rounded(bound, up=True, digits=digits))
            for name, bound in bounds.items()
            if bound is not None
        ]
        return [
            f"With probability at least {confidence(self.delta)}, on {part} examples:",
            Listing(("quantity", "at most"), rows),
            f"This is {self.gibbs._evidence()}.",
        ]

    def _format_bound(self, spec: str) -> str:
        return format_outwards(self.vote_bound, spec, up=True)


def certify_ensemble(
    predictions: ArrayLike,
    labeled: ArrayLike | Sample,
    labels: ArrayLike,
    *,
    posterior: ArrayLike,
    prior: ArrayLike | None = None,
    delta: float = 0.05,
    second_order: bool = True,
    classes: Collection[object] | ArrayLike | None = None,
    divergence: Divergence = "auto",
    on: Part = "full",
    table: Table | None = None,
    expect: Guess | None = None,
) -> EnsembleCertificate:
    """Bound the Gibbs risk and the majority vote's risk of weighted voters.

    The labelled examples must be a uniform random subset. **The voters and the prior must depend
    neither on their labels nor on which examples they are**, and nothing here can check that. The
    trees of a forest fitted to them do not qualify, nor do stumps cut at them. A valid way: fix
    stumps from all N inputs, then draw the subset, then learn only `posterior` from its labels.

    Time is linear in N x voters. `predictions` is read in blocks of about 1 MB.

    Parameters
    ----------
    predictions : array_like of shape (N, voters)
        Each voter's class for each example: numbers, strings, booleans or other hashable values.
        Include every voter of the prior, not only those that the posterior uses.
    labeled : Sample or array_like
        The numbers of the m labelled rows, or a boolean mask of length N. Rows that look
        uneven are refused; for a pool in random order, pass `Sample.given(rows, N, shuffled=True)`.
    labels : array_like of shape (m,)
        Their classes, in the same order, read as by `certify_classifier`.
    posterior, prior : array_like of shape (voters,)
        The weights of Q and P. Each must sum to 1 within 1e-5, and is then divided by its sum.
        The prior is uniform by default.
    delta : float
        The probability that any bound in the certificate fails.
    second_order : bool
        Include the second-order bound, which takes half of delta from the others. Like
        `divergence`, choose it before seeing the result.
    classes : collection, optional
        Classes that no voter need predict. Give it if `predictions` and `labels` show only two
        classes of more, because the C-bound is false then.
    divergence, on, table, expect
        As for `risk_bound`.

    Returns
    -------
    EnsembleCertificate

    Examples
    --------
    >>> import numpy as np
    >>> import transbound_tables as tt
    >>> x = np.linspace(0, 1, 500)
    >>> predictions = x[:, None] > [0.3, 0.5, 0.7]  # fixed before the split
    >>> labeled = np.random.default_rng(0).choice(500, 250, replace=False)
    >>> labels = x[labeled] > 0.5
    >>> found = tt.certify_ensemble(predictions, labeled, labels, posterior=[0.1, 0.8, 0.1])
    >>> round(found.kl, 3), round(found.disagreement, 3), found.vote_bound < 0.2
    (0.46, 0.072, True)
    """
    method, problem = pose_options(delta, divergence, on, table, expect)
    check_flags(second_order=second_order)
    delta = float(problem.delta)
    pool = Pool(
        predictions, labeled, labels, posterior=posterior, prior=prior, classes=classes, on=on
    )
    kl = kl_divergence(pool.posterior, pool.prior)
    found = measure(pool, normalised(pool.posterior), on)

    share = half(delta) if second_order else delta
    problem = problem._replace(risk=found.risk, kl=kl, m=pool.m, N=pool.N, delta=share)
    gibbs = gibbs_certificate(method, problem, found.least_risk)
    d = found.disagreement
    twice = min(2 * gibbs.bound, 1.0)
    cantelli = None if d is None else float(c_bound_from(gibbs.bound, d))
    pairs = None
    if second_order:
        pairs = min(4 * float(method.bound(pair_problem(problem, found.joint_error))), 1.0)
    return EnsembleCertificate(
        gibbs_bound=gibbs.bound,
        vote_bound=min(bound for bound in (twice, cantelli, pairs) if bound is not None),
        twice_gibbs_bound=twice,
        c_bound=cantelli,
        second_order_bound=pairs,
        risk=found.risk,
        joint_error=found.joint_error,
        kl=kl,
        disagreement=d,
        delta=delta,
        voter_count=pool.voters,
        class_count=pool.class_count,
        gibbs=gibbs,
    )


def pose_options(
    delta: float, divergence: Divergence, on: Part, table: Table | None, expect: Guess | None
) -> tuple[Method, Problem]:
    """Check the options before any prediction is read. The problem's numbers are placeholders."""
    problem = checked_problem(
        risk=0.0, kl=0.0, m=1, N=2, delta=delta, on=on, table=table, expect=expect
    )
    method = method_for(divergence, problem)
    if not isinstance(problem.delta, float):
        raise TypeError(f"delta must be one number; got shape {np.shape(problem.delta)}")
    return method, problem


def gibbs_certificate(method: Method, problem: Problem, least_risk: float) -> Certificate[float]:
    """The problem's risk is rounded up. The lower end needs it rounded the other way."""
    method.check(problem)
    lower = certificate_of(method, problem._replace(risk=least_risk), "upper").lower
    gibbs = dataclasses.replace(certificate_of(method, problem, "upper"), lower=lower)
    return cast(Certificate[float], gibbs)


# The statistics are each rounded to their own safe side, by far less than this.
_ROUNDING = 1e-6


def recheck(saved: Record, table: Table | None) -> str:
    """Raise unless the saved bounds follow from the saved inputs. Gives what is taken on trust."""
    inner = saved.record("gibbs")
    risk, kl = inner.number("risk"), inner.number("kl", 0, math.inf)
    p, share = inner.number("bound"), inner.number("delta")
    saved.require("risk", risk)
    saved.require("kl", kl)
    joint_error, d = _statistics(saved, inner)
    pairs = None if saved["second_order_bound"] is None else saved.number("second_order_bound")
    if not (1 if pairs is None else 2) * Fraction(share) <= saved.number("delta") < 1:
        raise saved.fault("delta", "must be below 1, and cover the share of each bound")
    gibbs = recheck_inner(saved, table)

    least = {"gibbs_bound": p, "twice_gibbs_bound": min(2 * p, 1)}
    if d is not None:
        least["c_bound"] = float(c_bound_from(p, d))
    if pairs is not None:
        method = find(gibbs.divergence)
        problem = pair_problem(gibbs._problem()._replace(table=table), joint_error)
        valid = follows(pairs / 4, method, problem)
        least["second_order_bound"] = pairs if valid else min(4 * float(method.bound(problem)), 1)
    least["vote_bound"] = min(value for key, value in least.items() if key != "gibbs_bound")
    for key, value in least.items():
        if saved.number(key) < value:
            raise saved.does_not_follow(key, saved.number(key), value)
    return trusted(gibbs)


def recheck_inner(saved: Record, table: Table | None) -> Certificate:
    """The Gibbs certificate inside another: one upper bound, with nothing supplied or drawn."""
    inner = saved.record("gibbs")
    inner.require("side", "upper")
    for key in ("bound", "risk", "kl", "m", "N", "delta"):
        inner.number(key, 0, math.inf)
    foreign = saved.fault("gibbs", "is not of a kind that an ensemble's certificate holds")
    if inner.version != saved.version or "gibbs" in inner:
        raise foreign
    gibbs = recheck_gibbs(inner, table)
    if gibbs.draws is not None or gibbs.source == "supplied":
        raise foreign
    return gibbs


def _statistics(saved: Record, inner: Record) -> tuple[float, float | None]:
    """The joint error and the disagreement, if some ensemble could have them."""
    risk, joint_error = saved.number("risk"), saved.number("joint_error")
    voters, classes = saved.count("voter_count", least=1), saved.count("class_count", least=1)
    if not risk * risk * (1 - _ROUNDING) <= joint_error <= risk * (1 + _ROUNDING):
        raise saved.fault("joint_error", "must lie between the square of the risk and the risk")
    if voters == 1 and joint_error < risk * (1 - _ROUNDING):
        raise saved.fault("joint_error", "must equal the risk if there is one voter")
    if classes == 1 and risk:
        raise saved.fault("risk", "must be 0 if there is one class")
    if classes > 2:
        for key in ("c_bound", "disagreement"):
            if saved[key] is not None:
                raise saved.fault(key, "must be null with more than two classes")
        return joint_error, None
    most = 0.5 if min(voters, classes) > 1 else 0.0
    if inner["on"] == "full":
        # On the labelled examples, the disagreement is 2 (risk - joint error).
        beta = inner.count("m", least=1) / inner.count("N", least=1)
        most = min(most, beta * 2 * (risk - joint_error) + (1 - beta) / 2 + _ROUNDING)
    return joint_error, saved.number("disagreement", 0, most)
