"""Each safety term of the mixture bound is there, although real errors are far smaller."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from mpmath import mpf

import mixture_oracle as oracle
import transbound_tables as tt
from transbound_tables.pacbayes.mixture import ladder, method, moments, solve
from transbound_tables.pacbayes.mixture.method import _prepare
from transbound_tables.query.inversion import SCALAR
from transbound_tables.query.problem import Problem


def true_exponent_and_pad(rate, q, y, m, N):
    """As "The computed mixture is a lower bound" states them."""
    u, n = N - m, min(m, N - m)
    K, theta = N * q + u * y, mpf(n) / N
    exponent, reach = oracle.psi(K, rate, m, N) - rate * m * q, rate * m * u * y / N
    shifted = max(K - 1, 0)
    k, t = min(shifted, N - shifted), -mpmath.log(oracle.rho(shifted, mpmath.exp(-rate), m, N))
    t = (t - rate * (m > u)) * (1 if k == shifted else -1)
    sizes = 2 * reach - exponent + k * abs(t + mpmath.expm1(t)) + (k + min(K, 1)) * theta * rate
    return exponent, sizes * 2**-46 + 2**-44


@oracle.precise
@pytest.mark.parametrize("rate", [1e-5, 0.3, 8.5])
@pytest.mark.parametrize("m", [1, 10**6, 5 * 10**11, 10**12 - 10**6, 10**12 - 1])
def test_each_pad_is_there(monkeypatch, rate, m):
    """One rate at a time, and with four fifths of the pad left over."""
    monkeypatch.setattr(ladder, "rates", lambda *_: [rate])
    monkeypatch.setattr(ladder, "weights", lambda _: [1.0])
    N = 10**12
    rungs = moments.rungs_of(SCALAR, float(m), float(N), None, "upper")
    points = [(0.0, 1e-30), (5e-13, 0.0), (1e-9, 1e-3), (0.1, 0.0), (0.45, 0.0), (0.9, 0.01)]
    for q, y in [*points, (0.1, 0.9), (0.3, 0.7)]:
        case = moments.Case(q, 1 - q, float(1 - Fraction(q) - Fraction(1 - q)), 0.0, m, N)
        found = moments.evaluate(SCALAR, y, case, rungs, safe=True).excess
        true, pad = true_exponent_and_pad(mpf(rate), mpf(q), mpf(y), m, N)
        assert found <= true - 0.8 * pad, (q, y)


@oracle.precise
@pytest.mark.parametrize("side", ["upper", "lower"])
def test_the_case_keeps_the_exact_room_and_rounds_the_budget_up(side):
    for risk, delta in [(0.1, 0.05), (0.3, 0.1), (0.7, 5e-324), (1e-30, math.nextafter(1, 0))]:
        problem = Problem(risk, -1e-6, 5, 10, delta, side=side)
        case = _prepare(SCALAR, problem, problem)[0]
        assert mpf(case.ahead) + case.ahead_rest == (1 - mpf(risk) if side == "upper" else risk)
        assert case.budget >= -mpmath.log(delta) * (1 + 2**-50)


@pytest.mark.parametrize("risk", [0.2, [0.2, 0.7]])
@pytest.mark.parametrize("checked_steps", [0, 14])
def test_only_a_safe_evaluation_decides(monkeypatch, risk, checked_steps):
    def never_surely_over(*given, safe):
        value = moments.evaluate(*given, safe=safe)
        unsure = {"excess": np.minimum(value.excess, -1e-30), "tangent_range": 0.0}
        return value._replace(**unsure) if safe else value

    monkeypatch.setattr(solve, "evaluate", never_surely_over)
    monkeypatch.setattr(solve, "_CHECKED_STEPS", checked_steps)
    given = {"kl": 5, "m": 250, "N": 500, "on": "unlabeled", "divergence": "mixture"}
    assert np.all(tt.risk_bound(risk, **given) == 1)


@oracle.precise
@pytest.mark.parametrize("spoiled", [1.0, 1.01])
@pytest.mark.parametrize(("m", "N"), [(3, 10), (900, 1000), (10**11, 10**12)])
def test_the_tangent_stays_below_F(m, N, spoiled):
    """Even from a tilt that is far from the best, and only where K stays above 1."""
    rungs = moments.rungs_of(SCALAR, float(m), float(N), None, "upper")
    for name in ("tilts", "flipped"):
        tilts = getattr(rungs, name)
        rungs = rungs._replace(**{name: tilts._replace(numerator=tilts.numerator / spoiled)})
    for q, y in [(0.0, 1.01 / (N - m)), (0.25, 0.125), (0.75, 0.125)]:
        case = moments.Case(q, 1 - q, 0.0, 0.0, m, N)
        value = moments.evaluate(SCALAR, y, case, rungs, safe=True)
        assert 0 < value.tangent_range <= min(y, (N * q + (N - m) * y - 1) / (N - m)) / 63.9
        for step in (mpf(value.tangent_range), -mpf(value.tangent_range)):
            true = oracle.F(m * mpf(q), N * mpf(q) + (N - m) * (y + step), m, N)
            assert value.excess + value.slope * (N - m) * step <= true


@oracle.precise
@pytest.mark.parametrize("q", [0.25, 0.75])
def test_the_tangent_has_the_slope_of_the_tilt_that_was_used(monkeypatch, q):
    monkeypatch.setattr(ladder, "rates", lambda *_: [1.0])
    monkeypatch.setattr(ladder, "weights", lambda _: [1.0])
    rungs = moments.rungs_of(SCALAR, 30.0, 100.0, None, "upper")
    fixed = {}  # coefficients that give a tilt far from the best
    for name in ("tilts", "flipped"):
        tilts = getattr(rungs, name)
        p = min(q + 0.06, 0.94 - q)
        linear, product = tilts.linear + 1 - p * tilts.E, 0 * tilts.product
        fixed[name] = tilts._replace(linear=linear, product=product)
    case = moments.Case(q, 1 - q, 0.0, 0.0, 30, 100)
    slope = moments.evaluate(SCALAR, 0.1, case, rungs._replace(**fixed), safe=True).slope
    tilts, sign = (fixed["tilts"], 1) if q < 0.5 else (fixed["flipped"], -1)
    t = mpmath.log1p(tilts.numerator[0] / (2 * (tilts.linear[0] + p * tilts.E[0])))

    def cumulant(p):
        parts = ((70, t), (30, t - sign))
        return sum(n * (mpmath.log1p(p * mpmath.expm1(x)) - p * x) for n, x in parts)

    assert abs(slope - (0.3 - sign * mpmath.diff(cumulant, p) / 100)) < 1e-14


def test_a_tangent_decides_only_where_it_is_over_budget(monkeypatch):
    monkeypatch.setattr(solve, "_TANGENT_OVERSHOOT", -1e-6)
    given = {"risk": 0.2, "kl": 5, "m": 250, "N": 500}
    assert oracle.is_valid(tt.risk_bound(**given, divergence="mixture"), **given)


def test_a_gap_is_carried_over_outwards(monkeypatch):
    """On the lower side, where the subtraction shows the gap's last bits."""
    N = 10**12 - 11
    risks, m = np.random.default_rng(0).random(200), np.arange(1, 201)
    for y in (risks, np.inf):
        monkeypatch.setattr(solve, "gap", lambda *_, y=y: y)
        bounds = tt.risk_bound(risks, kl=0, m=m, N=N, side="lower", divergence="mixture")
        for bound, risk, size in zip(bounds, risks, m.tolist(), strict=True):
            assert Fraction(bound) <= Fraction(risk) * size / N


@pytest.mark.parametrize("side", ["upper", "lower"])
@pytest.mark.parametrize("on", ["full", "unlabeled"])
def test_claims_on_either_side_of_the_root(side, on):
    given = {"risk": 0.2, "kl": 5.0, "m": 250, "N": 500, "side": side, "on": on, "expect": (0.1, 2)}
    bound, problem = tt.risk_bound(**given, divergence="mixture"), Problem(**given, delta=0.05)
    inwards = -5e-10 if side == "upper" else 5e-10
    assert method.is_outside(problem, bound + 2e-6 * inwards)
    assert not method.is_outside(problem, bound + inwards)
    assert not method.is_outside(problem, float(side == "lower"))
    assert not method.is_outside(problem._replace(kl=math.inf), bound)
    assert method.is_outside(problem._replace(kl=math.inf), float(side == "upper"))
    rounded_zero = tt.risk_bound(**given | {"kl": 0}, divergence="mixture") + inwards
    assert not method.is_outside(problem._replace(kl=-1e-6), rounded_zero)
