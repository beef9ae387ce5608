"""Run a campaign: start or join a cluster, run the tasks and write the reports."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec
from pathlib import Path

from onert_core.campaign.file import Campaign
from onert_core.campaign.local import local_cluster
from onert_core.campaign.out_folder import fill_out_folder
from onert_core.campaign.store import open_store
from onert_core.campaign.tasks import TaskList
from onert_core.campaign.zoo import Zoo
from onert_core.report.campaign_baseline import Baseline
from onert_core.report.campaign_overview import Overview
from onert_core.util.errors import Unsupported

_LOCAL_WAIT_SECONDS = 300.0  # Dask always restarts a local worker, but slowly on a busy machine


def run_campaign(
    campaign: Campaign,
    cluster: int | str | None = None,
    baseline: Baseline | None = None,
    wait_seconds: float = 30.0,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> tuple[Overview, int]:
    """Run what is not yet stored and write the reports. Also returns how many tasks were run.

    `cluster` is a number of local workers, by default one for each core, or a scheduler's
    address. `wait_seconds` limits the wait for that scheduler, and for a worker with a backend.
    `progress` is called with the number of finished tasks and the total.
    """
    if find_spec("distributed") is None:
        raise Unsupported("campaigns run on Dask: pip install 'onert-core[dask]'.")
    zoo, joins = Zoo.of(campaign), isinstance(cluster, str)
    with open_store(campaign.out) as store:
        with _scheduler(cluster, campaign.out) as address:
            # Dask is slow to import, so that is done while a local cluster starts.
            from onert_core.campaign.submit import Submitter
            from onert_core.campaign.workers import connect_workers

            async def drive(address: str) -> tuple[TaskList, int]:
                seconds = wait_seconds if joins else _LOCAL_WAIT_SECONDS
                async with connect_workers(campaign, address, seconds, more_may_join=joins) as pool:
                    tasks = TaskList(campaign, zoo, pool.offers)
                    return tasks, await Submitter(pool, store, tasks).run(progress)

            tasks, ran = asyncio.run(drive(address()))
        return fill_out_folder(tasks, store, baseline), ran


def _scheduler(cluster: int | str | None, out: Path) -> AbstractContextManager[Callable[[], str]]:
    if isinstance(cluster, str):
        return nullcontext(lambda: str(cluster))
    if cluster is None:
        from dask.system import CPU_COUNT  # it respects a container's CPU limit

        cluster = CPU_COUNT
    return local_cluster(cluster, out / "cluster.log")
