"""The objective as a JAX function."""

import numpy as np
import pytest

import transbound_tables as tt

jax = pytest.importorskip("jax")
import jax.numpy as jnp  # noqa: E402
from jax.test_util import check_grads  # noqa: E402

from transbound_tables.jax import risk_bound  # noqa: E402

SIZES = {"m": 250, "N": 700}


def bound(risk, kl):
    return risk_bound(risk, kl=kl, **SIZES)


def test_gradients_match_differences_forwards_and_backwards():
    with jax.enable_x64(True):
        inputs = jnp.array([[0.05], [0.6]]), jnp.array([1.0, 20.0, 9000.0])
        assert jax.jit(bound)(*inputs).dtype == jnp.float64
        check_grads(jax.jit(bound), inputs, order=1, eps=1e-4, rtol=1e-3)


@pytest.mark.parametrize("side", ["upper", "lower"])
@pytest.mark.parametrize("dtype", [jnp.float32, jnp.bfloat16])
def test_keeps_the_dtype_and_rounds_outwards(dtype, side):
    risk, given = jnp.linspace(0.2, 0.6, 50, dtype=dtype), {"kl": 3, "m": 250, "N": 10**12}
    value = risk_bound(risk, side=side, **given)
    assert (value.dtype, value.devices()) == (dtype, risk.devices())
    exact = tt.risk_bound(np.asarray(risk).astype(float), side=side, **given)
    outside = (np.asarray(value).astype(float) - exact) * (1 if side == "upper" else -1)
    assert (outside >= 0).all()
    assert (outside <= float(jnp.finfo(dtype).eps)).all()


def test_works_under_jit_grad_and_vmap_together():
    risk, m = jnp.array([0.125, 0.5]), jnp.array([100, 200, 300])

    def total(risk, kl, m):
        return risk_bound(risk, kl=kl, m=m, N=[700, 800]).sum()

    each = jax.vmap(jax.vmap(jax.grad(total, (0, 1)), (0, None, None)), (None, None, 0))
    expected = tt.risk_bound_gradient([[0.125], [0.5]], kl=2, m=m[:, None, None], N=[700, 800])
    np.testing.assert_allclose(jax.jit(each)(risk, 2.0, m), np.sum(expected[1:], -1), rtol=1e-6)
    assert min(jax.grad(bound, (0, 1))(0.5, 279_210.0)) > 0


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="m must be at most N"):
        jax.jit(lambda risk: risk_bound(risk, kl=1, m=9, N=5))(0.2)
    with pytest.raises(Exception, match="risk must be between 0 and 1"):
        bound(jnp.array(1.5), 1).block_until_ready()


def test_a_value_that_single_precision_would_flush_stays_above_the_bound():
    assert float(risk_bound(1e-40, kl=jnp.float32(1), m=10, N=10)) >= 1e-40
