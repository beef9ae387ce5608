"""The process in which an isolated backend lives. `isolation` starts it and talks to it."""

import fcntl
import os
import pickle
import signal
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from multiprocessing.connection import Connection
from typing import Any

from onert_core import registry
from onert_core.backend import Backend, Compiled, Hints
from onert_core.dtypes import Array, read_only
from onert_core.errors import BackendError, Error
from onert_core.graph import Graph, Node
from onert_core.runtime.steps import prepare


class _Host:
    """The requests that a worker answers."""

    backend: Backend

    def __init__(self) -> None:
        self.compiled: dict[int, Compiled] = {}

    def load(self, name: str) -> None:
        self.backend = registry.get_backend(name)

    def claims(self) -> Mapping[str, Collection[str]]:
        compiled = self.backend.compiler.claims() if self.backend.compiler else {}
        return {
            op: {*self.backend.kernels.get(op, ()), *compiled.get(op, compiled.get("*", ()))}
            for op in (*self.backend.kernels, *compiled)
        }

    def accept(self, node: Node, hints: Hints) -> None:
        self.backend.accept(node, hints)

    def compile(self, handle: int, graph: Graph, hints: Hints) -> None:
        self.compiled[handle] = prepare(self.backend, graph, hints)

    def run(self, handle: int, arrays: Sequence[Array]) -> Sequence[Array]:
        before = [array.tobytes() for array in arrays]
        results = self.compiled[handle](*map(read_only, arrays))
        if before != [array.tobytes() for array in arrays]:  # which the parent could not see
            raise BackendError("it wrote into one of its inputs.")
        # Copies, because an array that was read-only here would be read-only for the caller too.
        return [result.copy() for result in results]

    def serve(self, request: bytes) -> Any:
        released, method, payload = pickle.loads(request)
        for handle in released:
            self.compiled.pop(handle, None)
        return getattr(self, method)(*pickle.loads(payload))


def _answer(name: str, work: Callable[[Any], Any], argument: object) -> bytes:
    """The result of some work or the error that it ended in, pickled."""
    try:
        return pickle.dumps((work(argument), None), pickle.HIGHEST_PROTOCOL)
    except Error as error:
        # A plugin's own subclass might not unpickle in the parent.
        ours = next(kind for kind in type(error).__mro__ if kind.__module__ == Error.__module__)
        unlocated = str(error).split(f" on {name}: ", 1)[-1]  # the parent says where
        return pickle.dumps((None, ours(unlocated)))
    except Exception as error:
        return pickle.dumps((None, BackendError(f"it raised {type(error).__name__}: {error}")))


def _die_with_parent(lifeline: int) -> None:
    """Have the kernel end this process when the parent's end of a pipe closes.

    A watchdog thread could not do that while a backend hangs in native code with the GIL held.
    """
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def main(name: str, channel_descriptor: str, lifeline: str) -> None:
    _die_with_parent(int(lifeline))
    os.set_inheritable(int(channel_descriptor), False)
    channel, host = Connection(int(channel_descriptor)), _Host()
    try:
        channel.send_bytes(_answer(name, host.load, name))
        while True:
            channel.send_bytes(_answer(name, host.serve, channel.recv_bytes()))
    except (EOFError, OSError):
        return


if __name__ == "__main__":
    main(*sys.argv[1:])
