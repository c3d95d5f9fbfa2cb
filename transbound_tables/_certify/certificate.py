"""A bound together with everything needed to quote it and to check it again."""

from __future__ import annotations

import dataclasses
import decimal
from collections.abc import Mapping
from typing import TYPE_CHECKING, Generic, cast, overload

import numpy as np
from numpy.typing import ArrayLike

from .._methods.gaps import certain_limit, half, is_trivial, unlabeled_share
from .._methods.method import Method
from .._methods.problem import Divergence, Guess, MethodOptions, Problem
from .._methods.records import Origin
from .._methods.registry import find_recorded, pose
from .._numerics import arguments
from .._numerics.rounding import format_rounded
from .._numerics.types import Array, Ends, Flags, Floats, Integers, Number, Part, Real, Side, Value
from .._table.table import Table
from .draws import check_draws, risk_from_draws
from .schema import SCHEMA_VERSION, Json, json_ready

if TYPE_CHECKING:
    from typing_extensions import Unpack


CERTIFICATE_SIDES: tuple[Ends, ...] = (*arguments.SIDES, "both")


@dataclasses.dataclass(frozen=True)
class Certificate(Generic[Value]):
    """What `certify` returns. `str()` gives one sentence to quote, per entry for arrays.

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
        The divergence behind `bound` (one of two for "best"), its ln T, and where that came from.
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
            risk = risk_from_draws(risk, draws, _draws_share(delta, self.side), self.end)
        vars(self)["trivial"] = is_trivial(self.bound, risk, m, N, self.end, self.on)

    def __setstate__(self, state: dict[str, object]) -> None:
        """A released pickle lacks the fields that have defaults."""
        self.__init__(**state)  # type: ignore[misc]

    @property
    def end(self) -> Side:
        """Which end `bound` is."""
        return "lower" if self.side == "lower" else "upper"

    def to_dict(self) -> dict[str, Json]:
        """The fields, for `json.dump` and `transbound check`. Infinity becomes "inf"."""
        return {key: json_ready(value) for key, value in vars(self).items()}

    def __str__(self) -> str:
        if shape := np.shape(self.bound):
            return "\n".join(str(self._entry(index)) for index in np.ndindex(shape))
        method, problem = find_recorded(self.divergence), self._problem()
        part = f"all {self.N}" if self.on == "full" else f"the {self.N - self.m} unlabelled"
        low = format_rounded(float(self.lower), up=False)
        high = format_rounded(float(self.upper), up=True)
        claim = {"upper": f"at most {high}", "lower": f"at least {low}"}
        conditions, drawn = method.conditions(problem), ""
        if self.draws is not None:
            drawn = f" as a mean of {self.draws} draws, which spend {self.draws_delta!r} of delta"
            conditions += (
                f"the {self.draws} voters were drawn independently from the final posterior, in a "
                "number fixed in advance, and each was scored on all the labelled examples",
            )
        origin = Origin(*(getattr(self, key) for key in Origin._fields))
        return (
            f"With probability at least {confidence(float(self.delta))}, the Gibbs risk on {part} "
            f"examples is {claim.get(self.side, f'between {low} and {high}')}, provided that "
            f"{', and that '.join(conditions)} ({method.citation}, with labelled risk "
            f"{self.risk!r}{drawn}, KL {self.kl!r}, {method.describe(problem, origin)})."
        )

    def _problem(self) -> Problem:
        m, N = cast(Real, self.m), cast(Real, self.N)
        return Problem(
            self.risk, self.kl, m, N, self.delta, None, self.end, self.on, None, self.expect
        )

    def _entry(self, index: tuple[int, ...]) -> Certificate:
        entries = {
            key: np.broadcast_to(value, np.shape(self.bound))[index].item()
            for key, value in vars(self).items()
            if isinstance(value, np.ndarray)
        }
        return dataclasses.replace(self, **entries)


@overload
def certify(
    risk: Number, *, kl: Number, m: Number, N: Number, delta: Number = ...,
    log_complexity: Number | None = ..., draws: Number | None = ..., side: Ends = ...,
    **options: Unpack[MethodOptions],
) -> Certificate[float]: ...  # fmt: skip
@overload
def certify(
    risk: ArrayLike, *, kl: ArrayLike, m: ArrayLike, N: ArrayLike, delta: ArrayLike = ...,
    log_complexity: ArrayLike | None = ..., draws: ArrayLike | None = ..., side: Ends = ...,
    **options: Unpack[MethodOptions],
) -> Certificate[Floats]: ...  # fmt: skip
def certify(
    risk: ArrayLike,
    *,
    kl: ArrayLike,
    m: ArrayLike,
    N: ArrayLike,
    delta: ArrayLike = 0.05,
    divergence: Divergence = "dstar",
    side: Ends = "upper",
    on: Part = "full",
    log_complexity: ArrayLike | None = None,
    table: Table | None = None,
    expect: Guess | None = None,
    draws: ArrayLike | None = None,
) -> Certificate:
    """`risk_bound` as a record, with both ends, the inputs and the table's identity.

    The arguments are those of `risk_bound`, and `side` may also be "both". With "mixture", that
    spends delta / 2 on each end.

    Parameters
    ----------
    draws : int or array_like, optional
        For a posterior that can only be sampled. `risk` is then the mean, over this many voters
        drawn independently from the final posterior, of each one's risk on all m labelled examples.
        Fix the number in advance. Half of delta pays for the sampling.

    Examples
    --------
    >>> certificate = certify(0.2, kl=5, m=250, N=500)
    >>> round(certificate.lower, 4), round(certificate.upper, 4), certificate.source
    (0.127, 0.3027, 'exact')
    """
    arguments.check_choice("side", side, CERTIFICATE_SIDES)
    end: Side = "lower" if side == "lower" else "upper"
    method, problem = pose(
        risk, kl, m, N, delta, divergence, end, on, log_complexity, table, expect
    )
    arguments.refuse_misaligned(
        risk=risk, kl=kl, m=m, N=N, delta=delta, log_complexity=log_complexity, draws=draws
    )
    return certificate_of(method, problem, side, check_draws(draws, problem))


def certificate_of(
    method: Method, problem: Problem, side: Ends, draws: Real | None = None
) -> Certificate:
    """`certify` for checked arguments."""
    asked = end_problems(method, problem, side, draws)
    ends = {end: method.bound(one) for end, one in asked.items()}
    for end in set(arguments.SIDES) - set(asked):
        ends[end] = _certain_end(problem, end, draws, np.shape(ends[problem.side]))
    origin = method.origin(asked[problem.side])
    return Certificate(
        bound=ends[problem.side], lower=ends["lower"], upper=ends["upper"],
        risk=_copy(problem.risk), kl=_copy(np.maximum(problem.kl, 0.0)),
        m=_copy_count(problem.m), N=_copy_count(problem.N), delta=_copy(problem.delta),
        divergence=method.name, side=side, on=problem.on,
        divergence_used=origin.divergence_used, source=origin.source,
        log_complexity=None if origin.log_complexity is None else _copy(origin.log_complexity),
        table_name=origin.table_name, table_version=origin.table_version,
        table_digest=origin.table_digest,
        method=method.family or method.name, details=dict(origin.details), expect=problem.expect,
        draws=None if draws is None else _copy_count(draws),
        draws_delta=None if draws is None else half(_copy(problem.delta)),
    )  # fmt: skip


def end_problems(
    method: Method, problem: Problem, side: Ends, draws: Real | None
) -> dict[Side, Problem]:
    """What to ask `method` for each end that it is to bound, with delta shared out."""
    both = side == "both"
    ends = arguments.SIDES if both or (method.two_sided and draws is None) else (problem.side,)
    delta = _copy(problem.delta)
    risks = dict.fromkeys(ends, problem.risk)
    if draws is not None:
        each, delta = _draws_share(delta, side), half(delta)
        risks = {end: risk_from_draws(problem.risk, draws, each, end) for end in ends}
    if both and not method.two_sided:
        delta = half(delta)
    return {end: problem._replace(risk=risks[end], delta=delta, side=end) for end in ends}


def _draws_share(delta: Real, side: Ends) -> Real:
    """What the draws spend on each end."""
    return half(half(delta)) if side == "both" else half(delta)


def _certain_end(problem: Problem, end: Side, draws: Real | None, shape: tuple[int, ...]) -> Real:
    # Draws leave even the labelled risk unknown.
    known = problem if draws is None else problem._replace(risk=float(end == "upper"))
    limit = known.map(lambda x: certain_limit(x.risk, unlabeled_share(x.m, x.N), end, problem.on))
    return _copy(np.broadcast_to(limit, shape))


def _copy(value: Real) -> Real:
    """A record must not change when the caller reuses an array."""
    return np.array(value, float) if np.ndim(value) else float(value)


def _copy_count(value: Real) -> int | Integers:
    return np.array(value, np.int64) if np.ndim(value) else int(value)


def confidence(delta: float) -> str:
    """1 - delta, printed and rounded down."""
    if delta < 1e-6:
        return f"1 - {delta!r}"
    context = decimal.Context(12, decimal.ROUND_FLOOR)
    return f"{context.subtract(1, decimal.Decimal(repr(delta))):f}"
