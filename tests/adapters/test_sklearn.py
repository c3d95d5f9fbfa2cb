"""`CertifiedClassifier`."""

import functools
import pickle
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest

pytest.importorskip("sklearn")

from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import transbound_tables as tt
from hypergeometric_oracle import upper_count
from transbound_tables.sklearn import CertifiedClassifier

RANDOM = np.random.RandomState(0)
X = RANDOM.randn(240, 2)
TRUTH = (X[:, 0] + 0.3 * RANDOM.randn(240) > 0).astype(int)
ROWS = np.sort(RANDOM.permutation(240)[:100])
KNOWN = np.isin(np.arange(240), ROWS)
Y = TRUTH[ROWS]
WORDS = np.array(["no", "yes"])[Y]
NUMBERED = np.arange(240)[:, None]


class Spy(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, **params):
        self.seen_, self.classes_ = (X, y, params), np.array([0, 1])
        return self

    def predict(self, X):
        return np.zeros(len(X), int)


def wrapped(estimator=None, **options):
    estimator = LogisticRegression() if estimator is None else estimator
    return CertifiedClassifier(estimator, **{"random_state": 0} | options)


def fitted(estimator=None, inputs=X, y=Y, **options):
    return wrapped(estimator, **options).fit(inputs, y, labeled=ROWS)


@pytest.mark.parametrize("on", ["full", "unlabeled"])
def test_the_bound_is_the_exact_one_for_the_held_out_rows(on):
    model = wrapped(on=on, delta=0.1).fit(X, Y, labeled=ROWS)
    assert sorted([*model.trained_on_, *model.held_out_]) == ROWS.tolist()
    wrong = model.predict(X) != TRUTH
    seen = int(wrong[model.held_out_].sum())
    errors = upper_count(seen, 30, 170, 0.1, False) - seen
    exact = (
        Fraction(errors + int(wrong[ROWS].sum()), 240) if on == "full" else Fraction(errors, 140)
    )
    assert 0 <= Fraction(model.certificate_.bound) - exact < 1e-15


def test_the_estimator_sees_the_training_rows_alone():
    given = {"sample_weight": list(range(240)), "note": "a", "groups": TRUTH, "cv_groups": -TRUTH}
    model = wrapped(Spy(), holdout=25).fit(NUMBERED, Y, labeled=ROWS, **given)
    inputs, labels, params = model.estimator_.seen_
    assert len(model.trained_on_) == 75
    assert inputs.ravel().tolist() == model.trained_on_.tolist()
    assert labels.tolist() == (-params.pop("groups")).tolist() == TRUTH[model.trained_on_].tolist()
    assert params == {"sample_weight": model.trained_on_.tolist(), "note": "a"}


def test_weights_computed_from_the_labels_are_refused():
    with pytest.raises(ValueError, match="sample_weight must have an entry for each of the 240"):
        wrapped().fit(X, Y, labeled=ROWS, sample_weight=1 + Y)


def test_a_semi_supervised_estimator_cannot_tell_held_out_from_unlabelled():
    model = fitted(Spy(), NUMBERED, semi_supervised=True)
    inputs, labels, _ = model.estimator_.seen_
    assert inputs is NUMBERED
    assert labels.tolist() == np.where(np.isin(range(240), model.trained_on_), TRUTH, -1).tolist()

    words = np.where(model.held_out_[0] == ROWS, "a class that is only held out", WORDS)
    again = fitted(Spy(), NUMBERED, words, semi_supervised=True)
    assert again.estimator_.seen_[1].tolist() == labels.tolist()


@pytest.mark.parametrize("y", [WORDS, 2 * Y - 1, Y == 1, Y + 7])
@pytest.mark.parametrize(
    "estimator",
    [
        LabelSpreading(),
        make_pipeline(StandardScaler(), LabelSpreading()),
        SelfTrainingClassifier(LogisticRegression()),
    ],
)
def test_semi_supervised_estimators_get_the_pool_and_take_any_classes(estimator, y):
    model, plain = fitted(estimator, y=y), fitted(estimator)
    last = model.estimator_[-1] if hasattr(estimator, "steps") else model.estimator_
    assert len(last.transduction_) == 240
    assert model.certificate_.bound == plain.certificate_.bound < 0.4
    assert model.classes_.tolist() == np.unique(y).tolist()
    assert model.predict(X).tolist() == np.unique(y)[plain.transduction_].tolist()


def test_a_supervised_estimator_is_not_given_the_pool():
    with pytest.raises(ValueError, match="took -1 for a class"):
        fitted(semi_supervised=True)


@pytest.mark.slow
@pytest.mark.parametrize("varied", ["seed", "sample"])
def test_the_split_is_uniform_and_not_stratified(varied):
    def held_out_ranks(trial):
        rows = np.sort(tt.draw_sample(240, 5, seed=trial * (varied == "sample")))
        model = wrapped(Spy(), holdout=2, random_state=trial * (varied == "seed"))
        return np.searchsorted(rows, model.fit(X, [0, 0, 1, 1, 1], labeled=rows).held_out_)

    _, counts = np.unique(list(map(held_out_ranks, range(200))), axis=0, return_counts=True)
    assert len(counts) == 10
    assert counts.min() >= 8


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 42])
def test_coverage_with_one_seed_on_a_sorted_pool(seed):
    """At a rate of 0.05, 25 failures have a chance of 3e-5."""
    truth, failures = (np.arange(10_000) < 1000).astype(int), 0
    for trial in range(200):
        rows = np.sort(tt.draw_sample(10_000, 1000, seed=trial))
        model = wrapped(Spy(), random_state=seed).fit(truth[:, None], truth[rows], labeled=rows)
        failures += model.certificate_.bound < 0.1
    assert failures < 25


def test_every_way_to_name_the_rows_gives_one_answer():
    sample = tt.Sample.uniform(240, 100, seed=1)
    mask = np.isin(range(240), sample.rows)
    expected = wrapped().fit(X, TRUTH[mask], labeled=mask).certificate_
    for labeled in (sample, sample.rows, sample.rows.tolist(), tt.Sample.given(sample.rows, 240)):
        assert wrapped().fit(X, TRUTH[sample.rows], labeled=labeled).certificate_ == expected
    with pytest.raises(ValueError, match="drawn from 240 rows, but the pool has 239"):
        wrapped().fit(X[1:], TRUTH[sample.rows], labeled=sample)


def test_minus_one_is_a_class_like_any_other():
    truth = np.digitize(X[:, 0], [-0.5, 0.5]) - 1
    model = fitted(y=truth[ROWS])
    assert (model.classes_.tolist(), model.certificate_.m) == ([-1, 0, 1], 100)
    assert model.certificate_.bound >= np.mean(model.transduction_ != truth)


def test_the_call_with_marks_gets_an_upgrade_step_that_works():
    y = np.where(KNOWN, TRUTH, -1)
    with pytest.raises(TypeError, match=r"fit\(X, y\[y != -1\], labeled=y != -1\)"):
        wrapped().fit(X, y)
    assert wrapped().fit(X, y[y != -1], labeled=y != -1).certificate_ == fitted().certificate_


def test_no_outer_step_can_use_the_labels():
    rows = {"certifiedclassifier__labeled": ROWS}
    with pytest.raises(ValueError, match="inconsistent numbers"):
        make_pipeline(SelectKBest(k=1), wrapped()).fit(X, Y, **rows)
    with pytest.raises(ValueError, match="each of the 100 labelled rows"):
        make_pipeline(SelectKBest(k=1), wrapped()).fit(X, TRUTH, **rows)
    assert make_pipeline(StandardScaler(), wrapped()).fit(X, Y, **rows)[-1].certificate_.m == 100


def as_step(function):
    return make_pipeline(FunctionTransformer(function), LogisticRegression())


HIDING_PLACES = {
    "calibrator": lambda model: CalibratedClassifierCV(FrozenEstimator(model)),
    "pipeline": lambda model: make_pipeline(FrozenEstimator(model)),
    "threshold": lambda model: FixedThresholdClassifier(FrozenEstimator(model)),
    "vote": lambda model: VotingClassifier([("one", make_pipeline(FrozenEstimator(model)))]),
    "grid": lambda model: GridSearchCV(
        make_pipeline(SVC()), [{"svc": [FrozenEstimator(model)]}], cv=2
    ),
    "method": lambda model: as_step(model.predict_proba),
    "partial": lambda model: as_step(functools.partial(type(model).predict_proba, model)),
    "closure": lambda model: as_step(lambda X: model.predict_proba(X)),
}


@pytest.mark.parametrize("place", HIDING_PLACES)
def test_a_fitted_model_inside_is_refused_unless_vouched_for(place):
    estimator = HIDING_PLACES[place](DecisionTreeClassifier().fit([[-1, 0], [1, 0]], [0, 1]))
    with pytest.raises(ValueError, match=r"already fitted.*frozen_never_saw_labels=True"):
        fitted(estimator)
    assert len(fitted(estimator, frozen_never_saw_labels=True).trained_on_) == 70


def test_what_cloning_resets_is_not_refused():
    used = make_pipeline(FunctionTransformer(lambda X: np.sin(X)), SVC()).fit(X, TRUTH)
    search = GridSearchCV(used, {"svc": [used[-1]]}, cv=GroupKFold(2))
    model = wrapped(search).fit(X, Y, labeled=ROWS, cv_groups=np.arange(240) % 2)
    assert model.estimator_.best_estimator_[-1].shape_fit_ == (70, 2)


@pytest.mark.parametrize("frozen", [True, False])
def test_a_model_fitted_elsewhere_spends_every_label_and_survives_cloning(frozen):
    elsewhere = DecisionTreeClassifier().fit([[-1, 0], [1, 0]], [0, 1])
    model = wrapped(elsewhere, prefit=True)
    if frozen:
        with pytest.raises(ValueError, match="frozen_never_saw_labels=True"):
            fitted(FrozenEstimator(elsewhere))
        model = wrapped(FrozenEstimator(elsewhere), frozen_never_saw_labels=True)
    found = clone(model).fit(X, Y, labeled=ROWS).certificate_
    assert found == tt.certify_classifier((X[:, 0] > 0) * 1, ROWS, Y)
    assert "not fitted, tuned or chosen with the labelled rows" in found.conditions[0]
    with pytest.raises(ValueError, match="takes no sample_weight"):
        model.fit(X, Y, labeled=ROWS, sample_weight=np.ones(240))


def test_a_model_fitted_elsewhere_must_be_fitted_and_coded_alike():
    with pytest.raises(NotFittedError):
        fitted(prefit=True)
    with pytest.raises(ValueError, match="no label"):
        fitted(LogisticRegression().fit(X, TRUTH), y=WORDS, prefit=True)


def test_a_label_that_the_model_does_not_know_is_an_error():
    model = DecisionTreeClassifier().fit(X, np.where(X[:, 1] > 1.5, 2, TRUTH))
    y = np.r_[3, Y[1:]]
    assert fitted(model, y=y, prefit=True).certificate_.errors == sum(model.predict(X[ROWS]) != y)


def test_groups_and_classes_get_their_bounds():
    groups = X[:, 1] > 0
    model = wrapped(per_class=True).fit(X, Y, labeled=ROWS, groups=groups)
    assert len(model.certificate_.groups) == len(model.certificate_.classes) == 2
    assert model.certificate_ == tt.certify_classifier(
        model.transduction_, ROWS, Y, trained_on=model.trained_on_, groups=groups, per_class=True
    )


def test_bad_groups_are_refused_before_the_fit():
    with pytest.raises(ValueError, match="groups must"):
        wrapped(SVC(C=-1)).fit(X, Y, labeled=ROWS, groups=Y)


def test_labelling_every_row_warns_that_nothing_new_is_covered():
    with pytest.warns(UserWarning, match="these 240 rows.*NOTHING about new"):
        model = wrapped().fit(X, TRUTH, labeled=range(240))
    assert model.certificate_.bound == pytest.approx(1 - model.score(X, TRUTH))
    with pytest.raises(ValueError, match="unlabel"):
        wrapped(on="unlabeled").fit(X, TRUTH, labeled=range(240))


@pytest.mark.parametrize(
    "y", [WORDS, WORDS.tolist(), 1.0 * Y, Y.astype(object), np.uint8(255 * Y), Y - 1, Y[:, None]]
)
def test_every_coding_of_the_classes_gives_one_bound(y):
    assert fitted(y=y).certificate_.bound == fitted().certificate_.bound


@pytest.mark.parametrize("names", [["NA", "None"], ["Cat", "cat"]])
def test_text_that_could_mean_something_else_is_a_class(names):
    model = wrapped(DummyClassifier()).fit(X, np.array(names)[Y], labeled=ROWS, missing=())
    assert model.certificate_.errors == fitted(DummyClassifier()).certificate_.errors > 30


def test_the_first_rows_are_a_sample_only_of_a_shuffled_pool():
    with pytest.raises(ValueError, match="shuffled=True"):
        wrapped().fit(X, TRUTH[:100], labeled=range(100))
    sample = tt.Sample.given(range(100), 240, shuffled=True)
    assert wrapped().fit(X, TRUTH[:100], labeled=sample).certificate_.m == 100
    assert wrapped().fit(X, TRUTH[:100], labeled=range(100), shuffled=True).certificate_.m == 100


def test_labels_in_the_order_of_the_pool_and_not_of_their_rows():
    pandas = pytest.importorskip("pandas")
    inputs, sample = np.arange(2000)[:, None] % 4, tt.Sample.uniform(2000, 200, seed=1)
    y = pandas.DataFrame(inputs).iloc[np.sort(sample.rows)]
    model = DecisionTreeClassifier().fit(inputs[:4], range(4))
    with pytest.raises(ValueError, match="in the pool's order"):
        wrapped(model, prefit=True).fit(inputs, y.to_numpy(), labeled=sample)
    with pytest.raises(ValueError, match="labels"):
        wrapped(model).fit(inputs, y, labeled=sample)


def test_predictions_may_come_as_a_column():
    class Column(LogisticRegression):
        def predict(self, X):
            return super().predict(X)[:, None]

    model = fitted(Column())
    assert model.certificate_ == fitted().certificate_
    assert model.predict(X).shape == model.transduction_.shape == (240,)


@pytest.mark.parametrize(
    ("y", "words"),
    [
        (np.r_[np.nan, Y[1:]], "missing value"),
        ([None, *WORDS[1:]], "missing value"),
        (["", *WORDS[1:]], "missing value"),
        (["N/A", *WORDS[1:]], "missing value"),
        (X[ROWS, 0], "continuous"),
        (TRUTH, r"pass y\[labeled\]"),
        (np.c_[Y, Y], "one label for each"),
        (None, "one label for each"),
    ],
)
def test_a_doubtful_y_is_refused(y, words):
    with pytest.raises(ValueError, match=words):
        fitted(DecisionTreeClassifier(), y=y)


@pytest.mark.parametrize(
    "option",
    [
        *({"holdout": value} for value in (0, 1.0, 100, True, "0.3", np.nan)),
        {"delta": 1},
        {"on": "new"},
        {"prefit": "yes"},
        {"per_class": "no"},
        {"frozen_never_saw_labels": "no"},
        {"semi_supervised": "no"},
        {"estimator": LinearRegression()},
    ],
)
def test_a_bad_option_is_named(option):
    with pytest.raises((TypeError, ValueError), match=f"^{next(iter(option))} must"):
        wrapped(**option).fit(X, Y, labeled=ROWS)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_frames_keep_their_feature_names(library):
    frames = pytest.importorskip(library)
    frame = frames.DataFrame({"a": X[:, 0], "b": X[:, 1]})
    model = wrapped().fit(frame, frames.DataFrame({"y": TRUTH})["y"][ROWS], labeled=ROWS)
    assert model.certificate_ == wrapped().fit(X, Y, labeled=ROWS).certificate_
    assert model.feature_names_in_.tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[["b", "a"]])
    assert not hasattr(model.fit(X, Y, labeled=ROWS), "feature_names_in_")


def test_labels_in_another_order_than_the_frame_are_refused():
    pandas = pytest.importorskip("pandas")
    with pytest.raises(ValueError, match="labels"):
        fitted(None, pandas.DataFrame(X), pandas.Series(Y, ROWS)[::-1])


def test_sparse_input_text_and_kernels():
    assert (
        wrapped().fit(sparse.coo_array(X), Y, labeled=ROWS).certificate_
        == wrapped().fit(X, Y, labeled=ROWS).certificate_
    )
    texts = [("bad film", "good film")[label] for label in TRUTH]
    reader = wrapped(make_pipeline(CountVectorizer(), LogisticRegression())).fit(
        texts, WORDS, labeled=ROWS
    )
    assert reader.certificate_.errors == 0
    linear = wrapped(SVC(kernel="linear")).fit(X, Y, labeled=ROWS)
    kernel = wrapped(SVC(kernel="precomputed")).fit(X @ X.T, Y, labeled=ROWS)
    assert kernel.certificate_ == linear.certificate_
    assert kernel.decision_function(X[:5] @ X.T) == pytest.approx(linear.decision_function(X[:5]))
    with pytest.raises(ValueError, match="each of the 240 rows"):
        kernel.predict(X)


def test_it_offers_the_methods_of_its_estimator_and_pickles():
    assert not hasattr(wrapped(SVC()), "predict_proba")
    assert not hasattr(wrapped(DecisionTreeClassifier()), "decision_function")
    model = wrapped().fit(X, Y, labeled=ROWS)
    copy = pickle.loads(pickle.dumps(model))
    assert copy.certificate_ == model.certificate_
    assert np.exp(copy.predict_log_proba(X)) == pytest.approx(model.estimator_.predict_proba(X))
    assert not hasattr(clone(model), "certificate_")


def test_a_randomised_predict_is_certified_for_the_predictions_kept():
    model = wrapped(DummyClassifier(strategy="uniform")).fit(X, Y, labeled=ROWS)
    assert model.certificate_.errors == np.sum(model.transduction_[ROWS] != TRUTH[ROWS])


@pytest.mark.slow
def test_a_missing_scikit_learn_names_the_extra():
    code = "import sys; sys.modules['sklearn'] = None; import transbound_tables.sklearn"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert "transbound-tables[sklearn]" in done.stderr.splitlines()[-1]
