"""Auditing what a table answers, against an oracle that shares no code with its generator."""

from __future__ import annotations

import dataclasses
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import closing
from typing import Literal, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

import transbound_tables as tt
from transbound_tables import _progress
from transbound_tables.query.types import Integers

from .._support.sizes import LARGEST_EXACT_N, power_of_ten
from .oracle import enclose_point, settle
from .oracle_rows import enclose_row
from .oracle_terms import Floats
from .samples import Point, sample_points

EVERY_POINT, EXTRA_POINTS, SAMPLES = "every point", "extra points", "samples"

_MOST_LISTED = 10
_POINTS_PER_TASK = 100


class Slack(NamedTuple):
    """How far an answer lies above ln T, in nats."""

    slack: float
    m: int
    N: int
    value: float


@dataclasses.dataclass
class Findings:
    """What one part of the audit saw, for one divergence."""

    divergence: str
    part: str
    checked: int = 0
    settled_in_balls: int = 0
    below_truth: int = 0
    least: Slack | None = None
    greatest: Slack | None = None
    worst_below_truth: list[Slack] = dataclasses.field(default_factory=list)

    def to_dict(self) -> dict[str, object]:
        return vars(self) | {
            "least": self.least and self.least._asdict(),
            "greatest": self.greatest and self.greatest._asdict(),
            "worst_below_truth": [slack._asdict() for slack in self.worst_below_truth],
        }


class _Task(NamedTuple):
    """Every m at `row_N`, or else `points`."""

    divergence: str
    part: str
    row_N: int
    points: list[Point]

    def cost(self) -> float:
        """Rough seconds; only their ratios matter."""
        return 4e-4 + 3e-11 * self.row_N**3 + 1.4e-3 * len(self.points)


def audit(
    table: tt.Table, *, all_N: int, samples: int, seed: int, workers: int, progress: bool
) -> list[Findings]:
    """Check every N <= all_N, each extra point, and `samples` points per divergence above."""
    tasks = [
        task for name in table.divergences for task in _plan(table, name, all_N, samples, seed)
    ]
    findings: dict[tuple[str, str], Findings] = {}
    total, done = sum(task.cost() for task in tasks), 0.0
    with _progress.progress(progress) as report, closing(_enclosures(tasks, workers)) as enclosures:
        for task, (low, high) in zip(tasks, enclosures, strict=True):
            key = task.divergence, task.part
            _judge(table, task, low, high, findings.setdefault(key, Findings(*key)))
            done += task.cost()
            where = f" at N = {task.row_N}" if task.row_N else ""
            report(done / total, f"{task.divergence}, {task.part}{where}")
    return list(findings.values())


def _plan(table: tt.Table, divergence: str, all_N: int, samples: int, seed: int) -> Iterator[_Task]:
    grid, sheets, _ = table._content
    for N in range(1, min(all_N, grid.max_N) + 1):
        yield _Task(divergence, EVERY_POINT, N, [])
    for part, points in {
        EXTRA_POINTS: [(m, N) for m, N in sheets[divergence].points.tolist()],
        SAMPLES: sample_points(grid, divergence, all_N, samples, seed),
    }.items():
        for m, N in points:
            if m < N > (largest := LARGEST_EXACT_N[divergence]):
                raise ValueError(
                    f"{divergence} can be audited only for N <= {power_of_ten(largest)}; "
                    f"got m = {m}, N = {N}"
                )
        for start in range(0, len(points), _POINTS_PER_TASK):
            yield _Task(divergence, part, 0, points[start : start + _POINTS_PER_TASK])


def _enclose(task: _Task) -> tuple[Floats, Floats]:
    if task.row_N:
        return enclose_row(task.divergence, task.row_N)
    low, high = np.array([enclose_point(task.divergence, m, N) for m, N in task.points]).T
    return low, high


def _enclosures(tasks: list[_Task], workers: int) -> Generator[tuple[Floats, Floats], None, None]:
    """The truth for each task, in order. Workers never see the table."""
    if workers == 1:
        yield from map(_enclose, tasks)
        return
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(workers, context, initializer=_serve_parent) as pool:
        pending: deque[Future[tuple[Floats, Floats]]] = deque()
        for task in tasks:
            pending.append(pool.submit(_enclose, task))
            if len(pending) > 3 * workers:
                yield pending.popleft().result()
        for future in pending:
            yield future.result()


def _serve_parent() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def exit_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()


def _judge(table: tt.Table, task: _Task, low: Floats, high: Floats, findings: Findings) -> None:
    ms, Ns, values = _answers(table, task)
    slacks = values - (low + high) / 2
    for i in np.flatnonzero((low <= values) & (values < high)).tolist():
        m, N = int(ms[i]), int(Ns[i])
        slacks[i] = settle(float(values[i]), task.divergence, m, N, every_K=bool(task.row_N))
        findings.settled_in_balls += 1

    def at(i: int | np.intp) -> Slack:
        return Slack(float(slacks[i]), int(ms[i]), int(Ns[i]), float(values[i]))

    below = np.flatnonzero(~(slacks >= 0))
    findings.checked += len(values)
    findings.below_truth += len(below)
    listed = [*findings.worst_below_truth, *map(at, below)]
    findings.worst_below_truth = sorted(listed)[:_MOST_LISTED]
    # m = N has no slack by definition, and would hide the least of the others.
    if len(partial := np.flatnonzero(ms < Ns)):
        least, greatest = at(partial[slacks[partial].argmin()]), at(slacks.argmax())
        findings.least = min(least, findings.least or least)
        findings.greatest = max(greatest, findings.greatest or greatest)


def _answers(table: tt.Table, task: _Task) -> tuple[Integers, Integers, Floats]:
    """What users get. At single points, the lower of the answers to a scalar and to an array."""

    divergence = cast(Literal["dstar", "kl"], task.divergence)

    def ask(m: ArrayLike, N: ArrayLike) -> Floats:
        return np.asarray(tt.lookup(m, N, divergence=divergence, table=table).log_complexity)

    if task.row_N:
        ms = np.arange(1, task.row_N + 1, dtype=np.int64)
        Ns = np.full_like(ms, task.row_N)
        return ms, Ns, ask(ms, Ns)
    ms, Ns = np.array(task.points, np.int64).T
    return ms, Ns, np.minimum(ask(ms, Ns), [ask(m, N) for m, N in task.points])
