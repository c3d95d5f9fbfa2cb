"""A detector's four claims, and the plans for samples by strata."""

import functools
import itertools
import json
import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import transbound_tables as tt
from hypergeometric_oracle import lower_count, tails, upper_count
from transbound_tables.evaluate.design import Design
from transbound_tables.evaluate.strata import allot, allot_for_detector
from transbound_tables.evaluate.stratified import StrataCounts

FLAGGED = np.arange(2000) % 10 == 0
POSITIVE = np.arange(2000) % 30 % 20 == 0
POSITIVE[7::100] = True
SAMPLE = tt.Sample.for_detector(FLAGGED, 300, seed=1)


@functools.cache
def certified(name, N, m, x, delta=0.05):
    """Each pair is for the rows that are not flagged, and for those that are."""
    sizes, drawn, seen = np.array([N, m, x])
    counts = StrataCounts(sizes=sizes, drawn=drawn, fewest=seen, most=seen)
    design = Design(name=name, N=sum(N), m=sum(m), seed=0)
    return tt.DetectorCertificate(design=design, delta=delta, counts=counts)


def holds(found, flagged, missed, hits):
    ratios = (
        (hits, flagged),
        (hits, hits + missed),
        (2 * hits, flagged + hits + missed),
        (missed, 1),
    )
    truths = (Fraction(part, whole) if whole else 0 for part, whole in ratios)
    return all(c.lower <= truth <= c.upper for c, truth in zip(found.claims, truths, strict=True))


@pytest.mark.parametrize("delta", [0.05, 0.5])
@pytest.mark.parametrize(
    ("name", "N", "allotments"),
    [
        ("detector", (24, 12), [(8, 4)]),
        ("detector", (30, 3), [(9, 3)]),
        ("detector", (4, 30), [(4, 7)]),
        ("detector", (30, 0), [(7, 0)]),
        ("uniform", (16, 7), [(6 - m, m) for m in range(7)]),
    ],
)
def test_joint_coverage_of_every_small_pool(name, N, allotments, delta):
    def ways(x, m, K, N):
        return math.comb(K, x) * math.comb(N - K, m - x)

    samples, worst = sum(math.prod(map(math.comb, N, m)) for m in allotments), 0
    for K in itertools.product(*(range(size + 1) for size in N)):
        failing = sum(
            count
            for m in allotments
            for x in itertools.product(*(range(n + 1) for n in m))
            if (count := math.prod(map(ways, x, m, K, N)))
            and not holds(certified(name, N, m, x, delta), N[1], *K)
        )
        worst = max(worst, Fraction(failing, samples))
    assert delta / 5 < worst <= Fraction(delta)


def test_the_claims_are_those_of_two_exact_bounds():
    found = tt.certify_detector(FLAGGED, SAMPLE, POSITIVE[SAMPLE.rows])
    seen = np.bincount(FLAGGED[SAMPLE.rows], POSITIVE[SAMPLE.rows]).astype(int).tolist()
    hits = lower_count(seen[1], 60, 200, 0.0075, False)
    missed = upper_count(seen[0], 240, 1800, 1 - 0.95 / 0.9925, False)
    assert (found.missed.lower, found.missed.upper) == (seen[0], missed)
    exact = [(hits, 200), (hits, hits + missed), (2 * hits, 200 + hits + missed)]
    for claim, ratio in zip((found.precision, found.recall, found.f1), exact, strict=True):
        assert 0 <= Fraction(*ratio) - Fraction(claim.lower) < 2**-53
    assert float(f"{found:.2f}") == math.floor(100 * found.recall.lower) / 100


@pytest.mark.parametrize("name", ["detector", "uniform"])
def test_the_two_parts_spend_delta_and_no_more(name):
    found = certified(name, (10**9, 10**8), (1600, 400), (3, 140))
    too_few, too_many = round(found.precision.lower * 10**8) - 1, int(found.missed.upper) + 1
    both_hold = tails(139, 400, too_few, 10**8)[0] * tails(3, 1600, too_many, 10**9)[1]
    assert 0.95 <= both_hold < 0.95001


def test_a_skipped_label_is_refused_or_counts_at_the_worst():
    labels, skipped = POSITIVE[SAMPLE.rows].astype(object), np.arange(300) < 40
    labels[skipped] = None
    with pytest.raises(ValueError, match="skipped_as_worst"):
        tt.certify_detector(FLAGGED, SAMPLE, labels)
    found = tt.certify_detector(FLAGGED, SAMPLE, labels, skipped_as_worst=True)
    assert "40 skipped rows" in " ".join(str(found).split())
    worst, best = (
        tt.certify_detector(FLAGGED, SAMPLE, np.where(skipped, guess[SAMPLE.rows], labels))
        for guess in (~FLAGGED, FLAGGED)
    )
    for i in range(3):
        assert found.claims[i][1:3] == (worst.claims[i].lower, best.claims[i].upper)
    assert found.missed[1:3] == (best.missed.lower, worst.missed.upper)


@pytest.mark.parametrize("label", ["yes", "1", 2, -1, 0.5])
def test_other_values_than_truth_values_are_refused(label):
    with pytest.raises((ValueError, TypeError), match="labels must"):
        tt.certify_detector(FLAGGED, SAMPLE, [label] + [0] * 299, skipped_as_worst=True)
    with pytest.raises(ValueError, match="flagged must be true or false"):
        tt.Sample.for_detector([label, 0, 1], 2, seed=1)


@pytest.mark.parametrize("dtype", [int, float, object, "boolean", "Int8"])
def test_the_type_of_a_truth_value_changes_nothing(dtype):
    flagged, labels = (pd.Series(column).astype(dtype) for column in (FLAGGED, POSITIVE))
    assert tt.Sample.for_detector(flagged, 300, seed=1).design == SAMPLE.design
    found = tt.certify_detector(flagged, SAMPLE, labels.iloc[SAMPLE.rows])
    assert found.claims == tt.certify_detector(FLAGGED, SAMPLE, POSITIVE[SAMPLE.rows]).claims


@pytest.mark.parametrize("flagged", [~FLAGGED, np.roll(FLAGGED, 1), FLAGGED | POSITIVE])
def test_other_flags_than_those_of_the_draw_are_refused(flagged):
    with pytest.raises(ValueError, match="needs a new sample"):
        tt.certify_detector(flagged, SAMPLE, POSITIVE[SAMPLE.rows])


def test_rows_drawn_elsewhere_must_say_that_they_are_stratified():
    rows = tt.Sample.stratified(FLAGGED, {True: 150, False: 150}, seed=1).rows
    with pytest.raises(ValueError, match="strata="):
        tt.certify_detector(FLAGGED, tt.Sample.given(rows, 2000), POSITIVE[rows])
    given = tt.Sample.given(rows, 2000, strata=FLAGGED)
    assert tt.certify_detector(FLAGGED, given, POSITIVE[rows]).precision.lower > 0.5
    with pytest.raises(ValueError, match="needs a new sample"):
        tt.certify_detector(POSITIVE, given, POSITIVE[rows])


def test_labels_in_the_pools_order_are_refused():
    with pytest.raises(ValueError, match="pool's order"):
        tt.certify_detector(FLAGGED, SAMPLE, FLAGGED[np.sort(SAMPLE.rows)])


@pytest.mark.parametrize("sample", [SAMPLE, tt.Sample.uniform(2000, 300, seed=1)])
def test_a_certificate_checks_until_it_is_changed(sample):
    text = json.dumps(tt.certify_detector(FLAGGED, sample, POSITIVE[sample.rows]).to_dict())
    assert tt.check(json.loads(text)).ignored == ()
    for path, change in [
        (("claims", 1, "lower"), 1e-9),
        (("claims", 3, "upper"), -1),
        (("counts", "most", 0), 1),
        (("counts", "sizes", 0), 1),
    ]:
        saved = json.loads(text)
        saved[path[0]][path[1]][path[2]] += change
        with pytest.raises(ValueError, match="the certificate's"):
            tt.check(saved)


def test_rare_positives_get_useful_bounds():
    seen = np.random.default_rng(0).hypergeometric(
        [154, 846], [88_483, 1517], [1600, 400], (300, 2)
    )
    found = [certified("detector", (88_637, 2363), (1600, 400), tuple(x)) for x in seen]
    assert np.mean([one.precision.lower for one in found]) >= 0.30
    assert np.mean([one.recall.lower for one in found]) >= 0.63


@pytest.mark.slow
@pytest.mark.parametrize("power", [0.5, 0.9])
def test_a_plan_for_a_recall_has_its_power(power):
    sizes, true = np.array([97_500, 2500]), np.array([159, 900])
    guesses = {"N": 100_000, "flagged": 2500, "precision": 0.36, "recall": 0.85}
    m = allot_for_detector(sizes, tt.plan_detector(0.75, **guesses, power=power).labels)
    seen = np.random.default_rng(1).hypergeometric(true, sizes - true, m, (1500, 2))
    found = [certified("detector", tuple(sizes), tuple(m), tuple(x)) for x in seen]
    assert abs(np.mean([one.recall.lower >= 0.75 for one in found]) - power) <= 0.05


def test_a_recall_out_of_reach_is_said_plainly():
    guesses = {"N": 10**6, "flagged": 2500, "precision": 0.36, "recall": 0.85}
    plan = tt.plan_detector(0.8, **guesses, budget=5000)
    assert plan.labels is None
    assert "No number of labels up to 5,000" in str(plan)
    assert f"take about {tt.plan_detector(0.8, **guesses, budget=10**6).labels:,}" in str(plan)
    assert "the true one is 0.85" in str(tt.plan_detector(0.9, **guesses))
    with pytest.raises(ValueError, match="imply"):
        tt.plan_detector(0.001, **guesses | {"recall": 0.0001})


@pytest.mark.slow
@pytest.mark.parametrize(("side", "target"), [("upper", 0.13), ("lower", 0.085)])
def test_a_plan_for_strata_has_its_power(side, target):
    sizes, true = np.array([10_000, 90_000]), np.array([9000, 1800])
    m = allot(sizes, tt.plan_strata(target, N=sizes, rates=true / sizes, side=side).labels)
    bound = functools.cache(lambda *x: tt.stratified_bound(x, m=m, N=sizes, side=side))
    seen = np.random.default_rng(1).hypergeometric(true, sizes - true, m, (2000, 2))
    excess = np.array([bound(*x) for x in seen]) - target
    assert abs(np.mean(excess <= 0 if side == "upper" else excess >= 0) - 0.8) <= 0.05


def test_a_bound_beyond_the_true_rate_has_no_plan():
    assert tt.plan_strata(0.05, N=[100, 100], rates=0.1, side="upper").labels is None
    assert tt.plan_strata(0.15, N=[100, 100], rates=0.1, side="lower").labels is None
    with pytest.raises(ValueError, match="one entry for each stratum"):
        tt.plan_strata(0.05, N=[100, 100], rates=[0.1] * 3)
