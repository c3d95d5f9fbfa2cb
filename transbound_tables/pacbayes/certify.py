"""`certify`: from the arguments of a bound to its certificate."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike

from ..query import arguments
from ..query.arguments import ENDS
from ..query.bounds import method_for
from ..query.lookup import look_up
from ..query.problem import Divergence, Guess, Method, MethodOptions, Problem, checked_problem
from ..query.table import Table, resolve_table
from ..query.theorem5 import AUTO, Tabulated, Theorem5, auto_uses_kl
from ..query.types import Array, Ends, Floats, Integers, Number, Part, Real, Side
from .certain import certain_limit, half, unlabeled_share
from .certificate import Certificate, draws_share, risk_from_draws
from .mixture import ladder

if TYPE_CHECKING:
    from typing_extensions import Unpack


class _Origin(NamedTuple):
    """How a bound came about: fields of a `Certificate`."""

    divergence_used: str | Array
    source: str | Array
    log_complexity: Real | None = None
    table_name: str | None = None
    table_version: str | None = None
    table_digest: str | None = None


@overload
def certify(
    risk: Number,
    *,
    kl: Number,
    m: Number,
    N: Number,
    delta: Number = ...,
    log_complexity: Number | None = ...,
    draws: Number | None = ...,
    side: Ends = ...,
    **options: Unpack[MethodOptions],
) -> Certificate[float]: ...
@overload
def certify(
    risk: ArrayLike,
    *,
    kl: ArrayLike,
    m: ArrayLike,
    N: ArrayLike,
    delta: ArrayLike = ...,
    log_complexity: ArrayLike | None = ...,
    draws: ArrayLike | None = ...,
    side: Ends = ...,
    **options: Unpack[MethodOptions],
) -> Certificate[Floats]: ...
def certify(
    risk: ArrayLike,
    *,
    kl: ArrayLike,
    m: ArrayLike,
    N: ArrayLike,
    delta: ArrayLike = 0.05,
    divergence: Divergence = "auto",
    side: Ends = "upper",
    on: Part = "full",
    log_complexity: ArrayLike | None = None,
    table: Table | None = None,
    expect: Guess | None = None,
    draws: ArrayLike | None = None,
) -> Certificate:
    """`risk_bound` as a record, with both ends, the inputs and the table's identity.

    Parameters
    ----------
    risk, kl, m, N, delta, divergence, on, log_complexity, table, expect
        As for `risk_bound`.
    side : {"upper", "lower", "both"}
        With "mixture", "both" spends delta / 2 on each end.
    draws : int or array_like, optional
        For a posterior that can only be sampled. `risk` is then the mean, over this many voters
        drawn independently from the final posterior, of each one's risk on all m labelled examples.
        Fix the number in advance. Half of delta pays for the sampling.

    Examples
    --------
    >>> import transbound_tables as tt
    >>> certificate = tt.certify(0.2, kl=5, m=250, N=500)
    >>> round(certificate.lower, 4), round(certificate.upper, 4), certificate.source
    (0.127, 0.3027, 'exact')
    """
    arguments.check_choice("side", side, ENDS)
    end: Side = "lower" if side == "lower" else "upper"
    problem = checked_problem(
        risk=risk,
        kl=kl,
        m=m,
        N=N,
        delta=delta,
        side=end,
        on=on,
        log_complexity=log_complexity,
        table=table,
        expect=expect,
    )
    method = method_for(divergence, problem)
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
    is_theorem5 = isinstance(method, Theorem5)
    return Certificate(
        bound=ends[problem.side],
        lower=ends["lower"],
        upper=ends["upper"],
        risk=_copy(problem.risk),
        kl=_copy(np.maximum(problem.kl, 0.0)),
        m=_copy_count(problem.m),
        N=_copy_count(problem.N),
        delta=_copy(problem.delta),
        divergence=method.name,
        side=side,
        on=problem.on,
        **origin_of(method, asked[problem.side])._asdict(),
        method="theorem5" if is_theorem5 else method.name,
        details={} if is_theorem5 else {"ladder": ladder.VERSION},
        expect=problem.expect,
        draws=None if draws is None else _copy_count(draws),
        draws_delta=None if draws is None else half(_copy(problem.delta)),
    )


def end_problems(
    method: Method, problem: Problem, side: Ends, draws: Real | None
) -> dict[Side, Problem]:
    """What to ask `method` for each end that it is to bound, with delta shared out."""
    both = side == "both"
    ends = arguments.SIDES if both or (method.two_sided and draws is None) else (problem.side,)
    delta = _copy(problem.delta)
    risks = dict.fromkeys(ends, problem.risk)
    if draws is not None:
        each, delta = draws_share(delta, side), half(delta)
        risks = {end: risk_from_draws(problem.risk, draws, each, end) for end in ends}
    if both and not method.two_sided:
        delta = half(delta)
    return {end: problem._replace(risk=risks[end], delta=delta, side=end) for end in ends}


def origin_of(method: Method, problem: Problem) -> _Origin:
    if problem.log_complexity is not None:
        return _Origin(method.name, "supplied", log_complexity=_copy(problem.log_complexity))
    if not isinstance(method, Tabulated):
        return _Origin(divergence_used=method.name, source=method.name)
    table, names = resolve_table(problem.table), method.divergences
    log_Ts, sources = zip(
        *(look_up(table, name, problem.m, problem.N) for name in names), strict=True
    )
    used: str | Array = names[0]
    source, log_T = sources[0], log_Ts[0]
    if len(names) > 1:
        winner = _index_used(method, problem, log_Ts)
        picks = (
            np.asarray(np.choose(winner, list(map(np.asarray, x))))
            for x in (names, sources, log_Ts)
        )
        used, source, log_T = (pick if pick.ndim else pick.item() for pick in picks)
    return _Origin(
        divergence_used=used,
        source=source,
        log_complexity=_copy(log_T),
        table_name=table.name,
        table_version=table.version,
        table_digest=table.digest,
    )


def _index_used(method: Tabulated, problem: Problem, log_Ts: Sequence[Real]) -> Array:
    """Which of the method's divergences gives each bound."""
    if method is AUTO:
        uses_kl = auto_uses_kl(_copy(problem.m), _copy(problem.N))
        return np.where(uses_kl, *map(method.divergences.index, ("kl", "dstar")))
    bounds = [
        Tabulated(name, name).bound(problem._replace(log_complexity=own + method.cost))
        for name, own in zip(method.divergences, log_Ts, strict=True)
    ]
    return np.asarray((np.argmin if problem.side == "upper" else np.argmax)(np.array(bounds), 0))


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


def check_draws(draws: object, problem: Problem) -> Real | None:
    if draws is None:
        return None
    count = arguments.check_count("draws", draws)
    arguments.common_shape(**problem.numbers(), draws=count)
    return count
