"""Feed a plan's tasks to Dask, a few at a time, and store each result as it comes back."""

import asyncio
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import partial
from typing import Any

from distributed import Future, KilledWorker, get_client, get_worker

from onert_core.campaign.fleet import POLL_SECONDS, Fleet
from onert_core.campaign.results import Outcome, Result
from onert_core.campaign.state import State
from onert_core.campaign.tasks import Plan, Task
from onert_core.campaign.zoo import Source
from onert_core.errors import Error
from onert_core.judge import Verdict

MOST_DEATHS = 3
"""One lost worker is an accident. So many on one task are that task's doing."""

_TASKS_PER_WORKER = 2  # one runs while the next one's files arrive
_MOST_SUBMISSIONS = 20
_SOURCES_KEPT = 4
_TOPIC = "onert-core-started"

_one_at_a_time = threading.Lock()


def _announce_and_perform(ticket: str, task: Task, *contents: bytes) -> Outcome:
    """Runs on a worker. Dask blames a death on all of a worker's tasks, even those that wait."""
    from onert_core.campaign.work import perform

    with _one_at_a_time:
        get_client().log_event(_TOPIC, [ticket, get_worker().address])
        return perform(task, *contents)


@dataclass
class _Flight:
    """A task that has been handed to Dask."""

    task: Task
    worker: str | None = None
    """Where it runs now."""
    since: float = 0.0
    deaths: int = 0


class Dispatcher:
    def __init__(self, fleet: Fleet, state: State, plan: Plan) -> None:
        self._fleet, self._state, self._plan = fleet, state, plan
        self._flights: dict[str, _Flight] = {}
        self._starts: list[list[str]] = []
        self._shipped: dict[Source, asyncio.Task[Future]] = {}
        self._restarts: set[asyncio.Task[None]] = set()

    async def run(self, progress: Callable[[int, int], None]) -> int:
        """Bring the state up to date with the plan, and return how many tasks that took."""
        self._fleet.client.subscribe_topic(_TOPIC, lambda event: self._starts.append(event[1]))
        total = sum(1 for _ in self._plan)
        needed = total - sum(map(self._state.is_done, self._plan))
        done = total - needed
        watch, running = asyncio.create_task(self._watch()), set[asyncio.Task[None]]()

        async def land_until(most: Callable[[], int]) -> None:
            nonlocal done
            while len(running) > most():
                progress(done, total)
                landed, _ = await asyncio.wait({watch, *running}, return_when="FIRST_COMPLETED")
                running.difference_update(landed)
                done += len([flight.result() for flight in landed])

        try:
            for task in self._plan:
                if not self._state.is_done(task):
                    await land_until(lambda: _TASKS_PER_WORKER * max(len(self._fleet), 1) - 1)
                    running.add(asyncio.create_task(self._see_through(task)))
            await land_until(lambda: 0)
            await asyncio.gather(*self._restarts)
        finally:
            for job in (watch, *running):
                job.cancel()
            await asyncio.gather(watch, *running, return_exceptions=True)
        progress(done, total)
        return needed

    async def _watch(self) -> None:
        """Follow where each task runs, and count the workers that die on it."""
        while True:
            await self._fleet.refresh()
            starts, self._starts = self._starts, []
            for ticket, worker in starts:
                for flight in self._flights.values():
                    if flight.worker == worker:  # it has ended, and its result is on the way
                        flight.worker = None
                if started := self._flights.get(ticket):
                    self._check_on(started)
                    started.worker, started.since = worker, time.monotonic()
            for flight in self._flights.values():
                self._check_on(flight)
            await asyncio.sleep(POLL_SECONDS)

    def _check_on(self, flight: _Flight) -> None:
        if flight.worker and flight.worker not in self._fleet:
            flight.worker, flight.deaths = None, self._state.add_death(flight.task)

    async def _see_through(self, task: Task) -> None:
        ticket = uuid.uuid4().hex
        flight = self._flights[ticket] = _Flight(task)
        try:
            for _ in range(_MOST_SUBMISSIONS):
                if outcome := self._give_up(flight) or await self._attempt(ticket, flight):
                    break
                await asyncio.sleep(2 * POLL_SECONDS)  # for news of what went wrong
            else:
                summary = f"it was lost {_MOST_SUBMISSIONS} times on its way to or from a worker."
                outcome = Outcome(Result.of(task, Verdict.CRASHED, summary), lasting=False)
        finally:
            del self._flights[ticket]
        self._state.store(task, outcome)

    async def _attempt(self, ticket: str, flight: _Flight) -> Outcome | None:
        """None if the task, its files or all the workers that it may go to were lost."""
        task = flight.task
        workers = await self._fleet.workers_for(task.backend)
        if outcome := self._give_up(flight):
            return outcome
        future = None

        async def fly() -> Outcome:
            nonlocal future
            files = [await self._ship(source, workers) for source in task.sources]
            call = partial(_announce_and_perform, ticket, task)
            future = self._fleet.submit(call, workers, *files)
            return await future

        answer = asyncio.create_task(fly())
        try:
            while not (await asyncio.wait([answer], timeout=POLL_SECONDS))[0]:
                outcome = self._give_up(flight)
                if outcome or not any(worker in self._fleet for worker in workers):
                    return outcome
            return _outcome_of(answer, task)
        finally:
            answer.cancel()
            if future is not None:
                future.release()

    def _give_up(self, flight: _Flight) -> Outcome | None:
        limit = self._plan.campaign.task_timeout
        advice = "Set isolate = true to learn on which op."
        if flight.deaths >= MOST_DEATHS:
            summary = f"it killed {MOST_DEATHS} workers. {advice}"
            return Outcome(Result.of(flight.task, Verdict.CRASHED, summary))
        if flight.worker and time.monotonic() - flight.since > limit:
            self._restarts.add(asyncio.create_task(self._fleet.dismiss(flight.worker)))
            summary = f"it ran for over {limit:g} s, the task_timeout. {advice}"
            return Outcome(Result.of(flight.task, Verdict.TIMEOUT, summary), lasting=False)
        return None

    async def _ship(self, source: Source, workers: list[str]) -> Future:
        """Send a file to one worker. The others that need it get it from there."""

        async def scatter() -> Future:
            content = await asyncio.to_thread(source.content)
            return await self._fleet.client.scatter(content, workers, direct=False, hash=False)

        shipment = self._shipped.pop(source, None)
        if shipment is None or _is_lost(shipment):
            shipment = asyncio.create_task(scatter())
        self._shipped[source] = shipment
        if len(self._shipped) > _SOURCES_KEPT:  # a task in flight holds on to its own
            del self._shipped[next(iter(self._shipped))]
        return await asyncio.shield(shipment)


def _is_lost(shipment: asyncio.Task[Future]) -> bool:
    if not shipment.done():
        return False
    return (
        shipment.cancelled() or bool(shipment.exception()) or shipment.result().status != "finished"
    )


def _outcome_of(answer: asyncio.Task[Any], task: Task) -> Outcome | None:
    try:
        return answer.result()
    except Error:  # a worker turns its own into results, so this one is the driver's
        raise
    except (KilledWorker, OSError, KeyError, asyncio.CancelledError, CancelledError):
        return None
    except Exception as error:
        summary = f"Dask could not run it: {type(error).__name__}: {error}"
        return Outcome(Result.of(task, Verdict.ERROR, summary), lasting=False)
