"""transbound-gen build"""

from __future__ import annotations

import argparse
import logging
import math
import os
import signal
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from transbound_tables._cli.command import whole_number
from transbound_tables._loading import needs_extra

from .._store.limits import QUEUE_TIMEOUT, SCHEDULER_TIMEOUT, WORKER_TIMEOUT, check_workers

if TYPE_CHECKING:
    from .._run.build import OpenCluster
    from .._store.blocks import Plan

_RECIPE_OPTIONS = (
    "max_N",
    "dense_N",
    "nodes_per_octave",
    "tolerance",
    "divergences",
    "points",
    "name",
    "version",
)
_TLS_OPTIONS = ("tls_ca_file", "tls_cert", "tls_key")
_SLURM_OPTIONS = (
    *(f"slurm_{key}" for key in ("cores", "memory", "walltime", "partition", "account", "logs")),
    "slurm_option",
    "interface",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the table (options override the recipe)").add_argument
    add("--recipe", metavar="FILE", help="a TOML file")
    add("--extend", metavar="TABLE", help='a file or "published": compute only what it lacks')
    add("--max-N", type=whole_number, metavar="N", help="cover every 1 <= m <= N up to this")
    add("--dense-N", type=whole_number, metavar="N", help="exact up to this (default: 200)")
    add("--nodes-per-octave", type=whole_number, metavar="K", help="4 to 64 (default: 16)")
    add("--tolerance", type=float, metavar="NATS", help="what a proof may add (default: 0.002)")
    add_list = partial(add, nargs="+", action="extend")  # given twice, it keeps both
    add_list("--divergences", metavar="D", help="dstar, kl or both (default)")
    add_list("--points", type=_point, metavar="M/N", help="more pairs to store exactly")
    add("--name", help="what the table is cited as (default: custom)")
    add("--version", help="the table's version, cited with its name (default: 1)")

    add = parser.add_argument_group("the run").add_argument
    add("--out", metavar="FILE", help="the table to write; finished blocks wait in FILE.shards")
    add("--dry-run", action="store_true", help="estimate the work left and the size, and stop")
    add("--overwrite", "--force", action="store_true", help="replace FILE once the build is whole")
    add("--restart", action="store_true", help="discard the shards of an earlier build")
    add("--keep-shards", action="store_true", help="keep the shards, and their measured times")
    add("--quiet", action="store_true", help="show no progress")
    add("--block-seconds", type=float, metavar="S", help="cost of a block (default: 0.25 to 30)")
    add(
        "--timeout",
        type=float,
        default=SCHEDULER_TIMEOUT,
        metavar="S",
        help="stop if the scheduler is silent for this long (default: %(default)g)",
    )
    add(
        "--worker-timeout",
        type=float,
        metavar="S",
        help=f"stop if there is no worker for this long (default: {WORKER_TIMEOUT:g}; "
        f"on Slurm {QUEUE_TIMEOUT:g})",
    )

    add = parser.add_argument_group("the cluster").add_mutually_exclusive_group().add_argument
    add("--workers", type=whole_number, metavar="W", help="on this machine (default: one a core)")
    add("--scheduler", metavar="ADDRESS", help="a running Dask scheduler, or its scheduler file")
    add("--scheduler-file", metavar="FILE", help="the file that a running scheduler wrote")
    add("--slurm", type=whole_number, metavar="JOBS", help="keep this many Slurm jobs of workers")

    add = parser.add_argument_group("TLS, for a running scheduler").add_argument
    add("--tls-ca-file", metavar="FILE")
    add("--tls-cert", metavar="FILE")
    add("--tls-key", metavar="FILE")

    add = parser.add_argument_group("Slurm (defaults follow Dask's jobqueue.yaml)").add_argument
    add("--interface", metavar="NAME", help="listen on this network, such as ib0, not on loopback")
    add("--slurm-cores", type=whole_number, metavar="C", help="workers in each job (default: 1)")
    add("--slurm-memory", metavar="SIZE", help="for each job, as 4G or in MB (default: 1G a core)")
    add("--slurm-walltime", metavar="HH:MM:SS", help="a job that ends is replaced")
    add("--slurm-partition", metavar="NAME")
    add("--slurm-account", metavar="NAME")
    add("--slurm-logs", metavar="FOLDER", help="keep the jobs' output, in a folder that they see")
    add("--slurm-option", action="append", metavar="OPT", help="as in --slurm-option=--qos=long")


def _point(text: str) -> tuple[int, int]:
    m, slash, N = text.partition("/")
    if not slash:
        raise argparse.ArgumentTypeError(f"a point is M/N, as in 1295/12959; got {text!r}")
    return whole_number(m), whole_number(N)


def run(options: argparse.Namespace) -> None:
    _check(options)
    with needs_extra("generator"):
        plan = _plan(options)
        if options.dry_run:
            print(_estimate(plan, None if options.restart else options.out))
            return
        from .._run.build import Settings, build_on

    open_cluster = _cluster(options)
    usual_wait = WORKER_TIMEOUT if options.slurm is None else QUEUE_TIMEOUT
    settings = Settings(
        overwrite=options.overwrite,
        restart=options.restart,
        keep_shards=options.keep_shards,
        progress=not options.quiet,
        timeout=options.timeout,
        worker_timeout=usual_wait if options.worker_timeout is None else options.worker_timeout,
    )
    _silence_dask()
    with _stopping_cleanly():
        table = build_on(open_cluster, plan, options.out, settings)
    print(f"wrote {options.out}: {_size(os.path.getsize(options.out))}, sha256 {table.digest}")


def _check(options: argparse.Namespace) -> None:
    if options.recipe is None and options.max_N is None and options.extend is None:
        raise ValueError("give --max-N or --recipe, or a table to --extend")
    if not options.out and not options.dry_run:
        raise ValueError("give --out FILE, or --dry-run")
    for key in ("workers", "slurm", "slurm_cores"):
        check_workers(_flag(key), getattr(options, key))
    for keys, needed, present in (
        (_TLS_OPTIONS, "--scheduler", options.scheduler or options.scheduler_file),
        (_SLURM_OPTIONS, "--slurm", options.slurm),
    ):
        for key in keys:
            if getattr(options, key) is not None and not present:
                raise ValueError(f"{_flag(key)} needs {needed}")
    for key in ("extend", "scheduler", "scheduler_file"):
        if getattr(options, key) == "":  # an unset shell variable
            raise ValueError(f"{_flag(key)} is empty")


def _flag(key: str) -> str:
    return "--" + key.replace("_", "-")


def _plan(options: argparse.Namespace) -> Plan:
    from .._store.blocks import Plan
    from .._store.extension import Base
    from .._store.recipe import Recipe, read_keys

    keys = {key: v for key in _RECIPE_OPTIONS if (v := getattr(options, key)) is not None}
    origin = "the options given"
    if options.recipe is not None:
        origin = f"{options.recipe} with {origin}" if keys else options.recipe
        keys = read_keys(options.recipe) | keys
    if options.extend is None:
        return Plan(Recipe.from_keys(keys, origin), options.block_seconds)
    base = Base(options.extend)
    return Plan(base.extended(keys, origin), options.block_seconds, base)


def _estimate(plan: Plan, out: str | None) -> str:
    """What is left to do, given the shards that wait by `out`."""
    from .._run.task import origin_of
    from .._store.assembly import check_name
    from .._store.costs import file_bytes
    from .._store.shards import Shards, folder_for

    recipe = plan.recipe
    check_name(recipe)
    done = Shards(folder_for(Path(os.path.realpath(out))), origin_of(plan)).sound() if out else ()
    left = [block.seconds for block in plan if block.name not in done]
    return (
        f"table:  {recipe.name} {recipe.version}, {recipe._coverage()}\n"
        f"blocks: {len(left)}{f' left of {plan.count}' if len(left) < plan.count else ''}\n"
        f"time:   about {float(f'{sum(left) / 3600:.2g}'):g} core-hours "
        f"({_duration(sum(left))} on one core), and each worker's start\n"
        f"size:   about {_size(file_bytes(recipe))}"
    )


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{math.ceil(seconds)} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def _size(count: float) -> str:
    return f"{count / 1e6:.1f} MB" if count >= 1e6 else f"{count / 1e3:.0f} kB"


def _cluster(options: argparse.Namespace) -> OpenCluster:
    if options.slurm is not None:
        with needs_extra("slurm"):
            from .._run.slurm import slurm_cluster
            from .._run.slurm_job import Jobs, sbatch_arguments

        jobs = Jobs(options.slurm, *(getattr(options, key) for key in _SLURM_OPTIONS))
        sbatch_arguments(jobs)  # so that a bad one is refused before anything starts
        return lambda blocks: slurm_cluster(jobs)
    file, address = options.scheduler_file, options.scheduler
    if file is None and address is None:
        from .._run.local import local_cluster

        return lambda blocks: local_cluster(options.workers, blocks)
    with needs_extra("generator"):
        from .._run import schedulers

    if address is not None and (":" not in address or os.path.isfile(address)):
        file = address
    security = schedulers.client_security(*(getattr(options, key) for key in _TLS_OPTIONS))
    return lambda blocks: schedulers.running_scheduler(
        address if file is None else schedulers.address_in(file, options.timeout),
        security,
        options.timeout,
    )


def _silence_dask() -> None:
    """Dask logs a traceback for each fault that we survive, or report in one line."""
    logging.disable(logging.CRITICAL)
    warnings.filterwarnings("ignore", module="distributed")


@contextmanager
def _stopping_cleanly() -> Iterator[None]:
    """Treat `kill` and a closed terminal like Ctrl-C, so that Slurm jobs are cancelled."""

    def interrupt(number: int, frame: object) -> NoReturn:
        raise KeyboardInterrupt(f"stopped by {signal.Signals(number).name}")

    signals = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    ours = [number for number in signals if signal.getsignal(number) == signal.SIG_DFL]
    for number in ours:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number in ours:
            signal.signal(number, signal.SIG_DFL)
