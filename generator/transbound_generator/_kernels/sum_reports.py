"""What the long sums for a convex D tell their caller."""

from __future__ import annotations

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


@contextmanager
def progress_line(progress: bool | None) -> Iterator[Callable[[str], None]]:
    """A function that shows a status on standard error now and then.

    By default it does so only on a terminal, and only once the run has taken a second.
    """
    terminal = sys.stderr is not None and sys.stderr.isatty()
    shown = terminal if progress is None else progress
    due = time.monotonic() + (progress is None)
    written = False

    def write(text: str) -> None:
        with suppress(OSError):  # a closed terminal is no reason to lose the sum
            print(text, end="", file=sys.stderr, flush=True)

    def show(status: str) -> None:
        nonlocal due, written
        if shown and time.monotonic() >= due:
            due, written = time.monotonic() + (0.2 if terminal else 5.0), True
            write(f"\r{status}\x1b[K" if terminal else f"{status}\n")

    try:
        yield show
    finally:
        if written and terminal:
            write("\r\x1b[K")


def at_least_zero(log_complexity: float, symbol: str) -> float:
    """The bounds refuse a negative complexity, which takes D(0, 0) < 0 and D(1, 1) < 0."""
    if log_complexity < 0:
        warnings.warn(
            f"{symbol} is {log_complexity:.6g} for this divergence, and is raised to 0, which is "
            "safe but loose. Subtract D(0, 0) from D: that avoids the loss and changes no bound",
            stacklevel=2,
        )
    return max(log_complexity, 0.0)
