"""The mixture bound through every entry point."""

import csv
import io
import json
import math
import tracemalloc

import numpy as np
import pytest

import mixture_oracle as oracle
import transbound_tables as tt
from transbound_tables._cli.program import main
from transbound_tables.query.table import resolve_table

MIXTURE = {"divergence": "mixture"}
SIZES = {"m": 250, "N": 500}
GUESS = (0.2, 5.0)
FLAGS = "--risk 0.2 --kl 5 --N 500 --divergence mixture --expect 0.2 5"
each_guess = pytest.mark.parametrize("expect", [None, GUESS])
each_side = pytest.mark.parametrize("side", ["upper", "lower"])
each_part = pytest.mark.parametrize("on", ["full", "unlabeled"])


def bound(risk=0.2, **given):
    return tt.risk_bound(risk, **{"kl": 5, **SIZES, **MIXTURE, **given})


@pytest.fixture
def run(capsys):
    return lambda command, *more: (main([*command.split(), *map(str, more)]), *capsys.readouterr())


def test_known_answers():
    assert bound() == pytest.approx(0.28541166598, abs=5e-10)
    assert bound(expect=GUESS) == pytest.approx(0.28054713916, abs=5e-10)
    assert bound(0.01, m=500, N=5000) == pytest.approx(0.04205041930, abs=5e-10)
    assert bound(0.05, kl=20, m=5000, N=50_000) == pytest.approx(0.07395892416, abs=5e-10)


@each_part
def test_the_lower_end_mirrors_the_risk_and_the_guess(on):
    lower = bound(0.25, side="lower", on=on, expect=(0.125, 3))
    assert lower == pytest.approx(1 - bound(0.75, on=on, expect=(0.875, 3)), abs=1e-14)


@each_side
@each_part
@pytest.mark.parametrize(("m", "N"), [(1, 2), (30, 1000), (990, 1000), (10**9, 10**12)])
def test_the_bound_grows_with_the_risk_and_kl(side, on, m, N):
    risks, kls = np.linspace(0, 1, 201)[:, None], [0, 1, 30, 1e4, math.inf]
    bounds = bound(risks, kl=kls, m=m, N=N, side=side, on=on)
    assert (np.diff(bounds, axis=0) >= 0).all()
    assert (np.diff(bounds if side == "upper" else -bounds, axis=1) >= 0).all()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"N": 10**12 + 1}, "at most 1e12"),
        ({"N": [500, 10**13]}, "at most 1e12"),
        ({"log_complexity": 3}, "log_complexity cannot go with"),
        ({"table": resolve_table(None)}, "table cannot go with"),
        ({"divergence": "kl", "expect": GUESS}, "expect cannot go with"),
    ],
)
def test_refusals(given, message):
    with pytest.raises(ValueError, match=message):
        bound(**given)


@pytest.mark.slow
def test_memory_does_not_grow_with_the_ladder():
    def peak(count):
        m = np.arange(count) + 1
        tracemalloc.start()
        bound(m=m, N=10**6)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    assert peak(40_000) - peak(10_000) < 30_000 * 16


@each_guess
def test_a_certificate_records_the_ladder_and_the_guess(expect):
    found = tt.certify(0.2, kl=5, **SIZES, **MIXTURE, side="both", expect=expect)
    assert found.upper == bound(delta=0.025, expect=expect)
    assert found.lower == bound(delta=0.025, expect=expect, side="lower")
    assert (found.method, found.details, found.expect) == ("mixture", {"ladder": 1}, expect)
    assert "ladder version 1" in str(found)
    assert ("KL 5.0 was fixed before the sample was drawn" in str(found)) == bool(expect)


def test_one_end_gets_all_of_delta_and_draws_take_half():
    found = tt.certify(0.2, kl=5, **SIZES, **MIXTURE)
    assert (found.upper, found.lower) == (bound(), pytest.approx(0.1))
    drawn = tt.certify(0.2, kl=5, **SIZES, **MIXTURE, expect=GUESS, draws=1000)
    risk = tt.kl_inverse(0.2, math.log(40) / 1000)
    assert drawn.bound == pytest.approx(bound(risk, delta=0.025, expect=GUESS), abs=1e-9)


@each_guess
def test_ensembles_and_votes(expect):
    options = {**MIXTURE, "expect": expect}
    single = bound(0.1, expect=expect)
    assert tt.twice_gibbs_bound(0.1, kl=5, **SIZES, **options) == pytest.approx(2 * single)
    pairs = bound(0.1, kl=10, expect=expect and (expect[0], 2 * expect[1]))
    assert tt.second_order_bound(0.1, kl=5, **SIZES, **options) == pytest.approx(4 * pairs)
    disagreement = 0.15
    c_bound = 1 - (1 - 2 * single) ** 2 / (1 - 2 * disagreement)
    found = tt.c_bound(0.1, disagreement=disagreement, kl=5, **SIZES, **options)
    assert found == pytest.approx(c_bound)

    predictions = (np.random.default_rng(0).random((500, 3)) < 0.9).astype(int)
    sample = tt.Sample.given(range(250), 500, shuffled=True), np.ones(250, int)
    options["posterior"] = [0.5, 0.25, 0.25]
    assert "ladder version 1" in str(tt.certify_vote(predictions, *sample, **options))
    gibbs = tt.certify_ensemble(predictions, *sample, **options).gibbs
    assert (gibbs.method, gibbs.expect) == ("mixture", expect)
    assert gibbs.bound == bound(gibbs.risk, kl=gibbs.kl, delta=gibbs.delta, expect=expect)


@each_guess
@each_side
@each_part
def test_slopes_match_differences(expect, side, on):
    options = {"side": side, "on": on, "expect": expect, "m": [[250], [30], [480]]}
    risk, h = np.array([0.1, 0.5, 0.85]), 1e-4
    found = tt.risk_bound_gradient(risk, kl=2, N=500, **MIXTURE, **options)
    in_risk = (bound(risk + h, kl=2, **options) - bound(risk - h, kl=2, **options)) / (2 * h)
    in_kl = (bound(risk, kl=2.001, **options) - bound(risk, kl=1.999, **options)) / 0.002
    np.testing.assert_allclose(found.risk, in_risk, rtol=1e-4, atol=1e-9)
    np.testing.assert_allclose(found.kl, in_kl, rtol=1e-4, atol=1e-9)


@each_side
def test_slopes_are_finite_and_those_of_the_limit_where_clipped(side):
    risk, kl = np.array([0, 5e-324, 0.5, 1])[:, None, None], np.array([[0], [math.inf]])
    m = np.array([1, 10**6, 10**12 - 1, 10**12])
    with np.errstate(all="raise"):
        found = tt.risk_bound_gradient(risk, kl=kl, m=m, N=10**12, side=side, **MIXTURE)
    assert np.isfinite(found).all()
    assert (found.risk[:, 1] == m / 10**12).all()
    assert not found.kl[:, 1].any()
    assert (found.risk[..., -1] == 1).all()
    assert type(tt.risk_bound_gradient(0.0, kl=1, **SIZES, **MIXTURE).risk) is float


@each_guess
def test_max_kl_and_min_delta_invert_the_bound(expect):
    given = {"risk": 0.2, **SIZES, "expect": expect}
    kl = tt.max_kl(0.33, **given, **MIXTURE)
    assert oracle.is_valid(0.33, kl=kl, **given)
    assert not oracle.is_valid(0.33, kl=kl + 1e-6, **given)
    delta = tt.min_delta(0.33, kl=5, **given, **MIXTURE)
    assert oracle.is_valid(0.33, kl=5, delta=delta, **given)
    assert not oracle.is_valid(0.33, kl=5, delta=delta * (1 - 1e-6), **given)


@each_side
@each_part
@pytest.mark.parametrize("cases", [1, pytest.param(25, marks=pytest.mark.slow)])
def test_required_m_is_within_1_percent_of_a_scan(side, on, cases):
    rng, sign = np.random.default_rng(cases), 1 if side == "upper" else -1
    for _ in range(cases):
        N = int(10 ** rng.uniform(1, 3.5 if cases == 1 else 4.7))
        near = [0.0, 0.002, 0.05, 0.3, 0.7][rng.integers(5)]
        risk, kl = near if side == "upper" else 1 - near, [0, 5, 60][rng.integers(3)]
        expect = [None, (risk, kl), (0.4, 1)][rng.integers(3)]
        given = {"risk": risk, "kl": kl, "N": N, "side": side, "on": on, "expect": expect}
        scan = sign * bound(m=np.arange(1, N + (on == "full")), **given)
        for target in (scan.min(), *rng.choice(scan, 3), scan[int(len(scan) ** 0.7)]):
            m = tt.required_m(sign * target, **given, **MIXTURE)
            assert sign * bound(m=m, **given) <= target
            assert m <= 1.01 * (np.argmax(scan <= target) + 1), (given, target)


def test_the_command_line(run, tmp_path):
    status, saved, _ = run(f"bound {FLAGS} --m 250 --json")
    record = json.loads(saved)
    assert (status, record["bound"]) == (0, bound(expect=GUESS))
    path = tmp_path / "certificate.json"
    for change, accepted in [
        ({}, True),
        (dict.fromkeys(("bound", "upper"), record["bound"] - 1e-15), True),
        (dict.fromkeys(("bound", "upper"), record["bound"] - 5e-10), False),
        ({"expect": None}, False),
        ({"details": {"ladder": 2}}, False),
    ]:
        path.write_text(json.dumps(record | change))
        assert (run("check", path)[0] == 0) == accepted, change

    planned = tt.required_m(0.3, risk=0.2, kl=5, N=500, **MIXTURE, expect=GUESS)
    assert planned in json.loads(run(f"plan {FLAGS} --target 0.3 --json")[1]).values()


def test_a_csv_file(run, tmp_path):
    path = tmp_path / "runs.csv"
    path.write_text("risk,kl,m,N\n0.2,5,250,500\n0.01,5,500,5000\n")
    status, out, _ = run("bound --divergence mixture --expect 0.2 5 --csv", path)
    found = [float(row["bound"]) for row in csv.DictReader(io.StringIO(out))]
    expected = bound([0.2, 0.01], m=[250, 500], N=[500, 5000], expect=GUESS)
    assert status == 0
    assert ((expected <= found) & (found < expected + 1e-6)).all()


@pytest.mark.slow
def test_a_plot(run, tmp_path):
    pytest.importorskip("matplotlib")
    assert run(f"plot {FLAGS} --out", tmp_path / "bound.svg")[0] == 0
    assert "#cc79a7" in (tmp_path / "bound.svg").read_text()
