"""Feed a plan's tasks to Dask, a few at a time, and store each result as it comes back."""

import asyncio
import faulthandler
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import partial
from typing import Any

from distributed import KilledWorker, get_client, get_worker

from onert_core.campaign.fleet import MOST_DEATHS, POLL_SECONDS, Fleet
from onert_core.campaign.results import Outcome, Result
from onert_core.campaign.shipping import Shipper
from onert_core.campaign.state import State
from onert_core.campaign.tasks import Plan, Task
from onert_core.judge import Verdict
from onert_core.util.errors import Error

_TASKS_PER_WORKER = 4  # so that a worker that is done finds others to take, their files at hand
_MOST_SUBMISSIONS = 50
_GRACE_SECONDS = 2.0  # for the driver to call it a timeout before it sees a death
_STDERR = 2
_TOPIC = "onert-core-started"

_one_at_a_time = threading.Lock()


def _announce_and_perform(ticket: str, limit: float, task: Task, *contents: bytes) -> Outcome:
    """Runs on a worker. Dask blames a death on all of a worker's tasks, even those that wait."""
    from onert_core.campaign.work import perform

    with _one_at_a_time:
        get_client().log_event(_TOPIC, [ticket, get_worker().address])
        # Only the end of its process stops a kernel that hangs. The stack goes to the log.
        faulthandler.dump_traceback_later(limit + _GRACE_SECONDS, exit=True, file=_STDERR)
        try:
            return perform(task, *contents)
        finally:
            faulthandler.cancel_dump_traceback_later()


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
        self._limit = plan.campaign.task_timeout
        self._flights: dict[str, _Flight] = {}
        self._starts: list[list[str]] = []
        self._shipper = Shipper(fleet)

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
        finally:
            await _cancel({watch, *running})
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
        if not outcome.lasting:
            self._fleet.check_connection()  # its loss is no result of any task
        self._state.store(task, outcome)

    async def _attempt(self, ticket: str, flight: _Flight) -> Outcome | None:
        """None if the task or its files were lost, and must be sent again."""
        task = flight.task
        workers = await self._fleet.workers_for(task.backend)
        if outcome := self._give_up(flight):
            return outcome
        future = None

        async def fly() -> Outcome:
            nonlocal future
            files = [await self._shipper.ship(source, workers) for source in task.sources]
            call = partial(_announce_and_perform, ticket, self._limit, task)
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
        advice = "Set isolate = true to learn on which op."
        if flight.deaths >= MOST_DEATHS:
            summary = f"it killed {MOST_DEATHS} workers. {advice}"
            return Outcome(Result.of(flight.task, Verdict.CRASHED, summary))
        if flight.worker and time.monotonic() - flight.since > self._limit:
            summary = f"it ran for over {self._limit:g} s, the task_timeout. {advice}"
            return Outcome(Result.of(flight.task, Verdict.TIMEOUT, summary), lasting=False)
        return None


async def _cancel(jobs: set[asyncio.Task[None]]) -> None:
    """Again and again, as a job that is inside Dask's connection pool may swallow the request."""
    while jobs := {job for job in jobs if job.cancel()}:
        await asyncio.wait(jobs, timeout=POLL_SECONDS)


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
