"""A `Sample` stands for `labeled`, and rows without a seed are tested."""

from dataclasses import replace

import numpy as np
import pytest

import transbound_tables as tt

X = np.random.RandomState(0).rand(600)
VOTERS, TRUTH = X[:, None] > [0.3, 0.5, 0.7], X > 0.5
CALLS = {
    "ensemble": lambda *given: tt.certify_ensemble(*given, posterior=[0.1, 0.8, 0.1]).to_dict(),
    "vote": lambda *given: tt.certify_vote(*given).to_dict(),
    "posterior": lambda *given: tt.fit_posterior(*given).tolist(),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_sample_stands_for_its_rows(call):
    sample = tt.Sample.uniform(600, 200, seed=1)
    labels = TRUTH[sample.rows]
    assert call(VOTERS, sample, labels) == call(VOTERS, sample.rows, labels)
    with pytest.raises(ValueError, match="drawn from 600 rows, but the pool has 599"):
        call(VOTERS[1:], sample, labels)
    with pytest.raises(ValueError, match=r"draw one by Sample\.uniform"):
        call(VOTERS, replace(sample, design=replace(sample.design, name="guided")), labels)


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_rows_that_are_visibly_not_uniform_are_refused(call):
    with pytest.raises(ValueError, match="lie between its rows 0 and"):
        call(VOTERS, range(200), TRUTH[:200])
    assert call(VOTERS, tt.Sample.given(range(200), 600, shuffled=True), TRUTH[:200])
    rows = np.random.RandomState(0).permutation(np.flatnonzero(VOTERS[:, 0]))[:200]
    with pytest.raises(ValueError, match="first voter's class"):
        call(VOTERS, rows, TRUTH[rows])


def test_training_rows_must_leave_a_uniform_sample():
    sample = tt.Sample.uniform(600, 200, seed=1)
    labels, by_file_order = TRUTH[sample.rows], np.sort(sample.rows)[:100]
    assert tt.certify_vote(VOTERS, sample, labels, trained_on=sample.rows[:100]).bound < 1
    for labeled in (sample, sample.rows):
        with pytest.raises(ValueError, match="no uniform sample"):
            tt.certify_vote(VOTERS, labeled, labels, trained_on=by_file_order)
