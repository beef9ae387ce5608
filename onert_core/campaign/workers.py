"""Track which workers of a cluster can run which backend, as workers join and leave."""

import asyncio
import logging
import pickle
import time
import uuid
import warnings
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from typing import Any, TypeAlias

from distributed import Client, Future

from onert_core.campaign.builds import Offer, find_offers, our_version
from onert_core.campaign.file import Campaign
from onert_core.util.errors import ConfigError, Error, Unsupported

Remote: TypeAlias = "Future[Any]"

POLL_SECONDS = 0.2
MOST_DEATHS = 3
"""A task is reported as crashed once this many workers have died while running it."""

_ANSWER_SECONDS = 60.0
_CLOSING_SECONDS = 2.0
_MOST_REASONS = 3
_DASK_LOGGERS = ("distributed", "distributed.client")  # each has a level of its own
_SCHEDULER_LOST = (
    "the scheduler no longer answers. Finished tasks are stored: once it is back, run the same "
    "command to continue."
)


@asynccontextmanager
async def connect_workers(
    campaign: Campaign, address: str, wait_seconds: float, more_may_join: bool
) -> AsyncIterator["WorkerPool"]:
    """Connect to the scheduler at `address`, and wait until each backend has a worker."""
    # Dask logs a traceback for each lost task or worker. The campaign handles those itself.
    asyncio.get_running_loop().set_exception_handler(lambda loop, context: None)
    levels = {logger: logger.level for logger in map(logging.getLogger, _DASK_LOGGERS)}
    for logger in levels:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        async with _connected(address, wait_seconds) as client:
            pool = WorkerPool(client, campaign, wait_seconds)
            await pool.wait_for_backends(more_may_join)
            yield pool
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


@asynccontextmanager
async def _connected(address: str, wait_seconds: float) -> AsyncIterator[Client]:
    async with AsyncExitStack() as stack:
        try:
            client = Client(address, timeout=wait_seconds, asynchronous=True, set_as_default=False)
            stack.push_async_callback(_close, client)
            async with asyncio.timeout(wait_seconds + 1):
                await client
        except (OSError, ValueError, TypeError) as error:
            reason = "does not answer" if isinstance(error, OSError) else f"cannot be used: {error}"
            raise ConfigError(
                f"the scheduler at {address} {reason}. Give the address that `dask scheduler` "
                "printed, such as tcp://HOST:8786, or use --workers N."
            ) from None
        yield client


async def _close(client: Client) -> None:
    with suppress(OSError):
        async with asyncio.timeout(_CLOSING_SECONDS):
            await client.close()
    client.status = "closed"  # or its destructor would try again, with no event loop


class WorkerPool:
    """The cluster's workers. A backend may be without one for `wait_seconds`."""

    def __init__(self, client: Client, campaign: Campaign, wait_seconds: float) -> None:
        self.client = client
        self.offers: dict[str, Offer] = {}
        """The build of each backend that this run tests."""
        self._campaign, self._wait_seconds = campaign, wait_seconds
        self._queries: dict[str, asyncio.Task[dict[str, Offer | str]]] = {}
        self._lost_in_query = 0

    def __contains__(self, worker: str) -> bool:
        return worker in self._queries

    def __len__(self) -> int:
        return len(self._queries)

    def submit(self, call: Callable[..., Any], workers: Sequence[str], *data: Remote) -> Remote:
        """Wrap the call in bytes, so that the scheduler does not need onert-core to unpickle it."""
        payload = pickle.dumps(call)
        key = "onert-core", uuid.uuid4().hex
        return self.client.submit(
            lambda *arguments: pickle.loads(payload)(*arguments), *data, key=key, workers=workers
        )

    async def wait_for_backends(self, more_may_join: bool) -> None:
        """Wait until each backend has a worker, and choose the build that most of them have."""
        began = time.monotonic()
        await self.refresh()
        while not self._can_stop_waiting(time.monotonic() - began, more_may_join):
            await asyncio.sleep(POLL_SECONDS / 4)
            await self.refresh()
        self.offers = {
            backend: self._most_common_offer(backend) for backend in self._campaign.backends
        }

    def check_connection(self) -> None:
        if self.client.status != "running":
            raise Error(_SCHEDULER_LOST)

    async def refresh(self) -> None:
        """Forget the workers that have left, and ask the new ones what they have."""
        self.check_connection()
        try:
            # Not wait_for: in Python 3.11 it can swallow a cancellation, and Ctrl-C with it.
            async with asyncio.timeout(_ANSWER_SECONDS):
                present = await self.client.nthreads()
        except OSError:
            raise Error(_SCHEDULER_LOST) from None
        for worker in self._queries.keys() - present.keys():
            self._lost_in_query += self._queries.pop(worker).cancel()
        for worker in present.keys() - self._queries.keys():
            self._queries[worker] = asyncio.create_task(self._query(worker))

    async def workers_for(self, backend: str) -> list[str]:
        deadline, wanted = time.monotonic() + self._wait_seconds, self.offers[backend]
        while not (found := [w for w, o in self._offers_of(backend).items() if o == wanted]):
            if time.monotonic() > deadline:
                raise Unsupported(
                    f"for {self._wait_seconds:g} s no worker has had this run's build of "
                    f"{backend}. Finished tasks are stored. Start workers, and run the same "
                    "command to continue."
                )
            await asyncio.sleep(POLL_SECONDS)
        return found

    def _can_stop_waiting(self, waited: float, more_may_join: bool) -> bool:
        all_answered, late = len(self._answers()) == len(self), waited > self._wait_seconds
        if all(map(self._offers_of, self._campaign.backends)):
            return all_answered or late
        if self._lost_in_query >= MOST_DEATHS:
            return True
        if not all_answered:  # a worker may still be running a task of an earlier campaign
            return late and waited > self._campaign.task_timeout
        return late or (len(self) > 0 and not more_may_join)

    async def _query(self, worker: str) -> dict[str, Offer | str]:
        try:
            return await self.submit(partial(find_offers, self._campaign, our_version()), [worker])
        except Exception as error:
            reason = f"it cannot run onert-core {our_version()} ({type(error).__name__}: {error})."
            return dict.fromkeys(self._campaign.backends, reason)

    def _answers(self) -> dict[str, dict[str, Offer | str]]:
        return {w: s.result() for w, s in self._queries.items() if s.done() and not s.cancelled()}

    def _offers_of(self, backend: str) -> dict[str, Offer]:
        answers = ((worker, offers[backend]) for worker, offers in self._answers().items())
        return {worker: offer for worker, offer in answers if isinstance(offer, Offer)}

    def _most_common_offer(self, backend: str) -> Offer:
        offers = sorted(self._offers_of(backend).values(), key=repr)
        if not offers:
            raise Unsupported(f"{self._campaign.file}: {self._why_no_worker(backend)}")
        chosen = max(offers, key=offers.count)
        if others := len(offers) - offers.count(chosen):
            warnings.warn(
                f"{others} of {len(offers)} workers with {backend} get none of its tasks, as their "
                f"build or settings differ from the others' ({chosen.build}).",
                stacklevel=1,
            )
        return chosen

    def _why_no_worker(self, backend: str) -> str:
        reasons = Counter(str(offers[backend]) for offers in self._answers().values())
        if len(reasons) == 1:
            return f"no worker can test {backend}: {next(iter(reasons))}"
        if reasons:
            lines = (f"  {count}: {why}" for why, count in reasons.most_common(_MOST_REASONS))
            return "\n".join([f"no worker can test {backend}. Workers, by reason:", *lines])
        if self._lost_in_query:
            return "workers die as they load the backends. Set isolate = true to learn why."
        if self:
            return f"all {len(self)} workers are busy or stuck. Restart them."
        return f"no worker joined in {self._wait_seconds:g} s. Run `dask worker`, or raise --wait."
