"""What a tabulated divergence supplies."""

from collections.abc import Callable
from typing import NamedTuple

from ..._numerics.inversion import Operations
from ..._numerics.types import Floats, Part, Real


class Curve(NamedTuple):
    """One divergence. Its functions take (behind, ahead), the rooms on either side of q."""

    name: str  # of its sheet in a table
    gap: Callable[[Operations, Real, Real, Real, Real, Real, Part], Real]
    least_gap: Callable[[Real, Real, Real, Floats, Floats, Floats, Part], Real]
    slopes: Callable[[Real, Real, Real, Floats, Floats], tuple[Real, Real]]
    charges_unlabeled: bool  # whether m D = m kl(q, p) + u kl(r, p), or the first term alone
