"""The lemmas and rounding allowances of docs/proofs/exact.md."""

import itertools
import math
import random
from fractions import Fraction

import mpmath
import numpy as np
import pytest

import hypergeometric_oracle as oracle
from transbound_tables.evaluate.exact import rejection, tail
from transbound_tables.evaluate.exact import rejection as ties
from transbound_tables.evaluate.exact import tail as fraction
from transbound_tables.evaluate.exact import tail as mass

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
    for size in (2**26, 2**28, 2**31, 10**11, 25 * 10**10):
        for _ in range(100):
            a, b, c = (rng.randrange(size // 2, size) for _ in range(3))
            d = b * c // a + rng.choice([0, 1, 10**6])
            found = Fraction(mass.determinant(*np.array([a, b, c, d], float)))
            assert abs(found - (a * d - b * c)) <= 2 * EPSILON * abs(a * d - b * c)


def test_a_small_pool_does_not_spoil_the_determinant_of_a_large_one():
    n = 10**11 + 1
    cells = np.array([(1, 2, 3, 4), (n - 1, n, n, n + 1)], float).T
    assert mass.determinant(*cells).tolist() == [-2, -1]


def test_a_deviance_is_within_its_count_of_roundings():
    mean = 2**20
    for n in (0, 1, *range(mean // 2, 2 * mean, 4099), mean + 1):
        true = (n * mpmath.log(mpmath.mpf(n) / mean) if n else 0) - (n - mean)
        roundings = 16 if 16 * abs(n - mean) < n + mean else 625
        found = mass.deviance(*np.array([n, mean, n - mean], float))
        assert abs(found - true) <= roundings * EPSILON * true


def test_the_factors_of_the_mass_are_within_their_count_of_roundings():
    sizes = [*range(70), 4094, 4095, 4096, 4097, 10**4, 10**12]
    for n, together in zip(sizes, mass._h(np.array(sizes, float)), strict=True):
        true = (mpmath.factorial(n) * mpmath.exp(n) / mpmath.mpf(n) ** n) ** 2 / (2 * mpmath.pi)
        assert together == mass._h(np.float64(n))
        assert abs(together - true) <= (36 if n < 4096 else 2) * EPSILON * true


@pytest.mark.parametrize(("largest", "cancelled"), [(10**12, 0), (2**27, 68)])
def test_the_mass_is_within_its_allowance(largest, cancelled):
    empty_cells = [(0, 3, 5, 2**26), (0, 2**26, 2**26, 0), (3, 0, 0, 5), (1, 2**26 - 1, 2**26, 0)]
    tables = [table for table in TABLES + empty_cells if sum(table) <= largest]
    found = mass.log_mass(*np.array(tables, float).T)
    for table, value, error in zip(tables, *found, strict=True):
        a, m, K, N = margins(*table)
        true = oracle.log_mass(a, m, K, N)
        signed = [(n, 1) for n in (*table, N)] + [(n, -1) for n in (m, N - m, K, N - K)]
        front = sum(s * (n * mpmath.log(n) - n - mpmath.loggamma(n + 1)) for n, s in signed if n)
        roundings = 180 + 12 * abs(front) + 640 * (front - true) + cancelled * abs(a - m * K / N)
        assert abs(value - true) <= EPSILON * roundings <= error


def test_the_tail_is_within_its_allowance():
    together, mass_errors = tail.short_tail(*CELLS), mass.log_mass(*CELLS)[1]
    assert (together.error >= mass_errors + together.multiple_error).all()
    for i, table in enumerate(TABLES):
        low, high = oracle.tails(*margins(*table))
        for found in (tail.Tail(*(v[i] for v in together)), tail.short_tail(*CELLS[:, i])):
            true = low if found.below else high
            assert true <= 2 / 3
            multiple = mpmath.log(true) - oracle.log_mass(*margins(*table))
            proved = EPSILON * (51 + 12 * abs(multiple) + 20)
            assert max(abs(found.log_multiple - multiple), proved) <= found.multiple_error


def true_fraction(a, b, c, d):
    at, m, K, N = margins(a, b, c, d)
    return b * c * mpmath.exp(oracle.log_mass(at, m, K, N)) / oracle.tails(at, m, K, N)[0]


def test_the_fraction_is_the_tail_of_every_small_pool():
    tables = [t for t in itertools.product(range(8), repeat=4) if t[1] * t[2] > t[0] * t[3]]
    found = fraction.continued_fraction(*np.array(tables, float).T)
    for (a, b, c, d), value, error in zip(tables, *found, strict=True):
        ways = [math.comb(a + b, x) * math.comb(c + d, a + c - x) for x in range(a + 1)]
        true = Fraction(b * c * ways[-1], sum(ways))
        assert abs(Fraction(value) / true - 1) <= error < 2**-19


def test_an_ended_fraction_stands_still_beside_long_ones():
    ended = [
        (a, b, c, d) for a in (0, 2) for d in (0, 1, 10**6) for b, c in [(2, 10**7), (10**7, 2)]
    ]
    tables = [*ended, (0, 1, 1, 0), (1, 1, 2, 1), *[(10**5, 10**5 + 1, 10**5 + 1, 10**5)] * 50]
    values, errors = fraction.continued_fraction(*np.array(tables, float).T)
    for table, value, error in zip(tables[: len(ended) + 3], values, errors, strict=False):
        assert abs(mpmath.log(value / true_fraction(*table))) <= error < 1e-9


@pytest.mark.parametrize("others", [0, 100])  # of quicker fractions, which leave it to end alone
def test_what_a_fraction_leaves_out_is_counted(others):
    table = (200, 201, 201, 200)
    tables = [table] * (1 if others else 20) + [(1, 9, 9, 1)] * others
    values, errors = fraction.continued_fraction(*np.array(tables, float).T)
    assert 1e-9 < abs(mpmath.log(values[0] / true_fraction(*table))) <= errors[0]


@pytest.mark.parametrize("n", [200, 10**11 + 1])  # in the latter, b c and a d round to one float
def test_a_stride_gives_its_convergent_and_the_whole_last_change(n):
    a, b, c, d = n - 1, n, n, n + 1
    N, gap = a + b + c + d, b * c - a * d

    def convergent(depth):
        rest = Fraction(0)
        for k in range(depth, 0, -1):
            A = k * (a + 1 - k) * (d + 1 - k) * (N + 1 - k)
            rest = A / (gap + k * (N + a + d + 1 - 2 * k) + rest)
        return gap + rest

    state = fraction._start(*np.array([[a], [b], [c], [d]], float))
    for depth in (4, 8, 12):
        change = Fraction(fraction._descend(state, depth - 4)[0])
        allowed = (12 * depth + 3) * EPSILON
        assert abs(Fraction(state.value[0]) / convergent(depth) - 1) <= allowed
        assert abs(change - abs(convergent(depth) / convergent(depth - 1) - 1)) <= allowed


def test_each_level_and_the_higher_orders_are_charged():
    assert fraction._error(0.0, 4) >= 51 * EPSILON
    assert fraction._error(0.0, 1000) >= 12_003 * EPSILON
    x = 2.0**-20
    assert fraction._error(x, 4) >= x + 100 * x * x


@pytest.mark.parametrize("rows", [1, 20])
def test_the_slowest_fraction_stops_in_time(rows, monkeypatch):
    strides, descend = [], fraction._descend

    def watched(state, depth):
        strides.append((depth, descend(state, depth)))
        return strides[-1][1]

    monkeypatch.setattr(fraction, "_descend", watched)
    n = 25 * 10**10 if rows == 1 else 10**8
    cells = np.tile([[n - 1.0], [n], [n], [n - 1]], rows)
    values, errors = fraction.continued_fraction(*cells)
    # By symmetry, the tail is one half.
    true = 2 * n * n * mpmath.exp(oracle.log_mass(*margins(n - 1, n, n, n - 1)))
    assert abs(mpmath.log(values[0] / true)) <= errors[0] < 3e-10
    depth, change = strides[-1]
    assert (errors >= change + 12 * depth * EPSILON).all()
    assert 1000 < depth < 10**5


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
