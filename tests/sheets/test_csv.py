"""`transbound bound --csv`: results, safety, output and streaming."""

import csv
import io
import os
import random
import subprocess
import sys
import tracemalloc
from fractions import Fraction

import mpmath
import pytest

import transbound_tables as tt
from transbound_tables._cli.program import main
from transbound_tables.sheets import text

HEADER = "risk,kl,m,N\n"
ROW = "0.2,5,250,500\n"
COMMAND = [sys.executable, "-m", "transbound_tables", "bound", "--csv"]


@pytest.fixture
def run(tmp_path, capsys):
    """Gives the output's rows as dictionaries, and standard error."""

    def run(content, *options, status=0):
        path = tmp_path / "runs.csv"
        path.write_text(content, encoding="utf-8")
        assert main(["bound", "--csv", str(path), *options]) == status
        out, err = capsys.readouterr()
        assert bool(out) == (status == 0)
        return list(csv.DictReader(io.StringIO(out))), err

    return run


def test_the_reference_bounds_with_other_columns_passed_through(run):
    rows, err = run('id,risk,kl,m,N,divergence\n007,0.2,5,250,500,dstar\n"a,b",0.2,5,250,500,KL\n')
    assert [row["id"] for row in rows] == ["007", "a,b"]
    assert [round(float(row["bound"]), 6) for row in rows] == [0.302691, 0.316177]
    assert [row["source"] for row in rows] == ["exact", "exact"]
    assert err.count("\n") == 1


def test_mixed_rows_keep_their_order_and_match_the_library(run, monkeypatch):
    monkeypatch.setattr(text, "_CHUNK", 3000)
    draw, cases = random.Random(1), []
    for _ in range(200):
        N = int(10 ** draw.uniform(0.5, 12))
        cases.append(
            {
                "risk": draw.random(),
                "kl": draw.uniform(0, 30),
                "m": draw.randint(1, N - 1),
                "N": N,
                "delta": draw.uniform(1e-6, 0.5),
                "divergence": draw.choice(["dstar", "kl", "best"]),
                "side": draw.choice(["upper", "lower"]),
                "on": draw.choice(["full", "unlabeled"]),
            }
        )
    lines = [",".join(cases[0]), *(",".join(map(str, case.values())) for case in cases)]
    rows, _ = run("\n".join(lines))
    for row, case in zip(rows, cases, strict=True):
        certificate = tt.certify(**case)
        outwards = 1 if case["side"] == "upper" else -1
        assert 0 <= outwards * (float(row["bound"]) - certificate.bound) < 1e-9
        assert row["source"] == certificate.source


@pytest.mark.parametrize("side", ["upper", "lower"])
def test_printed_bounds_lie_outside_the_root_for_the_decimals_as_written(run, side):
    draw = random.Random(2)
    percents = [f"{draw.uniform(15, 85):.3f}" for _ in range(50)]
    content = "risk\n" + "".join(f"{percent}%\n" for percent in percents)
    options = "--kl 5 --m 1000 --N 100000 --divergence kl --log-complexity 3 --side"
    rows, _ = run(content, *options.split(), side)
    with mpmath.workdps(50):
        budget = (5 + 3 + mpmath.log(20)) / 1000
        for row, percent in zip(rows, percents, strict=True):
            q, p = mpmath.mpf(percent) / 100, mpmath.mpf(row["bound"])
            assert (p > q) == (side == "upper")
            assert q * mpmath.log(q / p) + (1 - q) * mpmath.log((1 - q) / (1 - p)) >= budget
            assert row["source"] == "supplied"


@pytest.mark.parametrize(
    ("cell", "risk", "exact"),
    [
        ("0.3", "0.3", True),
        ("0.7%", "0.007", True),  # 0.7 / 100 is 0.006999999999999999
        ("1.1%", "0.011", True),  # 1.1 / 100 is 0.011000000000000001
        ("0.3000000000000000000001", "0.3000000000000000000001", False),
        ("29.99999999999999999999999999999999%", "0.2999999999999999999999999999999999", False),
        ("1e-400", "1e-400", True),
    ],
)
def test_with_everything_labelled_both_ends_enclose_the_risk(run, cell, risk, exact):
    (row,), _ = run(f"{HEADER}{cell},5,40,40", "--side", "both")
    assert Fraction(row["lower"]) <= Fraction(risk) <= Fraction(row["upper"])
    assert (row["lower"] == row["upper"]) == exact
    assert Fraction(row["risk"]) == Fraction(risk)


def test_both_ends_and_a_side_for_each_row(run):
    content = "side\nlower\nupper\nboth\n"
    options = ["--risk", "0.2", "--kl", "5", "--m", "250", "--N", "500"]
    rows, _ = run(content, *options, "--side", "both")
    assert [row["bound"] for row in rows] == [rows[0]["lower"], rows[0]["upper"], rows[0]["upper"]]
    assert float(rows[0]["lower"]) < 0.2 < float(rows[0]["upper"])
    _, err = run(content, *options, status=1)
    assert "line 4, column 1 (side): 'both' needs --side both" in err


def test_options_fill_missing_columns_and_empty_cells(run):
    rows, err = run("risk,m,delta\n0.2,99,\n0.2,,0.1\n", "--kl", "5", "--m", "99", "--N", "500")
    assert [(row["m"], row["delta"]) for row in rows] == [("99", "0.05"), ("99", "0.1")]
    assert float(rows[1]["bound"]) == pytest.approx(
        tt.risk_bound(0.2, kl=5, m=99, N=500, delta=0.1)
    )
    assert "used delta = 0.05 for empty cells, first on line 2" in err
    assert "used m = 99 for empty cells, first on line 3" in err


def test_a_column_can_supply_the_complexity(run):
    rows, _ = run("risk,kl,m,N,log_complexity\n0.2,5,250,500,9\n0.2,5,250,500,\n")
    assert [row["source"] for row in rows] == ["supplied", "exact"]
    expected = tt.risk_bound(0.2, kl=5, m=250, N=500, log_complexity=9)
    assert float(rows[0]["bound"]) == pytest.approx(expected)


def test_extreme_values_give_the_certain_limit(run):
    rows, _ = run(f"{HEADER}0.2,inf,250,500\n0.2,∞,250,500\n0.2,{sys.float_info.max},250,500\n")
    assert all(0.6 <= float(row["bound"]) < 0.6 + 1e-9 for row in rows)


def test_a_bad_option_is_named_before_any_row(run):
    _, err = run(HEADER + ROW, "--kl", "-1", status=1)
    assert "error: kl must be at least 0; got -1" in err


def test_earlier_results_are_kept_under_another_name(run):
    (row,), err = run("risk,kl,m,N,Bound,source,input_bound\n0.2,5,250,500,old,UCI,older\n")
    kept = ("input_5_Bound", "input_source", "input_bound", "source")
    assert [row[name] for name in kept] == ["old", "UCI", "older", "exact"]
    assert "kept the file's own column 'source' as 'input_source'" in err


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (f"My runs\n\n{HEADER}{ROW}", "skipped what is above the header on line 3"),
        (HEADER + ROW + HEADER + ROW, "repeat of the header, first on line 3"),
        (f"name,{HEADER}a,{ROW}Total,{ROW}", "line 3 looks like a summary"),
        (HEADER, "no rows under the header"),
    ],
)
def test_nothing_is_skipped_or_assumed_silently(run, content, note):
    assert note in run(content)[1]


@pytest.mark.parametrize(
    ("cell", "written"),
    [
        *(
            (cell, f"'{cell}")
            for cell in ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "＝1", "-inf", "\n=1", "-1-1"]
        ),
        *(
            (cell, cell)
            for cell in ["-0.5", "-0,5", "+3", "-1e-5", "-12%", "-", "a-b", "a@b", "'=1", "1;-2;3"]
        ),
        ("a;=1+1;", "a;'=1+1;"),
        ("\t=1", "\t'=1"),
    ],
)
def test_text_does_not_become_a_formula(run, cell, written):
    (row,), _ = run(f'risk,kl,m,N,note\n0.2,-1e-8,250,500,"{cell}"\n')
    assert (row["note"], row["kl"]) == (written, "-1e-8")


def test_names_do_not_become_formulas(run):
    (row,), _ = run(f"=1+1,{HEADER}a,{ROW}")
    assert row["'=1+1"] == "a"


def test_a_late_bad_row_leaves_the_output_empty(run):
    _, err = run(HEADER + ROW * 10_000 + "0.2,oops,250,500\n", status=1)
    assert "runs.csv: line 10002, column 2 (kl): kl must be a number; got 'oops'" in err


@pytest.mark.parametrize(("note", "rows"), [("x", 700), ("x" * 20_000, 15)], ids=["long", "wide"])
def test_memory_does_not_grow_with_the_rows(tmp_path, monkeypatch, note, rows):
    monkeypatch.setattr(text, "_CHUNK", 5000)
    monkeypatch.setattr("transbound_tables.sheets.rows._HEADROOM", 0)
    monkeypatch.setattr(text, "HEADER_WITHIN", 10)
    peaks = []
    for count in (1, rows, 8 * rows):  # the first run loads the table
        lines = (f"{note},0.{row},{row},250,500\n" for row in range(count))
        (tmp_path / "in.csv").write_text(f"note,{HEADER}{''.join(lines)}")
        with open(tmp_path / "out.csv", "w") as output, monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", output)
            tracemalloc.start()
            status = main(["bound", "--csv", str(tmp_path / "in.csv")])
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
        assert status == 0
        assert (tmp_path / "out.csv").read_text().count("\n") == count + 1
    assert peaks[2] < 1.3 * peaks[1]


def test_a_pipe_gives_utf8_in_any_locale_and_shows_no_progress():
    content = f"name,{HEADER}" + f"Bégin,{ROW}" * 8000
    finished = subprocess.run(
        [*COMMAND, "-"],
        input=content.encode("utf-16"),
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
    )
    assert (finished.returncode, finished.stderr.count(b"\n")) == (0, 1)
    assert b"\r" not in finished.stderr
    assert finished.stdout.decode().count("Bégin,0.2,5,250,500,0.30269") == 8000


def test_no_room_for_the_output_is_explained(tmp_path):
    resource = pytest.importorskip("resource")
    (tmp_path / "in.csv").write_text(HEADER + ROW * 1000)
    finished = subprocess.run(
        [*COMMAND, tmp_path / "in.csv"],
        capture_output=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000)),
    )
    assert (finished.returncode, finished.stdout) == (1, b"")
    assert b"set TMPDIR" in finished.stderr


@pytest.mark.parametrize("sign", ["\uff05", "\ufe6a"])
def test_any_percent_sign_in_a_header_counts(run, sign):
    content = "risk ({0}),kl,m,N,delta ({0})\n0.9,5,250,500,0.5\n"
    assert run(content.format(sign))[0] == run(content.format("%"))[0]


@pytest.mark.parametrize(
    "content", [f"delta,0.001\n{HEADER}{ROW}", f"delta (in percent),{HEADER}0.5,{ROW}"]
)
def test_a_delta_that_would_not_be_used_is_refused(run, content):
    assert "--delta" in run(content, status=1)[1]
    assert run(content, "--delta", "0.001")[0][0]["delta"] == "0.001"


def test_each_row_records_its_delta_divergence_and_table(run):
    content = "risk,kl,m,N,log_complexity\n0.2,5,250,500,\n0.2,5,50,500,\n0.2,5,50,500,4\n"
    rows, _ = run(content, "--delta", "0.01")
    digest = tt.certify(0.2, kl=5, m=250, N=500).table_digest
    assert [list(row.values())[-4:] for row in rows] == [
        ["0.01", "auto", "dstar", digest],
        ["0.01", "auto", "kl", digest],
        ["0.01", "auto", "dstar", ""],
    ]
    lines = [",".join(rows[0]), *(",".join(row.values()) for row in rows)]
    again, _ = run("\n".join(lines))
    assert [row["bound"] for row in again] == [row["bound"] for row in rows]


def test_a_risk_that_only_rounds_into_range_comes_back_in_range(run):
    rows, _ = run(f"{HEADER}-1e-400,5,9,9\n1.00000000000000000001,5,9,9\n")
    assert [Fraction(row["bound"]) for row in rows] == [0, 1]
