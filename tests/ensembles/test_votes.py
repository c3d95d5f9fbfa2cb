"""The three bounds on the majority vote."""

import csv
import itertools
import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import transbound_tables as tt
from conftest import ROOT

SETTING = {"kl": 5, "m": 250, "N": 500}
WHOLE = {"kl": 0, "m": 10, "N": 10}  # everything is labelled, so the Gibbs bound is the risk
with (ROOT / "tests" / "reference" / "paper_table.csv").open() as file:
    PAPER = list(csv.DictReader(file))


def c_bound(risk, **options):
    return tt.c_bound(risk, **{"disagreement": 0.25, **options})


ALL = [tt.twice_gibbs_bound, c_bound, tt.second_order_bound]


def paper_inputs(row):
    return {
        "kl": float(row["fitted_kl"]),
        "m": int(row["m"]),
        "N": int(row["N"]),
        "divergence": "dstar",
    }


@pytest.mark.parametrize("row", PAPER, ids=lambda row: f"{row['dataset']}-{row['m']}")
def test_the_papers_vote_columns(row):
    risk, inputs = float(row["fitted_risk"]), paper_inputs(row)
    twice = tt.twice_gibbs_bound(risk, **inputs)
    # The fitted inputs give the Gibbs bound within 0.0005, and that is doubled.
    assert twice == pytest.approx(min(float(row["twice_dstar"]), 1), abs=0.0011)
    if not row["cbound_dstar"]:
        assert tt.c_bound(risk, disagreement=0.45, **inputs) == 1
        return
    # The paper gives no d. Its own two columns imply one, which must be a possible one.
    printed, margin = float(row["cbound_dstar"]), 1 - float(row["twice_dstar"])
    d = (1 - margin**2 / (1 - printed)) / 2
    full_risk = 2 * (float(row["printed_gibbs_full"]) + 0.0005)
    assert float(row["printed_gibbs_full"]) * 2 < d <= 2 * full_risk * (1 - full_risk)
    allowed = (1 - printed) * ((1 + 0.0011 / margin) ** 2 - 1)
    assert tt.c_bound(risk, disagreement=d, **inputs) == pytest.approx(printed, abs=allowed)


def exact_c_bound(p, d):
    p, d = Fraction(p), Fraction(d)
    return 1 - (1 - 2 * p) ** 2 / (1 - 2 * d)


@given(st.floats(0, 0.5, exclude_max=True), st.floats(0, 1))
def test_c_bound_is_safe_and_tight_against_fractions(p, share):
    d = share * 2 * p * (1 - p)
    if d < 0.5 and (exact := exact_c_bound(p, d)) >= 0:
        found = Fraction(tt.c_bound(p, disagreement=d, **WHOLE))
        assert exact <= found
        assert found <= min(exact + Fraction(1, 10**14), 1)


def test_c_bound_is_safe_on_arrays():
    rng = np.random.default_rng(0)
    p = rng.uniform(0, 0.5, 2000)
    d = 2 * p * (1 - p) * (1 - 10 ** rng.uniform(-8, 0, 2000))
    found = tt.c_bound(p, disagreement=d, **WHOLE)
    assert all(exact_c_bound(*pair) <= Fraction(c) for *pair, c in zip(p, d, found, strict=True))


@pytest.mark.parametrize(
    ("p", "d"), [(0.5, 0.3), (0.5, 0.5), (0.9, 0.1), (1, 0), (0.1, 0.19), (0.1, 0.5), (0, 0.01)]
)
def test_c_bound_says_nothing_from_one_half_on_or_with_an_impossible_disagreement(p, d):
    assert tt.c_bound(p, disagreement=d, **WHOLE) == 1


def test_c_bound_is_zero_at_the_largest_possible_disagreement():
    assert tt.c_bound(0.1, disagreement=0.18, **WHOLE) < 1e-14


@pytest.mark.parametrize("wrong", [*itertools.combinations_with_replacement([0, 1, 4, 7], 3)])
def test_each_bound_covers_a_vote_with_ties_as_errors(wrong):
    W = [Fraction(eighths, 8) for eighths in (*wrong, 0)]
    vote = sum(w >= Fraction(1, 2) for w in W) / 4
    p, e = float(sum(W) / 4), float(sum(w * w for w in W) / 4)  # exact
    assert vote <= tt.twice_gibbs_bound(p, **WHOLE)
    assert vote <= tt.second_order_bound(e, **WHOLE)
    assert vote <= tt.c_bound(p, disagreement=2 * (p - e), **WHOLE)


@pytest.mark.parametrize("joint_error", [1e-9, 0.01, 0.1])
def test_second_order_bound_against_a_precise_root(joint_error):
    found = tt.second_order_bound(joint_error, divergence="kl", log_complexity=1.0, **SETTING)

    def excess(p):
        q = mpmath.mpf(joint_error)
        kl = q * mpmath.log(q / p) + (1 - q) * mpmath.log((1 - q) / (1 - p))
        return 250 * kl - (2 * 5 + 1 - mpmath.log(0.05))

    with mpmath.workdps(50):
        assert excess(mpmath.mpf(found) / 4) >= 0
        assert excess(mpmath.mpf(found) / 4 - 1e-9) < 0


@pytest.mark.parametrize(
    "options",
    [{"on": "unlabeled"}, {"divergence": "best"}, {"delta": 0.2}, {"log_complexity": 7.0}],
)
def test_options_reach_theorem_5(options):
    p = tt.risk_bound(0.1, **SETTING, **options)
    assert tt.twice_gibbs_bound(0.1, **SETTING, **options) == 2 * p
    assert c_bound(0.1, **SETTING, **options) == pytest.approx(float(exact_c_bound(p, 0.25)))
    assert tt.second_order_bound(0.1, **SETTING | {"kl": 2.5}, **options) == min(4 * p, 1)


@pytest.mark.parametrize("bound", ALL)
def test_arrays_agree_with_scalars(bound):
    risks, kls = [0.0, 0.1, 0.3, 1.0], np.array([[0], [100]], np.int8)  # 2 * 100 overflows int8
    expected = [[bound(q, kl=int(kl), m=250, N=500) for q in risks] for (kl,) in kls]
    assert type(expected[0][0]) is float
    assert bound(risks, kl=kls, m=250, N=500).tolist() == expected
    assert bound([], **SETTING).shape == (0,)


@pytest.mark.parametrize("bound", ALL)
def test_extreme_kl(bound):
    assert bound(0.2, kl=[1e308, math.inf], m=250, N=500).tolist() == [1, 1]
    assert bound(0.1, kl=-9e-7, m=250, N=500) == bound(0.1, kl=0, m=250, N=500)


@pytest.mark.parametrize(
    ("bound", "first", "options", "message"),
    [
        (tt.twice_gibbs_bound, 20, {}, "risk must be between 0 and 1; got 20"),
        (tt.second_order_bound, [0, math.nan], {}, "joint_error .* got nan at index 1"),
        (tt.second_order_bound, 0.1, {"kl": -0.1}, "kl must be at least 0; got -0.1"),
        (c_bound, 0.1, {"disagreement": 0.6}, "disagreement .* two classes; got 0.6"),
        (c_bound, 0.1, {"disagreement": math.nan}, "disagreement .* got nan"),
        (c_bound, [0.1, 0.2], {"disagreement": [0, 0, 0]}, r"disagreement \(3,\)"),
    ],
)
def test_bad_input_is_named(bound, first, options, message):
    with pytest.raises(ValueError, match=message):
        bound(first, **SETTING | options)
