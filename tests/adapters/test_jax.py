"""The objective as a JAX function."""

import numpy as np
import pytest

import transbound_tables as tt

jax = pytest.importorskip("jax")
import jax.numpy as jnp  # noqa: E402
from jax.test_util import check_grads  # noqa: E402

from transbound_tables.jax import risk_bound  # noqa: E402

enable_x64 = (jax if hasattr(jax, "enable_x64") else jax.experimental).enable_x64
SIZES = {"m": 250, "N": 700}


def bound(risk, kl):
    return risk_bound(risk, kl=kl, **SIZES)


def test_gradients_match_differences_forwards_and_backwards():
    with enable_x64(True):
        inputs = jnp.array([[0.05], [0.6]]), jnp.array([1.0, 20.0, 9000.0])
        assert jax.jit(bound)(*inputs).dtype == jnp.float64
        check_grads(jax.jit(bound), inputs, order=1, eps=1e-4, rtol=1e-3)


@pytest.mark.parametrize("side", ["upper", "lower"])
@pytest.mark.parametrize("dtype", [jnp.float32, jnp.float16, jnp.bfloat16])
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
    with pytest.raises(ValueError, match="risk must be between 0 and 1"):
        bound(jnp.array(1.5), 1)
    with pytest.raises(Exception, match="risk must be between 0 and 1"):
        jax.jit(bound)(1.5, 1).block_until_ready()


def test_a_value_that_single_precision_would_flush_stays_above_the_bound():
    assert float(risk_bound(1e-40, kl=jnp.float32(1), m=10, N=10)) >= 1e-40


def test_the_default_is_auto():
    expected = tt.risk_bound(0.25, kl=3, divergence="kl", **SIZES)
    assert bound(jnp.array(0.25), 3) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("transform", [lambda f: f, jax.grad, jax.vmap], ids=["", "grad", "vmap"])
def test_calls_without_jit_compile_once_whatever_the_numbers(transform, caplog):
    def call(step):
        risk = jnp.full((7,) * (transform is jax.vmap), step / 10)
        transform(lambda q: risk_bound(q, kl=step, m=[step], N=77, delta=step / 99)[0])(risk)

    jax.clear_caches()
    with jax.log_compiles():
        call(1)
        assert "pure_callback" in caplog.text
        caplog.clear()
        call(2)
    assert "Compiling" not in caplog.text


@pytest.mark.slow
def test_double_precision_reaches_a_callback_on_another_thread():
    risk = np.linspace(0.1, 0.5, 5000)
    expected, jitted = tt.risk_bound(risk, kl=20, **SIZES), jax.jit(lambda q: bound(q / 2, 20))
    with enable_x64(True):
        for _ in range(100):
            np.testing.assert_array_equal(jitted(jnp.array(risk) * 2), expected)


@pytest.mark.parametrize("mode", [jax.jacfwd, jax.jacrev])
@pytest.mark.parametrize("name", ["delta", "log_complexity"])
def test_a_derivative_in_another_argument_raises(name, mode):
    def loss(risk, other):
        return risk_bound(risk, kl=20, **SIZES, divergence="dstar", **{name: other})

    assert mode(jax.jit(loss))(0.05, 0.25) > 1
    assert mode(lambda x: loss(x, jax.lax.stop_gradient(x)))(0.05) > 1
    with pytest.raises(TypeError, match=f"in risk and kl only; pass {name}"):
        mode(loss, 1)(0.05, 0.25)


@pytest.mark.parametrize("mode", [jax.jacfwd, jax.jacrev])
def test_a_second_derivative_raises(mode):
    with pytest.raises(ValueError, match="do not support JVP"):
        mode(mode(bound))(0.05, 20.0)


def test_works_in_a_scan_that_carries_delta():
    def total(risk):
        step = lambda delta, _: (delta, risk_bound(risk, kl=2, delta=delta, **SIZES))  # noqa: E731
        return jax.lax.scan(step, 0.05, length=3)[1].sum()

    expected = 3 * tt.risk_bound_gradient(0.25, kl=2, **SIZES).risk
    assert jax.grad(total)(0.25) == pytest.approx(expected)
