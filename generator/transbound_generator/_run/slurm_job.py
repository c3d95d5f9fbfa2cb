"""What is asked of Slurm for one job: the arguments of sbatch, and the script.

sbatch ranks its arguments above SBATCH_* variables, and those above the script. So what the user
gave us goes in the arguments, and the site's jobqueue.yaml and our defaults go in the script.
"""

from __future__ import annotations

import math
import os
import re
import shlex
import signal
import sys
from collections.abc import Sequence
from typing import NamedTuple

import dask

from .cluster import LOOPBACK

_on_ctrl_c = signal.getsignal(signal.SIGINT)
from dask_jobqueue.slurm import SLURMJob  # noqa: E402

# Importing dask_jobqueue makes Ctrl-C exit silently, with the status of success.
signal.signal(signal.SIGINT, _on_ctrl_c)

# sbatch refuses any two of these together.
_MEMORY_OPTION = re.compile(r"(?<!\S)--mem(-per-[cg]pu)?[=\s]\s*\S+")
_MEMORY_VARIABLES = ("SBATCH_MEM_PER_NODE", "SBATCH_MEM_PER_CPU", "SBATCH_MEM_PER_GPU")
_SIZE = re.compile(r"(\d+\.?\d*|\.\d+)\s*(?:([KMGT])(?:i?B|i)?)?", re.IGNORECASE)
_MEGABYTES = {"K": 2**-10, "M": 1, "G": 2**10, "T": 2**20}


class Jobs(NamedTuple):
    """What to ask of Slurm. None leaves a setting to Slurm's and dask-jobqueue's configuration."""

    number: int
    cores: int | None = None
    memory: str | None = None
    walltime: str | None = None
    partition: str | None = None
    account: str | None = None
    logs: str | None = None
    options: Sequence[str] | None = None  # for sbatch
    interface: str | None = None  # None is loopback


def sbatch_arguments(jobs: Jobs) -> list[str]:
    if jobs.memory and _MEMORY_OPTION.search(" ".join(jobs.options or ())):
        raise ValueError("--slurm-memory and a --slurm-option both set the memory; give only one")
    given = {
        "cpus-per-task": jobs.cores,
        "mem": jobs.memory and f"{_megabytes(jobs.memory)}M",
        "time": jobs.walltime,
        "partition": jobs.partition,
        "account": jobs.account,
    }
    arguments = [f"--{name}={value}" for name, value in given.items() if value]
    if jobs.logs:
        arguments += _log_options(jobs.logs)
    for option in jobs.options or ():
        if not option.lstrip().startswith("-"):  # sbatch would take it for the script
            raise ValueError(f"--slurm-option must be an option, as --qos=long is; got {option!r}")
        arguments += shlex.split(option)
    return arguments


def job_script(jobs: Jobs, address: str, settings: dict[str, object]) -> str:
    """One process for each core. The key, good for this build only, travels in the script."""
    cores = jobs.cores or dask.config.get("jobqueue.slurm.cores") or 1
    logs = jobs.logs or dask.config.get("jobqueue.slurm.log-directory")
    directives = _site_list("job-extra-directives", "job-extra")
    # dask-jobqueue does not quote the paths of logs.
    skipped = [*_site_list("job-directives-skip", "header-skip"), "#SBATCH -e ", "#SBATCH -o "]
    if _memory_is_set_above_the_script(jobs):
        directives = [rest for line in directives if (rest := _MEMORY_OPTION.sub("", line).strip())]
        skipped.append("#SBATCH --mem=")
    elif any(map(_MEMORY_OPTION.search, directives)):
        skipped.append("#SBATCH --mem=")
    output = map(shlex.quote, _log_options(logs)) if logs else ["--output=/dev/null"]
    # Slurm enforces the memory, however it was set, and a worker has nothing that it could spill.
    worker = ["--memory-limit", "0", "--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0"]
    worker += ["--interface", jobs.interface] if jobs.interface else ["--host", LOOPBACK]
    job = SLURMJob(  # type: ignore[no-untyped-call]
        address,
        name="job-$SLURM_JOB_ID",
        cores=cores,
        processes=cores,
        nanny=cores > 1,
        memory=dask.config.get("jobqueue.slurm.memory") or f"{cores}GiB",
        python=dask.config.get("jobqueue.slurm.python") or shlex.quote(sys.executable),
        interface="",  # not the one in a site's configuration
        log_directory=_absolute(logs) if logs else None,  # which it creates
        worker_extra_args=[*worker, *_site_list("worker-extra-args", "extra")],
        job_script_prologue=[*_site_list("job-script-prologue", "env-extra"), *_set_up(settings)],
        job_extra_directives=[*output, *directives],
        job_directives_skip=skipped,
    )
    script: str = job.job_script()  # type: ignore[no-untyped-call]
    return script


def _site_list(key: str, former_key: str) -> list[str]:
    """As dask-jobqueue reads it: with hyphens or underscores, or else under its former name."""
    now, former = (dask.config.get(f"jobqueue.slurm.{name}", None) for name in (key, former_key))
    lines = now or former or []
    return [lines] if isinstance(lines, str) else [str(line) for line in lines]


def _memory_is_set_above_the_script(jobs: Jobs) -> bool:
    in_arguments = _MEMORY_OPTION.search(" ".join(sbatch_arguments(jobs)))
    return bool(in_arguments) or any(map(os.environ.get, _MEMORY_VARIABLES))


def _megabytes(size: str) -> int:
    """As Slurm reads it: megabytes by default, and each unit 1024 times the last."""
    match = _SIZE.fullmatch(size.strip())
    if not match:
        raise ValueError(f"--slurm-memory must be a size like 4G, or 4000 megabytes; got {size!r}")
    return math.ceil(float(match[1]) * _MEGABYTES[(match[2] or "M").upper()])


def _log_options(folder: str) -> list[str]:
    path = _absolute(folder)
    if "\\" in path:
        raise ValueError(f"Slurm cannot write logs to a path with a backslash; got {path}")
    stem = os.path.join(path.replace("%", "%%"), "%x-%j")  # the job's name and number
    return [f"--output={stem}.out", f"--error={stem}.err"]


def _absolute(folder: str) -> str:
    return os.path.abspath(os.path.expanduser(folder))


def _set_up(settings: dict[str, object]) -> list[str]:
    """Dask's settings as variables, and a private scratch folder, since Dask imports from it."""
    names = (key.upper().replace(".", "__").replace("-", "_") for key in settings)
    values = (shlex.quote(str(value)) for value in settings.values())
    return [
        *(f"export DASK_{name}={value}" for name, value in zip(names, values, strict=True)),
        "DASK_TEMPORARY_DIRECTORY=$(mktemp -d) || exit",
        "export DASK_TEMPORARY_DIRECTORY",
        """trap 'rm -rf "$DASK_TEMPORARY_DIRECTORY"' EXIT""",
    ]
