"""`CertifiedClassifier`."""

import pickle
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest

pytest.importorskip("sklearn")

from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

import transbound_tables as tt
from hypergeometric_oracle import upper_count
from transbound_tables.sklearn import CertifiedClassifier

RANDOM = np.random.RandomState(0)
X = RANDOM.randn(240, 2)
TRUTH = (X[:, 0] + 0.3 * RANDOM.randn(240) > 0).astype(int)
ROWS = np.sort(RANDOM.permutation(240)[:100])
KNOWN = np.isin(np.arange(240), ROWS)
Y = np.where(KNOWN, TRUTH, -1)
WORDS = np.array(["no", "yes", -1], object)[Y]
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


@pytest.mark.parametrize("on", ["full", "unlabeled"])
def test_the_bound_is_the_exact_one_for_the_held_out_rows(on):
    model = wrapped(on=on, delta=0.1).fit(X, Y)
    assert sorted([*model.trained_on_, *model.held_out_]) == ROWS.tolist()
    wrong = model.predict(X) != TRUTH
    seen = int(wrong[model.held_out_].sum())
    errors = upper_count(seen, 30, 170, 0.1, False) - seen
    exact = (
        Fraction(errors + int(wrong[ROWS].sum()), 240) if on == "full" else Fraction(errors, 140)
    )
    assert 0 <= Fraction(model.certificate_.bound) - exact < 1e-15


def test_the_estimator_sees_the_training_rows_alone():
    model = wrapped(Spy(), holdout=25).fit(NUMBERED, Y, sample_weight=list(range(240)), note="a")
    inputs, labels, params = model.estimator_.seen_
    assert len(model.trained_on_) == 75
    assert inputs.ravel().tolist() == model.trained_on_.tolist()
    assert labels.tolist() == TRUTH[model.trained_on_].tolist()
    assert params == {"sample_weight": model.trained_on_.tolist(), "note": "a"}


def test_a_semi_supervised_estimator_cannot_tell_held_out_from_unlabelled():
    model = wrapped(Spy(), semi_supervised=True).fit(NUMBERED, Y)
    inputs, labels, _ = model.estimator_.seen_
    assert inputs is NUMBERED
    assert labels.tolist() == np.where(np.isin(range(240), model.trained_on_), TRUTH, -1).tolist()


def test_semi_supervised_estimators_are_recognised():
    model = wrapped(make_pipeline(StandardScaler(), LabelSpreading())).fit(X, Y)
    assert len(model.estimator_[-1].transduction_) == 240
    model = wrapped(SelfTrainingClassifier(LogisticRegression())).fit(X, WORDS)
    assert (len(model.estimator_.transduction_), model.classes_.tolist()) == (240, ["no", "yes"])
    with pytest.raises(ValueError, match="took -1 for a class"):
        wrapped(semi_supervised=True).fit(X, Y)


def test_the_split_is_uniform_and_not_stratified():
    y = np.array([0, 0, 1, 1, 1, -1])
    models = (wrapped(Spy(), holdout=2, random_state=seed).fit(X[:6], y) for seed in range(200))
    _, counts = np.unique([model.held_out_ for model in models], axis=0, return_counts=True)
    assert len(counts) == 10
    assert counts.min() >= 8


@pytest.mark.parametrize("frozen", [True, False])
def test_a_model_fitted_elsewhere_spends_every_label_and_survives_cloning(frozen):
    elsewhere = DecisionTreeClassifier().fit([[-1, 0], [1, 0]], [0, 1])
    model = wrapped(FrozenEstimator(elsewhere)) if frozen else wrapped(elsewhere, prefit=True)
    found = clone(model).fit(X, Y).certificate_
    assert found == tt.certify_classifier(X[:, 0] > 0, ROWS, TRUTH[ROWS])
    assert "not fitted, tuned or chosen with the labelled rows" in found.conditions[0]
    with pytest.raises(ValueError, match="takes no sample_weight"):
        model.fit(X, Y, sample_weight=np.ones(240))


def test_a_model_fitted_elsewhere_must_be_fitted_and_coded_alike():
    with pytest.raises(NotFittedError):
        wrapped(prefit=True).fit(X, Y)
    signs = DecisionTreeClassifier().fit(X, np.sign(X[:, 0]).round() * (X[:, 1] > 0))
    with pytest.raises(ValueError, match="a class of the model"):
        wrapped(signs, prefit=True).fit(X, Y)
    with pytest.raises(ValueError, match="one coding"):
        wrapped(LogisticRegression().fit(X, TRUTH), prefit=True).fit(X, WORDS)


def test_labelling_every_row_warns_that_nothing_new_is_covered():
    with pytest.warns(UserWarning, match="these 240 rows.*NOTHING about new"):
        model = wrapped().fit(X, TRUTH)
    assert model.certificate_.bound == pytest.approx(1 - model.score(X, TRUTH))
    with pytest.raises(ValueError, match="needs unlabelled rows"):
        wrapped(on="unlabeled").fit(X, TRUTH)


@pytest.mark.parametrize(
    "y", [WORDS, WORDS.tolist(), Y.astype(float), Y.astype(object), Y.astype(np.int8), 2 * Y + 1]
)
def test_every_coding_of_the_classes_gives_one_bound(y):
    model, plain = wrapped().fit(X, y), wrapped().fit(X, Y)
    assert model.certificate_.bound == plain.certificate_.bound
    assert model.score(X, y) == np.mean(plain.predict(X[ROWS]) == TRUTH[ROWS])


@pytest.mark.parametrize(
    ("y", "words"),
    [
        (WORDS.astype(str), "holds '-1'"),
        (WORDS.astype(bytes), "holds b'-1'"),
        (WORDS.astype("U1"), "holds '-'"),
        (np.where(KNOWN, WORDS, ""), "holds ''"),
        (Y.astype(np.uint8), "holds 255"),
        (np.where(KNOWN, TRUTH, np.nan), "missing value.*number -1"),
        (np.where(KNOWN, WORDS, None), "missing value.*number -1"),
        (2 * TRUTH - 1, "only -1 and 1"),
        (np.full(240, -1), "a label other than -1"),
        (X[:, 0], "continuous"),
        (Y[ROWS], "inconsistent numbers"),
        (np.c_[Y, Y], "1d array"),
    ],
)
def test_a_doubtful_y_is_refused(y, words):
    with pytest.raises(ValueError, match=words):
        wrapped(DecisionTreeClassifier()).fit(X, y)


@pytest.mark.parametrize(
    "option",
    [
        *({"holdout": value} for value in (0, 1.0, 100, True, "0.3", np.nan)),
        {"delta": 1},
        {"on": "new"},
        {"prefit": "yes"},
        {"semi_supervised": "no"},
        {"estimator": LinearRegression()},
    ],
)
def test_a_bad_option_is_named(option):
    with pytest.raises((TypeError, ValueError), match=f"^{next(iter(option))} must"):
        wrapped(**option).fit(X, Y)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_frames_keep_their_feature_names(library):
    frames = pytest.importorskip(library)
    frame = frames.DataFrame({"a": X[:, 0], "b": X[:, 1]})
    model = wrapped().fit(frame, frames.Series(Y))
    assert model.certificate_ == wrapped().fit(X, Y).certificate_
    assert model.feature_names_in_.tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[["b", "a"]])
    assert not hasattr(model.fit(X, Y), "feature_names_in_")


def test_labels_in_another_order_than_the_frame_are_refused():
    pandas = pytest.importorskip("pandas")
    with pytest.raises(ValueError, match=r"X.*y"):
        wrapped().fit(pandas.DataFrame(X), pandas.Series(Y)[::-1])


def test_sparse_input_text_and_kernels():
    assert wrapped().fit(sparse.coo_array(X), Y).certificate_ == wrapped().fit(X, Y).certificate_
    texts = [("bad film", "good film")[label] for label in TRUTH]
    reader = wrapped(make_pipeline(CountVectorizer(), LogisticRegression())).fit(texts, WORDS)
    assert reader.certificate_.errors == 0
    linear = wrapped(SVC(kernel="linear")).fit(X, Y)
    kernel = wrapped(SVC(kernel="precomputed")).fit(X @ X.T, Y)
    assert kernel.certificate_ == linear.certificate_
    assert kernel.decision_function(X[:5] @ X.T) == pytest.approx(linear.decision_function(X[:5]))
    with pytest.raises(ValueError, match="expecting 240 features"):
        kernel.predict(X)


def test_it_offers_the_methods_of_its_estimator_and_pickles():
    assert not hasattr(wrapped(SVC()), "predict_proba")
    assert not hasattr(wrapped(DecisionTreeClassifier()), "decision_function")
    model = wrapped().fit(X, Y)
    copy = pickle.loads(pickle.dumps(model))
    assert copy.certificate_ == model.certificate_
    assert np.exp(copy.predict_log_proba(X)) == pytest.approx(model.estimator_.predict_proba(X))
    assert not hasattr(clone(model), "certificate_")


def test_a_randomised_predict_is_certified_for_the_predictions_kept():
    model = wrapped(DummyClassifier(strategy="uniform")).fit(X, Y)
    assert model.certificate_.errors == np.sum(model.transduction_[ROWS] != TRUTH[ROWS])


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_the_estimator_checks():
    results = check_estimator(wrapped(), on_fail=None)
    failed = {row["check_name"]: row["exception"] for row in results if row["status"] == "failed"}
    # It takes -1 for a class, and exempts scikit-learn's own semi-supervised estimators by name.
    assert "only -1 and 1" in str(failed.pop("check_classifiers_classes"))
    assert failed == {}
    assert len(results) > 50


@pytest.mark.slow
def test_a_missing_scikit_learn_names_the_extra():
    code = "import sys; sys.modules['sklearn'] = None; import transbound_tables.sklearn"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert "transbound-tables[sklearn]" in done.stderr.splitlines()[-1]
