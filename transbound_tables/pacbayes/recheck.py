"""Checking a saved `Certificate`: its schema and shapes first, then its numbers."""

from __future__ import annotations

import dataclasses
import decimal
import math
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from ..certificates.schema import Record
from ..query import arguments
from ..query.arguments import ENDS
from ..query.bounds import METHODS, method_for
from ..query.closed_forms import closed_forms, log_corollary4
from ..query.format import COROLLARY4, KL_CEILING
from ..query.lookup import look_up
from ..query.problem import Method, Problem, checked_problem
from ..query.table import Table, resolve_table
from ..query.theorem5 import Tabulated
from ..query.types import Ends, Floats, Real, Side
from .certificate import Certificate
from .certify import certificate_of, check_draws, end_problems
from .mixture.method import Mixture, is_outside

# Machines differ in the last bits of a logarithm. Larger differences are not looked into.
_LAST_BITS = 1e-9
_CLOSED_FORM_BITS = 2.0**-44  # likewise for ln T outside the table; less than its pad
_COPIED = ("divergence_used", "source", "table_name", "table_version", "table_digest")
_SINCE_VERSION_1 = ("method", "details", "expect", "draws", "draws_delta", "trivial")


class WithoutCeiling(Table):
    """A table as certificates before version 2 read it: outside it, kl could take dstar's bound."""

    def _lookup_one(self, divergence: str, m: int, N: int) -> tuple[float, int]:
        values, sources = self._lookup_many(divergence, np.array([m], float), np.array([N], float))
        return float(values[0]), int(sources[0])

    def _lookup_many(
        self, divergence: str, m: Floats, N: Floats
    ) -> tuple[Floats, NDArray[np.uint8]]:
        values, sources = super()._lookup_many(divergence, m, N)
        rows = sources == KL_CEILING
        by_dstar, its_sources = closed_forms("dstar", m[rows], N[rows])
        inductive = log_corollary4(m[rows])
        values[rows] = np.minimum(by_dstar, inductive)
        sources[rows] = np.where(inductive < by_dstar, COROLLARY4, its_sources)
        return values, sources


def recheck(saved: Record, table: Table | None) -> str:
    """Raise unless the saved bounds follow from the saved inputs. Gives what is taken on trust."""
    return trusted(recheck_gibbs(saved, table))


def trusted(certificate: Certificate) -> str:
    if certificate.table_digest is None:
        return "" if certificate.log_complexity is None else "ln T is taken as supplied."
    warning = certificate._table_caveat()
    return warning and f"Its table{warning} is taken as given."


def recheck_gibbs(saved: Record, table: Table | None) -> Certificate:
    """The certificate that the saved inputs give, if the saved one follows from them."""
    saved.kind(["gibbs"])
    claims = {key: saved.numbers(key) for key in ("bound", "lower", "upper")}
    side: Ends = saved.choice("side", ENDS)
    # A small file can hold shapes that broadcast to a huge one, so compare them before all else.
    numbers = {key: saved.numbers(key, 0, math.inf) for key in ("kl", "m", "N")}
    numbers |= {key: saved.numbers(key) for key in ("risk", "delta")}
    if _has(saved, "draws"):
        numbers["draws"] = saved.numbers("draws", 1, math.inf)
    if saved["table_digest"] is None and saved["log_complexity"] is not None:
        numbers["log_complexity"] = saved.numbers("log_complexity", 0, math.inf)
    # JSON drops the axes that follow an empty one, so empty inputs have no shapes to compare.
    empty = not all(map(np.size, numbers.values()))
    if empty:
        numbers = {key: np.empty(0) if np.ndim(x) else x for key, x in numbers.items()}
        claims = {key: np.ravel(x) for key, x in claims.items()}
    shape = arguments.common_shape(**numbers)
    for key, claim in claims.items():
        if np.shape(claim) != shape:
            raise saved.malformed(key, f"of shape {shape}, as its inputs are")

    method, problem = _posed(saved, numbers, "lower" if side == "lower" else "upper", table)
    draws = check_draws(numbers.get("draws"), problem)
    fresh = certificate_of(method, problem, side, draws)
    if empty:  # it claims nothing
        return fresh
    _compare_origin(saved, fresh)
    asked = end_problems(method, problem, side, draws)
    ends: dict[str, Side] = {"bound": problem.side, "lower": "lower", "upper": "upper"}
    for key, end in ends.items():
        claim, bound = np.asarray(claims[key]), np.asarray(getattr(fresh, end))
        inside = claim < bound if end == "upper" else claim > bound
        for index in map(tuple, np.argwhere(inside)):
            close = end in asked and abs(claim[index] - bound[index]) <= _LAST_BITS
            if not (close and _confirms(method, _entry(asked[end], shape, index), claim[index])):
                raise saved.does_not_follow(key, claim[index], bound[index])
    if saved.version:
        claimed = dataclasses.replace(fresh, bound=claims["bound"])
        for key in _SINCE_VERSION_1:
            saved.require(key, getattr(claimed, key))
    return fresh


def follows(claim: float, method: Method, problem: Problem) -> bool:
    """Whether `claim` is valid for a problem of scalars, as another machine may have rounded it."""
    bound = float(method.bound(problem))
    inside_by = bound - claim if problem.side == "upper" else claim - bound
    return inside_by <= 0 or (inside_by <= _LAST_BITS and _confirms(method, problem, claim))


def _has(saved: Record, key: str) -> bool:
    """Of a field that version 1 added. Ignoring one in an older record could change its meaning."""
    if not saved.version and key in saved:
        raise saved.fault(key, "needs a schema_version")
    return bool(saved.version) and saved[key] is not None


def _posed(
    saved: Record, numbers: dict[str, Real], end: Side, table: Table | None
) -> tuple[Method, Problem]:
    if saved["divergence"] == "custom":
        raise ValueError("a certificate for your own divergence cannot be checked from a file")
    if saved["table_digest"] is None:
        table = None
    elif saved["table_digest"] != (table := resolve_table(table)).digest:
        raise ValueError(
            f"the certificate names the table with digest {saved['table_digest']!s:.80}, but this "
            f"one has {table.digest}; give that table with --table"
        )
    elif saved.version < 2:
        table = WithoutCeiling(table._content, table.digest)
    problem = checked_problem(
        risk=numbers["risk"],
        kl=numbers["kl"],
        m=numbers["m"],
        N=numbers["N"],
        delta=numbers["delta"],
        side=end,
        on=saved.choice("on", arguments.PARTS),
        log_complexity=numbers.get("log_complexity"),
        table=table,
        expect=saved.numbers("expect", 0, math.inf) if _has(saved, "expect") else None,
    )
    return method_for(saved.choice("divergence", METHODS), problem), problem


def _compare_origin(saved: Record, fresh: Certificate) -> None:
    for key in _COPIED:
        saved.require(key, getattr(fresh, key))
    if not saved.version and fresh.method != Certificate.method:
        raise saved.fault("divergence", "needs a schema_version")
    if fresh.log_complexity is None:
        return saved.require("log_complexity", None)
    log_T = saved.numbers("log_complexity", 0, math.inf)
    if np.shape(log_T) != np.shape(fresh.log_complexity):
        raise saved.malformed("log_complexity", f"of shape {np.shape(fresh.log_complexity)}")
    if not np.allclose(log_T, fresh.log_complexity, 0, _CLOSED_FORM_BITS):
        raise saved.fault("log_complexity", "is not the one that the table gives")


def _entry(problem: Problem, shape: tuple[int, ...], index: tuple[int, ...]) -> Problem:
    def pick(value: Real) -> float:
        return float(np.broadcast_to(value, shape)[index])

    return problem._replace(
        risk=pick(problem.risk),
        kl=pick(problem.kl),
        delta=pick(problem.delta),
        m=int(pick(problem.m)),
        N=int(pick(problem.N)),
        log_complexity=None if problem.log_complexity is None else pick(problem.log_complexity),
    )


def _confirms(method: Method, problem: Problem, claim: float) -> bool:
    """Whether a claim just inside the bound, from another machine, is surely valid too."""
    if isinstance(method, Tabulated):
        return _past_the_root(method.at(problem.m, problem.N).divergences, problem, claim)
    return isinstance(method, Mixture) and is_outside(problem, claim)


def _past_the_root(divergences: Sequence[str], problem: Problem, claim: float) -> bool:
    """Whether `claim` is at or past the true root for some divergence, decided in 60 digits."""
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
        share = Decimal(float(problem.delta)) / len(divergences)
        for divergence in divergences:
            log_T = problem.log_complexity
            if log_T is None:
                log_T = look_up(resolve_table(problem.table), divergence, m, N).log_complexity
            spent = m * _kl(q, p) + (u * _kl(r, p) if divergence == "dstar" else 0)
            allowed = Decimal(float(problem.kl)) + Decimal(float(log_T)) - share.ln()
            if spent >= allowed + Decimal("1e-35"):
                return True
    return False


def _kl(q: Fraction, p: Fraction) -> Decimal:
    def number(x: Fraction) -> Decimal:
        return Decimal(x.numerator) / x.denominator

    pairs = ((q, p), (1 - q, 1 - p))
    return sum((number(a) * number(a / b).ln() for a, b in pairs if a), Decimal(0))
