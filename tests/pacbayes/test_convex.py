"""Inverting a divergence that has no table."""

import itertools
import math

import numpy as np
import pytest

import convex_oracle as oracle
import transbound_tables as tt
from convex_oracle import mp

ENDS = list(itertools.product(("upper", "lower"), ("full", "unlabeled")))
GIVEN = {"kl": 5, "m": 250, "N": 500, "log_complexity": 1}


def check(divergence, D, q, kl, m, N, side, on, start=None):
    bound = tt.risk_bound(
        q, kl=kl, m=m, N=N, divergence=divergence, log_complexity=0.5, side=side, on=on
    )
    p = oracle.root(D, q, (mp.mpf(kl) + 0.5 - mp.log(0.05)) / m, side, start)
    slack = oracle.slack(bound, oracle.clipped(p, q, m, N, on), side)
    assert slack >= 0
    assert slack <= 1e-9


@pytest.mark.parametrize("name", oracle.NAMED)
@pytest.mark.parametrize(("side", "on"), ENDS)
def test_named_divergences_are_safe_and_tight(name, side, on):
    sizes = [(5, 250, 500), (0, 1, 3), (1e300, 9, 10), (0, 10**15 - 10**9, 10**15), (1, 40, 10**15)]
    for q, (kl, m, N) in itertools.product([0, 1e-12, 0.2, 1 - 1e-9, 1], sizes):
        check(name, oracle.NAMED[name], q, kl, m, N, side, on)


@pytest.mark.parametrize(("side", "on"), ENDS)
def test_own_divergences_are_safe_and_tight(side, on):
    for q, (kl, m, N) in itertools.product([0, 0.2, 1], [(5, 250, 500), (0, 199_000, 200_000)]):
        check(oracle.float_kl, oracle.kl, q, kl, m, N, side, on)
        check(oracle.quadratic, oracle.quadratic, q, kl, m, N, side, on)
        check(oracle.one_sided, oracle.one_sided, q, kl, m, N, side, on, start=0)


@pytest.mark.parametrize(("side", "on"), ENDS)
@pytest.mark.parametrize("N", [1001, 2000, 10**6])
def test_a_divergence_whose_roots_both_lie_on_one_side_of_the_risk(side, on, N):
    def shifted(q, p):
        return 1000 * (p - q / 2 - 0.3) ** 2

    for q in (0.1, 0.95):
        check(shifted, shifted, q, 0, 1000, N, side, on, start=q / 2 + 0.3)


def test_infinite_values_wall_the_risk_in():
    def walled(q, p):
        return 0.0 if abs(q - p) <= 2**-10 else math.inf

    assert 0 <= tt.risk_bound(0.25, **GIVEN, divergence=walled) - (0.25 + 2**-10) <= 1e-15


def test_where_no_risk_fits_the_budget_the_bound_is_what_is_certain():
    bound = tt.risk_bound(0.2, **GIVEN, divergence=lambda q, p: 1 + (q - p) ** 2)
    assert 0.6 <= bound <= 0.6 + 1e-12


@pytest.mark.parametrize("divergence", [*oracle.NAMED, oracle.float_kl, oracle.lopsided])
def test_extremes_and_arrays(divergence):
    given = {"divergence": divergence, "log_complexity": 1, "N": 500}
    assert tt.risk_bound(0.2, kl=5, m=500, **given) == 0.2
    assert 0.6 <= tt.risk_bound(0.2, kl=math.inf, m=250, **given) <= 0.6 + 1e-12
    risks, ms = [0, 0.2, 1], [[1], [499]]
    apart = [[tt.risk_bound(q, kl=5, m=m, **given) for q in risks] for [m] in ms]
    assert tt.risk_bound(risks, kl=5, m=ms, **given).tolist() == apart
    assert tt.risk_bound([], kl=5, m=250, **given).shape == (0,)


def in_place(q, p):
    q -= p
    return 2 * q * q


def arrays_only(q, p):
    difference = q.copy()
    difference[:] -= p
    return 2 * difference**2


@pytest.mark.parametrize(
    "divergence",
    [
        lambda q, p: 2 * math.pow(q - p, 2),
        lambda q, p: 2 * np.linalg.norm(q - p) ** 2,
        lambda q, p: 2 * np.max(np.abs(q - p)) * np.abs(q - p),
        np.vectorize(lambda q, p: 0 if q == p else 2 * (q - p) ** 2),
        in_place,
        arrays_only,
    ],
)
def test_ways_to_write_one_divergence(divergence):
    expected = tt.risk_bound([0.2, 0.5], **GIVEN, divergence="quadratic")
    bounds = tt.risk_bound([0.2, 0.5], **GIVEN, divergence=divergence)
    assert bounds == pytest.approx(expected, abs=1e-12)


def test_a_plain_math_log_lambda_works_inside_the_square():
    def kl(q, p):
        return q * math.log(q / p) + (1 - q) * math.log((1 - q) / (1 - p))

    expected = tt.risk_bound(0.2, **GIVEN, divergence="kl")
    assert tt.risk_bound(0.2, **GIVEN, divergence=kl) == pytest.approx(expected, abs=1e-9)
    with pytest.raises(ValueError, match=r"raised .* at q = 0.0, .* 0 ln 0 = 0"):
        tt.risk_bound(0, **GIVEN, divergence=kl)


@pytest.mark.parametrize(
    ("divergence", "error", "message"),
    [
        (lambda q, p: abs(q - p) ** 0.5, ValueError, "not convex"),
        (lambda q, p: q * p, ValueError, "not convex"),  # though convex in each argument
        (lambda q, p: math.inf if q == p else 0, ValueError, "not convex"),
        (lambda q, p: -p * p if q == 0.2 else 0, ValueError, "not convex.* at q = 0.2,"),
        (lambda q, p: np.sqrt(q - p) ** 4, ValueError, "NaN at q = "),
        (lambda q, p: -math.inf, ValueError, "-inf at q = "),
        (lambda q, p: None, TypeError, "one real number"),
        (lambda q, p: np.float32(q - p) ** 2, TypeError, "double precision"),
        (lambda q, p: float(np.float32(q - p) ** 2), TypeError, "double precision"),
        (lambda q, p: float(np.float32(1e-6 * (q - p) ** 2)), TypeError, "values are single"),
        (lambda q, p: float(np.float32(q - p)) ** 2, TypeError, "too rough near q = "),
        (lambda q, p: (float(np.float32(q)) - p) ** 2, TypeError, "too rough"),
        (lambda q, p: (q - float(np.float32(p))) ** 2, TypeError, "too rough"),
        (lambda q, p: round((q - p) ** 2, 9), TypeError, "too rough"),
    ],
)
def test_unfit_divergences_are_refused(divergence, error, message):
    with pytest.raises(error, match=message):
        tt.risk_bound(0.2, **GIVEN, divergence=divergence)


@pytest.mark.parametrize("scale", [1e-6, 1e-5, 1e-4, 1e6])
def test_a_single_precision_step_shows_in_small_and_large_values(scale):
    with pytest.raises(TypeError, match="too rough"):
        tt.risk_bound(0.2, **GIVEN, divergence=lambda q, p: scale * (q - float(np.float32(p))) ** 2)


@pytest.mark.parametrize("scale", [0, 1e-9, 1e-3, 1])
def test_a_divergence_within_its_assumed_error_is_not_rough(scale):
    def exact(q, p):
        return scale * abs(p - q)

    def D(q, p):
        return exact(q, p) + (-1) ** round(q * 1e7) * 2.0**-48

    check(D, exact, 0.2, 5, 250, 500, "upper", "full")
    expected = tt.risk_bound(0.2, **GIVEN, divergence=exact)
    assert tt.risk_bound(0.2, **GIVEN, divergence=D) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e12])
def test_a_steep_or_straight_divergence_is_not_taken_for_a_rough_one(scale):
    def D(q, p):
        return scale * abs(p - q)

    check(D, D, 0.2, 5, 250, 500, "upper", "full")
    bound = tt.risk_bound(0.2, **GIVEN, divergence=D)
    budget = (5 + 1 - math.log(0.05)) / 250
    assert bound == pytest.approx(min(0.2 + budget / scale, 0.6), abs=1e-9)


def test_without_T_the_error_says_how_to_get_one():
    with pytest.raises(ValueError, match="exact_log_complexity"):
        tt.risk_bound(0.2, kl=5, m=250, N=500, divergence="quadratic")
