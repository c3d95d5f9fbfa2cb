"""One test for each lemma about T and its inversion in docs/proofs/, against the definition."""

import math
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest

import definition
import transbound_tables as tt
from definition import S, g, log_T, mp, real
from transbound_generator._kernels import compile as _compile
from transbound_generator._kernels import dstar as _dstar
from transbound_generator._kernels import kl as _kl
from transbound_generator._kernels import kl_sum as _kl_sum
from transbound_generator._proof import cells as _cells
from transbound_tables.query import inversion as _inversion
from transbound_tables.query import stirling as _stirling

EPSILON = 2.0**-53
SIZES = [(m, N) for N in range(2, 26) for m in range(1, N)]


def kl_S(m, N, K):
    return real(S("kl", m, N, K))


def dstar_term(j, s, l):
    return g(j) ** 2 * g(s - j) * g(l - j)


def dstar_log_T(s, l):
    total = mp.fsum(dstar_term(j, s, l) for j in range(s + 1))
    return mp.log(g(s + l) * total / (g(s) * g(l)) ** 2)


def test_the_mixture_of_exponentials():
    for x in (0.25, 1, 7.5, 400):
        for k in range(1, 9):
            of_log = mp.log(x) if k == 1 else (-1) ** k * mp.factorial(k - 2) / mp.mpf(x) ** (k - 1)
            derivative = (-1) ** k * (of_log - mp.psi(k - 1, x + 1))
            assert 0 < derivative < mp.factorial(k - 1) / (2 * mp.mpf(x) ** k)
    assert all(g(N) / (g(K) * g(N - K)) <= mp.e * mp.sqrt(K) for K, N in SIZES)


def test_g_is_computed_within_16_roundings():
    ns = [*range(200), 4095, 4096, 4097, *(int(1.7**k) for k in range(10, 65))]
    for n, vectorised in zip(ns, _stirling.g(np.array(ns, float)).tolist(), strict=True):
        assert abs(vectorised / g(n) - 1) < 16 * EPSILON
        assert abs(_compile.g(n) / g(n) - 1) < 16 * EPSILON


def test_the_chord_bound():
    """The parabola -3 x^2 / 2 attains the limit, midway along the longest step."""
    assert _cells._sag(3.0, [0, 2, 6]) == -1.5 * 4**2 - (-1.5 * 2**2 - 1.5 * 6**2) / 2
    assert _cells._sag(3.0, [4, 5, 6]) == 0


def test_the_largest_sum():
    for m, N in SIZES:
        assert S("dstar", m, N, min(m, N - m)) == max(S("dstar", m, N, K) for K in range(N + 1))


def test_the_single_sum():
    for m, N in SIZES[::5]:
        assert abs(dstar_log_T(min(m, N - m), max(m, N - m)) - log_T("dstar", m, N)) < 1e-70


@pytest.mark.parametrize(
    ("h", "s", "l"), [(4, 136, 136), (5, 170, 10**9), (9, 5000, 5001), (60, 2040, 2040)]
)
def test_the_lobatto_bound(h, s, l):
    centre, xi = 17 * h, mp.sqrt(mp.mpf(3 * h * h - 5) / 7)
    moments = [sum(x**k for x in range(-h, h + 1)) for k in (0, 2, 4)]
    system = mp.matrix([[1, 2, 2], [0, 2 * xi**2, 2 * h**2], [0, 2 * xi**4, 2 * h**4]])
    weights = mp.lu_solve(system, moments)
    assert _dstar.lobatto_rule(h) == pytest.approx([float(x) for x in (xi, *weights)], rel=1e-14)
    rule = sum(
        weights[i] * dstar_term(centre + x, s, l)
        for i, x in [(0, 0), (1, xi), (1, -xi), (2, h), (2, -h)]
    )
    total = mp.fsum(dstar_term(centre + x, s, l) for x in range(-h, h + 1))
    assert total <= rule <= total * (1 + 1.3e-10)
    assert abs(_dstar.block_sum(centre, h, s, l) / rule - 1) < 100 * EPSILON


def test_the_curvature_of_dstar():
    for s in (1, 2, 3, 8, 30):
        for l in (s, s + 1, 2 * s + 3, 1000, 10**7):
            in_s, in_l = _cells.dstar_curvatures(s, l)
            for curvature, step in ((in_s, 1), (in_l, 0)):
                a, b, c = (dstar_log_T(s + k * step, l + k) for k in range(3))
                assert a - 2 * b + c >= -curvature


@pytest.mark.parametrize("neglect", [0.3, 1e-3, 1e-9])
@pytest.mark.slow
def test_the_falling_tail(neglect):
    for m, N, K in [(60, 200, 90), (100, 130, 50), (30, 900, 450), (199, 200, 7), (1, 9, 4)]:
        low, high, moment = _kl_sum.kl_sum(m, N, K, _kl_sum.alpha_row(m, N, K), neglect)
        terms = {a: definition.kl_term(a, m, N, K) for a in definition.hypergeometric(m, N, K)}
        pad = 1 + _kl.ROUNDING
        assert low / pad <= kl_S(m, N, K) <= high * pad
        assert sum(a * (a - 1) * term for a, term in terms.items()) <= moment * pad
        assert high - low <= 2 * neglect


def test_kl_weights_stay_within_their_rounding_budget():
    for m, N, K in [
        (10**6, 10**12, 5 * 10**11),
        (70_000, 10**9, 4 * 10**8),
        (10**12 - 1, 10**12, 2),
    ]:
        for offset in (0, -1, -4096, 8192, -int(5 * K**0.5)):
            a = round(m * K / N) + offset
            if max(0, K - (N - m)) <= a <= min(m, K):
                truth = definition.kl_term(a, m, N, K) * g(m) / (g(a) * g(m - a))
                assert abs(_kl_sum.weight(a, m, N, K) / truth - 1) < 2**17 * EPSILON


def test_the_moment_bound():
    finite = 0
    for m, N in [(2, 300), (12, 300), (30, 240), (45, 200)]:
        alphas = _kl_sum.alpha_row(m, N, N // 2)
        for K0, K1 in [(14, 40), (30, 34), (50, 100), (60, 70), (96, 100)]:
            ends = [_kl_sum.kl_sum(m, N, K, alphas, 1e-12)[1:] for K in (K0, K1)]
            for neglect in (0.1, 1e-10):
                bound = _kl.block_bound(m, N, K0, K1, (*ends[0], *ends[1]), neglect)
                finite += bound < math.inf
                assert all(kl_S(m, N, K) <= bound * (1 + _kl.ROUNDING) for K in range(K0, K1 + 1))
    assert finite >= 30


def test_the_large_K_bound():
    finite = 0
    for m, N in [(60, 120), (90, 120), (119, 120), (70, 200), (20, 24)]:
        sums = [kl_S(m, N, K) for K in range(N // 2 + 1)]
        for K in range(1, N // 2 + 1):
            finite += (bound := _kl.large_K_bound(m, N, K)) < math.inf
            assert max(sums[K:]) <= bound
    assert finite >= 150


@pytest.mark.parametrize("fixed", [_kl.M_FIXED, _kl.U_FIXED], ids=["m fixed", "u fixed"])
@pytest.mark.slow
def test_the_row_curvatures(fixed):
    for size, N0, step in [(1, 12, 2), (3, 20, 6), (10, 24, 4), (12, 100, 20), (40, 90, 2)]:
        for K in range(1, min(N0 - size, 45)):
            cost = _kl.row_cost(K, (fixed, size, N0, step))
            Ns = range(N0, N0 + step + 1)
            logs = [mp.log(kl_S(size if fixed == _kl.M_FIXED else N - size, N, K)) for N in Ns]
            assert cost < math.inf
            for k, value in enumerate(logs):
                assert value <= logs[0] + (logs[-1] - logs[0]) * k / step + cost
        assert _kl.row_cost(N0 - size, (fixed, size, N0, step)) == math.inf


@pytest.mark.slow
def test_the_column_curvature():
    for m, N in [*SIZES, *((m, 150) for m in (1, 5, 20, 74, 140, 148))]:
        if m + 2 <= N:
            curvature = Fraction(_cells.kl_curvature((m, m + 1), N))
            for K in range(N // 2 + 1):
                a, b, c = (S("kl", m + k, N, K) for k in range(3))
                assert a - 2 * b + c >= -curvature * a


def test_the_column_bound():
    N = 60
    for m0, m1 in [(4, 6), (8, 12), (10, 20), (24, 36), (48, 54)]:
        V0, V1 = log_T("kl", m0, N), log_T("kl", m1, N)
        sag = _cells.kl_curvature((m0, m1), N) * (m1 - m0) ** 2 / 8
        cost = _cells.kl_column_cost(sag, float(abs(V1 - V0)))
        assert cost < math.inf
        for m in range(m0, m1 + 1):
            assert log_T("kl", m, N) <= V0 + (V1 - V0) * (m - m0) / (m1 - m0) + cost


def test_the_ceilings_on_kl():
    for m, N in SIZES:
        largest = max(S("kl", m, N, K) for K in range(N + 1))
        assert largest <= S("dstar", m, N, min(m, N - m))
        assert largest**2 <= 4 * m


def F(divergence, y, w, v, beta=0.3):
    def f(w, y):
        w, y, gamma = mp.mpf(w), mp.mpf(y), 1 - mp.mpf(beta)
        if divergence == "kl":
            return y - w * mp.log1p(y / w)
        a, b, c = (t * mp.log(t) for t in (w, w + y, w + gamma * y))
        return (beta * a + gamma * b - c) / (beta * gamma)

    return f(w, y) + f(v, -y)


@pytest.mark.parametrize("divergence", ["kl", "dstar"])
def test_the_monotone_root(divergence):
    for y, w, v in [(0.1, 0.2, 0.8), (1e-9, 1e-12, 1.0), (0.49, 0.5, 0.5)]:
        assert F(divergence, y, 1.01 * w, v) < F(divergence, y, w, v)
        assert F(divergence, y, w, 1.01 * v) < F(divergence, y, w, v)


@pytest.mark.parametrize("divergence", ["kl", "dstar"])
def test_the_enclosure(divergence):
    """However poor the proposal, its enclosure holds the root."""
    equation, shape = _inversion._kl_equation, ()
    if divergence == "dstar":
        equation, shape = _inversion._dstar_equation, (0.25, 0.75)
    for w, v in [(0.25, 0.75), (2.0**-400, 1.0), (1 - 2.0**-30, 2.0**-30)]:
        for budget in (1e-28, 1e-9, 0.05, 30.0):
            for y in (2.0**-460, 1e-16 * v, 1e-5 * v, 0.3 * v, (1 - 2.0**-44) * v):
                gain, loss, _ = equation(_inversion.SCALAR, y, w, v, budget, *shape)
                low, high = _inversion._enclose(_inversion.SCALAR, y, gain, loss, budget)
                with mp.workdps(400):
                    assert F(divergence, low, w, v, 0.25) <= budget
                    assert high >= v or F(divergence, high, w, v, 0.25) >= budget


def test_the_first_limit():
    for w, v in [(0.25, 0.75), (2.0**-400, 1.0), (1 - 2.0**-30, 2.0**-30), (0.5, 0.5)]:
        for budget in (1e-60, 1e-28, 1e-12, 0.05, 30.0):
            guess = _inversion._guess(_inversion.SCALAR, 2 / 3, w, v, budget)
            assert guess >= v or F("kl", guess, w, v) >= budget


@pytest.mark.parametrize("side", ["upper", "lower"])
@pytest.mark.parametrize("beta", [None, 1e-15, 0.5, 1 - 1e-15], ids=["kl", "few", "half", "most"])
def test_nothing_underflows(beta, side):
    """At the corners of what the floors allow."""
    ops, equation, shape = _inversion.ARRAY, _inversion._kl_equation, ()
    if beta is not None:
        equation, shape = _inversion._dstar_equation, (beta, 1 - beta)
    risks = [0.0, 2.0**-1022, 2.0**-400, 0.5, 1 - EPSILON, 1.0]
    shares = [0.0, 2.0**-56, 0.5, _inversion._NEAR_END]
    q, asked, share = np.meshgrid(risks, [0.0, 2.0**-1022, 1.0, math.inf], shares)
    w, v = _inversion.rooms(ops, q, side)
    budget, y = _inversion._within_range(ops, asked), np.maximum(share * v, _inversion._LEAST_MOVE)
    with np.errstate(under="raise"):
        first = _inversion._guess(ops, 2 / 3, w, v, budget)
        gain, loss, _ = equation(ops, y, w, v, budget, *shape)
        limits = _inversion._enclose(ops, y, gain, loss, budget)
    assert np.min([gain, loss]) >= 2.0**-513
    assert np.min([first, *limits]) >= 2.0**-460


@pytest.mark.parametrize("on", ["full", "unlabeled"])
@pytest.mark.parametrize("divergence", ["dstar", "kl", "best", "mixture"])
def test_a_bound_is_concave_in_the_risk_and_does_not_fall(divergence, on):
    for m, N in [(3, 10), (250, 500), (990, 1000), (100, 10**6)]:
        bounds = tt.risk_bound(np.arange(65) / 64, kl=2, m=m, N=N, divergence=divergence, on=on)
        assert np.diff(bounds).min() >= 0
        assert np.diff(bounds, 2).max() <= 2e-9  # each is within 1e-9 of its root
        assert bounds[-1] == 1


def test_the_favourable_end():
    q, N = Fraction(1, 5), 40
    p, r = Fraction(1, 4), Fraction(1, 2)

    def spent(m, u, r):
        p = (m * q + u * r) / (m + u)
        return m * definition.kl(q, p) + u * definition.kl(r, p)

    at_fixed_p = [spent(m, N - m, (N * p - m * q) / (N - m)) for m in range(1, 37)]
    assert all(a < b for a, b in pairwise(at_fixed_p))
    for m in range(1, N):
        assert spent(m, N - m, r) < min(spent(m + 1, N - m, r), spent(m, N - m + 1, r))
