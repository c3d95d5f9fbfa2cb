"""From predictions and weights to a certificate."""

import enum
import importlib
import itertools
import json
import math
import tracemalloc
from fractions import Fraction

import h5py
import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import transbound_tables as tt
from conftest import ROOT

Colour = enum.Enum("Colour", "RED BLUE")


def ensemble(N=60, voters=5, classes=2, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(classes, size=N)
    noise = rng.integers(classes, size=(N, voters))
    predictions = np.where(rng.random((N, voters)) < 0.3, noise, truth[:, None])
    labeled = rng.permutation(N)[: N // 2]
    return {
        "predictions": predictions,
        "labeled": labeled,
        "labels": truth[labeled],
        "posterior": rng.dirichlet(np.ones(voters)),
    }


def exact_shares(weights):
    fractions = [Fraction(float(weight)) for weight in weights]
    total = sum(fractions)
    return [fraction / total for fraction in fractions]


def by_definition(predictions, labeled, labels, posterior, on="full"):
    """Risk, joint error and disagreement, summed over pairs of voters in fractions."""
    Q = exact_shares(posterior)
    wrong = (predictions[labeled] != labels[:, None]).T
    part = (predictions if on == "full" else np.delete(predictions, labeled, axis=0)).T

    def mean(marks):
        return Fraction(int(marks.sum()), len(marks))

    pairs = list(itertools.product(range(len(Q)), repeat=2))
    return (
        sum(share * mean(marks) for share, marks in zip(Q, wrong, strict=True)),
        sum(Q[i] * Q[j] * mean(wrong[i] & wrong[j]) for i, j in pairs),
        sum(Q[i] * Q[j] * mean(part[i] != part[j]) for i, j in pairs),
    )


@st.composite
def weights(draw, size, least=0.0):
    """Of any magnitude, and summing to 1 only roughly."""
    raw = np.array(
        [1.0, *draw(st.lists(st.floats(least, 1), min_size=size - 1, max_size=size - 1))]
    )
    scaled = raw / raw.sum() * draw(st.floats(1 - 9e-6, 1 + 9e-6))
    narrowed = scaled.astype(draw(st.sampled_from([np.float32, np.float64])))
    return np.maximum(narrowed, np.finfo(narrowed.dtype).smallest_subnormal * (least > 0))


@settings(max_examples=60)
@given(
    weights(4), st.sampled_from([2, 9, 60, 9000]), st.sampled_from(["full", "unlabeled"]),
    st.integers(0, 99),
)  # fmt: skip
def test_statistics_are_safe_and_tight(posterior, N, on, seed):
    inputs = ensemble(N, 4, seed=seed) | {"posterior": posterior, "on": on}
    found = tt.certify_ensemble(**inputs, classes=[0, 1])
    risk, joint_error, disagreement = by_definition(**inputs)
    assert 0 <= Fraction(found.risk) - risk < 1e-11
    assert 0 <= Fraction(found.joint_error) - joint_error < 1e-11
    assert 0 <= disagreement - Fraction(found.disagreement) < 1e-11


@given(weights(5), weights(5, least=5e-324))
def test_kl_is_safe_and_tight(posterior, prior):
    found = tt.certify_ensemble(**ensemble() | {"posterior": posterior}, prior=prior)

    def number(fraction):
        return mpmath.mpf(fraction.numerator) / fraction.denominator

    with mpmath.workdps(60):
        pairs = zip(exact_shares(posterior), exact_shares(prior), strict=True)
        exact = sum(number(q) * mpmath.log(number(q / p)) for q, p in pairs if q)
        assert 0 <= found.kl - exact < 1e-11


def test_the_default_prior_is_uniform():
    assert tt.certify_ensemble(**ensemble() | {"posterior": [0.2] * 5}).kl == 0
    one = tt.certify_ensemble(**ensemble() | {"posterior": [0, 0, 1, 0, 0]})
    assert one.kl == pytest.approx(math.log(5))


def test_a_tiny_weight_does_not_underflow_and_no_mistake_is_zero():
    arguments = ([[1, 0], [0, 1]], [0, 1], [1, 0])
    assert tt.certify_ensemble(*arguments, posterior=[1, 5e-324]).joint_error > 0
    assert tt.certify_ensemble(*arguments, posterior=[1, 0]).vote_bound == 0


def test_with_every_label_known_both_ends_enclose_the_exact_risk():
    for seed in range(20):
        inputs = ensemble(seed=seed) | {"labeled": np.arange(60), "labels": np.arange(60) % 2}
        gibbs = tt.certify_ensemble(**inputs).gibbs
        assert Fraction(gibbs.lower) <= by_definition(**inputs)[0] <= Fraction(gibbs.upper)


@pytest.mark.parametrize("options", [{}, {"on": "unlabeled"}, {"divergence": "kl"}])
def test_delta_is_shared_only_with_the_second_order_bound(options):
    inputs = ensemble(400) | options
    both = tt.certify_ensemble(**inputs, delta=0.1)
    alone = tt.certify_ensemble(**inputs, delta=0.05, second_order=False)
    given = {"kl": both.kl, "m": 200, "N": 400, "delta": 0.05, **options}
    assert both.gibbs_bound == alone.gibbs_bound == tt.risk_bound(both.risk, **given)
    assert both.c_bound == tt.c_bound(both.risk, disagreement=both.disagreement, **given) < 1
    assert both.second_order_bound == tt.second_order_bound(both.joint_error, **given)
    assert both.vote_bound == min(2 * both.gibbs_bound, both.c_bound, both.second_order_bound)
    assert alone.second_order_bound is None
    assert alone.vote_bound == min(alone.twice_gibbs_bound, alone.c_bound)


@pytest.mark.slow
def test_over_every_split_the_whole_certificate_fails_at_most_delta_of_the_time():
    N, m, delta = 12, 5, 0.9
    predictions = np.zeros((N, 2), int)
    predictions[:6, 0] = predictions[4:10, 1] = 1  # every label is 0
    failures = []
    for labeled in map(list, itertools.combinations(range(N), m)):
        best = np.argmin(predictions[labeled].sum(axis=0))
        found = tt.certify_ensemble(
            predictions, labeled, [0] * m, posterior=np.eye(2)[best], delta=delta, divergence="kl"
        )
        failures.append(min(found.gibbs_bound, found.vote_bound) < 0.5)
    assert 0 < np.mean(failures) <= delta


@pytest.mark.parametrize(
    "values",
    [
        np.array([-1, 1], np.int8),
        np.array([False, True]),
        np.array([0.1, 0.7], np.float32),
        np.array([2**63 + 1, 2**63 + 2], np.uint64),
        np.array(["spam", "jambon fumé"]),
        np.array([b"a", b"b"]),
        np.array(["a", 7], object),
        np.array(list(Colour)),
        np.array(["2001-01-01", "2002-01-01"], "datetime64[D]"),
    ],
    ids=str,
)
def test_labels_may_be_any_two_values(values):
    inputs = ensemble(9000)
    coded = {name: values[inputs[name]] for name in ("predictions", "labels")}
    assert tt.certify_ensemble(**inputs | coded) == tt.certify_ensemble(**inputs)


def test_the_form_of_the_input_does_not_matter(tmp_path):
    inputs = ensemble()
    predictions, labeled = inputs["predictions"], inputs["labeled"]
    expected = tt.certify_ensemble(**inputs)
    with h5py.File(tmp_path / "votes.h5", "w") as file:
        for changed in [
            {name: value.tolist() for name, value in inputs.items()},
            {"predictions": np.repeat(predictions, 2, axis=1)[:, ::2]},
            {"predictions": predictions.astype(bool), "labels": inputs["labels"].astype(float)},
            {"predictions": file.create_dataset("votes", data=predictions)},
            {"labeled": np.isin(range(60), labeled), "labels": inputs["labels"][labeled.argsort()]},
            {"labeled": labeled.astype(np.uint8)},
        ]:
            assert tt.certify_ensemble(**inputs | changed) == expected
    by_columns = tt.certify_ensemble(**inputs | {"predictions": np.asfortranarray(predictions)})
    assert by_columns.vote_bound == pytest.approx(expected.vote_bound, abs=1e-12)


def test_labels_are_compared_without_rounding():
    big = 2**53
    found = tt.certify_ensemble(
        np.full((2, 1), float(big)), [0, 1], np.array([big, big + 1]), posterior=[1]
    )
    assert found.risk == pytest.approx(0.5)


@pytest.mark.parametrize("classes", [3, 40])
def test_more_classes_keep_all_but_the_c_bound(classes):
    inputs = ensemble(9000, classes=classes)
    found = tt.certify_ensemble(**inputs)
    risk, joint_error, _ = by_definition(**inputs)
    assert 0 <= Fraction(found.risk) - risk < 1e-11
    assert 0 <= Fraction(found.joint_error) - joint_error < 1e-11
    assert (found.class_count, found.c_bound, found.disagreement) == (classes, None, None)
    assert "C-bound" not in str(found)


def test_a_third_class_anywhere_removes_the_c_bound():
    late, unpredicted = ensemble(9000), ensemble(9000)
    late["predictions"][-1, -1] = unpredicted["labels"][0] = 2
    for inputs in (late, unpredicted):
        found = tt.certify_ensemble(**inputs)
        assert found.c_bound is None
        assert 0 <= Fraction(found.risk) - by_definition(**inputs)[0] < 1e-11
    assert tt.certify_ensemble(**ensemble(), classes={0, 1, 2}).c_bound is None


def test_a_listed_class_need_not_be_predicted():
    found = tt.certify_ensemble([[-1], [1]], [0, 1], [0, 1], posterior=[1], classes=[-1, 0, 1])
    assert found.risk == pytest.approx(0.5)


def test_the_printed_certificate_rounds_up_and_states_its_assumptions():
    found = tt.certify_ensemble(**ensemble(400), on="unlabeled")
    text = " ".join(str(found).split())
    assert "on the 200 unlabelled examples" in text
    assert "its voters depend neither on their labels nor on which examples they are" in text
    assert 0 <= float(text.split("at most Gibbs risk ")[1].split()[0]) - found.gibbs_bound < 1e-4
    saved = json.loads(json.dumps(found.to_dict()))
    assert (saved["vote_bound"], saved["gibbs"]["delta"]) == (found.vote_bound, 0.025)


GOOD = {
    "predictions": [[0, 1], [1, 1], [0, 0]],
    "labeled": [0, 1],
    "labels": [0, 1],
    "posterior": [0.5, 0.5],
}


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"predictions": [0, 1, 0]}, r"a column for each voter; got shape \(3,\)"),
        ({"predictions": np.empty((3, 0))}, r"got shape \(3, 0\)"),
        ({"predictions": [[0, 1], [1]]}, "predictions must be rectangular"),
        ({"predictions": [[0, 1, 0], [1, 1, 0]]}, "pass predictions.T"),
        ({"predictions": [[0, 1], [1, 1], [0, math.nan]]}, r"missing .* nan at index \(2, 1\)"),
        ({"predictions": [[0, 1], [None, 1], [0, 0]]}, r"missing .* None at index \(1, 0\)"),
        ({"predictions": np.ma.masked_equal(GOOD["predictions"], 1)}, "masked"),
        ({"predictions": [[0, 1], [0.7, 1], [0, 0]]}, "not scores or probabilities; got 0.7"),
        ({"predictions": [["0", "NA"]] * 3}, "predictions must have no missing value; got 'NA'"),
        ({"labels": [1, 2]}, "labels run from 1 to 2, and the predictions from 0 to 1"),
        ({"predictions": np.arange(200_000).reshape(-1, 2)}, "at most 100,000 different classes"),
        ({"labels": ["a", "b"]}, r"no label \('a', 'b'\) names a class"),
        ({"labels": [0, "N/A"]}, "labels must have no missing value; got 'N/A'"),
        ({"labels": ["a", math.nan]}, "labels must have no missing value; got nan at index 1"),
        ({"labels": [0, 1, 0]}, r"pass labels\[labeled\]"),
        ({"labels": [[0], [1]]}, r"each of the 2 labelled rows; got shape \(2, 1\)"),
        ({"labeled": [1, 1]}, "without repeats; got 1 at index 1"),
        ({"labeled": [1, 1, 0]}, "a mask must have dtype bool"),
        ({"labeled": [0, 3]}, "from 0 to 2; got 3 at index 1"),
        ({"labeled": [-1, 0]}, "from 0 to 2; got -1 at index 0"),
        ({"labeled": [True, True]}, "mask of the 3 rows"),
        ({"labeled": [], "labels": []}, "at least one row"),
        ({"labeled": [0, 1, 2], "labels": [0, 1, 0], "on": "unlabeled"}, "no example is left"),
        ({"posterior": [1.5, -0.5]}, "posterior must be at least 0; got -0.5 at index 1"),
        ({"posterior": [1, math.nan]}, "posterior must be finite; got nan at index 1"),
        ({"posterior": [0.5, 0.499]}, "posterior must sum to 1; got a sum of 0.999"),
        ({"posterior": [1e308, 1e308]}, "posterior must sum to 1"),
        ({"prior": [1, 1]}, "prior must sum to 1; got a sum of 2.0"),
        ({"prior": [1]}, "prior must have one weight for each of the 2 columns"),
        ({"prior": [1, 0]}, "0 wherever prior is 0.* got 0.5 at index 1"),
        ({"classes": 2}, "classes must be a list of classes; got 2"),
        ({"delta": 1.5}, "delta must be strictly between 0 and 1; got 1.5"),
        ({"divergence": "other"}, "divergence must be one of"),
    ],
)
def test_bad_values_are_named(changed, message):
    with pytest.raises(ValueError, match=message):
        tt.certify_ensemble(**GOOD | changed)


@pytest.mark.parametrize(
    "changed",
    [{"labeled": [0.0, 1.0]}, {"delta": [0.1]}, {"posterior": ["a", "b"]}, {"second_order": "no"}],
    ids=str,
)
def test_bad_types_are_named(changed):
    with pytest.raises(TypeError, match=f"{next(iter(changed))} must"):
        tt.certify_ensemble(**GOOD | changed)


@pytest.mark.parametrize(("dtype", "N"), [("i1", 100_000), ("f8", 100_000), ("U30", 5000)])
def test_the_matrix_is_never_copied(dtype, N):
    predictions = np.broadcast_to((np.arange(200) % 2).astype(dtype), (N, 200))
    labeled, posterior = np.random.RandomState(0).permutation(N)[::2], np.full(200, 1 / 200)
    labels = np.zeros(len(labeled), int).astype(dtype)
    tt.certify_ensemble(**GOOD)  # loads the table
    tracemalloc.start()
    found = tt.certify_ensemble(predictions, labeled, labels, posterior=posterior)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.risk == pytest.approx(0.5)
    assert peak < 8e6  # one byte for each prediction would be 20 MB


@pytest.mark.slow
def test_the_benchmark_runs(monkeypatch):
    pytest.importorskip("pandas")
    monkeypatch.syspath_prepend(ROOT)
    benchmark = importlib.import_module("benchmarks.ensemble")
    assert benchmark.measure(N=2000, voters=10)["float64"]["input_mb"] == 0.16
    assert [result.met for result in benchmark.results(N=200, voters=8)][:2] == [True, True]


def test_large_integer_classes_in_a_list_stay_distinct():
    a, b = 2**63 + 1, 2**63 + 2
    given = {"posterior": [1.0], "classes": [a, b, 1]}
    certificate = tt.certify_ensemble([[a], [a], [a], [1]], [1, 2, 3], [b, b, 1], **given)
    assert certificate.risk == pytest.approx(2 / 3)
