"""A Series with the default index, or of one entry, has no labels that could clash."""

import numpy as np
import pandas as pd
import pytest

import transbound_tables as tt

RANDOM = np.random.RandomState(0)
TRUTH = RANDOM.randint(2, size=100)
VOTES = pd.DataFrame(TRUTH[:, None] ^ (RANDOM.rand(100, 3) < 0.2), columns=list("abc"))
ROWS, WEIGHTS = RANDOM.permutation(100)[:20], [0.5, 0.3, 0.2]
INDEXES = [VOTES.index, VOTES.index + 1000, [f"id{i}" for i in range(100)], RANDOM.permutation(100)]


def bound(risk=(0.1, 0.2, 0.3), kl=(1, 2, 3), m=250):
    return tt.risk_bound(risk, kl=kl, m=m, N=500).tolist()


def ensemble(votes=VOTES, rows=ROWS, labels=TRUTH[ROWS], posterior=WEIGHTS):
    return tt.certify_ensemble(votes, rows, labels, posterior=posterior).to_dict()


@pytest.mark.parametrize("index", INDEXES)
def test_labels_and_weights_with_the_default_index(index):
    given = {"labels": pd.Series(TRUTH[ROWS]), "posterior": pd.Series(WEIGHTS)}
    assert ensemble(VOTES.set_axis(index), **given) == ensemble()


@pytest.mark.parametrize("index", INDEXES[:3])
def test_predictions_with_the_default_index(index):
    truth = pd.Series(TRUTH, index)
    found = tt.certify_classifier(VOTES.a, ROWS, truth.iloc[ROWS], groups=truth)
    assert found == tt.certify_classifier(VOTES.a.to_numpy(), ROWS, TRUTH[ROWS], groups=TRUTH)


def test_arguments_that_broadcast():
    named = pd.Series([0.1, 0.2, 0.3], list("abc"))
    assert bound(named, pd.Series([1, 2, 3])) == bound()
    assert bound(named, pd.Series([5.0], ["kl"])) == bound(pd.Series(named.values), pd.Series([5]))
    assert bound(named, pd.Series([5.0])) == bound(kl=5)


def test_what_still_clashes():
    default, named = pd.Series([0.1, 0.2, 0.3]), pd.Series([1, 2, 3], list("abc"))
    for call in (
        lambda: bound(default, pd.Series([1, 2, 3])[::-1]),
        lambda: bound(default, named, (100 * named)[::-1]),
        lambda: ensemble(labels=pd.Series(TRUTH).iloc[ROWS[::-1]]),
        lambda: ensemble(rows=range(5), labels=pd.Series(TRUTH).iloc[5:10]),
    ):
        with pytest.raises(ValueError, match="their labels disagree"):
            call()
