"""An ensemble's statistics leave room for all the rounding that their proof counts."""

import dataclasses
from fractions import Fraction

import numpy as np
import pytest

import transbound_tables as tt
from definition import mp, real

EPSILON = Fraction(1, 2**53)


@pytest.mark.parametrize("voters", [4, 2**14])
def test_each_statistic_is_moved_by_more_than_its_count(voters):
    """A quarter of the voters err on both examples, so nothing is in fact rounded."""
    predictions = np.tile([[1, 0, 0, 0], [0, 1, 1, 1]], voters // 4)
    found = tt.certify_ensemble(predictions, [0, 1], [0, 1], posterior=np.full(voters, 1 / voters))
    lost = (2 * voters + 4100) * EPSILON
    assert Fraction(found.risk) * (1 - lost) >= Fraction(1, 4)
    assert Fraction(found.joint_error) * (1 - lost) >= Fraction(1, 16)
    assert Fraction(found.gibbs.lower) <= Fraction(1, 4) * (1 - lost)
    assert Fraction(found.disagreement) <= Fraction(3, 8) - (2 * voters + 2056) * EPSILON


@pytest.mark.parametrize(
    ("posterior", "prior"),
    [
        ([1.0, 0.0], [1 - 2.0**-30, 2.0**-30]),
        ([0.5, 0.5], [1.0, 1e-300]),
        ([0.499999, 0.5], [0.500001, 0.5]),
    ],
    ids=["small logarithms", "large logarithms", "sums that miss 1"],
)
def test_kl_is_raised_by_more_than_its_count(posterior, prior):
    found = tt.certify_ensemble([[1, 0], [0, 1]], [0, 1], [1, 0], posterior=posterior, prior=prior)
    w, v = (list(map(real, weights)) for weights in (posterior, prior))
    terms = [(a / sum(w), a, b) for a, b in zip(w, v, strict=True) if a]
    exact = sum(share * mp.log(share * sum(v) / b) for share, _, b in terms)
    size = sum(share * (abs(mp.log(a)) + abs(mp.log(b))) for share, a, b in terms)
    assert found.kl >= exact + (4 + 14 * size) * real(EPSILON)


def test_weights_that_sum_to_less_than_1_do_not_lower_the_risk():
    found = tt.certify_ensemble([[1, 0], [0, 1]], [0, 1], [0, 1], posterior=[0.499998] * 2)
    assert found.risk >= 0.5


def test_the_c_bound_is_rounded_up_twice():
    """Its fraction is padded where that is near 1, and its last difference where that is."""
    rng = np.random.default_rng(0)
    p = np.concatenate([rng.uniform(0, 0.01, 200), rng.uniform(0.49, 0.5, 200)])
    found = tt.c_bound(p, disagreement=p / 2, kl=0, m=9, N=9)
    for risk, bound in zip(map(Fraction, p.tolist()), found.tolist(), strict=True):
        assert bound >= 1 - (1 - 2 * risk) ** 2 / (1 - risk)


def test_every_bound_of_an_ensemble_is_printed_rounded_up():
    found = tt.certify_ensemble([[1, 0], [0, 1]], [0, 1], [1, 0], posterior=[0.75, 0.25])
    assert "0.7778" in str(dataclasses.replace(found, vote_bound=0.77771))
