"""The kl kernel for small beta: its lemmas in docs/proofs/kl-panels.md, then its answers."""

import math
from functools import cache

import numpy as np
import pytest

import definition
from definition import g, kl_terms, mp
from transbound_generator import exact_log_complexity
from transbound_generator._kernels import chebyshev as _chebyshev
from transbound_generator._kernels import kl as _kl
from transbound_generator._kernels import kl_panel as _kl_panel
from transbound_generator._kernels import kl_rule as _kl_rule
from transbound_generator._kernels import kl_sparse as _kl_sparse

EPSILON = 2.0**-53
PAD = 1 + _kl_sparse._LAST_ROUNDING


@cache
def kl_S(m, N, K, last=None):
    return mp.fsum(kl_terms(m, N, K, last))


@cache
def peak(m, N, low, high):
    """The largest S_K that a golden-section search finds. ln T is at least its logarithm."""
    while high - low > max(4, 1e-6 * low):
        step = round(0.382 * (high - low))
        left, right = low + step, high - step
        low, high = (left, high) if kl_S(m, N, left) < kl_S(m, N, right) else (low, right)
    return max(kl_S(m, N, K) for K in {low + k * (high - low) // 4 for k in range(5)})


def test_the_oracle_agrees_with_the_definition():
    for m, N, K in [(1, 9, 4), (7, 40, 3), (12, 300, 150)]:
        assert abs(kl_S(m, N, K) / definition.real(definition.S("kl", m, N, K)) - 1) < 1e-70


@pytest.mark.parametrize("n", [8, 9, 13, 100, 4097, 10**7])
def test_gauss_rule_is_exact_to_degree_9(n):
    inner, outer, *weights = map(mp.mpf, _kl_rule.gauss_rule(n))
    assert 0 < inner < outer < (n - 1) / 2
    assert abs((weights[0] + 2 * weights[1] + 2 * weights[2]) / n - 1) < 8 * EPSILON
    for k in (2, 4, 6, 8, 10):
        total = 2 * mp.bernpoly(k + 1, mp.mpf(n + 1) / 2) / (k + 1)
        missing = total - 2 * (weights[1] * inner**k + weights[2] * outer**k)
        if k < 10:
            assert abs(missing / total) < 100 * EPSILON
        else:
            assert 0.3 < missing / (_kl_rule._GAUSS_ERROR * mp.mpf(n) ** 11) <= 1 + 1e-12


def real_term(a, m, N, K):
    L, b = N - K, m - a
    weight = mp.ff(K, a) * mp.ff(L, b) / mp.ff(N, m) * (N / mp.mpf(K)) ** a * (N / mp.mpf(L)) ** b
    return g(a) * g(b) / g(m) * weight


def share_of_block_error(m, N, panel, K, first, n):
    """The rule's error on one block, over the proven bound on it."""
    W, sigma = _kl_rule.smoothness(m, N, *panel)
    inner, outer, *weights = _kl_rule.gauss_rule(n)
    centre = first + mp.mpf(n - 1) / 2
    nodes = [(0, 0), (1, inner), (1, -inner), (2, outer), (2, -outer)]
    rule = sum(weights[i] * real_term(centre + x, m, N, K) for i, x in nodes)
    error = abs(rule - mp.fsum(kl_terms(m, N, K, first + n - 1)[first:]))
    return error / (W * _kl_rule.block_error(first, n, m, sigma))


@pytest.mark.parametrize(
    ("m", "N", "K0", "K1", "A"), [(128, 4096, 256, 600, 128), (600, 10**5, 2000, 5000, 400)]
)
def test_the_gauss_error(m, N, K0, K1, A):
    for K in (K0, K1):
        for first, n in [(4, 12), (16, 20), (16, 60), (30, 80), (60, 50), (A - 60, 55)]:
            assert share_of_block_error(m, N, (K0, K1, A), K, first, n) <= 1


@pytest.mark.slow
def test_the_gauss_error_is_nearly_attained():
    """First where alpha limits the block, then where w does."""
    for m, N, K, first, n in [(2000, 10**12, 10**11, 100, 30), (6000, 200_000, 10**5, 2900, 200)]:
        assert 0.01 < share_of_block_error(m, N, (K, K + 1, m), K, first, n) <= 1


@pytest.mark.parametrize("aim", [0.1, 1e-5, 1e-11])
def test_rule_encloses_the_sum(aim):
    """At the limits of a panel's conditions."""
    for m, N, K0, K1, A in [
        (1, 4096, 256, 1024, 1),
        (128, 4096, 256, 1024, 128),
        (2000, 64_000, 4096, 16_384, 2000),
        (2000, 10**12, 2 * 10**11, 5 * 10**11, 2000),
        (6000, 10**6, 30_000, 120_000, 5500),
    ]:
        nodes, weights, error = _kl_rule.rule(m, N, K0, K1, A, aim)
        assert error < 3 * aim
        for K in (K0 + 0.0, 1.37 * K0, K1 + 0.0):
            total = _kl_rule.rule_sum(m, N, K, nodes, weights)
            assert abs(total - kl_S(m, N, K, A)) <= error + _kl_panel.sum_rounding(A, K0) * total


def test_w_stays_within_its_rounding_budget_at_the_largest_sizes():
    for m, N, K in [
        (3 * 10**6, 10**12, 5 * 10**11),
        (10**9, 10**12, 10**6),
        (10**9, 10**12, 2**29),
    ]:
        for a in (0.0, m * K / N, min(0.999 * m, 32 * K**0.5)):
            computed = _kl_rule.rule_sum(m, N, 1.0 * K, np.array([a]), np.ones(1))
            truth = real_term(mp.mpf(a), m, N, K) * g(m) / (g(a) * g(m - mp.mpf(a)))
            assert abs(computed / truth - 1) < _kl_panel.sum_rounding(max(a, m * K / N), K) / 2


def test_g_is_within_128_roundings_at_a_node():
    for x in np.linspace(_kl_rule._CLEARANCE, 64, 100).tolist():
        assert abs(_kl_rule.g_large(x) / g(x) - 1) < 128 * EPSILON


def test_a_rule_that_needs_too_many_nodes_proves_nothing():
    assert _kl_rule.rule(5000, 10**9, 10**8, 2 * 10**8, 5000, 1e-40)[2] == math.inf


@pytest.mark.parametrize(
    ("m", "N", "A", "centre"), [(5, 4096, 5, 0.5), (128, 4096, 90, 0.2), (250, 10**4, 250, 0.6)]
)
@pytest.mark.parametrize("angle", [0.4, 1.0])
def test_the_chebyshev_error(m, N, A, centre, angle):
    def total(x):
        odds = centre * mp.exp(0.5 * x)
        return kl_S(m, N, N * odds / (1 + odds), A)

    constant, rho = _kl_panel.interpolation_error(m, N, A, centre, 0.5, angle)
    assert constant < math.inf
    for turn in range(9):
        z = rho * mp.expjpi(mp.mpf(turn) / 8)
        assert abs(total((z + 1 / z) / 2)) <= constant * (rho - 1) / 4
    for degree in (2, 5):
        xs = _chebyshev.points(degree)
        series = _chebyshev.interpolate(xs, np.array([float(total(x)) for x in xs.tolist()]))
        for x in (-0.9, -0.5, 0.1, 0.6):
            assert abs(_chebyshev.evaluate(series, x) - total(x)) <= constant / rho**degree


def test_the_chebyshev_error_proves_nothing_where_its_condition_fails():
    assert _kl_panel.interpolation_error(128, 4096, 128, 0.07, 0.5, 1.3)[0] == math.inf


@pytest.mark.parametrize("degree", [2, 7, _chebyshev.LARGEST_DEGREE])
def test_chebyshev_interpolation(degree):
    xs, grid = _chebyshev.points(degree), np.linspace(-1, 1, 2001)
    basis = [_chebyshev.interpolate(xs, values) for values in np.eye(degree + 1)]
    at_points = [[_chebyshev.evaluate(series, x) for x in xs] for series in basis]
    assert np.abs(at_points - np.eye(degree + 1)).max() < 2**10 * EPSILON
    polynomials = [np.polynomial.Chebyshev(series) for series in basis]
    assert sum(np.abs(polynomial(grid)) for polynomial in polynomials).max() <= _chebyshev.LEBESGUE
    for series, polynomial in zip(basis, polynomials, strict=True):
        assert np.abs(polynomial.deriv(2)(grid)).max() <= _chebyshev.curvature(series) * PAD


@pytest.mark.parametrize(("enough", "slack"), [(0.0, 1e-9), (0.0, 0.3), (50.0, 1e-9)])
def test_polynomial_maximum_finds_any_of_many_peaks(enough, slack):
    Ks, rng = np.arange(300, 1101), np.random.default_rng(0)
    ys = np.log(Ks / (5000 - Ks))
    middle, half_width = (ys[0] + ys[-1]) / 2, (ys[-1] - ys[0]) / 2
    for series in rng.normal(size=(30, 12)):
        panel = (300, 1100, math.exp(middle), half_width)
        rough = np.polynomial.Chebyshev(series)((ys - middle) / half_width)
        candidates = Ks[rough > rough.max() - 1e-6].tolist()
        xs = [mp.log(mp.mpf(K) / (5000 - K) / panel[2]) / half_width for K in candidates]
        largest = max(mp.fsum(c * mp.chebyt(k, x) for k, c in enumerate(series)) for x in xs)
        value, bound = _kl_panel.polynomial_maximum(series, 5000, panel, enough, slack)
        # The function leaves its rounding to the pad that the search adds.
        assert value - _kl_sparse._LAST_ROUNDING <= largest <= bound + _kl_sparse._LAST_ROUNDING
        assert bound <= max(enough, value + slack)


@pytest.mark.slow
@pytest.mark.parametrize("aim", [4.0, 0.01, 1e-9])
def test_a_panel_encloses_every_K(aim):
    for m, N, K0, K1 in [(100, 4096, 1500, 2048), (140, 4500, 600, 900), (3, 4097, 256, 400)]:
        sums = [kl_S(m, N, K) for K in range(K0, K1 + 1)]
        low, high, first, last = _kl_panel.enclose(m, N, K0, K1, aim, 0.0)
        assert low / PAD <= max(sums) <= high * PAD
        assert sums[0] <= first * PAD
        assert sums[-1] <= last * PAD
        assert high - low <= 2 * aim + 3e-9


def test_the_small_K_bound():
    for m, N in [(1, 30), (2, 100), (10, 100), (30, 60), (20, 400)]:
        sums = [definition.real(definition.S("kl", m, N, K)) for K in range(N // 2 + 1)]
        for K in range(1, N // 2 + 1):
            assert max(sums[: K + 1]) <= _kl_sparse.small_K_bound(m, N, K, float(sums[K]))


@pytest.mark.slow
def test_the_far_K_bound():
    for m, N in [(170, 5440), (1200, 38_400), (3000, 96_000), (2000, 10**5)]:
        least = math.ceil(2.5 * (N / m) ** 2) + 1
        Ks = np.geomspace(least, N // 2, 8).astype(int).tolist()
        for i, K in enumerate(Ks):
            assert max(kl_S(m, N, k) for k in Ks[i:]) <= _kl_sparse.far_K_bound(m, N, K) < math.inf
        assert _kl_sparse.far_K_bound(m, N, least - 3) == math.inf


# The best K is N/2, is about to leave it, has just left it, and is far from it.
SIZES = [
    *((m, 4096) for m in (1, 2, 17, 128)),
    *((m, 10_001) for m in (225, 230, 235, 312)),
    *(pytest.param(m, 10**5, marks=pytest.mark.slow) for m in (740, 755, 900, 3125)),
    pytest.param(2400, 10**6, marks=pytest.mark.slow),
    (40, 10**12),
]


def excess(m, N):
    low, high = N // 2 if m == 1 else min(N // 4, (N // m) ** 2), min(N // 2, 4 * (N // m) ** 2)
    return exact_log_complexity(m, N, divergence="kl") - mp.log(peak(m, N, low, high))


@pytest.mark.parametrize(("m", "N"), SIZES)
def test_never_below_the_peak(m, N):
    assert excess(m, N) >= 0


@pytest.mark.slow
@pytest.mark.parametrize(("m", "N"), [(2, 4096), (17, 4097)])
def test_never_below_any_K(m, N):
    """Unlike `peak`, this assumes no shape in K."""
    largest = max(kl_S(m, N, K) for K in range(1, N // 2 + 1))
    assert exact_log_complexity(m, N, divergence="kl") >= mp.log(largest)


@pytest.mark.parametrize(("m", "N"), SIZES)
def test_within_6e_10_of_the_peak(m, N):
    assert excess(m, N) <= 6e-10


def random_sizes(count, largest_N):
    rng = np.random.default_rng(0)
    for N in np.geomspace(4096, largest_N, count).astype(int).tolist():
        yield int(2 * (N / 64) ** rng.random()), N
        yield min(int(math.sqrt(N * 2 ** rng.uniform(0, 8))), N // 32), N


@pytest.mark.slow
def test_the_panels_always_suffice():
    """Otherwise the answer is still right, but up to a thousand times slower."""
    for m, N in random_sizes(1500, 1e12):
        lower, upper = _kl_sparse.search(m, N)
        assert upper - lower <= _kl.EXACT_TOLERANCE


@pytest.mark.slow
def test_the_two_searches_agree():
    for m, N in random_sizes(100, 1e9):
        lower, upper = _kl_sparse.search(m, N)
        assert lower <= _kl.log_complexity(m, N) <= upper + 6e-10
        assert _kl.likely_level(m, N) <= upper


@pytest.mark.parametrize("found", [(0.0, math.inf), (2.0, 2.0 + 1e-9)])
def test_a_loose_enclosure_is_not_accepted(monkeypatch, found):
    monkeypatch.setattr(_kl_sparse, "search", lambda m, N: found)
    assert 0 <= excess(17, 4096) <= 6e-10
