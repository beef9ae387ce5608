"""Send each file to the cluster once. The workers that need it get it from one another."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from onert_core.campaign.workers import Remote, WorkerPool
from onert_core.campaign.zoo import SourceFile

# Few are enough: a model's tasks are consecutive, and a running task keeps its own files alive.
_SOURCES_KEPT = 4


class _Transfer(NamedTuple):
    arrival: asyncio.Task[Remote]
    workers: Sequence[str]
    """One of them receives it."""


class FileSender:
    def __init__(self, pool: WorkerPool) -> None:
        self._pool = pool
        self._latest: dict[SourceFile, _Transfer] = {}

    async def send(self, source: SourceFile, workers: Sequence[str]) -> Remote:
        """A future of the file's bytes on the cluster. They are sent again only if lost."""
        transfer = self._latest.pop(source, None)
        if transfer is None or self._is_lost(transfer):
            transfer = _Transfer(asyncio.create_task(self._scatter(source, workers)), workers)
        self._latest[source] = transfer
        if len(self._latest) > _SOURCES_KEPT:
            del self._latest[next(iter(self._latest))]
        return await asyncio.shield(transfer.arrival)

    async def _scatter(self, source: SourceFile, workers: Sequence[str]) -> Remote:
        content = await asyncio.to_thread(source.content)
        return await self._pool.client.scatter(content, workers, direct=False, hash=False)

    def _is_lost(self, transfer: _Transfer) -> bool:
        arrival = transfer.arrival
        if not arrival.done():
            return not any(worker in self._pool for worker in transfer.workers)
        return bool(
            arrival.cancelled() or arrival.exception() or arrival.result().status != "finished"
        )
