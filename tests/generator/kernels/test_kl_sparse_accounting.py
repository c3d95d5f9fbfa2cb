"""Every bound and every error of the kl kernel for small beta reaches its result.

The proven errors are far above the real ones, so no oracle would notice one that went missing.
These tests run a function uncompiled, and replace what it calls.
"""

import math
from functools import partial

import numpy as np
import pytest

from definition import g
from transbound_generator._kernels import kl_panel as _kl_panel
from transbound_generator._kernels import kl_rule as _kl_rule
from transbound_generator._kernels import kl_sparse as _kl_sparse

PAD = 2.0**-35
same = partial(pytest.approx, rel=1e-12, abs=0)
m, N, K0, K1, A = 3000, 10**5, 4000, 8000, 700


@pytest.fixture(autouse=True)
def compile_first():
    """Otherwise numba would compile a replacement into its caller."""
    _kl_sparse.search(m, N)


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


@pytest.mark.parametrize(("m", "N"), [(17, 4097), (1000, 10**5 + 1), (10**5, 10**7)])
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
    found = _kl_panel.enclose.py_func(m, N, K0, K1, 4 * tail, 0.0)
    assert found == same((5 - error, 6 + error + tail, edge, edge), rel=1e-15)


@pytest.mark.parametrize(
    ("name", "result"),
    [("rule_sum", math.nan), ("_least_degree", (4, math.inf)), ("_least_degree", (4, math.nan))],
)
def test_a_panel_proves_nothing_from_a_number_that_is_not_finite(monkeypatch, name, result):
    monkeypatch.setattr(_kl_panel, name, lambda *_: result)
    monkeypatch.setattr(_kl_panel, "polynomial_maximum", lambda *_: (5.0, 6.0))
    assert _kl_panel.enclose.py_func(m, N, K0, K1, 0.01, 0.0)[1] == math.inf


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
    assert _kl_panel.enclose.py_func(*panel, 1e-9, 0.0) == (0, math.inf, math.inf, math.inf)


def test_the_rule_adds_every_block(monkeypatch):
    blocks = []
    monkeypatch.setattr(_kl_rule, "block_error", lambda *block: blocks.append(block[:2]) or 1.0)
    error = _kl_rule.rule.py_func(128, 10**9, 10**8, 2 * 10**8, 128, 1e6)[2]
    assert error == _kl_rule.smoothness(128, 10**9, 10**8, 2 * 10**8, 128)[0] * len(blocks) > 1
    assert all(n <= 4 * min(first, 128 - (first + n - 1)) for first, n in blocks)


def test_a_parabola_attains_the_sag():
    first, last = 300 / 4700, 1100 / 3900
    panel = (300, 1100, math.sqrt(first * last), math.log(last / first) / 2)
    assert _kl_panel.polynomial_maximum(np.array([0, 0, -1.0]), 5000, panel, 50.0, 1e-9)[1] >= 1


def test_the_formula_of_lemma_K8():
    c0, d0 = K0 - A - math.sqrt(10 * K0), N - K1 - m - math.sqrt(10 * K0)
    W, sigma = math.sqrt(K0 * (N - K1) / (c0 * d0)), (1 / c0 + 1 / d0) ** -0.5
    assert _kl_rule.smoothness(m, N, K0, K1, A) == same((W, sigma))
    n, a0, b0 = 20, 2900, 81
    of_alpha = [math.comb(2 * j, j) * ((1 / a0 + 1 / b0) / 4) ** j for j in range(11)]
    of_w = [(math.e / k) ** (k / 2) / sigma**k if k else 1 for k in range(11)]
    bound = g(a0) * g(b0) / g(m) * n**11 / 698544 * np.dot(of_alpha, of_w[::-1])
    assert _kl_rule.block_error(a0, n, m, sigma) == same(float(bound))


@pytest.mark.parametrize("centre", [0.06, 0.9])
def test_the_formula_of_lemma_K9(centre):
    theta, h, u = 0.7, 0.4, N - m
    s = math.hypot(theta, h)
    kappa = math.cos(theta) - math.exp(s) * max(A / (N - A) / centre, centre * m / u) / 2
    M, rho = 2 * math.sqrt(A) * math.exp(A * (m - A) * (1 / u - kappa / N) + m / N), (theta + s) / h
    assert _kl_panel.interpolation_error(m, N, A, centre, h, theta) == same(
        (4 * M / (rho - 1), rho)
    )


def test_the_formulas_of_lemmas_K10_and_K11():
    w0 = math.prod((1 - i / (N - K0)) / (1 - i / N) for i in range(m))
    assert _kl_sparse.small_K_bound(m, N, K0, 1.0) == same((1 + PAD) / w0)
    beta, X = m / N, np.array([K0, N / 2])
    layers = 1.26 * (1 + np.sqrt(2 * beta * X / (3 * np.pi))) * np.exp(-2 * beta**2 * X / 9)
    bulk = beta**-0.5 * math.exp(1 / (12 * m)) * (1 + 0.9 / (beta**2 * K0))
    assert _kl_sparse.far_K_bound(m, N, K0) == same(bulk + layers.sum())
