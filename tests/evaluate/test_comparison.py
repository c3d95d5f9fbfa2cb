import hashlib
import itertools
import json
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import transbound_tables as tt

N = 4000
RANDOM = np.random.RandomState(0)
TRUTH = RANDOM.randint(3, size=N)
MODELS = {
    name: np.where(RANDOM.rand(N) < error, RANDOM.randint(3, size=N), TRUTH)
    for name, error in {"old": 0.15, "new": 0.06, "tiny": 0.4}.items()
}
TWO = {name: MODELS[name] for name in ("old", "new")}


def compared(models=MODELS, m=300, truth=TRUTH, **options):
    sample = tt.Sample.disagreements(models, m, seed=1)
    return tt.compare_classifiers(models, sample, truth[sample.rows], **options)


def true_gain(model, over, truth=TRUTH):
    return Fraction(int((model == truth).sum() - (over == truth).sum()), len(truth))


@pytest.mark.parametrize("baseline", [None, "old"])
def test_gains_ranks_and_verdicts(baseline):
    found = compared(baseline=baseline)
    for model, over in itertools.product(MODELS, repeat=2):
        gain = found.gain(model, over=over)
        assert gain.lower <= true_gain(MODELS[model], MODELS[over]) <= gain.upper
    assert found.ranks == {"old": (2, 2), "new": (1, 1), "tiny": (3, 3)}
    assert found.verdict("new", over="old").startswith("better by at least")
    assert found.verdict("old", over="new").startswith("worse by at least")
    least = float(found.verdict("new", over="old").split()[4])
    assert least <= 100 * found.gain("new", over="old").lower
    assert len(found.claims) == (3 if baseline is None else 2)
    assert tt.check(json.loads(json.dumps(found.to_dict()))).ignored == ()


def test_few_labels_show_nothing():
    found = compared(TWO, m=3)
    assert found.verdict("new", over="old") == "not shown"
    assert found.ranks == {"old": (1, 2), "new": (1, 2)}
    assert "is not shown" in str(found)


def test_delta_is_shared_among_the_ends():
    sample = tt.Sample.uniform(N, 600, seed=1)

    def gain(models, **options):
        found = tt.compare_classifiers(models, sample, TRUTH[sample.rows], **options)
        return found.gain("new", over="old")

    assert gain(MODELS, delta=0.375) == gain(TWO, delta=0.125)
    assert gain(MODELS, delta=0.25, baseline="old") == gain(TWO, delta=0.125)


@pytest.mark.slow
@pytest.mark.parametrize("delta", [0.5, 0.2])
@pytest.mark.parametrize("classes", [None, [0, 1]])
def test_everything_holds_at_once(delta, classes):
    truth = np.array([0, 1, 1, 0, 1, 0, 0, 1, 1, 0])
    models = {
        "a": np.array([0, 1, 1, 0, 1, 1, 1, 0, 0, 0]),
        "b": np.array([1, 0, 0, 1, 1, 0, 0, 1, 1, 0]),
        "c": np.array([1, 1, 0, 0, 0, 1, 0, 0, 1, 0]),
    }
    samples, misses = list(itertools.combinations(range(10), 6)), 0
    for rows in samples:
        sample, labels = tt.Sample.given(rows, 10), truth[list(rows)]
        found = tt.compare_classifiers(models, sample, labels, delta=delta, classes=classes)
        holds = True
        for model, predicted in models.items():
            gains = {over: true_gain(predicted, models[over], truth) for over in models}
            best, worst = found.ranks[model]
            holds &= best <= 1 + sum(gain < 0 for gain in gains.values())
            holds &= worst >= sum(gain <= 0 for gain in gains.values())
            for over, gain in gains.items():
                holds &= found.gain(model, over=over).lower <= gain
        misses += not holds
    assert Fraction(misses, len(samples)) <= delta


def test_only_listed_classes_make_it_exact():
    models = {name: predicted % 2 for name, predicted in TWO.items()}
    methods = [
        compared(models, 100, TRUTH % 2, classes=classes).pairs[0].evidence.method
        for classes in (None, [0, 1, 2], [0, 1])
    ]
    assert methods == ["betting", "betting", "exact"]


def test_the_exact_gain_is_the_exact_bound():
    models = {name: predicted % 2 for name, predicted in TWO.items()}
    sample, differ = tt.Sample.disagreements(models, 100, seed=1), models["old"] != models["new"]
    wins = int((models["new"] == TRUTH % 2)[sample.rows].sum())
    found = compared(models, 100, TRUTH % 2, classes=[0, 1]).gain("new", over="old")
    least = tt.error_bound(wins, m=100, N=int(differ.sum()), delta=0.025, side="lower")
    assert found.lower == pytest.approx(differ.mean() * (2 * least - 1), abs=1e-12)


def test_models_that_never_differ_need_no_label():
    found = compared({"a": TRUTH, "b": TRUTH.copy()})
    assert found.design.m == 0
    assert found.gain("a", over="b")[1:] == (0, 0, 0)
    assert found.verdict("a", over="b") == "equally accurate"
    assert tt.check(found.to_dict())


def test_labelling_every_disagreement_gives_the_gain():
    gain = compared(TWO, m=N).gain("new", over="old")
    assert gain.lower <= true_gain(TWO["new"], TWO["old"]) <= gain.upper < gain.lower + 1e-15


def test_doubt_helps_neither_model():
    truth = TRUTH.astype(object)
    truth[TWO["new"] != TRUTH] = "unsure"
    sure, unsure = (compared(TWO, m=N, truth=t).gain("new", over="old") for t in (TRUTH, truth))
    assert unsure.lower <= sure.lower
    assert unsure.upper > sure.upper
    assert "unsure" in str(compared(TWO, truth=truth))


def test_frames_and_the_order_of_models_change_nothing():
    expected = compared().gain("new", over="old")
    for models in pd.DataFrame(MODELS), pl.DataFrame(MODELS), pa.table(MODELS):
        assert compared(models).gain("new", over="old") == expected
    backwards = dict(reversed(MODELS.items()))
    assert tt.Sample.disagreements(backwards, 300, seed=1).design == compared().design


def test_the_sampler_never_changes():
    sample = tt.Sample.disagreements({"b": [0, 1, 2] * 9, "a": [0, 0, 1] * 9}, 5, seed=7)
    differing = np.array([row for row in range(27) if row % 3])
    assert sample.rows.tolist() == differing[tt.draw_sample(18, 5, seed=7)].tolist()
    numbers = [*differing.tolist(), *[0] * 18, *[1] * 18]
    expected = hashlib.sha256(b"".join(n.to_bytes(8, "little") for n in numbers)).hexdigest()
    assert sample.design.digest == expected


def test_a_sample_is_bound_to_its_models():
    sample = tt.Sample.disagreements(MODELS, 50, seed=1)
    labels = TRUTH[sample.rows]
    tuned = MODELS["new"].copy()
    tuned[sample.rows] = labels
    for models in TWO, MODELS | {"new": tuned}:
        with pytest.raises(ValueError, match="draw a new sample"):
            tt.compare_classifiers(models, sample, labels)
    with pytest.raises(ValueError, match=r"cannot be answered from a sample of Sample\.disagree"):
        tt.certify_classifier(MODELS["new"], sample, labels)
    with pytest.raises(ValueError, match=r"Sample\.uniform"):
        tt.certify_rate(sample, labels == 0)


def test_labels_that_count_from_1_are_refused():
    with pytest.raises(ValueError, match="Number the classes alike"):
        compared(TWO, truth=TRUTH + 1)


def test_labels_in_pool_order_are_refused():
    sample = tt.Sample.disagreements(TWO, 300, seed=1)
    with pytest.raises(ValueError, match="order"):
        tt.compare_classifiers(TWO, sample, TRUTH[np.sort(sample.rows)])


@pytest.mark.parametrize(
    ("models", "complaint"),
    [
        ({"a": TRUTH}, "2 to 50 models"),
        (dict.fromkeys(range(51), TRUTH), "2 to 50 models"),
        ([TRUTH, TRUTH], "a dict or a data frame"),
        ({1: TRUTH, "1": TRUTH}, "names must differ"),
        ({"a": TRUTH, "b": TRUTH[1:]}, "4000"),
        ({"a": pd.Series(TRUTH), "b": pd.Series(TRUTH)[::-1]}, "labels"),
    ],
)
def test_bad_models_are_refused(models, complaint):
    with pytest.raises((ValueError, TypeError), match=complaint):
        tt.Sample.disagreements(models, 10, seed=1)


@pytest.mark.parametrize("spelled", [MODELS["new"].astype(str), MODELS["new"] + 1])
def test_models_that_spell_the_classes_differently_are_refused(spelled):
    models, sample = TWO | {"new": spelled}, tt.Sample.uniform(N, 50, seed=1)
    with pytest.raises(ValueError, match="spell the classes alike"):
        tt.Sample.disagreements(models, 50, seed=1)
    with pytest.raises(ValueError, match="spell the classes alike"):
        tt.compare_classifiers(models, sample, TRUTH[sample.rows], classes=[0, 1, 2])


def test_classes_that_one_model_lacks_are_no_other_spelling():
    rows = np.arange(N)
    free = {name: np.where(rows % 4, TRUTH, rows + N * i) for i, name in enumerate("ab")}
    for models, classes in [
        (free, None),
        (TWO | {"new": 0 * TRUTH}, None),
        (TWO | {"new": TRUTH + 1}, range(4)),
    ]:
        assert len(tt.Sample.disagreements(models, 50, seed=1, classes=classes)) == 50
