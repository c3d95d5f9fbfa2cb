"""Each formula between the inputs and the inversion rounds to its safe side by itself."""

import math
from fractions import Fraction

import numpy as np
import pytest

import convex_oracle as oracle
import transbound_tables as tt
from convex_oracle import mp
from definition import is_outside
from transbound_tables.pacbayes import certificate as draws
from transbound_tables.pacbayes import convex, paper_bounds
from transbound_tables.pacbayes.certain import half
from transbound_tables.pacbayes.own_divergence import OwnDivergence
from transbound_tables.pacbayes.recheck import _confirms
from transbound_tables.query import theorem5
from transbound_tables.query.bounds import find
from transbound_tables.query.inversion import SCALAR
from transbound_tables.query.problem import checked_problem

EPSILON = mp.mpf(2) ** -53
N = 1009
# Three numbers in (0, 1), and an m.
CASES = [(*row, m) for m, row in enumerate(np.random.default_rng(0).random((200, 3)).tolist(), 1)]


def one(value):
    return np.array([value], float)


def test_the_budget_allows_for_a_logarithm_that_is_4_ulp_off():
    for nats, log_T, delta, _ in CASES:
        exact = mp.mpf(nats) + log_T - mp.log(delta)
        assert theorem5.budget(SCALAR, nats, log_T, delta) >= exact * (1 + 8 * EPSILON)
    assert theorem5.budget(SCALAR, -1e-6, 1.0, 0.5) >= 1 + mp.log(2)


def test_a_gap_is_carried_between_the_parts_outwards():
    for ahead, gap, _, m in CASES:
        gamma = Fraction(N - m, N)
        assert (
            theorem5.clip_gap(SCALAR, 9.0, ahead, float(gamma), "full") >= Fraction(ahead) * gamma
        )
        assert (
            theorem5.clip_gap(SCALAR, gap, 9.0, float(gamma), "unlabeled") >= Fraction(gap) / gamma
        )


def test_dstar_carries_its_gap_to_all_examples_outwards(monkeypatch):
    monkeypatch.setattr(theorem5, "dstar_gap", lambda ops, behind, ahead, *_: ahead)
    for gap, _, _, m in CASES:
        assert (
            theorem5.gap_by_dstar(SCALAR, 1.0, gap, 1.0, m, N, "full")
            >= Fraction(gap) * (N - m) / N
        )


def test_the_budget_for_each_label_is_rounded_up(monkeypatch):
    for module in (theorem5, paper_bounds):
        monkeypatch.setattr(module, "kl_gap", lambda ops, behind, ahead, epsilon: epsilon)
    monkeypatch.setattr(convex, "budget", lambda ops, kl, *_: kl)
    for nats, _, _, m in CASES:
        exact, sizes = Fraction(nats) / m, (one(m), one(N))
        chunk = convex.Chunk(*[one(nats)] * len(convex.Chunk._fields))._replace(m=one(m))
        assert theorem5.gap_by_kl(SCALAR, 1.0, 9.0, nats, m, N, "full") >= exact
        assert paper_bounds._kl_gap(1.0, 9.0, one(nats), *sizes, "full").item() >= exact
        assert convex._epsilon(chunk).item() >= exact
    assert convex._epsilon(chunk._replace(kl=one(1e-320))).item() >= 2.0**-200


def test_half_of_a_subnormal_delta_is_not_rounded_up():
    for count in (2, 3, 5, 7):
        assert 2 * half(count * 5e-324) <= count * 5e-324


@pytest.mark.parametrize("name", convex.METHODS)
def test_a_named_gap_reaches_its_budget(name):
    D = oracle.NAMED[name]
    for x, epsilon, _, _ in CASES:
        q = round(x * 2**20) / 2**21  # so that 1 - q is exact
        gap = float(convex.METHODS[name]._gap(q, 1 - q, epsilon / 8))
        assert D(Fraction(q), Fraction(q) + Fraction(gap)) >= epsilon / 8


def test_an_infinite_budget_reaches_the_end():
    for name in oracle.NAMED:
        given = {"kl": math.inf, "m": 1, "N": N, "on": "unlabeled", "log_complexity": 0}
        assert tt.risk_bound(0, divergence=name, **given) == 1


@pytest.mark.parametrize("side", ["upper", "lower"])
def test_a_users_D_may_be_too_large_by_all_of_its_assumed_error(side):
    error = 2.0**-48
    D = OwnDivergence(lambda q, p: (q - p) ** 2 + error * (1 + (q - p) ** 2))
    p = convex._own_root(D, one(0.5), one(1e-6), side).item()
    assert (mp.mpf(p) - 0.5) ** 2 > (mp.mpf(1e-6) + error) / (1 - error)


@pytest.mark.parametrize(("side", "sign"), [("upper", 1), ("lower", -1)])
def test_a_users_D_may_round_p(side, sign):
    D = OwnDivergence(lambda q, p: 2.0**40 * np.maximum(sign * (p - q) - 0.25, 0))
    p = convex._own_root(D, one(0.5), one(1e-9), side).item()
    assert sign * (p / (0.5 + sign / 4) - 1) >= 6 * EPSILON


def test_a_users_root_is_outside_where_bisection_is_coarser_than_the_floats():
    D = OwnDivergence(lambda q, p: 2.0**40 * np.abs(p - q))
    assert 2.0**40 * convex._own_root(D, one(0.0), one(1e-3), "upper").item() >= 1e-3


def test_a_users_D_that_no_risk_fits_gives_the_end():
    D = OwnDivergence(lambda q, p: 1 + (q - p) ** 2)
    assert convex._own_root(D, one(0.5), one(0.1), "upper").item() == 1


@pytest.mark.parametrize("on", ["full", "unlabeled"])
@pytest.mark.parametrize("side", ["upper", "lower"])
def test_a_users_root_is_clipped_outwards(side, on):
    for q, p, _, m in CASES:
        for size in (m, N - m):
            found = convex._clip_root(one(p), one(q), one((N - size) / N), side, on).item()
            r = min(max((N * Fraction(p) - size * Fraction(q)) / (N - size), 0), 1)
            exact = r if on == "unlabeled" else (size * Fraction(q) + (N - size) * r) / N
            assert oracle.slack(Fraction(found), exact, side) >= 0


def test_derbekos_complexity_and_a_square_root_gap_are_rounded_up():
    for nats, _, _, m in CASES:
        exact = mp.log(m) + 7 * mp.log(N + 1)
        assert paper_bounds._log_derbeko(one(m), one(N)).item() >= exact * (1 + 8 * EPSILON)
        gap = paper_bounds._root_gap(1.0, 9.0, one(nats), one(m), one(N), "full").item()
        assert Fraction(gap) ** 2 >= Fraction(nats) * (N - m) / (2 * m * N)


def test_the_inductive_sum_is_padded_by_more_than_its_count():
    for m in (1, 50, 1500):
        assert paper_bounds.log_inductive_kl(m) - oracle.log_I_kl(m) >= 11_144 * EPSILON
    m = 2**17
    closed_form = mp.sqrt(mp.pi * m / 2) * (1 + mp.mpf(1) / (12 * m)) + mp.mpf(2) / 3
    assert paper_bounds.log_inductive_kl(m) - mp.log(closed_form) >= 150 * EPSILON


@pytest.mark.parametrize("name", ["dstar", "kl", "best"])
def test_a_saved_claim_is_confirmed_only_outside_the_root(name):
    method, problem = find(name), checked_problem(risk=0.2, kl=5.0, m=250, N=500, delta=0.05)

    def is_valid(claim):
        given = {"q": 0.2, "m": 250, "N": 500, "side": "upper", "on": "full"}
        names = ["dstar", "kl"] if name == "best" else [name]
        nats = 5 - mp.log(mp.mpf(0.05) / len(names))
        return any(
            is_outside(
                claim,
                budget=nats + tt.log_complexity(250, 500, divergence=D),
                divergence=D,
                **given,
            )
            for D in names
        )

    inside, outside = 0.2, 0.6
    while (middle := (inside + outside) / 2) not in (inside, outside):
        inside, outside = (inside, middle) if is_valid(middle) else (middle, outside)
    assert [_confirms(method, problem, x) for x in (0.1, inside, outside)] == [False, False, True]


def test_a_users_D_is_checked_along_p_at_a_risk_between_the_grids_lines():
    D = OwnDivergence(lambda q, p: np.where(q == 0.2, -((q - p) ** 2), 0.0))
    with pytest.raises(ValueError, match="not convex"):
        convex._own_root(D, one(0.2), one(0.1), "upper")


def test_the_budget_for_each_draw_is_rounded_up(monkeypatch):
    monkeypatch.setattr(draws, "kl_inverse", lambda mean, epsilon, side: epsilon)
    for delta, _, _, count in CASES:
        exact = -mp.log(delta) / count
        assert draws.risk_from_draws(0.5, count, delta, "upper") >= exact * (1 + 8 * EPSILON)
