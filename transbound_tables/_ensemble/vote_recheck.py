"""Checking a saved `VoteCertificate`."""

from __future__ import annotations

import dataclasses
import itertools
from fractions import Fraction
from typing import cast, get_args

import numpy as np

from .._certify.certificate import Certificate
from .._certify.schema import Record
from .._numerics.arguments import PARTS
from .._table.table import Table
from .margin import PriceSums, tie_for
from .recheck import recheck_inner
from .vote_certificate import Setting, Subject, VoteCertificate, VoteMethod, conclude

_MOST_SUMS = 1000
_WEIGHTS_SLACK = 0.01  # covers weights that miss a sum of 1, even in half precision


def recheck(saved: Record, table: Table | None) -> str:
    """Raise unless the saved bounds follow from the saved inputs. Gives what is taken on trust."""
    setting = _setting(saved)
    u = setting.N - setting.m
    base_loss = saved.number("base_loss", 0, u)
    price_sums = _price_sums(saved, u, base_loss)
    fresh = conclude(setting, base_loss, price_sums, _gibbs(saved, setting, table))
    _refuse_impossible(saved, fresh)
    saved.require("unlabeled_errors", fresh.unlabeled_errors)
    if saved.number("bound") < fresh.bound:
        raise saved.does_not_follow("bound", saved.number("bound"), fresh.bound)
    for key in ("trivial", "refuted"):
        saved.require(key, getattr(fresh, key))
    return (
        "The labelled errors, the Gibbs risk, KL and the sums of margins are taken on trust: "
        "they come from predictions that the file does not hold."
    )


def _setting(saved: Record) -> Setting:
    on = saved.choice("on", PARTS)
    N = saved.count("N", least=1)
    m = saved.count("m", 1, N - (on == "unlabeled"))
    if not 0 < saved.number("delta") < 1:
        raise saved.malformed("delta", "strictly between 0 and 1")
    setting = Setting(
        saved.choice("method", get_args(VoteMethod)), saved.choice("subject", get_args(Subject)),
        on, saved.number("delta"), N, m, saved.count("trained", 0, m),
        saved.count("voter_count", least=1), saved.count("labeled_errors", 0, m),
    )  # fmt: skip
    if setting.method == "out-of-bag":
        saved.require("trained", m)
        saved.require("subject", "classifier")
    return setting


def _refuse_impossible(saved: Record, found: VoteCertificate) -> None:
    """What is taken on trust must be possible for some voters."""
    # The heaviest class weighs at least as much as the average voter.
    if found.base_loss > (found.N - found.m) * (1 - Fraction(1, found.voter_count)):
        raise saved.fault("base_loss", f"is too large for a voter_count of {found.voter_count}")
    if found.subject == "vote" and found.gibbs is not None:
        # Where the vote errs or ties, about half of the weight is wrong, or more.
        least_loss = (1 - tie_for(found.voter_count) - _WEIGHTS_SLACK) / 2
        errors = max(found.labeled_errors - found.trained, 0)
        if errors * least_loss > found.gibbs.risk * found.gibbs.m:
            raise saved.fault("gibbs.risk", "is too small for the vote's labeled_errors")


def _price_sums(saved: Record, u: int, base_loss: float) -> PriceSums:
    """They must be partial sums of u sorted prices, each between 0 and 1."""
    pairs = np.asarray(saved.numbers("price_sums", 0, u))
    if pairs.shape[1:] != (2,) or len(pairs) > _MOST_SUMS or (pairs[:, 0] % 1).any():
        raise saved.malformed("price_sums", f"up to {_MOST_SUMS} pairs of a count and a sum")
    sums = tuple((int(count), price) for count, price in pairs.tolist())
    if sums[0] != (0, 0) or sums[-1][0] != u or (np.diff(pairs[:, 0]) <= 0).any():
        raise saved.malformed("price_sums", f"in order of count, from [0, 0] to {u}")
    prices = [(Fraction(b) - Fraction(a)) / (k - j) for (j, a), (k, b) in itertools.pairwise(sums)]
    if prices != sorted(prices) or not all(0 <= price <= 1 for price in prices):
        raise saved.fault("price_sums", "are no sums of sorted prices between 0 and 1")
    if Fraction(base_loss) + Fraction(sums[-1][1]) > u:
        raise saved.fault("base_loss", "and price_sums give an example a loss above 1")
    return sums


def _gibbs(saved: Record, setting: Setting, table: Table | None) -> Certificate[float] | None:
    """With the saved bound, which another machine may have rounded differently."""
    if saved["gibbs"] is None:
        return None
    inner = saved.record("gibbs")
    inner.require("on", "unlabeled")
    inner.require("delta", setting.delta)
    if setting.method == "margin":
        inner.require("m", setting.m - setting.trained)
    inner.require("N", inner.count("m", 1, setting.m) + setting.N - setting.m)
    gibbs = dataclasses.replace(recheck_inner(saved, table), bound=inner.number("bound"))
    return cast(Certificate[float], gibbs)
