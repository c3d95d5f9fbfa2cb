"""`sample`, `certify` and `plan` give what Python does, for every question and design."""

import os
from pathlib import Path

import numpy as np
import pytest

import transbound_tables as tt
from labelling import changed, load, only, save, with_column
from questions import (
    CASES,
    FLAG,
    GOOD,
    GRADE,
    JUDGE,
    POOL,
    SEED,
    SITE,
    SURE,
    UNIFORM,
    M,
    N,
    bare,
    in_python,
    shell_fixture,  # noqa: F401
)
from transbound_tables.sheets import pool as pools

SAMPLE = f"sample pool.csv --seed {SEED} --out sheet.csv"


@pytest.mark.parametrize("case", CASES)
def test_the_shell_gives_what_python_does(shell, case):
    assert bare(shell(f"{shell.label(case)} --json")) == in_python(case).to_dict()


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["jsonl", "parquet", "xlsx"])
@pytest.mark.parametrize("case", ["stamped guess", "rate", "guided", "detector", "models"])
def test_every_format_gives_the_same_certificate_and_digests(shell, case, ending):
    save(f"pool.{ending}", POOL)
    first = shell(f"{shell.label(case)} --json")
    second = shell(f"{shell.label(case, f'pool.{ending}', f'labels.{ending}')} --json")
    assert (bare(first), first["data"]["digests"]) == (bare(second), second["data"]["digests"])


@pytest.mark.parametrize(
    ("case", "spell", "options"),
    [
        ("mean", lambda grade: f" {grade:g}".replace(".", ","), ""),
        ("mean", lambda grade: {5: "Top"}.get(grade, grade), "--label-map top=5"),
        ("rate", lambda good: ["No", "YES "][good], ""),
        ("rate", lambda good: ["FALSCH", "1,0"][good], ""),
        ("rate", lambda good: ["fail", "Pass"][good], ""),
        ("rate", lambda good: ["pass", "fail"][good], "--label-map fail=yes pass=no"),
        ("detector", lambda good: ["pass", "fail"][good], "--label-map fail=1 pass=0"),
    ],
)
def test_values_as_people_type_them(shell, case, spell, options):
    found = shell(f"{shell.label(case, spell=spell)} {options} --json")
    assert bare(found) == in_python(case).to_dict()


@pytest.mark.parametrize(
    ("case", "label", "message"),
    [
        ("mean", "5,5", "must be a number from 1 to 5; got '5,5'"),
        ("mean", "2024-05-04", "must be a number"),
        ("mean", "inf", "must be a number"),
        ("mean", "", "--skipped-as-worst"),
        ("rate", "NA", "--skipped-as-worst"),
        ("rate", "2", "must be true or false"),
        ("rate", "1,000", "must be true or false"),
        ("detector", "fail", "--label-map"),
    ],
)
def test_a_label_that_is_no_value_is_refused_with_its_row(shell, case, label, message):
    command = shell.label(case)
    save("labels.csv", rows := changed(load("labels.csv"), 4, label=label))
    refusal = shell(command, 1)
    assert message in refusal
    assert f"row {rows[4]['row']} " in refusal


def test_a_skipped_grade_counts_at_the_worst(shell):
    command = shell.label("mean")
    save("labels.csv", load("labels.csv")[:-1])
    values = [*GRADE[UNIFORM.rows[:-1]], np.nan]
    found = tt.certify_mean(UNIFORM, values, between=(1, 5), skipped_as_worst=True)
    assert bare(shell(f"{command} --skipped-as-worst --json")) == found.to_dict()


@pytest.mark.parametrize(
    ("cells", "options", "mean"),
    [
        (["1,250", "-0,5"], "", 0.375),
        (["1,250", "3"], "--decimal comma", 2.125),
        (["1,250", "4"], "--decimal point", 627),
        (["1,250", "3"], "", None),
        (["1.250", "3"], "", None),
        (["1.250", "0,5"], "", None),
    ],
)
def test_thousands_are_never_guessed(shell, cells, options, mean):
    save("own.csv", [{"id": 1, "label": cell} for cell in cells], delimiter=";")
    command = f"certify own.csv --mean --between -1 2000 {options}"
    if mean is None:
        assert "is ambiguous: give --decimal" in shell(command, 1)
    else:
        assert shell(f"{command} --json")["estimate"] == pytest.approx(mean)


def test_scores_may_have_decimal_commas_and_any_number_of_values(shell, monkeypatch):
    command = shell.label("stamped guess")
    commas = [f"{score}".replace(".", ",") for score in JUDGE]
    save("pool.csv", with_column(POOL, "judge", commas), delimiter=";")
    monkeypatch.setattr(pools, "MOST_VALUES", 10)
    assert bare(shell(f"{command} --json")) == in_python("stamped guess").to_dict()


@pytest.mark.parametrize("cell", ["", "nan", "1e999", "1_0", "high"])
def test_a_score_that_is_no_number_is_named(shell, cell):
    save("pool.csv", changed(POOL, 7, judge=cell))
    assert "line 9, column 4 (judge)" in shell(f"{SAMPLE} --m 5 --guess judge", 1)


@pytest.mark.parametrize(
    ("case", "cells"),
    [
        ("stamped guess", {"judge": 9.5}),
        ("counts", {"site": "west"}),
        ("guided", {"sure": 0.1}),
        ("detector", {"flag": None}),
        ("models", {"new": "yak"}),
    ],
)
def test_a_change_in_an_undrawn_row_of_what_steered_is_refused(shell, case, cells):
    command, row = shell.label(case), min(set(range(N)) - set(CASES[case][3].rows))
    cells = {title: not FLAG[row] if cell is None else cell for title, cell in cells.items()}
    save("pool.csv", changed(POOL, row, **cells))
    assert f"its column {next(iter(cells))!r} differs" in shell(command, 1)


def test_a_guess_came_first_only_if_every_stamp_binds_it(shell):
    shell(f"{SAMPLE} --m 20 --anytime")
    command = shell.label("stamped guess")
    rows = load("labels.csv")
    early = load("sheet.csv")[0]["sample_check"]
    save("labels.csv", [row | {"sample_check": early} for row in rows[:20]] + rows[20:])
    found = shell(f"{command} --json")
    assert not found["evidence"]["guess_came_first"]
    assert "'judge' is as it was" in found["unverified"][0]
    assert shell(f"{command} --guess-came-first --json")["evidence"]["guess_came_first"]


def test_one_sheet_answers_several_questions_and_hides_the_guesses(shell):
    save("pool.csv", with_column(POOL, "good", GOOD.tolist()))
    shell(f"{SAMPLE} --m {M} --ask grade good --guess judge flag")
    rows = load("sheet.csv")
    assert list(rows[0])[3:] == ["text", "prediction", "new", "sure", "site", "grade", "good"]
    drawn = UNIFORM.rows
    save("sheet.csv", with_column(with_column(rows, "grade", GRADE[drawn]), "good", GOOD[drawn]))
    command = "certify pool.csv --labels sheet.csv --json --column"
    found = shell(f"{command} label=grade --mean --between 1 5")
    assert (bare(found), "used no guess" in shell.notes) == (in_python("mean").to_dict(), True)
    found = shell(f"{command} label=good --rate --guess flag --delta 0.1")
    assert bare(found) == in_python("rate").to_dict()


def test_blind_hides_what_steered(shell):
    shell(f"{SAMPLE} --m 5 --models prediction new --blind")
    assert not {"prediction", "new"} & set(load("sheet.csv")[0])


def test_the_stamp_keeps_what_is_missing_for_models(shell):
    save("pool.csv", [row | {"new": "?"} if at % 9 == 0 else row for at, row in enumerate(POOL)])
    shell(f"{SAMPLE} --m 30 --models prediction new --missing ? --missing-as-errors")
    save("sheet.csv", with_column(load("sheet.csv"), "label", ["dog"] * 30))
    saved = shell("certify pool.csv --labels sheet.csv --json")["data"]["options"]
    assert saved == {"models": ["prediction", "new"], "missing": ["?"], "missing_as_errors": True}


def test_strata_drawn_elsewhere(shell):
    rows = np.sort(CASES["counts"][3].rows)
    save("labels.csv", [{"row": row, "label": GOOD[row]} for row in rows])
    command = "certify pool.csv --labels labels.csv --rate --strata site"
    found = tt.certify_rate(tt.Sample.given(rows, N, strata=SITE), GOOD[rows])
    assert bare(shell(f"{command} --json")) == found.to_dict()
    assert "--seed checks a uniform sample" in shell(f"{command} --seed {SEED}", 1)


@pytest.mark.parametrize(
    ("case", "options", "message"),
    [
        ("error", "--between 1 5", "it is for --mean"),
        ("error", "--guess judge", "it is for --mean or --rate"),
        ("error", "--mean", "needs the ends"),
        ("error", "--strata site", "did not steer"),
        ("error", "--guided sure", "did not steer"),
        ("error", "--shuffled", "drawn by a seed"),
        ("mean", "--rate", "--rate cannot go with --mean"),
        ("mean", "--group site", "cannot go with --mean"),
        ("mean", "--guess-came-first", "needs --guess"),
        ("mean", "--target 3", "needs a direction"),
        ("counts", "--strata new", "did not steer"),
        ("counts", "--guess judge", "cannot be answered"),
        ("guided", "--group site", "need a uniform sample"),
        ("detector", "--side lower", "cannot go with --detector"),
        ("detector", "--target recal=0.5", "must name some of"),
        ("models", "--target high", "takes a number"),
    ],
)
def test_an_option_that_does_not_fit_is_refused(shell, case, options, message):
    assert message in shell(f"{shell.label(case)} {options}", 1)


def test_a_sample_that_may_stop_answers_no_question_of_a_fixed_size(shell):
    shell.label("stamped guess", spell=lambda grade: grade > 2)
    assert "fixed size" in shell("certify pool.csv --labels labels.csv --detector flag", 1)


def test_the_pools_own_labels_are_no_guess(shell):
    command = shell.label("mean")
    save("pool.csv", with_column(POOL, "label", GRADE))
    assert "cannot be the labels" in shell(f"{command} --guess label", 1)
    assert "cannot be one of labels" in shell(f"{SAMPLE} --m 5 --guess label", 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--counts north=5", "needs --strata"),
        ("--counts north=5 --strata site", "'south' has none"),
        ("--counts north=5 south=x --strata site", "whole numbers"),
        ("--m 5 --strata site --anytime", "needs a uniform sample"),
        ("--m 5 --guided sure --guess judge", "needs a uniform sample"),
        ("--m 5 --guided judge", "not logits"),
        ("--m 5 --detector site", "must say true or false"),
        ("--m 5 --missing ?", "needs --models"),
        ("--m 5 --models new new", "once"),
        ("--m 5 --ask a A", "titles that differ"),
        ("--m 5 --ask Row", "titles that differ"),
    ],
)
def test_a_sample_that_cannot_be_drawn_leaves_no_sheet(shell, options, message):
    assert message in shell(f"{SAMPLE} {options}", 1)
    assert os.listdir() == ["pool.csv"]


@pytest.mark.parametrize(
    ("case", "shown", "not_shown"),
    [
        ("error", "0.6", "0.1"),
        ("stamped guess", "2", "4"),
        ("models", "0.01", "0.5"),
        ("detector", "recall=0.5 precision=0.5", "recall=0.5 missed=0"),
    ],
)
def test_a_target_sets_the_exit_status(shell, case, shown, not_shown):
    command = shell.label(case)
    assert "Shown: the" in shell(f"{command} --target {shown}")
    assert "Not shown: that" in shell(f"{command} --target {not_shown}", 3)
    found = shell(f"{command} --target {not_shown} --json --report r.html", 3)
    assert (found["target"]["shown"], "Not shown" in shell.notes) == (False, True)
    assert "Not shown" in Path("r.html").read_text("utf-8")


def test_a_report_states_what_is_unverified_and_names_no_folder(shell, tmp_path):
    shell.label("error")
    save("labels.csv", only(load("labels.csv"), "row", "label"))
    os.chmod("labels.csv", 0o600)
    shell(f"certify {tmp_path}/pool.csv --labels {tmp_path}/labels.csv --report {tmp_path}/r.html")
    page = Path("r.html").read_text("utf-8")
    assert "<li>No row that was drawn was deleted.</li>" in page
    assert "transbound check r.html --pool pool.csv --labels labels.csv" in page
    assert tmp_path.name not in page
    assert not os.stat("r.html").st_mode & 0o077


def test_a_report_never_replaces_an_input(shell):
    command, before = shell.label("error"), Path("pool.csv").read_bytes()
    os.symlink("pool.csv", "link.html")
    assert "would write over" in shell(f"{command} --report link.html", 1)
    assert "must end in .html" in shell(f"{command} --report pool.csv", 1)
    assert "cannot write" in shell(f"{command} --report nowhere/r.html", 1)
    assert Path("pool.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("options", "plan"),
    [
        (
            "--mean --between -1 2 --half-width 0.1 --sd 1 --correlation 0.5 --N 5e4",
            lambda: tt.plan_mean(0.1, N=50_000, between=(-1, 2), sd=1, correlation=0.5),
        ),
        ("--rate --half-width 0.05 --N 900", lambda: tt.plan_rate(0.05, N=900)),
        (
            "--gain 0.02 --disagreement 0.07 --N 5e4 --delta 0.1 --power 0.9",
            lambda: tt.plan_comparison(0.02, N=50_000, disagreement=0.07, delta=0.1, power=0.9),
        ),
        (
            "--strata 100 300 --rates 0.1 --target 0.3",
            lambda: tt.plan_strata(0.3, N=[100, 300], rates=0.1, side="upper"),
        ),
        (
            "--flagged 100 --precision 0.8 --recall 0.9 --target 0.6 --N 900",
            lambda: tt.plan_detector(0.6, N=900, flagged=100, precision=0.8, recall=0.9),
        ),
        (
            "--guided sure --pool pool.csv --error-rate 0.2 --target 0.3",
            lambda: tt.plan_guided(0.3, confidence=SURE, error_rate=0.2),
        ),
    ],
)
def test_plans_are_those_of_python(shell, options, plan):
    found, expected = shell(f"plan {options} --json"), plan()
    assert (found["m"], found["statement"]) == (expected.labels, expected.statement)


def test_a_plan_refuses_what_it_would_ignore_and_says_when_none_will_do(shell):
    assert "--sd cannot go with --rate" in shell("plan --rate --half-width 0.1 --N 90 --sd 1", 1)
    assert "needs --half-width and --between" in shell("plan --mean --N 90", 1)
    hopeless = "plan --flagged 9 --precision 0.8 --recall 0.5 --target 0.6 --N 900"
    assert "No number of labels" in shell(hopeless, 3)


def test_a_sheet_that_lost_its_stamp_is_not_taken_for_uniform(shell):
    command, labels = shell.label("counts"), load("labels.csv")
    save("labels.csv", only(labels, "row", "draw_order", "label"))
    assert "not its sample_check" in shell(command, status=1)
    assert shell(f"{command} --strata site --json")["design"]["name"] == "stratified"
    cells = {int(row["row"]): row for row in labels}
    merged = POOL
    for title in ("draw_order", "label"):
        merged = with_column(merged, title, [cells.get(x, {}).get(title, "") for x in range(N)])
    save("merged.csv", merged)
    assert "not its sample_check" in shell("certify merged.csv --rate", status=1)


def test_another_model_than_the_sheets_is_certified_only_by_name(shell):
    shell(f"{SAMPLE} --m {M} --column prediction=new")
    save("sheet.csv", [row | {"label": row["new"]} for row in load("sheet.csv")])
    command = "certify pool.csv --labels sheet.csv --json"
    assert "drawn for the predictions in 'new'" in shell(command, status=1)
    assert shell(f"{command} --column prediction=new")["errors"] == 0
    assert shell(f"{command} --column prediction=prediction")["errors"] > 0


@pytest.mark.parametrize("option", ["--labels", "--group", "--guess"])
def test_a_second_file_or_column_does_not_replace_the_first(shell, capsys, option):
    with pytest.raises(SystemExit, match="2"):
        shell(f"certify pool.csv {option} a {option} b")
    assert f"{option} takes one" in capsys.readouterr().err


def test_an_edited_report_cannot_pass_as_another_releases(shell):
    shell(f"{shell.label('strata')} --target 0 --report r.html", status=3)
    page = Path("r.html").read_text("utf-8").replace(f"tables {tt.__version__}", "tables 2.9.1")
    Path("r.html").write_text(page, "utf-8")
    assert shell("check r.html").startswith("Valid")
    Path("r.html").write_text(page.replace("Not shown: that", "Shown:"), "utf-8")
    assert "it has been edited" in shell("check r.html", status=1)


@pytest.mark.parametrize(("case", "option"), [("strata", "errors"), ("rate", "worst")])
def test_rows_that_a_sheet_lacks_are_told_from_empty_labels(shell, case, option):
    command = shell.label(case)
    save("labels.csv", load("labels.csv")[3:])
    assert "labels.csv lacks 3 of the rows drawn" in shell(command, status=1)
    assert f"--skipped-as-{option}" in shell.notes
    shell(f"{command} --skipped-as-{option}")
