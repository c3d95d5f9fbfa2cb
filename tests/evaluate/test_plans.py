"""Approximate plans, against the certificates that they plan for."""

import numpy as np
import pytest

import transbound_tables as tt

N, RUNS = 20_000, 200
RANDOM = np.random.RandomState(0)
# The plans may miss their power by 0.05, and 200 runs by two standard errors more.
LEAST = 0.8 - 0.05 - 0.06


def share(reached):
    return np.mean([reached(seed) for seed in range(RUNS)])


@pytest.mark.slow
@pytest.mark.parametrize("rate", [0.5, 0.05])
@pytest.mark.parametrize("noise", [None, 0.3])
def test_a_rate_reaches_its_width(rate, noise):
    outcomes = RANDOM.rand(N) < rate
    guess = noise and outcomes + noise * RANDOM.randn(N)
    correlation = np.corrcoef(outcomes, guess)[0, 1] if noise else 0
    target = 0.1 * rate**0.3
    m = tt.plan_rate(target, N=N, rate=rate, correlation=correlation).labels

    def reached(seed, m=m):
        sample = tt.Sample.uniform(N, m, seed=seed)
        found = tt.certify_rate(sample, outcomes[sample.rows], guess=guess)
        return found.upper - found.lower <= 2 * target

    assert share(reached) >= LEAST
    assert sum(reached(seed, m // 2) for seed in range(40)) < 20


@pytest.mark.slow
@pytest.mark.parametrize("gain", [0.03, 0.08])
def test_a_comparison_reaches_its_power(gain):
    rows, truth = np.arange(2000), np.arange(2000) % 2
    split = 2000 * (0.1 + gain) / 2
    models = {"old": truth ^ (rows < split), "new": truth ^ ((split <= rows) & (rows < 200))}
    m = tt.plan_comparison(gain, N=2000, disagreement=0.1).labels

    def shown(seed):
        sample = tt.Sample.disagreements(models, m, seed=seed)
        found = tt.compare_classifiers(models, sample, truth[sample.rows])
        return found.gain("new", over="old").lower > 0

    assert LEAST <= share(shown) <= 0.97


@pytest.mark.slow
def test_a_guided_sample_reaches_its_target():
    confidence, predictions = 1 - RANDOM.beta(0.15, 2, 4000), np.arange(4000) % 2
    wrong = RANDOM.rand(4000) > confidence - 0.02
    m = tt.plan_guided(0.16, confidence=confidence, error_rate=wrong.mean()).labels

    def reached(seed):
        sample = tt.Sample.guided(confidence, m, seed=seed)
        labels = (predictions ^ wrong)[sample.rows]
        return tt.certify_classifier(predictions, sample, labels).bound <= 0.16

    assert LEAST <= share(reached) <= 0.97


def test_plans_say_that_they_are_approximate_or_out_of_reach():
    plan = tt.plan_mean(0.1, N=N, between=(0, 3))
    assert not plan.exact
    assert f"About {plan.labels:,} labels" in str(plan)
    assert tt.plan_mean(0.1, N=N, between=(0, 3), sd=1, correlation=0.8).labels < plan.labels / 3
    assert tt.plan_mean(0, N=500, between=(0, 3)).labels == 500
    assert tt.plan_mean(1e-6, N=10**9, between=(0, 3)).labels is None
    assert tt.plan_comparison(0, N=N, disagreement=0.1).labels is None
    assert tt.plan_guided(0.01, confidence=[0.9] * 99, error_rate=0.1).labels is None
    with pytest.raises(ValueError, match=r"gain must be from 0 to 0\.1"):
        tt.plan_comparison(2, N=N, disagreement=0.1)
