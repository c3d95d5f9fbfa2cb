"""What a certificate records about a tabulated bound, and deciding a saved one's last bits."""

from __future__ import annotations

import decimal
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction

import numpy as np

from ..._table.lookup import look_up
from ..._table.table import resolve_table
from ..method import Method
from ..problem import Problem
from ..records import Origin
from .curve import Curve


def table_origin(candidates: Sequence[Method], cost: float, problem: Problem) -> Origin:
    """The candidate that gives the bound when each pays `cost`, its ln T, and that one's source."""
    table = resolve_table(problem.table)
    found = [look_up(table, method.name, problem.m, problem.N) for method in candidates]
    chosen = [candidates[0].name, found[0].source, found[0].log_complexity]
    if len(candidates) > 1:
        bounds = [
            method.bound(problem._replace(log_complexity=one.log_complexity + cost))
            for method, one in zip(candidates, found, strict=True)
        ]
        winner = (np.argmin if problem.side == "upper" else np.argmax)(np.array(bounds), axis=0)
        log_Ts, sources = zip(*found, strict=True)
        columns = ([method.name for method in candidates], sources, log_Ts)
        picks = [np.asarray(np.choose(winner, list(map(np.asarray, column)))) for column in columns]
        chosen = [pick if pick.ndim else pick.item() for pick in picks]
    return Origin(*chosen, table.name, table.version, table.digest)  # type: ignore[arg-type, call-arg]


def is_outside(curves: Sequence[Curve], problem: Problem, claim: float) -> bool:
    """Whether `claim` is at or past the true root for one of `curves`, decided in 60 digits."""
    q, end = Fraction(float(problem.risk)), Fraction(claim)
    if problem.side == "lower":
        q, end = 1 - q, 1 - end
    m, N = int(problem.m), int(problem.N)
    u = N - m
    if end < q or u == 0:
        return end >= q
    r = end if problem.on == "unlabeled" else (N * end - m * q) / u
    if r >= 1:
        return True
    p = (m * q + u * r) / N
    with decimal.localcontext(decimal.Context(60)):
        share = Decimal(float(problem.delta)) / len(curves)
        for curve in curves:
            log_T = problem.log_complexity
            if log_T is None:
                log_T = look_up(resolve_table(problem.table), curve.name, m, N).log_complexity
            spent = m * _kl(q, p) + (u * _kl(r, p) if curve.charges_unlabeled else 0)
            allowed = Decimal(float(problem.kl)) + Decimal(float(log_T)) - share.ln()
            if spent >= allowed + Decimal("1e-35"):
                return True
    return False


def _kl(q: Fraction, p: Fraction) -> Decimal:
    def number(x: Fraction) -> Decimal:
        return Decimal(x.numerator) / x.denominator

    pairs = ((q, p), (1 - q, 1 - p))
    return sum((number(a) * number(a / b).ln() for a, b in pairs if a), Decimal(0))
