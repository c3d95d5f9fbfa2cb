"""divergence="auto" is kl where m / N < 0.4, and dstar elsewhere, in every function that has it."""

import json
from fractions import Fraction

import numpy as np
import pytest

import transbound_tables as tt
from transbound_tables.query import theorem5
from transbound_tables.query.inversion import ARRAY

SIZES = [
    *((m, N) for N in (1, 2, 5, 10, 503) for m in (1, 2, 4, 201, 202, N) if m <= N),
    *((4 * N // 10 + step, N) for N in (10**9, 10**15 - 2, 10**15) for step in (-1, 0, 1)),
]
M, N = np.array(SIZES).T
USED = ["kl" if Fraction(m, n) < Fraction(2, 5) else "dstar" for m, n in SIZES]
CALLS = {
    "risk_bound": lambda **x: tt.risk_bound(0.2, kl=0.5, **x),
    "lower": lambda **x: tt.risk_bound(0.7, kl=0.5, side="lower", **x),
    "slope_in_risk": lambda **x: tt.risk_bound_gradient(0.2, kl=0.5, **x).risk,
    "slope_in_kl": lambda **x: tt.risk_bound_gradient(0.2, kl=0.5, **x).kl,
    "certify": lambda **x: tt.certify(0.2, kl=0.5, **x).upper,
    "log_T": lambda **x: tt.certify(0.2, kl=0.5, **x).log_complexity,
    "max_kl": lambda **x: tt.max_kl(0.99, risk=0.01, **x),
    "min_delta": lambda **x: tt.min_delta(0.99, risk=0.01, kl=0, **x),
    "twice": lambda **x: tt.twice_gibbs_bound(0.1, kl=0.5, **x),
    "c_bound": lambda **x: tt.c_bound(0.2, disagreement=0.3, kl=0.5, **x),
    "second_order": lambda **x: tt.second_order_bound(0.02, kl=0.5, **x),
}


@pytest.mark.parametrize("name", CALLS)
def test_the_default_is_the_divergence_that_the_sizes_name(name):
    call = CALLS[name]
    by_kl, by_dstar = (call(m=M, N=N, divergence=one) for one in ("kl", "dstar"))
    expected = np.where(np.array(USED) == "kl", by_kl, by_dstar).tolist()
    assert call(m=M, N=N).tolist() == expected
    assert [call(m=m, N=n) for m, n in SIZES] == expected


def test_narrow_integers_do_not_overflow_in_the_rule():
    m, n = np.array([100, 30], np.int8), np.array([120, 120], np.int8)
    assert tt.certify(0.2, kl=1, m=m, N=n).divergence_used.tolist() == ["dstar", "kl"]


def test_a_certificate_names_what_was_used_and_checks():
    found = tt.certify(0.2, kl=0.5, m=M, N=N)
    assert (found.divergence, found.divergence_used.tolist()) == ("auto", USED)
    tt.check(json.loads(json.dumps(found.to_dict())))
    rows = [line for line in found.to_markdown().splitlines() if line.startswith("| 0.2")]
    assert [row.split("|")[6].strip() for row in rows] == USED
    assert "divergence auto, here kl and" in str(tt.certify(0.2, kl=5, m=50, N=500))


def test_a_claim_just_inside_is_not_confirmed_by_the_other_divergence():
    saved = tt.certify(0.2, kl=5, m=199, N=500).to_dict()
    assert tt.risk_bound(0.2, kl=5, m=199, N=500, divergence="dstar") < saved["bound"] - 1e-6
    inside = saved["bound"] - 9e-10
    with pytest.raises(ValueError, match="follow"):
        tt.check(saved | {"bound": inside, "upper": inside})


@pytest.mark.parametrize("m", [300, [300], [600, 300]])
def test_a_certificates_term_of_kl_is_not_taken_for_that_of_dstar(m):
    given = {"risk": 0.2, "kl": 5, "m": m, "N": 1000}
    found = tt.certify(**given)
    with pytest.raises(ValueError, match="pass divergence='kl'"):
        tt.risk_bound(**given, divergence=found.divergence, log_complexity=found.log_complexity)


def test_the_two_terms_are_told_apart_wherever_auto_uses_kl():
    N = np.unique(np.geomspace(3, 1e15, 150).astype(int))[:, None]
    m = np.floor(((2 * N - 1) // 5) ** np.linspace(0, 1, 40))
    assert theorem5.is_of_kl(ARRAY, tt.log_complexity(m, N, divergence="kl"), m, N).all()
    assert not theorem5.is_of_kl(ARRAY, tt.log_complexity(m, N), m, N).any()
    tt.risk_bound(0.2, kl=5, m=N - 1, N=N, log_complexity=tt.log_complexity(N - 1, N))


def test_a_supplied_term_is_that_of_dstar():
    given = {"kl": 5, "m": 50, "N": 5000}
    found = tt.certify(0.2, **given, log_complexity=tt.log_complexity(50, 5000))
    assert found.bound == tt.risk_bound(0.2, **given, divergence="dstar")
    assert found.divergence_used == "dstar"


@pytest.mark.parametrize("on", ["full", "unlabeled"])
@pytest.mark.parametrize("size", [5000, 20_003])
@pytest.mark.parametrize(("risk", "kl"), [(0.2, 0), (0.2, 60), (0.001, 0)])
def test_a_plan_is_what_a_scan_finds_on_both_sides_of_the_switch(on, size, risk, kl):
    """The bound jumps there: down for a large KL, and up for a small one."""
    m = np.arange(1, size)
    bounds = tt.risk_bound(risk, kl=kl, m=m, N=size, on=on)
    targets = bounds[2 * size // 5 + np.array([-40, -3, -2, -1, 0, 1, 2, 40])]
    first = m[np.argmax(bounds <= targets[:, None], axis=1)]
    assert tt.required_m(targets, risk=risk, kl=kl, N=size, on=on).tolist() == first.tolist()
