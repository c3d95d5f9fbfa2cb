"""`transbound certify`: the labels come back, and must belong to this pool and these rows."""

import json
import math
import shutil
from pathlib import Path

import pytest

import transbound_tables as tt
from conftest import ROOT
from labelling import (
    CLASSES,
    DRAWN,
    ERRORS,
    FORMATS,
    POOL,
    PREDICTIONS,
    SEED,
    TRUTH,
    UNDRAWN,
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
from transbound_tables.sheets import stamp, text

SAMPLE = f"sample pool.csv --m {M} --seed {SEED}"
CERTIFY = "certify pool.csv --labels labels.csv"
STAMP = (
    "v3-eJxVz0EOgyAQBdCrNLN2gagYeohewLgYmaElQW1EV03v3kHaRVn9_4AhDC9YcGa4XuBYgl-3GaoL3KS3SkmaJZk"
    "cEjNJ7nN8HN7Hs3qMiYUo3DntAssR47v6-TDAc2MKbg_rkgf_N2MMu8aQI4vWdgrG8bwTKO9OutXYewcZwYfIWZW2y"
    "KZWRQn3U-1ELCOaosmt28lYN5Ms_HIoh1Eb0p315bn8udZ3jSOsRT7tcEy7z"
)


def expected(m=M, **options):
    sample = tt.Sample.uniform(N, m, seed=SEED)
    found = tt.certify_classifier(PREDICTIONS, sample, [TRUTH[x] for x in sample.rows], **options)
    return found.to_dict() | {"unverified": []}


@pytest.fixture
def draw(run):
    """Gives the rows of a new sheet, rightly labelled."""

    def draw(options=""):
        run(f"{SAMPLE} --out drawn.csv {options}")
        rows = labelled(load("drawn.csv"))
        Path("drawn.csv").unlink()
        return rows

    return draw


@pytest.fixture
def certify(run):
    def certify(labels, options="", **saving):
        save("labels.csv", labels, **saving)
        return run(f"{CERTIFY} --json {options}")[0]

    return certify


@pytest.fixture
def refusal(run):
    def refusal(labels, options=""):
        save("labels.csv", labels)
        return run(f"{CERTIFY} {options}", status=1)

    return refusal


def test_the_bound_is_the_exact_one_and_passes_the_check(run, certify, draw):
    def ways(K):
        return sum(math.comb(K, x) * math.comb(N - K, M - x) for x in range(ERRORS + 1))

    found = certify(draw())
    K = max(K for K in range(N + 1) if 20 * ways(K) > math.comb(N, M))
    assert K / N <= found["bound"] < K / N + 1e-12
    assert (found["seed"], found["errors"], found["unverified"]) == (SEED, ERRORS, [])
    Path("saved.json").write_text(json.dumps(found))
    assert run("check saved.json")[0].startswith("Valid")


@pytest.mark.parametrize(
    ("options", "keywords"),
    [
        ("--group Site --delta 0.1", {"groups": [row["site"] for row in POOL], "delta": 0.1}),
        ("--group prediction", {"groups": PREDICTIONS}),
        ("--per-class --side both --seed 7", {"per_class": True, "side": "both"}),
        ("--side lower --on unlabeled", {"side": "lower", "on": "unlabeled"}),
    ],
)
def test_options_mean_what_they_do_in_python(certify, draw, options, keywords):
    assert certify(draw(), options) == expected(**keywords)


@pytest.mark.parametrize(
    ("first", "second"), list(zip(FORMATS, FORMATS[2:] + FORMATS[:2], strict=True))
)
def test_the_same_data_gives_the_same_certificate_in_every_format(run, first, second):
    for ending in (first, second):
        save(f"pool.{ending}", POOL)
    run(f"sample pool.{first} --m {M} --seed {SEED} --out sheet.{second}")
    save(f"labels.{first}", labelled(load(f"sheet.{second}")))
    found, notes = run(f"certify pool.{second} --labels labels.{first} --per-class --json")
    assert (found, notes) == (expected(per_class=True), "")


@pytest.mark.parametrize("ending", ["jsonl", "parquet", "xlsx"])
@pytest.mark.parametrize("kind", [int, bool])
def test_typed_classes_give_what_their_text_does(run, ending, kind):
    rows = [{"prediction": kind(row % 2), "label": kind(row % 3 == 0)} for row in range(12)]
    rows = changed(rows, 5, label=None)
    save("own.csv", rows)
    save(f"own.{ending}", rows)
    found, _ = run(f"certify own.{ending} --per-class --json")
    assert (found["m"], found["errors"]) == (11, 5)
    assert found == run("certify own.csv --per-class --json")[0]


def test_only_the_row_the_label_and_the_stamp_need_come_back(certify, draw):
    sheet = draw()
    assert certify(only(sheet, "label", "sample_check", "row")[::-1]) == expected()
    edited = changed(with_column(sheet, "id", range(1001, 1001 + M)), 0, file="blurred!")
    resorted = sorted(edited, key=lambda row: row["label"])
    assert certify(resorted, encoding="utf-16", delimiter="\t") == expected()


def test_the_pool_may_be_saved_anew_and_gain_move_or_rename_columns(certify, draw, monkeypatch):
    def anew(row):
        cells = {"id": f"{row['id']},0", "score": f"{row['score']:.15g}".replace(".", ",")}
        cells["date"] = f"{row['date']}T00:00:00.000"
        return {"new": "x"} | {title.title(): x for title, x in reversed((row | cells).items())}

    sheet = draw()
    save("pool.csv", list(map(anew, POOL)), "cp1252", delimiter=";")
    monkeypatch.setattr(text, "_CHUNK", 500)
    assert certify(sheet, "--encoding cp1252 --labels-encoding utf-8") == expected()


def test_a_stamp_of_this_release_still_fits_its_pool(certify, draw):
    sheet = [{"row": row, "sample_check": STAMP, "label": TRUTH[row]} for row in DRAWN]
    assert certify(sheet) == expected()
    assert stamp.Stamp.parse(draw()[0]["sample_check"]) == stamp.Stamp.parse(STAMP)


def _other(row):
    return next(name for name in CLASSES if name != PREDICTIONS[row])


def _respelled(old, new):
    return with_column(POOL, "prediction", [new if name == old else name for name in PREDICTIONS])


CHANGED_POOLS = {
    "a row more": ([*POOL, POOL[0]], "it had 400 rows, and has 401"),
    "a row less": (POOL[:-1], "it had 400 rows, and has 399"),
    "an undrawn prediction": (changed(POOL, UNDRAWN, prediction=_other(UNDRAWN)), "'prediction'"),
    "a renamed class": (_respelled("cat", "cau"), "'prediction' differs"),
    "a respelled class": (_respelled("1", "1.0"), "'prediction' differs"),
    "a decimal": (changed(POOL, DRAWN[-1], score=0.5), "'score' differs in the drawn rows"),
    "a date": (changed(POOL, DRAWN[3], date="2024-04-01"), "'date' differs"),
    "a column less": (only(POOL, "id", "file", "date", "site", "prediction"), "'score' is gone"),
    "swapped columns": ([x | {"site": x["file"], "file": x["site"]} for x in POOL], "'file' diff"),
    "sorted": (POOL[::-1], "or the order of the rows"),
}


@pytest.mark.parametrize("change", CHANGED_POOLS)
def test_a_changed_pool_is_refused_and_the_column_is_named(refusal, draw, change):
    pool, message = CHANGED_POOLS[change]
    sheet = only(draw("--blind --show id"), "row", "sample_check", "label")
    save("pool.csv", pool)
    assert message in refusal(sheet)


def test_every_column_of_a_wide_pool_is_digested(certify, refusal, draw, monkeypatch):
    monkeypatch.setattr(stamp, "NAMED_COLUMNS", 2)
    sheet = draw()
    save("pool.csv", with_column(POOL, "new", range(N)))
    assert certify(sheet) == expected()
    save("pool.csv", changed(POOL, DRAWN[0], site="west"))
    assert "a column after 'file' differs" in refusal(sheet)


def test_predictions_that_the_stamp_does_not_digest_are_a_condition(certify, draw):
    sheet = draw("--column prediction=")
    assert "'prediction' is as it was" in certify(sheet)["unverified"][0]


def test_a_prediction_column_may_be_titled_label(run):
    save("pool.csv", [{"text": row["file"], "label": row["prediction"]} for row in POOL])
    option = "--column prediction=label"
    run(f"{SAMPLE} --out sheet.csv {option}")
    save("labels.csv", labelled(load("sheet.csv")))
    assert run(f"{CERTIFY} --json {option}")[0] == expected()
    assert "give --labels FILE" in run(f"certify pool.csv {option}", status=1)


def test_a_cell_whose_lines_look_like_rows_is_no_trouble_in_a_sheet(run, certify, draw):
    save("pool.csv", with_column(POOL, "file", ["a,b\nc,d,e,f"] * N))
    assert certify(draw("--show file")) == expected()


@pytest.mark.parametrize("name", ["row", "draw_order", "id", "score", "prediction", "label"])
def test_a_column_sorted_on_its_own_is_refused(refusal, draw, name):
    sheet = draw("--m 300")
    column = sorted(row[name] for row in sheet)
    assert "sort whole rows only" in refusal(with_column(sheet, name, column))


@pytest.mark.parametrize("order", ["draw_order", "row", "score"])
def test_labels_that_slid_by_a_cell_are_refused_however_the_sheet_is_sorted(refusal, draw, order):
    sheet = sorted(draw("--m 300"), key=lambda row: float(row[order]))
    labels = [row["label"] for row in sheet]
    slid = [*labels[:100], *labels[101:], labels[-1]]
    assert "was a cell inserted or deleted?" in refusal(with_column(sheet, "label", slid))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"row": DRAWN[0]}, f"row {DRAWN[0]} is also on line 2"),
        ({"row": N}, "line 7, row 400: not in the pool"),
        ({"row": UNDRAWN}, f"row {UNDRAWN}: this row is not in the sample that seed 7 draws"),
        ({"row": "-1"}, "line 7, column 1 (row): row must be a whole number"),
        ({"row": "2.5"}, "row must be a whole number"),
        ({"row": "1.23E+06"}, "row must be a whole number"),
        ({"row": "1,000"}, "'1,000' is ambiguous"),
        ({"sample_check": STAMP[:-2] + "z"}, "not what `transbound sample` wrote"),
        ({"sample_check": STAMP[:50] + STAMP[50:].lower()}, "not what `transbound sample` wrote"),
    ],
)
def test_a_row_that_does_not_belong_is_named(refusal, draw, cells, message):
    assert message in refusal(changed(only(draw(), "row", "sample_check", "label"), 5, **cells))


def test_two_samples_cannot_be_mixed(refusal, draw):
    other = [row for row in draw("--seed 8 --m 9") if int(row["row"]) not in DRAWN]
    assert "another sample" in refusal(only(draw() + other, "row", "sample_check", "label"))


@pytest.mark.parametrize(
    ("how", "at"), [("deleted", 0), ("deleted", M - 1), ("", M - 1), ("NA", 3)]
)
def test_a_skipped_row_is_refused_or_helps_neither_end(certify, refusal, draw, how, at):
    sheet = draw()
    labels = sheet[:at] + sheet[at + 1 :] if how == "deleted" else changed(sheet, at, label=how)
    assert f"row {DRAWN[at]}" in refusal(labels)
    found = certify(labels, "--skipped-as-errors --side both --delta 0.1")
    sure = ERRORS - (PREDICTIONS[DRAWN[at]] != TRUTH[DRAWN[at]])
    assert (found["m"], found["skipped"]) == (M, 1)
    assert found["upper"] == tt.error_bound(sure + 1, m=M, N=N)
    assert found["lower"] == tt.error_bound(sure, m=M, N=N, side="lower")


@pytest.mark.parametrize(
    ("predicted", "label", "options", "wrong"),
    [
        ("cat", " CAT", "", (0, 0)),
        ("7", "7.00", "", (0, 0)),
        (" the", "the", "", (1, 1)),  # the pool has both
        ("1.1", "1.10", "", (0, 1)),
        ("75,000", "75", "", (0, 1)),
        ("5%", "5.00%", "", (0, 1)),
        ("cat", "LABEL_0", "--label-map LABEL_0=cat", (0, 0)),
        ("cat", "ox", "--classes ox", (1, 1)),
        ("cat", "NA", "--missing ?", (0, 1)),
        ("NA", "NA", "--missing ?", (0, 0)),
        ("NA", "NA", "--missing-as-errors --skipped-as-errors", (1, 1)),
        ("", "the", "--missing-as-errors", (1, 1)),
    ],
)
def test_cells_reach_the_rule_for_classes_as_written(run, predicted, label, options, wrong):
    rows = [{"prediction": "the", "label": "the"}, {"prediction": predicted, "label": label}]
    save("own.csv", rows)
    found, _ = run(f"certify own.csv --side both --json {options}")
    assert (2 * found["lower"], 2 * found["upper"]) == wrong


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("NA,a", "", "--missing-as-errors"),
        ("a,?", "--missing ?", "--skipped-as-errors"),
        ("a,yes", "", "--label-map"),
        ("0.37,0\n0.0,0", "", "not scores"),
        ("a,", "", "no row has a label"),
        ("a,a", "--label-map a", "takes LABEL=CLASS"),
        ("a,a", "--group label", "cannot be the labels"),
    ],
)
def test_what_the_rule_refuses_names_its_option(run, rows, options, message):
    Path("own.csv").write_text(f"prediction,label\n{rows}\n")
    assert message in run(f"certify own.csv {options}", status=1)


def test_an_anytime_sample_may_stop_early_but_have_no_hole(certify, refusal, draw):
    sheet = draw("--anytime")
    labels = sheet[:30] + [row | {"label": ""} for row in sheet[30:50]]
    assert certify(labels) == certify(labels[::-1], "--anytime") == expected(30, anytime=True)
    holed = labels[:28] + labels[29:]
    assert f"row {DRAWN[28]}" in refusal(holed)
    found = certify(holed, "--skipped-as-errors")
    assert (found["m"], found["skipped"]) == (30, 1)


def test_only_an_anytime_sample_may_grow_or_stop(certify, refusal, draw):
    more = draw("--m 70 --anytime")[M:]
    assert certify(draw("--anytime") + more) == expected(70, anytime=True)
    for labels, options in ((draw() + more, ""), (draw()[:30], "--anytime")):
        assert "drawn with a fixed size of 60" in refusal(labels, options)


def test_a_file_made_by_hand_states_what_it_cannot_show(run, certify, refusal, draw):
    sheet = draw()
    labels = only(sheet, "row", "label")
    found = certify(labels)
    assert (found["bound"], found["seed"]) == (expected()["bound"], None)
    assert "- No row that was drawn was deleted." in run(CERTIFY)[0]
    assert certify(labels[::-1], "--seed 7")["seed"] == SEED
    assert "seed 8 draws" in refusal(labels, "--seed 8")
    assert f"row {DRAWN[0]}" in refusal(labels[1:], "--seed 7")
    assert "draw_order 1," in refusal(only(sheet, "row", "draw_order", "label")[1:])
    assert "says seed 7, but --seed says 8" in refusal(sheet, "--seed 8")


def test_without_a_stamp_the_shared_columns_must_agree(certify, refusal, draw):
    labels = only(draw(), "row", "prediction", "score", "label")
    assert certify(labels)["errors"] == ERRORS
    assert "its 'score' is '0.5'" in refusal(changed(labels, 9, score=0.5))
    save("pool.csv", with_column(POOL, "Row", range(1, N + 1)))
    assert "the rows do not count from 0" in refusal(labels)


def _save_own(rows, mark=""):
    save("own.csv", with_column(POOL, "y", [TRUTH[x] if x in rows else mark for x in range(N)]))


def test_labels_in_a_column_of_the_pool(run):
    command = "certify own.csv --column label=y --json"
    _save_own(DRAWN)
    assert run(command)[0]["bound"] == expected()["bound"]
    assert run(f"{command} --seed 7")[0]["seed"] == SEED
    _save_own(DRAWN[1:])
    assert f"row {DRAWN[0]}" in run(f"{command} --seed 7 --anytime", status=1)
    assert run(f"{command} --seed 7 --skipped-as-errors")[0]["skipped"] == 1
    assert "needs --seed" in run(f"{command} --skipped-as-errors", status=1)
    _save_own(DRAWN, "NA")
    assert "--not-drawn" in run(command, status=1)
    assert run(f"{command} --not-drawn NA")[0]["bound"] == expected()["bound"]


def test_the_first_rows_are_a_sample_only_of_a_shuffled_pool(run):
    _save_own(range(M))
    assert "--shuffled" in run("certify own.csv --column label=y", status=1)
    assert run("certify own.csv --column label=y --shuffled --json")[0]["m"] == M


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("north,dog", "north,cat", "'prediction' differs"),
        ("north,dog", "south,dog", "'region'"),
        ("0.640", "0.111", "'score'"),
    ],
)
def test_a_sheet_of_the_last_release_is_held_to_its_pool(run, old, new, message):
    for name in ("pool.csv", "sample.csv"):
        shutil.copy(ROOT / "tests" / "released" / "7d63396" / name, name)
    command = "certify pool.csv --labels sample.csv"
    assert run(f"{command} --json")[0]["errors"] == 4
    assert run(f"{command} --anytime --group region --json")[0]["anytime"]
    pool = Path("pool.csv")
    pool.write_text(pool.read_text("utf-8").replace(old, new), "utf-8")
    assert message in run(command, status=1)
