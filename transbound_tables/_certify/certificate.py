"""A bound together with everything needed to quote it and to check it again."""

from __future__ import annotations

import dataclasses
import decimal
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._methods.bounds import Divergence, check_complexity, risk_bound, shares
from .._numerics import arguments
from .._numerics.rounding import format_rounded
from .._table.lookup import lookup
from .._table.table import Table, resolve_table

CERTIFICATE_SIDES = (*arguments.SIDES, "both")
_IDENTITY = ("table_name", "table_version", "table_digest")


@dataclasses.dataclass(frozen=True)
class Certificate:
    """What `certify` returns. `str()` gives one sentence to quote, per entry for arrays.

    Attributes
    ----------
    bound
        The end that `side` names; the upper one for "both".
    lower, upper
        Both ends. They hold together, with probability at least 1 - delta.
    risk, kl, m, N, delta, divergence, side, on
        The inputs. A callable divergence is recorded as "custom".
    divergence_used, log_complexity, source
        The divergence behind `bound` (one of two for "best"), its ln T, and where that came from.
    table_name, table_version, table_digest
        The table's identity, or None if ln T was supplied.
    """

    bound: Any
    lower: Any
    upper: Any
    risk: Any
    kl: Any
    m: Any
    N: Any
    delta: Any
    divergence: str
    side: str
    on: str
    divergence_used: Any
    log_complexity: Any
    source: Any
    table_name: str | None
    table_version: str | None
    table_digest: str | None

    def to_dict(self) -> dict[str, Any]:
        """The fields, for `json.dump` and `transbound check`. Infinity becomes "inf"."""
        return {key: json_ready(np.asarray(value).tolist()) for key, value in vars(self).items()}

    def __str__(self) -> str:
        if np.ndim(self.bound):
            return "\n".join(str(self._entry(index)) for index in np.ndindex(self.bound.shape))
        part = f"all {self.N}" if self.on == "full" else f"the {self.N - self.m} unlabelled"
        low, high = format_rounded(self.lower, up=False), format_rounded(self.upper, up=True)
        claim = {"upper": f"at most {high}", "lower": f"at least {low}"}
        origin = "as supplied"
        if self.table_digest is not None:
            origin = (
                f"{self.source}; table {self.table_name} {self.table_version}, "
                f"SHA-256 {self.table_digest}"
            )
        divergence = self.divergence_used
        if self.divergence == "best":
            divergence = f"best, here {divergence}"
        return (
            f"With probability at least {_confidence(self.delta)}, the Gibbs risk on {part} "
            f"examples is {claim.get(self.side, f'between {low} and {high}')}, provided that the "
            f"{self.m} labelled examples are a uniform random subset of the {self.N}, of a size "
            "fixed in advance, and that the prior and its voters depend neither on their labels "
            "nor on which examples they are (Theorem 5 of Bégin et al., 2014, with labelled risk "
            f"{self.risk!r}, KL {self.kl!r}, divergence {divergence} and ln T at most "
            f"{format_rounded(self.log_complexity, up=True)}, {origin})."
        )

    def _entry(self, index: tuple[int, ...]) -> Certificate:
        entries: dict[str, Any] = {
            key: np.broadcast_to(value, self.bound.shape)[index].item()
            for key, value in vars(self).items()
            if isinstance(value, np.ndarray)
        }
        return dataclasses.replace(self, **entries)


def certify(
    risk: ArrayLike,
    *,
    kl: ArrayLike,
    m: ArrayLike,
    N: ArrayLike,
    delta: ArrayLike = 0.05,
    divergence: Divergence = "dstar",
    side: str = "upper",
    on: str = "full",
    log_complexity: ArrayLike | None = None,
    table: Table | None = None,
) -> Certificate:
    """`risk_bound` as a record, with both ends, the inputs and the table's identity.

    The arguments are those of `risk_bound`, and `side` may also be "both".

    Examples
    --------
    >>> certificate = certify(0.2, kl=5, m=250, N=500)
    >>> round(certificate.lower, 4), round(certificate.upper, 4), certificate.source
    (0.127, 0.3027, 'exact')
    """
    arguments.check_choice("side", side, CERTIFICATE_SIDES)
    arguments.check_choice("on", on, arguments.PARTS)
    supplied = check_complexity(divergence, log_complexity, table)
    m, N = arguments.check_sizes(m, N, on=on)
    inputs: dict[str, Any] = {
        "risk": _copy(arguments.check_probability("risk", risk), float),
        "kl": _copy(np.maximum(arguments.check_kl(kl), 0.0), float),
        "m": _copy(m, np.int64),
        "N": _copy(N, np.int64),
        "delta": _copy(arguments.check_delta(delta), float),
        "on": on,
    }
    ends = {
        end: risk_bound(
            **inputs, divergence=divergence, side=end, log_complexity=supplied, table=table
        )
        for end in arguments.SIDES
    }
    end = "lower" if side == "lower" else "upper"
    name = divergence if isinstance(divergence, str) else "custom"
    origin = (name, supplied, "supplied")
    identity: dict[str, Any] = dict.fromkeys(_IDENTITY)
    if supplied is None:
        table = resolve_table(table)
        origin = _origin(name, inputs, end, table)
        identity = dict(zip(_IDENTITY, (table.name, table.version, table.digest), strict=True))
    return Certificate(
        bound=ends[end],
        **ends,
        **inputs,
        divergence=name,
        side=side,
        divergence_used=origin[0],
        log_complexity=_copy(origin[1], float),
        source=origin[2],
        **identity,
    )


def _origin(divergence: str, inputs: dict[str, Any], side: str, table: Table) -> tuple[Any, ...]:
    """The divergence that gives the bound, its ln T, and the source of that."""
    origins, bounds = [], []
    for name, cost in shares(divergence):
        log_T, source = lookup(inputs["m"], inputs["N"], divergence=name, table=table)
        if divergence != "best":
            return name, log_T, source
        origins.append((name, log_T, source))
        bounds.append(risk_bound(**inputs, divergence=name, side=side, log_complexity=log_T + cost))
    first = bounds[0] <= bounds[1] if side == "upper" else bounds[0] >= bounds[1]
    return tuple(_copy(np.where(first, a, b), None) for a, b in zip(*origins, strict=True))


def _copy(value: Any, dtype: Any) -> Any:
    """A record must not change when the caller reuses an array."""
    array = np.array(value, dtype)
    return array if array.ndim else array.item()


def json_ready(value: Any) -> Any:
    """JSON has no infinity."""
    if isinstance(value, list):
        return [json_ready(item) for item in value]
    return "inf" if value == math.inf else value


def _confidence(delta: float) -> str:
    if delta < 1e-6:
        return f"1 - {delta!r}"
    context = decimal.Context(12, decimal.ROUND_FLOOR)
    return f"{context.subtract(1, decimal.Decimal(repr(delta))):f}"
