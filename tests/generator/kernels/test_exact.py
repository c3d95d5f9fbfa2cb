"""The exact kernels, and the cell proofs built on them."""

from fractions import Fraction

import numpy as np
import pytest

import definition
from definition import log_T, mp, reference_rows
from transbound_generator import exact_log_complexity
from transbound_generator._proof.values import tile_values
from transbound_tables.query.format import Grid

DIVERGENCES = ["dstar", "kl"]
SMALL = [(m, N) for N in range(1, 31) for m in range(1, N + 1)]


def excesses(divergence):
    for m, N in SMALL:
        yield exact_log_complexity(m, N, divergence=divergence) - log_T(divergence, m, N)
    for row in reference_rows("log_complexity"):
        value = exact_log_complexity(int(row["m"]), int(row["N"]), divergence=divergence)
        # Less one unit of the reference's last digit.
        yield Fraction(value) - Fraction(row[f"log_T_{divergence}"]) - Fraction(1, 10**21)


@pytest.mark.parametrize("divergence", DIVERGENCES)
def test_never_below_the_truth(divergence):
    assert all(excess >= 0 for excess in excesses(divergence))


@pytest.mark.parametrize("divergence", DIVERGENCES)
def test_within_1e_9(divergence):
    assert all(excess <= 6e-10 for excess in excesses(divergence))


@pytest.mark.parametrize(("m", "N"), [(2, 10**12), (300, 10**9), (700, 10**12)])
def test_kl_at_large_N_where_the_best_K_is_the_middle(m, N):
    truth = mp.log(mp.fsum(definition.kl_term(a, m, N, N // 2) for a in range(m + 1)))
    assert 0 <= exact_log_complexity(m, N, divergence="kl") - truth <= 1e-9


@pytest.mark.parametrize(
    ("m", "N"), [(5 * 10**11, 10**12), (10**12 - 3, 10**12), (10**9 - 1, 10**9)]
)
def test_kl_at_large_N_where_the_best_K_is_small(m, N):
    truth = max(
        mp.log(mp.fsum(definition.kl_term(a, m, N, K) for a in range(max(0, K - N + m), K + 1)))
        for K in range(1, 12)
    )
    assert 0 <= exact_log_complexity(m, N, divergence="kl") - truth <= 1e-9


def test_broadcasts_and_takes_any_integer_type():
    values = exact_log_complexity(np.array([[50_000], [7]], np.int32), [100_000, 1e6])
    assert values.shape == (2, 2)
    assert values[0, 1] == exact_log_complexity(50_000, 10**6)
    assert type(exact_log_complexity(np.int32(5), 10.0)) is float


def test_refuses_past_its_limits():
    with pytest.raises(ValueError, match=r"N must be at most 1e12.*10000000000000"):
        exact_log_complexity(5, 10**13, divergence="kl")
    with pytest.raises(ValueError, match="m = 6, N = 5"):
        exact_log_complexity(6, 5)


@pytest.mark.parametrize("divergence", DIVERGENCES)
@pytest.mark.parametrize(
    ("nodes_per_octave", "tolerance"), [(4, 0.05), pytest.param(8, 1e-5, marks=pytest.mark.slow)]
)
def test_coarse_cells_are_safe_at_every_point(divergence, nodes_per_octave, tolerance):
    """Wide cells at small N strain the conditions of the cell lemmas most."""
    grid = Grid(max_N=48, dense_N=1, nodes_per_octave=nodes_per_octave)
    axis = grid.axis().tolist()
    cells = range(len(axis) - 1)
    nodes, margins, _ = tile_values(divergence, grid, tolerance, cells, cells)
    for m, N in [(m, n) for n in (*range(2, 31), 39, 47) for m in range(1, n)]:
        u = N - m
        point = (min(m, u), abs(u - m)) if divergence == "dstar" else (m, N) if m <= u else (N, u)
        i, j = (np.searchsorted(axis, x, "right") - 1 for x in point)
        fx, fy = (
            Fraction(x - axis[k], axis[k + 1] - axis[k]) for x, k in zip(point, (i, j), strict=True)
        )
        value = Fraction(float(margins[i, j])) + sum(
            Fraction(nodes[i + a, j + b]) * (fx if a else 1 - fx) * (fy if b else 1 - fy)
            for a in (0, 1)
            for b in (0, 1)
        )
        assert definition.real(value) >= log_T(divergence, m, N)
