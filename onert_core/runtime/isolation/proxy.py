"""Run a backend in a worker process, so that a crash or a hang becomes an exception."""

import itertools
import os
import pickle
import socket
import subprocess
import tempfile
import threading
import weakref
from collections import deque
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection, Pipe
from typing import IO, Any

from onert_core.dtypes import Array
from onert_core.ir.graph import Graph, Node
from onert_core.numerics import Declaration, Declarations
from onert_core.plugin import registry
from onert_core.plugin.backend import Backend, Compiled, Hints
from onert_core.runtime.alignment import offset_of
from onert_core.runtime.watch import constants_of
from onert_core.util.errors import BackendError, Crashed, Error, TimedOut
from onert_core.util.processes import describe_exit, start_python
from onert_core.util.wording import printable

_START_SECONDS = 120.0  # imports are slow on a busy machine, whatever the ops' timeout
_STOP_SECONDS = 2.0
_MOST_LOG_BYTES = 2**16

_proxies: list["_Proxy"] = []


def isolate(name: str, timeout: float = 60.0) -> Backend:
    """A backend that runs the installed backend `name` in a worker process.

    Each request may take `timeout` seconds. All callers share the worker. It starts when it is
    first needed, and again after a crash or a timeout.
    """
    return _isolated_backend(name, float(timeout))


def renew_workers() -> None:
    """End all workers, so that heap corruption by one kernel cannot crash a later request."""
    for proxy in _proxies:
        proxy.renew()


def settle(backend: Backend) -> None:
    """Make the worker free its unused buffers, so that heap corruption crashes now, not later."""
    if isinstance(backend.compiler, _Proxy):
        backend.compiler.settle()


def has_compiler(backend: Backend) -> bool:
    """Whether it has a compiler of its own. The proxy of an isolated backend does not count."""
    compiler = backend.compiler
    return compiler.has_compiler() if isinstance(compiler, _Proxy) else compiler is not None


def declarations_of(backend: Backend) -> Declarations:
    """What the backend's own code declares, in this process and in its worker if it has one."""
    if not isinstance(backend.compiler, _Proxy):
        return backend.declarations
    installed = registry.current().backends.get(backend.name.casefold(), backend)
    return installed.declarations.adding(backend.compiler.declarations())


@cache
def _isolated_backend(name: str, timeout: float) -> Backend:
    backend = Backend(name, f"{name} in a worker process")
    backend.compiler = proxy = _Proxy(name, timeout)
    _proxies.append(proxy)
    return backend


class _Launcher:
    """The process that forks each worker, and kills it on request or when its parent exits."""

    def __init__(self) -> None:
        self.log = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._control, control = socket.socketpair()
        self._control.settimeout(_START_SECONDS)
        with control:
            self._process = start_python(
                f"{__package__}.worker",
                control.fileno(),
                stdout=self.log,
                stderr=self.log,
                pass_fds=[control.fileno()],
                start_new_session=True,  # Ctrl-C goes to the parent, which then stops the worker
            )
        self.close = weakref.finalize(self, _close, self._process, self._control, self.log)

    def start_worker(self) -> Connection:
        ours, theirs = Pipe()
        with theirs:
            socket.send_fds(self._control, [b"+"], [theirs.fileno()])
        return ours

    def end_worker(self) -> int:
        """Kill the worker if it is still running, and return its exit status."""
        try:
            self._control.sendall(b"-")
            return int(self._control.recv(16))
        except (OSError, ValueError):  # the launcher itself has died
            self.close()
            return self._process.returncode

    def disown(self) -> None:
        """Close our handles without ending the process."""
        self.close.detach()
        self._process.poll()  # in a forked child, this tells Popen that it has nothing to wait for
        self._control.close()
        self.log.close()


def _close(process: subprocess.Popen[bytes], control: socket.socket, log: IO[bytes]) -> None:
    control.close()
    log.close()
    try:
        process.wait(_STOP_SECONDS)
    except subprocess.TimeoutExpired:  # it is still importing, and so has no worker
        process.kill()
        process.wait()


class _Worker:
    """The connection to one worker process."""

    def __init__(self, name: str, launcher: _Launcher) -> None:
        self.compiled: set[int] = set()
        self.channel = launcher.start_worker()
        self._name, self._launcher = name, launcher

    def exchange(self, request: bytes, timeout: float) -> tuple[Any, Error | None]:
        """Send a request and read its answer. After `Crashed` or `TimedOut`, the worker is gone."""
        self._launcher.log.seek(0)  # the worker shares this position
        self._launcher.log.truncate()
        with suppress(EOFError, OSError):
            self.channel.send_bytes(request)
            if not self.channel.poll(timeout):
                printed = self._printed()
                self._launcher.end_worker()
                symptom = f"{self._name} gave no answer in {timeout:g} s"
                raise TimedOut(f"{symptom}.{printed}", symptom=symptom)
            return pickle.loads(self.channel.recv_bytes())
        printed = self._printed()
        symptom = f"{self._name} {describe_exit(self._launcher.end_worker())}"
        raise Crashed(f"{symptom}.{printed}", symptom=symptom)

    def _printed(self) -> str:
        """What the worker printed during this request. A very long log loses its middle."""
        log = self._launcher.log.fileno()
        size, half = os.fstat(log).st_size, _MOST_LOG_BYTES // 2
        printed = os.pread(log, _MOST_LOG_BYTES, 0)
        if size > _MOST_LOG_BYTES:
            gap = f"\n[{size - _MOST_LOG_BYTES:,} bytes are left out]\n".encode()
            printed = printed[:half] + gap + os.pread(log, half, size - half)
        lines = printed.decode(errors="replace").strip().expandtabs().splitlines()
        return " It printed:\n" + "\n".join(map(printable, lines)) if lines else ""


class _Proxy:
    """A `Compiler` that forwards everything to the current worker."""

    def __init__(self, name: str, timeout: float) -> None:
        self._name = name
        self._timeout = timeout
        self._lock = threading.RLock()
        self._launcher: _Launcher | None = None
        self._worker: _Worker | None = None
        self._claims: Mapping[str, Collection[str]] | None = None
        self._declarations: Sequence[Declaration] | None = None
        self._handles = itertools.count()
        # The garbage collector may run during a request, so releases are sent with the next one.
        self._released: deque[int] = deque()
        os.register_at_fork(after_in_child=self._leave_parent)

    def claims(self) -> Mapping[str, Collection[str]]:
        if self._claims is None:
            self._claims = self._ask("claims")
        return self._claims

    def declarations(self) -> Sequence[Declaration]:
        if self._declarations is None:
            self._declarations = self._ask("declarations")
        return self._declarations

    def has_compiler(self) -> bool:
        return bool(self._ask("has_compiler"))

    def accept(self, node: Node, hints: Hints) -> None:
        self._ask("accept", node, hints)

    def compile(self, graph: Graph, hints: Hints) -> Compiled:
        handle = next(self._handles)

        def send() -> None:
            if self._worker is None or handle not in self._worker.compiled:
                offsets = list(map(offset_of, constants_of(graph))) if hints.strict else []
                self._ask("compile", handle, graph, hints, offsets)
                self._started().compiled.add(handle)

        def run(*arrays: Array) -> Sequence[Array]:
            offsets = list(map(offset_of, arrays)) if hints.strict else []
            with self._lock:
                send()
                return self._ask("run", handle, arrays, offsets)

        weakref.finalize(run, self._released.append, handle)
        with self._lock:
            send()
        return run

    def settle(self) -> None:
        if self._worker and self._released:
            self._ask("settle")

    def renew(self) -> None:
        with self._lock:
            if self._worker and self._launcher:
                self._drop_worker()
                self._launcher.end_worker()

    def _ask(self, method: str, *arguments: object) -> Any:
        try:
            payload = pickle.dumps(arguments, pickle.HIGHEST_PROTOCOL)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise BackendError(
                f"this cannot be sent to {self._name}'s worker process: {error}. "
                "Define custom ops at the top level of an importable module."
            ) from error
        with self._lock:
            worker = self._started()
            released = [self._released.popleft() for _ in range(len(self._released))]
            worker.compiled.difference_update(released)
            return self._exchange(worker, (released, method, payload), self._timeout)

    def _exchange(self, worker: _Worker, request: object, timeout: float) -> Any:
        try:
            answer, refusal = worker.exchange(pickle.dumps(request), timeout)
        except (Crashed, TimedOut):
            self._drop_worker()
            raise
        except BaseException:  # after Ctrl-C, a late answer would be taken for the next one
            self._stop()
            raise
        if refusal:
            raise refusal
        return answer

    def _started(self) -> _Worker:
        if self._worker is None:
            try:
                if self._launcher is None or not self._launcher.close.alive:
                    self._launcher = _Launcher()
                self._worker = _Worker(self._name, self._launcher)
                load: object = ((), "load", pickle.dumps([self._name]))
                self._exchange(self._worker, load, max(self._timeout, _START_SECONDS))
            except BaseException as error:
                self._stop()
                if isinstance(error, OSError):
                    raise BackendError(f"{self._name}'s worker cannot start: {error}.") from error
                raise
        return self._worker

    def _drop_worker(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            worker.channel.close()

    def _stop(self) -> None:
        self._drop_worker()
        if self._launcher:
            self._launcher.close()

    def _leave_parent(self) -> None:
        self._lock = threading.RLock()
        self._drop_worker()
        if self._launcher:
            self._launcher.disown()
