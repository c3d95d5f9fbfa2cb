"""The margin bound, against every labelling of small pools in exact arithmetic."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

import transbound_tables as tt
from transbound_tables.ensembles.margin import NO_COLUMN, budget, margins_of, most_errors
from transbound_tables.ensembles.vote_certificate import Setting, certify_margins


def bound_on_errors(weights, predicted, r, voters=1):
    weights = np.array(weights, float)
    blocks = [(weights[i : i + 2], predicted[i : i + 2]) for i in range(0, len(weights), 2)]
    margins, u = margins_of(blocks, voters), len(weights)
    return most_errors(margins.summary(r), budget(r, u, margins.base_loss), u)


def least_losses(weights, predicted):
    """For each number of errors, the least Gibbs loss of a labelling. One class has no weight."""
    least = {}
    for labels in itertools.product(range(len(weights[0]) + 1), repeat=len(weights)):
        loss = sum(1 - [*row, 0][y] for row, y in zip(weights, labels, strict=True))
        errors = sum(y != f % (len(weights[0]) + 1) for y, f in zip(labels, predicted, strict=True))
        least[errors] = min(loss, least.get(errors, math.inf))
    return least


def at_least(fraction):
    return float(fraction) if float(fraction) >= fraction else math.nextafter(float(fraction), 2)


@pytest.mark.parametrize("seed", range(30))
def test_the_bound_is_the_most_errors_of_any_labelling_within_the_gibbs_bound(seed):
    rng = np.random.default_rng(seed)
    u, classes, total = rng.integers(1, 5), rng.integers(1, 4), rng.choice([3, 7, 10])
    counts = rng.multinomial(total, rng.dirichlet(np.ones(classes)), u)
    weights = [[Fraction(int(count), int(total)) for count in row] for row in counts]
    stray = rng.integers(NO_COLUMN, classes, u)
    predicted = np.where(rng.random(u) < 0.75, counts.argmax(axis=1), stray)
    least = least_losses(weights, predicted)
    for loss in least.values():
        for allowed in (loss, loss - Fraction(1, 10**12)):  # on each step, and just below it
            possible = [errors for errors in least if least[errors] <= allowed]
            r = at_least(allowed / int(u))
            assert bound_on_errors(weights, predicted, r) == max(possible, default=u)


def test_rounding_does_not_hide_an_error_that_the_budget_just_pays_for():
    assert bound_on_errors([[0.7, 0.3]] * 2, np.array([0, 0]), 0.5) == 1


@pytest.mark.parametrize("voters", [1, 1000])
def test_the_allowance_covers_each_weight_being_off_by_its_proven_error(voters):
    off, u = Fraction(voters + 5, 2**53), 1
    margins = margins_of([(np.array([[0.75, 0.25]] * u), None)], voters)
    assert 0.25 - 1e-12 < margins.base_loss <= Fraction(1, 4) - off
    assert 0.5 - 1e-12 < margins.price_sums[1] <= Fraction(1, 2) - 2 * off


def test_sums_over_many_examples_are_exact_and_never_above_the_truth():
    u, top = 100_000, 0.7
    margins = margins_of([(np.array([[top, 0.2]]).repeat(u, axis=0), None)], 1)
    price = Fraction(margins.price_sums[1])
    assert all(Fraction(margins.price_sums[k]) == k * price for k in range(0, u + 1, 997))
    assert 0 <= Fraction(top) - Fraction(0.2) - price < 1e-10
    assert 0 <= u * (1 - Fraction(top)) - Fraction(margins.base_loss) < 1e-5


def test_the_budget_is_exact():
    assert budget(0.1, 3, 0.25) == 3 * Fraction(0.1) - Fraction(1, 4)
    assert most_errors([(0, 0.0), (1, 0.5), (2, 1.5)], Fraction(1, 2), 2) == 1


def test_a_classifier_that_defies_the_vote_errs_for_free_and_earns_nothing_by_it():
    weights, predicted = [[1, 0]] * 3, np.array([1, 0, 0])
    assert bound_on_errors(weights, predicted, 0.3) == 1


@pytest.mark.parametrize("weights", [[[math.nan]], [[1.1]], [[-0.1]], np.ones((1, 1), "f4")])
def test_impossible_weights_are_refused(weights):
    with pytest.raises(ValueError, match="float64, and between 0 and 1"):
        margins_of([(np.asarray(weights), None)], 1)


def test_the_gibbs_bound_and_the_margins_must_be_about_the_same_examples():
    setting = Setting("out-of-bag", "classifier", "full", 0.05, 30, 20, 20, 5, 1)
    margins = margins_of([(np.ones((10, 1)), None)], 5)
    assert certify_margins(setting, margins, None).unlabeled_errors == 10
    for wrong in [{"on": "full"}, {"N": 18}, {"side": "lower"}]:
        gibbs = tt.certify(0.1, **{"kl": 0, "m": 7, "N": 17, "on": "unlabeled"} | wrong)
        with pytest.raises(ValueError, match="upper bound on the 10 unlabelled"):
            certify_margins(setting, margins, gibbs)
    with pytest.raises(ValueError, match="cover the 11 unlabelled"):
        certify_margins(setting._replace(N=31), margins, None)
