"""Plans for a fixed classifier, against a scan of every m."""

import math
import random
from fractions import Fraction

import numpy as np
import pytest
from scipy.stats import hypergeom

import hypergeometric_oracle as oracle
import transbound_tables as tt
from transbound_tables.evaluate.exact import power as planner
from transbound_tables.evaluate.exact.power import power_of
from transbound_tables.evaluate.exact.rejection import tail_score

both_bounds = pytest.mark.parametrize("anytime", [False, True])


def exact_power(m, target, K, N, delta, anytime):
    passing = [
        x
        for x in range(m + 1)
        if oracle.upper_count(x, m, N, delta, anytime) <= Fraction(target) * N
    ]
    return Fraction(
        sum(math.comb(K, x) * math.comb(N - K, m - x) for x in passing), math.comb(N, m)
    )


def most_errors(m, target, N, anytime):
    """By bisection on the public bound, for an array of m."""
    low, high = np.full(len(m), -1), m
    while (high - low > 1).any():
        middle = (low + high + 1) // 2
        passes = tt.error_bound(middle, m=m, N=N, anytime=anytime) <= target
        low, high = np.where(passes, middle, low), np.where(passes, high, middle)
    return low


@both_bounds
def test_small_pools_match_a_scan_in_fractions(anytime):
    rng = random.Random(0)
    for _ in range(40):
        N = rng.choice([1, 2, 8, 20, 25])
        K = rng.randrange(N)
        target = min((rng.randint(K, N) + 0.5) / N, 1)
        delta, power = rng.choice([0.01, 0.05, 0.5, 0.9]), rng.choice([0.02, 0.5, 0.8, 0.99])
        given = {"error_rate": K / N, "N": N, "delta": delta, "anytime": anytime}
        powers = ((m, exact_power(m, target, K, N, delta, anytime)) for m in range(1, N + 1))
        m, reached = next((m, reached) for m, reached in powers if reached >= power)
        assert tt.required_labels(target, power=power, **given) == m
        assert reached - 1e-11 <= power_of(m, target, **given) <= reached


@pytest.mark.parametrize(
    ("target", "K", "N", "anytime"),
    [
        (0.1, 10_000, 200_000, False),
        (0.2, 20_000, 200_000, True),
        pytest.param(0.07, 10_000, 200_000, False, marks=pytest.mark.slow),
        pytest.param(0.55, 10**5, 200_000, True, marks=pytest.mark.slow),
        pytest.param(0.99, 196_000, 200_000, True, marks=pytest.mark.slow),
        pytest.param(0.31, 900, 3000, False, marks=pytest.mark.slow),
    ],
)
def test_larger_plans_match_a_scan_of_the_bound(target, K, N, anytime):
    powers = [0.3, 0.8]
    found = tt.required_labels(target, error_rate=K / N, N=N, power=powers, anytime=anytime)
    m = np.arange(1, found.max() + 1)
    reached = hypergeom.cdf(most_errors(m, target, N, anytime), N, K, m)
    assert found.tolist() == [m[reached >= power][0] for power in powers]


def test_known_plans():
    assert tt.required_labels(0.07, error_rate=0.05, N=50_000, power=0.5) == 410
    found = tt.required_labels(0.07, error_rate=0.05, N=50_000)
    assert (found, type(found)) == (864, int)


@both_bounds
def test_one_float_of_power_decides_a_near_tie(anytime):
    for K in range(2, 9):
        given = {"error_rate": K / 25, "N": 25, "anytime": anytime}
        m = tt.required_labels(0.5, power=0.6, **given)
        reached = exact_power(m, 0.5, K, 25, 0.05, anytime)
        below = float(reached) if float(reached) <= reached else math.nextafter(float(reached), 0)
        if reached < 1:
            assert tt.required_labels(0.5, power=below, **given) == m
            assert tt.required_labels(0.5, power=math.nextafter(below, 1), **given) > m


def test_power_is_lowered_by_its_whole_error():
    score = tail_score(*np.array([[52.0], [812], [2448], [46688]]))
    least = planner.Study(50_000, 2500, 3501, 0.05, False).chance(*np.array([[52.0], [864]]))
    assert least <= np.exp(-score.value - score.error) * (1 - 16 * 2.0**-53)


def test_a_rate_is_the_count_that_it_was_typed_for():
    def plan(error_rate):
        return tt.required_labels(0.1, error_rate=error_rate, N=100)

    assert plan(0.061) == plan(0.07) < plan(math.nextafter(0.07, 1)) == plan(0.08)


@pytest.mark.slow
@both_bounds
@pytest.mark.parametrize("target", [0.0505, 0.05002])
def test_plans_of_millions_have_their_power(target, anytime):
    N = 10**12
    found = tt.required_labels(target, error_rate=0.05, N=N, anytime=anytime)
    m = np.array([found - 1, found])
    x = most_errors(m, target, N, anytime)
    short, enough = (oracle.tails(int(x[i]), int(m[i]), N // 20, N)[0] for i in (0, 1))
    assert short < 0.8 <= enough


def test_a_plan_too_large_to_search_still_has_its_power(monkeypatch):
    monkeypatch.setitem(planner._LARGEST_VARIANCE, False, 0)
    m = tt.required_labels(0.5, error_rate=0.2, N=25)
    assert (
        exact_power(m - 1, 0.5, 5, 25, 0.05, False) < 0.8 <= exact_power(m, 0.5, 5, 25, 0.05, False)
    )


def test_extremes():
    with np.errstate(all="raise"):
        assert tt.required_labels(1, error_rate=1, N=10**12) == 1
        assert tt.required_labels(0.25, error_rate=0.25, N=10**6) == 10**6
        assert tt.required_labels(0, error_rate=0, N=1000) == 950
        assert tt.required_labels(0.5, error_rate=0, N=10**12, delta=5e-324) == 1074
        given = {"error_rate": 0.05, "N": 10**12}
        assert tt.required_labels(0.5, power=5e-324, **given) == 5
        assert tt.required_labels(0.5, power=1 - 2**-53, **given) < 100


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"error_rate": 0.08}, "below the error rate; got target = 0.07, error_rate = 0.08"),
        ({"N": 10}, "means 1 errors among N = 10, .* is 0.1"),
        ({"target": 7}, "target must be between 0 and 1"),
        ({"power": 1}, "power must be strictly between"),
        ({"N": 10**13}, "N must be a whole number from 1 to 1e12"),
    ],
)
def test_bad_plans_are_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        tt.required_labels(**{"target": 0.07, "error_rate": 0.05, "N": 1000} | changes)


@pytest.mark.parametrize(
    ("target", "allowed"), [(0.07, 7), (0.06, 5), (0.06 + 1e-15, 6)], ids=["above", "below", "more"]
)
def test_a_decimal_target_means_what_it_does_in_a_comparison(target, allowed):
    assert (tt.error_bound(range(101), m=100, N=100) <= target).sum() == allowed + 1
    plans = tt.required_labels([target, (allowed + 0.5) / 100], error_rate=0.02, N=100)
    assert plans[0] == plans[1]
