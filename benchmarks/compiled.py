"""`transbound_tables.numba` against a plain Newton loop, and against our NumPy path."""

from __future__ import annotations

import math
import subprocess
import sys
from collections.abc import Iterator
from functools import partial

import numba
import numpy as np

import transbound_tables as tt
from transbound_tables import numba as compiled

from .queries import experiments
from .timing import Result, duration, faster, times

_MILLION = 10**6
_FIRST_CALL = """
import time
start = time.perf_counter()
from transbound_tables.numba import risk_bound
risk_bound(0.2, kl=5, m=1295, N=12959)
print(time.perf_counter() - start)
"""


def usual_experiments(count: int) -> dict[str, np.ndarray]:
    """N is log-uniform from 1e3 to 1e9, and m is uniform from 2% to 98% of it."""
    rng = np.random.default_rng(1)
    N = (10 ** rng.uniform(3, 9, count)).astype(np.int64)
    return experiments(count) | {"m": (N * rng.uniform(0.02, 0.98, count)).astype(np.int64), "N": N}


@numba.njit(error_model="numpy")
def by_newton(q: np.ndarray, epsilon: np.ndarray) -> np.ndarray:
    """What a user would write: down from Pinsker's bound, with no guarantee on the side."""
    out = np.empty(len(q))
    for i in range(len(q)):
        p = min(q[i] + math.sqrt(epsilon[i] / 2), 1 - 1e-12)
        for _ in range(50):
            kl = q[i] * math.log(q[i] / p) + (1 - q[i]) * math.log((1 - q[i]) / (1 - p))
            step = (kl - epsilon[i]) * p * (1 - p) / (p - q[i])
            if step < 1e-10:
                break
            p -= step
        out[i] = p
    return out


@numba.njit
def in_a_loop(risk: np.ndarray, kl: np.ndarray, m: np.ndarray, N: np.ndarray) -> np.ndarray:
    out = np.empty(len(risk))
    for i in range(len(risk)):
        out[i] = compiled.risk_bound(risk[i], kl=kl[i], m=m[i], N=N[i])
    return out


def results() -> Iterator[Result]:
    usual = usual_experiments(_MILLION)
    yield from _arrays(usual)
    for result in _arrays(experiments(_MILLION)):
        yield result._replace(work=f"{result.work}, harder mix", target="none", met=True)

    one = [partial(path.risk_bound, 0.2, kl=5.0, m=1295, N=12959) for path in (compiled, tt)]
    yield faster("one bound from Python, against NumPy", *_warm(*one, calls=500), 10)
    bounds = partial(compiled.risk_bound, **usual, divergence="dstar")
    yield faster("`workers=2` against 1", *_warm(partial(bounds, workers=2), bounds), 1.6)
    (seconds,) = _warm(partial(in_a_loop, **usual))
    yield Result("one bound in a jitted loop", duration(seconds / _MILLION), "none", True)
    seconds = float(subprocess.check_output([sys.executable, "-c", _FIRST_CALL]))
    yield Result("import and first bound, compiling included", duration(seconds), "none", True)


def _arrays(given: dict[str, np.ndarray]) -> Iterator[Result]:
    q, m, N = given["risk"], given["m"], given["N"]
    epsilon = (given["kl"] + tt.log_complexity(m, N, divergence="kl") - math.log(0.05)) / m
    inverses = [partial(inverse, q, epsilon) for inverse in (compiled.kl_inverse, by_newton)]
    yield faster("1e6 `kl_inverse`, against a Newton loop", *_warm(*inverses), 2.5)
    for name in ("dstar", "auto"):
        bounds = [partial(path.risk_bound, **given, divergence=name) for path in (compiled, tt)]
        yield faster(f"1e6 `{name}` bounds, against NumPy", *_warm(*bounds), 2)
    lookups = [partial(path.log_complexity, m, N) for path in (compiled, tt)]
    yield faster("1e6 lookups, against NumPy", *_warm(*lookups), 2)


def _warm(*works: partial[object], calls: int = 1) -> list[float]:
    for work in works:
        work()
    return times(*works, rounds=9, calls=calls)
