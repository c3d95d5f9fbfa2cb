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
from contextlib import contextmanager
from dataclasses import dataclass

from .cluster import LOOPBACK, Cluster, Restarts
from .schedulers import hosted_scheduler, untyped_dask
from .slurm_job import Jobs, job_script, sbatch_arguments

# These would hide our jobs from squeue and scancel, hold sbatch up, or multiply each job.
_UNWANTED_VARIABLES = re.compile("SQUEUE_.*|SCANCEL_.*|SBATCH_WAIT|SBATCH_ARRAY_INX")
_COMMAND_SECONDS = 120
_FIRST_LOOK, _LONGEST_PAUSE = 2.0, 30.0  # seconds between calls of squeue, which others share
_SHORT_LIFE = 60.0  # seconds
_SHORT_LIVES_EACH = 3  # how many such jobs are replaced in a whole build, for each job asked for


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
    with hosted_scheduler(host) as (hosted, settings):
        pool = _Pool(jobs, job_script(jobs, hosted.address, settings), advice)
        try:
            pool.maintain(0)
            yield Cluster(hosted.client, advice, pool.maintain)
        finally:
            pool.stop()


@dataclass
class _Job:
    number: str
    cluster: str  # empty for the default one
    submitted: float
    age_when_listed: float = 0.0


class _Pool:
    """Jobs are followed by number, which shows them in hidden partitions and on other clusters."""

    def __init__(self, jobs: Jobs, script: str, advice: str) -> None:
        self._name = f"transbound-{uuid.uuid4().hex[:12]}"
        self._sbatch = ["sbatch", *sbatch_arguments(jobs), "--parsable", f"--job-name={self._name}"]
        self._script, self._advice = script, advice
        self._jobs: list[_Job] = []
        self._clusters = {""}
        self._to_submit = jobs.number
        self._restarts = Restarts(jobs.number)
        self._short_lives_left = _SHORT_LIVES_EACH * jobs.number
        self._pause, self._next_look = _FIRST_LOOK, 0.0

    def maintain(self, blocks_done: int) -> None:
        if not self._to_submit and time.monotonic() > self._next_look:
            self._replace_ended(blocks_done)
        # A thousand submissions take a while, and the first workers should not wait for them.
        deadline = time.monotonic() + 1
        while self._to_submit and time.monotonic() < deadline:
            self._submit()
            self._to_submit -= 1
            self._next_look = time.monotonic() + self._pause

    def stop(self) -> None:
        for cluster in sorted(self._clusters):
            numbers = [job.number for job in self._jobs if job.cluster == cluster]
            # A site may rename jobs, and only the name finds one whose sbatch was interrupted.
            for which in filter(None, (numbers, [f"--name={self._name}", _user()])):
                command = ["scancel", *_on(cluster), *which]
                try:
                    _run(command)
                except RuntimeError as error:
                    print(f"jobs may be left ({error}); run {' '.join(command)}", file=sys.stderr)

    def _submit(self) -> None:
        printed = _run(self._sbatch, self._script)
        found = re.findall(r"(?m)^(\d+)(?:;(\S+))?$", printed)  # a site may print more lines
        if not found:
            raise RuntimeError(f"sbatch gave no job number; it printed {printed.strip()!r}")
        number, cluster = found[-1]
        self._jobs.append(_Job(number, cluster, submitted=time.monotonic()))
        self._clusters.add(cluster)

    def _replace_ended(self, blocks_done: int) -> None:
        for job in self._remove_ended():
            # Other jobs' blocks must not excuse one that fails, or goes unlisted, every time.
            if job.age_when_listed < _SHORT_LIFE:
                if not self._short_lives_left:
                    continue
                self._short_lives_left -= 1
            if not self._restarts.allow(blocks_done):
                raise RuntimeError(f"Slurm jobs keep ending with no block done; {self._advice}")
            self._to_submit += 1
        if not self._jobs and not self._to_submit:
            raise RuntimeError(f"Slurm jobs keep ending as soon as they start; {self._advice}")
        self._pause = min(1.2 * self._pause, _LONGEST_PAUSE)
        self._next_look = time.monotonic() + self._pause

    def _remove_ended(self) -> list[_Job]:
        ended = []
        for cluster in {job.cluster for job in self._jobs}:
            jobs = [job for job in self._jobs if job.cluster == cluster]
            listed = _listed(cluster, [job.number for job in jobs])
            for job in jobs:
                if job.number in listed:
                    job.age_when_listed = time.monotonic() - job.submitted
                else:
                    ended.append(job)
        self._jobs = [job for job in self._jobs if job not in ended]
        return ended


def _listed(cluster: str, numbers: list[str]) -> set[str]:
    """Those of the jobs that may still be queued or running."""
    options = ["--noheader", "--all", "--format=%i", f"--jobs={','.join(numbers)}", _user()]
    try:
        return set(re.findall(r"(?m)^\s*(\d+)", _run(["squeue", *options, *_on(cluster)])))
    except RuntimeError as error:
        # That is its answer for one job that it has forgotten. A busy controller ends no job.
        return set() if "Invalid job id" in str(error) else set(numbers)


def _user() -> str:
    return f"--user={os.getuid()}"


def _on(cluster: str) -> list[str]:
    return [f"--clusters={cluster}"] if cluster else []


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
