"""T for a divergence that has no kernel of its own."""

import functools
import math

import numpy as np
import pytest
from scipy.special import logsumexp, rel_entr

import convex_oracle as oracle
import transbound_tables as tt
from convex_oracle import mp
from transbound_generator import exact_log_complexity
from transbound_generator._kernels import convex_sum as _convex_sum
from transbound_generator._kernels import row_sums as _row_sums

OWN = [oracle.lopsided, oracle.one_sided, oracle.triangular]
PAIRS = [*oracle.NAMED.items(), (oracle.float_kl, oracle.kl), *((D, D) for D in OWN)]


def array_kl(q, p):
    return rel_entr(q, p) + rel_entr(1 - q, 1 - p)


@pytest.mark.parametrize(("divergence", "D"), PAIRS)
def test_against_the_definition(divergence, D):
    small = [(m, N) for N in range(1, 7) for m in range(1, N + 1)]
    for m, N in [*small, (1, 90), (89, 90), (9, 75), (31, 64)]:
        slack = exact_log_complexity(m, N, divergence=divergence) - oracle.log_T(D, m, N)
        assert slack >= 0
        assert slack <= 1e-9


@pytest.mark.parametrize(("divergence", "D"), PAIRS[:3] + PAIRS[4:6])
@pytest.mark.parametrize(("m", "N"), [(150, 1501), (700, 1300)])
@pytest.mark.slow
def test_no_K_is_wrongly_dismissed(divergence, D, m, N):
    """A plain scan of every term finds the best K, and the oracle sums that one."""
    log_factorial = np.array([math.lgamma(n + 1) for n in range(N + 1)])

    def log_choose(n, k):
        return log_factorial[n] - log_factorial[k] - log_factorial[n - k]

    def rough(K):
        a = np.arange(max(0, K + m - N), min(m, K) + 1)
        q, p = a / m, K / N
        values = 2 * (q - p) ** 2 / ((q + p) * (2 - q - p)) if D is oracle.triangular else D(q, p)
        return np.logaddexp.reduce(log_choose(K, a) + log_choose(N - K, m - a) + m * values)

    truth = max(oracle.log_S(D, m, N, K) for K in (0, max(range(1, N), key=rough), N))
    assert 0 <= exact_log_complexity(m, N, divergence=divergence) - truth <= 1e-9


@pytest.mark.slow
def test_kl_as_a_callable_matches_the_reference_at_the_papers_largest_size():
    rows = oracle.reference_rows("log_complexity.csv")
    (row,) = (row for row in rows if (row["m"], row["N"]) == ("6479", "12959"))
    truth = mp.mpf(list(row.values())[2])
    assert 0 <= exact_log_complexity(6479, 12959, divergence=array_kl) - truth <= 1e-9


def test_a_large_N_where_log_gamma_would_be_too_coarse():
    """With m = 2 the sum has three terms, and for this D it is largest at K = N / 2."""
    N = 100_000
    truth = oracle.log_S(oracle.quadratic, 2, N, N // 2)
    for divergence in ("quadratic", oracle.quadratic):
        assert 0 <= exact_log_complexity(2, N, divergence=divergence) - truth <= 1e-9


@pytest.mark.parametrize("scale", [1e4, 1e15, 1e200])
def test_no_overflow(scale):
    def steep(q, p):
        return scale * (q - p) ** 2

    truth = oracle.log_T(steep, 20, 50)
    assert 0 <= exact_log_complexity(20, 50, divergence=steep) - truth <= 1e-9 + 2e-14 * truth


def test_an_infinite_term_makes_T_infinite():
    assert exact_log_complexity(5, 20, divergence=lambda q, p: array_kl(p, q)) == math.inf


def test_a_negative_log_T_is_raised_to_zero_with_a_warning():
    with pytest.warns(UserWarning, match="ln T is -5 .* raised to 0"):
        assert exact_log_complexity(5, 20, divergence=lambda q, p: -1) == 0


@functools.cache
def figure_complexity(name, m, N):
    return exact_log_complexity(m, N, divergence=name)


@pytest.mark.parametrize("row", oracle.reference_rows("paper_figures.csv"))
def test_the_papers_figures(row):
    name, m, N, risk = row["divergence"], int(row["m"]), int(row["N"]), float(row["risk"])
    bound = tt.risk_bound(
        risk, kl=float(row["kl"]), m=m, N=N, delta=float(row["delta"]),
        divergence=name, log_complexity=figure_complexity(name, m, N),
    )  # fmt: skip
    # The paper does not clip to what is certain.
    assert abs(bound - min(float(row["printed"]), (m * risk + N - m) / N)) <= 5e-4


def test_log_factorials():
    table = _row_sums.log_factorials(30_000)
    for n in (0, 1, 2, 3, 170, 29_999, 30_000):
        assert abs(int(table[n]) - mp.loggamma(n + 1) * 2**38) <= 0.5 + 2**-12


@pytest.mark.parametrize("name", oracle.NAMED)
def test_a_blocks_bound_lies_above_its_terms(name):
    m, N, row = 60, 150, np.array([0])
    rows = _convex_sum._Hypergeometric(name, m, N, np.array([70]), _row_sums.log_factorials(N))
    a = np.arange(m + 1)
    log_weight, exponent = rows.log_weight(row, a), rows.exponent(row, a)
    low, high = np.triu_indices(m + 1, 2)
    blocks = _row_sums._Blocks(0 * low, low, high, exponent[low], exponent[high])
    middle = (low + high) // 2
    bounds = _row_sums._log_block_bound(rows, blocks, middle, log_weight[middle])
    inside = (low[:, None] < a) & (a < high[:, None])
    assert (bounds >= logsumexp(log_weight + exponent, b=inside, axis=1)).all()


def test_working_in_pieces_changes_nothing(monkeypatch):
    expected = exact_log_complexity(300, 700, divergence="triangular")
    monkeypatch.setattr(_row_sums, "_MOST_BLOCKS", 32)
    assert abs(exact_log_complexity(300, 700, divergence="triangular") - expected) <= 1e-14


def test_arrays_agree_with_scalars():
    together = exact_log_complexity([[3], [20]], np.int32([20, 45]), divergence="variation")
    apart = [[figure_complexity("variation", m, N) for N in (20, 45)] for m in (3, 20)]
    assert together.tolist() == apart
    assert exact_log_complexity([], [], divergence="variation").shape == (0,)


def test_progress_is_shown_on_request_only(capsys):
    exact_log_complexity(20, 50, divergence="quadratic")
    assert capsys.readouterr() == ("", "")
    exact_log_complexity(20, 50, divergence="quadratic", progress=True)
    assert "T at m = 20, N = 50: 0%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("N", "divergence", "message"),
    [
        ([50, 10**6 + 1], "variation", "at most 1,000,000 .* got 1000001 at index 1"),
        (200_001, oracle.quadratic, "at most 200,000"),
        (50, lambda q, p: -((q - p) ** 2), "not convex"),
        (50, lambda q, p: 1.0 * (q == 0.2), "not convex.* at q = 0.2,"),  # between the grid's lines
        (50, lambda q, p: q * np.log(q / p), "NaN at q = 0.0"),
    ],
)
def test_refusals(N, divergence, message):
    with pytest.raises(ValueError, match=message):
        exact_log_complexity(10, N, divergence=divergence)
