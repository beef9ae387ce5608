"""A campaign from its file to its reports."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from importlib.util import find_spec

from onert_core.campaign.baseline import Baseline
from onert_core.campaign.file import Campaign
from onert_core.campaign.local import local_cluster
from onert_core.campaign.overview import Overview
from onert_core.campaign.reports import write_reports
from onert_core.campaign.state import open_state
from onert_core.campaign.tasks import Plan
from onert_core.campaign.zoo import Zoo
from onert_core.errors import Unsupported

_LOCAL_PATIENCE = 300.0  # a nanny replaces a worker without fail, but slowly on a busy machine


def run_campaign(
    campaign: Campaign,
    cluster: int | str | None = None,
    baseline: Baseline | None = None,
    patience: float = 30.0,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> tuple[Overview, int]:
    """Run what is not yet stored and write the reports. Also returns how many tasks were run.

    `cluster` is a number of local workers, by default one for each core, or a scheduler's
    address. `patience` is how many seconds to wait for that scheduler, or for a worker with a
    backend. `progress` is told how many tasks are done, and how many there are.
    """
    if find_spec("distributed") is None:
        raise Unsupported("campaigns run on Dask: pip install 'onert-core[dask]'.")
    from onert_core.campaign.dispatch import Dispatcher
    from onert_core.campaign.fleet import Fleet, connected

    zoo = Zoo.of(campaign)
    if joins := isinstance(cluster, str):
        scheduler = nullcontext(cluster)
    else:
        scheduler = local_cluster(cluster or _cores(), campaign.out / "cluster.log")
        patience = _LOCAL_PATIENCE

    async def drive(address: str) -> tuple[Plan, int]:
        async with connected(address, patience) as client:
            fleet = Fleet(client, campaign, patience)
            await fleet.muster(more_may_join=joins)
            plan = Plan(campaign, zoo, fleet.offers)
            return plan, await Dispatcher(fleet, state, plan).run(progress)

    with open_state(campaign.out) as state:
        with scheduler as address, _quiet_client():
            plan, ran = asyncio.run(drive(address))
        return write_reports(plan, state, baseline), ran


def _cores() -> int:
    from dask.system import CPU_COUNT

    return CPU_COUNT


@contextmanager
def _quiet_client() -> Iterator[None]:
    """Dask logs a traceback for each loss that the campaign makes good or reports by itself."""
    logger = logging.getLogger("distributed")
    level = logger.level
    logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        logger.setLevel(level)
