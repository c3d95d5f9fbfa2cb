"""The one writer of progress, on standard error."""

from __future__ import annotations

import math
import shutil
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from tqdm import tqdm

_REDRAW_SECONDS = 0.2
# A closed terminal is no reason to lose the work, nor is a missing tqdm: sums for a convex D run
# without the generator extra.
_CANNOT_DRAW = (OSError, ValueError, ImportError)


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{math.ceil(seconds)} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


class Meter:
    """A bar that is redrawn on a terminal; elsewhere a plain line now and then, as suits a log.

    With `shown=None` it is drawn only on a terminal, and only once the work has taken a second.
    """

    def __init__(self, shown: bool | None, *, leave: bool = False) -> None:
        usable = sys.stderr is not None and not sys.stderr.closed
        self._terminal = usable and sys.stderr.isatty()
        self._shown = self._terminal if shown is None else usable and shown
        self._leave = leave
        self._started = time.monotonic()
        self._due = self._started + (shown is None)
        self._last_line = ""
        self._bar: tqdm[NoReturn] | None = None

    def show(self, status: str, share: float | None = None, *, at_once: bool = False) -> None:
        """`share` is how much of the work is done, from 0 to 1."""
        now = time.monotonic()
        if not self._shown or (now < self._due and not at_once):
            return
        pause = _REDRAW_SECONDS if self._terminal else min(2 + (now - self._started) / 10, 60)
        self._due = now + pause
        with suppress(*_CANNOT_DRAW):
            self._draw(status, share)

    def note(self, message: str) -> None:
        """A line that stays."""
        if self._shown:
            with suppress(*_CANNOT_DRAW):
                from tqdm import tqdm

                # Its lock is one between processes, which would start a helper process.
                tqdm.write(message, sys.stderr, nolock=True)
                sys.stderr.flush()

    def close(self) -> None:
        if self._bar is not None:
            with suppress(*_CANNOT_DRAW):
                self._bar.close()

    def _draw(self, status: str, share: float | None) -> None:
        from tqdm import tqdm

        gauge = "{percentage:3.0f}% |{bar:12}| " if self._terminal else "{percentage:3.0f}%  "
        layout = "{desc}" if share is None else gauge + "{desc}"
        done = min(share or 0.0, 1.0)
        if not self._terminal:
            line = tqdm.format_meter(done, 1, 0, prefix=status, bar_format=layout)
            if line != self._last_line:
                self._last_line = line
                self.note(line)
        elif self._bar is None:
            # Some terminals report a size of 0, on which tqdm by itself would draw nothing.
            columns, rows = shutil.get_terminal_size()
            self._bar = tqdm(
                desc=status,
                total=1,
                initial=done,
                bar_format=layout,
                file=sys.stderr,
                leave=self._leave,
                ncols=(columns or 80) - 1,
                nrows=rows or 24,
            )
        else:
            self._bar.n = done
            self._bar.set_description_str(status)
