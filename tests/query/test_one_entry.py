"""An array of one entry is computed as a scalar, and answers as any other array does."""

import numpy as np
import pytest

import transbound_tables as tt

CALLS = {
    "bound": (tt.risk_bound, {"risk": 0.25, "kl": 5, "m": 100, "N": 503, "delta": 0.125}),
    "supplied": (tt.risk_bound, {"risk": 0.25, "kl": 5, "m": 250, "N": 503, "log_complexity": 3}),
    "slope": (
        lambda **x: tt.risk_bound_gradient(**x, side="lower", divergence="best").kl,
        {"risk": 0.25, "kl": 5, "m": 250, "N": 503},
    ),
    "mixture": (
        lambda **x: tt.risk_bound_gradient(**x, divergence="mixture").risk,
        {"risk": 0.25, "kl": 5, "m": 250, "N": 503},
    ),
    "inverse": (tt.kl_inverse, {"q": 0.25, "epsilon": 1}),
    "lookup": (tt.log_complexity, {"m": 250, "N": 503}),
}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("shape", [(1,), (1, 1)])
@pytest.mark.parametrize("dtype", [None, np.float32])
def test_it_keeps_its_shape_and_every_bit(name, shape, dtype):
    function, given = CALLS[name]
    for key, value in given.items():
        found = function(**given | {key: np.full(shape, value, dtype)})
        assert (found.shape, found.dtype) == (shape, np.float64)
        assert found.item() == function(**given | {key: [value, value]})[0]


def test_the_deepest_shape_wins():
    assert tt.risk_bound(np.full((1, 1), 0.2), kl=np.ones(1), m=[9], N=90).shape == (1, 1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"risk": np.array([np.nan])}, "risk must be between 0 and 1; got nan at index 0"),
        ({"risk": np.array([True])}, "risk must be an int"),
        ({"risk": np.ma.array([0.2], mask=True)}, "masked"),
        ({"m": np.array([2.5])}, "whole number"),
        ({"m": np.array([91])}, "m = 91, N = 90 at index 0"),
        ({"m": np.array([90]), "on": "unlabeled"}, "below N"),
    ],
)
def test_it_is_checked(changes, message):
    with pytest.raises((ValueError, TypeError), match=message):
        tt.risk_bound(**{"risk": 0.2, "kl": 1, "m": 9, "N": 90} | changes)


@pytest.mark.parametrize("divergence", ["dstar", "kl", "best", "mixture"])
@pytest.mark.parametrize("side", ["upper", "lower"])
def test_scalar_slopes_are_finite_and_those_of_an_array_at_every_extreme(divergence, side):
    given = {"divergence": divergence, "side": side}
    cases = [
        (risk, kl, m, N)
        for risk in (0, 1e-300, 0.3, 1)
        for kl in (0, 40, np.inf)
        for m, N in ((1, 1), (1, 2), (1, 10**12), (10**12 - 1, 10**12), (250, 500))
    ]
    risk, kl, m, N = np.transpose(cases)
    together = np.transpose(tt.risk_bound_gradient(risk, kl=kl, m=m, N=N, **given))
    alone = [tt.risk_bound_gradient(risk, kl=kl, m=m, N=N, **given) for risk, kl, m, N in cases]
    assert np.isfinite(together).all()
    np.testing.assert_allclose(alone, together, rtol=1e-9 * (divergence == "mixture"))
