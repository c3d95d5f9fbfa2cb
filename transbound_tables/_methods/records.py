"""What a method tells certificates and planning, beyond its bound."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple, Protocol

from .._numerics.types import Array, Floats, Integers, Real


class Origin(NamedTuple):
    """Fields of a `Certificate`. `details` is the method's own, and must survive JSON unchanged."""

    divergence_used: str | Array
    source: str | Array
    log_complexity: Real | None = None
    table_name: str | None = None
    table_version: str | None = None
    table_digest: str | None = None
    details: Mapping[str, str | int] = MappingProxyType({})


class Search(Protocol):
    """For one problem of scalars, with m left open."""

    def breaks(self) -> Integers:
        """Sorted values of m to try one by one. They include the least and the largest."""

    def optimistic(self, first: Integers, last: Integers) -> Floats:
        """At least as tight as the bound anywhere in each range, which holds no break."""
