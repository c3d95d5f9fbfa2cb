"""ln T outside the table: never below the definition, and within a nat of it for kl."""

import itertools
import json
from fractions import Fraction
from math import comb

import numpy as np
import pytest

import transbound_tables as tt
from conftest import ROOT
from definition import g, kl_term, log_T, mp, real
from transbound_generator import exact_log_complexity
from transbound_tables.query.closed_forms import closed_form, closed_forms, log_kl_ceiling

SMALL = [(m, N) for N in range(2, 26) for m in range(1, N)]


def alpha(k, n):
    return real(Fraction(comb(n, k) * k**k * (n - k) ** (n - k), n**n))


def test_kl_is_never_below_the_definition():
    for m, N in SMALL:
        assert log_kl_ceiling(m, N) >= closed_form("kl", m, N)[0] >= log_T("kl", m, N)


@pytest.mark.parametrize("N", [10**9 + 1, 10**15])
def test_kl_is_above_the_sums_that_are_largest_at_a_huge_size(N):
    for m in (N // 3, N // 2, N - N // 10, N - 1):
        found = tt.log_complexity(m, N, divergence="kl")
        for K in (1, 2, 5, 20):
            terms = [kl_term(a, m, N, K) for a in range(max(0, K - (N - m)), K + 1)]
            assert found >= mp.log(mp.fsum(terms))


@pytest.mark.slow
@pytest.mark.parametrize("N", [10**9 + 1, 10**12])
def test_kl_is_within_a_nat_past_the_table(N):
    steps = np.geomspace(1, N // 2, 25).astype(np.int64)
    m = np.concatenate([steps, N - steps])
    slack = tt.log_complexity(m, N, divergence="kl") - exact_log_complexity(m, N, divergence="kl")
    assert slack.max() <= 1.01


def test_the_drift_of_g():
    for x in map(mp.mpf, (1, 1.5, 2, 19, 1e3, 1e9, 1e15)):
        assert 0 < mp.log(x) - mp.digamma(x + 1) + 1 / (2 * x) < 1 / (4 * x * x)


@pytest.mark.parametrize(("m", "N"), [(1, 2), (1, 9), (2, 3), (2, 40), (5, 12), (14, 15), (15, 40)])
def test_each_step_of_the_ceiling(m, N):
    n, u, heights = m + 1, N - m, [alpha(a, m) for a in range(m + 1)]
    angles = [mp.asin(mp.sqrt(mp.mpf(a) / n)) for a in range(n + 1)]
    envelope = [mp.sqrt(n) * (right - left) for left, right in itertools.pairwise(angles)]
    assert all(height <= above for height, above in zip(heights, envelope, strict=True))
    for K in range(1, N // 2 + 1):
        p, peak = Fraction(K, N), -(-(m - 1) * K // N)
        f = {K - c: comb(u, c) * p**c * (1 - p) ** (u - c) for c in range(u + 1)}
        assert f[peak] == max(f.values())
        total = mp.fsum(heights[a] * real(f.get(a, 0)) for a in range(n))
        ranges = itertools.product(range(peak + 1), range(peak, n))
        mean = max(mp.fsum(envelope[i : j + 1]) / (j + 1 - i) for i, j in ranges)
        p = real(p)
        by_arcsine = mp.asin(mp.sqrt(p)) / (p * mp.sqrt(n))
        assert total <= mean <= by_arcsine + 1e-70  # equal where the range is [0, p]
        assert by_arcsine <= (n * p) ** -0.5 * (1 - p) ** -0.25
        assert 1 / alpha(K, N) <= mp.e * mp.sqrt(K) * (1 - p) ** 0.25


@pytest.mark.parametrize("N", [41, 10**5, 10**9 - 1, 10**9, 10**15])
def test_the_finite_sum_is_padded_on_both_sides_of_its_expansion(N):
    for s in (1, 2, 7, 19):
        total = mp.fsum(g(j) ** 2 * g(s - j) * g(N - s - j) for j in range(s + 1))
        truth = mp.log(g(N) * total / (g(s) * g(N - s)) ** 2)
        for m in (s, N - s):
            assert 2.0**-44 <= closed_form("dstar", m, N)[0] - truth <= 2.0**-41


@pytest.mark.parametrize("divergence", ["dstar", "kl"])
def test_scalars_and_arrays_agree_at_small_sizes(divergence):
    m, N = np.array([*SMALL, (7, 7), (20, 40), (19, 10**6)], float).T
    one_by_one = [
        closed_form(divergence, *size) for size in zip(m.tolist(), N.tolist(), strict=True)
    ]
    assert one_by_one == list(zip(*closed_forms(divergence, m, N), strict=True))


def test_a_plan_past_the_table_is_as_small_as_one_inside():
    inside, outside = tt.required_m(0.2001, risk=0.2, kl=0, N=[10**9, 10**9 + 1], divergence="kl")
    assert inside < outside < 1.25 * inside


def test_a_plan_is_what_a_scan_finds_where_the_two_closed_forms_meet():
    given = {"kl": 0, "N": 10**9 + 1, "divergence": "kl"}
    m = np.arange(1, 60_000)
    assert set(tt.lookup(m, given["N"], divergence="kl").source) == {"corollary4", "kl_ceiling"}
    bounds = tt.risk_bound(0.2, m=m, **given)
    targets = bounds[[30_000, 42_978, 42_979, 42_980, 55_000]]
    first = m[np.argmax(bounds <= targets[:, None], axis=1)]
    assert tt.required_m(targets, risk=0.2, **given).tolist() == first.tolist()


def test_only_an_old_certificate_may_name_the_old_closed_form():
    saved = json.loads((ROOT / "tests/released/7d63396/gibbs_beyond.json").read_text())
    tt.check(saved)
    with pytest.raises(ValueError, match=r"source should be .*kl_ceiling"):
        tt.check(saved | {"schema_version": 2})
    tt.check(tt.certify(0.2, kl=5, m=10**9, N=10**10).to_dict())
