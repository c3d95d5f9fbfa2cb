"""Labelled values as evidence for the betting bound: their range, their order, what is certain."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import ClassVar

import numpy as np

from ..certificates.schema import Json, Record
from ..query.types import Array, Floats, Integers, Side
from . import betting
from .claims import to_float
from .design import Design, digest_of
from .draws import GUESS_UNIT, Draws
from .sampling import draw_sample

LARGEST_VALUE = 1e15
LEAST_RANGE = 1e-100

_RULES = {False: "budget-1", True: "anytime-1"}


@dataclass(frozen=True, kw_only=True, eq=False)
class Bets:
    """Evidence for the mean of the values, with `between` mapped to [0, 1]."""

    method: ClassVar[str] = "betting"
    draws: Draws
    values: Floats  # in the order of the bets; NaN counts as the worst for each end
    between: tuple[float, float]
    whole: bool = False  # every value in the pool is a whole number
    anytime: bool = False
    guess_came_first: bool = False  # the user says that it was saved before any label

    def __post_init__(self) -> None:
        if len(self.values) > betting.MOST_BETS:
            raise ValueError(f"the betting bound takes at most 1e6 labels; got {len(self.values)}")

    @classmethod
    def of_uniform(
        cls,
        rows: Integers,
        draws: Draws,
        values: Floats,
        between: tuple[float, float],
        *,
        whole: bool,
    ) -> Bets:
        """For a uniform sample of a fixed size, in any order: we shuffle it (Lemma B6)."""
        return cls(draws=draws, values=values, between=between, whole=whole)._shuffled(
            np.sort(rows)
        )

    def _shuffled(self, key: Array) -> Bets:
        """For a budget of m, in an order that a hash of these whole numbers gives."""
        if not self.m:
            return self
        seed = int(digest_of(np.array([self.N]), key)[:13], 16)
        order = draw_sample(self.m, self.m, seed=seed)
        return replace(
            self, draws=self.draws.in_order(order), values=self.values[order], anytime=False
        )

    @cached_property
    def _guess_echoes(self) -> bool:
        """Whether each guess drawn follows from its value, and never falls as that rises."""
        if not self.draws.guess_total or self.draws.weighted or self.guess_came_first:
            return False
        order = np.argsort(self.values)[: self.m - self.unsure]
        rises, higher = np.diff(self.draws.guesses[order]), np.diff(self.values[order]) > 0
        return bool(np.where(higher, rises >= 0, rises == 0).all())

    @cached_property
    def _readings(self) -> list[Bets]:
        """The widest counts, against two slips that no test rules out (Lemma B10)."""
        found = [self]
        if self._guess_echoes:  # the labels may have been pasted into the guess
            found.append(replace(self, draws=Draws.plain(self.N, self.m)))
        if self.anytime:  # the values may not be in the order drawn
            found.append(found[-1]._shuffled(np.rint(self._scaled(0.5) * GUESS_UNIT)))
        return found

    @property
    def N(self) -> int:
        return self.draws.N

    @property
    def m(self) -> int:
        return len(self.values)

    @property
    def unsure(self) -> int:
        return int(np.isnan(self.values).sum())

    @property
    def description(self) -> str:
        guess = ", helped by a guess for every row" if self.draws.guess_total else ""
        if self._guess_echoes:
            guess = (
                ". The guess may not narrow it, since it follows every value drawn, as it would if "
                "the labels had been copied into it. If it was saved before any label, say so by "
                "guess_came_first=True (--guess-came-first)"
            )
        return f"the betting bound (rule {_RULES[self.anytime]}){guess}"

    def bound(self, delta: float, side: Side) -> Fraction:
        """Both ends are found as upper ones: the lower is 1 less the upper end for 1 - y."""
        fewest, most = self._certain
        found = most if side == "upper" else 1 - fewest
        if delta and 0 < self.m < self.N:
            top = to_float(found, "upper")
            with np.errstate(under="ignore", over="ignore"):
                widest = max(reading._bet(delta, side, top) for reading in self._readings)
            found = min(found, Fraction(widest))
        if self.whole:
            steps = self.N * int(self.between[1] - self.between[0])
            found = Fraction(math.floor(found * steps), steps)
        return max(found, fewest) if side == "upper" else min(1 - found, most)

    def _bet(self, delta: float, side: Side, top: float) -> float:
        z = betting.estimates(self.draws, self._scaled(1.0 if side == "upper" else 0.0), side)
        if self.anytime:
            return betting.anytime_bound(z, delta, top)
        return betting.budget_bound(z, self.draws, delta, top)

    def _scaled(self, if_skipped: float) -> Floats:
        low, high = self.between
        return np.nan_to_num((self.values - low) / (high - low), nan=if_skipped)

    @cached_property
    def _certain(self) -> tuple[Fraction, Fraction]:
        low, high = map(Fraction, self.between)
        known = self.values[~np.isnan(self.values)]
        distinct, counts = (part.tolist() for part in np.unique(known, return_counts=True))
        total = sum(Fraction(value) * n for value, n in zip(distinct, counts, strict=True))
        fewest = (total - low * len(known)) / (high - low) / self.N
        return fewest, fewest + Fraction(self.N - len(known), self.N)

    def estimate(self) -> float:
        """For a uniform sample, its mean, corrected by how far its guesses are from the pool's."""
        if not self.m:
            return 0.5
        with np.errstate(under="ignore"):
            draws, y = self.draws, self._scaled(0.5)
            if draws.weighted:
                z = betting.estimates(draws, y, "upper")
                precision = 1 / (z.left * z.left)
                padded = math.fsum(z.value * precision) / math.fsum(precision)
                return round(padded, 8)  # so that no error at all is 0
            slope = 0.0 if self._guess_echoes else float(betting.slopes(draws, y)[-1])
        excess = (int(draws.guesses.sum()) / self.m - draws.guess_total / self.N) / GUESS_UNIT
        return math.fsum(y) / self.m - slope * excess

    def to_dict(self) -> dict[str, Json]:
        return {
            "method": self.method,
            "rule": _RULES[self.anytime],
            "N": self.N,
            "guess_came_first": self.guess_came_first,
            "values": [None if math.isnan(value) else value for value in self.values.tolist()],
            "draws": self.draws.to_dict(),
        }

    @classmethod
    def read(
        cls, record: Record, design: Design, between: tuple[float, float], *, whole: bool
    ) -> Bets:
        N = record.count("N", least=1)
        saved = record.items("values", min(N, betting.MOST_BETS))
        known = Record({"values": [value for value in saved if value is not None]})
        numbers = np.asarray(known.numbers("values", *between))
        if numbers.ndim != 1 or (whole and (numbers % 1).any()):
            raise record.malformed("values", f"a list of {'whole ' * whole}numbers")
        plain = record["draws"] is None
        m = len(saved)
        draws = Draws.plain(N, m) if plain else Draws.read(record.record("draws"), N, m)
        if draws.weighted != (design.name == "guided"):
            raise record.fault("draws", "must have weights if its design is guided, and else none")
        if design.name != "uniform" or design.seed is None:
            record.require("rule", _RULES[False])
        return cls(
            draws=draws,
            values=np.array(saved, float),
            between=between,
            whole=whole,
            guess_came_first=record.flag("guess_came_first"),
            anytime=record.choice("rule", _RULES.values()) == _RULES[True],
        )
