"""The compiled path: against the oracle, against query/, and inside a user's jitted function.

Most tests run twice: on the kernels as plain Python, which is quick to start, and compiled.
"""

import itertools
import math
import os
import re
import subprocess
import sys
from fractions import Fraction

import numba
import numpy as np
import pandas as pd
import pytest

import definition
import transbound_tables as tt
from definition import is_outside, mp
from evaluate.test_error_bound import subnormals_flushed
from query.test_inversion import hard_cases
from small_table import SMALL_TABLE, small_content, write_table
from transbound_tables import numba as compiled
from transbound_tables.numba import calls, kernels, operations
from transbound_tables.query import inversion, problem

pytestmark = pytest.mark.filterwarnings("ignore:delta=.*no confidence level")

SIDES, PARTS = ("upper", "lower"), ("full", "unlabeled")
every_kind = pytest.mark.parametrize(
    ("divergence", "side", "on"), list(itertools.product(("dstar", "kl"), SIDES, PARTS))
)
SMALL = tt.Table.open(SMALL_TABLE)
EPSILON = mp.mpf(2) ** -53


@pytest.fixture
def as_python(monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", True)
    for call, name in itertools.product(
        (calls.LOOKUPS, calls.BOUNDS, calls.INVERSES), ("_one", "_many")
    ):
        monkeypatch.setattr(call, name, None)


@pytest.fixture(params=["python", pytest.param("compiled", marks=pytest.mark.slow)])
def count(request):
    """How many cases to try."""
    if request.param == "compiled":
        return 1500
    request.getfixturevalue("as_python")
    return 30


@pytest.fixture
def same_operations(monkeypatch):
    """Gives query/ the logarithms of the compiled path."""
    ours = (np.vectorize(getattr(operations, name)) for name in ("log", "log1p", "expm1"))
    array = inversion.Operations(np.minimum, np.maximum, np.sqrt, *ours)
    for module in (inversion, problem):
        monkeypatch.setattr(module, "ARRAY", array)


def rows(cases):
    columns = (values.tolist() for values in cases.values())
    return [dict(zip(cases, row, strict=True)) for row in zip(*columns, strict=True)]


def sizes(count, largest):
    rng = np.random.default_rng(1)
    N = np.exp(rng.uniform(0, math.log(largest), count)).astype(np.int64)
    few = np.exp(rng.uniform(0, np.log(N))).astype(np.int64)
    return np.choose(np.arange(count) % 3, [few, N + 1 - few, rng.integers(1, N + 1)]), N


# The logarithm


def test_the_logarithm_is_within_seven_roundings():
    rng = np.random.default_rng(0)
    # The series is longest, and cancels most, where the power of two changes.
    changes = np.outer(2.0 ** np.arange(-3, 4), math.sqrt(2) * rng.uniform(0.99, 1.01, 60)).ravel()
    near_53_bits = 2 ** rng.uniform(50, 56, 100)
    for x in [*changes[changes > 1] - 1, *near_53_bits, *2 ** rng.uniform(-511, 500, 300), 1.0]:
        assert abs(operations.log1p(x) / mp.log1p(x) - 1) <= 7 * EPSILON, x
    near_one = 1 - 2 ** rng.uniform(-53, -1, 100)
    for x in [*changes[changes < 1], *near_one, *2 ** rng.uniform(-1074, 0, 300), 5e-324]:
        assert abs(operations.log(x) / mp.log(x) - 1) <= 7 * EPSILON, x


def test_the_constants_of_the_logarithm():
    assert abs(operations._LN2 / mp.log(2) - 1) <= 0.31 * EPSILON
    s = mp.mpf("0.1716")
    assert (mp.sqrt(2) - 1) / (mp.sqrt(2) + 1) * (1 + 1e-9) < s
    assert s**20 / 21 / (1 - s**2) <= 0.22 * EPSILON
    assert s / (1 - s**2) / mp.atanh(s) <= 1.021


# Bounds


def solved(count, divergence, side, on):
    cases, kind = hard_cases(on, count), {"divergence": divergence, "side": side, "on": on}
    for bound, case in zip(compiled.risk_bound(**cases, **kind).tolist(), rows(cases), strict=True):
        budget = mp.mpf(case["kl"]) + case["log_complexity"] - mp.log(case["delta"])
        facts = {"q": case["risk"], "budget": budget, "m": case["m"], "N": case["N"], **kind}
        yield bound, case | kind, facts


@every_kind
def test_never_inside_the_root(count, divergence, side, on):
    for bound, case, facts in solved(count, divergence, side, on):
        assert 0 <= bound <= 1
        assert is_outside(bound, **facts), case
        assert compiled.risk_bound(**case) == bound


@every_kind
def test_within_1e_9_of_the_root(count, divergence, side, on):
    for bound, case, facts in solved(count, divergence, side, on):
        slack = Fraction(1, 10**9)
        if (divergence, on) == ("kl", "unlabeled"):
            slack += Fraction(5 * case["N"], 10**13 * (case["N"] - case["m"]))
        inside = Fraction(bound) + (-slack if side == "upper" else slack)
        assert not is_outside(inside, **facts), case


@pytest.mark.parametrize("side", SIDES)
def test_kl_inverse_is_safe_and_tight(count, side):
    cases, end = hard_cases("full", count), side == "upper"
    q, epsilon = cases["risk"], cases["kl"] / cases["m"]
    found = compiled.kl_inverse(q, epsilon, side=side)
    for risk, budget, p in zip(q.tolist(), epsilon.tolist(), found.tolist(), strict=True):
        assert risk <= p <= 1 if end else 0 <= p <= risk
        assert p == end or definition.kl(Fraction(risk), Fraction(p)) >= budget
        assert compiled.kl_inverse(risk, budget, side=side) == p
        if abs(p - risk) > 1e-9:
            assert definition.kl(Fraction(risk), Fraction(p + (-1e-9 if end else 1e-9))) < budget


def assert_same_steps(count, side, on):
    cases = hard_cases(on, count)
    m, N = sizes(count, 10**9)
    looked_up = cases | {"m": m, "N": N + (on == "unlabeled"), "log_complexity": None}
    of_dstar = cases | {"log_complexity": tt.log_complexity(cases["m"], cases["N"])}
    asked = [(cases, "dstar"), (cases, "kl"), (of_dstar, "auto")]
    for given, divergence in [*asked, (looked_up, "auto"), (looked_up, "best")]:
        call = given | {"divergence": divergence, "side": side, "on": on}
        assert compiled.risk_bound(**call).tolist() == tt.risk_bound(**call).tolist(), divergence
    q, epsilon = [*cases["risk"], 0, 0.3, 1], [*cases["kl"] / cases["m"], 1e-300, 5e-324, 1e-300]
    call = {"q": q, "epsilon": epsilon, "side": side}
    assert compiled.kl_inverse(**call).tolist() == tt.kl_inverse(**call).tolist()


@pytest.mark.parametrize(("side", "on"), list(itertools.product(SIDES, PARTS)))
def test_the_steps_are_those_of_query(count, same_operations, side, on):
    assert_same_steps(max(count, 60), side, on)


@pytest.mark.slow
def test_bisection_alone_is_that_of_query(as_python, same_operations, monkeypatch):
    for module in (inversion, kernels):
        monkeypatch.setattr(module, "_DITHERS", ())
    assert_same_steps(30, "upper", "full")


def test_auto_changes_at_two_fifths(count):
    given = {"risk": 0.2, "kl": 5, "m": [399, 400], "N": 1000}
    kl, dstar = (compiled.risk_bound(**given, divergence=name) for name in ("kl", "dstar"))
    assert compiled.risk_bound(**given).tolist() == [kl[0], dstar[1]]


def test_a_thread_that_flushes_subnormals_is_safe_or_refused(count):
    tiny, given = 1e-310, {"kl": 5, "m": 7, "N": 7}
    compiled.kl_inverse(0.2, 0.1), compiled.risk_bound(0.2, **given)  # compiles
    with subnormals_flushed():
        found = compiled.kl_inverse(0.0, tiny), compiled.risk_bound(tiny, **given)
        with pytest.raises(ValueError, match="flushes those to zero"):
            compiled.risk_bound(0.2, **given, delta=tiny)
        with pytest.raises(ValueError, match="flushes those to zero"):
            compiled.kl_inverse(0, [tiny])
    assert min(found) >= tiny


# Lookups


@pytest.mark.parametrize("divergence", ["dstar", "kl"])
def test_a_lookup_is_never_below_the_definition(count, divergence, tmp_path):
    content = small_content()
    del content.sheets[divergence]  # which leaves only the closed forms
    bare = tt.Table.open(write_table(tmp_path / "bare.h5", content))
    for table, (m, N) in itertools.product(
        (None, SMALL, bare), [(1, 1), (1, 2), (3, 11), (19, 43), (20, 43), (23, 43), (42, 43)]
    ):
        found = compiled.log_complexity(m, N, divergence=divergence, table=table)
        assert found >= definition.log_T(divergence, m, N)


@pytest.mark.parametrize("divergence", ["dstar", "kl"])
@pytest.mark.parametrize("table", [tt.Table.open(), SMALL], ids=["published", "small"])
def test_a_lookup_is_that_of_query(count, divergence, table):
    content, last = table._content, table.max_N
    edges = [(512, 2048), (512, 2049), (513, 2048), (1, last), (last - 1, last), (last, last)]
    edges += [(7, content.grid.dense_N + step) for step in (0, 1)]
    edges += [(19, last + 1), (20, last + 1)]
    edges += [(777, last), (777, last + 1), *content.sheets[divergence].points.tolist()]
    edges += (content.sheets[divergence].points + np.array([0, 1])).tolist()
    m, N = np.hstack([sizes(20 * count, last), sizes(5 * count, 10**15), np.transpose(edges)])
    given = {"divergence": divergence, "table": table}
    found, expected = compiled.log_complexity(m, N, **given), tt.lookup(m, N, **given)
    stored = np.isin(expected.source, ["exact", "interpolated"])
    assert found[stored].tolist() == expected.log_complexity[stored].tolist()
    # A closed form is padded by 2^-42, of which its proof needs a quarter.
    assert abs(found - expected.log_complexity).max() <= 2.0**-46


# Arguments


@pytest.mark.slow
def test_any_layout_dtype_and_number_of_workers_give_the_same_bits():
    m, N = sizes(70_001, 10**4)
    risk = np.float32([[0.1], [0.5], [0.9]])
    expected = compiled.risk_bound(
        np.repeat(risk.astype(float), len(m)), kl=5.0, m=np.tile(m, 3), N=np.tile(N, 3)
    ).reshape(3, -1)
    assert abs(expected - tt.risk_bound(risk, kl=5, m=m, N=N)).max() <= 1e-9
    unaligned = np.zeros(len(m), "i1, f8")["f1"]
    unaligned[:] = m
    for labelled, workers in [(m.astype(">i2"), 2), (unaligned, -1), (np.repeat(m, 2)[::2], 9)]:
        found = compiled.risk_bound(risk, kl=np.uint8(5), m=labelled, N=N, workers=workers)
        assert (found == expected).all()
    m[-1] = 0
    with pytest.raises(ValueError, match="got 0 at index 70000"):
        compiled.risk_bound(risk, kl=5, m=m, N=N, workers=2)


def test_scalars_give_a_float_and_arrays_their_shape(count):
    for q in (0.25, np.float32(0.25), np.array(0.25)):
        assert type(compiled.kl_inverse(q, 1)) is float
    assert compiled.kl_inverse(0.25, 1, workers=2) == compiled.kl_inverse(0.25, 1)
    assert compiled.kl_inverse([[0.1], [0.2]], [0, -1e-7]).tolist() == [[0.1, 0.1], [0.2, 0.2]]
    assert compiled.log_complexity(np.ones((0, 3)), 5).shape == (0, 3)


GOOD = {"risk": 0.2, "kl": 5.0, "m": 250, "N": 500, "delta": 0.05, "log_complexity": 3.0}
BAD_NUMBERS = [
    *({name: math.nan} for name in GOOD),
    *({"risk": x} for x in (-1e-300, 1 + 2.0**-52)),
    *({"m": x} for x in (0, 2.5, 501)),
    *({"N": x, "log_complexity": 30.0} for x in (500.5, 10**15 + 1, math.inf)),
    *({"delta": x} for x in (0.0, 1.0)),
    {"kl": -1.1e-6},
    {"log_complexity": -1e-300},
    {"N": 5000},  # where that ln T can only be kl's
    {"m": 500, "on": "unlabeled"},
]


def assert_refused_alike(name, ours=None, /, **given):
    with pytest.raises((TypeError, ValueError)) as expected:
        getattr(tt, name)(**given)
    with pytest.raises(expected.type, match=re.escape(str(expected.value))):
        (ours or getattr(compiled, name))(**given)


def test_bad_input_gets_the_error_of_query(count):
    for change in [
        *BAD_NUMBERS,
        *({"risk": x} for x in ([0.1, 2], "0.2", True, None, np.ma.array([0.1], mask=True))),
        *({"side": x} for x in ("both", ["upper"])),
        {"N": 10**400},
        {"risk": [], "delta": 2},
        {"risk": [0.1, 0.2], "kl": [1, 2, 3]},
        {"risk": pd.Series([0.1, 0.2]), "kl": pd.Series([1, 2], index=[1, 0])},
        {"on": "labeled"},
        {"table": SMALL},
        {"table": "table.h5", "log_complexity": None},
    ]:
        assert_refused_alike("risk_bound", **GOOD | change)
    for change in ({"m": 501}, {"m": [1, 0]}, {"divergence": "auto"}):
        assert_refused_alike("log_complexity", **{"m": 250, "N": 500} | change)
    for change in ({"q": 2}, {"epsilon": [1, math.nan]}):
        assert_refused_alike("kl_inverse", **{"q": 0.2, "epsilon": 1} | change)


@pytest.mark.parametrize("delta", [0.95, [0.05, 0.95]])
def test_a_confidence_level_given_as_delta_gets_the_warning_of_query(as_python, delta):
    with pytest.warns(UserWarning, match="pass delta=0.05") as caught:
        compiled.risk_bound(**GOOD | {"delta": delta})
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"divergence": "mixture", "log_complexity": None}, ValueError, "'best'; got 'mixture'"),
        ({"divergence": "best"}, ValueError, "with log_complexity, divergence must be one of"),
        ({"workers": 0}, ValueError, "workers must be at least 1"),
        ({"workers": 1.0}, TypeError, "workers must be an int"),
    ],
)
def test_what_only_the_compiled_path_refuses(change, error, message):
    with pytest.raises(error, match=message):
        compiled.risk_bound(**GOOD | change)


# Inside a jitted function


@numba.njit(fastmath=True)  # which must not reach our code
def jitted_bound(risk, kl, m, N, delta, log_complexity, divergence="auto", side="upper", on="full"):
    return compiled.risk_bound(
        risk,
        kl=kl,
        m=m,
        N=N,
        delta=delta,
        divergence=divergence,
        side=side,
        on=on,
        log_complexity=log_complexity,
    )


@pytest.mark.slow
@every_kind
def test_a_jitted_call_gives_the_same_bits(divergence, side, on):
    for bound, case, _ in solved(400, divergence, side, on):
        assert jitted_bound(**case) == bound, case


@pytest.mark.slow
def test_a_jitted_call_takes_defaults_constants_and_any_table():
    def answers(table):
        return (
            compiled.risk_bound(0.2, kl=5, m=301, N=1001),
            compiled.risk_bound(0.2, kl=5, m=301, N=1001, divergence="best", table=table),
            compiled.log_complexity(301, 1001),
            compiled.log_complexity(301, 1001, divergence="kl", table=SMALL),
            compiled.kl_inverse(np.float32(0.2), np.int8(1)),
            compiled.kl_inverse(0.2, 0.05, side="lower"),
        )

    jitted = numba.njit(answers)
    assert answers(SMALL) != answers(None)
    for table in (SMALL, tt.Table.open()):
        assert jitted(table) == answers(table)


@pytest.mark.slow
def test_a_jitted_call_raises_for_bad_input():
    words = {"divergence": "auto", "side": "upper", "on": "full"}
    for change in BAD_NUMBERS:
        given = {name: x if name == "on" else float(x) for name, x in (GOOD | change).items()}
        assert_refused_alike("risk_bound", jitted_bound, **words | given)
    for name, word in [("side", "both"), ("on", ""), ("divergence", "best")]:
        with pytest.raises(ValueError, match=f"{name} must be one of"):
            jitted_bound(**GOOD | words | {name: word})
    for call, error, message in [
        (lambda: compiled.log_complexity(3, 2), ValueError, "m must be at most N; got m = 3"),
        (lambda: compiled.log_complexity(1, 2, divergence="x"), ValueError, "got 'x'"),
        (lambda: compiled.log_complexity(1, 2, table="x"), TypeError, "Table.open"),
        (lambda: compiled.log_complexity(np.ones(2), 2), TypeError, "m must be one int or float"),
        (lambda: compiled.log_complexity(True, 2), TypeError, "m must be one int or float"),
        (
            lambda: compiled.risk_bound(0.2, kl=5, m=1, N=2, log_complexity=1, table=SMALL),
            ValueError,
            "not both",
        ),
    ]:
        with pytest.raises(error, match=message):
            numba.njit(call)()


@pytest.mark.slow
def test_a_subnormal_float32_is_read_whole_in_a_jitted_call():
    inverse, tiny = numba.njit(lambda q: compiled.kl_inverse(q[0], 0)), np.float32([1e-40])
    inverse(tiny)
    with subnormals_flushed():
        found = inverse(tiny)
    assert found == float(tiny[0])


PARALLEL = """
import numba, numpy as np
from transbound_tables.numba import kl_inverse

@numba.njit(parallel=True)
def inverses(q, last_side):
    out = np.zeros(len(q))
    for i in numba.prange(len(q)):
        out[i] = kl_inverse(q[i], 0.0, side=last_side if i == 3 else "upper")
    return out

print(*inverses(np.array([0.1, 0.2, 3.0, 0.4]), "neither"))
"""


def run(script, **variables):
    command = [sys.executable, "-c", script]
    return subprocess.check_output(command, env=os.environ | variables, text=True).strip()


@pytest.mark.slow
def test_a_thread_that_cannot_raise_gives_nan():
    """In a process of its own, which numba's threads may leave unable to fork."""
    threads = {"NUMBA_NUM_THREADS": "2", "NUMBA_THREADING_LAYER": "workqueue"}
    assert run(PARALLEL, **threads) == "0.1 0.2 nan nan"


@pytest.mark.slow
def test_it_runs_with_compiling_turned_off():
    script = "from transbound_tables.numba import *; print(risk_bound(0.2, kl=5, m=250, N=500))"
    assert float(run(script, NUMBA_DISABLE_JIT="1")) == compiled.risk_bound(0.2, kl=5, m=250, N=500)


@pytest.mark.slow
@pytest.mark.parametrize(("solve", "divisions"), [("_solve_kl", 8), ("_solve_dstar", 16)])
def test_both_loops_of_a_solver_use_vector_instructions(solve, divisions):
    solver = numba.njit(getattr(kernels, solve), **operations.OPTIONS)
    solver(np.zeros(1, kernels._BLOCK)[0], 0)
    loops = re.split(r"\n[\w.]+:", solver.inspect_llvm(solver.signatures[0]))
    assert sum(len(re.findall(r"fdiv <\d+ x double>", x)) >= divisions for x in loops) >= 2
