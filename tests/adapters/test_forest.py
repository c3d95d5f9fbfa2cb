"""`certify_forest`: its numbers against exact fractions, and the ways to get them wrong."""

import collections
import itertools
import json
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest

pytest.importorskip("sklearn")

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
from transbound_tables.sklearn.bootstrap import cut_out_of_bag
from transbound_tables.sklearn.voters import Voter, voters_of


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
    "extra-trees": ExtraTreesClassifier(5, bootstrap=True, random_state=0),
    "bagging": BaggingClassifier(n_estimators=5, max_features=3, max_samples=0.6, random_state=0),
    "repeated features": BaggingClassifier(n_estimators=5, bootstrap_features=True, random_state=0),
    "pasting": BaggingClassifier(n_estimators=5, bootstrap=False, max_samples=99, random_state=0),
    "no probabilities": BaggingClassifier(RidgeClassifier(), 3, random_state=0),
    "no weights": BaggingClassifier(
        make_pipeline(StandardScaler(), KNeighborsClassifier(1)), 3, random_state=0
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_numbers_are_those_of_exact_fractions(name):
    X, y, rows = pool()
    y = np.array(["c", "a", "b"])[y]
    found = certified(forest := clone(MODELS[name]), X, y, rows)
    votes, predicted = member_votes(forest, X), forest.predict(X)
    kept = cut_out_of_bag(forest.estimators_samples_, len(rows))
    risk = Fraction(int((votes[:, rows] != y[rows])[kept].sum()), int(kept.sum()))
    size = min(300 - len(set(bag)) for bag in forest.estimators_samples_)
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
    assert np.mean(predicted != y) <= found.bound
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


@pytest.mark.parametrize("name", ["forest", "extra-trees", "bagging"])
def test_a_bootstrap_that_weights_skew_is_refused(name):
    X, y, rows = pool()
    forest = clone(MODELS[name]).fit(X[rows], y[rows], sample_weight=1 + X[rows, 1])
    with pytest.raises(ValueError, match="sample_weight"):
        certify_forest(forest, X, rows, y[rows])


def test_bagging_without_a_seed_gets_bags_that_hidden_weights_cannot_skew():
    """The members' bags would hold the noisy rows, and leave only easy ones out."""
    X, y, rows = pool(1200, 600, noise=0, classes=2)
    noisy = X[:, 1] < 0.2
    y[noisy] = np.random.RandomState(1).randint(2, size=noisy.sum())
    forest = BaggingClassifier(n_estimators=3, random_state=np.random.RandomState(0))
    weights = np.where(noisy[rows], 1.6, 0.2)
    forest.set_params(max_samples=600).fit(X[rows], y[rows], sample_weight=weights)
    if noisy[rows][forest.estimators_samples_[0]].mean() < 0.5:
        pytest.skip("this scikit-learn does not draw bags by weight")
    found = certify_forest(forest, X, rows, y[rows], on="unlabeled")
    assert 0.08 < np.delete(forest.predict(X) != y, rows).mean() <= found.bound < 0.3
    assert found.gibbs.risk > 0.08
    assert certify_forest(forest, X, rows, y[rows], on="unlabeled") == found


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


def test_the_cut_is_blind_to_the_order_of_the_rows():
    """Over all pairs of bootstraps: given a bag and a size, every kept set is equally likely.

    Keeping the first rows, or cutting with a fixed seed, would favour some places.
    """
    seen = collections.defaultdict(collections.Counter)
    for bags in itertools.product(itertools.product(range(4), repeat=3), repeat=2):
        cut = cut_out_of_bag(list(np.array(bags)), 4)
        size = min(4 - len(set(bag)) for bag in bags)
        for member, (bag, row) in enumerate(zip(bags, cut.tolist(), strict=True)):
            seen[member, bag, size][tuple(i for i in range(4) if row[i])] += 1
    for (_, bag, size), counts in seen.items():
        assert set(counts) == set(itertools.combinations(sorted({0, 1, 2, 3} - set(bag)), size))
        assert len(set(counts.values())) == 1


def test_the_certificate_states_what_cannot_be_seen():
    text = str(certified(forest_of(2), *pool()))
    for words in ("uniform random subset", "random order", "among several", "no preprocessing"):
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
        BaggingClassifier(SVC(), 1, random_state=0),
        BaggingClassifier(LogisticRegression(class_weight="balanced"), 1, random_state=0),
    ],
    ids=["extra-trees", "scaled kernel", "balanced classes"],
)
def test_a_voter_ignores_the_rows_outside_its_bag(forest):
    X, y, rows = pool(noise=0.2)

    def votes(inputs, labels):
        forest.fit(inputs, labels)
        return voters_of(forest, forest.estimators_samples_, inputs, labels)[0].votes(X).tolist()

    before = votes(X[rows], y[rows])
    outside = np.delete(np.arange(300), forest.estimators_samples_[0])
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


def test_with_threads_a_tie_counts_as_an_error():
    X, y, rows = pool(noise=0.3, classes=2)
    found = certified(forest := forest_of(2, n_jobs=2), X, y, rows)
    lost = forest.predict_proba(X[rows])[np.arange(300), y[rows]] <= 0.5
    assert found.labeled_errors == lost.sum() > np.sum(forest.predict(X[rows]) != y[rows])


def test_without_out_of_bag_or_unlabelled_rows():
    X, y, rows = pool(20, 1)
    alone = certified(forest_of(), X, y, rows, on="unlabeled")
    assert (alone.bound, alone.trivial, alone.gibbs) == (1, True, None)
    with pytest.warns(UserWarning, match="NOTHING about new examples"):
        whole = certified(forest := forest_of(max_depth=1), X, y, np.arange(20))
    assert "nothing about new ones" in str(whole)
    assert whole.bound == pytest.approx(1 - forest.score(X, y))


@pytest.mark.parametrize("form", ["list", "sparse", "pandas", "polars", "mask", "blocks"])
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
    elif form != "blocks":
        X = X.tolist() if form == "list" else sparse.coo_matrix(X)
    monkeypatch.setattr(module, "_BLOCK_CELLS", 128 * 250)
    assert certify_forest(forest, X, rows, labels) == expected


def test_the_saved_certificate_passes_the_check(tmp_path, capsys):
    found = certified(forest_of(3), *pool(), delta=0.01, divergence="dstar")
    assert (found.gibbs.delta, found.gibbs.divergence) == (0.01, "dstar")
    (path := tmp_path / "forest.json").write_text(json.dumps(found.to_dict()))
    main(["check", str(path)])
    assert capsys.readouterr().out.startswith("Valid")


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
def test_coverage_with_rows_in_the_order_of_a_pool_whose_errors_come_last():
    X, y, _ = pool(400, noise=0, classes=2)
    y[-80:] ^= 1
    failures = 0
    for seed in range(150):
        rows = np.sort(tt.draw_sample(400, 200, seed=seed))
        forest = forest_of(3, max_depth=1, max_features=None, random_state=seed)
        found = certified(forest, X, y, rows, delta=0.2)
        failures += found.bound < np.mean(forest.predict(X) != y)
        assert found.bound < 0.45
    assert failures <= 30
