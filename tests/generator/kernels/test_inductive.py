"""I, the complexity term of Theorem 1."""

import math

import numpy as np
import pytest

import convex_oracle as oracle
import transbound_tables as tt
from convex_oracle import mp
from transbound_generator import inductive_log_complexity
from transbound_generator._kernels import inductive as _inductive
from transbound_generator._kernels import row_sums as _row_sums


def hellinger(q, p):
    """Its slope is infinite at the edges."""
    return (q**0.5 - p**0.5) ** 2 + ((1 - q) ** 0.5 - (1 - p) ** 0.5) ** 2


def attained(D, m):
    """The largest ln of the sum that a scan of r and a golden-section search find."""
    grid = [mp.mpf(i) ** 2 / 3200 for i in range(41)]
    grid += [1 - r for r in reversed(grid[:-1])]
    values = [oracle.log_binomial_sum(D, m, r) for r in grid]
    best = values.index(max(values))
    low, high = grid[max(best - 1, 0)], grid[min(best + 1, 80)]
    for _ in range(30):
        left, right = high - 0.618 * (high - low), low + 0.618 * (high - low)
        rising = oracle.log_binomial_sum(D, m, left) < oracle.log_binomial_sum(D, m, right)
        low, high = (left, high) if rising else (low, right)
    return max(values[best], oracle.log_binomial_sum(D, m, (low + high) / 2))


@pytest.mark.parametrize("m", [1, 2, 23])
@pytest.mark.parametrize(
    "divergence", [*oracle.NAMED, oracle.lopsided, oracle.one_sided, oracle.triangular, hellinger]
)
def test_against_the_definition(divergence, m):
    truth = attained(oracle.NAMED.get(divergence, divergence), m)
    slack = inductive_log_complexity(m, divergence=divergence) - truth
    assert slack >= 0
    assert slack <= 1e-9


def test_a_peak_far_narrower_than_any_scan():
    """For D = c (q - p) the sum is (1 + r (e^c - 1))^m e^(-c m r), largest near r = 1 / c."""
    c, m = 10**5, 400
    r = mp.mpf(1) / c - 1 / mp.expm1(c)
    truth = m * (mp.log1p(r * mp.expm1(c)) - c * r)
    slack = inductive_log_complexity(m, divergence=lambda q, p: c * (q - p)) - truth
    assert 0 <= slack <= 3e-14 * truth


def test_a_sum_long_enough_to_be_taken_in_blocks():
    truth = oracle.log_binomial_sum(oracle.quadratic, 600, 0.5)
    assert 0 <= inductive_log_complexity(600, divergence="quadratic") - truth <= 1e-9


@pytest.mark.parametrize("name", oracle.NAMED)
def test_the_ends_of_an_interval_bound_the_sum_inside_it(name):
    m, table = 12, _row_sums.log_factorials(12)
    for centre, radius in [(0.25, 0.25), (0.375, 0.125), (2**-5, 2**-5), (0.5 - 2**-6, 2**-6)]:
        ends = np.array([centre - radius, centre + radius])
        rows = _inductive._Binomial(name, m, np.full(2, centre), ends, table)
        bound = _row_sums.round_up(_row_sums.log_sums(rows, -math.inf, 0).max())
        for r in np.linspace(*ends, 9):
            assert oracle.log_binomial_sum(oracle.NAMED[name], m, r) <= bound


def test_kl_and_arrays():
    values = inductive_log_complexity([[1, 50]], divergence="kl")
    assert values.shape == (1, 2)
    for value, m in zip(values[0], (1, 50), strict=True):
        assert 0 <= value - oracle.log_binomial_sum(oracle.kl, m, 0.3) <= 1e-9


def test_a_flat_sum_gives_a_safe_value_and_says_that_it_is_loose():
    with pytest.warns(UserWarning, match="ln I at m = 3: within"):
        assert 3 <= inductive_log_complexity(3, divergence=lambda q, p: 1 + 0 * q) <= 3.001


def test_an_infinite_term_makes_I_infinite():
    assert inductive_log_complexity(9, divergence=lambda q, p: oracle.float_kl(p, q)) == math.inf


def test_theorem_1_from_end_to_end():
    log_I = inductive_log_complexity(23, divergence="triangular")
    bound = tt.paper_bound(
        0.1, kl=1, m=23, method="theorem1", divergence="triangular", log_complexity=log_I
    )
    epsilon = (1 + attained(oracle.triangular, 23) - mp.log(0.05)) / 23
    assert 0 <= bound - oracle.root(oracle.triangular, 0.1, epsilon, "upper") <= 1e-9


def test_progress(capsys):
    inductive_log_complexity(9, divergence="variation", progress=True)
    assert "I at m = 9: within" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("m", "divergence", "message"),
    [
        (0, "kl", "m must be a whole number"),
        (200_001, "quadratic", "at most 200,000"),
        (9, "dstar", "divergence must be one of"),
        (9, oracle.float_kl, "pass divergence='kl'"),
        (9, lambda q, p: 0 if q == p else (q - p) ** 2 / p, r"finite at \(0, 1\) and \(1, 0\)"),
        (9, lambda q, p: np.sqrt(abs(q - p)), "not convex"),
    ],
)
def test_refusals(m, divergence, message):
    with pytest.raises(ValueError, match=message):
        inductive_log_complexity(m, divergence=divergence)


def test_an_overflow_gives_infinity():
    def steep(q, p):
        return 1e308 * max(q + p - 1.5, 0)

    assert inductive_log_complexity(10, divergence=steep) == float("inf")
