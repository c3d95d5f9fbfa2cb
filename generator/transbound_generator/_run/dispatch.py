"""Running blocks on a Dask cluster, a few at a time, without ever waiting for good."""

from __future__ import annotations

import asyncio
import itertools
import time
import uuid
from collections.abc import Awaitable, Callable
from concurrent import futures
from typing import Protocol, TypeVar

from transbound_tables._progress import Report

from .._store.blocks import Block, Plan
from .._store.shards import Shards
from .cluster import Cluster
from .task import origin_of, remote_call, request_for

Answer = TypeVar("Answer")

_TICK = 0.25  # seconds between looks at the cluster
_BLOCKS_PER_THREAD = 3
_SPARE_BLOCKS = 2  # even with no worker, so that an adaptive cluster sees work and grows


class _Task(Protocol):
    """What we use of a distributed.Future."""

    status: str

    def release(self) -> None: ...


class Tally:
    """The finished blocks of a plan."""

    def __init__(self, plan: Plan, shards: Shards) -> None:
        self.plan, self.done, self.share = plan, 0, 0.0
        for block in plan:
            if block.name in shards:
                self.add(block)

    def add(self, block: Block) -> None:
        self.done += 1
        self.share += block.seconds / self.plan.seconds
        if self.done == self.plan.count:
            self.share = 1.0  # whatever the sum has rounded to


class Dispatcher:
    """Its memory depends on the number of workers, and not on the number of blocks."""

    def __init__(self, cluster: Cluster, timeout: float, worker_timeout: float) -> None:
        self._cluster, self._client = cluster, cluster.client
        self._timeout, self._worker_timeout = timeout, worker_timeout
        self._address = cluster.address
        self._running: dict[futures.Future[bytes], tuple[Block, _Task]] = {}
        self._threads: dict[str, int] = {}  # of each worker
        self._last_worker = self._last_look = time.monotonic()
        self._silence = 0.0
        self._census = self._ask_for_threads()

    def run(self, shards: Shards, tally: Tally, report: Report) -> None:
        """Compute the blocks that have no shard."""
        origin, begun = origin_of(tally.plan), False
        blocks = (block for block in tally.plan if block.name not in shards)
        try:
            while True:
                self._look(tally.done)
                window = _BLOCKS_PER_THREAD * sum(self._threads.values()) + _SPARE_BLOCKS
                for block in itertools.islice(blocks, max(window - len(self._running), 0)):
                    self._submit(block, origin.code, request_for(block, tally.plan, origin))
                # Not before the first worker, or a wait in the queue would count as slow work.
                if begun := begun or bool(self._threads) or not self._running:
                    workers = f"{len(self._threads)} worker{'s' * (len(self._threads) != 1)}"
                    report(tally.share, f"{tally.done}/{tally.plan.count} blocks, {workers}")
                if not self._running:
                    return
                ended = futures.wait(self._running, _TICK, futures.FIRST_COMPLETED).done
                # Results first: an error must not cost blocks that are already here.
                for fetch in sorted(ended, key=lambda f: f.cancelled() or bool(f.exception())):
                    block, task = self._running[fetch]
                    shards.save(block.name, self._result(fetch, block, task))
                    tally.add(block)
                    del self._running[fetch]
                    task.release()
        finally:
            self._census.cancel()
            for _, task in self._running.values():
                task.release()  # which also ends its fetch

    def _submit(self, block: Block, version: str, request: str) -> None:
        key = f"transbound_block-{uuid.uuid4().hex}"
        try:
            task = self._client.submit(*remote_call(version, request), key=key)
        except Exception:
            self._check_connection()
            raise
        # If a worker dies holding the result, this waits until another has computed it again.
        fetch = self._in_background(lambda: self._client.gather(task, asynchronous=True))
        self._running[fetch] = block, task

    def _result(self, fetch: futures.Future[bytes], block: Block, task: _Task) -> bytes:
        from distributed import KilledWorker

        try:
            return fetch.result()
        except KilledWorker as error:
            raise RuntimeError(
                f"workers keep dying on the block {block.name}, the last at "
                f"{error.last_worker.address}; they may need more memory or time"
            ) from error
        except Exception as error:
            if task.status != "error":
                raise self._lost() from error
            raise RuntimeError(
                f"the block {block.name} failed: {str(error) or repr(error)}"
            ) from error

    def _look(self, blocks_done: int) -> None:
        self._check_connection()
        now = time.monotonic()
        elapsed = now - self._last_look
        if elapsed < _TICK:
            return
        self._last_look = now
        if not self._census.done():
            # Capped, so that a client that was suspended does not blame the scheduler.
            self._silence += min(elapsed, 2 * _TICK)
            if self._silence > self._timeout:
                raise self._lost(f", which has not answered for {self._timeout:g} s")
            return
        try:
            self._threads = self._census.result()
        except Exception as error:
            raise self._lost() from error
        if self._threads:
            self._last_worker = now
        elif now > self._last_worker + self._worker_timeout:
            raise TimeoutError(
                f"no worker was connected to {self._address} for {self._worker_timeout:g} s "
                f"(--worker-timeout); {self._cluster.advice}"
            )
        self._cluster.maintain(blocks_done)
        self._census, self._silence = self._ask_for_threads(), 0.0

    def _ask_for_threads(self) -> futures.Future[dict[str, int]]:
        return self._in_background(lambda: self._client.nthreads(asynchronous=True))

    def _in_background(self, start: Callable[[], Awaitable[Answer]]) -> futures.Future[Answer]:
        async def call() -> Answer:
            return await start()

        return asyncio.run_coroutine_threadsafe(call(), self._client.loop.asyncio_loop)

    def _check_connection(self) -> None:
        if self._client.status != "running":
            raise self._lost()

    def _lost(self, detail: str = "") -> ConnectionError:
        return ConnectionError(f"lost the scheduler at {self._address}{detail}")
