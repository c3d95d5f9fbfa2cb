"""Defaults and limits of a build's settings, which the command line needs before Dask loads."""

from __future__ import annotations

import numbers

SCHEDULER_TIMEOUT = 30.0
WORKER_TIMEOUT = 120.0
QUEUE_TIMEOUT = 3600.0  # the worker timeout on Slurm
_MOST_WORKERS = 10_000
_LONGEST_WAIT = 1e6  # seconds


def check_workers(name: str, value: object) -> None:
    """None stands for the default."""
    whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if value is not None and not (whole and value in range(1, _MOST_WORKERS + 1)):
        raise ValueError(f"{name} must be a whole number from 1 to {_MOST_WORKERS}; got {value!r}")


def check_seconds(name: str, value: object) -> None:
    if not (isinstance(value, numbers.Real) and 0 < float(value) <= _LONGEST_WAIT):
        raise ValueError(f"{name} must be a positive number of seconds, at most 1e6; got {value!r}")
