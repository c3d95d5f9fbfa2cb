"""The exact and the anytime bound: safety, tightness, coverage and arguments."""

import contextlib
import ctypes
import ctypes.util
import itertools
import math
import platform
import random
from fractions import Fraction

import mpmath
import numpy as np
import pytest

import hypergeometric_oracle as oracle
import transbound_tables as tt
from transbound_tables.evaluate.exact import rejection as ties
from transbound_tables.evaluate.exact import search
from transbound_tables.evaluate.exact.bound import count_bound, rate

DELTAS = [5e-324, 1e-300, 1e-9, 0.05, 0.25, 0.5, 0.9, 1 - 1e-9, 1 - 2**-53]
both_bounds = pytest.mark.parametrize("anytime", [False, True])


def samples(N):
    return np.array([(x, m) for m in range(N + 1) for x in range(m + 1)]).T


def large_cases(count, largest_m, seed):
    rng = random.Random(seed)
    for _ in range(count):
        N = rng.choice([10**12, int(10 ** rng.uniform(2, 12))])
        m = int(min(N - 1, largest_m) ** rng.random())
        m = rng.choice([m, m, N - m])
        x = rng.choice([0, m - 1, int(m * rng.random()), int(m ** rng.random()) - 1])
        yield x, m, N, rng.choice([*DELTAS, rng.random(), 0.05])


def assert_exact(cases, anytime, slack=0):
    found = count_bound(*zip(*cases, strict=True), "upper", anytime).tolist()
    for (x, m, N, delta), K in zip(cases, found, strict=True):
        if x + N - m > K:
            assert oracle.past_threshold(x, m, K + 1, N, delta, anytime) >= 0, "unsafe"
        if x < K:
            assert oracle.past_threshold(x, m, K, N, delta, anytime) < slack, "loose"


@both_bounds
@pytest.mark.parametrize("side", ["upper", "lower"])
def test_small_pools_equal_the_definition(side, anytime):
    exact = oracle.upper_count if side == "upper" else oracle.lower_count
    for N in (0, 1, 2, 3, 8, 20):
        x, m = samples(N)
        for delta in DELTAS:
            wanted = [exact(int(i), int(j), N, delta, anytime) for i, j in zip(x, m, strict=True)]
            assert count_bound(x, m, N, delta, side, anytime).tolist() == wanted


@both_bounds
def test_large_pools_are_safe_and_tight(anytime):
    assert_exact(list(large_cases(100, 10**5, seed=1)), anytime)


@pytest.mark.slow
@both_bounds
def test_many_large_pools_are_safe_and_tight(anytime):
    assert_exact(list(large_cases(1500, 10**7, seed=2)), anytime)


@pytest.mark.slow
@both_bounds
def test_half_of_the_largest_pool(anytime):
    cases = [(25 * 10**10, 5 * 10**11, 10**12, 0.05), (10**10, 5 * 10**11, 10**12, 5e-324)]
    assert_exact(cases, anytime, slack=3e-9)


def deltas_around_a_tie(x, m, K, N, anytime):
    """The floats on either side of the delta at which K is first ruled out."""
    with mpmath.workdps(oracle.DIGITS):
        tie = mpmath.exp(-oracle.precise_score(x, m, K, N, anytime))
        below = float(tie) if float(tie) < tie else math.nextafter(float(tie), 0)
    return below, math.nextafter(below, 1)


NEAR_TIES = [
    *((x, 500, 3000 + 170 * x, 50_000) for x in range(0, 24, 3)),
    *((x, 10**4, (x + 400) * 10**8 + 1, 10**12) for x in range(2500, 7500, 1000)),
    (3, 10**6, 6 * 10**8, 10**12),
    (2, 7, 9 * 10**11, 10**12),
]


@both_bounds
def test_one_float_of_delta_decides_a_near_tie(anytime):
    for x, m, K, N in NEAR_TIES:
        deltas = deltas_around_a_tie(x, m, K, N, anytime)
        assert count_bound(x, m, N, deltas, "upper", anytime).tolist() == [K, K - 1]
        assert count_bound(x, m, N, deltas * 3, "upper", anytime).tolist() == [K, K - 1] * 3


@both_bounds
def test_a_doubt_too_costly_to_settle_keeps_the_count(anytime, monkeypatch):
    monkeypatch.setattr(ties, "affordable", lambda *_: False)
    for x, m, K, N in NEAR_TIES:
        below, _ = deltas_around_a_tie(x, m, K, N, anytime)
        assert count_bound(x, m, N, below, "upper", anytime) == K


def test_delta_is_the_float_that_was_given():
    # One right answer has chance 1/20 at K = 19, and the float 0.05 is a little more.
    assert count_bound(0, 1, 20, [0.05, math.nextafter(0.05, 0)], "upper", False).tolist() == [
        18,
        19,
    ]


@pytest.mark.parametrize(
    ("x", "m", "N", "exact", "anytime"),
    [
        (0, 500, 50_000, 297, 446),
        (25, 500, 50_000, 3452, 4165),
        (50, 250, 500, 116, 129),
        (9, 1000, 10_000, 153, 196),
        (70, 1000, 10_000, 839, 956),
    ],
)
def test_known_counts(x, m, N, exact, anytime):
    assert round(N * tt.error_bound(x, m=m, N=N)) == exact
    assert round(N * tt.error_bound(x, m=m, N=N, anytime=True)) == anytime


def misses(N, delta, side, anytime):
    x, m = samples(N)
    bounds = dict(
        zip(zip(x, m, strict=True), count_bound(x, m, N, delta, side, anytime), strict=True)
    )
    return lambda x, m, K: bounds[x, m] < K if side == "upper" else bounds[x, m] > K


def chance_of_ever_missing(missed, K, N):
    """Exact, by counting the orders of labelling that have not missed yet."""
    orders = {0: 1}
    for m in range(N):
        following = dict.fromkeys(range(m + 2), 0)
        for x, count in orders.items():
            following[x + 1] += count * (K - x)
            following[x] += count * (N - K - (m - x))
        orders = {x: n for x, n in following.items() if n and not missed(x, m + 1, K)}
    return 1 - Fraction(sum(orders.values()), math.factorial(N))


@pytest.mark.parametrize("side", ["upper", "lower"])
@pytest.mark.parametrize(("N", "delta"), [(7, 0.5), (20, 0.05), (24, 0.25), (33, 0.01)])
def test_coverage_for_every_count(N, delta, side):
    missed = misses(N, delta, side, anytime=False)
    for K in range(N + 1):
        for m in range(1, N + 1):
            failing = (x for x in range(m + 1) if missed(x, m, K))
            ways = sum(math.comb(K, x) * math.comb(N - K, m - x) for x in failing)
            assert Fraction(ways, math.comb(N, m)) <= Fraction(delta)


@pytest.mark.parametrize("side", ["upper", "lower"])
@pytest.mark.parametrize(("N", "delta"), [(7, 0.5), (20, 0.05), (32, 0.25), (50, 0.01), (30, 0.9)])
def test_coverage_over_all_stopping_times(N, delta, side):
    missed = misses(N, delta, side, anytime=True)
    assert max(chance_of_ever_missing(missed, K, N) for K in range(N + 1)) <= Fraction(delta)


def test_repeated_looks_void_the_exact_bound():
    assert chance_of_ever_missing(misses(50, 0.05, "upper", anytime=False), 25, 50) > 0.15


def test_counts_ruled_out_at_any_time_form_an_upper_interval():
    for x, m in samples(18).T.tolist():
        values = [oracle.evidence(x, m, K, 18) for K in range(max(x, 1), x + 18 - m + 1)]
        assert all(later >= now for now, later in itertools.pairwise(values) if now > 1)


@both_bounds
def test_scalars_arrays_and_plain_bisection_agree(anytime, monkeypatch):
    cases = list(large_cases(100, 10**7, seed=3))
    x, m, N, delta = zip(*cases, strict=True)
    together = tt.error_bound(x, m=m, N=N, delta=delta, anytime=anytime).tolist()
    alone = [tt.error_bound(x, m=m, N=N, delta=d, anytime=anytime) for x, m, N, d in cases]
    monkeypatch.setattr(search, "_ROUNDS", 0)
    bisected = tt.error_bound(x, m=m, N=N, delta=delta, anytime=anytime).tolist()
    assert together == alone == bisected


def test_long_arrays_and_repeated_counts():
    x = np.random.default_rng(0).integers(0, 41, (3, 7000))
    each = np.array([tt.error_bound(i, m=40, N=900) for i in range(41)])
    assert (tt.error_bound(x, m=40, N=900) == each[x]).all()
    assert (tt.error_bound(x.T, m=40, N=[900, 901, 900])[:, 2] == each[x[2]]).all()
    assert tt.error_bound([], m=40, N=900).shape == (0,)


def test_equal_counts_from_different_samples_have_their_own_bounds():
    sizes = range(40, 10, -5)  # each with 30 examples unlabelled
    wanted = [oracle.upper_count(3, m, m + 30, 0.05, False) for m in sizes]
    assert count_bound(3, sizes, np.add(sizes, 30), 0.05, "upper", False).tolist() == wanted


@pytest.mark.parametrize("side", ["upper", "lower"])
@pytest.mark.parametrize("largest", [2**26, 2**28, 2**29, 10**12])
def test_rates_round_outward_by_less_than_a_float(side, largest):
    rng = random.Random(0)
    totals = [*range(1, 300), *(rng.randrange(1, largest) for _ in range(1000)), 2**26, largest]
    pairs = [(k, n) for n in totals for k in (0, 1, rng.randrange(n), n // 2, n - 1, n)]
    sign = 1 if side == "upper" else -1
    for (k, n), found in zip(pairs, rate(*zip(*pairs, strict=True), side).tolist(), strict=True):
        inward = math.nextafter(found, -sign * math.inf)
        assert sign * Fraction(inward) < sign * Fraction(k, n) <= sign * Fraction(found)
    assert rate(0, 0, side) == (side == "upper")


@pytest.mark.parametrize("side", ["upper", "lower"])
def test_both_parts_come_from_one_count(side):
    K = int(count_bound(25, 500, 50_000, 0.05, side, False))
    assert tt.error_bound(25, m=500, N=50_000, side=side) == rate(K, 50_000, side)
    found = tt.error_bound(25, m=500, N=50_000, side=side, on="unlabeled")
    assert type(found) is float
    assert found == rate(K - 25, 49_500, side)


@both_bounds
def test_a_delta_that_underflowed_rules_nothing_out(anytime):
    assert count_bound(3, 5000, 10**6, 0.0, "upper", anytime) == 10**6 - 4997


@contextlib.contextmanager
def subnormals_flushed():
    if (platform.machine(), platform.libc_ver()[0]) != ("x86_64", "glibc"):
        pytest.skip("sets the MXCSR register through glibc")
    libm, saved = ctypes.CDLL(ctypes.util.find_library("m")), (ctypes.c_uint32 * 8)()
    libm.fegetenv(saved)
    libm.fesetenv((ctypes.c_uint32 * 8)(*saved[:7], saved[7] | 0x8040))
    try:
        assert math.ulp(1e-300) * 0.5 == 0
        yield
    finally:
        libm.fesetenv(saved)


def test_a_power_of_zero_is_refused_with_subnormals_flushed():
    with subnormals_flushed(), pytest.raises(ValueError, match="power must be strictly between"):
        tt.required_labels(0.1, error_rate=0.05, N=100, power=0.0)


@both_bounds
def test_a_flushed_delta_rules_nothing_out(anytime):
    with subnormals_flushed():
        assert count_bound(3, 5000, 10**6, 1e-310, "upper", anytime) == 10**6 - 4997


@both_bounds
@pytest.mark.parametrize("setting", [subnormals_flushed, lambda: np.errstate(all="raise")])
def test_floating_point_settings_change_nothing(setting, anytime):
    deltas = [2.0**-1022, 1e-300, 0.05, 0.5, 1 - 2**-53]

    def bounds():
        given = {"m": 5000, "N": 10**9, "anytime": anytime}
        alone = [tt.error_bound(40, delta=delta, **given) for delta in deltas]
        return alone, tt.error_bound(40, delta=deltas, **given).tolist()

    usual = bounds()
    with setting():
        assert bounds() == usual


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"errors": 0.05}, ValueError, "got 0.05. Pass the count .* not their rate"),
        ({"errors": [1, 2.5]}, ValueError, "got 2.5 at index 1. Pass the count"),
        ({"errors": -1}, ValueError, "errors must be a whole number from 0 to m; got -1"),
        ({"errors": math.nan}, ValueError, "errors must be .* got nan"),
        ({"errors": [1, 101]}, ValueError, "errors = 101, m = 100 at index 1"),
        ({"errors": True}, TypeError, "errors must be an int"),
        ({"m": 0}, ValueError, "m must be a whole number"),
        ({"m": 1001}, ValueError, "m must be at most N"),
        ({"m": 1000, "on": "unlabeled"}, ValueError, "no example is left"),
        ({"N": 10**12 + 1}, ValueError, "N must be a whole number from 1 to 1e12"),
        ({"N": 1000.5}, ValueError, "N must be a whole number from 1 to 1e12"),
        ({"delta": 1}, ValueError, "delta must be strictly between"),
        ({"side": "both"}, ValueError, "side must be one of"),
        ({"anytime": "no"}, TypeError, "anytime must be True or False"),
        ({"errors": [1, 2], "m": [5, 6, 7]}, ValueError, "do not broadcast"),
    ],
)
def test_bad_arguments_are_named(changes, error, message):
    with pytest.raises(error, match=message):
        tt.error_bound(**{"errors": 5, "m": 100, "N": 1000} | changes)


def test_series_with_different_labels_are_refused():
    pd = pytest.importorskip("pandas")
    with pytest.raises(ValueError, match="errors"):
        tt.error_bound(pd.Series({"a": 1, "b": 9}), m=pd.Series({"b": 50, "a": 500}), N=1000)
