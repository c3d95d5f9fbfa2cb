"""Workers in Slurm jobs, whose scripts dask-jobqueue writes, always over TLS.

SLURMCluster would neither replace a cancelled job nor notice one that fails as it starts, and it
passes keys through a shared folder. So we submit and watch the jobs ourselves.
"""

from __future__ import annotations

import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from transbound_tables._doorway import needs_extra

from .cluster import LOOPBACK, Cluster, Restarts
from .schedulers import hosted_scheduler

_on_ctrl_c = signal.getsignal(signal.SIGINT)
with needs_extra("slurm"):
    import cryptography  # noqa: F401  (Security.temporary needs it)
    import dask
    import distributed
    from dask_jobqueue import slurm
# Importing dask_jobqueue makes Ctrl-C exit silently, with the status of success.
signal.signal(signal.SIGINT, _on_ctrl_c)

# Their annotations are partial.
_dask: Any = distributed
_jobqueue: Any = slurm
_COMMAND_SECONDS = 120
_FIRST_LOOK, _LONGEST_PAUSE = 2.0, 30.0  # seconds between calls of squeue, which others share


class Jobs(NamedTuple):
    """What to ask of Slurm. None leaves a setting to dask-jobqueue's configuration."""

    number: int
    cores: int | None = None
    memory: str | None = None
    walltime: str | None = None
    partition: str | None = None
    account: str | None = None
    logs: str | None = None
    options: Sequence[str] | None = None  # for sbatch
    interface: str | None = None  # None is loopback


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
        host = _dask.utils.get_ip_interface(jobs.interface)
    security = _dask.Security.temporary()
    with hosted_scheduler(host, security) as client:
        pool = _Pool(jobs, client.scheduler.address, security, advice)
        try:
            pool.maintain(0)
            yield Cluster(client, advice, pool.maintain)
        finally:
            pool.stop()


def job_script(jobs: Jobs, job_name: str, address: str, security: Any) -> str:
    """One process for each core. The key, good for this build only, travels in the script."""
    configured = dask.config.get("jobqueue.slurm")
    cores = jobs.cores or configured.get("cores") or 1
    logs = jobs.logs or configured.get("log-directory")
    tls = {
        "REQUIRE_ENCRYPTION": "True",
        "TLS__CA_FILE": security.tls_ca_file,
        "TLS__WORKER__CERT": security.tls_worker_cert,
        "TLS__WORKER__KEY": security.tls_worker_key,
    }
    exports = [f"export DASK_DISTRIBUTED__COMM__{k}={shlex.quote(v)}" for k, v in tls.items()]
    listening = ["--interface", jobs.interface] if jobs.interface else ["--host", LOOPBACK]
    listening += ["--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0"]
    job = _jobqueue.SLURMJob(
        address,
        name="job-$SLURM_JOB_ID",
        job_name=job_name,
        cores=cores,
        processes=cores,
        nanny=cores > 1,
        memory=jobs.memory or configured.get("memory") or f"{cores}GiB",
        walltime=jobs.walltime,
        queue=jobs.partition,
        account=jobs.account,
        interface="",  # not the one in a site's configuration
        log_directory=logs and os.path.abspath(logs),
        worker_extra_args=[*listening, *dask.config.get("jobqueue.slurm.worker-extra-args")],
        job_script_prologue=[*(configured.get("job-script-prologue") or ()), *exports],
        job_extra_directives=[
            *([] if logs else ["--output=/dev/null"]),
            *(configured.get("job-extra-directives") or ()),
            *(jobs.options or ()),
        ],
    )
    script: str = job.job_script()
    return script


class _Pool:
    """Jobs are found by a name that is theirs alone, so none is missed if we are interrupted."""

    def __init__(self, jobs: Jobs, address: str, security: Any, advice: str) -> None:
        name = f"transbound-{uuid.uuid4().hex[:12]}"
        self._script = job_script(jobs, name, address, security)
        self._name_option = f"--job-name={name}"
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
            _run(["sbatch", self._name_option], self._script)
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
    try:
        done = subprocess.run(
            command, input=text, capture_output=True, text=True, timeout=_COMMAND_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise RuntimeError(f"{command[0]} did not answer in {_COMMAND_SECONDS} s") from None
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout
