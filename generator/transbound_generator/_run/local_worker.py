"""A Dask worker on loopback, which ends when the build that started it does.

Standard input is a pipe from the build. It brings the scheduler's address, and it closes however
the build ends.
"""

from __future__ import annotations

import asyncio
import gc
import os
import threading
from concurrent.futures import Future


def main() -> None:
    address: Future[str] = Future()
    threading.Thread(target=_follow_parent, args=(address,), daemon=True).start()
    asyncio.run(_work(address))


def _follow_parent(address: Future[str]) -> None:
    with open(0, closefd=False) as pipe:
        for line in pipe:
            address.set_result(line.strip())
    os._exit(0)


async def _work(address: Future[str]) -> None:
    import dask
    from distributed import Worker

    from .cluster import LOOPBACK
    from .schedulers import NO_DIAGNOSTICS

    gc.freeze()  # compiling collects often, and need not visit all of Dask each time
    dask.config.set(NO_DIAGNOSTICS)
    worker = Worker(
        address.result(),
        nthreads=1,
        host=LOOPBACK,
        dashboard=False,
        dashboard_address=f"{LOOPBACK}:0",
        memory_limit=0,
    )
    await worker
    await worker.finished()  # type: ignore[no-untyped-call]
    os._exit(1)  # the scheduler dropped us; do not wait for a block that nobody wants
