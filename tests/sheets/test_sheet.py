"""`transbound sample`: the sheet that the graders get, and the process that writes it."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pytest

import transbound_tables as tt
from labelling import (
    CLASSES,
    DRAWN,
    ERRORS,
    POOL,
    SEED,
    TRUTH,
    M,
    N,
    changed,
    labelled,
    load,
    only,
    run_fixture,  # noqa: F401
    save,
    with_column,
)
from transbound_tables.sheets.pool import open_pool
from transbound_tables.sheets.rows import Reading

SAMPLE = f"sample pool.csv --m {M} --seed {SEED}"
OURS = ["row", "draw_order", "sample_check"]


def test_a_csv_sheet_has_the_drawn_rows_with_no_formula(run):
    run(f"{SAMPLE} --out sheet.csv")
    for order, (row, cells) in enumerate(zip(DRAWN, load("sheet.csv"), strict=True), 1):
        own = {title: str(cell).replace("=", "'=") for title, cell in POOL[row].items()}
        assert cells.pop("sample_check").startswith("v3-")
        assert cells == {"row": str(row), "draw_order": str(order), **own, "label": ""}


@pytest.mark.parametrize("ending", ["jsonl", "parquet"])
def test_a_typed_sheet_keeps_the_types(run, ending):
    save("pool.parquet", POOL)
    run(f"sample pool.parquet --m {M} --seed {SEED} --out sheet.{ending}")
    assert only(load(f"sheet.{ending}"), *POOL[0]) == [POOL[row] for row in DRAWN]


def test_a_workbook_is_fit_for_graders(run):
    save("pool.csv", changed(POOL, DRAWN[0], file="007\v", date="#N/A"))
    run(f"{SAMPLE} --out sheet.xlsx")
    book = openpyxl.load_workbook("sheet.xlsx")
    sheet, (menu,) = book.active, book.active.data_validations.dataValidation
    cells = [cell for row in sheet for cell in row]
    assert {cell.number_format for cell in cells} == {"@"}
    assert {cell.data_type for cell in cells if cell.value} == {"s"}
    assert [cell.value for cell in sheet[2][4:6]] == ["007_x000B_", "#N/A"]
    assert "=A1" in [cell.value for cell in sheet["I"]]
    assert (sheet.freeze_panes, sheet["E2"].alignment.wrap_text) == ("A2", True)
    assert (str(menu.sqref), menu.formula1) == (f"J2:J{M + 1}", "classes!$A$1:$A$6")
    assert [cell.value for cell in book["classes"]["A"]] == sorted(CLASSES)


def test_a_cell_that_a_workbook_would_cut_is_refused(run):
    save("pool.csv", changed(POOL, DRAWN[0], file="x" * 32_768))
    assert "'file' has 32,768" in run(f"{SAMPLE} --out sheet.xlsx", status=1)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_a_workbook_survives_libreoffice(run, tmp_path):
    spelled = dict(zip(CLASSES, ["007", "1-2", "1.10", "1.1", "TRUE", "=A1"], strict=True))
    save("pool.csv", [row | {"prediction": spelled[row["prediction"]]} for row in POOL])
    run(f"{SAMPLE} --out sheet.xlsx")
    book = openpyxl.load_workbook("sheet.xlsx")
    for row, cell in zip(DRAWN, book.active["J"][1:], strict=True):
        cell.value, cell.data_type = spelled[TRUTH[row]], "s"
    book.save("sheet.xlsx")
    office = ["soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless"]
    for ending in ("xlsx", "csv"):
        convert = ["--convert-to", ending, "--outdir", "saved", "sheet.xlsx"]
        subprocess.run([*office, *convert], check=True, capture_output=True, timeout=300)
        found, _ = run(f"certify pool.csv --labels saved/sheet.{ending} --side both --json")
        assert found["upper"] == tt.error_bound(ERRORS, m=M, N=N, delta=0.025)
        assert found["lower"] == tt.error_bound(ERRORS, m=M, N=N, delta=0.025, side="lower")
    (menu,) = openpyxl.load_workbook("saved/sheet.xlsx").active.data_validations.dataValidation
    assert menu.formula1 == "classes!$A$1:$A$6"


@pytest.mark.parametrize(
    ("options", "titles"),
    [
        ("--blind", ["id", "file", "date", "score", "site"]),
        ("--show File,id --show site", ["file", "id", "site"]),
    ],
)
def test_columns_can_be_hidden_or_picked(run, options, titles):
    run(f"{SAMPLE} --out sheet.csv {options}")
    assert list(load("sheet.csv")[0]) == [*OURS, *titles, "label"]


def test_a_pool_needs_no_predictions(run):
    save("pool.csv", only(POOL, "file"))
    assert "no column of predictions" in run(f"{SAMPLE} --out sheet.xlsx")[1]
    assert [row["file"] for row in load("sheet.xlsx")] == [POOL[row]["file"] for row in DRAWN]
    assert "no column for prediction" in run(f"{SAMPLE} --out new.csv --blind", status=1)


def test_the_pools_own_labels_are_neither_shown_nor_lost(run):
    save("pool.csv", with_column(with_column(POOL, "row", range(N)), "Label", ["secret"] * N))
    out, err = run("sample pool.csv --m 5 --out out.csv")
    assert b"secret" not in Path("out.csv").read_bytes()
    assert "'Label' stays off the sheet" in err
    seed = int(out.split("seed ")[1].split(".")[0])
    rows = [int(row["input_row"]) for row in load("out.csv")]
    assert rows == tt.draw_sample(N, 5, seed=seed).tolist()


def test_true_labels_under_another_title_can_be_kept_out(run):
    save("pool.csv", with_column(POOL, "y_true", TRUTH))
    assert "--column 'label=y_true'" in run(f"{SAMPLE} --out shown.csv")[1]
    run(f"{SAMPLE} --out kept.csv --column label=y_true")
    assert {row["y_true"] for row in load("kept.csv")} == {""}
    save("labels.csv", labelled(load("kept.csv"), title="y_true"))
    found, _ = run("certify pool.csv --labels labels.csv --column label=y_true --json")
    assert found["errors"] == ERRORS


@pytest.mark.parametrize(
    ("pool", "folder", "sheet"),
    [(0o600, 0o755, 0o600), (0o440, 0o755, 0o640), (0o666, 0o755, 0o644), (0o644, 0o700, 0o600)],
)
def test_a_sheet_is_no_more_readable_than_its_pool(run, monkeypatch, tmp_path, pool, folder, sheet):
    monkeypatch.setattr(Path, "parents", [tmp_path])  # pytest's own folders are private
    os.chmod("pool.csv", pool)
    tmp_path.chmod(folder)
    before = os.umask(0o022)
    try:
        run(f"{SAMPLE} --out sheet.csv")
    finally:
        os.umask(before)
    assert os.stat("sheet.csv").st_mode & 0o777 == sheet


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("sample pool.csv --m 5 --out labels.csv", "labels.csv exists"),
        ("sample pool.csv --m 401 --out new.csv", "has only 400 rows"),
        ("sample pool.csv --m 0 --out new.csv", "m must be a whole number from 1"),
        ("sample pool.csv --m 1e6 --out new.csv", "at most 500,000 rows"),
        ("sample pool.csv --m 5 --out new.xls", "must end in .xlsx"),
        ("sample pool.csv --m 5 --out new.csv --column label=y", "no column 'y'"),
        ("sample pool.csv --m 5 --out new.csv --show town", "no column 'town'"),
        ("sample pool.csv --m 5 --out new.csv --blind --show prediction", "kept from the graders"),
        ("sample labels.csv --m 5 --out new.csv", "a sample, not a pool"),
        ("certify labels.csv", "a sample, not a pool"),
        ("certify pool.csv", "give --labels FILE"),
        ("certify pool.csv --labels pool.csv", "no column for row, label"),
        ("certify pool.csv --labels labels.csv --group town", "no column 'town' among 'id'"),
        ("certify pool.csv --labels labels.csv --delta 0.95", "confidence of 0.95, give 0.05"),
        ("bound --risk 0.2 --kl 5 --m 250 --N 500 --delta 0.51", "may be at most 0.5"),
        ("plan --target 0.07 --error-rate 0.05 --N 50000 --delta 0.9", "may be at most 0.5"),
    ],
)
def test_a_wrong_command_changes_no_file(run, command, message):
    run(f"{SAMPLE} --out labels.csv")
    before = {name: Path(name).read_bytes() for name in os.listdir()}
    assert message in run(command, status=1)
    assert {name: Path(name).read_bytes() for name in os.listdir()} == before


def test_a_pool_that_changes_between_passes_is_refused(run):
    with open_pool("pool.csv", [], [], {}, Reading()) as pool:
        pool.read([])
        save("pool.csv", POOL[:-9])
        with pytest.raises(ValueError, match="changed while it was being read"):
            pool.cells(np.array(DRAWN))


SIGNALLED = """
import os, signal, sys, time
from transbound_tables._cli.program import main
signal.signal({0}, signal.SIG_DFL)
os.fsync = lambda _: (os.kill(os.getpid(), {0}), time.sleep(60))
sys.exit(main(sys.argv[1:]))
"""


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_while_the_sheet_is_written_leaves_no_file(run, number):
    program = [sys.executable, "-c", SIGNALLED.format(int(number))]
    done = subprocess.run([*program, *SAMPLE.split(), "--out", "sheet.csv"], capture_output=True)
    assert (done.returncode, done.stderr, os.listdir()) == (128 + number, b"", ["pool.csv"])


SHORT_OF_MEMORY = """
import resource, sys
from transbound_tables._cli.program import main
import transbound_tables.sheets.labelled, transbound_tables._cli.bound
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (60 << 20),) * 2)
sys.exit(main(sys.argv[1:]))
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_running_out_of_memory_gets_one_line(run):
    lines = (f"{row},cat,aa,bb,cc,dd\n" for row in range(400_000))
    Path("labels.csv").write_text("row,label,a,b,c,d\n" + "".join(lines))
    command = [
        sys.executable,
        "-c",
        SHORT_OF_MEMORY,
        "certify",
        "pool.csv",
        "--labels",
        "labels.csv",
    ]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (1, "transbound: error: out of memory\n")
