"""The objective as a PyTorch function."""

import numpy as np
import pytest

import transbound_tables as tt

torch = pytest.importorskip("torch")
from transbound_tables.torch import risk_bound  # noqa: E402

SIZES = {"m": 250, "N": 700}
RISK, KL = [[0.05], [0.6]], [1.0, 20.0, 9000.0]


def bound(risk, kl):
    return risk_bound(risk, kl=kl, **SIZES)


def inputs(dtype=torch.float64):
    return [torch.tensor(value, dtype=dtype, requires_grad=True) for value in (RISK, KL)]


def test_gradients_match_differences_forwards_and_backwards():
    assert torch.autograd.gradcheck(bound, inputs(), eps=1e-4, rtol=1e-3, check_forward_ad=True)


@pytest.mark.parametrize("side", ["upper", "lower"])
@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16])
def test_keeps_the_dtype_and_rounds_outwards(dtype, side):
    risk = torch.linspace(0.2, 0.6, 50).to(dtype).requires_grad_()
    value = risk_bound(risk, kl=3, side=side, **SIZES)
    value.sum().backward()
    assert (value.dtype, risk.grad.dtype, value.device) == (dtype, dtype, risk.device)
    exact = tt.risk_bound(risk.detach().double().numpy(), kl=3, side=side, **SIZES)
    outside = (value.detach().double().numpy() - exact) * (1 if side == "upper" else -1)
    assert (outside >= 0).all()
    assert (outside <= torch.finfo(dtype).eps).all()


def test_works_under_vmap_and_grad():
    risk, kl = (value.detach() for value in inputs())
    assert torch.equal(torch.func.vmap(bound, (1, None))(risk.T, kl), bound(risk, kl))
    slopes = torch.func.vmap(torch.func.grad(bound, (0, 1)), (0, None))(risk[:, 0], kl[0])
    expected = tt.risk_bound_gradient(risk[:, 0].numpy(), kl=1, **SIZES)
    np.testing.assert_array_equal(torch.stack(slopes), expected[1:])
    sized = torch.func.vmap(lambda m: risk_bound(risk[0, 0], kl=1, m=m, N=[700, 800]))
    expected = tt.risk_bound(0.05, kl=1, m=[[100], [200], [300]], N=[700, 800])
    np.testing.assert_array_equal(sized(torch.tensor([100, 200, 300])), expected)


@pytest.mark.slow
def test_works_under_compile():
    risk, kl = inputs()
    value = torch.compile(lambda q, nats: 2 * bound(q, nats), backend="aot_eager")(risk, kl)
    assert torch.equal(value, 2 * bound(risk, kl))
    assert (torch.autograd.grad(value.sum(), kl)[0] > 0).all()


def test_the_default_is_auto():
    risk, kl = inputs()
    expected = tt.risk_bound(RISK, kl=KL[:2], divergence="kl", **SIZES)
    np.testing.assert_array_equal(bound(risk, kl[:2]).detach(), expected)


def test_a_double_kl_does_not_widen_the_risks_dtype():
    risk, kl = inputs(torch.float32)[0], inputs()[1]
    value = bound(risk, kl)
    assert [slope.dtype for slope in value.grad_fn.saved_tensors] == [risk.dtype, kl.dtype]
    value.sum().backward()
    assert (value.dtype, kl.grad.dtype) == (torch.float32, torch.float64)
    assert torch.func.jvp(bound, (risk, kl), (risk, kl))[1].dtype == torch.float32
    assert bound(0.1, kl).dtype == torch.float64


MODES = {"forwards": torch.func.jacfwd, "backwards": torch.func.jacrev}


@pytest.mark.parametrize("argument", [0, 1])
@pytest.mark.parametrize("inner", MODES)
@pytest.mark.parametrize("outer", MODES)
def test_a_second_derivative_raises(outer, inner, argument):
    point = torch.tensor(0.05), torch.tensor(20.0)
    expected = tt.risk_bound_gradient(0.05, kl=20, **SIZES).risk
    assert MODES[inner](bound)(*point) == pytest.approx(expected)
    with pytest.raises(RuntimeError, match="first derivatives only"):
        MODES[outer](MODES[inner](bound), argument)(*point)


def test_a_derivative_in_the_direction_is_not_lost():
    def along(direction):
        return torch.func.jvp(lambda q: bound(q, 20.0), (torch.tensor(0.05),), (direction,))[1]

    with pytest.raises(RuntimeError, match="first derivatives only"):
        torch.func.jacfwd(along)(torch.tensor(1.0))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", ["delta", "log_complexity"])
def test_a_derivative_in_another_argument_raises(name, mode):
    def loss(risk, other):
        return risk_bound(risk, kl=20, **SIZES, divergence="dstar", **{name: other})

    point = torch.tensor(0.05), torch.tensor(0.25)
    assert MODES[mode](loss)(*point) > 1
    with pytest.raises(RuntimeError, match="in risk and kl"):
        MODES[mode](loss, 1)(*point)


def test_refuses_what_it_cannot_differentiate():
    risk, kl = inputs()
    (slope,) = torch.autograd.grad(bound(risk, kl).sum(), kl, create_graph=True)
    with pytest.raises(RuntimeError, match="first derivatives only"):
        slope.sum().backward()
    with pytest.raises(ValueError, match="risk must be between 0 and 1"):
        bound(torch.tensor(1.5), kl)


@pytest.mark.slow
def test_training_recovers_from_a_huge_kl():
    weight = torch.tensor(750.0, requires_grad=True)
    optimiser = torch.optim.Adam([weight], lr=10)
    for _ in range(200):
        optimiser.zero_grad()
        bound(0.1, weight**2 / 2).backward()
        optimiser.step()
    assert bound(0.1, weight**2 / 2) < 0.25


def test_flushing_subnormals_is_safe_or_refused():
    tiny, usual = 1e-310, tt.risk_bound(0.0, kl=0.0, **SIZES)
    narrow = np.float32([0.5, 1e-40])
    assert torch.set_flush_denormal(True)
    try:
        assert tt.risk_bound(0.0, kl=0.0, **SIZES) == usual
        assert tt.min_delta(0.7, risk=0.0, kl=0, m=10**6, N=10**7) == 2.0**-1022
        with pytest.raises(ValueError, match="strictly between"):
            tt.risk_bound(0.2, kl=5, delta=0.0, **SIZES)
        for value in (tiny, [tiny], narrow, [narrow[1], 0.5]):
            with pytest.raises(ValueError, match="flushes those to zero"):
                tt.kl_inverse(0, value)
    finally:
        torch.set_flush_denormal(False)


def test_tensors_in_a_list_do_not_lose_their_gradient_silently():
    risk, kl = (torch.tensor(value, requires_grad=True) for value in (0.1, 5.0))
    for given in (([risk, risk], kl), (risk, [[kl], [kl]])):
        with pytest.raises(TypeError, match=r"torch\.stack"):
            bound(*given)
