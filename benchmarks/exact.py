"""Exact T against the definition through scipy.stats.hypergeom."""

from __future__ import annotations

import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np
from scipy.special import logsumexp, rel_entr
from scipy.stats import hypergeom

from transbound_generator import exact_log_complexity

from .timing import Result, at_most, duration, faster, times

_BETAS = (0.9, 0.5, 0.1, 0.03, 0.01, 0.001, 0.0001)
# From one labelled example of 1e4, to one unlabelled.
_SWEEP = (*np.geomspace(1e-4, 0.5, 180).tolist(), *(1 - np.geomspace(1e-4, 0.4, 20)).tolist())
# Peak memory, in kB on Linux, after N = 1e4 and after N = 1e9.
_PEAKS = """
import sys
from transbound_generator import exact_log_complexity
for N in (10**4, 10**9):
    for beta in (0.9, 0.5, 0.1, 0.01, 0.001):
        exact_log_complexity(round(beta * N), N, divergence=sys.argv[1])
    print(next(line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line))
"""


def by_definition(divergence: str, m: int, N: int) -> float:
    """Every K, vectorised in a, with logpmf: pmf is far slower at this size."""
    u, best = N - m, 0.0
    for K in range(1, N):
        a, p = np.arange(max(0, K - u), min(m, K) + 1), K / N
        exponent = rel_entr(a, m * p) + rel_entr(m - a, m * (1 - p))
        if divergence == "dstar":
            exponent += rel_entr(K - a, u * p) + rel_entr(u - K + a, u * (1 - p))
        best = max(best, logsumexp(hypergeom.logpmf(a, N, K, m) + exponent))
    return best


def worst_tenfold(divergence: str, beta: float) -> tuple[float, float]:
    """The seconds after and before the steepest step from N = 1e4 to 1e9."""
    exact = partial(exact_log_complexity, divergence=divergence)
    works = [partial(exact, round(beta * 10**k), 10**k) for k in range(4, 10)]
    before, after = max(pairwise(times(*works, rounds=15)), key=lambda t: t[1] / t[0])
    return after, before


def second_process() -> Result:
    """The whole process, imports included, once a first one has compiled the kernel."""
    code = "from transbound_generator import exact_log_complexity as exact; exact(250, 500)"
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | {"NUMBA_CACHE_DIR": folder}
        run = partial(subprocess.check_call, [sys.executable, "-c", code], env=env)
        (first,), (second,) = times(run, rounds=1), times(run, rounds=5)
    measured = f"{duration(second)} ({duration(first)} in the first)"
    return Result("exact T at (250, 500), a second process", measured, "1.5 s", second <= 1.5)


def results() -> Iterator[Result]:
    yield second_process()
    for name in ("dstar", "kl"):
        exact = partial(exact_log_complexity, divergence=name)
        started = time.perf_counter()
        expected = by_definition(name, 1295, 12959)
        baseline = time.perf_counter() - started
        if not math.isclose(exact(1295, 12959), expected, abs_tol=1e-8):
            raise AssertionError(f"the baseline disagrees for {name}")
        (seconds,) = times(partial(exact, 1295, 12959), rounds=20)
        yield faster(f"exact T at (1295, 12959), `{name}`", seconds, baseline, 1000)

        # kl is flattest where its best K leaves N/2, near m = 2.4 sqrt(N), and changes its method
        # just above m = N/32.
        ms = [*np.geomspace(1, 10**9 - 1, 100).astype(np.int64), *range(70_000, 80_000, 250)]
        ms.append(10**9 // 32 + 1)
        seconds, m = max((times(partial(exact, m, 10**9), rounds=3)[0], m) for m in ms)
        yield faster(f"exact T at N = 1e9, worst m ({m:,}), `{name}`", seconds, baseline, 1)

        for beta in _BETAS:
            after, before = worst_tenfold(name, beta)
            yield at_most(f"exact T, worst tenfold N, β = {beta}, `{name}`", after, before, 4)
        steps = {beta: worst_tenfold(name, beta) for beta in _SWEEP}
        beta = max(steps, key=lambda beta: steps[beta][0] / steps[beta][1])
        work = f"exact T, worst tenfold N, worst of {len(_SWEEP)} β ({beta:.3g}), `{name}`"
        yield at_most(work, *steps[beta], 4)

        peaks = subprocess.check_output([sys.executable, "-c", _PEAKS, name])
        small, large = (int(kB) / 1000 for kB in peaks.split())
        measured = f"{large:.0f} MB against {small:.0f} MB"
        yield Result(f"peak memory, N = 1e9 and 1e4, `{name}`", measured, "flat", large < small + 5)
