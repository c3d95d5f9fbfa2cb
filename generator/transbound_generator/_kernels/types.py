"""The types of the public functions' arguments."""

from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias

from numpy.typing import ArrayLike

from transbound_tables.query.types import Array, Floats

Counts: TypeAlias = Array | Sequence[float] | Sequence[Sequence[float]]

ConvexFunction: TypeAlias = Callable[[Floats, Floats], ArrayLike]
InductiveDivergence: TypeAlias = (
    Literal["kl", "quadratic", "variation", "triangular"] | ConvexFunction
)
Divergence: TypeAlias = Literal["dstar"] | InductiveDivergence
