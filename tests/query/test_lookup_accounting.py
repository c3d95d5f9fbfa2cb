"""A lookup adds its own cell's margin, and each closed form adds its pad."""

from fractions import Fraction

import numpy as np
import pytest

import transbound_tables as tt
from definition import g, mp


def stored(divergence, m, N):
    """What docs/reference/table-format.md tells a reader to compute, in exact arithmetic."""
    table, u = tt.Table.open(), N - m
    sheet, axis = table._sheets[divergence], table._grid.axis().tolist()
    x, y = (min(m, u), abs(u - m)) if divergence == "dstar" else (m, N) if m <= u else (N, u)
    i, j = (int(np.searchsorted(axis, z, "right")) - 1 for z in (x, y))
    fx, fy = (Fraction(z - axis[k], axis[k + 1] - axis[k]) for z, k in ((x, i), (y, j)))
    return Fraction(float(sheet.margins[i, j])) + sum(
        Fraction(sheet.nodes[i + a, j + b]) * (fx if a else 1 - fx) * (fy if b else 1 - fy)
        for a in (0, 1)
        for b in (0, 1)
    )


@pytest.mark.parametrize("divergence", ["dstar", "kl"])
def test_a_lookup_is_within_its_rounding_of_the_stored_bound(divergence):
    """Inside a cell, and on each kind of edge."""
    sizes = [(251, 503), (777, 5003), (4001, 5003), (1024, 5003), (777, 4096), (777, 2578)]
    together = tt.log_complexity(*np.transpose(sizes), divergence=divergence).tolist()
    for (m, N), value in zip(sizes, together, strict=True):
        for found in (value, tt.log_complexity(m, N, divergence=divergence)):
            assert abs(Fraction(found) - stored(divergence, m, N)) <= 2.0**-40


def test_no_cell_is_used_past_the_tables_range():
    N = tt.Table.open().max_N + 1
    assert tt.lookup(12_345, N).source == tt.lookup([12_345], N).source[0] == "theorem6"


def test_each_closed_form_is_padded_by_more_than_its_count():
    N = 10**12

    def single_sum(s):
        total = mp.fsum(g(j) ** 2 * g(s - j) * g(N - s - j) for j in range(s + 1))
        return g(N) * total / (g(s) * g(N - s)) ** 2

    for m, divergence, T in [
        (1, "dstar", single_sum(1)),
        (19, "dstar", single_sum(19)),
        (N - 19, "dstar", single_sum(19)),
        (400, "dstar", 3 * mp.log(400) * mp.sqrt(mp.mpf(400) * (N - 400) / N)),
        (400, "kl", 40),
        (N // 4, "kl", 2 * mp.e),
        (N // 4, "dstar", 3 * mp.log(N // 4) * mp.sqrt(3 * N // 16)),
    ]:
        assert 2.0**-44 <= tt.log_complexity(m, N, divergence=divergence) - mp.log(T) <= 1e-12
