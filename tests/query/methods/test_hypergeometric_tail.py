"""The lemmas and rounding allowances of docs/proofs/exact.md."""

import itertools
import math
import random
from fractions import Fraction

import mpmath
import numpy as np
import pytest

import hypergeometric_oracle as oracle
from transbound_tables._methods.exact import mass, rejection, sums, tail, ties

EPSILON = 2.0**-53


@pytest.fixture(autouse=True)
def _as_in_the_product():
    with np.errstate(all="ignore"), mpmath.workdps(oracle.DIGITS):
        yield


def _tables():
    rng = random.Random(0)
    while True:
        N = int(10 ** rng.uniform(0.5, 12))
        m, K = int(min(N, 10**6) ** rng.random()), rng.randrange(1, N)
        m, K = rng.choice([(m, K), (N - m, K), (K, m)])
        spread = math.sqrt(m * K * (N - K) * (N - m) / N**3) + 0.3
        a = round(m * K / N + spread * rng.choice([-30, -3, 3]) * rng.random())
        if min(a, m - a - 1, K - a - 1, N - m - K + a) >= 0:
            yield a, m - a, K - a, N - m - K + a


TABLES = list(itertools.islice(_tables(), 150))
CELLS = np.array(TABLES, float).T


def margins(a, b, c, d):
    return a, a + b, a + c, a + b + c + d


def test_the_determinant_survives_cancellation():
    rng = random.Random(1)
    for size in (2**26, 2**28, 2**31, 10**11):
        for _ in range(100):
            a, b, c = (rng.randrange(size // 2, size) for _ in range(3))
            d = b * c // a + rng.choice([0, 1, 10**6])
            found = Fraction(mass.determinant(*np.array([a, b, c, d], float)))
            assert abs(found - (a * d - b * c)) <= 2 * EPSILON * abs(a * d - b * c)


def test_a_deviance_is_within_its_count_of_roundings():
    mean = 2**20
    for n in (0, 1, *range(mean // 2, 2 * mean, 4099), mean + 1):
        true = (n * mpmath.log(mpmath.mpf(n) / mean) if n else 0) - (n - mean)
        roundings = 16 if 16 * abs(n - mean) < n + mean else 625
        found = mass.deviance(*np.array([n, mean, n - mean], float))
        assert abs(found - true) <= roundings * EPSILON * true


def test_the_mass_is_within_its_allowance():
    for table, value, error in zip(TABLES, *mass.log_mass(*CELLS), strict=True):
        a, m, K, N = margins(*table)
        true = oracle.log_mass(a, m, K, N)
        signed = [(n, 1) for n in (*table, N)] + [(n, -1) for n in (m, N - m, K, N - K)]
        front = sum(s * (n * mpmath.log(n) - n - mpmath.loggamma(n + 1)) for n, s in signed if n)
        proved = EPSILON * (180 + 12 * abs(front) + 640 * (front - true))
        assert abs(value - true) <= proved <= error


def test_the_tail_is_within_its_allowance():
    together, mass_errors = tail.short_tail(*CELLS), mass.log_mass(*CELLS)[1]
    assert (together.error >= mass_errors + together.multiple_error).all()
    for i, table in enumerate(TABLES):
        low, high = oracle.tails(*margins(*table))
        for found in (tail.Tail(*(v[i] for v in together)), tail.short_tail(*CELLS[:, i])):
            true = low if found.below else high
            assert true <= 2 / 3
            first = oracle.log_mass(table[0] + (not found.below), *margins(*table)[1:])
            multiple = mpmath.log(true) - oracle.log_mass(*margins(*table))
            proved = EPSILON * (8 * true / mpmath.exp(first) + 12 * abs(multiple) + 39)
            assert max(abs(found.log_multiple - multiple), proved) <= found.multiple_error


def test_a_short_sum_beside_long_ones_stays_finite():
    cells = np.array([[0, 10**6, 10**6, 9 * 10**11]] + [[10**7, 10**7 + 1, 10**7 + 1, 10**7]] * 5)
    assert sums.falling_sum(*cells.T.astype(float))[0][0] == 1


def test_what_a_sum_leaves_out_is_counted():
    cells = np.tile([[200.0], [201], [201], [200]], 4096)
    totals, errors = sums.falling_sum(*cells)
    full, _ = sums.falling_sum(*cells[:, 0])
    assert 1e-13 < 1 - totals[0] / full <= errors[0]


def test_additions_are_counted():
    cells = np.array([10**8, 10**8 + 1, 10**8 + 1, 10**8], float)  # over 40,000 terms matter
    assert sums.falling_sum(*cells)[1] >= (8192 + 5) * EPSILON
    ending = np.tile([[5.0], [9], [9], [5]], 5)  # nothing is left out
    assert sums.falling_sum(*ending)[1].min() >= 4 * EPSILON


@pytest.mark.parametrize("anytime", [False, True])
def test_scores_are_within_their_allowances(anytime):
    found = rejection.score(*CELLS, anytime)
    for table, value, error, rise, rise_error in zip(TABLES, *found, strict=True):
        a, m, K, N = margins(*table)
        true = oracle.precise_score(a, m, K, N, anytime)
        assert abs(value - true) <= error + 1e-300
        if rise_error < math.inf:
            true_rise = true - oracle.precise_score(a, m, K - 1, N, anytime)
            assert abs(rise - true_rise) <= rise_error + 1e-300


def test_scores_carry_the_errors_of_their_parts():
    a, b, c, d = CELLS
    part = tail.short_tail(a, b, c, d)
    size = np.exp(part.log_mass + part.log_multiple)
    needed = np.where(part.below, 1, size / (1 - size)) * part.error
    assert (rejection.tail_score(a, b, c, d).error >= needed).all()
    part = tail.short_tail(a, b + 1, c, d)
    needed = np.where(part.below, 3 * part.error, part.multiple_error)
    needed += 10 * EPSILON * abs(np.log((b + d + 1) / ((a + c) * (b + 1))))
    assert (rejection.anytime_score(a, b, c, d).error >= needed).all()


def test_the_threshold_is_within_its_allowance():
    for delta in (5e-324, 3e-320, 2e-308, 1e-300, 0.05, 1 - EPSILON):
        threshold = -np.log(delta)
        _, error = rejection.margin(rejection.Score(0, 0, 0, 0), threshold)
        assert abs(threshold + mpmath.log(delta)) <= 8 * EPSILON * threshold <= error


@pytest.mark.parametrize("exact_terms", [0, 2000])
def test_integer_enclosures_hold_the_truth(exact_terms, monkeypatch):
    monkeypatch.setattr(ties, "_EXACT_TERMS", exact_terms)
    small = itertools.product([0, 1, 5], [1, 4, 9], [1, 6], [0, 7])
    for table in (*small, (90, 110, 120, 80), (1, 120, 150, 300), (120, 100, 90, 110)):
        for name, true in (("lower_tail", oracle.at_most), ("evidence", oracle.evidence)):
            least, most = getattr(ties, name)(*table)
            assert least <= true(*margins(*table)) <= most
            assert (least < most) == (exact_terms == 0) or table[0] < 90
            assert most - least <= (0 if exact_terms else 1e-20) * least


def test_what_a_fixed_point_sum_leaves_out_is_added(monkeypatch):
    monkeypatch.setattr(ties, "_EXACT_TERMS", 0)
    a, m, K, N = margins(300, 310, 320, 290)
    least, most = ties._beyond(300, 310, 320, 290)
    below = oracle.at_most(a - 1, m, K, N)
    assert least <= below / (oracle.at_most(a, m, K, N) - below) <= most


def test_an_exact_sum_is_kept_for_a_limit_that_fixed_point_cannot_tell():
    table = (90, 110, 120, 80)
    true = oracle.at_most(*margins(*table))
    assert ties.against(true, ties.lower_tail, table) == (true, true)
    least, most = ties.against(true + true / 10**18, ties.lower_tail, table)
    assert least < true < most < true + true / 10**18


def test_an_enclosure_that_holds_the_limit_proves_nothing(monkeypatch):
    monkeypatch.setattr(ties, "_EXACT_TERMS", 0)
    monkeypatch.setattr(ties, "_GUARD_BITS", 40)  # wide enough for a float to fall inside
    table = [70, 130, 120, 80]
    F, M = oracle.at_most(*margins(*table)), oracle.evidence(*margins(*table))
    for anytime, level in ((False, F), (True, 1 / M)):
        assert not rejection._ruled_out_exactly(table, math.nextafter(float(level), 0), anytime)
        assert rejection._ruled_out_exactly(table, 2 * float(level), anytime)
