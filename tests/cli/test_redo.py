"""`transbound check --pool`: a certificate is made again from its data."""

import json
import shutil
from pathlib import Path

import pytest

import transbound_tables as tt
from conftest import ROOT
from labelling import changed, load, only, save
from questions import (
    CASES,
    OLD,
    POOL,
    TRUTH,
    UNIFORM,
    N,
    in_python,
    shell_fixture,  # noqa: F401
)

CHECK = "check saved.json --pool pool.csv --labels labels.csv"
VALID = "Valid: these files give this certificate"


def keep(saved):
    Path("saved.json").write_text(json.dumps(saved))
    return saved


@pytest.mark.parametrize("case", CASES)
def test_a_report_passes_with_its_data_in_another_format(shell, case):
    shell(f"{shell.label(case)} --report r.html")
    save("pool.parquet", POOL)
    words = shell("check r.html --pool pool.parquet --labels labels.csv")
    assert words.startswith(f"{VALID}, the draw included. The file of the pool has other")
    assert "labels is the saved one, byte for byte. Still taken on trust:" in words


def test_without_data_it_says_how_to_check_that(shell):
    verdict = tt.check(keep(shell(f"{shell.label('late guess')} --json")))
    assert verdict.ignored == ()
    assert "`data` was not checked" in verdict.trusted
    assert "--pool and --labels. It lists as unverified: The column" in shell("check saved.json")
    assert "--labels needs --pool" in shell("check saved.json --labels labels.csv", 1)
    assert "after --labels" in shell("check saved.json --pool pool.csv", 1)


def test_what_differs_is_named(shell):
    keep(shell(f"{shell.label('error')} --group site --json"))
    rows = load("labels.csv")
    right = next(at for at, row in enumerate(rows) if row["label"] == row["prediction"] == "ox")
    save("labels.csv", changed(rows, right, label="dog"))
    assert "the labels differ; bound is" in shell(CHECK, 1)


def test_a_change_that_leaves_the_counts_alone_is_found(shell):
    command = shell.label("error")
    save("labels.csv", only(load("labels.csv"), "row", "label"))
    keep(shell(f"{command} --json"))
    save("pool.csv", changed(POOL, min(set(range(N)) - set(UNIFORM.rows)), prediction="yak"))
    assert "the column for 'prediction' differs" in shell(CHECK, 1)


def test_a_sound_certificate_of_other_labels_cannot_borrow_the_data(shell):
    data = shell(f"{shell.label('error')} --json")["data"]
    keep(tt.certify_classifier(OLD, UNIFORM, OLD[UNIFORM.rows]).to_dict() | {"data": data})
    assert shell("check saved.json").startswith("Valid")
    assert "errors is 0, but they give" in shell(CHECK, 1)


def test_the_options_that_were_trusted_are_shown(shell):
    keep(shell(f"{shell.label('error')} --label-map ox=cat --json"))
    assert "fixed in advance: --label-map ox=cat" in shell(CHECK)


@pytest.mark.parametrize(
    "options",
    [
        {"labels": "other.csv"},
        {"pool": "other.csv"},
        {"report": "r.html"},
        {"run": "x"},
        {"delta": "0.1"},
        {"side": "left"},
        {"column": "label=x"},
        {"missing": [1]},
        {"mean": 1},
        {"group": ["site"]},
    ],
)
def test_saved_options_are_data(shell, options):
    saved = shell(f"{shell.label('error')} --json")
    keep(saved | {"data": saved["data"] | {"options": options}})
    assert "never saves" in shell(CHECK, 1)


@pytest.mark.parametrize(
    "keys",
    [{"data": {}}, {"data": {"files": {"pool": {"name": 1, "sha256": None}}}}, {"unverified": [1]}],
)
def test_malformed_data_is_refused(keys):
    with pytest.raises(ValueError, match=r"data\.files|unverified"):
        tt.check(in_python("error").to_dict() | keys)


@pytest.mark.parametrize(
    ("case", "columns"),
    [
        ("error", ""),
        ("mean", ""),
        ("stamped guess", "--guess judge"),
        ("counts", "--strata site"),
        ("guided", "--guided sure"),
        ("detector", "--detector flag"),
        ("models", ""),
    ],
)
def test_a_certificate_from_python_needs_only_its_columns(shell, case, columns):
    *_, truth, sample, _ = CASES[case]
    keep(in_python(case).to_dict())
    rows = [{"row": row, "label": truth[row]} for row in sorted(sample.rows)]
    save("labels.csv", rows)
    assert shell(f"{CHECK} {columns}").startswith(f"{VALID}, the draw included")
    if columns:
        assert columns.split()[0] in shell(CHECK, 1)
    save("labels.csv", changed(rows, 0, row=min(set(range(N)) - set(sample.rows))))
    assert "not in the sample" in shell(f"{CHECK} {columns}", 1)


def test_strata_that_no_longer_give_the_digest_are_refused(shell):
    keep(in_python("counts").to_dict())
    rows = CASES["counts"][3].rows
    save("labels.csv", [{"row": row, "label": "yes"} for row in rows])
    save("pool.csv", changed(POOL, min(set(range(N)) - set(rows)), site="west"))
    assert "no longer gives the stratified sample" in shell(f"{CHECK} --strata site", 1)


@pytest.mark.parametrize(("saved", "labels"), [("sheet", "sample"), ("sheet_skipped", "skipped")])
def test_a_certificate_of_the_last_release(shell, saved, labels):
    shutil.copytree(ROOT / "tests" / "released" / "7d63396", "old")
    groups = json.loads(Path(f"old/{saved}.json").read_text())["groups"]
    command = f"check old/{saved}.json --pool old/pool.csv --labels old/{labels}.csv"
    assert shell(command + " --group region" * bool(groups)).startswith(VALID)


def test_classes_that_were_numbers_in_python(shell):
    code = {"cat": 10, "dog": 2, "ox": 3}.get
    predictions, labels = list(map(code, OLD)), list(map(code, TRUTH[UNIFORM.rows]))
    keep(tt.certify_classifier(predictions, UNIFORM, labels, per_class=True).to_dict())
    save("pool.csv", [{"prediction": x} for x in predictions])
    save("labels.csv", [{"row": r, "label": x} for r, x in zip(UNIFORM.rows, labels, strict=True)])
    assert shell(CHECK).startswith(VALID)


def test_what_no_file_can_redo_says_why(shell):
    rows = UNIFORM.rows
    keep(tt.certify_classifier(OLD, UNIFORM, TRUTH[rows], trained_on=rows[:9]).to_dict())
    assert "used to train" in shell(CHECK, 1)
    keep(tt.certify(0.2, kl=5, m=250, N=500).to_dict())
    assert "only a fixed model's" in shell(CHECK, 1)
