"""How far a build has come, on standard error."""

from __future__ import annotations

import math
import sys
import time
from contextlib import suppress

from .._store.blocks import Block, Plan


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{math.ceil(seconds)} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


class Progress:
    """One line that is redrawn on a terminal; elsewhere a line now and then, as suits a log."""

    def __init__(self, plan: Plan, shown: bool) -> None:
        self.done = 0
        self._plan, self._shown = plan, shown
        self._terminal = shown and sys.stderr.isatty()
        self._cost_done = 0.0
        self._started = time.monotonic()
        # The rate counts from the first result, which leaves out queueing and compiling.
        self._first: tuple[float, float] | None = None
        self._next_line = 0.0
        self._last_line, self._open_line = "", False

    def skip(self, block: Block) -> None:
        self.done += 1
        self._cost_done += block.seconds

    def finish(self, block: Block) -> None:
        self.skip(block)
        if self._first is None:
            self._first = time.monotonic(), self._cost_done
        if self.done == self._plan.count:
            self._next_line = 0.0

    def show(self, workers: int) -> None:
        now = time.monotonic()
        if now < self._next_line:
            return
        pause = 0.2 if self._terminal else min(2 + (now - self._started) / 10, 60)
        self._next_line = now + pause if workers else now  # the first worker is news
        line = (
            f"{self._cost_done / self._plan.seconds:4.0%}  {self.done}/{self._plan.count} blocks, "
            f"{workers} worker{'s' * (workers != 1)}, {self._remaining(now, workers)}"
        )
        if line != self._last_line:
            self._write(f"\r{line}\x1b[K" if self._terminal else f"{line}\n")
            self._last_line, self._open_line = line, self._terminal

    def note(self, message: str) -> None:
        self.end_line()
        self._write(f"{message}\n")

    def end_line(self) -> None:
        if self._open_line:
            self._write("\n")
        self._open_line = False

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

    def _write(self, text: str) -> None:
        if self._shown:
            with suppress(OSError):  # a closed terminal is no reason to lose a build
                print(text, end="", file=sys.stderr, flush=True)
