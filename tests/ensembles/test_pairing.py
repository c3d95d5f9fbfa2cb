"""Arguments that carry labels are paired as those say, or refused."""

import numpy as np
import pytest

import transbound_tables as tt
from transbound_tables.evaluate.predictions import Predictions, refuse_misaligned_rows

pd = pytest.importorskip("pandas")

RNG = np.random.default_rng(0)
VOTES, TRUTH = RNG.integers(2, size=(12, 3)), RNG.integers(2, size=12)
ROWS, WEIGHTS, NAMES = np.array([7, 2, 9, 4]), np.array([0.7, 0.2, 0.1]), ["a", "b", "c"]
MASK = np.isin(range(12), ROWS)
PLAIN = {"predictions": VOTES, "labeled": ROWS, "labels": TRUTH[ROWS], "posterior": WEIGHTS}
INDEXES = {
    "default": pd.RangeIndex(12),
    "shuffled": pd.Index(np.roll(np.arange(12), 5)),
    "text": pd.Index(list("mnopqrstuvwx")),
    "repeats": pd.Index([0.5, np.nan, 1.5] * 4),
    "levels": pd.MultiIndex.from_product([range(4), range(3)]),
}


@pytest.fixture(params=["certify_ensemble", "certify_vote"])
def certify(request):
    def call(**changed):
        given = PLAIN | changed
        return round(getattr(tt, request.param)(**given).gibbs.risk, 12)

    return call


def labelled(index):
    frame = pd.DataFrame(VOTES, index, NAMES)
    return frame, pd.Series(TRUTH, index), pd.Series(MASK, index)


@pytest.mark.parametrize("index", INDEXES)
def test_what_agrees_is_read_as_plain_arrays_are(certify, index):
    frame, y, mask = labelled(INDEXES[index])
    for predictions in (frame, VOTES, [row for _, row in frame.iterrows()]):
        for labeled, labels in [(ROWS, y.iloc[ROWS]), (mask, y[mask]), (MASK, y[MASK])]:
            given = {"predictions": predictions, "labeled": labeled, "labels": labels}
            assert certify(**given, posterior=pd.Series(WEIGHTS, NAMES)) == certify()


@pytest.mark.parametrize("index", ["default", "text"])
def test_positions_may_come_in_pandas_objects_where_they_cannot_be_mistaken(certify, index):
    frame, y, _ = labelled(INDEXES[index])
    sheet = pd.DataFrame({"row": ROWS, "label": TRUTH[ROWS]})
    for labeled, labels in [
        (pd.Index(ROWS), y.iloc[ROWS]), (sheet.row, y.iloc[ROWS]), (sheet.row, sheet.label),
    ]:  # fmt: skip
        assert certify(predictions=frame, labeled=labeled, labels=labels) == certify()


FRAME, Y, SERIES_MASK = labelled(INDEXES["shuffled"])
BACKWARDS = pd.Series(WEIGHTS, NAMES)[::-1]
REFUSED = {
    "mask": (
        {"predictions": FRAME, "labeled": SERIES_MASK.sort_index()},
        "predictions and labeled .* 7 against 0 at position 0.*reindex",
    ),
    "labels in row order": (
        {"predictions": FRAME, "labels": Y[MASK]},
        "the labelled rows of predictions and labels",
    ),
    "labels by label": ({"predictions": FRAME, "labels": Y.loc[ROWS]}, "predictions and labels"),
    "labels against a mask": (
        {"labeled": SERIES_MASK, "labels": Y.iloc[ROWS]},
        "the labelled rows of labeled and labels",
    ),
    "labels against row numbers": ({"labels": pd.Series(TRUTH)[MASK]}, "labeled and labels"),
    "two columns": (
        {"labeled": pd.Series(ROWS), "labels": pd.Series(TRUTH[ROWS])[::-1]},
        "labeled and labels",
    ),
    "an Index": ({"predictions": FRAME, "labeled": FRAME.index[ROWS]}, "get_indexer"),
    "a Series": ({"predictions": FRAME, "labeled": pd.Series(FRAME.index[ROWS])}, "get_indexer"),
    "text labels": (
        {"predictions": labelled(INDEXES["text"])[0], "labeled": INDEXES["text"][ROWS]},
        "get_indexer",
    ),
    "columns": ({"predictions": FRAME, "posterior": BACKWARDS}, "columns of predictions and p"),
    "prior": ({"predictions": FRAME, "prior": BACKWARDS}, "columns of predictions and prior"),
    "rows of a list": (
        {"predictions": [FRAME.iloc[i][:: 1 if i < 11 else -1] for i in range(12)]},
        "row 0 of predictions and row 11 of predictions",
    ),
    "rows against weights": (
        {"predictions": [FRAME.iloc[i] for i in range(12)], "posterior": BACKWARDS},
        "row 0 of predictions and p",
    ),
    "masks in a list": ({"predictions": list(np.ma.masked_equal(VOTES, 1))}, "masked"),
    "masked labels in a list": ({"labels": [0, 1, np.ma.masked, 1]}, "labels has masked"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_disagrees_is_refused(certify, case):
    changed, message = REFUSED[case]
    with pytest.raises(ValueError, match=message):
        certify(**changed)


def test_the_posterior_is_compared_with_the_prior():
    with pytest.raises(ValueError, match="posterior and prior"):
        tt.certify_ensemble(**PLAIN | {"posterior": BACKWARDS[::-1], "prior": BACKWARDS})


def test_the_other_arguments_of_a_vote_are_compared_too():
    given = PLAIN | {"predictions": FRAME}
    with pytest.raises(ValueError, match="predictions and classifier"):
        tt.certify_vote(**given, classifier=Y.sort_index())
    with pytest.raises(ValueError, match="predictions and trained_on"):
        tt.certify_vote(**given, trained_on=SERIES_MASK.sort_index())
    with pytest.raises(ValueError, match="columns of predictions and prior"):
        tt.fit_posterior(FRAME, ROWS, TRUTH[ROWS], prior=BACKWARDS)


def test_one_prediction_a_row_and_other_columns_are_compared_too():
    refuse_misaligned_rows(Y, ROWS, Y.iloc[ROWS], groups=Y, trained_on=ROWS[:1])
    with pytest.raises(ValueError, match="predictions and groups"):
        refuse_misaligned_rows(Y, ROWS, TRUTH[ROWS], groups=Y.sort_index())
    with pytest.raises(ValueError, match="trained_on must hold positions"):
        refuse_misaligned_rows(Y, ROWS, TRUTH[ROWS], trained_on=Y.index[ROWS[:1]])


def test_xarray_dimensions_and_coordinates(certify):
    xr = pytest.importorskip("xarray")
    votes = xr.DataArray(VOTES, {"example": np.arange(12) + 100, "voter": NAMES})
    y, picked = xr.DataArray(TRUTH, [votes.example]), xr.DataArray(ROWS, dims="sample")
    weights = xr.DataArray(WEIGHTS, [votes.voter])
    assert certify(predictions=votes, labels=y[ROWS], posterior=weights) == certify()
    assert certify(predictions=votes, labeled=picked, labels=y[picked]) == certify()
    square = xr.DataArray(VOTES[:3], dims=["example", "voter"]).T
    small = {"predictions": square, "labeled": [0, 1], "labels": [0, 1]}
    for changed, message in [
        ({"predictions": votes, "labels": y[MASK]}, "labels disagree"),
        ({"predictions": votes, "posterior": weights[::-1]}, "labels disagree"),
        (small | {"posterior": weights}, "'example' with 'voter'"),
        (small | {"labels": y[:2]}, "'voter' with 'example'"),
        (small | {"labeled": xr.DataArray([True, True, False], dims="example")}, "'voter' with"),
    ]:
        with pytest.raises(ValueError, match=message):
            certify(**changed)


def test_polars_frames_keep_each_value_and_their_column_names(certify):
    pl = pytest.importorskip("polars")
    frame = pl.DataFrame(VOTES, NAMES, orient="row")
    assert certify(predictions=frame.cast({"a": pl.Boolean, "b": pl.Float32})) == certify()
    with pytest.raises(ValueError, match="columns of predictions and p"):
        certify(predictions=frame, posterior=BACKWARDS)
    big = 2**53
    mixed = pl.DataFrame({"a": [big + 1] * 2, "b": [float(big)] * 2, "c": ["x"] * 2})
    for width, risk in [(2, 1 / 2), (3, 2 / 3)]:
        found = tt.certify_ensemble(mixed[:, :width], [0], [big], posterior=[1 / width] * width)
        assert found.risk == pytest.approx(risk)


def test_a_wide_nullable_frame_is_sliced_once_for_many_blocks(certify, monkeypatch):
    assert certify(predictions=FRAME.convert_dtypes()) == certify()
    votes = RNG.integers(2, size=(700, 600))
    matrix = Predictions(pd.DataFrame(votes).astype("Int8"))
    indexer, slices = type(matrix._rows), []
    read = indexer.__getitem__
    monkeypatch.setattr(indexer, "__getitem__", lambda *a: slices.append(a[1]) or read(*a))
    blocks = list(matrix.blocks())
    assert (len(blocks), slices) == (4, [slice(0, 700)])
    assert all(np.array_equal(block, votes[rows]) for rows, block in blocks)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_numpy_may_be_set_to_raise(certify, dtype):
    least = np.finfo(dtype).smallest_subnormal
    given = {"posterior": np.array([1, least, 0], dtype), "prior": np.array([least, 1, 0], dtype)}
    expected = certify(**given)
    with np.errstate(all="raise"):
        assert certify(**given) == expected
        with pytest.raises(ValueError, match="not scores"):
            certify(predictions=np.where(VOTES, 0.75, 0).astype(dtype))


@pytest.mark.slow
def test_tensors_as_classes_are_named():
    torch = pytest.importorskip("torch")
    labels = np.fromiter(torch.arange(2), object)
    with pytest.raises(TypeError, match=r"labels must hold plain classes; got a Tensor\. Use"):
        tt.certify_vote([[0], [1], [1]], [0, 1], labels)
