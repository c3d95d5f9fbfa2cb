"""A cell's mesh pays for every way in which ln T can rise between its points."""

import math
from functools import partial

import numpy as np
import pytest

from definition import g, mp
from interpreted import interpreted  # noqa: F401
from transbound_generator._kernels import dstar, kl
from transbound_generator._proof import cells, values
from transbound_tables.query.format import Grid

pytestmark = pytest.mark.usefixtures("interpreted")
same = partial(pytest.approx, rel=1e-12, abs=0)


def test_dstar_rises_above_the_chords_of_a_real_cell_and_the_margin_covers_it():
    def log_T(s, d):
        total = mp.fsum(gs[j] ** 2 * gs[s - j] * gs[s + d - j] for j in range(s + 1))
        return mp.log(gs[2 * s + d] * total / (gs[s] * gs[s + d]) ** 2)

    gs = [g(n) for n in range(2 * 272 + 544 + 1)]
    x, y = (256, 272), (512, 544)
    corners = np.array([[float(log_T(s, d)) for d in y] for s in x])
    margin, _ = values.cell_margin("dstar", x, y, corners, 5e-4)
    for s in range(*x):
        for d in (512, 520, 528, 536, 543):
            fx, fy = (s - 256) / 16, (d - 512) / 32
            assert np.array([1 - fx, fx]) @ corners @ [1 - fy, fy] + margin >= log_T(s, d)


@pytest.mark.parametrize("tolerance", [5e-4, 1e-5])
def test_a_dstar_mesh_adds_both_sags_at_the_least_sizes(monkeypatch, tolerance):
    monkeypatch.setattr(dstar, "log_complexity", lambda s, l: 0.0)
    mesh = cells.cell_mesh("dstar", (256, 272), (512, 544), tolerance)
    in_s, in_d = (np.diff(points).max() for points in (mesh.xs, mesh.ys))
    sag = (2 / 256**2 + 1 / 768**2) * in_s**2 / 8 * (in_s > 1) + in_d**2 / (8 * 768**2)
    assert mesh.upper == same(sag)
    assert (mesh.lower <= -2e-10).all()


def test_a_mesh_reaches_both_ends_and_its_longest_step_counts():
    for width in (2, 3, 16, 1024):
        for step in (0, 1, 3, 7, 5000):
            points = cells._cut((64, 64 + width), step)
            assert (points[0], points[-1]) == (64, 64 + width)
    assert cells._sag(8.0, [0, 1, 3, 4]) == 4


def test_the_formula_of_the_column_curvature():
    C = 2.75 + (1 + 3 / 100) ** 2 / 4
    assert cells.kl_curvature((10, 20), 100) == same(C / 9**2)
    assert cells.kl_curvature((40, 80), 100) == same(C / 16**2)
    assert cells.kl_curvature((0, 20), 100) == math.inf


def test_the_column_bound_is_nearly_attained_by_a_line_and_by_a_cosine():
    """Both have S'' = -8 sag S on [0, 1]. Midway, ln S is this far above its chord."""
    line = mp.log((1 + mp.exp(0.1)) / 2) - mp.mpf(0.1) / 2
    assert line <= cells.kl_column_cost(0.0, 0.1) < 1.001 * line
    cosine = -mp.log(mp.cos(mp.sqrt(8 * mp.mpf(0.01)) / 2))
    assert cosine <= cells.kl_column_cost(0.01, 0.0) < 1.01 * cosine


def test_the_formula_of_the_column_bound():
    assert cells.kl_column_cost(0.25, 0.5) == same(1 / 32 + math.exp(0.5) / 3)
    assert cells.kl_column_cost(1.5, 0.5) == math.inf


@pytest.mark.parametrize("fixed", [kl.M_FIXED, kl.U_FIXED], ids=["m fixed", "u fixed"])
@pytest.mark.parametrize(("s", "step"), [((64, 68), 2), ((64, 80), 8)])
def test_a_kl_mesh_adds_the_cost_of_its_steepest_column(monkeypatch, fixed, s, step):
    def V(size, N):
        return -(size**2) * N / 1e7

    def row(given, size, Ns, tolerance):
        assert given == fixed
        return [(V(size, N) - 1e-3, V(size, N)) for N in Ns]

    monkeypatch.setattr(cells, "_kl_row", row)
    N = (256, 320)
    mesh = cells.cell_mesh("kl", *((s, N) if fixed == kl.M_FIXED else (N, s)), 0.1)
    ss, Ns, upper = mesh[:3] if fixed == kl.M_FIXED else (mesh.ys, mesh.xs, mesh.upper.T)
    sag = cells.kl_curvature(s, 256) * step**2 / 8
    cost = cells.kl_column_cost(sag, V(s[1] - step, 320) - V(s[1], 320))
    assert upper == same(V(np.array(ss)[:, None], np.array(Ns)) + cost)


@pytest.mark.parametrize(
    ("fixed", "ms", "sparsest"),
    [(kl.M_FIXED, [30, 30, 30], (30, 107)), (kl.U_FIXED, [70, 73, 77], (70, 100))],
)
def test_a_row_searches_the_same_K_at_the_cost_of_its_least_N(monkeypatch, fixed, ms, sparsest):
    Ns, cuts, searches = [100, 103, 107], [], []

    def search(m, N, guess, last_K, row, tolerance):
        searches.append((m, N, last_K, row))
        return 0.5, N / 100

    monkeypatch.setattr(kl, "cut_off", lambda *given: cuts.append(given) or (17, 1.05))
    monkeypatch.setattr(kl, "search", search)
    assert cells._kl_row(fixed, 30, Ns, 1e-3) == [(0.5, 1.05), (0.5, 1.05), (0.5, 1.07)]
    assert [(m, N, limit) for m, N, _, limit in cuts] == [(*sparsest, 53)]
    assert searches == [(m, N, 17, (fixed, 30, 100, 4)) for m, N in zip(ms, Ns, strict=True)]


def margin_for(monkeypatch, excess):
    """The margin of a cell whose mesh is `excess` above the corners' plane at one point."""
    corners, plane = np.array([[1.0, 2.0], [5.0, 6.0]]), np.add.outer([1.0, 3, 5], [0, 0.25, 1])
    upper = plane - 0.5
    upper[1, 1] += 0.5 + excess
    mesh = cells.Mesh([8, 10, 12], [16, 18, 24], upper, plane - 1)
    monkeypatch.setattr(values, "cell_mesh", lambda *_: mesh)
    return values.cell_margin("kl", (8, 12), (16, 24), corners, 1e-3)[0]


@pytest.mark.parametrize("excess", [-0.25, 0.0, 0.125, 0.125 - 2.0**-41, 0.1, 0.7])
def test_a_margin_covers_the_worst_point_and_a_readers_rounding_in_single_precision(
    monkeypatch, excess
):
    assert float(np.float32(margin_for(monkeypatch, excess))) >= max(excess, 0) + 2.0**-40


@pytest.mark.parametrize("excess", [math.nan, math.inf, 100.0])
def test_no_margin_is_stored_without_a_proof(monkeypatch, excess):
    with pytest.raises(ArithmeticError, match="no margin could be proved"):
        margin_for(monkeypatch, excess)


def test_stored_values_and_corners_are_rounded_up(monkeypatch):
    value = 1 + 2.0**-50
    for kernels in (values.KERNELS, values._CORNER_KERNELS):
        monkeypatch.setitem(kernels, "dstar", lambda m, N: value)
    assert values.stored_value("dstar", 3, 9) >= value
    tile = values.tile_values("dstar", Grid(48, 1, 4), 0.05, range(4, 5), range(4, 5))
    assert (tile.nodes >= value).all()
