"""A rate on the whole pool, bounded from the counts in its strata. See docs/proofs/strata.md."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from fractions import Fraction
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..certificates.schema import Json, Record
from ..query import arguments
from ..query.types import Flags, Floats, Integers, Side
from .claims import one_number, to_float
from .exact.bound import LARGEST_EXACT_POOL, count_bound
from .strata import MOST_STRATA, Strata
from .stratified_search import most_unseen

# A bound is issued this much wider than it is checked, so that every platform accepts it.
_SPARE = 2.0**-14


def stratified_bound(
    counts: ArrayLike, *, m: ArrayLike, N: ArrayLike, delta: float = 0.05, side: Side = "upper"
) -> float:
    """Bound a rate on the whole pool from a stratified sample, with probability 1 - delta or more.

    Each stratum's rows must be drawn uniformly, independently of the other strata, and in a number
    fixed before any label is seen. With one stratum this is `error_bound`.

    Parameters
    ----------
    counts : array_like
        For each stratum, how many labelled rows have the property: an error, say, or a class.
    m, N : array_like
        For each stratum, its labelled rows and all its rows.
        A stratum with no label counts at its worst. At most 10,000 strata, and 1e12 rows in all.
    delta : float
        The probability that the bound fails. For an interval, ask for both sides at delta / 2.
    side : {"upper", "lower"}
        Which end to give.

    Returns
    -------
    float
        A share of all the rows, rounded outward.

    See Also
    --------
    Sample.stratified : Draws such a sample, for `certify_classifier` and `certify_rate`.
    plan_strata : How many labels reach a target.

    Examples
    --------
    >>> import transbound_tables as tt
    >>> round(tt.stratified_bound([9, 2], m=[50, 200], N=[1_000, 49_000]), 4)
    0.0351
    """
    arguments.check_choice("side", side, arguments.SIDES)
    seen, labelled, sizes = check_columns(counts=counts, m=m, N=N)
    arguments.refuse_where("m", labelled, labelled > sizes, "at most N")
    arguments.refuse_where("counts", seen, seen > labelled, "at most m")
    level = one_number("delta", arguments.check_delta(delta))
    found = StrataCounts(sizes=sizes, drawn=labelled, fewest=seen, most=seen)
    return to_float(found.bound(level, side), side)


@dataclass(frozen=True, kw_only=True, eq=False)
class StrataCounts:
    """Of the rows drawn from each stratum, between `fewest` and `most` have the property."""

    method: ClassVar[str] = "strata"
    sizes: Integers
    drawn: Integers
    fewest: Integers
    most: Integers
    spare: float = field(default=_SPARE, repr=False)

    @classmethod
    def of(cls, strata: Strata, surely: Flags, maybe: Flags) -> StrataCounts:
        """The flags follow the sample's rows."""
        fewest, most = strata.count(surely), strata.count(surely | maybe)
        return cls(sizes=strata.sizes, drawn=strata.drawn, fewest=fewest, most=most)

    @property
    def N(self) -> int:
        return int(self.sizes.sum())

    @property
    def m(self) -> int:
        return int(self.drawn.sum())

    @property
    def unsure(self) -> int:
        return int((self.most - self.fewest).sum())

    @property
    def description(self) -> str:
        if len(self.sizes) == 1:
            return "the exact hypergeometric bound"
        return f"the stratified bound, over {len(self.sizes):,} strata"

    def bound(self, delta: float, side: Side) -> Fraction:
        if side == "upper":
            return Fraction(self._most_in_pool(self.most, delta), self.N)
        return 1 - Fraction(self._most_in_pool(self.drawn - self.fewest, delta), self.N)

    def _most_in_pool(self, seen: Integers, delta: float) -> int:
        sampled = (self.drawn > 0) & (self.drawn < self.sizes)
        certain = seen + self.sizes - self.drawn
        if not delta or not sampled.any():
            return int(certain.sum())
        x, n, N = (column[sampled].astype(float) for column in (seen, self.drawn, self.sizes))
        if len(x) == 1:
            found = int(count_bound(x[0], n[0], N[0], delta, "upper", False))
        else:
            with np.errstate(all="ignore"):
                found = int(x.sum()) + most_unseen(x, n, N - n, delta, self.spare)
        return int(certain[~sampled].sum()) + found

    def estimate(self) -> float:
        rates = np.where(
            self.drawn > 0, (self.fewest + self.most) / np.maximum(2 * self.drawn, 1), 0.5
        )
        return math.fsum(self.sizes * rates) / self.N

    def to_dict(self) -> dict[str, Json]:
        return {"method": self.method, **self.columns()}

    def columns(self) -> dict[str, Json]:
        return {name: getattr(self, name).tolist() for name in ("sizes", "drawn", "fewest", "most")}

    @classmethod
    def read(cls, record: Record) -> StrataCounts:
        columns: dict[str, Integers] = {}
        limit: Floats | int = LARGEST_EXACT_POOL
        for name in ("sizes", "drawn", "most", "fewest"):  # each is at most the one before
            record.items(name, MOST_STRATA)
            column = np.asarray(record.numbers(name, 0, LARGEST_EXACT_POOL))
            if column.shape != (np.shape(limit) or (column.size,)) or (column % 1).any():
                raise record.malformed(name, "a whole number for each stratum")
            if (column > limit).any():
                raise record.malformed(name, f"at most {list(columns)[-1]} in each stratum")
            columns[name], limit = column.astype(np.int64), column
        if not 1 <= columns["sizes"].sum() <= LARGEST_EXACT_POOL:
            raise record.malformed("sizes", "from 1 to 1e12 in all")
        return cls(**columns, spare=0.0)


def check_columns(**given: ArrayLike) -> list[Integers]:
    """Whole numbers with an entry for each stratum. The last holds the strata's sizes."""
    arguments.refuse_misaligned(**given)
    columns, whole = {}, "whole numbers from 0 to 1e12"
    for name, value in given.items():
        column = np.asarray(arguments.check_range(name, value, 0, LARGEST_EXACT_POOL, whole))
        arguments.refuse_where(name, column, column % 1 != 0, whole, ". Pass counts, not rates")
        columns[name] = np.atleast_1d(column).astype(np.int64)
    # No broadcasting: one number could as well be the total, as m and N are elsewhere.
    shapes = {column.shape for column in columns.values()}
    if len(shapes) > 1 or len(shape := shapes.pop()) > 1 or not 1 <= shape[0] <= MOST_STRATA:
        listed = ", ".join(f"{name} {column.shape}" for name, column in columns.items())
        raise ValueError(f"give one entry for each of 1 to {MOST_STRATA:,} strata; got {listed}")
    found = list(columns.values())
    if not 1 <= found[-1].sum() <= LARGEST_EXACT_POOL:
        raise ValueError(f"the strata must hold 1 to 1e12 rows in all; got {found[-1].sum()}")
    return found
