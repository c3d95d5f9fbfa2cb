"""What a build needs of any cluster. Importing this does not load Dask."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

LOOPBACK = "127.0.0.1"
_RESTARTS_EACH = 3


class Cluster(NamedTuple):
    client: Any  # a distributed.Client, whose annotations are partial
    advice: str = "start one with `dask worker`"  # for when there is no worker
    maintain: Callable[[int], None] = lambda blocks_done: None  # replaces lost workers

    @property
    def address(self) -> str:
        return str(self.client.scheduler.address)


class Restarts:
    """Allows workers to be replaced for as long as blocks get done in between."""

    def __init__(self, pool_size: int) -> None:
        self._allowed = self._left = _RESTARTS_EACH * pool_size
        self._blocks_done = 0

    def allow(self, blocks_done: int) -> bool:
        if blocks_done > self._blocks_done:
            self._blocks_done, self._left = blocks_done, self._allowed
        self._left -= 1
        return self._left >= 0
