"""The stratified bound against the exact bounds of its strata, and the power of its plans."""

from __future__ import annotations

import functools
from collections.abc import Iterator

import numpy as np

import transbound_tables as tt
from transbound_tables.evaluate.detector import found_and_missed
from transbound_tables.evaluate.strata import allot, allot_for_detector

from .timing import Result, at_most, times

_PLANS = [  # the side, the target, the strata's sizes and their rates
    ("both", 0.02, [10_000, 90_000], [0.9, 0.02]),
    ("both", 0.03, [200_000, 150_000, 3_200_000, 6_450_000], [0.12, 0.27, 0.07, 0.04]),
    ("upper", 0.07, [200_000, 150_000, 3_200_000, 6_450_000], [0.12, 0.27, 0.07, 0.04]),
    ("upper", 0.01, [5_000, 45_000], [0.02, 0.001]),
    ("lower", 0.85, [1_000] * 10, np.linspace(0.8, 0.98, 10)),
]


def speed(m: int, rate: float, dominated: bool = False) -> Result:
    """Where one stratum holds half of the pool, the pooled bound cannot cut the search short."""
    generator = np.random.default_rng(0)
    shares = generator.dirichlet([1000 if dominated else 5] + [5] * 199)
    sizes = generator.multinomial(10**9, shares).tolist()
    counts = generator.binomial(m, rate, 200).tolist()
    ours, baseline = times(
        lambda: tt.stratified_bound(counts, m=[m] * 200, N=sizes),
        lambda: [tt.error_bound(x, m=m, N=N) for x, N in zip(counts, sizes, strict=True)],
        rounds=7,
    )
    strata = "unequal strata" if dominated else "strata"
    work = f"200 {strata} of 1e9 rows, {m:,} labels each, against their exact bounds"
    return at_most(work, ours, baseline, 20)


def power(work: str, reached: list[bool]) -> Result:
    share = float(np.mean(reached))
    return Result(work, f"power {share:.3f}", "0.8, within 0.05", abs(share - 0.8) <= 0.05)


def strata_plan(side: str, target: float, N: list[int], rates: list[float]) -> Result:
    sizes, true = np.array(N), np.rint(np.multiply(N, rates)).astype(int)
    m = allot(sizes, tt.plan_strata(target, N=N, rates=rates, side=side).labels)

    @functools.cache
    def reaches(*seen: int) -> bool:
        bound = functools.partial(tt.stratified_bound, seen, m=m, N=N)
        if side == "both":
            return bound(delta=0.025) - bound(delta=0.025, side="lower") <= 2 * target
        return bound() <= target if side == "upper" else bound(side="lower") >= target

    runs = 4_000 if len(N) == 2 else 500  # two strata repeat their counts
    samples = np.random.default_rng(1).hypergeometric(true, sizes - true, m, (runs, len(N)))
    work = f"`plan_strata`, {len(N)} strata, {side} {target}: {m.sum():,} labels"
    return power(work, [reaches(*seen) for seen in samples])


def detector_plan(target: float) -> Result:
    sizes, true = np.array([97_500, 2_500]), np.array([159, 900])
    plan = tt.plan_detector(target, N=100_000, flagged=2_500, precision=0.36, recall=0.85)
    m = allot_for_detector(sizes, plan.labels)
    seen = np.random.default_rng(1).hypergeometric(true, sizes - true, m, (10_000, 2))
    found, missed = found_and_missed(seen[:, 1], seen[:, 0], m, sizes, 0.05)
    work = f"`plan_detector`, recall {target}: {m.sum():,} labels"
    return power(work, found >= target * (found + missed))


def results() -> Iterator[Result]:
    yield from (speed(100, 0.05), speed(5_000, 0.3), speed(5_000, 0.3, dominated=True))
    yield from map(detector_plan, (0.5, 0.7, 0.8))
    for plan in _PLANS:
        yield strata_plan(*plan)
