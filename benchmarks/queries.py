"""Lookups and bounds against SciPy's interpolator and root finder."""

from __future__ import annotations

import compileall
import math
import subprocess
import sys
import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy.interpolate import RegularGridInterpolator
from scipy.optimize import brentq

import transbound_tables as tt
from transbound_generator import exact_log_complexity

from .timing import Result, at_most, duration, faster, times

_MILLION = 10**6
_LOOP_SAMPLE = 20_000  # calls of brentq that are timed, and scaled to a million


def experiments(count: int) -> dict[str, np.ndarray]:
    """N is log-uniform up to 1e9. m is uniform up to N for half, log-uniform for the rest."""
    rng = np.random.default_rng(0)
    N = np.exp(rng.uniform(math.log(100), math.log(1e9), count)).astype(np.int64)
    share = rng.random(count)
    m = np.where(rng.random(count) < 0.5, 1 + share * (N - 1), N**share).astype(np.int64)
    return {"risk": rng.uniform(0.001, 0.5, count), "kl": rng.uniform(0, 50, count), "m": m, "N": N}


def _excess(p: float, q: float, epsilon: float) -> float:
    return q * math.log(q / p) + (1 - q) * math.log((1 - q) / (1 - p)) - epsilon


def by_brentq(q: float, epsilon: float) -> float:
    top = 1 - 1e-15
    return brentq(_excess, q, top, (q, epsilon)) if _excess(top, q, epsilon) > 0 else 1.0


def results() -> Iterator[Result]:
    for divergence in ("dstar", "kl"):
        for result in (*_lookups(divergence), *_bounds(divergence), _first_answer(divergence)):
            yield result._replace(work=f"{result.work}, `{divergence}`")
    yield from _past_the_table()
    yield from _hot_loops()
    given = {"risk": 0.2, "kl": 5, "N": 10**9, "divergence": "best"}
    plans = [partial(tt.required_m, 0.2002, on=on, **given) for on in ("full", "unlabeled")]
    seconds = max(times(*plans, rounds=3))
    yield Result("`required_m` at N = 1e9", duration(seconds), "1 s", seconds <= 1)


def _lookups(divergence: str) -> Iterator[Result]:
    rng, given = np.random.default_rng(1), experiments(_MILLION)
    axis = np.linspace(0, math.log(1e9), 300)
    interpolator = RegularGridInterpolator((axis, axis), rng.random((300, 300)))
    points = np.log(np.stack([given["m"], given["N"]], axis=1))
    lookup = partial(tt.log_complexity, divergence=divergence)
    many = partial(lookup, given["m"], given["N"]), partial(interpolator, points)
    yield faster("1e6 lookups", *times(*many, rounds=9), 2)
    one = partial(lookup, 2708, 99_289), partial(interpolator, points[0])
    yield faster("one lookup", *times(*one, rounds=20, calls=200), 4)


def _past_the_table() -> Iterator[Result]:
    for divergence, m in (("dstar", 5), ("dstar", 10**6), ("kl", 10**6), ("kl", 10**9)):
        lookup = partial(tt.log_complexity, divergence=divergence)
        pair = partial(lookup, m, 10**12), partial(lookup, 2708, 99_289)
        work = f"one lookup by `{tt.lookup(m, 10**12, divergence=divergence).source}`"
        yield at_most(f"{work}, against one inside", *times(*pair, rounds=20, calls=200), 3)
    slack = 0.0
    for N in (10**9 + 1, 10**10, 10**11, 10**12):
        steps = np.geomspace(1, N // 2, 80).astype(np.int64)
        m = np.concatenate([steps, N - steps])
        exact = exact_log_complexity(m, N, divergence="kl")
        slack = max(slack, (tt.log_complexity(m, N, divergence="kl") - exact).max())
    yield Result("slack of `kl`, N from 1e9 to 1e12", f"{slack:.4f} nat", "1.01", slack <= 1.01)


def _hot_loops() -> Iterator[Result]:
    scalar = partial(tt.risk_bound, 0.2, kl=5.0, m=1295, N=12959)
    for work, function, risk in (
        ("a bound in an array of one entry", tt.risk_bound, np.array([0.2])),
        ("a scalar gradient", tt.risk_bound_gradient, 0.2),
    ):
        pair = partial(function, risk, **scalar.keywords), scalar
        yield at_most(f"{work}, against a scalar bound", *times(*pair, rounds=20, calls=200), 3)


def _bounds(divergence: str) -> Iterator[Result]:
    given, bound = experiments(_MILLION), partial(tt.risk_bound, divergence=divergence)
    log_T = tt.log_complexity(given["m"], given["N"], divergence="kl")
    epsilon = (given["kl"] + log_T - math.log(0.05)) / given["m"]
    sample = np.stack([given["risk"], epsilon], axis=1)[:_LOOP_SAMPLE].tolist()
    many = partial(bound, **given), lambda: [by_brentq(*row) for row in sample]
    seconds, loop = times(*many, rounds=5)
    yield faster("1e6 bounds", seconds, loop * _MILLION / _LOOP_SAMPLE, 30)

    epsilon = (5 + tt.log_complexity(1295, 12959, divergence="kl") - math.log(0.05)) / 1295
    ours = partial(bound, 0.2, kl=5.0, m=1295, N=12959)
    theirs = partial(brentq, _excess, 0.2, 1 - 1e-15, (0.2, epsilon))
    yield at_most("one bound", *times(ours, theirs, rounds=20, calls=200), 1.5)

    tenfold = partial(bound, **experiments(10 * _MILLION))
    # Ten runs of 1e6 last as long as one of 1e7, so both meet as much of the machine's noise.
    seconds, ten_runs = times(tenfold, lambda: [bound(**given).size for _ in range(10)], rounds=3)
    yield at_most("1e7 bounds against 1e6", seconds, ten_runs / 10, 12)
    tracemalloc.start()  # NumPy reports its arrays to it
    output = tenfold().nbytes
    extra = (tracemalloc.get_traced_memory()[1] - output) / 1e6
    tracemalloc.stop()
    yield Result(
        "1e7 bounds, memory beyond input and output", f"{extra:.1f} MB", "100 MB", extra <= 100
    )


def _first_answer(divergence: str) -> Result:
    # An installed package has its bytecode, as the baseline's packages do.
    compileall.compile_dir(Path(tt.__file__).parent, quiet=1)
    answer = f"tt.risk_bound(0.2, kl=5, m=1295, N=12959, divergence={divergence!r})"
    scripts = (f"import transbound_tables as tt; {answer}", "import numpy, h5py")
    works = [partial(subprocess.run, [sys.executable, "-c", text], check=True) for text in scripts]
    return at_most("new process to first answer", *times(*works, rounds=20), 1.5)
