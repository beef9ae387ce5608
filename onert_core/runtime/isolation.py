"""Run a backend in a worker process, so that a crash or a hang is an exception here."""

import itertools
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import weakref
from collections import deque
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from multiprocessing import Pipe
from typing import Any

from onert_core.backend import Backend, Compiled, Hints
from onert_core.dtypes import Array
from onert_core.errors import BackendError, Crashed, Error, TimedOut, printable
from onert_core.graph import Graph, Node

_START_SECONDS = 120.0  # imports are slow on a busy machine, whatever the ops' timeout
_TAIL_BYTES, _TAIL_LINES = 2048, 8


def isolate(name: str, timeout: float = 60.0) -> Backend:
    """A stand-in for the installed backend `name`, whose every request may take `timeout` seconds.

    Its worker starts when first needed and again after a fault, and is shared by all callers.
    """
    return _stand_in(name, float(timeout))


@cache
def _stand_in(name: str, timeout: float) -> Backend:
    backend = Backend(name, f"{name} in a worker process")
    backend.compiler = _Proxy(name, timeout)
    return backend


class _Worker:
    """One process, from its start to its end."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.compiled: set[int] = set()
        self._log = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._channel, channel = Pipe()
        lifeline, self._lifeline = Pipe(duplex=False)
        with channel, lifeline:
            descriptors = channel.fileno(), lifeline.fileno()
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", f"{__package__}.worker", name]
                + [str(descriptor) for descriptor in descriptors],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=descriptors,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                start_new_session=True,  # Ctrl-C is for the parent, which then stops the worker
            )
        self._finalizer = weakref.finalize(self, _kill, self._process)

    def exchange(self, request: bytes, timeout: float) -> tuple[Any, Error | None]:
        self._log.seek(0)  # the worker shares this position
        self._log.truncate()
        try:
            self._channel.send_bytes(request)
        except OSError:
            raise self._death() from None
        return self.receive(timeout)

    def receive(self, timeout: float) -> tuple[Any, Error | None]:
        try:
            if not self._channel.poll(timeout):
                raise TimedOut(f"{self.name} gave no answer in {timeout:g} s.{self._tail()}")
            return pickle.loads(self._channel.recv_bytes())
        except (EOFError, OSError):
            raise self._death() from None

    def stop(self) -> None:
        self._finalizer()
        self.disown()

    def disown(self) -> None:
        """Let go of the process without ending it."""
        self._finalizer.detach()
        self._process.poll()  # in a forked child, this tells Popen that it has nothing to wait for
        for stream in (self._channel, self._lifeline, self._log):
            stream.close()

    def _death(self) -> Crashed:
        try:
            status = self._process.wait(5)
        except subprocess.TimeoutExpired:
            return Crashed(f"{self.name} closed its connection.{self._tail()}")
        if status >= 0:
            return Crashed(f"{self.name} exited with status {status}.{self._tail()}")
        names = {int(known): known.name for known in signal.Signals}
        cause = f"{names.get(-status, -status)} ({signal.strsignal(-status)})"
        return Crashed(f"{self.name} was killed by {cause}.{self._tail()}")

    def _tail(self) -> str:
        size = os.fstat(self._log.fileno()).st_size
        printed = os.pread(self._log.fileno(), _TAIL_BYTES, max(size - _TAIL_BYTES, 0))
        lines = printed.decode(errors="replace").strip().splitlines()[-_TAIL_LINES:]
        return " It printed:\n" + "\n".join(map(printable, lines)) if lines else ""


def _kill(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)  # with whatever the backend started
    process.wait()


class _Proxy:
    """A `Compiler` that forwards everything to the current worker."""

    def __init__(self, name: str, timeout: float) -> None:
        self._name = name
        self._timeout = timeout
        self._lock = threading.RLock()
        self._worker: _Worker | None = None
        self._claims: Mapping[str, Collection[str]] | None = None
        self._handles = itertools.count()
        # The garbage collector may run amid a request, so releases wait for the next one.
        self._released: deque[int] = deque()
        os.register_at_fork(after_in_child=self._leave_parent)

    def claims(self) -> Mapping[str, Collection[str]]:
        if self._claims is None:
            self._claims = self._ask("claims")
        return self._claims

    def accept(self, node: Node, hints: Hints) -> None:
        self._ask("accept", node, hints)

    def compile(self, graph: Graph, hints: Hints) -> Compiled:
        handle = next(self._handles)

        def send() -> None:
            if self._worker is None or handle not in self._worker.compiled:
                self._ask("compile", handle, graph, hints)
                self._started().compiled.add(handle)

        def run(*arrays: Array) -> Sequence[Array]:
            with self._lock:
                send()
                return self._ask("run", handle, arrays)

        weakref.finalize(run, self._released.append, handle)
        with self._lock:
            send()
        return run

    def _ask(self, method: str, *arguments: object) -> Any:
        try:
            payload = pickle.dumps(arguments, pickle.HIGHEST_PROTOCOL)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise BackendError(
                f"this cannot be sent to {self._name}'s worker process: {error}. "
                "Define custom ops at the top level of an importable module."
            ) from error
        with self._lock:
            try:
                worker = self._started()
                released = [self._released.popleft() for _ in range(len(self._released))]
                worker.compiled.difference_update(released)
                request = pickle.dumps((released, method, payload))
                answer, refusal = worker.exchange(request, self._timeout)
            except BaseException:  # after Ctrl-C too: a late answer would meet the next question
                self._stop()
                raise
        if refusal:
            raise refusal
        return answer

    def _started(self) -> _Worker:
        if self._worker is None:
            try:
                self._worker = _Worker(self._name)
            except OSError as error:
                raise BackendError(f"{self._name}'s worker cannot start: {error}.") from error
            _, refusal = self._worker.receive(max(self._timeout, _START_SECONDS))
            if refusal:
                raise refusal
        return self._worker

    def _stop(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            worker.stop()

    def _leave_parent(self) -> None:
        worker, self._worker, self._lock = self._worker, None, threading.RLock()
        if worker:
            worker.disown()
