"""The pads of the sums for a convex D, each against the error that the proof counts for it."""

import math
from fractions import Fraction

import numpy as np
import pytest

import convex_oracle as oracle
from convex_oracle import mp
from transbound_generator import exact_log_complexity, inductive_log_complexity
from transbound_generator._kernels import convex_sum, inductive, row_sums

EPSILON = mp.mpf(2) ** -53
ROW = np.array([0])


class Geometric:
    """One row whose terms are exp(height + slope a), so that the geometric block is attained."""

    def __init__(self, m, slope, *, height=0.0, ratio_error=0.0):
        self.m, self.first, self.last, self.p = m, ROW, np.array([m]), np.array([0.5])
        self.slope, self.height, self.ratio_error = slope, height, ratio_error

    def log_weight(self, row, a):
        return self.height + self.slope / 4 * a

    def log_ratio(self, row, a):
        return np.full(a.shape, self.slope / 4 + self.ratio_error)

    def exponent(self, row, a):
        return 0.75 * self.slope * a

    def log_sum(self, terms):
        return self.height + mp.log(mp.fsum(mp.exp(mp.mpf(self.slope) * a) for a in terms))

    def excess_of_block_bound(self):
        ends = [self.exponent(ROW, a) for a in (self.first, self.last)]
        blocks, middle = row_sums._Blocks(ROW, self.first, self.last, *ends), self.last // 2
        bound = row_sums._log_block_bound(self, blocks, middle, self.log_weight(ROW, middle))
        return float(bound[0]) - self.log_sum(range(1, self.m))


@pytest.mark.parametrize("slope", [0.0, 2.0**-8, -(2.0**-8), 1.0, -1.0])
def test_the_geometric_block_is_attained_but_for_its_pads(slope):
    for error in (-(2.0**-40), 2.0**-40):
        assert 0 <= Geometric(200, slope, ratio_error=error).excess_of_block_bound() < 1e-8
    assert Geometric(4, slope, height=-(2.0**40)).excess_of_block_bound() >= 40 * EPSILON * 2**40


@pytest.mark.parametrize("whole_below", [0, 6, 130])
@pytest.mark.parametrize(("m", "slope"), [(0, 1.0), (1, 1.0), (2, 0.0), (37, 0.0), (300, -0.25)])
def test_the_row_sum_loses_no_term_that_matters(m, slope, whole_below):
    rows = Geometric(m, slope)
    truth = rows.log_sum(range(m + 1))
    for floor in (-math.inf, float(truth) - 1e-6, float(truth) + 1):
        found = float(row_sums.log_sums(rows, floor, whole_below)[0])
        assert abs(found - max(truth, floor)) <= 2.0**-41


def test_a_rows_result_is_raised_by_more_than_its_error():
    counted = 2.0**-34 + 2.0**-35 + 2.0**-41 + 24 * 760 * EPSILON
    for value in (0.0, 3.0, 2.0**40, -(2.0**40)):
        assert row_sums.round_up(value) - mp.mpf(value) >= counted + 4 * EPSILON * abs(value)


def test_T_and_I_get_that_pad(monkeypatch):
    """With m = 1 both are sums of two terms, largest at p = 1/2, where the logarithm is 1/2."""
    monkeypatch.setattr(row_sums, "round_up", lambda log_sum: log_sum + 1)
    assert exact_log_complexity(1, 2, divergence="quadratic") == pytest.approx(1.5)
    assert inductive_log_complexity(1, divergence="quadratic") == pytest.approx(1.5)


def test_a_users_D_is_allowed_its_assumed_error_and_three_roundings():
    for value, size in [(0.0, 1000), (1e6, 1), (-1e6, 1)]:
        bound = float(row_sums.allow_for_error(np.array(value), size))
        assert bound - mp.mpf(value) >= 33 * EPSILON * size + 35 * EPSILON * abs(value)


def test_a_hypergeometric_weight_is_not_below_its_exact_integer():
    m, N, K = 40_000, 100_000, 50_000
    table = row_sums.log_factorials(N)
    rows, exact = (
        convex_sum._Hypergeometric("quadratic", m, N, np.array([K]), table),
        table.tolist(),
    )
    a = np.arange(200)  # so improbable that the integer does not fit a float
    for one, found in zip(a.tolist(), rows.log_weight(ROW, a).tolist(), strict=True):
        above = exact[K] + exact[N - K] - exact[N] + exact[m] + exact[N - m]
        below = exact[one] + exact[m - one] + exact[K - one] + exact[N - m - K + one]
        assert found >= Fraction(above - below, 2**38)


@pytest.mark.parametrize("name", oracle.NAMED)
def test_the_exponents_of_T_and_I_are_rounded_up(name):
    m, N, K, D = 70, 211, 90, oracle.NAMED[name]
    a, table = np.arange(m + 1), row_sums.log_factorials(N)
    named = convex_sum._Hypergeometric(name, m, N, np.array([K]), table).exponent(ROW, a)
    own = convex_sum._Hypergeometric(np.vectorize(D), m, N, np.array([K]), table).exponent(ROW, a)
    binomial = inductive._exponent(name, m, a / m, np.array(0.375))
    for k in range(m + 1):
        truth = m * D(mp.mpf(k) / m, mp.mpf(K) / N)
        assert named[k] >= truth
        assert own[k] >= truth + 32 * EPSILON * N * 0.9
        assert binomial[k] >= m * D(mp.mpf(k) / m, mp.mpf(0.375))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_steep_D_is_taken_on_both_sides_of_k_over_m(sign):
    """The floats nearest to 1/3 and to 1/5 are below the first and above the second."""
    for m in (3, 5):

        def D(q, p, m=m):
            return sign * 2.0**60 * (q - 1 / m)

        found = inductive._exponent(D, m, np.array([1 / m]), np.array([0.5]))[0]
        assert found >= m * D(mp.mpf(1) / m, 0.5)


def tangents(centre, r, bend):
    c, step = mp.mpf(centre), mp.mpf(r) - centre
    sag = bend * step**2 / (2 * (1 - c + abs(step)) ** 2)
    return mp.log(c) + step / c - sag, mp.log(1 - c) - step / (1 - c) - sag


@pytest.mark.parametrize("name", ["quadratic", "variation"])
def test_plain_and_bent_tangents_are_rounded_up(name):
    centre = np.repeat(np.arange(1, 64, 2) / 128, 2)
    r = centre + np.tile([-1, 1], 32) / 128
    rows = inductive._Binomial(name, 9, centre, r, row_sums.log_factorials(9))
    for i in range(len(r)):
        log_r, log_rest = tangents(centre[i], r[i], name == "quadratic")
        assert float(rows._log_r[i]) >= log_r
        assert float(rows._log_rest[i]) >= log_rest


def test_a_binomial_weight_is_rounded_up_from_its_tangents():
    m, table = 300, row_sums.log_factorials(300)
    rows = inductive._Binomial("variation", m, np.array([0.375]), np.array([0.5]), table)
    log_r, log_rest = Fraction(rows._log_r[0]), Fraction(rows._log_rest[0])
    for a, found in enumerate(rows.log_weight(ROW, np.arange(m + 1)).tolist()):
        choices = Fraction(int(table[m] - table[a] - table[m - a]), 2**38)
        assert found >= choices + a * log_r + (m - a) * log_rest


def test_both_kinds_of_row_give_the_ratio_of_their_own_weights():
    table, a = row_sums.log_factorials(90), np.arange(30)
    for rows in (
        convex_sum._Hypergeometric("variation", 30, 90, np.array([40]), table),
        inductive._Binomial("variation", 30, np.array([0.375]), np.array([0.5]), table),
    ):
        steps = rows.log_weight(ROW, a + 1) - rows.log_weight(ROW, a)
        assert np.abs(rows.log_ratio(ROW, a) - steps).max() < 2.0**-34


def test_every_K_is_a_row():
    for count in (1, 16, 17, 5000):
        Ks = np.concatenate(list(convex_sum._coarse_to_fine(count, likely=(0, 7))))
        assert sorted(Ks.tolist()) == list(range(count))


@pytest.mark.parametrize("end", [0, 1])
def test_a_users_D_may_peak_at_either_end(end):
    def D(q, p):
        return abs(1 - end - p)

    assert exact_log_complexity(3, 8, divergence=D) >= 3
    assert inductive_log_complexity(3, divergence=D) >= 3


@pytest.mark.parametrize("peak", [0.1, 0.3, 0.6, 0.9])
@pytest.mark.filterwarnings("ignore:ln I at m")
def test_I_is_the_bound_of_its_intervals_even_where_the_search_stops_early(monkeypatch, peak):
    """For D = c (q - p) and m = 1 the sum is (1 + r (e^c - 1)) e^(-c r)."""
    c = float(mp.findroot(lambda c: 1 / c - 1 / mp.expm1(c) - peak, 10 * (0.5 - peak)))
    truth = mp.log1p(peak * mp.expm1(c)) - c * mp.mpf(peak)
    for halvings in (1, 2, 4):
        monkeypatch.setattr(inductive, "_DEEPEST", halvings)
        assert inductive_log_complexity(1, divergence=lambda q, p: c * (q - p)) >= truth


def test_a_row_whose_chord_could_overflow_is_infinite():
    assert row_sums.log_sums(Geometric(4, 1e301), 0.0, 0)[0] == math.inf
