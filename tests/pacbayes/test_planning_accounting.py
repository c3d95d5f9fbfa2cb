"""Planning answers on the safe side of the last bit, and drops no m that could reach its target."""

import math
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest

import transbound_tables as tt
from transbound_tables.pacbayes import planning as search

GIVEN = {"risk": 0.3, "m": 150, "N": 500}


def test_max_kl_and_min_delta_reach_the_target_to_the_last_bit():
    assert tt.risk_bound(kl=tt.max_kl(0.5, **GIVEN), **GIVEN) <= 0.5
    assert tt.risk_bound(kl=1, delta=tt.min_delta(0.5, kl=1, **GIVEN), **GIVEN) <= 0.5


@pytest.mark.parametrize(("side", "worst"), [("upper", 1), ("lower", 0)])
def test_a_target_one_float_short_of_certain_is_not_certain(side, worst):
    m = np.arange(300, 340)
    limits = [(size * Fraction(0.3) + (500 - size) * worst) / 500 for size in m.tolist()]
    short = [
        near if (near < limit if worst else near > limit) else math.nextafter(near, 1 - worst)
        for limit, near in zip(limits, map(float, limits), strict=True)
    ]
    assert np.isfinite(tt.max_kl(short, risk=0.3, m=m, N=500, side=side)).all()


def table_search(divergences=(), on="full", N=1000):
    problem = SimpleNamespace(risk=0.25, kl=1.0, N=N, delta=0.05, side="upper", on=on, table=None)
    return search.TableSearch(SimpleNamespace(divergences=divergences, cost=0.0), problem)


@pytest.mark.parametrize("lowest", [100, 105, 130, 150, 195, 200])
def test_three_lookups_bound_a_parabola_from_below(monkeypatch, lowest):
    def look_up(name, m, N):
        return 3 + (m - lowest) ** 2 / 4096, None

    monkeypatch.setattr(search, "resolve_table", lambda _: SimpleNamespace(_lookup_many=look_up))
    ends = np.array([100.0]), np.array([200.0])
    assert table_search()._least_log_complexity("kl", *ends, 1000.0) <= 3


def test_the_least_lookup_allows_for_rounding(monkeypatch):
    table = SimpleNamespace(_lookup_many=lambda name, m, N: (3 + 0 * m, None))
    monkeypatch.setattr(search, "resolve_table", lambda _: table)
    ends = np.array([100.0]), np.array([200.0])
    assert table_search()._least_log_complexity("kl", *ends, 1000.0) <= 3 - 2.0**-39


@pytest.mark.parametrize(("on", "u"), [("full", 800), ("unlabeled", 900)])
def test_a_range_is_judged_at_its_most_favourable_sizes(monkeypatch, on, u):
    def curve(gap):
        def least_gap(behind, ahead, nats, *sizes):
            assert sizes == (200, u, 1000, on)
            return np.array([gap])

        return least_gap

    monkeypatch.setattr(search, "move", lambda ops, q, gap, side: gap)
    monkeypatch.setattr(search, "_LEAST_GAPS", {"dstar": curve(0.5), "kl": curve(0.125)})
    found = table_search(["dstar", "kl"], on).optimistic([100], [200])
    assert found <= 0.125 * (1 - 2.0**-49)


@pytest.mark.parametrize("name", ["dstar", "kl"])
def test_an_optimistic_gap_gives_up_the_error_of_the_inversion(monkeypatch, name):
    monkeypatch.setattr(search, f"{name}_gap", lambda *_: np.array([0.125]))
    m, u, N = np.array([[500.0], [500.0], [1000.0]])
    least = search._LEAST_GAPS[name](0.5, 0.5, 3.0, m, u, N, "unlabeled")
    exact = 0.125 if name == "dstar" else 0.25
    assert least <= exact * (1 - 2.0**-33)


@pytest.mark.parametrize("N", [77_777, 10**11 + 1])
def test_no_range_crosses_an_edge_of_a_cell_or_a_change_of_formula(N):
    axis, breaks = tt.Table.open()._grid.axis(), table_search(N=N).breaks()
    first, last = breaks[:-1] + 1, breaks[1:] - 1
    first, last = first[first < last], last[first < last]
    for coordinate in (lambda m: m, lambda m: N - m, lambda m: abs(N - 2 * m)):
        cells = [np.searchsorted(axis, coordinate(end), "right") for end in (first, last)]
        smaller = coordinate(first) <= N // 2
        assert (cells[0] == cells[1])[smaller].all()
