"""Derivatives of the bound against finite differences."""

import math

import numpy as np
import pytest

import transbound_tables as tt


@pytest.mark.parametrize("divergence", ["dstar", "kl", "best"])
@pytest.mark.parametrize("side", ["upper", "lower"])
@pytest.mark.parametrize("on", ["full", "unlabeled"])
def test_matches_finite_differences(divergence, side, on):
    risk = np.array([0.01, 0.2, 0.5, 0.93])[:, None, None]
    kl = np.array([0.5, 8.0, 1e5])[:, None]
    given = {"m": [30, 250, 470, 40_000], "N": [500, 500, 500, 10**6]}
    given |= {"divergence": divergence, "side": side, "on": on}
    gradient = tt.risk_bound_gradient(risk, kl=kl, **given)

    def slope(risk_step, kl_step):
        above, below = (
            tt.risk_bound(risk + sign * risk_step, kl=kl + sign * kl_step, **given)
            for sign in (1, -1)
        )
        return (above - below) / (2 * (risk_step + kl_step))

    assert (gradient.bound == tt.risk_bound(risk, kl=kl, **given)).all()
    assert gradient.risk == pytest.approx(slope(1e-5, 0), rel=1e-4, abs=1e-6)
    assert gradient.kl == pytest.approx(slope(0, 1e-3), rel=1e-4, abs=1e-8)


@pytest.mark.parametrize("divergence", ["dstar", "kl"])
def test_defined_where_clipped_and_at_the_edges(divergence):
    def slopes(risk, **changes):
        given = {"kl": 5, "m": 100, "N": 500, "divergence": divergence} | changes
        return tt.risk_bound_gradient(risk, **given)[1:]

    assert slopes(0.2, kl=math.inf) == slopes(1) == (0.2, 0)
    assert slopes(0.2, kl=math.inf, on="unlabeled") == (0, 0)
    assert slopes(0.2, m=500) == (1, 0)
    assert slopes(1e-9)[0] < slopes(0)[0] < math.inf
    assert slopes(0.2, log_complexity=3, kl=2) == pytest.approx(slopes(0.2, log_complexity=0))
