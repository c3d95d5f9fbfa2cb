"""The exact bound against bisection on SciPy's hypergeometric distribution, and planning."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.stats import hypergeom

import transbound_tables as tt

from .timing import Result, at_most, duration, faster, times

_MANY = 10_000


def by_bisection(errors: np.ndarray, m: np.ndarray, N: np.ndarray) -> np.ndarray:
    kept, out = errors, errors + N - m + 1
    while np.any(out - kept > 1):
        middle = (kept + out) // 2
        keep = hypergeom.cdf(errors, N, middle, m) > 0.05
        kept, out = np.where(keep, middle, kept), np.where(keep, out, middle)
    return kept / N


def results() -> Iterator[Result]:
    for errors, m, N in ((25, 500, 50_000), (0, 100, 1000), (500, 1000, 10**6)):
        ours = partial(tt.error_bound, errors, m=m, N=N)
        taken = times(ours, partial(by_bisection, errors, m, N), rounds=9, calls=10)
        yield faster(f"one bound, {errors} errors in {m:,} of {N:,}", *taken, 3)
    yield from _many()
    small = partial(tt.error_bound, 25, m=500, N=50_000)
    for share in (0, 0.05, 0.5):
        large = partial(tt.error_bound, int(share * 10**6), m=10**6, N=10**12)
        work = f"one bound at m = 1e6, N = 1e12 and error rate {share}, against a small one"
        yield at_most(work, *times(large, small, rounds=9, calls=10), 100)
    for target, anytime in ((0.0503, False), (0.0506, True)):
        plan = partial(tt.required_labels, target, error_rate=0.05, N=10**12, anytime=anytime)
        (seconds,) = times(plan, rounds=3)
        work = f"`required_labels` at N = 1e12, {plan():,} labels{', anytime' * anytime}"
        yield Result(work, duration(seconds), "2 s", seconds <= 2)


def _many() -> Iterator[Result]:
    rng = np.random.default_rng(0)
    varied = rng.integers(100, 1000, _MANY)
    sizes = {
        "m = 1,000, N = 1e6": (np.full(_MANY, 1000), np.full(_MANY, 10**6)),
        "m to 1,000, N to 5,000": (varied, rng.integers(1000, 5000, _MANY)),
        # SciPy is at its fastest here, just past the sizes for which it factorises into primes.
        "m to 1,000, N from 2e5 to 1e6": (varied, rng.integers(2 * 10**5, 10**6, _MANY)),
        "m to 1,000, N from 1e6 to 1e8": (varied, rng.integers(10**6, 10**8, _MANY)),
    }
    for name, (m, N) in sizes.items():
        errors = rng.binomial(m, rng.uniform(0, 0.5, _MANY))
        theirs = partial(by_bisection, errors, m, N)
        ours, baseline = times(partial(tt.error_bound, errors, m=m, N=N), theirs, rounds=5)
        yield faster(f"10,000 bounds, {name}", ours, baseline, 30)
