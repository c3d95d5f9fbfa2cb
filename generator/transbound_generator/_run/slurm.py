"""Workers in Slurm jobs, whose scripts dask-jobqueue writes, always over TLS.

SLURMCluster would neither replace a cancelled job nor notice one that fails as it starts, and it
passes keys through a shared folder. So we submit and watch the jobs ourselves.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from .cluster import LOOPBACK, Cluster, Restarts
from .schedulers import hosted_scheduler, tls_of, untyped_dask
from .slurm_job import Jobs, job_script, sbatch_arguments

# These would hide our jobs from squeue and scancel, hold sbatch up, or multiply each job.
_UNWANTED_VARIABLES = re.compile("SQUEUE_.*|SCANCEL_.*|SBATCH_WAIT|SBATCH_ARRAY_INX")
_COMMAND_SECONDS = 120
_FIRST_LOOK, _LONGEST_PAUSE = 2.0, 30.0  # seconds between calls of squeue, which others share


@contextmanager
def slurm_cluster(jobs: Jobs) -> Iterator[Cluster]:
    if shutil.which("sbatch") is None:
        raise FileNotFoundError("sbatch was not found; run --slurm where jobs can be submitted")
    advice = "see squeue" if jobs.logs is None else f"see squeue and the logs in {jobs.logs}"
    if jobs.logs is None:
        advice += ", or keep the workers' logs with --slurm-logs"
    host = LOOPBACK
    if not jobs.interface:
        advice += "; jobs on other machines need --interface"
    else:
        host = untyped_dask.utils.get_ip_interface(jobs.interface)
    security = untyped_dask.Security.temporary()
    with hosted_scheduler(host, security) as hosted:
        pool = _Pool(jobs, hosted.address, tls_of(security, "worker"), advice)
        try:
            pool.maintain(0)
            yield Cluster(hosted.client, advice, pool.maintain)
        finally:
            pool.stop()


class _Pool:
    """Jobs are found by a name that is theirs alone, so none is missed if we are interrupted."""

    def __init__(self, jobs: Jobs, address: str, tls: dict[str, str], advice: str) -> None:
        name = f"transbound-{uuid.uuid4().hex[:12]}"
        self._script = job_script(jobs, address, tls)
        self._submit = ["sbatch", *sbatch_arguments(jobs), f"--job-name={name}"]
        self._ours = [f"--name={name}", f"--user={os.getuid()}"]
        self._count, self._advice = jobs.number, advice
        self._restarts = Restarts(jobs.number)
        self._submitted = 0
        self._pause, self._next_look = _FIRST_LOOK, 0.0

    def maintain(self, blocks_done: int) -> None:
        if self._submitted == self._count and time.monotonic() > self._next_look:
            self._count_survivors(blocks_done)
        # A thousand submissions take a while, and the first workers should not wait for them.
        deadline = time.monotonic() + 1
        while self._submitted < self._count and time.monotonic() < deadline:
            _run(self._submit, self._script)
            self._submitted += 1
            self._next_look = time.monotonic() + self._pause

    def stop(self) -> None:
        try:
            _run(["scancel", *self._ours])
        except RuntimeError as error:
            print(f"jobs may be left ({error}); run scancel {self._ours[0]}", file=sys.stderr)

    def _count_survivors(self, blocks_done: int) -> None:
        with suppress(RuntimeError):  # a busy controller is no reason to stop
            alive = _run(["squeue", "--noheader", "--format=%i", *self._ours]).split()
            self._submitted = min(len(alive), self._count)
        self._pause = min(1.2 * self._pause, _LONGEST_PAUSE)
        self._next_look = time.monotonic() + self._pause
        for _ in range(self._count - self._submitted):
            if not self._restarts.allow(blocks_done):
                raise RuntimeError(f"Slurm jobs keep ending with no block done; {self._advice}")


def _run(command: list[str], text: str = "") -> str:
    env = {k: v for k, v in os.environ.items() if not _UNWANTED_VARIABLES.fullmatch(k)}
    try:
        done = subprocess.run(
            command, input=text, capture_output=True, text=True, timeout=_COMMAND_SECONDS, env=env
        )
    except subprocess.TimeoutExpired:
        raise RuntimeError(f"{command[0]} did not answer in {_COMMAND_SECONDS} s") from None
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout
