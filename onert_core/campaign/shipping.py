"""Send each file to the cluster once. The workers that need it get it from one another."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from onert_core.campaign.fleet import Fleet, Remote
from onert_core.campaign.zoo import Source

# A model's tasks are neighbours, and a task in flight holds on to its own files.
_SOURCES_KEPT = 4


class _Shipment(NamedTuple):
    arrival: asyncio.Task[Remote]
    workers: Sequence[str]
    """One of them receives it."""


class Shipper:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._latest: dict[Source, _Shipment] = {}

    async def ship(self, source: Source, workers: Sequence[str]) -> Remote:
        """The file's bytes on the cluster. They travel again only if they were lost there."""
        shipment = self._latest.pop(source, None)
        if shipment is None or self._is_lost(shipment):
            shipment = _Shipment(asyncio.create_task(self._scatter(source, workers)), workers)
        self._latest[source] = shipment
        if len(self._latest) > _SOURCES_KEPT:
            del self._latest[next(iter(self._latest))]
        return await asyncio.shield(shipment.arrival)

    async def _scatter(self, source: Source, workers: Sequence[str]) -> Remote:
        content = await asyncio.to_thread(source.content)
        return await self._fleet.client.scatter(content, workers, direct=False, hash=False)

    def _is_lost(self, shipment: _Shipment) -> bool:
        arrival = shipment.arrival
        if not arrival.done():
            return not any(worker in self._fleet for worker in shipment.workers)
        return bool(
            arrival.cancelled() or arrival.exception() or arrival.result().status != "finished"
        )
