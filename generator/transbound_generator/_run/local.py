"""A cluster on this machine: on loopback, and with a key, as other users can reach that too.

Its workers are plain child processes. Unlike Dask's nannies, these do not run the caller's script
again, do not see Ctrl-C, stop at once, and end with the build.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO

import dask
from dask.system import CPU_COUNT

from transbound_tables._loading import needs_extra

from .cluster import LOOPBACK, Cluster, Restarts

# A worker takes our import path, so that it runs the very code that we do.
_BOOTSTRAP = (
    "import sys; sys.path[:] = sys.argv[1:]; "
    "from transbound_generator._run.local_worker import main; main()"
)


@contextmanager
def local_cluster(workers: int | None, blocks: int) -> Iterator[Cluster]:
    """By default one worker for each core that we may use, and never more than `blocks`."""
    with tempfile.TemporaryFile() as log, ExitStack() as stack:
        pool = _Workers(min(workers or CPU_COUNT, blocks), log)
        stack.callback(pool.stop)
        pool.start()  # first, so that they load Dask while we do
        with needs_extra("generator"):
            from .schedulers import hosted_scheduler
        hosted, settings = stack.enter_context(hosted_scheduler(LOOPBACK))
        stack.callback(pool.stop)  # or the scheduler would wait for them to close
        scratch = dask.config.get("temporary-directory")  # the scheduler's private one
        pool.connect(
            settings | {"scheduler-address": hosted.address, "temporary-directory": scratch}
        )
        yield Cluster(hosted.client, "this machine may be overloaded", pool.maintain)


class _Workers:
    def __init__(self, count: int, log: IO[bytes]) -> None:
        self._count, self._log = count, log
        self._settings = b""
        self._restarts = Restarts(count)
        self._processes: list[subprocess.Popen[bytes]] = []

    def start(self) -> None:
        while len(self._processes) < self._count:
            process = subprocess.Popen(
                [sys.executable, "-c", _BOOTSTRAP, *map(str, sys.path)],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=self._log,
                stderr=self._log,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # no BLAS is used
                start_new_session=True,
            )
            self._processes.append(process)
            self._send_settings(process)

    def connect(self, settings: dict[str, object]) -> None:
        self._settings = json.dumps(settings).encode() + b"\n"
        for process in self._processes:
            self._send_settings(process)

    def maintain(self, blocks_done: int) -> None:
        for process in [p for p in self._processes if p.poll() is not None]:
            self._processes.remove(process)
            process.communicate()
            if not self._restarts.allow(blocks_done):
                raise RuntimeError(f"the workers keep dying ({self._cause(process.returncode)})")
        self.start()

    def stop(self) -> None:
        for process in self._processes:
            process.kill()
        while self._processes:
            self._processes.pop().communicate()

    def _send_settings(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin is not None
        with suppress(OSError):  # it has died, which `maintain` will see
            process.stdin.write(self._settings)

    def _cause(self, status: int) -> str:
        if status < 0:
            return f"the last was killed by signal {-status}"
        self._log.seek(0)
        return self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
