"""The mixture bound against the same call with `dstar`."""

from __future__ import annotations

import tracemalloc
from collections.abc import Iterator
from functools import partial

import numpy as np

import transbound_tables as tt

from .queries import experiments
from .timing import Result, at_most, duration, times

_SIZES = ((250, 500), (1295, 12959), (10**6, 10**9))


def _pair(expect: tuple[float, float] | None, **given: object) -> list[partial[object]]:
    bound = partial(tt.risk_bound, **given)
    return [partial(bound, divergence="mixture", expect=expect), partial(bound, divergence="dstar")]


def results() -> Iterator[Result]:
    many = experiments(100_000)
    for expect, note in ((None, ""), ((0.2, 5.0), ", with a guess")):
        for m, N in _SIZES:
            where = f"at ({m:,}, {N:,}), `mixture`{note}"
            works = _pair(expect, **many | {"m": m, "N": N})
            yield at_most(f"1e5 bounds {where}", *times(*works, rounds=7), 10)
            works = _pair(expect, risk=0.2, kl=5.0, m=m, N=N)
            yield at_most(f"one bound {where}", *times(*works, rounds=25, calls=100), 5)
    works = _pair(None, **many)
    yield at_most("1e5 bounds, each at its own sizes, `mixture`", *times(*works, rounds=7), 10)

    plan = partial(tt.required_m, 0.2002, risk=0.2, kl=5, N=10**9, divergence="mixture")
    (seconds,) = times(plan, rounds=3)
    yield Result("`required_m` at N = 1e9, `mixture`", duration(seconds), "1 s", seconds <= 1)

    given = experiments(10**6)
    tracemalloc.start()  # NumPy reports its arrays to it
    output = np.asarray(tt.risk_bound(**given, divergence="mixture")).nbytes
    extra = (tracemalloc.get_traced_memory()[1] - output) / 1e6
    tracemalloc.stop()
    work = "1e6 bounds, memory beyond input and output, `mixture`"
    yield Result(work, f"{extra:.1f} MB", "20 MB", extra <= 20)
