"""`transbound sample` and `transbound certify`, with a spreadsheet between them."""

import csv
import io
import json
import math
import os
import random
import re
from pathlib import Path

import pytest

import transbound_tables as tt
from transbound_tables._cli.program import main
from transbound_tables.sheets.pool import reading

N, M, SEED = 400, 60, 7
CLASSES = ["cat", "Café noir", "1", "2.5", "True", "=A1"]
_draw = random.Random(0)
POOL = [
    {
        "id": str(1000 + row),
        "file": f"img {row}.png",
        "date": f"2024-03-{row % 28 + 1:02}",
        "score": f"{_draw.random():.3f}",
        "site": _draw.choice(["north", "south"]),
        "prediction": _draw.choice(CLASSES),
    }
    for row in range(N)
]
PREDICTIONS = [row["prediction"] for row in POOL]
TRUTH = [_draw.choice(CLASSES) if _draw.random() < 0.2 else right for right in PREDICTIONS]
DRAWN = tt.draw_sample(N, M, seed=SEED).tolist()
UNDRAWN = min(set(range(N)) - set(DRAWN))
DIGESTS = "seed7-m60-N400-7a02d35536ec4fba-53200c-130978-d76a73"
CERTIFY = "certify pool.csv --labels labels.csv"


def save(path, rows, encoding="utf-8", **dialect):
    with open(path, "w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)


def load(path):
    return list(csv.DictReader(io.StringIO(Path(path).read_text("utf-8-sig"))))


def expected(rows=DRAWN, seed=SEED, **options):
    labels = [TRUTH[row] for row in rows]
    return tt.certify_classifier(PREDICTIONS, rows, labels, seed=seed, **options)


def only(rows, *names):
    return [{name: row[name] for name in names} for row in rows]


def changed(rows, at, **cells):
    return [row | cells if index == at else row for index, row in enumerate(rows)]


def with_column(rows, name, cells):
    return [row | {name: cell} for row, cell in zip(rows, cells, strict=True)]


def respelled(rows):
    """As a German spreadsheet would save them."""
    new = {"1": "1,0", "True": "WAHR", "'=A1": "=A1"}

    def spell(name, cell):
        if name == "date":
            return ".".join(reversed(cell.split("-")))
        if name in ("score", "prediction", "label"):
            return new.get(cell, cell.replace(".", ",").rstrip("0"))
        return f"{cell},00" if name in ("id", "row") else cell

    return [{name.title(): spell(name, cell) for name, cell in row.items()} for row in rows]


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    """The rows of the sample file, rightly labelled."""
    folder = tmp_path_factory.mktemp("sample")
    save(folder / "pool.csv", POOL)
    words = ["sample", folder / "pool.csv", "--m", M, "--seed", SEED, "--out", folder / "out.csv"]
    assert main(list(map(str, words))) == 0
    rows = load(folder / "out.csv")
    assert {row["label"] for row in rows} == {""}
    return [row | {"label": TRUTH[int(row["row"])]} for row in rows]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save("pool.csv", POOL)

    def run(command, status=0):
        capsys.readouterr()
        returned = main(command.split())
        out, err = capsys.readouterr()
        assert returned == status, err
        assert not status or (out, err.count("\n")) == ("", 1)
        return out, err

    return run


@pytest.fixture
def certify(run):
    """Gives the certificate as JSON, and the notes."""

    def certify(labels, options="", **saving):
        save("labels.csv", labels, **saving)
        out, err = run(f"{CERTIFY} --json {options}")
        return json.loads(out), err

    return certify


@pytest.fixture
def refusal(run):
    def refusal(labels, options=""):
        save("labels.csv", labels)
        return run(f"{CERTIFY} {options}", status=1)[1]

    return refusal


def test_the_sample_is_the_librarys_with_the_pools_cells_as_text(sample):
    assert [int(row["row"]) for row in sample] == DRAWN
    assert [int(row["draw_order"]) for row in sample] == list(range(1, M + 1))
    for row in sample:
        original = POOL[int(row["row"])]
        defused = original | {"prediction": original["prediction"].replace("=", "'=")}
        assert only([row], *original) == [defused]


def test_the_stamp_never_changes(sample):
    assert {row["sample_check"] for row in sample} == {f"v2-{DIGESTS}-r34d3f17cd59ed349cbcc1140"}


def test_the_bound_is_the_exact_one_and_passes_the_check(run, certify, sample):
    found, err = certify(sample)
    errors = sum(PREDICTIONS[row] != TRUTH[row] for row in DRAWN)

    def ways(K):
        return sum(math.comb(K, x) * math.comb(N - K, M - x) for x in range(errors + 1))

    K = max(K for K in range(N + 1) if 20 * ways(K) > math.comb(N, M))
    assert K / N <= found["bound"] < K / N + 1e-12
    assert (found["seed"], found["errors"], found["unverified"], err) == (SEED, errors, [], "")
    Path("saved.json").write_text(json.dumps(found))
    assert run("check saved.json")[0].startswith("Valid")
    assert run(CERTIFY)[0] == f"{expected()}\n"


@pytest.mark.parametrize(
    ("options", "keywords"),
    [
        ("--group Site --delta 0.1", {"groups": [row["site"] for row in POOL], "delta": 0.1}),
        ("--group prediction --anytime", {"groups": PREDICTIONS, "anytime": True}),
        ("--per-class --side both --seed 7", {"per_class": True, "side": "both"}),
        ("--side lower --on unlabeled", {"side": "lower", "on": "unlabeled"}),
    ],
)
def test_options_mean_what_they_do_in_python(certify, sample, options, keywords):
    assert certify(sample, options)[0] == expected(**keywords).to_dict() | {"unverified": []}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_both_files_may_pass_through_a_spreadsheet(certify, sample, encoding):
    save("pool.csv", respelled([{"new": "x"} | row for row in POOL]), encoding, delimiter=";")
    resorted = sorted(sample, key=lambda row: row["label"])
    labels = respelled([{"who": "me"} | row for row in resorted])
    found, _ = certify(labels, encoding=encoding, delimiter="\t")
    assert (found["bound"], found["unverified"]) == (expected().bound, [])


def test_labels_may_be_typed_another_way_with_a_note(certify, sample):
    typed = {"cat": "Cat ", "Café noir": "cafe\u0301\xa0 noir", "1": "1.0", "2.5": "'2,50"}
    typed |= {"True": "TRUE", "=A1": "'=A1"}
    found, err = certify([row | {"label": typed[row["label"]]} for row in sample])
    assert (found["errors"], found["never_predicted"]) == (expected().errors, [])
    assert "read the label " in err


def test_a_label_that_is_never_predicted_is_an_error_with_a_note(certify, sample):
    at = next(at for at, row in enumerate(sample) if row["label"] == row["prediction"] == "cat")
    found, err = certify(changed(sample, at, label="catt"))
    assert (found["errors"], found["never_predicted"]) == (expected().errors + 1, ["catt"])
    assert "errors of the model: 'catt' (a slip for 'cat'?)" in err


@pytest.mark.parametrize(
    ("classes", "label", "message"),
    [
        (["1", "1.0"], "1", "row 1: the pool predicts both '1' and '1.0'"),
        (["True", "TRUE"], "True", "predicts both 'True' and 'TRUE'"),
        (["Cat", "cat"], "cat", "--match-case"),
        (["a", " "], "a", "row 1: the prediction is empty"),
        (["True", "False"], "1", "the pool says 'True'"),
        (["0", "1"], "FALSE", "the pool says '0'"),
        (["1-2", "3-4"], "2-Jan", "looks like a date"),
        (["1", "1000"], "1,000", "may mean the class '1000'"),
        (["123456789012", "5"], "1.23457E+11", "looks rounded"),
        (["=A", "b"], "#NAME?", "a spreadsheet's error"),
        (["кот", "b"], "???", "looks garbled"),
        (["café", "b"], "cafÃ©", "looks garbled"),
        *((["a", "b"], gap, "stands for none") for gap in ("NA", "-", "??", "NULL", "Not sure")),
        (["a", "b"], "yes", "no label ('yes') is a class that the pool predicts ('a', 'b')"),
    ],
)
def test_spellings_that_could_be_miscounted_are_refused(run, classes, label, message):
    rows = [{"id": "x", "prediction": name, "label": ""} for name in classes]
    save("own.csv", changed(rows, 0, label=label))
    assert message in run("certify own.csv", status=1)[1]


def test_a_class_may_be_spelled_like_a_gap(run):
    save("own.csv", [{"prediction": name, "label": "-"} for name in "+--"])
    assert json.loads(run("certify own.csv --json")[0])["errors"] == 1


@pytest.mark.parametrize("start", [0, 20])
def test_labels_that_slid_by_a_cell_get_a_note(certify, sample, start):
    labels = [row["label"] for row in sample]
    slid = {
        "above": [*labels[: start + 1], *labels[start:-1]],
        "below": [*labels[:start], *labels[start + 1 :], "cat"],
    }
    for way, column in slid.items():
        err = certify(with_column(sample, "label", column))[1]
        line = re.search(rf"line (\d+), row \d+: from about here on.* prediction {way} it", err)[1]
        assert abs(int(line) - 2 - start) <= 4


def test_labels_sorted_on_their_own_after_the_rows_get_a_note(certify, sample):
    for key in ("row", "label", "prediction", "site"):
        rows = sorted(sample, key=lambda row: row[key])
        assert certify(rows)[1] == ""
    err = certify(with_column(rows, "label", sorted(row["label"] for row in rows)))[1]
    assert "about as often as shuffled ones would" in err


def test_case_can_tell_classes_apart(run):
    Path("own.csv").write_text("prediction,label\na,a\nA,a\nA,A\nb,B\nNA,NA\na\n")
    found = json.loads(run("certify own.csv --match-case --json")[0])
    assert (found["N"], found["m"], found["errors"]) == (6, 5, 2)


@pytest.mark.parametrize(
    ("other", "groups", "noted"),
    [("North", 3, True), ("1.0", 3, True), (" north ", 2, False), ("west", 3, False)],
)
def test_groups_that_are_spelled_alike_get_a_note(run, other, groups, noted):
    Path("own.csv").write_text(f"site,prediction,label\nnorth,a,a\n1,a,\n{other},a,a\n")
    out, err = run("certify own.csv --group site --json")
    assert len(json.loads(out)["groups"]) == groups
    assert (f"and {other!r} count as two groups" in err) == noted


def test_each_file_may_have_its_own_encoding(run):
    Path("pool.csv").write_bytes("prediction\nкот\nпёс\n".encode("koi8-r"))
    Path("labels.csv").write_bytes("row,label\n0,кот\n".encode("cp1251"))
    assert "looks garbled" in run(CERTIFY, status=1)[1]
    out, _ = run(f"{CERTIFY} --encoding koi8-r --labels-encoding cp1251 --json")
    assert json.loads(out)["errors"] == 0


def _other(row):
    return next(name for name in CLASSES if name != PREDICTIONS[row])


CHANGED_POOLS = {
    "a row more": ([*POOL, POOL[0]], "it had 400 rows, and has 401"),
    "a row less": (POOL[:-1], "it had 400 rows, and has 399"),
    "an undrawn prediction": (
        changed(POOL, UNDRAWN, prediction=_other(UNDRAWN)),
        "some prediction",
    ),
    "an undrawn id": (changed(POOL, UNDRAWN, id="9999"), "another column differs"),
    "an undrawn group": (changed(POOL, UNDRAWN, site="west"), "differs, probably 'site'"),
    "a drawn prediction": (
        changed(POOL, DRAWN[3], prediction=_other(DRAWN[3])),
        f"line 5, row {DRAWN[3]}: its 'prediction'",
    ),
    "a drawn file": (changed(POOL, DRAWN[3], file="new.png"), f"row {DRAWN[3]}: its 'file'"),
    "sorted": (POOL[::-1], "the pool has changed"),
}


@pytest.mark.parametrize("change", CHANGED_POOLS)
def test_a_changed_pool_is_refused(refusal, sample, change):
    pool, message = CHANGED_POOLS[change]
    save("pool.csv", pool)
    err = refusal(sample)
    assert message in err
    assert "the pool has changed" in err


ONE_ROW_CHANGED = {
    "prediction": (lambda row: changed(POOL, row, prediction=_other(row)), "edited"),
    "new class": (lambda row: changed(POOL, row, prediction="ox"), "edited"),
    "two cells": (lambda row: changed(POOL, row, id="9999", site="west"), "edited"),
    "removed": (lambda row: POOL[:row] + POOL[row + 1 :], "removed"),
    "added": (lambda row: [*POOL[:row], POOL[5] | {"id": "9999"}, *POOL[row:]], "added"),
}


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("row", [UNDRAWN, DRAWN[0], N - 1])
@pytest.mark.parametrize("change", ONE_ROW_CHANGED)
def test_the_one_changed_row_of_a_pool_is_named(refusal, sample, change, row, saved_again):
    changing, verb = ONE_ROW_CHANGED[change]
    pool = changing(row)
    if saved_again:
        pool = [dict(reversed(own.items())) | {"remark": "new"} for own in respelled(pool)]
    save("pool.csv", pool)
    assert f"; row {row} (counting from 0) was {verb}" in refusal(sample)


def test_a_row_is_named_that_first_fills_a_column(run, refusal):
    pool = [{"remark": ""} | row for row in POOL]
    save("pool.csv", pool)
    run(f"sample pool.csv --m {M} --seed {SEED} --out new.csv")
    save("pool.csv", changed(pool, UNDRAWN, remark="moved", site="west"))
    labels = with_column(load("new.csv"), "label", [TRUTH[row] for row in DRAWN])
    assert f"; row {UNDRAWN} (counting from 0) was edited" in refusal(labels)


def test_of_two_changed_rows_neither_is_blamed_alone(refusal, sample):
    save("pool.csv", changed(changed(POOL, UNDRAWN, site="west"), N - 1, site="west"))
    assert "counting from 0" not in refusal(sample)


def test_renaming_a_class_changes_the_pool(refusal, sample):
    save("pool.csv", with_column(POOL, "prediction", [p.replace("cat", "ox") for p in PREDICTIONS]))
    assert "the pool has changed" in refusal(only(sample, "row", "sample_check", "label"))


@pytest.mark.parametrize(
    "name", ["row", "draw_order", "id", "file", "score", "prediction", "label"]
)
def test_a_column_sorted_on_its_own_is_refused(refusal, sample, name):
    err = refusal(with_column(sample, name, sorted(row[name] for row in sample)))
    assert "sort whole rows only" in err.lower()


def test_a_labellers_edit_of_another_column_is_no_fault(certify, sample):
    labels = changed(changed(sample, 0, file="blurred!"), 1, site="west")
    found, err = certify(labels)
    assert found["bound"] == expected().bound
    assert "'file' is not the pool's in 1 row(s), first on line 2" in err


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"row": DRAWN[0]}, f"row {DRAWN[0]} is also on line 2"),
        ({"row": N}, "line 7, row 400: not in the pool"),
        ({"row": UNDRAWN}, f"row {UNDRAWN}: this row is not in the sample that seed 7 draws"),
        ({"row": "-1"}, "line 7, column 1 (row): row must be a whole number"),
        ({"row": "2.5"}, "row must be a whole number"),
        ({"row": "1,000"}, "'1,000' is ambiguous"),
        ({"sample_check": "v1"}, "not what `transbound sample` wrote"),
        ({"sample_check": f"v2-{DIGESTS}-r" + "0" * 24}, "from another sample"),
    ],
)
def test_a_row_that_does_not_belong_is_named(refusal, sample, cells, message):
    assert message in refusal(changed(only(sample, "row", "sample_check", "label"), 5, **cells))


@pytest.mark.parametrize(
    ("how", "at"),
    [
        ("deleted", 0),
        ("deleted", M - 1),
        ("", 20),
        ("", M - 1),
        ("?", 0),
        ("skip", 3),
        ("\u2013", 3),
    ],
)
def test_a_skipped_row_is_refused_or_counted_as_an_error(certify, refusal, sample, how, at):
    labels = sample[:at] + sample[at + 1 :] if how == "deleted" else changed(sample, at, label=how)
    assert f"row {DRAWN[at]}" in refusal(labels)
    found, _ = certify(labels, "--skipped-as-errors")
    errors = sum(PREDICTIONS[row] != TRUTH[row] or row == DRAWN[at] for row in DRAWN)
    assert (found["m"], found["skipped"]) == (M, 1)
    assert found["bound"] == tt.error_bound(errors, m=M, N=N)


@pytest.mark.parametrize("option", ["--side lower", "--side both", "--per-class", "--on unlabeled"])
def test_skipped_rows_bound_only_the_error_from_above(refusal, sample, option):
    assert "may be right" in refusal(sample, f"--skipped-as-errors {option}")


def test_at_any_time_a_tail_is_normal_and_a_hole_is_not(certify, refusal, sample):
    labels = sample[:30] + [row | {"label": ""} for row in sample[30:50]]
    labels.sort(key=lambda row: int(row["row"]))
    assert "give --anytime" in refusal(labels)
    found, err = certify(labels, "--anytime")
    assert found["bound"] == expected(DRAWN[:30], anytime=True).bound
    assert "left out the last 30" in err
    holed = [row for row in labels if row["draw_order"] != "29"]
    assert f"row {DRAWN[28]} is missing" in refusal(holed, "--anytime")
    found, _ = certify(holed, "--anytime --skipped-as-errors")
    assert (found["m"], found["skipped"]) == (30, 1)


def test_a_sample_that_grew_needs_the_anytime_bound(run, certify, refusal, sample):
    run(f"sample pool.csv --m 70 --seed {SEED} --out more.csv")
    more = [row | {"label": TRUTH[int(row["row"])]} for row in load("more.csv")[M:]]
    assert "grew from 60 to 70" in refusal(sample + more)
    assert certify(sample + more, "--anytime")[0]["m"] == 70


def test_a_file_made_by_hand_states_what_it_cannot_show(run, certify, refusal, sample):
    labels = only(sample, "row", "label")
    found, _ = certify(labels)
    assert (found["bound"], found["seed"], len(found["unverified"])) == (expected().bound, None, 3)
    assert "- No row that was drawn was deleted." in run(CERTIFY)[0]
    assert certify(labels[::-1], "--seed 7")[0]["seed"] == SEED
    assert "seed 8 draws" in refusal(labels, "--seed 8")
    assert f"row {DRAWN[0]} is missing" in refusal(labels[1:], "--seed 7")
    assert "has no label" in refusal(changed(labels, 3, label=""), "--anytime")
    assert "draw_order 1," in refusal(only(sample, "row", "draw_order", "label")[1:])
    assert "says seed 7, but --seed says 8" in refusal(sample, "--seed 8")


def test_rows_that_are_numbered_another_way_are_refused(refusal):
    labels = [{"row": row + 1, "label": TRUTH[row]} for row in range(0, 300, 3)]
    assert "seem to count from 1" in refusal(labels)
    save("pool.csv", with_column(POOL, "Row", range(N, 0, -1)))
    assert "the pool's own column 'row' says '399'" in refusal(labels)


def test_one_file_with_blanks(run):
    def save_own(rows):
        save("own.csv", with_column(POOL, "y", [TRUTH[r] * (r in rows) for r in range(N)]))

    command = "certify own.csv --column label=y --json"
    save_own(DRAWN)
    assert json.loads(run(command)[0])["bound"] == expected().bound
    assert json.loads(run(f"{command} --seed 7")[0])["seed"] == SEED
    save_own(DRAWN[1:])
    assert f"row {DRAWN[0]} is missing" in run(f"{command} --seed 7 --anytime", status=1)[1]
    assert json.loads(run(f"{command} --seed 7 --skipped-as-errors")[0])["skipped"] == 1


def test_the_pools_own_labels_are_neither_shown_nor_lost(run):
    save("pool.csv", with_column(with_column(POOL, "row", range(N)), "Label", ["secret"] * N))
    before = Path("pool.csv").read_bytes()
    out, err = run("sample pool.csv --m 5 --out out.csv")
    assert b"secret" not in Path("out.csv").read_bytes()
    assert Path("pool.csv").read_bytes() == before
    assert "'Label' stays in the pool" in err
    seed = int(out.split("seed ")[1].split(".")[0])
    rows = [int(row["input_row"]) for row in load("out.csv")]
    assert rows == tt.draw_sample(N, 5, seed=seed).tolist()


def test_true_labels_under_another_title_can_be_kept_out(run):
    save("pool.csv", with_column(POOL, "y_true", TRUTH))
    assert "--column 'label=y_true'" in run("sample pool.csv --m 9 --out shown.csv")[1]
    run("sample pool.csv --m 9 --out kept.csv --column label=y_true")
    rows = load("kept.csv")
    assert {row["y_true"] for row in rows} == {""}
    save("labels.csv", [row | {"y_true": row["prediction"]} for row in rows])
    assert json.loads(run(f"{CERTIFY} --column label=y_true --json")[0])["errors"] == 0


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("sample pool.csv --m 5 --out labels.csv", "labels.csv exists"),
        ("sample pool.csv --m 401 --out new.csv", "has only 400 rows"),
        ("sample pool.csv --m 0 --out new.csv", "m must be a whole number from 1"),
        ("sample pool.csv --m 1e6 --out new.csv", "at most 500,000 rows"),
        ("sample pool.csv --m 5 --out new.csv --column label=y", "no column 'y'"),
        ("sample labels.csv --m 5 --out new.csv", "a sample, not a pool"),
        ("certify labels.csv", "a sample, not a pool"),
        ("certify pool.csv", "give --labels FILE"),
        ("certify pool.csv --labels pool.csv", "no column for row, label"),
        (f"{CERTIFY} --group town", "no column 'town' among 'id'"),
    ],
)
def test_a_wrong_command_changes_no_file(run, sample, command, message):
    save("labels.csv", sample)
    before = {name: Path(name).read_bytes() for name in os.listdir()}
    assert message in run(command, status=1)[1]
    assert {name: Path(name).read_bytes() for name in os.listdir()} == before


def test_the_size_of_a_block_changes_nothing(certify, sample, monkeypatch):
    monkeypatch.setattr("transbound_tables.sheets.csv.rows._BATCH_BYTES", 3000)
    assert certify(sample)[0]["bound"] == expected().bound


def test_a_column_of_scores_is_refused_at_the_limit(run, monkeypatch):
    monkeypatch.setattr(reading, "MOST_SPELLINGS", 100)
    command = "sample pool.csv --m 5 --out new.csv --column prediction=score"
    assert "more than 100 different values" in run(command, status=1)[1]


def test_what_is_no_row_of_the_pool_gets_a_note(run):
    text = 'Prediction,,\ntext,prediction,label\n"a, b,\nc",x,x\n,,\nd,y\nTotal,2\n'
    Path("own.csv").write_text(text)
    out, err = run("certify own.csv --json")
    assert json.loads(out)["N"] == 3
    for note in ("above the header on line 2", "first line 5", "line 7 looks like a summary"):
        assert note in err
