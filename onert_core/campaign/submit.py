"""Submit tasks to Dask, a few at a time, and store each result as it arrives."""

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

from onert_core.campaign.store import ResultStore
from onert_core.campaign.tasks import Task, TaskList, TaskOutput
from onert_core.campaign.transfer import FileSender
from onert_core.campaign.workers import MOST_DEATHS, POLL_SECONDS, WorkerPool
from onert_core.judge import Verdict
from onert_core.util.errors import Error

_TASKS_PER_WORKER = 4  # an idle worker then finds a task whose files are on the cluster already
_MOST_SUBMISSIONS = 50
_GRACE_SECONDS = 2.0  # lets the driver report a timeout before it sees the worker exit
_STDERR = 2
_TOPIC = "onert-core-started"

_one_at_a_time = threading.Lock()


def _announce_and_perform(task_id: str, limit: float, task: Task, *contents: bytes) -> TaskOutput:
    """Run a task on a worker, after telling the driver that it has started.

    Dask cannot tell which task killed a worker: it also suspects those that were only queued.
    """
    from onert_core.campaign.work import perform

    with _one_at_a_time:
        get_client().log_event(_TOPIC, [task_id, get_worker().address])
        # A kernel that hangs can only be stopped by exiting. Its stack goes to the log.
        faulthandler.dump_traceback_later(limit + _GRACE_SECONDS, exit=True, file=_STDERR)
        try:
            return perform(task, *contents)
        finally:
            faulthandler.cancel_dump_traceback_later()


@dataclass
class _Submission:
    """A task that has been handed to Dask."""

    task: Task
    worker: str | None = None
    """The worker that is running it, and since when."""
    since: float = 0.0
    deaths: int = 0


class Submitter:
    def __init__(self, pool: WorkerPool, store: ResultStore, tasks: TaskList) -> None:
        self._pool, self._store, self._tasks = pool, store, tasks
        self._limit = tasks.campaign.task_timeout
        self._submissions: dict[str, _Submission] = {}
        self._starts: list[list[str]] = []
        self._sender = FileSender(pool)

    async def run(self, progress: Callable[[int, int], None]) -> int:
        """Run the tasks that have no stored result, and return how many those were."""
        self._pool.client.subscribe_topic(_TOPIC, lambda event: self._starts.append(event[1]))
        total = sum(1 for _ in self._tasks)
        needed = total - sum(map(self._store.is_done, self._tasks))
        done = total - needed
        watch, running = asyncio.create_task(self._watch()), set[asyncio.Task[None]]()

        async def wait_until_at_most(most: Callable[[], int]) -> None:
            nonlocal done
            while len(running) > most():
                progress(done, total)
                finished, _ = await asyncio.wait({watch, *running}, return_when="FIRST_COMPLETED")
                running.difference_update(finished)
                done += len([submission.result() for submission in finished])

        try:
            for task in self._tasks:
                if not self._store.is_done(task):
                    await wait_until_at_most(
                        lambda: _TASKS_PER_WORKER * max(len(self._pool), 1) - 1
                    )
                    running.add(asyncio.create_task(self._complete(task)))
            await wait_until_at_most(lambda: 0)
        finally:
            await _cancel({watch, *running})
        progress(done, total)
        return needed

    async def _watch(self) -> None:
        """Follow where each task runs, and count the workers that die on it."""
        while True:
            await self._pool.refresh()
            starts, self._starts = self._starts, []
            for task_id, worker in starts:
                for submission in self._submissions.values():
                    if submission.worker == worker:  # that worker's previous task has ended
                        submission.worker = None
                if started := self._submissions.get(task_id):
                    self._check_worker(started)
                    started.worker, started.since = worker, time.monotonic()
            for submission in self._submissions.values():
                self._check_worker(submission)
            await asyncio.sleep(POLL_SECONDS)

    def _check_worker(self, submission: _Submission) -> None:
        if submission.worker and submission.worker not in self._pool:
            submission.worker, submission.deaths = None, self._store.add_death(submission.task)

    async def _complete(self, task: Task) -> None:
        task_id = uuid.uuid4().hex
        submission = self._submissions[task_id] = _Submission(task)
        try:
            for _ in range(_MOST_SUBMISSIONS):
                if output := self._give_up(submission) or await self._attempt(task_id, submission):
                    break
                await asyncio.sleep(2 * POLL_SECONDS)  # time for `_watch` to see a dead worker
            else:
                summary = f"it was lost {_MOST_SUBMISSIONS} times on its way to or from a worker."
                output = TaskOutput(task.result(Verdict.CRASHED, summary), lasting=False)
        finally:
            del self._submissions[task_id]
        if not output.lasting:
            self._pool.check_connection()  # a lost scheduler must not be stored as a result
        self._store.save(task, output)

    async def _attempt(self, task_id: str, submission: _Submission) -> TaskOutput | None:
        """None if the task or its files were lost, and must be sent again."""
        task = submission.task
        workers = await self._pool.workers_for(task.backend)
        if output := self._give_up(submission):
            return output
        future = None

        async def send_and_run() -> TaskOutput:
            nonlocal future
            files = [await self._sender.send(source, workers) for source in task.sources]
            call = partial(_announce_and_perform, task_id, self._limit, task)
            future = self._pool.submit(call, workers, *files)
            return await future

        answer = asyncio.create_task(send_and_run())
        try:
            while not (await asyncio.wait([answer], timeout=POLL_SECONDS))[0]:
                output = self._give_up(submission)
                if output or not any(worker in self._pool for worker in workers):
                    return output
            return _output_of(answer, task)
        finally:
            answer.cancel()
            if future is not None:
                future.release()

    def _give_up(self, submission: _Submission) -> TaskOutput | None:
        advice = "Set isolate = true to learn on which op."
        if submission.deaths >= MOST_DEATHS:
            summary = f"it killed {MOST_DEATHS} workers. {advice}"
            return TaskOutput(submission.task.result(Verdict.CRASHED, summary))
        if submission.worker and time.monotonic() - submission.since > self._limit:
            summary = f"it ran for over {self._limit:g} s, the task_timeout. {advice}"
            return TaskOutput(submission.task.result(Verdict.TIMEOUT, summary), lasting=False)
        return None


async def _cancel(jobs: set[asyncio.Task[None]]) -> None:
    """Cancel repeatedly, because a job inside Dask's connection pool may ignore one request."""
    while jobs := {job for job in jobs if job.cancel()}:
        await asyncio.wait(jobs, timeout=POLL_SECONDS)


def _output_of(answer: asyncio.Task[Any], task: Task) -> TaskOutput | None:
    try:
        return answer.result()
    except Error:  # workers turn their errors into results, so the driver raised this one
        raise
    except (KilledWorker, OSError, KeyError, asyncio.CancelledError, CancelledError):
        return None
    except Exception as error:
        summary = f"Dask could not run it: {type(error).__name__}: {error}"
        return TaskOutput(task.result(Verdict.ERROR, summary), lasting=False)
