"""The certificate that the questions about a fixed model share: claims that hold together."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import ClassVar, NamedTuple

from .._version import __version__
from ..certificates.base import BaseCertificate
from ..certificates.schema import SCHEMA_VERSION, Json, Record
from ..query.arguments import check_delta, check_range
from ..query.types import Real, Side
from .design import Design

LEAST_DELTA = 1e-100
_MOST_NOTES = 100


class Claim(NamedTuple):
    """A quantity is between `lower` and `upper`. The estimate carries no guarantee."""

    name: str
    lower: float
    upper: float
    estimate: float


class Plan(NamedTuple):
    """How many labels to draw. `print` shows what they achieve.

    Attributes
    ----------
    labels : int or None
        None if no number reaches the target.
    exact : bool
        If false, the plan rests on an approximation. The certificate never does.
    statement : str
        The plan in words.
    """

    labels: int | None
    exact: bool
    statement: str

    def __str__(self) -> str:
        return self.statement


@dataclass(frozen=True, kw_only=True, repr=False)
class Claims(BaseCertificate):
    """A subclass for each question holds its inputs, and computes its claims from them."""

    question: ClassVar[str]
    design: Design
    delta: float

    @cached_property
    def claims(self) -> tuple[Claim, ...]:
        """With probability at least 1 - delta, all of them are true."""
        return tuple(self._claims())

    def __post_init__(self) -> None:
        _ = self.claims  # so that the call that asks for them is the one that fails or waits

    @abstractmethod
    def _claims(self) -> Sequence[Claim]: ...

    @abstractmethod
    def _inputs(self) -> dict[str, Json]:
        """What `_read` needs, beside the design and delta."""

    @classmethod
    @abstractmethod
    def _read(cls, record: Record, design: Design, delta: float) -> Claims:
        """From saved inputs, which it checks against each other and the design."""

    def to_dict(self) -> dict[str, Json]:
        """The fields, for `json.dump` and `check`."""
        return {
            "kind": "claims",
            "schema_version": SCHEMA_VERSION,
            "question": self.question,
            "claims": [claim._asdict() for claim in self.claims],
            "delta": self.delta,
            "conditions": list(self.conditions),
            "design": self.design.to_dict(),
            "software_version": __version__,
            **self._inputs(),
        }

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._findings(4)[0]}>"


def reread(record: Record, questions: Mapping[str, type[Claims]]) -> Claims:
    """Compute the claims again. Raise unless the saved ones are the same or weaker."""
    question = questions[record.choice("question", questions)]
    delta = record.number("delta", LEAST_DELTA, math.nextafter(1, 0))
    found = question._read(record, Design.read(record.record("design")), delta)
    saved_claims = record.records("claims", len(found.claims))
    if len(saved_claims) < len(found.claims):
        raise record.malformed("claims", f"a list of {len(found.claims)} entries")
    for saved, claim in zip(saved_claims, found.claims, strict=True):
        saved.require("name", claim.name)
        if (lower := saved.number("lower", -math.inf, math.inf)) > claim.lower:
            raise saved.does_not_follow("lower", lower, claim.lower)
        if (upper := saved.number("upper", -math.inf, math.inf)) < claim.upper:
            raise saved.does_not_follow("upper", upper, claim.upper)
        # An estimate is kept between the ends, and the saved ends may be wider.
        if (
            min(max(saved.number("estimate", lower, upper), claim.lower), claim.upper)
            != claim.estimate
        ):
            raise saved.fault("estimate", f"should be {claim.estimate!r}")
    record.require("conditions", found.conditions)
    if not isinstance(record["software_version"], str):
        raise record.malformed("software_version", "text")
    return found


def rounded_claim(name: str, lower: Fraction, upper: Fraction, estimate: float) -> Claim:
    low, high = to_float(lower, "lower"), to_float(upper, "upper")
    return Claim(name, lower=low, upper=high, estimate=min(max(float(estimate), low), high))


def read_notes(record: Record) -> tuple[str, ...]:
    notes = record.items("notes", _MOST_NOTES)
    if not all(isinstance(note, str) for note in notes):
        raise record.malformed("notes", "a list of sentences")
    return tuple(map(str, notes))


def one_number(name: str, checked: Real) -> float:
    if not isinstance(checked, float):
        raise TypeError(f"{name} must be one number; got shape {checked.shape}")
    return checked


def check_number(name: str, value: object, low: float, high: float) -> float:
    return one_number(name, check_range(name, value, low, high, f"from {low:g} to {high:g}"))


def check_one_delta(delta: object) -> float:
    checked = one_number("delta", check_delta(delta))
    if checked < LEAST_DELTA:
        raise ValueError(f"delta must be at least {LEAST_DELTA:g}; got {checked}")
    return checked


def to_float(value: Fraction, side: Side) -> float:
    """The nearest float on the safe side."""
    nearest = float(value)
    if side == "upper":
        return math.nextafter(nearest, math.inf) if nearest < value else nearest
    return math.nextafter(nearest, -math.inf) if nearest > value else nearest


def share_of(delta: float, share: Fraction) -> float:
    return to_float(Fraction(delta) * share, "lower")
