"""Corollaries 4 and 7, Derbeko's bound and Theorem 1."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

import convex_oracle as oracle
import transbound_tables as tt
from convex_oracle import mp
from transbound_tables.pacbayes.paper_bounds import log_inductive_kl

TRANSDUCTIVE = ("corollary7a", "corollary7b", "derbeko")
INDUCTIVE = ("theorem1", "corollary4a", "corollary4b")
METHODS = TRANSDUCTIVE + INDUCTIVE
ENDS = list(itertools.product(("upper", "lower"), ("full", "unlabeled")))


def dstar(q, p, m, N):
    r = q + (p - q) * N / (N - m)
    possible = abs(r - 0.5) - 0.5 <= 1e-45  # r is 0 or 1 only up to the oracle's rounding
    return oracle.kl(q, p) + oracle.kl(r, p) * (N - m) / m if possible else mp.inf


def true_bound(method, q, kl, m, N, delta, side, on):
    budget, sign = kl - mp.log(delta), 1 if side == "upper" else -1
    gamma = mp.mpf(1) if N is None else mp.mpf(N - m) / N
    if method == "derbeko":
        p = q + sign * mp.sqrt(gamma * (budget + mp.log(m) + 7 * mp.log(N + 1)) / (2 * (m - 1)))
    elif method in TRANSDUCTIVE:
        budget += mp.log(3 * mp.log(m) * mp.sqrt(m * gamma))
        p = q + sign * mp.sqrt(gamma * budget / (2 * m))
        if method == "corollary7a":
            p = oracle.root(lambda q, p: dstar(q, p, m, N), q, budget / m, side)
    else:
        budget += oracle.log_I_kl(m) if method == "theorem1" else mp.log(2 * mp.sqrt(m))
        p = q + sign * mp.sqrt(budget / (2 * m))
        if method != "corollary4b":
            p = oracle.root(oracle.kl, q, budget / m, side)
    return oracle.clipped(p, q, m, N, on)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("side", "on"), ENDS)
def test_safe_and_tight_against_the_formulas(method, side, on):
    cases = [(0.2, 5, 250, 500), (0, 0, 20, 40), (1, 0.5, 30, 10**15), (0.7, 1e4, 100, 125)]
    if method != "theorem1":
        cases += [(0.3, 2, 10**12 - 20, 10**12), (1e-9, 1, 10**14, 10**15)]
        cases += [(q, 0, 10**12 - 1000, 10**12) for q in (0, 1e-11, 1 - 1e-11, 1)]
    if method in INDUCTIVE and on == "full":
        cases += [(0.2, 5, 250, None), (0.9, 9, 1, None)]
    for q, kl, m, N in cases:
        bound = tt.paper_bound(q, kl=kl, m=m, N=N, delta=0.01, method=method, side=side, on=on)
        slack = oracle.slack(bound, true_bound(method, q, kl, m, N, 0.01, side, on), side)
        assert slack >= 0
        assert slack <= 1e-9


@pytest.mark.parametrize("row", oracle.reference_rows("paper_table.csv"))
def test_the_four_gibbs_columns_of_the_papers_table(row):
    risk = float(row["fitted_risk"])
    given = {"kl": float(row["fitted_kl"]), "m": int(row["m"]), "N": int(row["N"])}
    for method in ("corollary7b", "derbeko"):
        assert abs(tt.paper_bound(risk, **given, method=method) - float(row[method])) <= 5e-4
    for name in ("kl", "dstar"):
        # The table's slack in ln T adds a little to the printed rounding.
        bound = tt.risk_bound(risk, **given, divergence=name)
        assert -5e-4 <= bound - float(row[f"theorem5_{name}"]) <= 5.5e-4


def test_pinskers_step_behind_corollary_7b():
    grid = [mp.mpf(i) / 8 for i in range(9)]
    for q, r, (m, N) in itertools.product(grid, grid, [(1, 64), (4, 8), (63, 64)]):
        p = (m * q + (N - m) * r) / N
        assert dstar(q, p, m, N) >= 2 * (p - q) ** 2 * N / (N - m)


def test_derbekos_complexity_exceeds_that_of_theorem_5():
    for m, N in [(1, 2), (2, 3), (4, 8), (15, 16), (3, 32)]:
        assert oracle.log_T(lambda q, p, m=m, N=N: dstar(q, p, m, N), m, N) <= 2 * mp.log(N + 1)


def test_hoeffdings_comparison_lets_theorem_1_bound_the_full_risk():
    for D, K in itertools.product([oracle.kl, oracle.variation, oracle.lopsided], range(1, 12)):
        assert oracle.log_S(D, 5, 12, K) <= oracle.log_binomial_sum(D, 5, mp.mpf(K) / 12)


@pytest.mark.parametrize("method", METHODS)
def test_exact_failure_probability_of_both_ends(method):
    m, N, delta = 20, 44, 0.5
    given = {"kl": 0, "m": m, "N": N, "delta": delta, "method": method}
    low, high = (
        tt.paper_bound(np.arange(m + 1) / m, **given, side=side) for side in ("lower", "upper")
    )
    for K in range(N + 1):
        missed = [a for a in range(m + 1) if not low[a] <= K / N <= high[a]]
        ways = sum(math.comb(K, a) * math.comb(N - K, m - a) for a in missed)
        assert Fraction(ways, math.comb(N, m)) <= delta


@pytest.mark.parametrize("m", [1, 2, 3, 100, 132, 133, 1000])
def test_inductive_kl_against_its_definition(m):
    assert 0 <= log_inductive_kl(m) - oracle.log_I_kl(m) <= 1e-11


@pytest.mark.parametrize("m", [2**17 - 1, 2**17, 10**6, 10**15])
def test_inductive_kl_against_its_integral(m):
    root = mp.sqrt(m)
    integral = mp.quad(lambda s: mp.exp(m * mp.log1p(s / root) - s * root), [0, 2, 6, 20])
    assert 0 <= log_inductive_kl(m) - mp.log(root * integral) <= 1e-9


def test_the_closed_form_lies_above_inductive_kl_for_small_m_too():
    for m in range(1, 60):
        closed = mp.sqrt(mp.pi * m / 2) * (1 + mp.mpf(1) / (12 * m)) + mp.mpf(2) / 3
        assert 0 <= closed - mp.exp(oracle.log_I_kl(m)) <= mp.mpf(4) / (135 * m)


def test_derbeko_at_one_label_is_what_is_certain():
    assert tt.paper_bound(0.2, kl=0, m=1, N=1, method="derbeko") == 0.2
    assert tt.paper_bound(0.2, kl=0, m=1, N=2, method="derbeko") == pytest.approx(0.6, abs=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_infinite_kl_gives_what_is_certain(method):
    assert 0.6 <= tt.paper_bound(0.2, kl=math.inf, m=250, N=500, method=method) <= 0.6 + 1e-12
    if "7" not in method:
        assert tt.paper_bound(0.2, kl=math.inf, m=250, N=250, method=method) == 0.2


@pytest.mark.parametrize("method", METHODS)
def test_arrays_agree_with_scalars(method):
    risks, ms = [0, 0.2, 1], np.array([[50000], [20], [50000]], np.int32)
    together = tt.paper_bound(risks, kl=5, m=ms, N=1e5, method=method)
    apart = [[tt.paper_bound(q, kl=5, m=m, N=10**5, method=method) for q in risks] for [m] in ms]
    assert together.tolist() == apart
    assert type(apart[0][0]) is float


@pytest.mark.parametrize("divergence", ["kl", oracle.float_kl])
def test_theorem_1_with_a_supplied_complexity(divergence):
    bound = tt.paper_bound(
        0.2, kl=5, m=25, method="theorem1", divergence=divergence, log_complexity=3
    )
    assert 0 <= bound - oracle.root(oracle.kl, 0.2, (8 - mp.log(0.05)) / 25, "upper") <= 1e-9


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"m": 19}, "20 <= m <= N - 20; got m = 19, N = 500"),
        ({"m": [250, 481], "method": "corollary7b"}, "m = 481, N = 500 at index 1"),
        ({"N": None}, "needs N"),
        ({"N": None, "method": "theorem1", "on": "unlabeled"}, "on='unlabeled' needs N"),
        ({"N": None, "method": "theorem1", "m": 0}, "m must be"),
        ({"m": 501, "method": "corollary4a"}, "at most N"),
        ({"method": "theorem9"}, "method must be one of"),
        ({"divergence": "kl"}, "divergence is for method='theorem1' only"),
        ({"log_complexity": 1}, "log_complexity is for method='theorem1' only"),
        ({"method": "theorem1", "divergence": "dstar"}, "divergence must be one of"),
        ({"method": "theorem1", "divergence": "variation"}, "inductive_log_complexity"),
        ({"method": "theorem1", "log_complexity": -1}, "log_complexity must be at least 0"),
        ({"kl": -0.1}, "kl must be"),
    ],
)
def test_refusals(change, message):
    with pytest.raises(ValueError, match=message):
        tt.paper_bound(0.2, **{"kl": 5, "m": 250, "N": 500, "method": "corollary7a"} | change)
