"""Progress on standard error, which tqdm draws if it is installed."""

from __future__ import annotations

import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

# Takes the share done, or None if that is not known, and a status.
Report = Callable[[float | None, str], None]

_LAYOUT = "{percentage:3.0f}% |{bar:12}| {desc}, {remaining} remaining"


@contextmanager
def progress(shown: bool | None = None, done: float = 0) -> Iterator[Report]:
    """A bar from the first report on. With None, only on a terminal, and after a second."""
    on_terminal = sys.stderr is not None and not sys.stderr.closed and sys.stderr.isatty()
    if not (on_terminal if shown is None else shown) or not find_spec("tqdm"):
        yield lambda share, status: None
        return
    bar = None

    def report(share: float | None, status: str) -> None:
        nonlocal bar
        if bar is None:
            layout = "{desc}" if share is None else _LAYOUT
            bar = stack.enter_context(_bar(layout, status, done, bool(shown), on_terminal))
        bar.set_description_str(status, refresh=False)
        bar.update(min(share or 0.0, 1.0) - bar.n)

    with ExitStack() as stack:
        yield report


def note(text: str) -> None:
    """A line that stays."""
    if text.strip():
        _write(text.strip() + "\n")


def _write(text: str) -> None:
    """A closed terminal or pipe is no reason to lose the work."""
    if sys.stderr is not None:
        with suppress(OSError, ValueError):
            print(text, end="", file=sys.stderr, flush=True)


def _bar(layout: str, status: str, done: float, asked: bool, on_terminal: bool) -> Any:
    from tqdm import tqdm

    # tqdm's own lock is one between processes, which can start a helper process.
    unshared = type("Bar", (tqdm,), {"_lock": threading.RLock(), "monitor_interval": 0})
    # Some terminals report a size of 0, on which tqdm by itself would draw nothing.
    columns, rows = shutil.get_terminal_size()
    return unshared(
        desc=status,
        total=1.0,
        initial=done,
        bar_format=layout,
        file=SimpleNamespace(write=_write if on_terminal else note),  # a log gets whole lines
        ncols=(columns or 80) - 1 if on_terminal else None,
        nrows=rows or 24,
        leave=asked,
        delay=0 if asked else 1,
        miniters=0,
        mininterval=0.2 if on_terminal else 10,
        smoothing=0,  # work comes in bursts, so only the mean rate tells the time left
    )
