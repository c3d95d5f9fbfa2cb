"""A whole build: recipe -> blocks -> shards -> one table file."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from transbound_tables import Table, _progress
from transbound_tables._files import write_file
from transbound_tables.query.reader import parse_table

from .._store.assembly import assemble, check_name
from .._store.blocks import Plan
from .._store.extension import Base
from .._store.limits import SCHEDULER_TIMEOUT, WORKER_TIMEOUT, check_seconds, check_workers
from .._store.recipe import Recipe, read_keys
from .._store.shards import Shards, claim
from .._store.writer import table_bytes
from .cluster import Cluster
from .dispatch import Dispatcher, Tally
from .local import local_cluster
from .task import origin_of

if TYPE_CHECKING:
    from distributed import Client

# Given the number of blocks left to compute.
OpenCluster = Callable[[int], AbstractContextManager[Cluster]]


class Settings(NamedTuple):
    """How a build runs. None of this changes the table."""

    overwrite: bool
    restart: bool
    keep_shards: bool
    progress: bool
    timeout: float
    worker_timeout: float


def build(
    recipe: Recipe | str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    extend: Table | str | os.PathLike[str] | None = None,
    client: Client | None = None,
    workers: int | None = None,
    overwrite: bool = False,
    restart: bool = False,
    keep_shards: bool = False,
    progress: bool = True,
    block_seconds: float | None = None,
    timeout: float = SCHEDULER_TIMEOUT,
    worker_timeout: float = WORKER_TIMEOUT,
) -> Table:
    """Compute a table with Dask, and write it to `out` whole or not at all.

    Finished blocks wait in the folder `out` + ".shards", and the same call continues from them.

    Parameters
    ----------
    recipe : Recipe or path
        A path names a TOML file.
    out : path
        The table file to write.
    extend : Table, path or "published", optional
        Keep all that this table holds, and compute only what `recipe` adds to it.
    client : distributed.Client, optional
        Your own cluster, which is left running. Its workers need this same version of the
        package, and no shared file system. By default a cluster is started on loopback.
    workers : int, optional
        The size of that default cluster; one for each core unless given.
    overwrite : bool
        Replace an existing file, once the new one is complete.
    restart : bool
        Discard the shards of an earlier build.
    keep_shards : bool
        Keep the shards, which record the time of each block.
    progress : bool
        Report on standard error.
    block_seconds : float, optional
        The estimated cost of one block. By default from 0.25 to 30, with the size of the build.
    timeout, worker_timeout : float
        Stop after so many seconds with no answer from the scheduler, or with no worker.

    Returns
    -------
    Table
        The new file, opened.

    Examples
    --------
    >>> import tempfile
    >>> from transbound_generator import Recipe, build
    >>> recipe = Recipe(max_N=300, divergences=["dstar"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     table = build(recipe, f"{folder}/small.h5", workers=1, progress=False)
    >>> table.name
    'custom'
    """
    if not isinstance(recipe, Recipe | str | os.PathLike):
        raise TypeError(f"recipe must be a Recipe or the path of one; got {recipe!r}")
    if extend is None:
        plan = Plan(recipe if isinstance(recipe, Recipe) else Recipe.load(recipe), block_seconds)
    else:
        base = Base(extend)
        keys = vars(recipe) if isinstance(recipe, Recipe) else read_keys(recipe)
        plan = Plan(base.extended(keys, "recipe"), block_seconds, base)
    settings = Settings(overwrite, restart, keep_shards, progress, timeout, worker_timeout)
    if client is None:
        check_workers("workers", workers)
        return build_on(lambda blocks: local_cluster(workers, blocks), plan, out, settings)
    if workers is not None:
        raise ValueError("workers sizes the default cluster, so it cannot go with client")
    if not hasattr(client, "submit") or not hasattr(client, "nthreads"):
        raise TypeError(f"client must be a distributed.Client; got a {type(client).__name__}")
    if client.status != "running" or client.asynchronous:
        raise ValueError("client must be running, and not asynchronous")
    return build_on(lambda blocks: nullcontext(Cluster(client)), plan, out, settings)


def build_on(
    open_cluster: OpenCluster, plan: Plan, out: str | os.PathLike[str], settings: Settings
) -> Table:
    """The cluster is opened only if blocks are missing, and closed before they are assembled."""
    check_seconds("timeout", settings.timeout)
    check_seconds("worker_timeout", settings.worker_timeout)
    path = Path(os.path.realpath(out))  # so that two names of one file share a lock
    _check_output(path, settings.overwrite)
    check_name(plan.recipe)
    note = _progress.note if settings.progress else lambda text: None
    with claim(path, origin_of(plan)) as shards:
        _check_output(path, settings.overwrite)  # the lock's last holder may have just finished
        if settings.restart:
            shards.clear()
        if plan.base:
            note(f"extending to {plan.recipe._coverage()}, at tolerance {plan.recipe.tolerance:g}")
        for name in shards.damaged():
            note(f"{name} was damaged, and will be computed again")
        tally = Tally(plan, shards)
        if tally.done:
            note(f"continuing from {tally.done} of {plan.count} blocks")
        with _saying_what_is_kept(tally, shards):
            if missing := plan.count - tally.done:
                with (
                    open_cluster(missing) as cluster,
                    _progress.progress(settings.progress, tally.share) as report,
                ):
                    note(f"{missing} blocks to compute; waiting for a worker")
                    dispatcher = Dispatcher(cluster, settings.timeout, settings.worker_timeout)
                    dispatcher.run(shards, tally, report)
            _publish(table_bytes(assemble(plan, shards)), path, shards, settings.overwrite)
        if not settings.keep_shards:
            shards.clear()
        return Table.open(out)


def _check_output(path: Path, overwrite: bool) -> None:
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a regular file; name the table file to write")
    if path.exists() and not overwrite:
        raise FileExistsError(f"{path} exists; to replace it, ask with --overwrite")


@contextmanager
def _saying_what_is_kept(tally: Tally, shards: Shards) -> Iterator[None]:
    kinds = (KeyboardInterrupt, ConnectionError, TimeoutError, OSError, RuntimeError)
    try:
        yield
    except kinds as error:
        if not tally.done:
            raise
        kind = next(kind for kind in kinds if isinstance(error, kind))
        raise kind(
            f"{str(error) or 'interrupted'}. {tally.done} of {tally.plan.count} blocks are kept "
            f"in {shards.folder}; run the same build again to continue"
        ) from error


def _publish(table: bytes, path: Path, shards: Shards, overwrite: bool) -> None:
    """The table must pass every check that a reader makes before anything is replaced."""
    try:
        parse_table(table)
        write_file(path, table, overwrite=overwrite, staging=shards.folder)
    except FileExistsError:
        _check_output(path, overwrite)  # which says what to do
        raise
