"""A bound together with everything needed to quote it and to check it again."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Generic, cast

import numpy as np

from ..certificates.base import BaseCertificate
from ..certificates.citation import caveat
from ..certificates.document import Block, Listing, one_line
from ..certificates.printing import (
    RELATION,
    confidence,
    format_ends,
    format_outwards,
    format_rounded,
)
from ..certificates.schema import SCHEMA_VERSION, Json, json_ready
from ..query import arguments
from ..query.inversion import kl_inverse
from ..query.problem import Guess, Problem
from ..query.rounding import UP
from ..query.types import Array, Ends, Flags, Integers, Part, Real, Side, Value
from .certain import half, is_trivial

FIXED_PRIOR = (
    "the prior and its voters depend neither on their labels nor on which examples they are"
)
_CITATIONS = {
    "theorem5": "Theorem 5 of Bégin et al., 2014",
    "mixture": "the mixture bound of transbound-tables",
}
_PICKING = ("auto", "best")
_QUOTED_DIGITS = 6


@dataclasses.dataclass(frozen=True)
class Certificate(BaseCertificate, Generic[Value]):
    """What `certify` returns. `str()` gives one sentence to quote, per entry for arrays.

    For arrays, `to_markdown()`, `to_latex()` and a notebook show a table.

    Attributes
    ----------
    bound
        The end that `side` names; the upper one for "both".
    lower, upper
        Both ends. They hold together, with probability at least 1 - delta. Where an end would
        cost a share of delta ("mixture", or `draws`) and `side` does not ask for it, it is the one
        that is certain.
    risk, kl, m, N, delta, divergence, side, on, expect, draws
        The inputs. A callable divergence is recorded as "custom".
    divergence_used, log_complexity, source
        The divergence behind `bound` ("auto" and "best" pick one), its ln T, and that one's source.
    table_name, table_version, table_digest
        The table's identity, or None if no table was used.
    method, details
        The theorem behind the bound, and what it records of its own, such as its ladder.
    draws_delta
        The part of delta that was spent on `draws`.
    trivial
        Whether `bound` says no more than is certain from the labelled risk, or with `draws`, from
        their bound on it.
    kind, schema_version
        What `transbound check` reads it as.
    """

    bound: Value
    lower: Value
    upper: Value
    risk: Real
    kl: Real
    m: int | Integers
    N: int | Integers
    delta: Real
    divergence: str
    side: Ends
    on: Part
    divergence_used: str | Array
    log_complexity: Real | None
    source: str | Array
    table_name: str | None
    table_version: str | None
    table_digest: str | None
    method: str = "theorem5"
    details: Mapping[str, str | int] = dataclasses.field(default_factory=dict, hash=False)
    expect: Guess | None = None
    draws: int | Integers | None = None
    draws_delta: Real | None = None
    trivial: bool | Flags = False  # always worked out from the other fields
    kind: str = "gibbs"
    schema_version: int = SCHEMA_VERSION

    def __post_init__(self) -> None:
        m, N = cast(Real, self.m), cast(Real, self.N)
        risk = self.risk
        if self.draws is not None:  # what is certain starts from their bound, not from their mean
            draws, delta = np.asarray(self.draws, float), np.asarray(self.delta, float)
            risk = risk_from_draws(risk, draws, draws_share(delta, self.side), self.end)
        vars(self)["trivial"] = is_trivial(self.bound, risk, m, N, self.end, self.on)

    @property
    def end(self) -> Side:
        """Which end `bound` is."""
        return "lower" if self.side == "lower" else "upper"

    @property
    def conditions(self) -> tuple[str, ...]:
        """What must be true for the bounds to hold, and no code can see."""
        sizes = ("m", "N") if np.ndim(self.m) or np.ndim(self.N) else (self.m, self.N)
        return (uniform_subset(*sizes), FIXED_PRIOR, *self._further_conditions())

    def _further_conditions(self) -> Iterator[str]:
        if self.expect is not None:
            risk, kl = self.expect
            yield f"the guess of risk {risk!r} and KL {kl!r} was fixed before the sample was drawn"
        if self.draws is not None:
            count = "" if np.ndim(self.draws) else f" {self.draws}"
            yield (
                f"the{count} voters were drawn independently from the final posterior, in a "
                "number fixed in advance, and each was scored on all the labelled examples"
            )

    def to_dict(self) -> dict[str, Json]:
        """The fields, for `json.dump` and `transbound check`. Infinity becomes "inf"."""
        return {key: json_ready(value) for key, value in vars(self).items()}

    def __str__(self) -> str:
        if np.ndim(self.bound):
            return "\n".join(map(str, self._entries()))
        conditions = ", and that ".join(self.conditions)
        return f"{self._claim(_QUOTED_DIGITS)}, provided that {conditions} ({self._evidence()})."

    def _findings(self, digits: int) -> list[Block]:
        if not np.ndim(self.bound):
            return [f"{self._claim(digits)} ({self._evidence()})."]
        part = "all N" if self.on == "full" else "the N - m unlabelled"
        shown = ("risk", "kl", "m", "N", "delta", *["draws"] * (self.draws is not None))
        rows = [
            (*(f"{getattr(one, key):.15g}" for key in shown), *one._pick(), one._ends(digits))
            for one in self._entries()
        ]
        picked = ["divergence"] * (self.divergence in _PICKING)
        claim = (
            f"Each row on its own bounds the Gibbs risk on {part} examples, with probability at "
            f"least 1 - delta ({_CITATIONS[self.method]}, divergence {self.divergence}"
            f"{self._table()})."
        )
        return [claim, Listing((*shown, *picked, f"Gibbs risk {RELATION[self.side]}"), rows)]

    def _pick(self) -> list[str]:
        """The divergence that was used, if `divergence` does not say it."""
        return [str(self.divergence_used)] * (self.divergence in _PICKING)

    def _format_bound(self, spec: str) -> str:
        bounds = np.ravel(self.bound).tolist()
        return ", ".join(format_outwards(x, spec, up=self.end == "upper") for x in bounds)

    def _ends(self, digits: int) -> str:
        return format_ends(float(self.lower), float(self.upper), self.side, digits)

    def _claim(self, digits: int) -> str:
        part = f"all {self.N}" if self.on == "full" else f"the {self.N - self.m} unlabelled"
        return (
            f"With probability at least {confidence(float(self.delta))}, the Gibbs risk on {part} "
            f"examples is {RELATION[self.side]} {self._ends(digits)}"
        )

    def _evidence(self) -> str:
        risk = f"labelled risk {self.risk!r}"
        if self.draws is not None:
            risk += f" as a mean of {self.draws} draws, which spend {self.draws_delta!r} of delta"
        return self._cited(f"{risk}, KL {self.kl!r}")

    def _cited(self, inputs: str) -> str:
        """The theorem, with these `inputs` and its own."""
        if self.log_complexity is None:
            own = f"ladder version {self.details['ladder']}"
        else:
            used = ", here ".join([self.divergence, *self._pick()])
            log_T = format_rounded(float(self.log_complexity), up=True)
            source = "as supplied" if self.table_digest is None else self.source
            own = f"divergence {used} and ln T at most {log_T}, {source}"
        return f"{_CITATIONS[self.method]}, with {inputs}, {own}{self._table()}"

    def _table(self) -> str:
        if self.table_digest is None:
            return ""
        name = f"{self.table_name} {self.table_version}{self._table_caveat()}"
        return one_line(f"; table {name}, SHA-256 {self.table_digest}")

    def _table_caveat(self) -> str:
        return caveat(str(self.table_name), str(self.table_version), str(self.table_digest))

    def _problem(self) -> Problem:
        return Problem(
            risk=self.risk,
            kl=self.kl,
            m=cast(Real, self.m),
            N=cast(Real, self.N),
            delta=self.delta,
            side=self.end,
            on=self.on,
            expect=self.expect,
        )

    def _entries(self) -> Iterator[Certificate]:
        shape = np.shape(self.bound)
        arrays = {key: value for key, value in vars(self).items() if isinstance(value, np.ndarray)}
        for index in np.ndindex(shape):
            entries = {key: np.broadcast_to(x, shape)[index].item() for key, x in arrays.items()}
            yield dataclasses.replace(self, **entries)


def uniform_subset(m: object, N: object) -> str:
    return (
        f"the {m} labelled examples are a uniform random subset of the {N}, "
        "of a size fixed in advance"
    )


def risk_from_draws(mean: Real, draws: Real, delta: Real, side: Side) -> Real:
    """The Chernoff-Hoeffding bound for a mean of independent numbers in [0, 1], on one side."""
    epsilon = arguments.broadcast_map(lambda n, d: -np.log(d) / n * UP, draws=draws, delta=delta)
    return kl_inverse(mean, epsilon, side=side)


def draws_share(delta: Real, side: Ends) -> Real:
    """What the draws spend on each end."""
    return half(half(delta)) if side == "both" else half(delta)
