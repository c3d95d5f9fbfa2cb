"""What the labels say of one mean in [0, 1], in a form that a certificate can store."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from fractions import Fraction
from typing import ClassVar, Protocol

from ..certificates.schema import Json, Record
from ..query.types import Side
from .exact.bound import LARGEST_EXACT_POOL, count_bound


class Evidence(Protocol):
    method: ClassVar[str]  # names the rule for ever

    @property
    def N(self) -> int: ...

    @property
    def m(self) -> int: ...

    @property
    def unsure(self) -> int:
        """How many of the m labels were skipped, or are in doubt."""

    @property
    def description(self) -> str:
        """Completes "The method is ..."."""

    def bound(self, delta: float, side: Side) -> Fraction:
        """An end that fails with chance at most delta. For a delta of 0 it is certain."""

    def estimate(self) -> float: ...

    def to_dict(self) -> dict[str, Json]:
        """With its `method`. The class's `read` takes it back."""


@dataclass(frozen=True, kw_only=True)
class ExactCounts:
    """Of a uniform sample of m rows from N, between `fewest` and `most` have the property."""

    method: ClassVar[str] = "exact"
    N: int
    m: int
    fewest: int
    most: int
    anytime: bool = False

    @property
    def unsure(self) -> int:
        return self.most - self.fewest

    @property
    def description(self) -> str:
        return "the anytime bound on a count" if self.anytime else "the exact hypergeometric bound"

    def bound(self, delta: float, side: Side) -> Fraction:
        seen = self.most if side == "upper" else self.fewest
        return Fraction(int(count_bound(seen, self.m, self.N, delta, side, self.anytime)), self.N)

    def estimate(self) -> float:
        return (self.fewest + self.most) / (2 * self.m) if self.m else 0.5

    def to_dict(self) -> dict[str, Json]:
        return {"method": self.method, **asdict(self)}

    @classmethod
    def read(cls, record: Record) -> ExactCounts:
        N = record.count("N", least=1, most=LARGEST_EXACT_POOL)
        m = record.count("m", most=N)
        most = record.count("most", most=m)
        fewest = record.count("fewest", most=most)
        return cls(N=N, m=m, fewest=fewest, most=most, anytime=record.flag("anytime"))
