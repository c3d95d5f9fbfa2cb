"""Samples by strata: their specification, their inputs, and the questions that they answer."""

import hashlib
import itertools
import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare

import transbound_tables as tt
from transbound_tables.evaluate.columns import Coded

STRATA = np.arange(1000) ** 2 % 7  # 0, 1, 4 and 2, in that order
FLAGGED = np.arange(1000) % 10 == 0


def by_the_specification(numbers, counts, seed):
    """docs/reference/sampling.md, in plain Python."""
    texts = (f"transbound-sample-1:{seed}:{len(numbers)}:{block}" for block in itertools.count())
    digests = (hashlib.sha256(text.encode()).hexdigest() for text in texts)
    words = (int(digest[i : i + 16], 16) for digest in digests for i in range(0, 64, 16))

    def draw(entries, m):
        for i in range(m):
            n = len(entries) - i
            j = i + next(word for word in words if word < 2**64 - 2**64 % n) % n
            entries[i], entries[j] = entries[j], entries[i]
        return entries[:m]

    rows = []
    for stratum, count in enumerate(counts):
        rows += draw([row for row, number in enumerate(numbers) if number == stratum], count)
    digest = hashlib.sha256(b"".join(int(number).to_bytes(8, "little") for number in numbers))
    return draw(rows, len(rows)), digest.hexdigest()


def drawn(sample):
    return sample.rows.tolist(), sample.design.digest


@pytest.mark.parametrize("seed", [0, 1, 2**53 - 1])
def test_the_samplers_follow_their_specification(seed):
    numbers = [[0, 1, 4, 2].index(name) for name in STRATA]
    for m, counts in [(50, [8, 14, 14, 14]), ({4: 0, 2: 3, 1: 285, 0: 9}, [9, 285, 0, 3])]:
        sample = tt.Sample.stratified(STRATA, m, seed=seed)
        assert drawn(sample) == by_the_specification(numbers, counts, seed)
    for m, counts in [(1, [0, 1]), (51, [40, 11]), (900, [800, 100])]:
        sample = tt.Sample.for_detector(FLAGGED, m, seed=seed)
        assert drawn(sample) == by_the_specification(FLAGGED, counts, seed)
    sample = tt.Sample.for_detector(~FLAGGED, 500, seed=seed)
    assert drawn(sample) == by_the_specification(~FLAGGED, [100, 400], seed)


def test_goldens():
    assert drawn(tt.Sample.stratified(STRATA, 8, seed=1)) == (
        [159, 11, 532, 644, 219, 365, 92, 466],
        "f0c31d789e15401d518dcdd988965ad7fa63fc6a0ac7b6e9c761c17b77943504",
    )
    assert drawn(tt.Sample.for_detector(FLAGGED, 8, seed=1)) == (
        [933, 10, 256, 987, 949, 815, 131, 370],
        "9eae1940a256d8c96c43b67bdb9e09262b770489879bc53dbad45d046a39f362",
    )


def test_every_sample_is_equally_likely():
    samples = (tt.Sample.stratified(list("abaabb"), 2, seed=seed) for seed in range(720))
    seen = Counter(tuple(sample.rows) for sample in samples)
    assert len(seen) == 3 * 3 * 2
    assert chisquare(list(seen.values())).pvalue > 1e-3


def test_a_total_gives_each_stratum_a_label_and_none_too_many():
    strata = np.repeat(np.arange(5), [1, 2, 30, 7, 7])
    for m in range(5, 48):
        found = tt.Sample.stratified(strata, m, seed=0).steering
        assert found.drawn.sum() == m
        assert (abs(found.drawn - 1 - (m - 5) * (found.sizes - 1) / 42) < 1).all()
        assert found.drawn[3] >= found.drawn[4]
    assert sorted(tt.Sample.stratified([5, 6], 2, seed=0).rows) == [0, 1]


@pytest.mark.parametrize(
    "spelled",
    [
        lambda strata: strata.astype(str),
        lambda strata: strata.astype(float).tolist(),
        lambda strata: pd.Series(strata.astype(str), dtype="category"),
        lambda strata: Coded(6 - strata, list("6543210")),
    ],
)
@pytest.mark.parametrize("m", [40, {0: 5, 1: 6, 2: 7, 4: 8}])
def test_the_spelling_of_names_steers_nothing(spelled, m):
    expected = drawn(tt.Sample.stratified(STRATA, m, seed=3))
    assert drawn(tt.Sample.stratified(spelled(STRATA), m, seed=3)) == expected


def test_counts_may_be_a_series_with_text_for_numbers():
    sample = tt.Sample.stratified(STRATA, pd.Series({"4": 1, "2": 2, "1": 3, "0": 4}), seed=1)
    assert Counter(STRATA[sample.rows].tolist()) == {4: 1, 2: 2, 1: 3, 0: 4}


@pytest.mark.parametrize(
    ("strata", "m", "message"),
    [
        (["a", None, "b"], 2, "no missing value"),
        ([1.0, np.nan], 2, "no missing value"),
        ([], 1, "one entry for each"),
        ([[1, 2], [3, 4]], 2, "one entry for each"),
        (np.arange(10_001), 10_001, "at most 10,000 strata"),
        (list("abc"), 2, "each of the 3 strata a label"),
        (list("abc"), 4, "at most N"),
        (list("abc"), [1, 1, 1], "one whole number"),
        (list("aab"), {"a": 1}, "'b' has none"),
        (list("aab"), {"a": 1, "b": 2}, "which has 1"),
        (list("aab"), {"a": 1, "b": 1, "c": 1}, "not the stratum of any row"),
        (list("aab"), {"a": 0, "b": 0}, "from 1 to"),
        (list("aab"), {"a": 0.5, "b": 1}, "whole number"),
        ([1, 1], {1: 1, "1": 1}, "twice"),
    ],
)
def test_bad_strata_and_counts_are_named(strata, m, message):
    with pytest.raises((ValueError, TypeError), match=message):
        tt.Sample.stratified(strata, m, seed=1)


def test_rows_drawn_elsewhere_give_the_bound_of_their_counts():
    rows = tt.Sample.stratified(STRATA, {0: 100, 1: 10, 2: 20, 4: 30}, seed=1).rows
    outcomes = rows % 3 == 0
    found = tt.certify_rate(tt.Sample.given(rows, 1000, strata=STRATA), outcomes, side="upper")
    counts = [outcomes[STRATA[rows] == name].sum() for name in (0, 1, 4, 2)]
    sizes = {"m": [100, 10, 30, 20], "N": [143, 285, 286, 286]}
    assert found.upper == tt.stratified_bound(counts, **sizes)


def test_the_first_rows_of_a_stratum_are_refused_unless_the_pool_is_shuffled():
    rows = np.flatnonzero(STRATA == 4)[:60]
    with pytest.raises(ValueError, match=r"stratum 4 .* no uniform sample"):
        tt.Sample.given(rows, 1000, strata=STRATA)
    assert tt.Sample.given(rows, 1000, strata=STRATA, shuffled=True).design.shuffled
    with pytest.raises(ValueError, match="each of the 999"):
        tt.Sample.given(rows, 999, strata=STRATA)


def test_row_labels_are_not_taken_for_positions():
    strata = pd.Series(STRATA, index=np.arange(1000)[::-1])
    with pytest.raises(ValueError, match="must hold positions"):
        tt.Sample.given(strata.sample(30, random_state=0).index, 1000, strata=strata)


def test_both_questions_are_answered_saved_and_checked():
    sample = tt.Sample.stratified(STRATA, 200, seed=1)
    wrong = sample.rows % 11 == 0
    labels = np.where(wrong, (STRATA[sample.rows] + 1) % 2, STRATA[sample.rows])
    error = tt.certify_classifier(STRATA, sample, labels)
    assert error.bound == tt.certify_rate(sample, wrong, side="upper").upper
    for found in (error, tt.certify_rate(sample, wrong)):
        saved = json.loads(json.dumps(found.to_dict()))
        assert tt.check(saved).ignored == ()
        saved["evidence"]["most"][1] += 9
        with pytest.raises(ValueError, match="does not follow"):
            tt.check(saved)


@pytest.mark.parametrize("option", [{"anytime": True}, {"guess": np.arange(1000)}])
def test_what_has_no_proof_is_refused(option):
    with pytest.raises(ValueError, match=r"Sample\.uniform"):
        tt.certify_rate(tt.Sample.stratified(STRATA, 20, seed=1), [0] * 20, **option)


@pytest.mark.parametrize(
    "option", [{"anytime": True}, {"groups": STRATA}, {"per_class": True}, {"on": "unlabeled"}]
)
def test_a_classifier_is_refused_what_has_no_proof(option):
    sample = tt.Sample.stratified(STRATA, 20, seed=1)
    with pytest.raises(ValueError, match="uniform"):
        tt.certify_classifier(STRATA, sample, STRATA[sample.rows], **option)
