"""What `certify_forest` refuses, and the example that measures it."""

import copy
import importlib

import numpy as np
import pytest

pytest.importorskip("sklearn")

from sklearn import ensemble
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import transbound_tables as tt
from conftest import ROOT
from transbound_tables.sklearn import certify_forest

RANDOM = np.random.RandomState(0)
X = RANDOM.rand(200, 3)
Y = (X[:, 0] > 0.5).astype(int)
ROWS = RANDOM.permutation(200)[:100]


def forest(**settings):
    return ensemble.RandomForestClassifier(**{"n_estimators": 3, "random_state": 0} | settings)


def bagging(estimator=None, **settings):
    return ensemble.BaggingClassifier(estimator, 3, **{"random_state": 0} | settings)


def fitted(model):
    """A copy, since a RandomState in it would carry over to the next test."""
    return copy.deepcopy(model).fit(X[ROWS], Y[ROWS])


@pytest.mark.parametrize(
    ("model", "error", "words"),
    [
        (ensemble.AdaBoostClassifier(n_estimators=2), TypeError, "got AdaBoostClassifier"),
        (ensemble.RandomForestRegressor(2), TypeError, "got RandomForestRegressor"),
        (make_pipeline(StandardScaler(), forest()), TypeError, "got Pipeline"),
        (ensemble.ExtraTreesClassifier(2), ValueError, "bootstrap=True"),
        (forest(bootstrap=False), ValueError, "bootstrap=True"),
        (bagging(bootstrap=False), ValueError, "bootstrap=True"),
        (bagging(bootstrap=False, random_state=None), ValueError, "bootstrap=True"),
    ],
)
def test_models(model, error, words):
    with pytest.raises(error, match=words):
        certify_forest(fitted(model), X, ROWS, Y[ROWS])


def test_a_member_fitted_elsewhere():
    model = bagging().fit(X[ROWS], Y[ROWS])
    model.set_params(estimator=make_pipeline(FrozenEstimator(fitted(StandardScaler())), forest()))
    with pytest.raises(ValueError, match="in forest was not fitted on a bootstrap"):
        certify_forest(fitted(model), X, ROWS, Y[ROWS])


UNSEEDED = bagging(random_state=np.random.RandomState(0))


@pytest.mark.parametrize("model", [forest(), bagging(), bagging(KNeighborsClassifier()), UNSEEDED])
@pytest.mark.parametrize(
    ("inputs", "rows", "labels", "words"),
    [
        (X, ROWS[::-1], Y[ROWS[::-1]], "their order"),
        (X, np.isin(np.arange(200), ROWS), Y[np.sort(ROWS)], "boolean mask"),
        (X, np.delete(np.arange(200), ROWS), np.delete(Y, ROWS), "not fitted on"),
        (X[:, ::-1], ROWS, Y[ROWS], "not fitted on"),
        (X, ROWS, 1 - Y[ROWS], "not fitted on"),
        (X, ROWS[:-1], Y[ROWS[:-1]], "not fitted on"),
        (X, ROWS, Y[ROWS] + 1, "whose classes are"),
        (X, ROWS, Y, r"labels\[labeled\]"),
        (X[:, :2], ROWS, Y[ROWS], "2 features"),
        (X[:, 0], ROWS, Y[ROWS], "X must have a row"),
    ],
)
def test_other_data_than_it_was_fitted_on(model, inputs, rows, labels, words):
    with pytest.raises(ValueError, match=words):
        certify_forest(fitted(model), inputs, rows, labels)


def test_a_shift_that_changes_no_labelled_prediction():
    with pytest.raises(ValueError, match="not fitted on"):
        certify_forest(fitted(forest(max_features=None)), X + 1e-5, ROWS, Y[ROWS])


def test_warm_starts_on_the_same_rows_only():
    whole = certify_forest(fitted(forest(n_estimators=5)), X, ROWS, Y[ROWS])
    grown = fitted(fitted(forest(warm_start=True)).set_params(n_estimators=5))
    assert certify_forest(grown, X, ROWS, Y[ROWS]) == whole
    mixed = fitted(forest(warm_start=True).fit(X[:100], Y[:100]).set_params(n_estimators=5))
    with pytest.raises(ValueError, match="not fitted on"):
        certify_forest(mixed, X, ROWS, Y[ROWS])
    bagged = fitted(fitted(bagging(warm_start=True)).set_params(n_estimators=5))
    with pytest.raises(ValueError, match="warm start"):
        certify_forest(bagged, X, ROWS, Y[ROWS])


def test_pruned_unfitted_and_two_outputs():
    (pruned := fitted(forest(random_state=np.random.RandomState(0)))).estimators_.pop()
    with pytest.raises(ValueError, match="pruning"):
        certify_forest(pruned, X, ROWS, Y[ROWS])
    with pytest.raises(NotFittedError):
        certify_forest(forest(), X, ROWS, Y[ROWS])
    with pytest.raises(ValueError, match="one output"):
        certify_forest(forest().fit(X[ROWS], np.c_[Y, Y][ROWS]), X, ROWS, Y[ROWS])


def test_trees_chosen_among_more():
    whole = fitted(forest(n_estimators=5))
    whole.estimators_.reverse()
    with pytest.raises(ValueError, match="after sorting"):
        certify_forest(whole, X, ROWS, Y[ROWS])
    whole.estimators_.reverse()
    whole.estimators_, whole.n_estimators = whole.estimators_[-2:], 2
    with pytest.raises(ValueError, match="not those that random_state=0 draws"):
        certify_forest(whole, X, ROWS, Y[ROWS])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("member", [CategoricalNB(), GaussianNB(priors=[0.45, 0.45, 0.1])])
def test_a_member_that_needs_every_category_or_class(member):
    inputs, labels = (3 * X).astype(int), Y[ROWS]
    inputs[ROWS[0], 1], labels[0] = 3, 2
    model = bagging(member).set_params(n_estimators=10).fit(inputs[ROWS], labels)
    with pytest.raises(ValueError, match="may lack a rare class or category"):
        certify_forest(model, inputs, ROWS, labels)


def test_a_subclass_that_resamples_on_its_own():
    class Doubled(ensemble.RandomForestClassifier):
        def fit(self, X, y):
            return super().fit(np.r_[X, X], np.r_[y, y])

    with pytest.raises(ValueError, match="resamples in a way of its own"):
        certify_forest(fitted(Doubled(3, random_state=0)), X, ROWS, Y[ROWS])


def test_as_many_labels_of_a_rare_class_as_of_a_common_one():
    random = np.random.RandomState(0)
    inputs = random.rand(4000, 1)
    y = inputs[:, 0] < 0.1
    rows = np.r_[tuple(random.choice(np.flatnonzero(y == c), 200, replace=False) for c in (0, 1))]
    with pytest.raises(ValueError, match=r"no uniform sample.*predicted class"):
        certify_forest(forest().fit(inputs[rows], y[rows]), inputs, rows, y[rows])


def test_rows_that_are_no_uniform_sample():
    model = forest().fit(X[:100], Y[:100])
    with pytest.raises(ValueError, match="shuffled=True"):
        certify_forest(model, X, range(100), Y[:100])
    assert certify_forest(model, X, range(100), Y[:100], shuffled=True).m == 100
    assert (
        certify_forest(model, X, tt.Sample.given(range(100), 200, shuffled=True), Y[:100]).m == 100
    )


def test_the_example(tmp_path, monkeypatch, capsys):
    pytest.importorskip("arff")
    monkeypatch.syspath_prepend(ROOT / "examples")
    example = importlib.import_module("certify_forest")
    header = "@relation car\n@attribute a numeric\n@attribute b {x,y}\n@attribute class {unacc,ok}"
    lines = (f"{i % 7},{'xy'[i % 2]},{('unacc', 'ok')[i % 2]}" for i in range(600))
    (tmp_path / "car.arff").write_text("\n".join([header, "@data", *lines]))
    example.main([str(tmp_path), "--samples", "2", "--trees", "3"])
    printed = capsys.readouterr().out
    held_out = importlib.import_module("transbound_tables").error_bound(0, m=90, N=390) * 390 / 600
    assert f"| {np.ceil(held_out * 1000) / 1000:.3f} | 0.000 |\n| median |" in printed
    assert "| out of bag | 60 | 0 |" in printed
    with pytest.raises(SystemExit, match="--repeat must"):
        example.main([str(tmp_path), "--repeat", "letter"])
