"""Time and memory of `certify_ensemble`, `certify_vote` and `fit_posterior` on large pools.

The baseline is the least that any method does: weigh the votes on every row, in blocks, unchecked.
"""

from __future__ import annotations

import functools
import time
import tracemalloc
from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np
from numpy.typing import NDArray

import transbound_tables as tt

from .timing import Result, at_most

Order = Literal["C", "F"]

# name: (classes, memory order). The largest, float64, takes 1.6 GB at full size.
CASES: dict[str, tuple[NDArray[np.generic], Order]] = {
    "int8": (np.array([-1, 1], np.int8), "C"),
    "bool, by columns": (np.array([False, True]), "F"),
    "float64": (np.array([-1.0, 1.0]), "C"),
    "int8, ten classes": (np.arange(10, dtype=np.int8), "C"),
}


def measure(N: int = 1_000_000, voters: int = 200) -> dict[str, dict[str, float]]:
    """For each case, with half of the rows labelled: its times, and its peak beyond the input."""
    return {name: measure_case(*case, N, voters) for name, case in CASES.items()}


def measure_case(
    classes: NDArray[np.generic], order: Order, N: int, voters: int
) -> dict[str, float]:
    rng = np.random.default_rng(0)
    predictions = np.empty((N, voters), classes.dtype, order)
    for start in range(0, N, 10_000):
        block = predictions[start : start + 10_000]
        block[:] = classes[rng.integers(len(classes), size=block.shape, dtype=np.int8)]
    posterior = rng.dirichlet(np.ones(voters))

    def certifier(rows: int) -> Callable[[], object]:
        labeled = rng.permutation(rows)[: rows // 2]
        labels = rng.choice(classes, len(labeled))
        return lambda: tt.certify_ensemble(predictions[:rows], labeled, labels, posterior=posterior)

    def baseline() -> None:
        for start in range(0, N, 1000):
            (predictions[start : start + 1000] == classes[0]).astype(np.float64) @ posterior

    whole, tenth = certifier(N), certifier(N // 10)
    tenth()  # loads the table
    seconds = _seconds(whole)
    return {
        "seconds": seconds,
        "ratio_to_baseline": seconds / _seconds(baseline),
        "ratio_to_a_tenth_of_the_rows": seconds / _seconds(tenth),
        "input_mb": predictions.nbytes / 1e6,
        "extra_mb": _peak_mb(whole),
    }


def results(N: int = 50_000, voters: int = 1000, classes: int = 10) -> Iterator[Result]:
    """`certify_vote` and `fit_posterior` with half of the rows labelled, then a wide data frame."""
    rng = np.random.default_rng(0)
    truth = rng.integers(classes, size=N, dtype=np.int8)
    predictions = rng.integers(classes, size=(N, voters), dtype=np.int8)
    is_right = rng.integers(10, size=(N, voters), dtype=np.int8) < np.arange(voters) % 8
    np.copyto(predictions, truth[:, None], where=is_right)
    labeled = rng.permutation(N)[: N // 2]
    given, uniform = (predictions, labeled, truth[labeled]), np.full(voters, 1 / voters)

    def baseline() -> None:
        for start in range(0, N, 128):
            for value in range(classes):
                (predictions[start : start + 128] == value).astype(np.float64) @ uniform

    least = _seconds(baseline)
    for work in (tt.certify_vote, tt.fit_posterior):
        call = functools.partial(work, *given)
        seconds, extra = _seconds(call, rounds=1), _peak_mb(call)
        yield Result(
            f"`{work.__name__}`, {N:,} × {voters:,} × {classes} classes",
            f"{extra:.0f} MB beyond the input; {seconds:.1f} s, "
            f"{seconds / least:.1f}× the baseline",
            "1 GB",
            extra < 1000,
        )
    wide, narrow = (_nullable_frame_seconds(width) for width in (8 * voters, voters))
    work_done = f"`certify_ensemble`, a nullable frame of {8 * voters:,} voters against {voters:,}"
    yield at_most(work_done, wide, narrow, 12)


def _nullable_frame_seconds(voters: int) -> float:
    import pandas as pd

    frame = pd.DataFrame(np.random.default_rng(0).integers(2, size=(500, voters))).astype("Int64")
    posterior = np.full(voters, 1 / voters)
    return _seconds(lambda: tt.certify_ensemble(frame, [0, 1], [0, 1], posterior=posterior))


def _peak_mb(work: Callable[[], object]) -> float:
    tracemalloc.start()  # NumPy reports its arrays to it
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def _seconds(work: Callable[[], object], rounds: int = 2) -> float:
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
