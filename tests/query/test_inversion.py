"""Bounds against the true roots of Theorem 5."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import definition
import transbound_tables as tt
from definition import is_outside, mp
from transbound_tables.query import inversion as _inversion

KINDS = list(itertools.product(["dstar", "kl"], ["upper", "lower"], ["full", "unlabeled"]))
every_kind = pytest.mark.parametrize(("divergence", "side", "on"), KINDS)


def hard_cases(on, count=400):
    rng = np.random.default_rng(3)

    def mixed(*pools):
        return np.choose(rng.integers(len(pools), size=count), pools)

    def spread(low, high):
        return 10 ** rng.uniform(low, high, count)

    N = spread(0.4, 15).astype(np.int64)
    step = np.exp(rng.uniform(0, np.log(N))).astype(np.int64) - 1
    edges = rng.choice([0, 1, 5e-324, 0.999995, 1 - 2.0**-53], count)
    return {
        "risk": mixed(rng.random(count), spread(-20, 0), 1 - spread(-16, 0), edges),
        "kl": mixed(spread(-3, 3), spread(-20, 20), rng.choice([0, math.inf, 1e308], count)),
        "m": np.clip(mixed(step + 1, N - step, N // 2), 1, N - (on == "unlabeled")),
        "N": N,
        "delta": mixed(spread(-3, -0.1), spread(-320, -1), 1 - spread(-16, -1)),
        "log_complexity": mixed(spread(-1, 1), np.zeros(count)),
    }


def solved(divergence, side, on):
    """Each bound, with its inputs and a test of whether a number is a valid bound for them."""
    cases, kind = hard_cases(on), {"divergence": divergence, "side": side, "on": on}
    for i, bound in enumerate(tt.risk_bound(**cases, **kind).tolist()):
        case = {name: values[i].item() for name, values in cases.items()}
        budget = mp.mpf(case["kl"]) + case["log_complexity"] - mp.log(case["delta"])
        problem = {"q": case["risk"], "budget": budget, "m": case["m"], "N": case["N"], **kind}
        yield bound, case | kind, problem


@every_kind
def test_never_inside_the_root(divergence, side, on):
    for bound, case, problem in solved(divergence, side, on):
        assert 0 <= bound <= 1
        assert is_outside(bound, **problem), case


@every_kind
def test_within_1e_9_of_the_root(divergence, side, on):
    for bound, case, problem in solved(divergence, side, on):
        inside = Fraction(bound) + Fraction(1, 10**9) * (-1 if side == "upper" else 1)
        assert not is_outside(inside, **problem), case


@every_kind
def test_scalars_and_arrays_agree_bit_for_bit(divergence, side, on):
    for bound, case, _ in solved(divergence, side, on):
        assert tt.risk_bound(**case) == bound


@every_kind
def test_bisection_alone_is_safe_and_tight(divergence, side, on, monkeypatch):
    monkeypatch.setattr(_inversion, "_DITHERS", ())
    for bound, case, problem in itertools.islice(solved(divergence, side, on), 100):
        assert is_outside(bound, **problem), case
        assert tt.risk_bound(**case) == bound
        if on == "full":
            assert not is_outside(bound + (-1e-9 if side == "upper" else 1e-9), **problem), case


@settings(max_examples=300)
@given(st.floats(0, 1), st.floats(0, allow_infinity=True), st.sampled_from(["upper", "lower"]))
def test_kl_inverse_is_safe(q, epsilon, side):
    p = tt.kl_inverse(q, epsilon, side=side)
    assert q <= p <= 1 if side == "upper" else 0 <= p <= q
    assert p == (side == "upper") or definition.kl(Fraction(q), Fraction(p)) >= epsilon
    assert tt.kl_inverse([q], epsilon, side=side)[0] == p


@pytest.mark.parametrize(
    ("q", "epsilon", "root"), [(0.2, 0.05, 0.3435357034860946), (0, 0.01, 0.009950166250831947)]
)
def test_kl_inverse_is_tight(q, epsilon, root):
    assert root <= tt.kl_inverse(q, epsilon) <= root + 1e-14


def test_kl_inverse_at_its_edges():
    assert tt.kl_inverse([1, 0.3, 0.3], [0.5, 0, math.inf]).tolist() == [1, 0.3, 1]
    assert tt.kl_inverse([0, 0.3, 0.3], [0.5, 0, math.inf], side="lower").tolist() == [0, 0.3, 0]


def test_known_values():
    given = {"m": 250, "N": 500}
    assert tt.risk_bound(0.2, kl=5, **given) == pytest.approx(0.302691, abs=5e-7)
    assert tt.risk_bound(0.2, kl=5, **given, divergence="kl") == pytest.approx(0.316177, abs=5e-7)
    for divergence in ("dstar", "kl", "best"):
        limits = tt.risk_bound(0.2, kl=[143854.78, math.inf], **given, divergence=divergence)
        assert limits == pytest.approx(0.6, abs=1e-15)
        for side in ("upper", "lower"):
            sizes = {"m": [1, 500, 10**15], "N": [1, 500, 10**15]}
            assert (
                tt.risk_bound(0.2, kl=5, **sizes, divergence=divergence, side=side) == 0.2
            ).all()


@pytest.mark.parametrize(
    ("side", "risk", "pick"), [("upper", 0.2, np.minimum), ("lower", 0.8, np.maximum)]
)
def test_best_is_the_tighter_at_half_delta(side, risk, pick):
    given = {"kl": 5, "m": np.arange(10, 500, 7), "N": 500, "side": side}
    dstar, kl = (tt.risk_bound(risk, **given, delta=0.025, divergence=d) for d in ("dstar", "kl"))
    assert (dstar < kl).any()
    assert (kl < dstar).any()
    assert tt.risk_bound(risk, **given, divergence="best") == pytest.approx(
        pick(dstar, kl), abs=1e-12
    )


@pytest.mark.parametrize("divergence", ["dstar", "kl", "best"])
@pytest.mark.parametrize("delta", [0.05, 0.5, 0.95])
@pytest.mark.slow
def test_true_failure_probability_is_at_most_delta(divergence, delta):
    """One classifier that errs on K examples; both ends and both parts must hold together."""
    largest = 0
    for m, N in [(m, n) for n in (2, 3, 7, 12, 20, 41) for m in range(1, n)]:
        given = {"kl": 0, "m": m, "N": N, "delta": delta, "divergence": divergence}
        full, rest = (
            tt.certify(np.arange(m + 1) / m, **given, on=on) for on in ("full", "unlabeled")
        )
        for K in range(N + 1):
            failure = sum(
                probability
                for a, probability in definition.hypergeometric(m, N, K).items()
                if not Fraction(full.lower[a]) <= Fraction(K, N) <= Fraction(full.upper[a])
                or not Fraction(rest.lower[a]) <= Fraction(K - a, N - m) <= Fraction(rest.upper[a])
            )
            assert failure <= Fraction(delta), (m, N, K)
            largest = max(largest, failure)
    assert largest > 0
