"""The betting bound against bisection on SciPy's hypergeometric cdf, and the guided draw."""

from __future__ import annotations

import tracemalloc
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.stats import hypergeom

import transbound_tables as tt

from .timing import Result, at_most, times


def scalar_bisection(errors: int = 50, m: int = 1000, N: int = 50_000) -> int:
    kept, out = errors, errors + N - m + 1
    while out - kept > 1:
        middle = (kept + out) // 2
        kept, out = (middle, out) if hypergeom.cdf(errors, N, middle, m) > 0.05 else (kept, middle)
    return kept


def results() -> Iterator[Result]:
    rng = np.random.default_rng(0)

    def interval(m: int, N: int, guessed: bool) -> partial[object]:
        sample = tt.Sample.uniform(N, m, seed=1)
        guess = rng.integers(4, size=N) if guessed else None
        grades = rng.integers(4, size=m)
        if guess is not None:
            grades = np.where(rng.random(m) < 0.6, guess[sample.rows], grades)
        return partial(tt.certify_mean, sample, grades, between=(0, 3), guess=guess)

    works = interval(1000, 50_000, True), interval(10_000, 50_000, True), scalar_bisection
    small, large, bisection = times(*works, rounds=7)
    yield at_most("an interval from 1,000 labels, against one bisection", small, bisection, 150)
    yield at_most("10,000 labels against 1,000", large, small, 15)
    works = interval(1000, 10**12, False), interval(1000, 50_000, False)
    yield at_most("with no guess, N = 1e12 against 50,000", *times(*works, rounds=7), 1.5)

    confidence = rng.beta(9, 1, 10**7)
    draw = partial(tt.Sample.guided, confidence, 10_000, seed=1)
    work = "`Sample.guided`, 10,000 of 1e7 rows"
    yield at_most(
        f"{work}, against `np.sort`", *times(draw, partial(np.sort, confidence), rounds=5), 10
    )
    tracemalloc.start()
    draw()
    megabytes = (tracemalloc.get_traced_memory()[1] + confidence.nbytes) / 1e6
    tracemalloc.stop()
    yield Result(f"{work}, with its input", f"{megabytes:.0f} MB", "400 MB", megabytes < 400)
