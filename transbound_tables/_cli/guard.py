"""One line for any error, and no traceback. This loads before NumPy, so keep it light."""

from __future__ import annotations

import io
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_REPORTED = (ValueError, TypeError, OSError, ImportError, RuntimeError, ArithmeticError)


class _Closed(io.RawIOBase):
    """Stands for a standard stream that the process was started without."""

    def __init__(self, name: str) -> None:
        self._error = OSError(f"standard {name} is closed")

    def readable(self) -> bool:
        return True

    def writable(self) -> bool:
        return True

    def readinto(self, buffer: object) -> int:
        raise self._error

    def write(self, data: object) -> int:
        raise self._error


def guarded(program: str, work: Callable[[], int]) -> int:
    """The exit status of `work`."""
    sys.stdin = sys.stdin or io.TextIOWrapper(io.BufferedReader(_Closed("input")))
    sys.stdout = sys.stdout or io.TextIOWrapper(_Closed("output"), write_through=True)
    sys.stderr = sys.stderr or io.StringIO()  # or `print` would send notes to standard output
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every locale has an é
    try:
        status = work()
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes again at exit, which would print a second error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt as interrupt:
        return _fail(program, str(interrupt) or "interrupted", 130)
    except _REPORTED as error:
        return _fail(program, str(error), 1)
    except MemoryError:
        pass  # until this block ends, the error keeps alive all that filled the memory
    else:
        return status
    return _fail(program, "out of memory", 1)


@contextmanager
def tidy_exit() -> Iterator[None]:
    """SIGTERM and SIGHUP end the process as an exit does, which removes unfinished files."""
    ours = [
        number
        for number in signal.Signals
        if number.name in ("SIGTERM", "SIGHUP")
        and signal.getsignal(number) == signal.SIG_DFL  # so that nohup still works
        and threading.current_thread() is threading.main_thread()
    ]
    for number in ours:
        signal.signal(number, lambda caught, _: sys.exit(128 + caught))
    try:
        yield
    finally:
        for number in ours:
            signal.signal(number, signal.SIG_DFL)


def _fail(program: str, message: str, status: int) -> int:
    print(f"{program}: error: {' '.join(message.split())}", file=sys.stderr)
    return status
