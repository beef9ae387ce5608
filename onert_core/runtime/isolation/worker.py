"""The processes behind an isolated backend. `proxy` starts them and talks to them.

A launcher imports the core and forks a worker, in which the backend is loaded and runs. So a new
worker after a crash costs little, and one that hangs in native code is killed from outside.
"""

import os
import pickle
import signal
import socket
import warnings
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from onert_core.dtypes import Array, read_only
from onert_core.formats.tflite import schema
from onert_core.ir.graph import Graph, Node
from onert_core.numerics import Declaration
from onert_core.plugin import registry
from onert_core.plugin.backend import Backend, Compiled, Hints
from onert_core.runtime.alignment import copy_at, offset_of
from onert_core.runtime.steps import prepare
from onert_core.runtime.watch import prepare_watched, with_own_constants
from onert_core.specs import builtin_specs
from onert_core.util.errors import as_error, picklable


class _Host:
    """The requests that a worker answers."""

    backend: Backend

    def __init__(self) -> None:
        self.compiled: dict[int, Compiled] = {}

    def load(self, name: str) -> None:
        self._declared_on_import = set(registry.current().find(name).declarations)
        self.backend = registry.get_backend(name)

    def declarations(self) -> list[Declaration]:
        """What `register_kernels` declared. The parent already has the rest."""
        return [one for one in self.backend.declarations if one not in self._declared_on_import]

    def has_compiler(self) -> bool:
        return self.backend.compiler is not None

    def claims(self) -> Mapping[str, Collection[str]]:
        compiled = self.backend.compiler.claims() if self.backend.compiler else {}
        return {
            op: {*self.backend.kernels.get(op, ()), *compiled.get(op, compiled.get("*", ()))}
            for op in (*self.backend.kernels, *compiled)
        }

    def accept(self, node: Node, hints: Hints) -> None:
        self.backend.accept(node, hints)

    def compile(self, handle: int, graph: Graph, hints: Hints, offsets: Sequence[int]) -> None:
        """`offsets` is empty, or says where in a page each constant started in the parent."""
        if offsets:
            rest = iter(offsets)
            graph = with_own_constants(graph, lambda _: next(rest))
        # Only the worker can see a backend that writes into its inputs, so it checks that.
        prepared = partial(prepare_watched, offset=offset_of) if hints.strict else prepare
        self.compiled[handle] = prepared(self.backend, graph, hints)

    def run(self, handle: int, arrays: Sequence[Array], offsets: Sequence[int]) -> Sequence[Array]:
        """`offsets` is as for `compile`, but for these arrays."""
        arrays = list(map(copy_at, arrays, offsets)) or arrays
        results = self.compiled[handle](*map(read_only, arrays))
        # Copies, because an array that was read-only here would be read-only for the caller too.
        return [result.copy() for result in results]

    def settle(self) -> None:
        """Do nothing. `serve` has already freed what the parent released."""

    def serve(self, request: bytes) -> Any:
        released, method, payload = pickle.loads(request)
        for handle in released:
            self.compiled.pop(handle, None)
        return getattr(self, method)(*pickle.loads(payload))


def _answer(host: _Host, request: bytes) -> bytes:
    """The pickled result of a request, or the error that it raised."""
    try:
        return pickle.dumps((host.serve(request), None), pickle.HIGHEST_PROTOCOL)
    except Exception as error:
        return pickle.dumps((None, picklable(as_error(error))))


def _work(descriptor: int) -> None:
    os.setpgid(0, 0)
    os.set_inheritable(descriptor, False)
    # `descriptor` stays open until exit. Otherwise the parent would kill a worker that is still
    # exiting, and lose its exit status.
    channel, host = Connection(os.dup(descriptor)), _Host()
    with suppress(EOFError, OSError):
        while True:
            channel.send_bytes(_answer(host, channel.recv_bytes()))


def _launch(control: socket.socket) -> None:
    builtin_specs()
    schema.module("Model")  # slow to import, and needed by any backend that writes models
    while descriptors := socket.recv_fds(control, 1, 1)[1]:
        # Its only other threads are those of NumPy's BLAS, which prepares for a fork.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            worker = os.fork()
        if not worker:
            control.close()
            _work(*descriptors)
            return
        os.close(*descriptors)
        with suppress(OSError):
            os.setpgid(worker, worker)  # the worker does so too, and either may run first
        with suppress(OSError):
            control.recv(1)  # returns too when the parent dies
        with suppress(OSError):
            os.killpg(worker, signal.SIGKILL)  # this includes the backend's child processes
        control.sendall(b"%d" % os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1]))


def main(descriptor: str) -> None:
    """The launcher's entry point. `descriptor` is its socket to the parent."""
    with suppress(ConnectionError):
        _launch(socket.socket(fileno=int(descriptor)))
