"""The bound as a training objective for JAX. It needs the extra `jax`."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ._loading import needs_extra
from .pacbayes.objective import objective
from .query.arguments import common_shape
from .query.bounds import method_for
from .query.problem import Divergence, Guess, Method, Problem, checked_problem
from .query.table import Table
from .query.types import Array, Part, Side

with needs_extra("jax"):
    import jax
    import jax.numpy as jnp

__all__ = ["risk_bound"]

_Operands = dict[str, jax.Array]


def risk_bound(
    risk: jax.Array | ArrayLike,
    *,
    kl: jax.Array | ArrayLike,
    m: jax.Array | ArrayLike,
    N: jax.Array | ArrayLike,
    delta: jax.Array | ArrayLike = 0.05,
    divergence: Divergence = "dstar",
    side: Side = "upper",
    on: Part = "full",
    log_complexity: jax.Array | ArrayLike | None = None,
    table: Table | None = None,
    expect: Guess | None = None,
) -> jax.Array:
    """`transbound_tables.risk_bound` as a loss, differentiable once in `risk` and `kl`.

    It equals the bound where that is informative. Where the bound is trivial it goes on rising in
    both (the lower side falls in KL), even past 1, so that training recovers from a huge KL. It is
    no certificate: get that from `certify`, with the real loss and a KL in double precision.

    It works under `jit`, `grad`, `jvp` and `vmap`. The arithmetic runs on the host, in double
    precision, so a bad value in a traced array comes back as JAX's own error, with our message.

    Returns
    -------
    jax.Array
        With the dtype and device of `risk` and `kl`, rounded outwards.
    """
    given = {"risk": risk, "kl": kl, "m": m, "N": N, "delta": delta, "log_T": log_complexity}
    # The others stay as they are, because JAX would round them to single precision.
    operands = {name: value for name, value in given.items() if isinstance(value, jax.Array)}
    varied = {
        name: value
        for name, value in operands.items()
        if name in ("risk", "kl") and jnp.issubdtype(value.dtype, jnp.floating)
    }
    fixed = {name: value for name, value in operands.items() if name not in varied}
    dtype = jnp.result_type(float, *varied.values())
    shape = common_shape(**{name: value for name, value in given.items() if value is not None})

    def posed(values: dict[str, Array]) -> tuple[Method, Problem]:
        q, nats, size, total, failure, log_T = (given | values).values()
        problem = checked_problem(
            risk=q,
            kl=nats,
            m=size,
            N=total,
            delta=failure,
            side=side,
            on=on,
            log_complexity=log_T,
            table=table,
            expect=expect,
        )
        return method_for(divergence, problem), problem

    def on_host(values: _Operands) -> tuple[Array, ...]:
        exact, *slopes = objective(*posed({name: _widened(x) for name, x in values.items()}))
        with np.errstate(all="ignore"):
            value = exact.astype(dtype)
            inside = value.astype(float) < exact if side == "upper" else value.astype(float) > exact
            outwards = np.nextafter(
                value, np.full_like(value, np.inf if side == "upper" else -np.inf)
            )
            return np.where(inside, outwards, value), *(slope.astype(dtype) for slope in slopes)

    def with_slopes(varied: _Operands, fixed: _Operands) -> tuple[jax.Array, ...]:
        # At full shape, the axes that vmap adds come before all others.
        values = {name: jnp.broadcast_to(x, shape) for name, x in (varied | fixed).items()}
        results = (jax.ShapeDtypeStruct(shape, dtype),) * 3
        return tuple(jax.pure_callback(on_host, results, values, vmap_method="broadcast_all"))

    def derivative(
        primals: tuple[_Operands, _Operands], tangents: tuple[_Operands, _Operands]
    ) -> tuple[jax.Array, jax.Array]:
        value, *slopes = with_slopes(*primals)
        terms = (
            s * tangents[0][name]
            for name, s in zip(("risk", "kl"), slopes, strict=True)
            if name in tangents[0]
        )
        return value, sum(terms, jnp.zeros_like(value)).astype(dtype)

    # Stand-ins for the arrays let every other mistake raise here, and not inside the callback.
    stand_ins = {"risk": 0.0, "kl": 0.0, "m": 1, "N": 10**12, "delta": 0.5, "log_T": 0.0}
    posed({name: np.asarray(stand_ins[name]) for name in operands})

    function = jax.custom_jvp(lambda varied, fixed: with_slopes(varied, fixed)[0])
    function.defjvp(derivative)
    return function(varied, jax.lax.stop_gradient(fixed))


def _widened(value: jax.Array) -> Array:
    array = np.asarray(value)
    return array.astype(np.float32) if array.dtype == jnp.bfloat16 else array
