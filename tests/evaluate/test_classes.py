"""The one rule for classes: what a label names, and what is missing or in doubt."""

import numpy as np
import pandas as pd
import pytest

import transbound_tables as tt
from transbound_tables.evaluate.classes import DOUBT, Coded, code_labels, code_predictions

ENGLAND, SCOTLAND = (
    "\U0001f3f4" + "".join(chr(0xE0000 + ord(c)) for c in code) + "\U000e007f"
    for code in ("gbeng", "gbsct")
)


def named(classes, label, /, **options):
    """The class that `label` names, or None if it is in doubt."""
    pool = code_predictions({"predictions": np.array(classes, object)})
    assert pool.names == classes
    found = code_labels(pool, np.array([classes[0], label], object), **options)
    return None if found.codes[1] == DOUBT else found.names[found.codes[1]]


def census(predictions, labels, **options):
    """With every row labelled, the ends are the errors that are sure and those that may be."""
    found = tt.certify_classifier(predictions, range(len(labels)), labels, side="both", **options)
    return round(found.lower * found.N), round(found.upper * found.N)


@pytest.mark.parametrize(
    ("classes", "label", "expected"),
    [
        (["cat", "dog"], " Dog\xa0", "dog"),
        (["Cat ", "Dog "], "dog", "Dog "),
        (["cat", "dog"], b"dog", "dog"),
        (["0", "1"], "1.00", "1"),
        (["0", "1"], 1, "1"),
        (["0.0", "-1.0"], -1, "-1.0"),
        ([0, 1], " 1.0", 1),
        ([0, 1], True, 1),
        ([False, True], "TRUE", True),
        ([0.5, 1.5], "1.5", 1.5),
        ([2**63, 2**63 + 1], str(2**63 + 1), 2**63 + 1),
        # A rewrite that would merge two classes is off for all of them, and the others stay on.
        ([" the", "the", "cat"], "the", "the"),
        ([" the", "the", "cat"], " The", " the"),
        ([" the", "the", "cat"], "cat ", None),
        (["a", "A", "cat"], "Cat", None),
        (["a", "A", "cat"], " A", "A"),
        ([" a", "A", "cat"], "Cat", None),
        (["13", "13.00", "7"], "13.00", "13.00"),
        (["13", "13.00", "7"], "7.0", None),
        ([1, "1", 2], "1", "1"),
        ([1, "1", 2], "2", None),
        ([ENGLAND, SCOTLAND], SCOTLAND, SCOTLAND),
        # There is no other rewrite.
        (["cat", "75,000"], "75", None),
        (["cat", "75"], "75,000", None),
        (["cat", "1.1"], "1.10", None),
        (["cat", "5%"], "5.00%", None),
        (["cat", "6+"], "6", None),
        (["cat", "01"], "1", None),
        (["cat", "a b"], "a  b", None),
        (["cat", "Masse"], "Ma\xdfe", None),
        (["cat", "caf\xe9"], "cafe\u0301", None),
        (["1:ham", "2:spam"], "1:?", None),
        ([0, 1], -1, None),
    ],
)
def test_what_a_label_names(classes, label, expected):
    assert repr(named(classes, label)) == repr(expected)


def test_a_listed_class_is_not_in_doubt():
    given = list("aabb"), list("acbd")
    assert census(*given) == (0, 2)
    assert census(*given, classes=["c"]) == census(*given, classes=list("abc")) == (1, 2)
    index = dict(zip("abcd", "abcd", strict=True))
    for classes in (index, index.keys(), index.values(), set(index), pd.Index(index)):
        assert census(*given, classes=classes) == (2, 2)
    found = tt.certify_classifier(given[0], range(4), given[1], classes=["c"], per_class=True)
    assert (found.never_predicted, found.doubtful_labels) == (("c",), {"d": 1})
    assert (list(found.classes), found.classes["c"].recall) == (list("abc"), (0, 0))


def test_listed_classes_are_kept_apart_too():
    assert named(["a"], "A", classes=["a", "A"]) == "A"
    assert named(["a"], " C", classes=["c"]) == "c"
    assert named([0, 1], "1", classes=["0", "1.0", "2"]) == 1
    assert named([0, 1], "1", classes=[1, "1"]) == "1"
    with pytest.raises(ValueError, match="classes lists 'A', but the pool predicts 'a'"):
        named(["a"], "A", classes=["A"])


def test_a_map_says_what_a_label_means():
    pets = {"LABEL_0": "cat", "LABEL_1": "Dog"}
    assert census(["cat", "dog", "dog"], ["LABEL_0", "label_1 ", "LABEL_0"], label_map=pets) == (
        1,
        1,
    )
    assert census([0, 1, 2], [1, 2, 3], label_map={"1": "0", "2": "1", "3": "2"}) == (0, 0)
    assert named(["b", "a", "A"], "A", label_map={"a": "b"}) == "A"
    assert named(["a"], "NA", label_map={"NA": "b"}, classes=["b"]) == "b"
    with pytest.raises(ValueError, match="takes 'x' to 'b', which the pool never predicts"):
        named(["a"], "x", label_map={"x": "b"})


def test_if_no_label_names_a_class_it_is_refused():
    for options in ({}, {"classes": [0, 1]}):
        with pytest.raises(ValueError, match=r"no label \(0, 1\) names a class .*label_map="):
            census(["cat", "dog"], [0, 1], **options)
    assert census([0, 0], [1, 1], classes=[0, 1]) == (2, 2)
    with pytest.raises(ValueError, match="no row has a label"):
        census([0, 0], [None, ""], skipped_as_errors=True)


@pytest.mark.parametrize("kind", [float, str])
def test_scores_are_refused_even_if_some_are_whole(kind):
    scores = [kind(score) for score in (0.0, 0.37, 1.0)]
    for options in ({}, {"classes": [0, 1]}, {"label_map": {"yes": 1}}):
        with pytest.raises(ValueError, match="not scores"):
            census(scores, [0, 0, 1], **options)
    assert census(scores, [0, 0, 1], classes=scores) == (1, 1)
    assert census([kind(250.01), kind(250.1), kind(3.25)], [250.01, 250.1, 250.1]) == (1, 1)


def test_a_thousand_classes_of_which_some_are_never_predicted():
    random, truth = np.random.RandomState(0), np.arange(5000) % 1000
    predictions = np.where(random.rand(5000) < 0.27, random.randint(1000, size=5000), truth)
    predictions[predictions % 100 == 0] += 1
    for seed in range(5):
        sample = tt.Sample.uniform(5000, 500, seed=seed)
        found = tt.certify_classifier(predictions, sample, truth[sample.rows])
        assert found.errors == (predictions != truth)[sample.rows].sum()
        assert found.doubtful == (~np.isin(truth[sample.rows], predictions)).sum() > 0


def test_skipped_rows_raise_no_lower_end():
    found = tt.certify_classifier(
        list("abab"), range(4), ["a", "b", "", None], groups=list("nsns"), skipped_as_errors=True
    )
    assert [claim.lower for claim in (found, *found.groups.values())] == [0, 0, 0]


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, pd.NaT, "", " ", "NA", " nan", "None"])
def test_a_missing_prediction_is_never_right(gap):
    values = np.array(["a", gap, "b"], object)
    with pytest.raises(ValueError, match=r"at index 1, .* missing_as_errors=True"):
        census(values, list("aab"))
    with pytest.raises(ValueError, match=r"for row 1 .* skipped_as_errors=True"):
        census(list("aab"), values)
    assert census(values, values, missing_as_errors=True, skipped_as_errors=True) == (1, 1)


def test_the_user_says_what_is_missing():
    regions = ["EU", "NA"]
    assert (
        census(regions, regions, missing=["?"])
        == census(regions, regions, classes=regions)
        == (0, 0)
    )
    assert census(["EU", "EU"], regions, missing="?") == (0, 1)
    for missing in ([-1], ["-1"], -1):
        assert census([0.0, -1.0], [0, 0], missing=missing, missing_as_errors=True) == (1, 1)


def arrow_dictionary(values):
    import pyarrow as pa

    return pa.chunked_array([pa.array(values).dictionary_encode()] * 1)


def arrow_in_pandas(values):
    return pd.Series(pd.arrays.ArrowExtensionArray(arrow_dictionary(values)))


def masked(values):
    return np.ma.masked_array([value or values[0] for value in values], [not v for v in values])


def lazy(values):
    return pytest.importorskip("dask.array").from_array(masked(values), chunks=2)


def polars(values):
    return pytest.importorskip("polars").Series(values)


@pytest.mark.parametrize(
    "wrap",
    [
        arrow_dictionary, arrow_in_pandas, masked, polars, pd.Categorical,
        pytest.param(lazy, marks=pytest.mark.slow),
        lambda values: pd.array(values, "Int64"), lambda values: pd.Series(values, dtype="Int64"),
    ],
)  # fmt: skip
def test_nulls_and_masks_are_missing_and_round_nothing(wrap):
    a, b = 2**60, 2**60 + 1
    column = wrap([a, None, b, b])
    with pytest.raises(ValueError, match="predictions must have no missing value"):
        census(column, [a, a, b, a])
    with pytest.raises(ValueError, match="groups must have no missing value"):
        census([a] * 4, [a] * 4, groups=column)
    assert census(column, [a, a, b, a], missing_as_errors=True) == (2, 2)
    assert census([a, a, b, a], column, skipped_as_errors=True) == (1, 2)


@pytest.mark.slow
def test_nulls_and_masks_among_voters_are_refused():
    import pyarrow as pa

    table = pa.table({"one": arrow_dictionary(["a", None, "b"]), "two": list("aab")})
    matrix = pytest.importorskip("dask.array").stack([lazy([1, None, 2])] * 2, axis=1)
    for voters, labels in ((table, ["a"]), (matrix, [1])):
        with pytest.raises(ValueError, match=r"no missing value|masked entries"):
            tt.certify_ensemble(voters, [0], labels, posterior=[0.5, 0.5])


def test_coded_columns_give_the_same_certificate():
    def coded(codes):  # a name that no row has is no class
        return Coded(np.array(codes, np.int16), ["b", "A", "", "a"])

    options = {"per_class": True, "missing_as_errors": True}
    found = tt.certify_classifier(
        coded([3, 0, 2, -1]), [0, 1], coded([1, 3]), groups=coded([0, 0, 2, 2]), **options
    )
    plain = ["a", "b", "", None], [0, 1], ["A", "a"]
    assert found == tt.certify_classifier(*plain, groups=["b", "b", "", ""], **options)
    assert (found.errors, found.doubtful, found.missing_predictions) == (1, 0, 2)


def test_several_models_share_one_coding():
    pool = code_predictions({"old": ["b", "a"], "new": ["c", "b"]})
    assert [[pool.names[c] for c in codes] for codes in pool.codes.values()] == [
        ["b", "a"], ["c", "b"],
    ]  # fmt: skip


@pytest.mark.parametrize(("first", "shift"), [(0, 1), (1, -1)])
def test_classes_that_are_numbered_from_another_start_are_refused(first, shift):
    predictions, sample = np.arange(400) % 4 + first, tt.Sample.uniform(400, 40, seed=1)
    labels = predictions[sample.rows] + shift
    for given in (labels, [f"{label}.0" for label in labels]):
        with pytest.raises(ValueError, match=f"and the predictions from {first} to"):
            tt.certify_classifier(predictions, sample, given)
    mapped = {label + shift: label for label in range(first, first + 4)}
    assert tt.certify_classifier(predictions, sample, labels, label_map=mapped).errors == 0
    assert tt.certify_classifier(predictions, sample, labels, classes=range(5)).errors == 40


def test_a_first_class_never_predicted_and_a_last_never_labelled_are_no_other_numbering():
    predictions = [1, 1, 2, 3, 3, 4]
    assert tt.certify_classifier(predictions, range(5), [0, 1, 2, 3, 3]).errors == 1
