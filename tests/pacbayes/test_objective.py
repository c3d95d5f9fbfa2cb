"""The training objective: the bound where that is informative, and never flat."""

import itertools

import numpy as np
import pytest

import transbound_tables as tt
from transbound_tables.pacbayes.objective import narrowed, objective
from transbound_tables.query.bounds import find
from transbound_tables.query.problem import checked_problem

KINDS = list(
    itertools.product(["dstar", "kl", "best", "mixture"], ["upper", "lower"], ["full", "unlabeled"])
)
RISK, KL = np.meshgrid([0.01, 0.3, 0.7, 0.99], [0.5, 30, 400, 3000, 279_210])


def evaluated(risk, kl, kind, m=250, N=700):
    divergence, side, on = kind
    problem = checked_problem(risk=risk, kl=kl, m=m, N=N, delta=0.05, side=side, on=on)
    return objective(find(divergence), problem)


@pytest.mark.parametrize("kind", KINDS, ids="-".join)
def test_is_the_bound_or_beyond_it_with_true_slopes(kind):
    divergence, side, on = kind
    sign = 1 if side == "upper" else -1
    value, in_risk, in_kl = evaluated(RISK, KL, kind)
    found = tt.certify(RISK, kl=KL, m=250, N=700, divergence=divergence, side=side, on=on)
    assert 0 < found.trivial.sum() < found.trivial.size
    assert (value == found.bound)[~found.trivial].all()
    assert (sign * value > sign * found.bound)[found.trivial].all()
    assert (in_risk > 0).all()
    assert (sign * in_kl > 0).all()
    for slope, (dq, dk) in ((in_risk, (1e-4, 0)), (in_kl, (0, 1e-3 * KL))):
        above, below = (evaluated(RISK + s * dq, KL + s * dk, kind)[0] for s in (1, -1))
        np.testing.assert_allclose(slope, (above - below) / (2 * (dq + dk)), rtol=2e-3)


@pytest.mark.parametrize("side", ["upper", "lower"])
@pytest.mark.parametrize("on", ["full", "unlabeled"])
def test_scalars_get_what_arrays_get(side, on):
    kl, kind = [0.5, 400.0, 279_210.0], ("auto", side, on)
    scalars = [evaluated(0.3, nats, kind) for nats in kl]
    np.testing.assert_allclose(np.transpose(scalars), evaluated(0.3, kl, kind), rtol=1e-6)


@pytest.mark.parametrize("divergence", ["dstar", "kl", "mixture"])
def test_is_continuous_where_the_bound_turns_trivial(divergence):
    kind = (divergence, "upper", "full")
    edge = tt.max_kl(0.714285, risk=0.2, m=250, N=700, divergence=divergence)
    before, after = (evaluated(0.2, edge * factor, kind)[0] for factor in (0.999, 1.001))
    assert before < 5 / 7 < after < before + 0.003


@pytest.mark.parametrize(
    ("risk", "kl", "m", "N"),
    [(0, 0, 1, 2), (1, 0, 250, 700), (0, 1e9, 250, 700), (0.5, np.inf, 9, 10**12), (1, 5, 1, 9)],
)
@pytest.mark.parametrize("divergence", ["dstar", "kl", "mixture"])
def test_has_finite_positive_slopes_at_the_edges(risk, kl, m, N, divergence):
    value, *slopes = evaluated(risk, kl, (divergence, "upper", "unlabeled"), m, N)
    assert value >= tt.risk_bound(risk, kl=kl, m=m, N=N, divergence=divergence, on="unlabeled")
    assert all(0 < slope < np.inf for slope in slopes)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize(("side", "sign"), [("upper", 1), ("lower", -1)])
def test_narrowing_gives_the_next_float_outwards(dtype, side, sign):
    random = np.random.RandomState(0)
    sizes = np.r_[2 ** random.uniform(-160, 15, 2000), 2.0 ** np.arange(-160, 15), 1e-290]
    values = np.r_[sizes, -sizes]
    found = narrowed(values, np.finfo(dtype), side)
    assert (found.astype(dtype) == found).all()
    assert (sign * found >= sign * values).all()
    inwards = np.nextafter(found.astype(dtype), dtype(-sign * np.inf))
    assert (sign * inwards < sign * values).all()
