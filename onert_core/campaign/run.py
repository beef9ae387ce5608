"""A campaign from its file to its reports."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec
from pathlib import Path

from onert_core.campaign.baseline import Baseline
from onert_core.campaign.file import Campaign
from onert_core.campaign.local import local_cluster
from onert_core.campaign.overview import Overview
from onert_core.campaign.reports import write_reports
from onert_core.campaign.state import open_state
from onert_core.campaign.tasks import Plan
from onert_core.campaign.zoo import Zoo
from onert_core.util.errors import Unsupported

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
    zoo, joins = Zoo.of(campaign), isinstance(cluster, str)
    with open_state(campaign.out) as state:
        with _scheduler(cluster, campaign.out) as address:
            # Dask is slow to import, so that is done while a local cluster starts.
            from onert_core.campaign.dispatch import Dispatcher
            from onert_core.campaign.fleet import mustered

            async def drive(address: str) -> tuple[Plan, int]:
                seconds = patience if joins else _LOCAL_PATIENCE
                async with mustered(campaign, address, seconds, more_may_join=joins) as fleet:
                    plan = Plan(campaign, zoo, fleet.offers)
                    return plan, await Dispatcher(fleet, state, plan).run(progress)

            plan, ran = asyncio.run(drive(address()))
        return write_reports(plan, state, baseline), ran


def _scheduler(cluster: int | str | None, out: Path) -> AbstractContextManager[Callable[[], str]]:
    if isinstance(cluster, str):
        return nullcontext(lambda: str(cluster))
    if cluster is None:
        from dask.system import CPU_COUNT  # it knows a container's share of the cores

        cluster = CPU_COUNT
    return local_cluster(cluster, out / "cluster.log")
