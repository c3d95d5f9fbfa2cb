"""I for any convex D. See docs/proofs/convex.md, "I for any convex D"."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import overload

import numpy as np
from numpy.typing import ArrayLike

from transbound_tables import _progress
from transbound_tables.pacbayes.own_divergence import OwnDivergence
from transbound_tables.pacbayes.paper_bounds import UNTABULATED, log_inductive_kl
from transbound_tables.query import arguments
from transbound_tables.query.rounding import DOWN, PAD
from transbound_tables.query.types import Floats, Integers, Number

from . import row_sums as sums
from .types import Counts, InductiveDivergence

LARGEST_M = 200_000

_TOLERANCE = 2.0**-32
_WHOLE_BELOW = 130  # large, because an interval's bound is mostly needed to every digit
_TRIED = 4  # centres at which the sum itself is taken, in each round
_DEEPEST = 51  # halvings of [0, 1] after which an interval's centre is still an exact float


@overload
def inductive_log_complexity(
    m: Number, *, divergence: InductiveDivergence, progress: bool | None = ...
) -> float: ...
@overload
def inductive_log_complexity(
    m: Counts, *, divergence: InductiveDivergence, progress: bool | None = ...
) -> Floats: ...
@overload
def inductive_log_complexity(
    m: ArrayLike, *, divergence: InductiveDivergence, progress: bool | None = ...
) -> float | Floats: ...
def inductive_log_complexity(
    m: ArrayLike, *, divergence: InductiveDivergence, progress: bool | None = None
) -> float | Floats:
    """ln I_D(m), the complexity term of the inductive Theorem 1, never below the true value.

    The supremum over r in [0, 1] is bounded on intervals that cover [0, 1], not sampled.

    Parameters
    ----------
    m : int or array_like
        At most 1e15 for "kl", and 200,000 otherwise.
    divergence : {"kl", "quadratic", "variation", "triangular"} or callable
        A callable is your own convex D(q, p). It must be finite at (0, 1) and (1, 0).
    progress : bool, optional
        Report long sums on standard error. By default, only on a terminal.

    Returns
    -------
    float or ndarray
        Within 1e-9 + 3e-14 m (1 + max |D|) of the truth, unless a warning says otherwise.

    Examples
    --------
    >>> from transbound_generator import inductive_log_complexity
    >>> round(inductive_log_complexity(1, divergence="quadratic"), 6)
    0.5
    """
    m = arguments.check_count("m", m)
    if not callable(divergence):
        arguments.check_choice("divergence", divergence, ("kl", *UNTABULATED))
    if divergence == "kl":  # which alone has a closed form
        return _for_each(m, log_inductive_kl)
    requirement = f"at most {LARGEST_M:,} for the I of any divergence but 'kl'"
    arguments.check_range("m", m, 1, LARGEST_M, requirement)
    D = divergence if isinstance(divergence, str) else OwnDivergence(divergence)
    with _progress.progress(progress) as report:
        return _for_each(m, lambda m: _log_I(D, m, report))


def _for_each(m: ArrayLike, function: Callable[[int], float]) -> float | Floats:
    values: float | Floats = arguments.broadcast_map(lambda ms: [function(int(m)) for m in ms], m=m)
    return values


def _log_I(D: str | OwnDivergence, m: int, report: _progress.Report) -> float:
    """Halve every interval of r whose tangent bound exceeds the largest value seen."""
    named = isinstance(D, str)
    if not isinstance(D, str) and _is_infinite(D):
        return math.inf
    table = sums.log_factorials(m)

    def log_sums(centre: Floats, r: Floats, floor: float) -> Floats:
        return sums.log_sums(_Binomial(D, m, centre, r, table), floor, _WHOLE_BELOW)

    # At r = 0 and r = 1 the sum is a single term.
    edges = np.array([0.0, 1.0])
    seen = float(_exponent(D, m, edges, edges).max())
    # A named D has D(1 - q, 1 - p) = D(q, p), so half of [0, 1] will do.
    radius = 0.25 if named else 0.5
    centre = promising = np.array([radius])
    while True:
        if seen < math.inf:
            seen = float(log_sums(promising, promising, seen).max())
        if seen == math.inf:
            return seen
        enough = seen + _TOLERANCE + (m + abs(seen)) * (PAD / 2)
        bound = np.maximum(*(log_sums(centre, centre + end, enough) for end in (-radius, radius)))
        promising = centre[np.argsort(bound)[-_TRIED:]]
        highest, centre = float(bound.max()), centre[bound > enough]
        if not len(centre):
            break
        excess = f"I at m = {m}: within {highest - seen:.1e}"
        report(None, excess)
        if len(centre) > 4096 + 32 * math.isqrt(m) or radius <= 2.0**-_DEEPEST:
            warnings.warn(f"ln {excess} only, as its supremum is hard to locate", stacklevel=2)
            break
        radius /= 2
        centre = np.concatenate([centre - radius, centre + radius])
    return sums.at_least_zero(sums.round_up(highest), "ln I")


def _is_infinite(D: OwnDivergence) -> bool:
    """Whether a term of I is infinite. If none is, the corners must bound D on the whole square."""
    if np.isinf(D(np.array([0.0, 1.0, 0.0, 1.0]), np.array([0.0, 1.0, 0.5, 0.5]))).any():
        return True
    refusal = (
        "divergence must be finite at (0, 1) and (1, 0), or none of its values can bound the "
        "supremum as r nears 0 or 1. For the Kullback-Leibler divergence, pass divergence='kl'"
    )
    try:
        corners = D(np.array([0.0, 1.0]), np.array([1.0, 0.0]))
    except ValueError as error:
        raise ValueError(refusal) from error
    if np.isinf(corners).any():
        raise ValueError(refusal)
    return False


def _exponent(D: str | OwnDivergence, m: int, q: Floats, r: Floats) -> Floats:
    """m D(q, r), rounded up."""
    if isinstance(D, str):
        value = sums.named_divergence(D, q - r, q + r, (1 - q) + (1 - r))
    else:
        # q is k / m rounded, and a convex D is at most its value at one of the floats around it.
        inner = (q > 0) & (q < 1)
        value = np.maximum(*(D(np.where(inner, np.nextafter(q, end), q), r) for end in (0, 1)))
    return sums.allow_for_error(m * value, m)


class _Binomial:
    """The `Rows` of Theorem 1 at r, with ln r and ln(1 - r) replaced by tangents at `centre`."""

    def __init__(self, D: str | OwnDivergence, m: int, centre: Floats, r: Floats, table: Integers):
        self._D, self._table = D, table
        self.m, self.p = m, r
        self.first, self.last = np.zeros(len(r), np.int64), np.full(len(r), m, np.int64)
        step = r - centre
        # Without bent tangents, the very flat supremum of this D takes many more intervals.
        bend = (D == "quadratic") * (step / (1 - centre + np.abs(step))) ** 2 / 2 * DOWN
        self._log_r = _sum_rounded_up(np.log(centre), step / centre - bend)
        self._log_rest = _sum_rounded_up(np.log1p(-centre), -step / (1 - centre) - bend)

    def log_weight(self, row: Integers, a: Integers) -> Floats:
        table, b = self._table, self.m - a
        choices = (table[self.m] - table[a] - table[b]) * sums.LOG_UNIT
        ones, zeros = a * self._log_r[row], b * self._log_rest[row]
        pad = (choices + np.abs(ones) + np.abs(zeros)) * (PAD / 4)
        padded: Floats = choices + ones + zeros + pad
        return padded

    def log_ratio(self, row: Integers, a: Integers) -> Floats:
        ratio: Floats = np.log((self.m - a) / (a + 1)) + (self._log_r - self._log_rest)[row]
        return ratio

    def exponent(self, row: Integers, a: Integers) -> Floats:
        return _exponent(self._D, self.m, a / self.m, self.p[row])


def _sum_rounded_up(logarithm: Floats, change: Floats) -> Floats:
    total: Floats = logarithm + change + (np.abs(logarithm) + np.abs(change)) * (PAD / 2)
    return total
