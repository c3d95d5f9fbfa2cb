"""The bound as a training objective for JAX. It needs the extra `jax`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._loading import needs_extra
from .pacbayes.objective import narrowed, objective
from .query.arguments import common_shape
from .query.bounds import method_for
from .query.problem import Divergence, Guess, Method, checked_problem
from .query.table import Table
from .query.types import Array, Part, Side

with needs_extra("jax"):
    import jax
    import jax.numpy as jnp
    from jax.custom_derivatives import SymbolicZero

__all__ = ["risk_bound"]

_Operands = dict[str, jax.Array]
_VARIED = ("risk", "kl")
_STAND_INS = {"risk": 0.0, "kl": 0.0, "m": 1, "N": 10**12, "delta": 0.05, "log_complexity": 0.0}


def risk_bound(
    risk: jax.Array | ArrayLike,
    *,
    kl: jax.Array | ArrayLike,
    m: jax.Array | ArrayLike,
    N: jax.Array | ArrayLike,
    delta: jax.Array | ArrayLike = 0.05,
    divergence: Divergence = "auto",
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

    Parameters
    ----------
    risk, kl : jax.Array or array_like
        The Gibbs risk on the labelled examples, and the total KL in nats. They broadcast.
    m, N, delta, divergence, side, on, log_complexity, table, expect
        As for `transbound_tables.risk_bound`. A derivative in any of these raises.

    Returns
    -------
    jax.Array
        With the dtype and device of `risk` and `kl`, rounded outwards.
    """
    given = {
        "risk": risk,
        "kl": kl,
        "m": m,
        "N": N,
        "delta": delta,
        "log_complexity": log_complexity,
    }
    numbers: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    arrays = {name: value for name, value in numbers.items() if isinstance(value, jax.Array)}
    shape = common_shape(**numbers)
    # With stand-ins for traced arrays, every other mistake raises here, and not in the callback.
    known = {
        name: _STAND_INS[name] if isinstance(value, jax.core.Tracer) else _widened(value)
        for name, value in arrays.items()
    }
    problem = checked_problem(**given | known, side=side, on=on, table=table, expect=expect)
    method = method_for(divergence, problem)
    # Other numbers do not become JAX's own, which may have single precision.
    constants = {
        name: np.array(getattr(problem, name), np.float64) for name in numbers.keys() - arrays
    }
    varied = [arrays[name] for name in _VARIED if name in arrays]
    dtype = jnp.result_type(float, *(x for x in varied if jnp.issubdtype(x.dtype, jnp.floating)))
    dtypes = tuple(sorted((name, x.dtype) for name, x in (arrays | constants).items()))
    host = _Host(method, side, on, table, problem.expect, dtypes, dtype)

    def with_slopes(arrays: _Operands) -> list[jax.Array]:
        # At full rank, the axes that vmap adds come before all others.
        words = {
            name: _to_words(x.reshape((1,) * (len(shape) - x.ndim) + x.shape))
            for name, x in (jax.tree.map(jnp.asarray, arrays) | constants).items()
        }
        wide = dtype.itemsize == 8
        result = jax.ShapeDtypeStruct(shape + (2,) * wide, np.uint32 if wide else dtype)
        found = jax.pure_callback(host, [result] * 3, words, vmap_method="expand_dims")
        return [_from_words(x, dtype) for x in found]

    def derivative(
        primals: tuple[_Operands], tangents: tuple[_Operands]
    ) -> tuple[jax.Array, jax.Array]:
        moved = {name: t for name, t in tangents[0].items() if not isinstance(t, SymbolicZero)}
        if others := sorted(moved.keys() - _VARIED):
            raise TypeError(
                f"risk_bound has derivatives in risk and kl only; pass {others[0]} through "
                "jax.lax.stop_gradient"
            )
        value, *slopes = with_slopes(*primals)
        terms = (s * moved[name] for name, s in zip(_VARIED, slopes, strict=True) if name in moved)
        return value, sum(terms, jnp.zeros_like(value)).astype(dtype)

    function = jax.custom_jvp(lambda arrays: with_slopes(arrays)[0])
    function.defjvp(derivative, symbolic_zeros=True)
    return function(arrays)


@dataclass(frozen=True)
class _Host:
    """The callback. It holds no number and compares by value, so that JAX compiles it once."""

    method: Method
    side: Side
    on: Part
    table: Table | None
    expect: Guess | None
    dtypes: tuple[tuple[str, np.dtype[Any]], ...]
    result: np.dtype[Any]

    def __call__(self, words: _Operands) -> list[Array]:
        numbers = {
            name: _widened(_from_words(np.asarray(words[name]), dtype))
            for name, dtype in self.dtypes
        }
        problem = checked_problem(
            **numbers, side=self.side, on=self.on, table=self.table, expect=self.expect
        )
        exact, *slopes = objective(self.method, problem)
        value = narrowed(exact, jnp.finfo(self.result), self.side)
        with np.errstate(all="ignore"):
            return [_to_words(np.asarray(x).astype(self.result)) for x in (value, *slopes)]


def _to_words(x: jax.Array | Array) -> jax.Array | Array:
    """64 bits cross as two words: `enable_x64` does not reach the callback's thread."""
    if x.dtype.itemsize != 8:
        return x
    return (x[..., None].copy() if isinstance(x, np.ndarray) else x[..., None]).view(np.uint32)


def _from_words(words: jax.Array | Array, dtype: np.dtype[Any]) -> jax.Array | Array:
    return words.view(dtype)[..., 0] if dtype.itemsize == 8 else words


def _widened(value: jax.Array | Array) -> Array:
    array = np.asarray(value)
    return array.astype(np.float32) if array.dtype == jnp.bfloat16 else array
