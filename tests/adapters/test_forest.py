"""`certify_forest`: its numbers against exact fractions, and the ways to get them wrong."""

import collections
import itertools
import json
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest

pytest.importorskip("sklearn")

import joblib
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import transbound_tables as tt
from transbound_tables._cli.program import main
from transbound_tables.sklearn import certify_forest
from transbound_tables.sklearn import forest as module
from transbound_tables.sklearn.independence import generator_for
from transbound_tables.sklearn.voters import Voter, cut_out_of_bag, draw_bags, draw_voters


def pool(N=600, m=300, noise=0.03, seed=0, classes=3):
    random = np.random.RandomState(seed)
    X = random.rand(N, 4)
    y = ((X[:, 0] * classes).astype(int) + (random.rand(N) < noise)) % classes
    return X, y, random.permutation(N)[:m]


def forest_of(trees=5, **settings):
    return RandomForestClassifier(trees, **{"random_state": 0} | settings)


def certified(forest, X, y, rows, **options):
    return certify_forest(forest.fit(X[rows], y[rows]), X, rows, y[rows], **options)


def member_votes(forest, X):
    features = getattr(forest, "estimators_features_", itertools.repeat(slice(None)))
    pairs = zip(forest.estimators_, features, strict=False)
    return np.array([forest.classes_[tree.predict(X[:, f]).astype(int)] for tree, f in pairs])


def most_errors(weights, predicted, gibbs_bound):
    """The margin bound in fractions. `weights` has a dictionary for each unlabelled row."""
    budget = len(weights) * Fraction(gibbs_bound) - sum(1 - max(w.values()) for w in weights)
    prices = sorted(
        max(w.values()) - max([0, *(share for c, share in w.items() if c != f)])
        for w, f in zip(weights, predicted, strict=True)
    )
    return sum(total <= budget for total in itertools.accumulate(prices))


MODELS = {
    "forest": forest_of(),
    "impure leaves": forest_of(min_samples_leaf=0.1, max_samples=0.5, max_features=1),
    "balanced subsample": forest_of(class_weight="balanced_subsample", max_depth=3),
    "balanced": forest_of(class_weight="balanced", max_depth=3),
    "weighted classes": forest_of(class_weight={"a": 3, "b": 1, "c": 0.5}, max_depth=3),
    "extra-trees": ExtraTreesClassifier(5, bootstrap=True, random_state=0),
    "bagging": BaggingClassifier(n_estimators=5, max_features=3, max_samples=0.6, random_state=0),
    "repeated features": BaggingClassifier(n_estimators=5, bootstrap_features=True, random_state=0),
    "pasting": BaggingClassifier(n_estimators=5, bootstrap=False, max_samples=99, random_state=0),
    "no probabilities": BaggingClassifier(RidgeClassifier(), 3, random_state=0),
    "no weights": BaggingClassifier(
        make_pipeline(StandardScaler(), KNeighborsClassifier(1)), 3, random_state=0
    ),
}


def surely_predicted(forest, X):
    """A tie gives no class."""
    shares = np.sort(forest.predict_proba(X))
    return np.where(shares[:, -1] - shares[:, -2] > 1e-12, forest.predict(X), "")


@pytest.mark.parametrize("name", MODELS)
def test_the_numbers_are_those_of_exact_fractions(name):
    X, y, rows = pool()
    y = np.array(["c", "a", "b"])[y]
    found = certified(forest := clone(MODELS[name]), X, y, rows)
    rows, random = np.sort(rows), generator_for(rows, 600)
    bags = draw_bags(forest, 300, random)
    kept = cut_out_of_bag(bags, 300, random)
    voters = draw_voters(forest, bags, X[rows], np.searchsorted(forest.classes_, y[rows]), random)
    votes = forest.classes_[[voter.votes(X) for voter in voters]]
    predicted = surely_predicted(forest, X)
    assert not any(row[bag].any() for row, bag in zip(kept, bags, strict=True))
    assert [len(bag) for bag in bags] == [len(bag) for bag in forest.estimators_samples_]
    risk = Fraction(int((votes[:, rows] != y[rows])[kept].sum()), int(kept.sum()))
    size = min(300 - len(set(bag)) for bag in bags)
    assert risk <= Fraction(found.gibbs.risk) <= risk + Fraction(1, 10**15)
    assert (found.gibbs.m, found.gibbs.N, found.gibbs.delta) == (size, size + 300, 0.05)
    assert found.gibbs.bound == tt.risk_bound(
        found.gibbs.risk, kl=0, m=size, N=size + 300, on="unlabeled", divergence="mixture"
    )

    others = np.delete(np.arange(600), rows)
    weights = [
        {c: Fraction(column.count(c), len(column)) for c in column}
        for column in votes[:, others].T.tolist()
    ]
    errors = most_errors(weights, predicted[others], found.gibbs.bound)
    assert found.unlabeled_errors == errors
    assert found.labeled_errors == np.sum(predicted[rows] != y[rows])
    assert np.mean(forest.predict(X) != y) <= found.bound
    assert 0 <= Fraction(found.bound) - Fraction(found.labeled_errors + errors, 600) < 1e-15


def test_the_risk_is_each_trees_own_and_not_the_out_of_bag_score():
    random = np.random.RandomState(0)
    y, rows = random.randint(2, size=1500), random.permutation(1500)[:700]
    X = y[:, None] + random.randn(1500, 30)
    found = certified(forest := forest_of(25, max_depth=1, oob_score=True), X, y, rows)
    gibbs_risk = np.delete(member_votes(forest, X) != y, rows, axis=1).mean()
    sizes = {"m": found.gibbs.m, "N": found.gibbs.N}
    obvious = tt.risk_bound(1 - forest.oob_score_, kl=0, on="unlabeled", **sizes)
    assert obvious < gibbs_risk <= found.gibbs.bound


def test_the_weights_and_the_risk_use_one_loss():
    X, y, rows = pool(3000, 2000, noise=0.25, classes=2)
    forest = forest_of(max_depth=1, max_features=None)
    found = certified(forest, X, y, rows, on="unlabeled")
    others = np.delete(np.arange(3000), rows)
    soft = [dict(enumerate(map(Fraction, row))) for row in forest.predict_proba(X[others])]
    predicted = forest.predict(X[others])
    obvious = most_errors(soft, predicted, found.gibbs.bound) / 1000
    assert obvious < np.mean(predicted != y[others]) <= found.bound < 0.35
    assert not found.refuted


@pytest.mark.parametrize("name", ["forest", "bagging"])
def test_weights_cannot_skew_the_bags(name):
    """The members' bags would hold the noisy rows, and leave only easy ones out."""
    X, y, rows = pool(1200, 600, noise=0, classes=2)
    noisy = X[:, 1] < 0.2
    y[noisy] = np.random.RandomState(1).randint(2, size=noisy.sum())
    forest = clone(MODELS[name]).set_params(max_samples=600)
    plain = certified(forest, X, y, rows)
    forest.fit(X[rows], y[rows], sample_weight=np.where(noisy[rows], 1.6, 0.2))
    if noisy[rows][forest.estimators_samples_[0]].mean() > 0.5:
        assert certify_forest(forest, X, rows, y[rows]).gibbs == plain.gibbs
    else:  # an older scikit-learn hands the weights to the members
        with pytest.raises(ValueError, match="sample_weight"):
            certify_forest(forest, X, rows, y[rows])


@pytest.mark.parametrize("name", ["forest", "bagging"])
def test_the_voters_ignore_the_seed_and_the_order_of_the_rows(name):
    X, y, rows = pool()
    expected = certified(forest := clone(MODELS[name]), X, y, rows)
    for seed, order in ((1, np.sort(rows)), (None, rows[np.argsort(y[rows])])):
        found = certified(forest.set_params(random_state=seed), X, y, order)
        assert (found.gibbs, found.base_loss) == (expected.gibbs, expected.base_loss)


def test_metadata_routing_changes_no_voter():
    X, y, rows = pool()
    expected = certified(forest := BaggingClassifier(SVC(), 2, random_state=0), X, y, rows)
    with config_context(enable_metadata_routing=True):
        assert certified(forest, X, y, rows).gibbs == expected.gibbs


@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_the_blocks_do_not_depend_on_the_classes_in_the_sample(monkeypatch):
    X, y, rows = pool()
    sizes, votes = [], Voter.votes
    monkeypatch.setattr(module, "_BLOCK_CELLS", 128 * 399)
    monkeypatch.setattr(Voter, "votes", lambda self, X: sizes.append(len(X)) or votes(self, X))
    for labels in (y, np.arange(600)):
        certified(forest_of(1), X, labels, rows)
    assert sizes == [400, 200] * 2


def test_the_bags_and_the_cut_favour_no_place():
    random, seen = np.random.RandomState(0), collections.Counter()
    for _ in range(3000):
        bags = draw_bags(forest_of(2, max_samples=3), 4, random)
        cut = cut_out_of_bag(bags, 4, random)
        assert cut.sum(axis=1).tolist() == [min(4 - len(set(bag)) for bag in bags)] * 2
        seen.update(np.flatnonzero(cut[0]).tolist())
    assert max(seen.values()) < 1.15 * min(seen[place] for place in range(4))


def test_the_certificate_states_what_cannot_be_seen():
    text = str(certified(forest_of(2), *pool()))
    for words in ("uniform random subset", "no preprocessing"):
        assert words in text


class Memory(ClassifierMixin, BaseEstimator):
    """It learns the rows of weight 0 too."""

    def fit(self, X, y, sample_weight=None):
        self.nearest_ = KNeighborsClassifier(1).fit(X, y)
        self.classes_ = self.nearest_.classes_
        return self

    def predict(self, X):
        return self.nearest_.predict(X)


def test_a_member_that_learns_its_out_of_bag_rows_gains_nothing():
    X, y, rows = pool(noise=0.5, classes=2)
    forest = BaggingClassifier(Memory(), 3, random_state=0)
    found = certified(forest, X, y, rows, on="unlabeled")
    assert (member_votes(forest, X[rows]) == y[rows]).all()  # an out-of-bag risk of 0
    assert 0.4 < np.delete(forest.predict(X) != y, rows).mean() <= found.bound


@pytest.mark.parametrize(
    "forest",
    [
        ExtraTreesClassifier(1, bootstrap=True, random_state=0),
        forest_of(1, class_weight="balanced", max_depth=3),
        BaggingClassifier(SVC(), 1, random_state=0),
        BaggingClassifier(LogisticRegression(class_weight="balanced"), 1, random_state=0),
    ],
    ids=["extra-trees", "balanced forest", "scaled kernel", "balanced classes"],
)
def test_a_voter_ignores_the_rows_outside_its_bag(forest):
    X, y, rows = pool(noise=0.2)
    bags = draw_bags(forest, 300, np.random.RandomState(1))

    def votes(inputs, labels):
        forest.fit(inputs, labels)
        random = np.random.RandomState(0)
        return draw_voters(forest, bags, inputs, labels, random)[0].votes(X).tolist()

    before = votes(X[rows], y[rows])
    outside = np.delete(np.arange(300), bags[0])
    inputs, labels = X[rows], y[rows]
    inputs[outside] = np.nan if isinstance(forest, ExtraTreesClassifier) else 9
    labels[outside] = 0
    assert votes(inputs, labels) == before


def test_classes_may_be_missing_from_a_bag_or_from_the_labels():
    X, y, rows = pool(classes=2)
    y += 5
    y[rows[0]], y[np.delete(np.arange(600), rows)[:9]] = 1, 2
    found = certified(forest := forest_of(8), X, y, rows)
    assert not all(0 in bag for bag in forest.estimators_samples_)
    assert np.mean(forest.predict(X) != y) <= found.bound < 0.25


def test_a_bag_may_hold_one_class():
    X, _, rows = pool()
    y = np.arange(600) == rows[0]
    forest = BaggingClassifier(LogisticRegression(), 6, random_state=0)
    assert not all(0 in bag for bag in forest.fit(X[rows], y[rows]).estimators_samples_)
    assert 1 / 600 <= certify_forest(forest, X, rows, y[rows]).bound < 0.05


def test_features_are_rounded_as_the_forest_rounds_them():
    _, y, rows = pool(classes=2)
    X = 1 + 1e-12 * y[:, None]  # all 1 in single precision
    assert 0.4 < np.mean(y) < 0.6 < certified(forest_of(), X, y, rows, on="unlabeled").bound + 0.1


def test_a_tie_counts_as_an_error_since_threads_may_break_it():
    X, y, rows = pool(noise=0.3, classes=2)
    found = certified(forest := forest_of(2), X, y, rows)
    lost = forest.predict_proba(X[rows])[np.arange(300), y[rows]] <= 0.5
    assert found.labeled_errors == lost.sum() > np.sum(forest.predict(X[rows]) != y[rows])
    with joblib.parallel_config(backend="threading", n_jobs=2):
        assert certify_forest(forest, X, rows, y[rows]) == found
    assert certify_forest(forest.set_params(n_jobs=2), X, rows, y[rows]) == found


def test_without_out_of_bag_or_unlabelled_rows():
    X, y, rows = pool(20, 1)
    alone = certified(forest_of(), X, y, rows, on="unlabeled")
    assert (alone.bound, alone.trivial, alone.gibbs) == (1, True, None)
    with pytest.warns(UserWarning, match="NOTHING about new examples"):
        whole = certified(forest := forest_of(max_depth=1), X, y, np.arange(20))
    assert "nothing about new ones" in str(whole)
    assert whole.bound == pytest.approx(1 - forest.score(X, y))


@pytest.mark.parametrize("form", ["list", "sparse", "pandas", "polars", "mask", "sample", "blocks"])
def test_every_form_of_input_gives_one_answer(form, monkeypatch):
    X, y, rows = pool()
    rows.sort()
    expected = certified(forest := forest_of(3), X, y, rows)
    labels = y[rows]
    if form in ("pandas", "polars"):
        frame = pytest.importorskip(form).DataFrame
        forest.fit(frame(dict(zip("abcd", X[rows].T, strict=True))), labels)
        X = frame(dict(zip("abcd", X.T, strict=True)))
    elif form == "mask":
        rows = np.isin(np.arange(600), rows)
    elif form == "sample":
        rows = tt.Sample.given(rows, 600)
    elif form != "blocks":
        X = X.tolist() if form == "list" else sparse.coo_matrix(X)
    monkeypatch.setattr(module, "_BLOCK_CELLS", 128 * 250)
    assert certify_forest(forest, X, rows, labels) == expected


def test_the_saved_certificate_passes_the_check(tmp_path, capsys):
    found = certified(forest_of(3), *pool(), delta=0.01, divergence="dstar")
    assert (found.gibbs.delta, found.gibbs.divergence) == (0.01, "dstar")
    (path := tmp_path / "forest.json").write_text(json.dumps(found.to_dict()))
    main(["check", str(path)])
    printed = capsys.readouterr().out
    assert printed.startswith("Valid")
    assert "count of out-of-bag rows" in printed


@pytest.mark.slow
def test_memory_does_not_grow_with_rows_times_trees():
    X, y, rows = pool(200_000, 60)
    forest = forest_of(100).fit(X[rows], y[rows])
    tracemalloc.start()
    try:
        certify_forest(forest, X, rows, y[rows])
        assert tracemalloc.get_traced_memory()[1] < 100 * 200_000
    finally:
        tracemalloc.stop()


@pytest.mark.slow
@pytest.mark.parametrize("order", [np.arange(500), np.random.RandomState(0).permutation(500)])
def test_coverage_with_one_seed_on_a_sorted_pool(order):
    """The seed is the one of 200 whose own bag takes the most of the errors' places."""
    X, y, failures = np.zeros((5000, 1)), np.arange(5000) < 500, 0
    trees = [np.random.RandomState(seed).randint(2**31 - 1) for seed in range(200)]
    bags = [np.unique(np.random.RandomState(tree).randint(500, size=500)) for tree in trees]
    seed = int(np.argmax([np.sum(order[bag] < 50) for bag in bags]))
    for trial in range(100):
        rows = np.sort(tt.draw_sample(5000, 500, seed=trial))[order]
        found = certified(forest_of(1, random_state=seed), X, y, rows)
        failures += found.bound < 0.1
        assert found.bound < 0.3
    assert failures <= 12
