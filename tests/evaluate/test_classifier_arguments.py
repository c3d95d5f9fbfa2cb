"""What `certify_classifier` takes, and what it refuses."""

import enum
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import transbound_tables as tt

N = 200
TRUTH = np.arange(N) % 2
PREDICTED = np.where(np.arange(N) % 10 == 0, 1, TRUTH)
ROWS = tt.draw_sample(N, 60, seed=4)
Pet = enum.Enum("Pet", "CAT DOG")


def certify(predictions=PREDICTED, rows=ROWS, labels=None, **options):
    return tt.certify_classifier(
        predictions, rows, TRUTH[rows] if labels is None else labels, **options
    )


@pytest.mark.parametrize(
    "names",
    [
        np.array(["cat", "dog"]),
        np.array([b"cat", b"dog"]),
        np.array([False, True]),
        np.array([-1.0, 1.0], np.float32),
        np.array([0.5, 1.5]),
        np.array([2**63, 2**63 + 1], np.uint64),
        np.array([1, "1"], object),
        np.array(list(Pet)),
        np.array(["2020-01-01", "2021-01-01"], "datetime64[ns]"),
    ],
    ids=lambda names: str(names.dtype),
)
def test_any_class_names(names):
    found = certify(names[PREDICTED], labels=names[TRUTH[ROWS]], per_class=True)
    assert list(found.classes.values()) == list(certify(per_class=True).classes.values())


@pytest.mark.parametrize("wrap", [list, tuple, pd.Categorical, lambda x: pd.array(x, "Int64")])
def test_any_container(wrap):
    found = certify(wrap(PREDICTED), list(ROWS), wrap(TRUTH[ROWS]), groups=wrap(TRUTH))
    assert found == certify(groups=TRUTH)


def test_masks_and_order_do_not_matter():
    mask, first = (np.isin(np.arange(N), rows) for rows in (ROWS, ROWS[:9]))
    expected = certify(seed=4, trained_on=ROWS[:9])
    assert certify(rows=mask, seed=4, trained_on=first) == expected
    assert certify(rows=ROWS[::-1], seed=4, trained_on=ROWS[8::-1]) == expected
    assert certify(trained_on=[]) == certify(trained_on=mask & False) == certify()


def test_many_classes_over_several_blocks():
    predictions = np.arange(150_000) // 500
    rows = tt.Sample.given(np.arange(0, 150_000, 100), 150_000, shuffled=True)
    found = tt.certify_classifier(predictions, rows, predictions[rows.rows], per_class=True)
    assert [entry.predicted[:3] for entry in found.classes.values()] == [(500, 5, 0)] * 300


@pytest.mark.parametrize("size", [127, 128, 129])
def test_codes_at_the_edge_of_their_type(size):
    found = tt.certify_classifier([0] * size, [size - 1], [0], groups=np.arange(size))
    assert [name for name, group in found.groups.items() if group.counts.m] == [size - 1]


def test_dates_name_their_groups():
    days = np.array(["2024-05-01", "2024-05-02"], "datetime64[ns]")[TRUTH]
    assert list(certify(groups=days).groups) == ["2024-05-01", "2024-05-02"]


def test_a_large_pool_is_not_copied_wide():
    predictions = np.zeros(2_000_000, np.int8)
    rows = tt.draw_sample(len(predictions), 100, seed=1)
    certify()  # loads the modules
    tracemalloc.start()
    tt.certify_classifier(predictions, rows, [0] * 100, groups=predictions, per_class=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * len(predictions)


def test_a_sample_stands_for_its_rows_and_seed():
    assert certify(rows=tt.Sample.uniform(N, 60, seed=4), labels=TRUTH[ROWS]) == certify(seed=4)
    given = tt.Sample.given(ROWS, N, shuffled=True)
    assert certify(rows=given, labels=TRUTH[ROWS]) == certify(shuffled=True) != certify()
    for sample, options, message in [
        (tt.Sample.uniform(N + 1, 60, seed=4), {}, "drawn from 201 rows, but the pool has 200"),
        (tt.Sample.uniform(N, 60, seed=4), {"seed": 5}, "the sample has seed 4"),
        (tt.Sample.uniform(N, 60, seed=4), {"trained_on": ROWS[1:9]}, "must be the first 8"),
        (given, {"seed": 5}, "not the first 60 that seed 5 draws"),
    ]:
        with pytest.raises(ValueError, match=message):
            certify(rows=sample, labels=TRUTH[ROWS], **options)


def test_a_sample_by_strata_gives_the_overall_error_alone():
    sample = tt.Sample.stratified(PREDICTED, 60, seed=1)
    labels = np.array([*TRUTH[sample.rows[:-1]].tolist(), "?"], object)
    found = certify(rows=sample, labels=labels, side="both")
    wrong = PREDICTED[sample.rows] != labels
    assert found.upper == tt.certify_rate(sample, wrong).upper
    assert found.lower == tt.certify_rate(sample, wrong & (labels != "?")).lower
    assert "'?' (1)" in found.to_markdown().replace("\\", "")
    for name, value in [
        ("groups", TRUTH), ("per_class", True), ("anytime", True), ("on", "unlabeled"),
        ("trained_on", sample.rows[:2]),
    ]:  # fmt: skip
        with pytest.raises(ValueError, match="need a uniform sample"):
            certify(rows=sample, labels=labels, **{name: value})


@pytest.mark.parametrize(
    ("predictions", "labels", "message"),
    [
        (np.zeros((3, 1)), [0, 0], "Pass it flat"),
        ([0.2, 0.9, 0.4], [0, 1], "not scores"),
        (np.linspace(0, 1, 200_000), [0, 1], "not scores"),
        (np.full((3, 2), 0.5), [0, 1], "not scores"),
        *(([1, 1, 1], [1, gap], "labels must have no missing") for gap in (None, np.nan, pd.NA)),
        *((["a"] * 3, ["a", gap], "labels must have no missing") for gap in ("", " ", "nan")),
        ([1, None, 1], [1, 1], "predictions must have no missing value; got None at index 1"),
        ([0, 1, 1], [0, 1, 1], r"pass labels\[labeled\]"),
        ([], [0, 1], "one entry for each"),
        (np.broadcast_to(0, 10**10 + 1), [0, 0], "at most 1e10 rows"),
    ],
)
def test_labels_that_cannot_mean_what_they_seem_to(predictions, labels, message):
    with pytest.raises(ValueError, match=message):
        tt.certify_classifier(predictions, [0, 1], labels)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"delta": 5}, ValueError, "delta must be strictly between"),
        ({"delta": [0.1, 0.2]}, TypeError, "delta must be one number"),
        ({"delta": 3e-308, "side": "both"}, ValueError, "too small to be split"),
        ({"side": "two"}, ValueError, "side must be one of"),
        ({"anytime": "no"}, TypeError, "anytime must be True or False"),
        ({"per_class": "no"}, TypeError, "per_class must be True or False"),
        ({"shuffled": "no"}, TypeError, "shuffled must be True or False"),
        ({"label_map": [0]}, TypeError, "label_map must be a dict"),
        ({"groups": TRUTH[ROWS]}, ValueError, "groups must have one entry for each of the 200"),
        ({"groups": [None] * N}, ValueError, "groups must have no missing value"),
        ({"groups": [Pet.CAT, "Pet.CAT"] * 100}, ValueError, "groups must print differently"),
        ({"trained_on": ROWS}, ValueError, "hold some out"),
        ({"trained_on": [N]}, ValueError, "trained_on must be a row"),
        ({"trained_on": ROWS[[0, 0]]}, ValueError, "trained_on must be without repeats"),
        ({"rows": ROWS[1:], "trained_on": ROWS[:1]}, ValueError, "among the labelled rows"),
        ({"rows": ROWS[[0, 0]]}, ValueError, "labeled must be without repeats"),
        ({"rows": np.arange(N), "on": "unlabeled"}, ValueError, "all 200 are labelled"),
    ],
)
def test_bad_options(options, error, message):
    with pytest.raises(error, match=message):
        certify(**options)


def test_too_many_groups():
    with pytest.raises(ValueError, match="at most 50,000 groups; got 50,001"):
        tt.certify_classifier(np.zeros(50_001), [0], [0], groups=np.arange(50_001))


def test_the_seed_must_draw_the_labelled_rows():
    assert certify(seed=4).seed == 4
    with pytest.raises(ValueError, match="not the first 60 that seed 5 draws from 200"):
        certify(seed=5)
    for anytime in (False, True):
        with pytest.raises(ValueError, match=rf"row {ROWS[7]} \(counted from 0\) is drawn but not"):
            certify(rows=np.delete(ROWS, 7), seed=4, anytime=anytime)


def test_with_a_seed_the_training_rows_must_be_the_first_drawn():
    assert certify(seed=4, trained_on=ROWS[:20]).trained == 20
    for others in (np.sort(ROWS)[:20], ROWS[TRUTH[ROWS] == 0], ROWS[1:21]):
        with pytest.raises(ValueError, match="trained_on must be the first"):
            certify(seed=4, trained_on=others)


@pytest.mark.parametrize("trained", [range(30), range(170, 200), range(0, 200, 3), [5, 3, 199, 4]])
def test_or_the_others_must_be_drawn_from_the_rest(trained):
    rest = np.delete(np.arange(N), trained)
    drawn = rest[tt.draw_sample(len(rest), 41, seed=9)]
    assert certify(rows=np.r_[drawn, trained], seed=9, trained_on=trained).trained == len(trained)
    with pytest.raises(ValueError, match="nor are those outside trained_on its sample of the rest"):
        certify(rows=np.r_[drawn[1:], trained], seed=9, trained_on=trained)


@pytest.mark.parametrize("shuffled", ["predictions", "groups", "labeled", "labels", "trained_on"])
@pytest.mark.parametrize("library", ["pandas", pytest.param("xarray", marks=pytest.mark.slow)])
def test_labels_of_rows_that_disagree_are_refused(shuffled, library):
    frame = pd.DataFrame({"predictions": PREDICTED, "groups": TRUTH}, index=np.arange(N) + 1000)
    frame["labeled"], frame["trained_on"] = (np.isin(np.arange(N), r) for r in (ROWS, ROWS[:5]))
    given = {**frame, "labels": frame.groups[frame.labeled]}
    if library == "xarray":
        pytest.importorskip("xarray")
        given = {name: series.to_xarray() for name, series in given.items()}
    assert tt.certify_classifier(**given) == certify(groups=TRUTH, trained_on=ROWS[:5])
    with pytest.raises(ValueError, match="their labels disagree"):
        tt.certify_classifier(**given | {shuffled: given[shuffled][::-1]})
