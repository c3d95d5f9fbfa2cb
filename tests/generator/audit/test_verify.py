"""The audit's oracle is right, and the audit catches a value that is too low."""

import csv
import json
import math
import random
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import flint
import mpmath
import numpy as np
import pytest

import transbound_tables as tt
from conftest import ROOT
from imports import reached_from
from small_table import SMALL_TABLE, small_content, write_table
from transbound_generator._audit import oracle, oracle_gauss, oracle_search, oracle_terms
from transbound_generator._audit.oracle_rows import enclose_row
from transbound_generator._audit.samples import sample_points
from transbound_generator._cli.program import main
from transbound_tables.query.format import Grid, coordinates, dense_index, sizes
from transbound_tables.query.reader import published_path

DIVERGENCES = ("dstar", "kl")
REFERENCE = [
    (divergence, int(row["m"]), int(row["N"]), Fraction(row[f"log_T_{divergence}"]))
    for row in csv.DictReader(
        (ROOT / "tests" / "reference" / "log_complexity.csv").read_text().splitlines()
    )
    for divergence in DIVERGENCES
]
NO_AUDIT = ("--all-N", 0, "--samples", 0)


def floats_around(truth):
    nearest = float(truth)
    below = nearest if nearest < truth else math.nextafter(nearest, 0)
    return below, math.nextafter(below, math.inf)


def rational_T(divergence, m, N):
    """The definition, over every K."""

    def likelihood_ratio(k, n, K):
        return (Fraction(k * N, n * K) ** k if k else 1) * (
            Fraction((n - k) * N, n * (N - K)) ** (n - k) if k < n else 1
        )

    return max(
        sum(
            Fraction(math.comb(K, a) * math.comb(N - K, m - a), math.comb(N, m))
            * likelihood_ratio(a, m, K)
            * (likelihood_ratio(K - a, N - m, K) if divergence == "dstar" else 1)
            for a in range(max(0, K - N + m), min(m, K) + 1)
        )
        for K in range(N + 1)
    )


def holds(enclosure, log_ball):
    low, high = map(float, enclosure)
    return flint.arb(low) <= log_ball <= flint.arb(high)


@pytest.fixture
def verify(capsys):
    def run(*arguments):
        status = main(["verify", *map(str, arguments), "--json", "--quiet"])
        report = json.loads(capsys.readouterr().out)
        assert status == (0 if report["passed"] else 1)
        return report

    return run


def violations(report):
    return [
        (part["divergence"], entry["m"], entry["N"])
        for part in report["findings"]
        for entry in part["worst_below_truth"]
    ]


def test_points_enclose_the_reference_values_tightly():
    for divergence, m, N, truth in REFERENCE:
        low, high = map(float, oracle.enclose_point(divergence, m, N))
        assert low <= truth <= high < low + 4e-12, (divergence, m, N)


def test_rows_enclose_the_reference_values_tightly():
    for divergence, m, N, truth in REFERENCE:
        if N <= 1728:
            low, high = (float(bounds[m - 1]) for bounds in enclose_row(divergence, N))
            assert low <= truth <= high < low + 4e-12, (divergence, m, N)


@pytest.mark.parametrize("divergence", DIVERGENCES)
def test_rows_enclose_the_definition_in_fractions(divergence):
    for N in [*range(1, 13), 25]:
        for m, enclosure in enumerate(zip(*enclose_row(divergence, N), strict=True), 1):
            T = rational_T(divergence, m, N)
            with mpmath.workprec(200):
                log_T = mpmath.log(mpmath.mpf(T.numerator) / T.denominator)
                assert enclosure[0] <= log_T <= enclosure[1], (m, N)


@pytest.mark.parametrize("divergence", DIVERGENCES)
def test_points_agree_with_the_scan_of_every_K(divergence):
    N = 1501
    lows, highs = enclose_row(divergence, N)
    for m in [*range(1, 160), *range(160, N, 17), N - 1, N]:
        low, high = oracle.enclose_point(divergence, m, N)
        assert low <= highs[m - 1], m
        assert high >= lows[m - 1], m


def test_balls_tell_apart_the_two_floats_around_the_truth():
    for divergence, m, N, truth in REFERENCE[::3]:
        below, above = floats_around(truth)
        for every_K in {False, N <= 40}:
            assert oracle.settle(below, divergence, m, N, every_K=every_K) < 0
            assert oracle.settle(above, divergence, m, N, every_K=every_K) > 0


@pytest.mark.parametrize(
    ("m", "N", "K"),
    [
        (3000, 10**9, 5 * 10**8),
        (10**9 - 1, 10**9, 1),
        (10**9 - 300, 10**9, 4 * 10**8),
        (10**7, 10**9, 25_000),
        (4 * 10**11, 10**12 - 1, 7),
        (10**12 - 2000, 10**12, 10**11),
    ],
)
def test_float_sums_hold_the_ball_at_large_sizes(m, N, K):
    with flint.ctx.workprec(160):
        ball = oracle.sum_ball("kl", m, N, K).log()
        assert holds(oracle_terms.enclose_sum("kl", m, N, K), ball)


@pytest.mark.parametrize(("m", "N"), [(73, 146), (700, 1500), (1999, 10**9)])
def test_gauss_and_lobatto_enclose_the_plain_sum(m, N):
    with flint.ctx.workprec(200):
        plain = oracle.sum_ball("dstar", m, N, m)
        assert holds(oracle_gauss.enclose_dstar(m, N), plain.log())
    with flint.ctx.workprec(128):
        assert oracle_gauss.dstar_ball(m, N).contains(plain)


@pytest.mark.parametrize(("m", "N"), [(5 * 10**8, 10**9), (10**15 - 10**6, 10**15)])
def test_dstar_in_floats_holds_the_ball_at_large_sizes(m, N):
    with flint.ctx.workprec(128):
        assert holds(oracle_gauss.enclose_dstar(m, N), oracle_gauss.dstar_ball(m, N).log())


def test_the_search_sees_each_sum_to_ten_digits():
    rng = random.Random(0)
    for _ in range(100):
        N = int(10 ** rng.uniform(1, 9))
        m, K = int((N - 1) ** rng.random()), int(min(N // 2, 10**6) ** rng.random())
        m = rng.choice((m, N - m))
        (estimate,) = oracle_search.estimate_sums(m, N, np.array([K], np.int64))
        assert abs(math.log(estimate) - oracle_terms.enclose_sum("kl", m, N, K)[0]) < 1e-10


def test_the_audit_loads_no_kernel_and_the_oracle_nothing_of_the_lookup():
    code = (
        "import sys, transbound_generator._audit.verify, transbound_generator._audit.agreement; "
        "print(*(name for name in sys.modules if name.startswith('transbound_generator._')))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    names = {name.split(".")[1] for name in loaded}
    assert "_audit" in names
    assert not names & {"_kernels", "_proof"}
    folder = "transbound_generator/_audit"
    files = {f"{folder}/{path.name}" for path in Path(oracle.__file__).parent.glob("oracle*.py")}
    assert {f"{folder}/oracle.py", f"{folder}/oracle_rows.py"} < files
    # Besides its own files, it reaches only what stores compiled code.
    assert reached_from(*files) - files == {
        f"{folder}/compiling.py",
        "transbound_generator/_support/cache.py",
        "transbound_generator/_support/sources.py",
        "transbound_tables/_files.py",
    }


@pytest.mark.parametrize("divergence", DIVERGENCES)
def test_samples_are_seeded_and_reach_every_aim(divergence):
    grid = Grid(10**9, 500, 4)
    points = sample_points(grid, divergence, 2000, 2000, seed=3)
    assert points == sample_points(grid, divergence, 2000, 2000, seed=3)
    assert points != sample_points(grid, divergence, 2000, 2000, seed=4)
    assert len(set(points)) == 2000
    m, N = np.array(points).T
    assert ((m >= 1) & (m < N) & (N > 2000) & (N <= 10**9)).all()
    axis = grid.axis()
    x, y = np.array([coordinates(divergence, *point) for point in points]).T
    centres = (axis[:-1] + axis[1:]) // 2
    for nodes in (axis, centres):
        assert (np.isin(x, nodes) & np.isin(y, nodes)).sum() > 300
    for aim in (m == 1, m == N - 1, m == N // 2, N == 10**9, N == 2001):
        assert aim.sum() > 5


@pytest.mark.parametrize("divergence", DIVERGENCES)
def test_four_samples_a_cell_reach_every_node(divergence):
    grid = Grid(10**5, 50, 4)
    axis, count = grid.axis().tolist(), 4 * grid.used_cells(divergence).sum()
    nodes = {sizes(divergence, x, y) for x in axis for y in axis}
    sampled = set(sample_points(grid, divergence, 50, count, seed=0))
    if divergence == "dstar":
        sampled |= {(N - m, N) for m, N in sampled}
    assert {(m, N) for m, N in nodes if 0 < m < N and 50 < N <= 10**5} <= sampled


def test_sampling_ends_when_the_points_run_out():
    points = sample_points(Grid(12, 4, 4), "kl", 11, 100, seed=0)
    assert sorted(points) == [(m, 12) for m in range(1, 12)]


def test_a_sound_table_passes(verify):
    report = verify(SMALL_TABLE, "--all-N", 100, "--samples", 150)
    assert report["passed"]
    assert [(part["part"], part["checked"]) for part in report["findings"]] == 2 * [
        ("every point", 5050),
        ("extra points", 5),
        ("samples", 150),
    ]
    table = tt.Table.open(SMALL_TABLE)
    for part in report["findings"]:
        least, greatest = part["least"], part["greatest"]
        assert 0 < least["slack"] < 1e-9
        value = tt.log_complexity(
            greatest["m"], greatest["N"], divergence=part["divergence"], table=table
        )
        truth = oracle.enclose_point(part["divergence"], greatest["m"], greatest["N"])[0]
        assert greatest["slack"] == pytest.approx(value - truth, abs=4e-12)


@pytest.mark.slow
def test_the_published_table_passes_and_agrees_with_itself(verify):
    report = verify(published_path(), "--all-N", 60, "--samples", 300, "--against")
    assert report["passed"]
    assert report["comparison"]["identical"]
    assert max(part["greatest"]["slack"] for part in report["findings"]) < 0.02


@pytest.mark.parametrize("divergence", DIVERGENCES)
@pytest.mark.parametrize("lowered", ["dense", "node", "sampled node", "point"])
def test_one_value_lowered_by_1e_8_is_caught(verify, tmp_path, divergence, lowered):
    content = small_content()
    sheet, axis = content.sheets[divergence], content.grid.axis().tolist()
    m, N = {"dense": (17, 41), "node": (16, 64), "point": (1295, 12959)}.get(lowered) or next(
        point
        for point in sample_points(content.grid, divergence, 70, 20, seed=0)
        if set(coordinates(divergence, *point)) <= set(axis)
    )
    if lowered == "dense":
        sheet.dense[dense_index(m, N)] -= 1e-8
    elif lowered == "point":
        sheet.point_values[sheet.points.tolist().index([m, N])] -= 1e-8
    else:
        sheet.nodes[tuple(map(axis.index, coordinates(divergence, m, N)))] -= 1e-8
    path = write_table(tmp_path / "low.h5", content._replace(sheets={divergence: sheet}))
    report = verify(path, "--all-N", 70, "--samples", 20)
    assert not report["passed"]
    assert (divergence, m, N) in violations(report)
    assert -1e-8 < min(part["least"]["slack"] for part in report["findings"]) < -9e-9


@pytest.mark.parametrize(("divergence", "x", "y"), [("dstar", 32, 64), ("kl", 8, 128)])
def test_a_lowered_margin_is_caught(verify, tmp_path, divergence, x, y):
    content = small_content()
    axis = content.grid.axis().tolist()
    content.sheets[divergence].margins[axis.index(x), axis.index(y)] = 0
    report = verify(write_table(tmp_path / "low.h5", content), "--all-N", 160, "--samples", 0)
    assert not report["passed"]
    for name, m, N in violations(report):
        cell = np.searchsorted(axis, coordinates(name, m, N), side="right") - 1
        assert (name, axis[cell[0]], axis[cell[1]]) == (divergence, x, y)


@pytest.mark.parametrize("divergence", DIVERGENCES)
@pytest.mark.parametrize("safe", [False, True])
def test_the_last_bit_decides(verify, tmp_path, divergence, safe):
    truths = {(m, N): truth for name, m, N, truth in REFERENCE if name == divergence}
    content = small_content()
    sheet = content.sheets[divergence]
    sheet.dense[dense_index(19, 40)] = floats_around(truths[19, 40])[safe]
    sheet.point_values[-1] = floats_around(truths[100_000, 1_000_000])[safe]
    report = verify(write_table(tmp_path / "edge.h5", content), "--all-N", 40, "--samples", 0)
    assert sum(part["settled_in_balls"] for part in report["findings"]) == 2
    assert report["below_truth"] == (0 if safe else 2)


@pytest.mark.slow
def test_workers_change_nothing(verify, tmp_path):
    content = small_content()
    del content.sheets["kl"]  # which each worker would have to compile
    arguments = write_table(tmp_path / "dstar.h5", content), "--all-N", 30, "--samples", 120
    assert verify(*arguments, "--workers", 2) == verify(*arguments)


def test_the_plain_report_says_where_and_progress_goes_to_standard_error(capsys, tmp_path):
    content = small_content()
    content.sheets["kl"].dense[dense_index(3, 9)] -= 0.25
    path = write_table(tmp_path / "low.h5", content)
    assert main(["verify", str(path), "--all-N", "10", "--samples", "0"]) == 1
    output, progress = capsys.readouterr()
    assert "  least slack -0.25 at m = 3, N = 9\n  greatest slack " in output
    assert "  BELOW THE TRUTH: slack -0.25 at m = 3, N = 9\n" in output
    assert output.endswith("FAILED: 1 of 120 values below the truth\n")
    assert "%" in progress


@pytest.mark.parametrize(
    ("key", "index"), [("dense", 9), ("nodes", (9, 25)), ("margins", (9, 25)), ("point_values", 0)]
)
def test_comparison_finds_a_difference_in_any_array(verify, tmp_path, key, index):
    content = small_content()
    getattr(content.sheets["kl"], key)[index] += 2.0**-16
    arguments = write_table(tmp_path / "rebuilt.h5", content), *NO_AUDIT, "--against", SMALL_TABLE
    report = verify(*arguments)
    assert (report["passed"], report["comparison"]["identical"]) == (False, False)
    assert 2.0**-16 <= report["comparison"]["largest_difference"] < 2.0**-16 + 1e-11
    assert verify(*arguments, "--tolerance", 2e-5)["passed"]


def test_comparison_allows_for_another_machine(verify, tmp_path):
    content = small_content()
    for sheet in content.sheets.values():
        sheet.nodes[...] += 1e-9
        sheet.margins[...] += 2.0**-20
    path = write_table(tmp_path / "rebuilt.h5", content)
    assert verify(path, *NO_AUDIT, "--against", SMALL_TABLE)["passed"]
    assert not verify(path, *NO_AUDIT, "--against", SMALL_TABLE, "--tolerance", 0)["passed"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([SMALL_TABLE, "--all-N", 5001], "--all-N must be from 0 to 5000; got 5001"),
        ([SMALL_TABLE, "--samples", -1], "--samples must be from 0"),
        ([SMALL_TABLE, "--workers", 0], "--workers must be from 1"),
        ([SMALL_TABLE, "--tolerance", 1], "--tolerance needs --against"),
        ([SMALL_TABLE, "--against", SMALL_TABLE, "--tolerance", "nan"], "must be finite"),
        ([SMALL_TABLE.with_suffix(".csv")], "not an HDF5 file"),
    ],
)
def test_bad_input_gets_one_line(capsys, arguments, cause):
    assert main(["verify", *map(str, arguments)]) == 1
    output, error = capsys.readouterr()
    assert (output, error.count("\n")) == ("", 1)
    assert cause in error


def test_an_audit_of_nothing_does_not_pass(capsys, tmp_path):
    content = small_content()
    sheet = content.sheets["kl"]
    sheet = sheet._replace(points=sheet.points[:0], point_values=sheet.point_values[:0])
    path = write_table(tmp_path / "plain.h5", content._replace(sheets={"kl": sheet}))
    assert main(["verify", str(path), *map(str, NO_AUDIT)]) == 1
    assert "nothing was checked" in capsys.readouterr().err
