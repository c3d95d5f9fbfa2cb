"""A Dask worker on loopback, which ends when it loses its scheduler.

Standard input brings the address and the key, which other users could read in a command line. No
thread may wait on that pipe: on Windows it would hang the import of NumPy or SciPy.
"""

from __future__ import annotations

import asyncio
import gc
import json
import os
import sys

import dask
from distributed import Status, Worker

from .cluster import LOOPBACK

_CONNECTING_SECONDS = 60


def main() -> None:
    gc.freeze()  # compiling collects often, and need not visit all of Dask each time
    if line := sys.stdin.buffer.readline():  # or the build has ended already
        dask.config.set(json.loads(line))
        asyncio.run(_work())


async def _work() -> None:
    worker = await Worker(
        nthreads=1,
        host=LOOPBACK,
        dashboard=False,
        dashboard_address=f"{LOOPBACK}:0",
        memory_limit=0,
        death_timeout=_CONNECTING_SECONDS,
    )
    while worker.status == Status.running:
        await asyncio.sleep(0.2)
    os._exit(1)  # do not wait for a block that nobody wants
