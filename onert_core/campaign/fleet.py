"""Which of a cluster's workers can run which backend, as they come and go."""

import asyncio
import pickle
import time
import uuid
import warnings
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

from distributed import Client, Future

from onert_core.campaign.builds import Offer, our_version, survey
from onert_core.campaign.file import Campaign
from onert_core.errors import ConfigError, Error, Unsupported

POLL_SECONDS = 0.2

_SILENCE_SECONDS = 60.0
_MOST_REASONS = 3


@asynccontextmanager
async def connected(address: str, patience: float) -> AsyncIterator[Client]:
    try:
        client = Client(address, timeout=patience, asynchronous=True, set_as_default=False)
        await asyncio.wait_for(client, patience + 1)
    except (OSError, ValueError, TypeError) as error:
        reason = "does not answer" if isinstance(error, OSError) else f"cannot be used: {error}"
        raise ConfigError(
            f"the scheduler at {address} {reason}. Give the address that `dask scheduler` "
            "printed, such as tcp://HOST:8786, or use --workers N."
        ) from None
    try:
        yield client
    finally:
        with suppress(OSError):
            await asyncio.wait_for(client.close(), 2)


class Fleet:
    """`patience` is how many seconds a backend may be without a worker."""

    def __init__(self, client: Client, campaign: Campaign, patience: float) -> None:
        self.client = client
        self.offers: dict[str, Offer] = {}
        """The build of each backend that this run tests."""
        self._campaign, self._patience = campaign, patience
        self._surveys: dict[str, asyncio.Task[dict[str, Offer | str]]] = {}
        self._dismissed: set[str] = set()

    def __contains__(self, worker: str) -> bool:
        return worker in self._surveys

    def __len__(self) -> int:
        return len(self._surveys)

    def submit(self, call: Callable[..., Any], workers: Sequence[str], *data: Future) -> Future:
        """The scheduler unpickles what it is sent, and must not need onert-core to do so."""
        payload = pickle.dumps(call)
        key = "onert-core", uuid.uuid4().hex
        return self.client.submit(
            lambda *arguments: pickle.loads(payload)(*arguments), *data, key=key, workers=workers
        )

    async def muster(self, more_may_join: bool) -> None:
        """Wait until each backend has a worker, and settle on the build that most of them have."""
        deadline, backends = time.monotonic() + self._patience, self._campaign.backends
        while True:
            await self.refresh()
            late = time.monotonic() > deadline
            answered = len(self._answers()) == len(self) > 0
            staffed = all(map(self._offers_of, backends))
            if (answered and (staffed or not more_may_join)) or late:
                break
            await asyncio.sleep(POLL_SECONDS / 4)
        self.offers = {backend: self._commonest(backend) for backend in backends}

    async def refresh(self) -> None:
        """Forget the workers that have left, and ask the new ones what they have."""
        try:
            if self.client.status != "running":
                raise ConnectionError
            listed = await asyncio.wait_for(self.client.nthreads(), _SILENCE_SECONDS)
        except OSError:
            raise Error(
                "the scheduler no longer answers. Finished tasks are stored: once it is back, "
                "run the same command to go on."
            ) from None
        present = listed.keys() - self._dismissed
        for worker in self._surveys.keys() - present:
            self._surveys.pop(worker).cancel()
        for worker in present - self._surveys.keys():
            self._surveys[worker] = asyncio.create_task(self._survey(worker))

    async def workers_for(self, backend: str) -> list[str]:
        deadline, wanted = time.monotonic() + self._patience, self.offers[backend]
        while not (found := [w for w, o in self._offers_of(backend).items() if o == wanted]):
            if time.monotonic() > deadline:
                raise Unsupported(
                    f"for {self._patience:g} s no worker has had this run's build of {backend}. "
                    "Finished tasks are stored: start workers and run the same command to go on."
                )
            await asyncio.sleep(POLL_SECONDS)
        return found

    async def dismiss(self, worker: str) -> None:
        """Give a worker that hangs no more tasks, and have its nanny, if any, replace it."""
        self._dismissed.add(worker)
        with suppress(ValueError, OSError):
            await self.client.restart_workers([worker], timeout=30, raise_for_error=False)

    async def _survey(self, worker: str) -> dict[str, Offer | str]:
        try:
            return await self.submit(partial(survey, self._campaign, our_version()), [worker])
        except Exception as error:
            reason = f"it cannot run onert-core {our_version()} ({type(error).__name__}: {error})."
            return dict.fromkeys(self._campaign.backends, reason)

    def _answers(self) -> dict[str, dict[str, Offer | str]]:
        return {w: s.result() for w, s in self._surveys.items() if s.done() and not s.cancelled()}

    def _offers_of(self, backend: str) -> dict[str, Offer]:
        answers = ((worker, offers[backend]) for worker, offers in self._answers().items())
        return {worker: offer for worker, offer in answers if isinstance(offer, Offer)}

    def _commonest(self, backend: str) -> Offer:
        offers = sorted(self._offers_of(backend).values(), key=repr)
        if not offers:
            raise Unsupported(f"{self._campaign.file}: {self._why_none(backend)}")
        chosen = max(offers, key=offers.count)
        if others := len(offers) - offers.count(chosen):
            warnings.warn(
                f"{others} of {len(offers)} workers with {backend} get none of its tasks, as their "
                f"build or settings differ from the others' ({chosen.build}).",
                stacklevel=1,
            )
        return chosen

    def _why_none(self, backend: str) -> str:
        reasons = Counter(str(offers[backend]) for offers in self._answers().values())
        if len(reasons) == 1:
            return f"no worker can test {backend}: {next(iter(reasons))}"
        if reasons:
            lines = (f"  {count}: {why}" for why, count in reasons.most_common(_MOST_REASONS))
            return "\n".join([f"no worker can test {backend}. Workers, by reason:", *lines])
        state = f"none of {len(self)} workers answered" if self else "no worker joined"
        return f"{state} in {self._patience:g} s. Start some with `dask worker`, or raise --wait."
