import itertools
import json
import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import transbound_tables as tt

N = 5000
RANDOM = np.random.RandomState(0)
GRADES = RANDOM.choice(4, N, p=[0.45, 0.28, 0.18, 0.09]).astype(float)
JUDGE = GRADES + RANDOM.randn(N)
SAMPLE = tt.Sample.uniform(N, 200, seed=1)


def mean(sample=SAMPLE, values=None, **options):
    values = GRADES[sample.rows] if values is None else values
    return tt.certify_mean(sample, values, **{"between": (0, 3), **options})


def half_width(runs=12, m=400, **options):
    found = [mean(tt.Sample.uniform(N, m, seed=seed), **options) for seed in range(runs)]
    return np.mean([(each.upper - each.lower) / 2 for each in found])


def test_it_speaks_plainly_and_gives_the_estimate():
    found = mean()
    assert found.lower < GRADES.mean() < found.upper
    assert found.estimate == pytest.approx(GRADES[SAMPLE.rows].mean())
    text = " ".join(str(found).split())
    assert "the mean value over all 5,000 rows is between" in text
    assert "outside 0 to 3" in text
    assert "guess" not in text
    assert "guess was neither made" in " ".join(mean(guess=JUDGE).conditions)


@pytest.mark.slow
def test_it_is_nearly_as_narrow_as_the_normal_interval():
    normal = 1.96 * GRADES.std() * math.sqrt((1 - 400 / N) / 400)
    plain = half_width()
    assert plain < 1.09 * normal
    assert half_width(guess=JUDGE) < 1.15 * normal * math.sqrt(
        1 - np.corrcoef(GRADES, JUDGE)[0, 1] ** 2
    )
    for useless in (-JUDGE, JUDGE[::-1]):
        assert half_width(guess=useless) < 1.05 * plain


def test_a_guess_may_be_on_any_scale():
    usual = mean(guess=JUDGE)
    for guess in (JUDGE * 2.0**1000, JUDGE / 2**20, pd.Series(JUDGE)):
        assert mean(guess=guess).to_dict() == usual.to_dict()
    outlier = mean(guess=np.append(JUDGE[:-1], 1e12) * 100 - 7)
    assert outlier.upper - outlier.lower < 1.05 * (usual.upper - usual.lower)
    assert mean(guess=np.ones(N)).upper == mean().upper


def test_a_flawless_judge_helps_if_it_came_first():
    doubted, trusted = mean(guess=GRADES), mean(guess=GRADES, guess_came_first=True)
    assert trusted.upper - trusted.lower < (doubted.upper - doubted.lower) / 2
    assert "guess_came_first" in str(doubted)
    assert tt.check(trusted.to_dict()).ignored == ()


def test_a_rate_with_no_guess_is_the_exact_bound():
    outcomes = GRADES[SAMPLE.rows] > 1
    for anytime in (False, True):
        found = tt.certify_rate(SAMPLE, outcomes, anytime=anytime)
        for side in ("lower", "upper"):
            options = {"m": 200, "N": N, "delta": 0.025, "side": side, "anytime": anytime}
            assert getattr(found, side) == tt.error_bound(int(outcomes.sum()), **options)


def test_the_range_is_the_declared_one():
    """Values that all happen to be 0 or 1 say nothing of the 100 that was not drawn."""
    sample = tt.Sample.uniform(1000, 50, seed=1)
    # Five such rows escape 50 draws three times in four.
    assert tt.certify_mean(sample, np.arange(50) % 2 * 0, between=(0, 100)).upper >= 0.5
    assert tt.certify_mean(sample, np.arange(50) % 2, between=(0, 100)).upper >= 1


@pytest.mark.parametrize("values", [[0.1, 0.2, 0.7], [-1e15, 1e15, 1e-300], [1, 1, 1]])
def test_a_pool_that_is_all_labelled_gives_its_mean(values):
    found = tt.certify_mean(tt.Sample.uniform(3, 3, seed=0), values, between=(-1e15, 1e15))
    assert found.lower <= sum(map(Fraction, values)) / 3 <= found.upper
    assert found.upper <= math.nextafter(found.lower, math.inf)


def test_sorted_values_still_cover():
    pool, misses = np.arange(1000) % 2, 0
    for seed in range(40):
        rows = tt.draw_sample(1000, 60, seed=seed)
        rows = rows[np.argsort(pool[rows], kind="stable")]
        found = tt.certify_mean(tt.Sample.given(rows, 1000), pool[rows], between=(0, 1))
        misses += not found.lower <= 0.5 <= found.upper
    assert misses <= 6


def test_anytime_needs_the_order_drawn():
    with pytest.raises(ValueError, match="sorted"):
        mean(values=np.sort(GRADES[SAMPLE.rows]), anytime=True)
    with pytest.raises(ValueError, match="order of the draws"):
        mean(tt.Sample.given(SAMPLE.rows, N), anytime=True)
    fixed, anytime = mean(), mean(anytime=True)
    assert anytime.upper - anytime.lower > fixed.upper - fixed.lower
    assert "fixed before any was seen" in " ".join(fixed.conditions)
    assert "fixed before any was seen" not in " ".join(anytime.conditions)


def test_anytime_covers_values_in_the_order_of_a_drifting_pool():
    """The drift is too slight to be refused, yet the bets in that order miss most of the time."""
    pool, misses = (np.arange(N) % 10 < np.where(np.arange(N) < N / 2, 3, 7)) * 1.0, 0
    for seed in range(12):
        sample = tt.Sample.uniform(N, 100, seed=seed)
        found = mean(sample, pool[np.sort(sample.rows)], between=(0, 1), anytime=True)
        misses += not found.lower <= 0.5 <= found.upper
    assert misses <= 2


@pytest.mark.parametrize("anytime", [False, True])
@pytest.mark.parametrize("guess", [np.minimum(GRADES + (JUDGE > GRADES), 3), JUDGE + 1])
def test_labels_pasted_into_the_guess_gain_nothing(guess, anytime):
    values, pasted = GRADES[SAMPLE.rows], guess.astype(np.float32)
    values[:3] = np.nan
    options = {"values": values, "anytime": anytime, "skipped_as_worst": True}
    pasted[SAMPLE.rows[3:]] = values[3:]
    found, plain = mean(guess=pasted, **options), mean(**options)
    assert found.lower <= plain.lower < GRADES.mean() < plain.upper <= found.upper
    assert found.estimate == plain.estimate
    assert "copied into it" in " ".join(str(found).split())
    assert "copied" not in str(mean(guess=guess, **options))


def test_outcomes_by_strata_must_follow_the_rows():
    rare = np.random.RandomState(1).rand(N) < 0.03
    sample = tt.Sample.stratified(rare, {True: 100, False: 300}, seed=1)
    outcomes = rare[sample.rows]
    assert tt.certify_rate(sample, outcomes).lower < rare.mean()
    for reordered in rare[np.sort(sample.rows)], np.sort(outcomes):
        with pytest.raises(ValueError, match=r"must follow sample\.rows"):
            tt.certify_rate(sample, reordered)


def test_each_of_two_ends_gets_half_of_delta():
    both, upper, lower = mean(delta=0.1), mean(side="upper"), mean(side="lower")
    assert (both.lower, both.upper) == (lower.bound, upper.bound)
    assert upper.lower == pytest.approx(GRADES[SAMPLE.rows].sum() / N)


@pytest.mark.parametrize("guess", [None, [0, 0, 1, 1, 0, 1]])
def test_skipped_rows_cover_whatever_they_hide(guess):
    pool = np.array([1, 1, 1, 0, 0, 0.0])
    for hidden in (0, 1):
        shown, misses = np.where((pool == hidden) & (np.arange(6) % 3 > 0), np.nan, pool), 0
        for rows in itertools.combinations(range(6), 4):
            sample = tt.Sample.given(rows, 6)
            found = tt.certify_rate(sample, shown[list(rows)], guess=guess, skipped_as_worst=True)
            misses += not found.lower <= 0.5 <= found.upper
        assert misses == 0


def test_skipped_rows_count_at_the_worst_for_each_end():
    values = GRADES[SAMPLE.rows]
    gone = np.arange(200) < 20
    found = mean(values=[None] * 20 + list(values[20:]), skipped_as_worst=True)
    assert found.upper == mean(values=np.where(gone, 3, values)).upper
    assert found.lower == mean(values=np.where(gone, 0, values)).lower
    assert "20 rows without a sure label" in " ".join(str(found).split())
    nullable = pd.array(np.where(gone, None, values > 1), "boolean")
    assert tt.certify_rate(SAMPLE, nullable, skipped_as_worst=True).evidence.unsure == 20


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"between": (0, 2)}, "values must be between 0.0 and 2.0; got 3"),
        ({"between": (3, 0)}, "least and the greatest"),
        ({"between": 3}, "least and the greatest"),
        ({"between": (0, math.inf)}, "between must be"),
        ({"values": GRADES}, "each of the 200 rows"),
        ({"values": [math.nan] * 200}, "skipped_as_worst"),
        ({"values": ["2"] * 200}, "values must be an int"),
        ({"values": pd.Series(GRADES)[np.sort(SAMPLE.rows)]}, "labels"),
        ({"guess": JUDGE[SAMPLE.rows]}, "pool's 5000 rows"),
        ({"guess": np.append(JUDGE[1:], math.nan)}, "guess must be finite"),
        ({"delta": [0.1]}, "one number"),
        ({"side": "two"}, "side"),
        ({"anytime": "no"}, "anytime"),
        ({"skipped_as_worst": "no"}, "skipped_as_worst"),
        ({"sample": SAMPLE.rows, "values": [1] * 200}, "needs a Sample"),
        ({"sample": tt.Sample.guided(np.full(N, 0.9), 9, seed=1)}, "draw one by Sample.uniform"),
    ],
)
def test_bad_input_is_refused(options, complaint):
    with pytest.raises((ValueError, TypeError), match=complaint):
        mean(**options)


def test_a_rate_takes_only_truth_values():
    with pytest.raises(ValueError, match="true or false"):
        tt.certify_rate(SAMPLE, GRADES[SAMPLE.rows] / 3)


def test_rows_drawn_elsewhere_are_tested():
    with pytest.raises(ValueError, match="uniform"):
        mean(tt.Sample.given(np.arange(200), N))
    with pytest.raises(ValueError, match="guess"):
        mean(tt.Sample.given(np.argsort(JUDGE)[-200:], N), guess=JUDGE)
    assert mean(tt.Sample.given(np.arange(200), N, shuffled=True)).upper > GRADES.mean()


def test_it_works_where_numpy_raises_on_underflow():
    with np.errstate(all="raise"):
        for anytime in (False, True):
            assert mean(values=GRADES[SAMPLE.rows] * 1e-310, guess=JUDGE, anytime=anytime).upper > 0


def test_a_certificate_survives_json():
    for found in mean(), mean(guess=JUDGE, anytime=True), tt.certify_rate(SAMPLE, [True] * 200):
        assert tt.check(json.loads(json.dumps(found.to_dict()))).ignored == ()
