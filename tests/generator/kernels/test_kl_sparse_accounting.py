"""Every bound and every error of the kl kernel for small beta reaches its result.

The proven errors are far above the real ones, so no oracle would notice one that went missing.
These tests run a function uncompiled, and replace what it calls.
"""

import math
from functools import partial

import numpy as np
import pytest

from definition import g, kl_terms
from interpreted import interpreted  # noqa: F401
from transbound_generator._kernels import kl_panel as _kl_panel
from transbound_generator._kernels import kl_rule as _kl_rule
from transbound_generator._kernels import kl_sparse as _kl_sparse

PAD = 2.0**-35
same = partial(pytest.approx, rel=1e-12, abs=0)
pytestmark = pytest.mark.usefixtures("interpreted")
m, N, K0, K1, A = 3000, 10**5, 4000, 8000, 700
SLOWER = [pytest.param(*mN, marks=pytest.mark.slow) for mN in [(1000, 10**5 + 1), (10**5, 10**7)]]


def traced_search(m, N, doubled=None):
    """The upper bound, and the ranges of K that it rests on. One panel's bound may be doubled."""
    enclose, small, far = _kl_panel.enclose, _kl_sparse.small_K_bound, _kl_sparse.far_K_bound
    level = math.exp(_kl_sparse.search(m, N)[1])
    ranges = set()

    def panel(m, N, K0, K1, aim, enough):
        ranges.add((K0, K1))
        low, high, *ends = enclose(m, N, K0, K1, aim, enough)
        return low, high * (2 if doubled == (K0, K1) else 1), *ends

    def rest(K0, K1, bound):
        if bound <= level:
            ranges.add((K0, K1))
        return bound

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_kl_sparse, "enclose", panel)
        patch.setattr(_kl_sparse, "small_K_bound", lambda *given: rest(0, given[2], small(*given)))
        patch.setattr(_kl_sparse, "far_K_bound", lambda *given: rest(given[2], N // 2, far(*given)))
        return _kl_sparse.search(m, N)[1], sorted(ranges)


@pytest.mark.parametrize(("m", "N"), [(17, 4097), *SLOWER])
def test_every_K_is_covered_and_every_panel_counts(m, N):
    upper, ranges = traced_search(m, N)
    firsts, lasts = zip(*ranges, strict=True)
    assert (*firsts, N // 2) == (0, *lasts)
    panels = [(first, last) for first, last in ranges if last <= 4 * first]
    assert len(panels) >= 2
    for panel in panels:
        assert traced_search(m, N, panel)[0] > upper + 0.4


def test_the_walk_ends_only_below_the_result_which_is_padded(monkeypatch):
    rests = [0.5, 1.0, 1 + 2.0**-50]
    monkeypatch.setattr(_kl_sparse, "enclose", lambda *_: (1.0, 1.0, 1.0, 1.0))
    monkeypatch.setattr(_kl_sparse, "small_K_bound", lambda *_: rests.pop())
    assert _kl_sparse.search(17, 4096) == (-(2.0**-37), 2.0**-37)
    assert rests == [0.5]


def test_a_panel_adds_every_error(monkeypatch):
    monkeypatch.setattr(_kl_panel, "_least_degree", lambda *_: (4, 0.01))
    monkeypatch.setattr(_kl_panel, "rule", lambda *_: (None, None, 0.1))
    monkeypatch.setattr(_kl_panel, "rule_sum", lambda *_: 5.0)
    monkeypatch.setattr(_kl_panel, "polynomial_maximum", lambda *_: (5.0, 6.0))
    monkeypatch.setattr(_kl_panel, "last_term", lambda *_: A)
    rounding = (3.4 * (128 * A**2 / K0 + 2**13) + (4 + 5) ** 3) * 2**-53
    error, tail = (0.01 + 3.4 * 0.1) * (1 + 2**-20) + 5 * rounding, 0.001
    edge = 5 + error + tail
    found = _kl_panel.enclose(m, N, K0, K1, 4 * tail, 0.0)
    assert found == same((5 - error, 6 + error + tail, edge, edge), rel=1e-15)


@pytest.mark.parametrize(
    ("name", "result"),
    [("rule_sum", math.nan), ("_least_degree", (4, math.inf)), ("_least_degree", (4, math.nan))],
)
def test_a_panel_proves_nothing_from_a_number_that_is_not_finite(monkeypatch, name, result):
    monkeypatch.setattr(_kl_panel, name, lambda *_: result)
    monkeypatch.setattr(_kl_panel, "polynomial_maximum", lambda *_: (5.0, 6.0))
    assert _kl_panel.enclose(m, N, K0, K1, 0.01, 0.0)[1] == math.inf


@pytest.mark.parametrize(
    "panel",
    [
        pytest.param((9, 4096, 255, 500), id="K0 is small"),
        pytest.param((9, 4096, 300, 1201), id="wide"),
        pytest.param((9, 4096, 1500, 2049), id="past the middle"),
        pytest.param((9, 4096, 300, 300), id="one K"),
        pytest.param((200, 10**4, 300, 1000), id="A is near K0"),
        pytest.param((10**6, 10**8, 10**7, 2 * 10**7), id="A squared is large"),
    ],
)
def test_a_panel_that_breaks_a_condition_is_not_tried(monkeypatch, panel):
    monkeypatch.setattr(_kl_panel, "_least_degree", lambda *_: pytest.fail("it was tried"))
    assert _kl_panel.enclose(*panel, 1e-9, 0.0) == (0, math.inf, math.inf, math.inf)


def test_the_rule_adds_every_block(monkeypatch):
    blocks = []
    monkeypatch.setattr(_kl_rule, "block_error", lambda *block: blocks.append(block[:2]) or 1.0)
    error = _kl_rule.rule(128, 10**9, 10**8, 2 * 10**8, 128, 1e6)[2]
    assert error == _kl_rule.smoothness(128, 10**9, 10**8, 2 * 10**8, 128)[0] * len(blocks) > 1
    assert all(n <= 4 * min(first, 128 - (first + n - 1)) for first, n in blocks)


def test_a_parabola_attains_the_sag():
    first, last = 300 / 4700, 1100 / 3900
    panel = (300, 1100, math.sqrt(first * last), math.log(last / first) / 2)
    assert _kl_panel.polynomial_maximum(np.array([0, 0, -1.0]), 5000, panel, 50.0, 1e-9)[1] >= 1


def test_the_formula_of_the_gauss_error():
    c0, d0 = K0 - A - math.sqrt(10 * K0), N - K1 - m - math.sqrt(10 * K0)
    W, sigma = math.sqrt(K0 * (N - K1) / (c0 * d0)), (1 / c0 + 1 / d0) ** -0.5
    assert _kl_rule.smoothness(m, N, K0, K1, A) == same((W, sigma))
    n, a0, b0 = 20, 2900, 81
    of_alpha = [math.comb(2 * j, j) * ((1 / a0 + 1 / b0) / 4) ** j for j in range(11)]
    of_w = [(math.e / k) ** (k / 2) / sigma**k if k else 1 for k in range(11)]
    bound = g(a0) * g(b0) / g(m) * n**11 / 698544 * np.dot(of_alpha, of_w[::-1])
    assert _kl_rule.block_error(a0, n, m, sigma) == same(float(bound))


@pytest.mark.parametrize("centre", [0.06, 0.9])
def test_the_formula_of_the_chebyshev_error(centre):
    theta, h, u = 0.7, 0.4, N - m
    s = math.hypot(theta, h)
    kappa = math.cos(theta) - math.exp(s) * max(A / (N - A) / centre, centre * m / u) / 2
    M, rho = 2 * math.sqrt(A) * math.exp(A * (m - A) * (1 / u - kappa / N) + m / N), (theta + s) / h
    assert _kl_panel.interpolation_error(m, N, A, centre, h, theta) == same(
        (4 * M / (rho - 1), rho)
    )


def test_the_formulas_of_the_small_K_and_far_K_bounds():
    w0 = math.prod((1 - i / (N - K0)) / (1 - i / N) for i in range(m))
    assert _kl_sparse.small_K_bound(m, N, K0, 1.0) == same((1 + PAD) / w0)
    beta, X = m / N, np.array([K0, N / 2])
    layers = 1.26 * (1 + np.sqrt(2 * beta * X / (3 * np.pi))) * np.exp(-2 * beta**2 * X / 9)
    bulk = beta**-0.5 * math.exp(1 / (12 * m)) * (1 + 0.9 / (beta**2 * K0))
    assert _kl_sparse.far_K_bound(m, N, K0) == same(bulk + layers.sum())


def test_the_degree_comes_with_its_own_error(monkeypatch):
    bounds = {0.4: (9.0, 2.0), 0.7: (50.0, 10.0), 1.0: (1e9, 3.0), 1.3: (math.inf, 4.0)}
    monkeypatch.setattr(_kl_panel, "interpolation_error", lambda *given: bounds[given[-1]])
    assert _kl_panel._least_degree(m, N, A, 0.5, 0.4, 1e-3) == same((5, 50 / 10**5))
    assert _kl_panel._least_degree(m, N, A, 0.5, 0.4, 1e-60)[1] == math.inf


def test_the_chebyshev_error_takes_the_largest_product_and_needs_room_for_rounding():
    """With A = m, a (m - a) is largest at m / 2 and not at A."""
    half, whole = (_kl_panel.interpolation_error(m, N, A, 1.0, 0.4, 0.7)[0] for A in (m // 2, m))
    assert whole >= half * math.sqrt(2) * (1 - 1e-12)
    centre = 2 * (math.cos(0.7) - 1e-15) / math.exp(math.hypot(0.7, 0.4)) * (N - m) / m
    assert _kl_panel.interpolation_error(m, N, A, centre, 0.4, 0.7)[0] == math.inf


def test_a_panel_cuts_its_sums_for_its_last_K_and_tells_its_ends_apart(monkeypatch):
    cuts = []
    monkeypatch.setattr(_kl_panel, "rule", lambda *given: cuts.append(given) or (None, None, 0.0))
    monkeypatch.setattr(_kl_panel, "rule_sum", lambda m, N, K, *_: K / K0)
    *_, first, last = _kl_panel.enclose(m, N, K0, K1, 4e-6, 0.0)
    assert (first, last) == same((1, K1 / K0), rel=1e-5)
    assert cuts[0][:5] == (m, N, K0, K1, _kl_panel.last_term(m, N, K1, 1e-6))


def test_the_walk_passes_on_the_sum_at_the_edge_that_it_has_reached(monkeypatch):
    edges = []
    monkeypatch.setattr(_kl_sparse, "enclose", lambda m, N, K0, K1, *_: (1.0, 1.0, K0, K1))

    def small_K_bound(m, N, K, edge):
        edges.append((K, edge))
        return 2.0 if len(edges) < 3 else 0.0

    monkeypatch.setattr(_kl_sparse, "small_K_bound", small_K_bound)
    _kl_sparse.search(17, 4096)
    assert [edge == K for K, edge in edges] == [True] * 3


@pytest.mark.parametrize(("m", "N", "tried"), [(128, 4096, True), (129, 4096, False)])
def test_panels_serve_only_a_small_beta_and_give_their_upper_end(monkeypatch, m, N, tried):
    monkeypatch.setattr(_kl_sparse, "search", lambda m, N: (9.0, 9.0 + 1e-11))
    assert (_kl_sparse.log_complexity(m, N) == 9.0 + 1e-11) == tried


def test_far_K_needs_its_condition():
    assert _kl_sparse.far_K_bound(100, 10**4, 24_999) == math.inf


def test_w_is_within_its_budget_at_the_smallest_sizes():
    """Both of its series are at their worst where K = 256 and a = K / 2."""
    m, N, K = 128, 4096, 256
    for a, term in enumerate(kl_terms(m, N, K)):
        found = _kl_rule.rule_sum(m, N, 1.0 * K, np.array([1.0 * a]), np.ones(1))
        truth = term * g(m) / (g(a) * g(m - a))
        assert abs(found / truth - 1) < (64 * max(a, 8) ** 2 / K + 2**11) * 2.0**-53
