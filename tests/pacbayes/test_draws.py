"""`draws=`: a posterior that can only be sampled."""

import math
from fractions import Fraction

import mpmath
import pytest

import transbound_tables as tt
from transbound_tables.pacbayes.certain import half
from transbound_tables.pacbayes.certificate import risk_from_draws

GIVEN = {"kl": 5, "m": 250, "N": 500}
METHODS = [{"divergence": name} for name in ("dstar", "kl", "best", "mixture")]
METHODS += [{"divergence": "triangular", "log_complexity": 2.0}]


@pytest.mark.parametrize("side", ["upper", "lower"])
@pytest.mark.parametrize("mean", [0.0, 1e-9, 0.2, 0.999, 1.0])
@pytest.mark.parametrize(("draws", "delta"), [(1, 0.5), (1000, 0.025), (10**15, 1e-300)])
def test_the_risk_is_never_inside_the_chernoff_limit(side, mean, draws, delta):
    end = risk_from_draws(mean, draws, delta, side)
    with mpmath.workdps(80):
        q, p = mpmath.mpf(mean), mpmath.mpf(end)
        if end != (side == "upper"):
            kl = sum(a * mpmath.log(a / b) for a, b in ((q, p), (1 - q, 1 - p)) if a)
            assert draws * kl >= -mpmath.log(delta)
    assert end >= mean if side == "upper" else end <= mean


def test_the_budget_of_the_draws_is_rounded_up(monkeypatch):
    """The inversion's own pad would hide a shortfall."""
    monkeypatch.setattr(
        "transbound_tables.pacbayes.certificate.kl_inverse", lambda q, nats, side: nats
    )
    with mpmath.workdps(40):
        for draws in range(1, 50):
            assert risk_from_draws(0.2, draws, 0.025, "upper") >= -mpmath.log(0.025) / draws


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method["divergence"])
def test_the_shares_of_delta_add_up(method):
    def chained(side, for_draws, for_bound):
        risk = tt.kl_inverse(0.2, -math.log(for_draws) / 1000, side=side)
        return pytest.approx(tt.risk_bound(risk, side=side, delta=for_bound, **GIVEN, **method))

    upper, lower, both = (
        tt.certify(0.2, draws=1000, side=side, **GIVEN, **method)
        for side in ("upper", "lower", "both")
    )
    assert (upper.lower, upper.upper) == (0, chained("upper", 0.025, 0.025))
    assert (lower.lower, lower.upper) == (chained("lower", 0.025, 0.025), 1)
    each = 0.0125 if method["divergence"] == "mixture" else 0.025
    assert (both.lower, both.upper) == (
        chained("lower", 0.0125, each),
        chained("upper", 0.0125, each),
    )
    assert (upper.risk, upper.delta, upper.draws, upper.draws_delta) == (0.2, 0.05, 1000, 0.025)
    assert "at least 0.95," in str(upper)
    assert "1000 voters were drawn independently" in str(upper)


def test_draws_broadcast_and_are_checked():
    found = tt.certify(0.2, draws=[10, 10**9], **GIVEN)
    assert found.bound[0] > found.bound[1] > tt.risk_bound(0.2, **GIVEN)
    assert found.lower.tolist() == [0, 0]
    with pytest.raises(ValueError, match="draws must be a whole number"):
        tt.certify(0.2, draws=0, **GIVEN)


def test_halving_delta_never_rounds_up():
    for units in (2, 3, 7):
        assert 0 < 2 * Fraction(half(units * 5e-324)) <= units * Fraction(5e-324)
    with pytest.raises(ValueError, match="too small to be split"):
        tt.certify(0.2, draws=10, delta=5e-324, **GIVEN)


@pytest.mark.parametrize("side", ["upper", "lower", "both"])
def test_trivial_means_that_the_theorem_adds_nothing_to_the_draws(side):
    """Both bounds are beyond what would be certain if the mean were the labelled risk."""
    found = tt.certify(0.4, kl=[0, 1e5], m=2500, N=2600, draws=1000, side=side)
    assert (abs(found.bound - 0.4) > 100 / 2600).all()
    assert found.trivial.tolist() == [False, True]
    assert tt.Certificate(**found.to_dict()).trivial.tolist() == [False, True]
