"""Checking a saved `EnsembleCertificate`."""

from __future__ import annotations

import math
from fractions import Fraction

from .._certify.certificate import Certificate
from .._certify.recheck import follows, recheck_gibbs
from .._certify.schema import Record
from .._methods.registry import find
from .._table.table import Table
from .votes import c_bound_from, pair_problem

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
    return ""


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
