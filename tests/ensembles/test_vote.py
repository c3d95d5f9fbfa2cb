"""`certify_vote` and `fit_posterior`, from predictions to a certificate."""

import enum
import itertools
import math
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest

import transbound_tables as tt

Colour = enum.Enum("Colour", "RED BLUE GREEN")


def first_half(m):
    return tt.Sample.given(range(m), 2 * m, shuffled=True)


def pool(N=200, voters=5, classes=3, seed=0, noise=0.2, m=None):
    rng = np.random.default_rng(seed)
    truth, stray = rng.integers(classes, size=N), rng.integers(classes, size=(N, voters))
    labeled = rng.permutation(N)[: m or N // 2]
    predictions = np.where(rng.random((N, voters)) < noise, stray, truth[:, None])
    return {"predictions": predictions, "labeled": labeled, "labels": truth[labeled]}


def tally(row, posterior):
    """Exactly, with one more class that no voter predicts."""
    weights, total = {"other": Fraction(0)}, sum(map(Fraction, posterior))
    for vote, weight in zip(row.tolist(), posterior, strict=True):
        weights[vote] = weights.get(vote, 0) + Fraction(weight) / total
    return weights


def errs(weights, label, deployed):
    if deployed is not None:
        return label != deployed
    return any(w >= weights.get(label, 0) for vote, w in weights.items() if vote != label)


@pytest.mark.parametrize("seed", range(40))
def test_the_bound_is_that_of_the_worst_labelling_within_the_gibbs_bound(seed):
    rng, N = np.random.default_rng(seed), 64
    voters, classes = rng.integers(1, 6), [2, 3, 20][seed % 3]
    given = pool(N, voters, classes, seed, noise=0.25, m=N - rng.integers(1, 5))
    predictions, labeled, labels = given.values()
    posterior = (1 + rng.multinomial(8 - voters, np.ones(voters) / voters)) / 8  # with ties
    deployed = predictions[:, 0].tolist() if seed % 4 == 0 else None
    trained, on = labeled[: seed % 5], "unlabeled" if seed % 7 == 0 else "full"
    found = tt.certify_vote(
        **given, posterior=posterior, classifier=deployed, trained_on=trained, on=on, delta=0.9,
        classes=range(classes), divergence=["mixture", "dstar", "kl"][seed // 3 % 3],
    )  # fmt: skip

    W, f = [tally(row, posterior) for row in predictions], deployed or [None] * N
    known = list(zip(labeled, labels.tolist(), strict=True))
    risk = sum(1 - W[i].get(y, 0) for i, y in known[len(trained) :]) / (len(known) - len(trained))
    assert 0 <= Fraction(found.gibbs.risk) - risk < 1e-13
    assert (found.gibbs.m, found.gibbs.N) == (len(known) - len(trained), N - len(trained))
    assert (found.gibbs.on, found.gibbs.delta) == ("unlabeled", 0.9)
    assert found.gibbs.kl == pytest.approx(np.sum(posterior * np.log(posterior * voters)))
    assert found.labeled_errors == sum(errs(W[i], y, f[i]) for i, y in known)

    rest = np.delete(np.arange(N), labeled)
    possible = [
        sum(errs(W[i], y, f[i]) for i, y in zip(rest, ys, strict=True))
        for ys in itertools.product(*(W[i] for i in rest))
        if sum(1 - W[i][y] for i, y in zip(rest, ys, strict=True)) / len(rest) <= found.gibbs.bound
    ]
    assert (found.unlabeled_errors, found.refuted) == (max(possible or [len(rest)]), not possible)
    rate = Fraction(found.unlabeled_errors, len(rest))
    if on == "full":
        rate = Fraction(found.labeled_errors + found.unlabeled_errors, N)
    assert math.nextafter(found.bound, -1) < rate <= found.bound


@pytest.mark.slow
def test_over_every_split_the_bound_fails_at_most_delta_of_the_time():
    N, m, delta = 11, 5, 0.9
    predictions = np.zeros((N, 2), int)
    predictions[:5, 0] = predictions[4:9, 1] = 1  # every label is 0
    failures = []
    for labeled in map(list, itertools.combinations(range(N), m)):
        best = np.eye(2)[np.argmin(predictions[labeled].sum(axis=0))]
        found = tt.certify_vote(
            predictions, labeled, [0] * m, posterior=best, delta=delta, divergence="kl"
        )
        failures.append(found.bound < Fraction(5, N))
    assert 0 < np.mean(failures) <= delta


def test_the_risk_is_moved_outwards_by_more_than_its_rounding():
    voters = 2**12
    predictions = np.tile([1, 0, 0, 0], (4, voters // 4))
    gibbs = tt.certify_vote(predictions, [0, 1, 2], [0] * 3, divergence="dstar").gibbs
    assert Fraction(gibbs.risk) >= Fraction(1, 4) + Fraction(voters + 7, 2**53)
    options = {"kl": 0, "m": 100, "N": 200, "on": "unlabeled", "side": "lower"}
    many = np.broadcast_to(predictions[0], (200, voters))
    gibbs = tt.certify_vote(many, first_half(100), [0] * 100, divergence="dstar").gibbs
    assert gibbs.lower <= tt.risk_bound(0.25 - (voters + 7) * 2.0**-53, **options)


@pytest.mark.parametrize(
    ("posterior", "wins"),
    [
        ([0.5, 0.5], lambda w: w[1] >= w[0]),
        ([0.5 + 1e-8, 0.5 - 1e-8], lambda w: np.float32(w[1]) >= np.float32(w[0])),
        ([0.500004, 0.500001], lambda w: w[1] > 0.5),
    ],
    ids=["exact", "single precision", "a sum above 1"],
)
def test_a_tie_counts_as_an_error_whoever_breaks_it(posterior, wins):
    assert wins(posterior)
    predictions = np.zeros((200, 2), int)
    predictions[[0, 100, 101], 1] = 1
    found = tt.certify_vote(predictions, first_half(100), [0] * 100, posterior=posterior)
    assert (found.labeled_errors, found.price_sums[0]) == (1, (0, 0))
    tiny = tt.certify_vote(predictions[98:102], [0, 1], [0, 0], posterior=posterior)
    assert tiny.price_sums[-1] == (2, 0)
    told = tt.certify_vote(predictions, first_half(100), [0] * 100, classifier=predictions[:, 0])
    assert (told.labeled_errors, told.subject) == (0, "classifier")


def test_the_widest_tie_grows_with_the_voters():
    votes = np.arange(4097) % 2  # one vote in 4097 is within the rounding of float32 sums
    assert tt.certify_vote([votes], [0], [0]).labeled_errors == 1
    assert tt.certify_vote([votes[:101]], [0], [0]).labeled_errors == 0


def test_a_class_that_no_voter_predicts():
    predictions, labels = np.zeros((400, 3), int), np.arange(200) % 20 == 0
    found = tt.certify_vote(predictions, first_half(200), labels, classes=[0, 1])
    assert (found.labeled_errors, found.gibbs.risk) == (10, pytest.approx(0.05))
    assert found.unlabeled_errors == math.floor(200 * found.gibbs.bound)
    options = {"classifier": np.ones(400, int), "classes": [0, 1]}
    contrary = tt.certify_vote(predictions, first_half(200), labels, **options)
    assert (contrary.labeled_errors, contrary.trivial, contrary.refuted) == (190, True, False)
    assert "says nothing" in str(contrary)


def test_voters_that_disagree_more_than_the_gibbs_bound_allows_refute_it():
    predictions = np.zeros((400, 3), int)
    predictions[200:, 1] = 1
    found = tt.certify_vote(predictions, first_half(200), [0] * 200)
    assert (found.bound, found.trivial, found.refuted) == (0.5, True, True)
    assert "that bound has failed, or a condition below does not hold" in str(found)


def test_with_every_label_known_the_bound_is_the_error():
    given = pool(m=200, noise=0.6)
    found = tt.certify_vote(**given, classifier=given["predictions"][:, 0], trained_on=range(200))
    error = np.mean(given["predictions"][given["labeled"], 0] != given["labels"])
    assert found.bound == pytest.approx(error, abs=1e-15)
    assert (found.gibbs, found.trivial, found.conditions) == (None, False, ())


def test_the_posterior_defaults_to_the_prior():
    prior = [0.4, 0.3, 0.1, 0.1, 0.1]
    found = tt.certify_vote(**pool(), prior=prior)
    assert found == tt.certify_vote(**pool(), prior=prior, posterior=prior)
    assert (found.gibbs.kl, found.gibbs.divergence) == (0, "mixture")


def test_the_printed_certificate_rounds_up_and_states_its_conditions():
    given = pool(300)
    found = tt.certify_vote(**given, trained_on=given["labeled"][:40], expect=(0.1, 0))
    text = " ".join(str(found).split())
    assert 0 <= float(text.split("at most ")[1].split(". ")[0]) - found.bound < 1e-4
    assert "110 labelled examples outside the 40 of trained_on" in text
    assert "guess" in found.conditions[-1]
    assert all(condition in text for condition in found.conditions)
    assert "uniform random subset of the 300" in str(tt.certify_vote(**given))
    with pytest.raises(AttributeError):
        found.bound = 0


@pytest.mark.parametrize(
    "values",
    [
        np.array([0.1, 0.7, 0.2], np.float32),
        np.array([2**63 + 3, 2**63 + 1, 2**63 + 2], np.uint64),
        np.array(["spam", "jambon fumé", "?"]),
        np.array(["a", 7, 7.5], object),
        np.array(list(Colour)),
        np.array(["2001-01-01", "2002-01-01", "1999-01-01"], "datetime64[ns]"),
    ],
    ids=str,
)
def test_classes_may_be_any_values(values):
    given = pool(5000)
    given["classifier"] = given["predictions"][:, 1]
    coded = {name: values[given[name]] for name in ("predictions", "labels", "classifier")}
    assert tt.certify_vote(**given | coded) == tt.certify_vote(**given)


@pytest.mark.parametrize("certify", [tt.certify_vote, tt.certify_ensemble])
def test_a_label_in_doubt_helps_neither_end(certify):
    given = pool(classes=2, m=150) | {"posterior": np.full(5, 0.2), "divergence": "dstar"}
    spelled = [f" {label}.0" for label in given["labels"]]
    assert certify(**given | {"labels": spelled}) == certify(**given)
    with pytest.warns(UserWarning, match=r"name no class, 'unsure' \(40\)"):
        found = certify(**given | {"labels": ["unsure"] * 40 + spelled[40:]})
    assert getattr(found, "c_bound", None) is None
    assert not tt.check(found.to_dict()).ignored
    for truth in (given["labels"][:40], 1 - given["labels"][:40], [2] * 40):
        labels = np.append(truth, given["labels"][40:])
        known = certify(**given | {"labels": labels}, classes=[0, 1, 2])
        assert found.gibbs.lower <= known.gibbs.lower
        assert found.gibbs.upper >= known.gibbs.upper


@pytest.mark.filterwarnings("ignore:In doubt")
def test_many_classes_of_which_some_are_never_predicted_or_never_labelled():
    truth, sample = np.arange(3000) % 1000, tt.Sample.uniform(3000, 300, seed=1)
    predictions = np.where(truth % 10 == 5, 0, truth)[:, None]
    given = predictions, sample, truth[sample.rows]
    errors = np.count_nonzero(truth[sample.rows] % 10 == 5)
    assert tt.certify_vote(*given, posterior=tt.fit_posterior(*given)).labeled_errors == errors
    assert tt.certify_ensemble(*given, posterior=[1]).risk == pytest.approx(errors / 300)


GOOD = {"predictions": [[0, 1], [1, 1], [0, 0]], "labeled": [0, 1], "labels": [0, 1]}


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"trained_on": [2]}, "trained_on must be among the labelled rows; got 2"),
        ({"trained_on": [0, 0]}, "trained_on must be without repeats"),
        ({"trained_on": [0, 1]}, "hold some out"),
        ({"classifier": [0, 1]}, "classifier must have one prediction for each of the 3 rows"),
        ({"classifier": [0, None, 1]}, "classifier must have no missing value"),
        ({"classifier": ["0", "1", "1"]}, "no voter predicts any of these"),
        ({"predictions": [[0, 0.7]] * 3}, "not scores"),
        ({"posterior": [0.5, 0.5], "prior": [1, 0]}, "0 wherever prior is 0"),
        ({"labeled": [0, 1, 2], "labels": [0, 1, 0], "on": "unlabeled"}, "no example is left"),
        ({"divergence": "kl", "expect": (0.1, 1)}, "expect cannot go with"),
        ({"delta": 0}, "delta must be strictly between"),
    ],
)
def test_bad_values_are_named(changed, message):
    with pytest.raises(ValueError, match=message):
        tt.certify_vote(**GOOD | changed)


@pytest.mark.slow
@pytest.mark.parametrize("classes", [2, 5000])
def test_memory_grows_neither_with_the_matrix_nor_with_the_classes(classes):
    N, voters = 10_000, 200
    predictions = np.broadcast_to((np.arange(N) % classes)[:, None], (N, voters))
    tt.certify_vote(**GOOD)
    sample = tt.Sample.uniform(N, 3334, seed=1)
    tracemalloc.start()
    found = tt.certify_vote(predictions, sample, predictions[sample.rows, 0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.bound < 0.002
    assert peak < 15e6  # the matrix would take 16 MB, and a weight for each class 400 MB


def experts(N=1500, classes=2):
    """Five voters that seldom err together, among thirty that guess."""
    given = pool(N, 5, classes, noise=0.2 * classes / (classes - 1))
    guesses = np.random.default_rng(1).integers(classes, size=(N, 30))
    return given | {"predictions": np.hstack([given["predictions"], guesses])}


@pytest.mark.parametrize("classes", [2, pytest.param(12, marks=pytest.mark.slow)])
def test_a_fitted_posterior_beats_the_prior_and_every_single_voter(classes):
    given = experts(classes=classes)
    posterior = tt.fit_posterior(**given)

    def bound(weights):
        return tt.certify_vote(**given, posterior=weights).bound

    assert posterior[:5].sum() > 0.9
    assert bound(posterior) <= bound(np.repeat([0.2, 0], [5, 30])) + 0.002
    assert bound(posterior) < min(bound(None), *map(bound, np.eye(35)[:5])) - 0.02


@pytest.mark.parametrize(
    "changed",
    [
        {"prior": [0, 0.5, 0.5 - 1e-6, 0, 1e-300]},
        {"on": "unlabeled", "divergence": "best", "delta": 1e-9},
        pool(m=200),
        pool(N=2, voters=1, classes=1),
        pool(N=40, voters=3, classes=30) | {"classes": range(30), "divergence": "dstar"},
        {"trained_on": pool()["labeled"][:99], "expect": (0.1, 1)},
        {"labels": pool()["labels"][::-1]},
    ],
    ids=lambda changed: ",".join(changed),
)
def test_a_fitted_posterior_is_never_worse_than_the_prior(changed):
    given = pool() | changed
    with np.errstate(all="raise"):
        fitted = tt.certify_vote(**given, posterior=tt.fit_posterior(**given))
    assert fitted.bound <= tt.certify_vote(**given).bound


def test_fitting_is_repeatable_and_falls_back_on_the_prior(monkeypatch):
    assert np.array_equal(tt.fit_posterior(**pool()), tt.fit_posterior(**pool()))
    monkeypatch.setattr(
        "transbound_tables.ensembles.posterior.proposals", lambda _: np.eye(35)[-2:]
    )
    prior = np.repeat([0.2, 1e-4], [5, 30]).astype(np.float16) * np.float16(0.998)
    posterior = tt.fit_posterior(**experts(), prior=prior)
    assert posterior == pytest.approx(prior, rel=2e-3)
    assert tt.certify_vote(**experts(), prior=prior, posterior=posterior).gibbs.kl < 1e-12
