"""How far a build has come."""

from __future__ import annotations

import time

from .._store.blocks import Block, Plan
from .._support.progress import Meter, duration


class BuildProgress:
    """Counts the finished blocks, and estimates the time left from their costs."""

    def __init__(self, plan: Plan, shown: bool) -> None:
        self.done = 0
        self.meter = Meter(shown, leave=True)
        self._plan = plan
        self._cost_done = 0.0
        self._workers = 0
        self._started = time.monotonic()
        # The rate counts from the first result, which leaves out queueing and compiling.
        self._first: tuple[float, float] | None = None

    def skip(self, block: Block) -> None:
        self.done += 1
        self._cost_done += block.seconds

    def finish(self, block: Block) -> None:
        self.skip(block)
        if self._first is None:
            self._first = time.monotonic(), self._cost_done

    def show(self, workers: int) -> None:
        news = bool(workers) != bool(self._workers) or self.done == self._plan.count
        self._workers = workers
        status = (
            f"{self.done}/{self._plan.count} blocks, {workers} worker{'s' * (workers != 1)}, "
            f"{self._remaining(time.monotonic(), workers)}"
        )
        self.meter.show(status, self._cost_done / self._plan.seconds, at_once=news)

    def _remaining(self, now: float, workers: int) -> str:
        if self.done == self._plan.count:
            return f"took {duration(now - self._started)}"
        if not workers:
            return "waiting for a worker"
        left = self._plan.seconds - self._cost_done
        if self._first is None:
            return f"compiling, then about {duration(left / workers)} remaining"
        if now < self._first[0] + 1 or self._cost_done == self._first[1]:
            return f"about {duration(left / workers)} remaining"
        rate = (self._cost_done - self._first[1]) / (now - self._first[0])
        return f"about {duration(left / rate)} remaining"
