"""required_m, max_kl and min_delta."""

import itertools
import math

import numpy as np
import pytest

import transbound_tables as tt
from definition import is_outside, mp
from transbound_tables.pacbayes.planning import TableSearch
from transbound_tables.query.bounds import find
from transbound_tables.query.problem import Problem

KINDS = [
    {"divergence": divergence, "side": side, "on": on}
    for divergence, side, on in itertools.product(
        ["dstar", "kl", "best"], ["upper", "lower"], ["full", "unlabeled"]
    )
]
every_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: "-".join(kind.values()))


def signed(bounds, kind):
    """Smaller is tighter."""
    return bounds if kind["side"] == "upper" else -bounds


@every_kind
@pytest.mark.parametrize("N", [2, 300, 2709, 100_000])
def test_required_m_is_what_a_scan_finds(kind, N):
    m = np.arange(1, N + (kind["on"] == "full"))
    bounds = tt.risk_bound(0.3, kl=2, m=m, N=N, **kind)
    scan = signed(bounds, kind)
    # Aim at the last m before each rise, where bisection goes wrong, and at the best bound.
    rises = np.flatnonzero((np.diff(scan, append=np.inf) > 0) & (np.diff(scan, prepend=np.inf) < 0))
    for index in [*rises[:: len(rises) // 4 + 1], len(m) // 7, len(m) // 2, scan.argmin()]:
        expected = m[np.argmax(scan <= scan[index])]
        assert tt.required_m(bounds[index], risk=0.3, kl=2, N=N, **kind) == expected


@every_kind
@pytest.mark.parametrize("N", [77_777, 10**9, 10**11])
def test_no_m_in_a_range_beats_its_optimistic_bound(kind, N):
    problem = Problem(risk=0.2, kl=5.0, m=1, N=N, delta=0.05, side=kind["side"], on=kind["on"])
    search = TableSearch(find(kind["divergence"]), problem)
    breaks = search.breaks()
    first, last = breaks[:-1] + 1, breaks[1:] - 1
    first, last = first[first <= last], last[first <= last]
    for end in (last, np.minimum(first + 2, last)):
        inside = first[:, None] + (end - first)[:, None] * np.arange(9) // 8
        optimistic = signed(search.optimistic(first, end), kind)
        assert (
            optimistic[:, None] <= signed(tt.risk_bound(0.2, kl=5, m=inside, N=N, **kind), kind)
        ).all()


def test_required_m_at_a_billion():
    given = {"risk": 0.2, "kl": 5, "N": 10**9}
    m = tt.required_m(0.2001, **given)
    nearby = tt.risk_bound(m=np.arange(m - 100_000, m + 1), **given)
    assert nearby[-1] <= 0.2001 < nearby[:-1].min()


@pytest.mark.parametrize("on", ["full", "unlabeled"])
def test_without_a_table_the_plan_is_what_a_scan_finds(on):
    given = {"kl": 5, "N": 20_000, "divergence": "mixture", "on": on}
    scan = tt.risk_bound(0.2, m=np.arange(1, 20_000), **given)
    for target in (0.3, 0.24):
        assert tt.required_m(target, risk=0.2, **given) == 1 + np.argmax(scan <= target)


def test_required_m_broadcasts():
    sizes = tt.required_m([[0.3], [0.4]], risk=0.2, kl=5, N=[500, 5000])
    assert sizes.shape == (2, 2)
    assert sizes[1, 0] == tt.required_m(0.4, risk=0.2, kl=5, N=500)


def test_an_unreachable_target_gives_the_best_bound():
    given = {"risk": 0.2, "kl": 5, "N": 3000, "on": "unlabeled"}
    scan = tt.risk_bound(m=np.arange(1, 3000), **given)
    best = f"{math.ceil(scan.min() * 1e6) / 1e6}, with m = {scan.argmin() + 1}"
    with pytest.raises(ValueError, match=f"target 0.21 at index 1 cannot .* {best}$"):
        tt.required_m([0.5, 0.21], **given)
    with pytest.raises(ValueError, match=r"best bound is 0\.2, with m = 500"):
        tt.required_m(0.1, risk=0.2, kl=5, N=500)
    with pytest.raises(ValueError, match=r"best bound is 1, with m = 1$"):
        tt.required_m(0.5, risk=0.2, kl=math.inf, N=10**9, on="unlabeled")
    with pytest.raises(ValueError, match=r"best bound is 0\.2\d+, with kl = 0"):
        tt.max_kl(0.21, risk=0.2, m=250, N=500)
    with pytest.raises(ValueError, match=r"best bound is 0\.2\d+, with delta near 1"):
        tt.min_delta(0.21, risk=0.2, kl=5, m=250, N=500)


def test_required_m_states_its_limit():
    with pytest.raises(ValueError, match="at most 1e12"):
        tt.required_m(0.3, risk=0.2, kl=5, N=10**13)


@every_kind
def test_max_kl_and_min_delta_are_safe_and_extreme(kind):
    target = 0.5 if kind["side"] == "upper" else 0.13
    given = {"risk": 0.3, "m": 150, "N": 500, **kind}
    kl, delta = tt.max_kl(target, **given), tt.min_delta(target, kl=1, **given)
    goal = signed(target, kind)
    assert signed(tt.risk_bound(kl=kl, **given), kind) <= goal
    assert signed(tt.risk_bound(kl=kl + 1e-7, **given), kind) > goal
    assert signed(tt.risk_bound(kl=1, delta=delta, **given), kind) <= goal
    assert signed(tt.risk_bound(kl=1, delta=delta * (1 - 1e-7), **given), kind) > goal
    if kind["divergence"] != "best":
        log_T = mp.mpf(tt.log_complexity(150, 500, divergence=kind["divergence"]))
        for budget in (log_T + kl - mp.log(0.05), log_T + 1 - mp.log(delta)):
            assert is_outside(target, q=0.3, budget=budget, m=150, N=500, **kind)


def test_a_certain_target_needs_no_budget():
    given = {"risk": 0.25, "m": 250, "N": 500}
    kl = tt.max_kl([0.7, 0.625, math.nextafter(0.625, 0)], **given)
    assert np.isinf(kl).tolist() == [True, True, False]
    assert (
        tt.max_kl(0.125, **given, side="lower") == tt.max_kl(1, **given, on="unlabeled") == math.inf
    )
    assert tt.min_delta(0.625, kl=5, **given) == 0
