"""Every term of the lemmas of the kl kernel and the dstar kernel reaches the result.

Where a lemma can be attained, it is tested there. Elsewhere its formula is written out again, or
what the kernel calls is replaced by the worst that the lemma allows.
"""

import math
from functools import partial

import numpy as np
import pytest

import definition
from definition import g, log_T, mp
from interpreted import interpreted  # noqa: F401
from transbound_generator import exact_log_complexity
from transbound_generator._kernels import dstar, kl, kl_sum, tabulated

pytestmark = pytest.mark.usefixtures("interpreted")
same = partial(pytest.approx, rel=1e-12, abs=0)
PAD = 2.0**-35


def test_dstar_adds_more_than_its_rounding():
    for s, l in [(1, 1), (3, 9), (12, 13)]:
        assert dstar.log_complexity(s, l) - log_T("dstar", s, s + l) >= 2.0**-42


@pytest.mark.parametrize("s", [135, 136, 137, 1000, 10**6])
def test_dstar_takes_each_term_once_and_keeps_its_blocks_from_the_ends(monkeypatch, s):
    """With g = 1 the sum counts its terms. The series for g needs arguments of 64 or more."""
    arguments = [64]
    monkeypatch.setattr(dstar, "g", lambda n: 1.0)
    monkeypatch.setattr(dstar, "g_large", lambda x: arguments.append(x) or 1.0)
    assert dstar.log_complexity(s, s) == same(math.log(s + 1) + PAD)
    assert min(arguments) >= 64


class Reads(list):
    """A row of alpha that remembers which entries were read."""

    def __init__(self, values):
        super().__init__(values)
        self.read = set()

    def __getitem__(self, a):
        self.read.add(int(a))
        return super().__getitem__(a)


@pytest.mark.parametrize("neglect", [1e-6, 0.3, 1e6])
def test_a_sum_stops_only_where_w_has_fallen_and_pays_for_each_term_left(neglect):
    m, N, K = 120, 400, 150
    alphas = Reads(kl_sum.alpha_row(m, N, K).tolist())
    low, high, moment = kl_sum.kl_sum(m, N, K, alphas, neglect)
    terms = [float(term) for term in definition.kl_terms(m, N, K)]
    first, last = min(alphas.read), max(alphas.read)
    w = [term / alpha for term, alpha in zip(terms, alphas, strict=True)]
    assert max(w[first], w[last]) < w[m * K // N]
    tail, summed = first * w[first] + (m - last) * w[last], range(first, last + 1)
    assert low == same(sum(terms[a] for a in summed))
    assert high == same(low + tail)
    assert moment == same(sum(a * (a - 1) * terms[a] for a in summed) + m * (m - 1) * tail)


def test_the_recurrence_starts_afresh_every_4096_steps(monkeypatch):
    m, N, K, weight, starts = 10**6, 10**7, 4 * 10**6, kl_sum.weight, []
    monkeypatch.setattr(kl_sum, "weight", lambda a, *sizes: starts.append(a) or weight(a, *sizes))
    alphas = Reads([1.0] * m)
    kl_sum.kl_sum(m, N, K, alphas, 1e-10)
    assert len(alphas.read) > 4 * 4096
    assert np.diff(sorted([min(alphas.read), *starts, max(alphas.read)])).max() <= 4096


def test_a_deviance_is_within_its_budget_on_both_sides_of_the_switch():
    for v in (1e-9, 1e-4, 0.06, 0.0625, 0.063, 0.2, 0.49, -1e-6, -0.0624, -0.063, -0.49):
        mean = 1e6
        x = float(round(mean * (1 + v) / (1 - v)) + 1)
        truth = x * mp.log(mp.mpf(x) / mean) - (x - mean)
        assert abs(kl_sum._deviance(x, mean, x - mean) / truth - 1) < 2**11 * 2.0**-53


def test_w_takes_its_distance_from_the_mean_in_exact_integers():
    m, N, K = 10**11 + 7, 10**12 - 11, 4 * 10**11 + 3
    a = m * K // N + 5 * 10**6
    truth = definition.kl_term(a, m, N, K) * g(m) / (g(a) * g(m - a))
    with np.errstate(over="ignore"):
        assert abs(kl_sum.weight(a, m, N, K) / truth - 1) < 2**17 * 2.0**-53


def test_the_formula_of_the_moment_bound():
    m, N, K0, K1, tau, ends = 300, 1000, 400, 430, 1e-3, (2.0, 50.0, 1.0, 70.0)
    beta, h, L1 = m / N, K1 - K0, N - K1
    A = math.ceil(beta * K1 + math.sqrt(2 * (1 - beta) * K1 * math.log(math.e * K1**0.5 / tau)))
    assert kl.last_term(m, N, K1, tau) == A < m
    lam, Y = h**2 / (8 * K0 * (K0 - A + 1) ** 2), h**2 * m * (m - 1) / (8 * L1 * (L1 - m + 1) ** 2)
    X = lam * A * (A - 1)
    bound = tau + math.exp(Y) * (2 + lam * 50 * math.expm1(X) / X)
    assert kl.block_bound(m, N, K0, K1, ends, tau) == same(bound)
    assert kl.block_bound(m, N, K0, K1, ends[2:] + ends[:2], tau) == same(bound)


@pytest.mark.parametrize("block", [(300, 1000, 10, 11), (800, 1000, 400, 402)], ids=["A", "L"])
def test_the_moment_bound_proves_nothing_where_a_condition_fails(block):
    assert kl.block_bound(*block, (1.0, 1.0, 1.0, 1.0), 1e-3) == math.inf


def test_the_formula_of_the_large_K_bound():
    m, N, K = 300, 1000, 200
    beta, gamma = 0.3, 0.7
    eta = beta**2 / (8 - 20 * beta / 3)
    bulk = beta**-0.5 * math.exp(gamma / (12 * m)) * (1 + 2 * gamma / (3 * beta**2 * K))
    tail = 2 * math.e * math.sqrt(K) * math.exp(-eta * K)
    assert kl.large_K_bound(m, N, K) == same((bulk + tail) * (1 + PAD))
    # The formula still rises with K here, so it says nothing of a later K.
    assert kl.large_K_bound(m, N, int(0.49 / eta)) == math.inf


def test_the_cut_off_leaves_no_K_without_a_bound():
    last_K, beyond = kl.cut_off(300, 1000, 0.7, 10**4)
    assert math.log(kl.large_K_bound(300, 1000, last_K + 1)) == beyond <= 0.7
    assert kl.cut_off(300, 1000, 0.1, 500)[0] == 500


def test_the_row_curvature_at_fixed_m_is_nearly_attained_by_the_first_term():
    m, N, K = 3000, 10**4, 4000
    a, b, c = (mp.log(definition.kl_term(0, m, N + k, K)) for k in range(3))
    sag = b - (a + c) / 2
    assert sag <= kl.row_cost(K, (kl.M_FIXED, m, N, 2)) < 1.005 * sag


def test_the_formula_of_the_row_curvature_at_fixed_u():
    u, N, K = 30, 200, 70
    assert kl.row_cost(K, (kl.U_FIXED, u, N, 6)) == same(2 * K * (u + K) / (N**2 * (N - K)) * 4.5)
    assert kl.row_cost(N - u, (kl.U_FIXED, u, N, 6)) == math.inf


@pytest.mark.parametrize("slope", [0.0, 1e-4], ids=["no row", "row"])
@pytest.mark.parametrize("height", [1e-4, 1e-3, 0.5], ids=["slight", "low", "high"])
def test_the_search_finds_a_spike_at_any_K(monkeypatch, height, slope):
    """S_K is 2 but for one K, and each block's bound is attained."""
    last_K = 24

    def S(K):
        return 2 * (1 + height * (spike == K))

    def block_bound(m, N, K0, K1, ends, neglect):
        assert ends == (S(K0), 7.0 * K0, S(K1), 7.0 * K1)
        return max(map(S, range(K0, K1 + 1)))

    monkeypatch.setattr(kl, "kl_sum", lambda m, N, K, *_: (S(K) - 0.25, S(K), 7.0 * K))
    monkeypatch.setattr(kl, "block_bound", block_bound)
    monkeypatch.setattr(kl, "row_cost", lambda K, row: slope * K)
    for spike in range(1, last_K + 1):
        for guess in (3, 11, 99):
            lower, upper = kl.search(10, 100, guess, last_K, kl.NO_ROW, 2e-4)
            worst = max(math.log(S(K)) + slope * K for K in range(1, last_K + 1))
            assert upper >= worst + 0.99 * PAD
            assert lower <= math.log(S(spike) - 0.25) - 0.99 * PAD


def test_T_is_at_least_the_bound_beyond_the_cut(monkeypatch):
    limits = []
    monkeypatch.setattr(kl, "cut_off", lambda *given: limits.append(given[-1]) or (3, 9.0))
    assert kl.log_complexity(10, 101) == 9.0
    assert limits == [50]


def test_the_kl_kernel_is_not_called_past_the_N_of_its_rounding_proof(monkeypatch):
    monkeypatch.setitem(tabulated.KERNELS, "kl", lambda m, N: 0.0)
    with pytest.raises(ValueError, match="at most 1e12"):
        exact_log_complexity(5, 10**12 + 1, divergence="kl")


def test_the_large_K_bound_is_nearly_attained_at_a_large_K():
    total = mp.fsum(definition.kl_terms(1500, 3000, 1500))
    assert total <= kl.large_K_bound(1500, 3000, 1500) < 1.001 * total
