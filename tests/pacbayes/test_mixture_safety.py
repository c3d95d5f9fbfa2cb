"""The mixture bound is never inside the root, and is close to it. docs/proofs/mixture.md."""

import math

import mpmath
import numpy as np
import pytest
from mpmath import mpf

import mixture_oracle as oracle
import transbound_tables as tt
from transbound_tables.pacbayes.mixture import method, moments, solve
from transbound_tables.pacbayes.mixture.method import _prepare
from transbound_tables.query.inversion import SCALAR
from transbound_tables.query.problem import Problem

BELOW_ONE = math.nextafter(1, 0)


def problems(seed, count):
    """Ordinary numbers mixed with every extreme."""
    rng = np.random.default_rng(seed)

    def one_of(*choices):
        return choices[rng.integers(len(choices))]

    for _ in range(count):
        N = one_of(int(rng.integers(2, 30)), int(10 ** rng.uniform(1, 12)), 10**12)
        few = one_of(1, N // 2, max(1, int(N ** rng.random()) - 1), int(rng.integers(1, N)))
        near = one_of(0.0, 5e-324, 2.0**-53, 10 ** rng.uniform(-14, 0), *rng.random(2).tolist())
        yield {
            "risk": one_of(near, 1 - near),
            "kl": one_of(0.0, -1e-6, 5.0, 10 ** rng.uniform(-3, 3), 10 ** rng.uniform(0, 12)),
            "m": one_of(few, N - few),
            "N": N,
            "delta": one_of(0.05, 0.05, BELOW_ONE, 5e-324, 10 ** rng.uniform(-12, 0)),
            "side": one_of("upper", "lower"),
            "on": one_of("full", "unlabeled"),
            "expect": one_of(None, None, (near, 3.0), (1.0, 1e300), (rng.random(), 0.0)),
        }


def mixture(**given):
    return tt.risk_bound(**given, divergence="mixture")


SAMPLES = [(0, 50), pytest.param(1, 600, marks=pytest.mark.slow)]


@pytest.mark.parametrize(("seed", "count"), SAMPLES)
def test_the_bound_is_never_inside_the_root(seed, count):
    for given in problems(seed, count):
        with np.errstate(all="raise"):
            bound = mixture(**given)
        assert 0 <= bound <= 1
        assert oracle.is_valid(bound, **given), given


@pytest.mark.parametrize(("seed", "count"), SAMPLES)
def test_the_bound_is_within_1e_9_of_the_root(seed, count):
    for given in problems(seed, count):
        inside = mixture(**given) + (1e-9 if given["side"] == "lower" else -1e-9)
        assert not oracle.is_valid(inside, **given), given


@pytest.mark.parametrize(
    "given",
    [
        {"risk": 0.012403833381508744, "kl": 127.77776935725315, "m": 38812532, "N": 38812573},
        {"risk": 2.2352472583552548e-05, "kl": 7.3416362301079445, "m": 43021900, "N": 43021904},
    ],
)
def test_the_bound_is_close_where_the_first_guess_sees_no_curvature(given):
    given = given | {"on": "unlabeled"}
    bound = mixture(**given)
    assert oracle.is_valid(bound, **given)
    assert not oracle.is_valid(bound - 1e-9, **given)


def test_the_bound_is_close_where_another_rung_takes_the_lead():
    """With a large budget F has corners, and a tangent from before one ends far past the root."""
    m, N, risk = 10**10, 10**11, 0.2
    (first, w), (second, v) = oracle.rungs(m, N)[11:13]

    def lead(K):
        difference = oracle.psi(K, first, m, N) - oracle.psi(K, second, m, N)
        return difference - (first - second) * m * risk + mpmath.log(w / v)

    with oracle.precise:
        corner = mpmath.findroot(lead, (N * risk, N * 0.99), solver="anderson")
        past = corner + N * mpf(1e-7)
        kl = float(oracle.F(m * mpf(risk), past, m, N) - mpmath.log(20))
    problem = Problem(risk, kl, m, N, 0.05)
    root, start = (float((K - N * risk) / (N - m)) for K in (past, 2 * corner - past))
    assert 0 < solve._finish(SCALAR, 14, start, *_prepare(SCALAR, problem, problem)) - root < 1e-9


@pytest.mark.parametrize(("seed", "count"), SAMPLES)
@oracle.precise
def test_the_computed_F_is_never_above_the_true_one(seed, count):
    """At any point, so that the solver's overshoot cannot hide a missing pad."""
    rng = np.random.default_rng(seed)
    for given in problems(seed, count):
        problem = Problem(**given)
        case, rungs = _prepare(SCALAR, problem, problem)
        q = mpf(problem.risk) if problem.side == "upper" else 1 - mpf(problem.risk)
        with np.errstate(all="ignore"):
            root = min(solve.gap(SCALAR, case, rungs), case.ahead)
            y = [root, case.ahead, case.ahead * 10 ** rng.uniform(-12, 0)][rng.integers(3)]
            found = moments.evaluate(SCALAR, y, case._replace(budget=0.0), rungs, safe=True)
        m, N = problem.m, problem.N
        true = oracle.F(m * q, N * q + (N - m) * mpf(y), m, N, problem.expect, problem.side)
        assert found.excess <= true, (given, y)


def test_arrays_and_scalars_agree_bit_for_bit():
    rows = list(problems(2, 50))
    numbers = ("risk", "kl", "m", "N", "delta")
    for options in ({"side": "lower", "on": "unlabeled"}, {"expect": (0.1, 5)}):
        for fixed in ({}, {"m": 300, "N": 1000}, {"m": 10**12 - 7, "N": 10**12}):
            given = [{key: row[key] for key in numbers} | fixed for row in rows]
            columns = {key: np.array([row[key] for row in given]) for key in numbers}
            with np.errstate(all="raise"):
                together = mixture(**columns, **options)
            assert together.tolist() == [mixture(**row, **options) for row in given]
            assert together[:1] == mixture(**{k: v[:1] for k, v in columns.items()}, **options)


@pytest.mark.parametrize("checked_steps", [0, 1, 14])
def test_bad_proposals_cost_only_time(monkeypatch, checked_steps):
    rows = list(problems(3, 12))
    expected = [mixture(**given) for given in rows]
    monkeypatch.setattr(solve, "_CHECKED_STEPS", checked_steps)
    monkeypatch.setattr(solve, "_halley", lambda ops, y, value, case: y * 0.7)
    for given, close in zip(rows, expected, strict=True):
        bound = mixture(**given)
        assert oracle.is_valid(bound, **given)
        assert bound == pytest.approx(close, abs=1e-9)
        assert mixture(**given | {"risk": [given["risk"]]}) == [bound]


@pytest.mark.parametrize("side", ["upper", "lower"])
@pytest.mark.parametrize("kl", [1e15, 1.7e308, math.inf])
def test_a_huge_kl_gives_what_is_certain(side, kl):
    for given in problems(4, 25):
        given |= {"kl": kl, "side": side}
        bound, worst = mixture(**given), side == "upper"
        assert oracle.is_valid(bound, **given)
        share = given["m"] / given["N"] if given["on"] == "full" else 0
        assert bound == pytest.approx(share * given["risk"] + (1 - share) * worst, abs=1e-14)


@pytest.mark.parametrize("N", [1, 7, 10**12])
@pytest.mark.parametrize("side", ["upper", "lower"])
def test_with_every_example_labelled_the_bound_is_the_risk(N, side):
    risks = [0.0, 5e-324, 0.3, 1.0]
    assert mixture(risk=risks, kl=math.inf, m=N, N=N, side=side).tolist() == risks
    assert mixture(risk=0.3, kl=0, m=N, N=N, side=side, expect=(0.3, 0)) == 0.3


@pytest.mark.slow
def test_flushing_subnormals_changes_nothing_that_matters():
    torch = pytest.importorskip("torch")
    rows = list(problems(5, 100))
    for given in rows:  # subnormal arguments would be refused
        given |= {key: 2.0**-1022 for key in ("risk", "delta") if given[key] == 5e-324}
        given["expect"] = given["expect"] and (max(given["expect"][0], 1e-307), given["expect"][1])
    if not torch.set_flush_denormal(True):
        pytest.skip("this processor cannot flush subnormals")
    try:
        with np.errstate(all="raise"):
            bounds = [mixture(**given) for given in rows]
    finally:
        torch.set_flush_denormal(False)
    for bound, given in zip(bounds, rows, strict=True):
        assert oracle.is_valid(bound, **given), given


@pytest.mark.slow
def test_a_claim_is_confirmed_exactly_if_it_is_valid():
    """At the two neighbouring floats between which the root lies."""
    for given in problems(6, 14):
        problem, bound = Problem(**given), mixture(**given)
        valid, invalid = bound, bound + (2e-9 if given["side"] == "lower" else -2e-9)
        while abs(valid - invalid) > max(math.ulp(valid), 1e-20):
            middle = (valid + invalid) / 2
            valid, invalid = (
                (middle, invalid) if method.is_outside(problem, middle) else (valid, middle)
            )
        assert oracle.is_valid(valid, **given), given
        assert not oracle.is_valid(invalid, **given), given
