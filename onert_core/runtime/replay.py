"""Run single nodes again, on another backend or on other inputs."""

import threading
from collections.abc import Sequence
from typing import Any

from onert_core.dtypes import Array
from onert_core.ir.graph import Graph, Node
from onert_core.plugin.backend import Backend, Compiled, Hints
from onert_core.runtime.watch import prepare_watched
from onert_core.util.locks import fork_safe

STRICT = Hints(strict=True)
"""For results that are judged: a backend must decline a node that other kernels would run."""

_KEPT_NODES = 1024
_KEPT_BYTES = 2**26
"""A prepared node holds about as much as its operands and results do: copies, and scratch."""


class Replayer:
    """Runs specialised nodes on one backend, each alone, and keeps the latest ones prepared."""

    def __init__(self, backend: Backend, hints: Hints = STRICT) -> None:
        self.backend = backend
        self._hints = hints
        self._lock = fork_safe(threading.Lock())
        self._prepared: dict[Node, tuple[Compiled, list[int]]] = {}
        self._bytes = 0

    def __call__(self, node: Node, inputs: Sequence[Any]) -> Sequence[Array]:
        """The node's results, given one array per input. Raises `Decline` or `BackendError`."""
        with self._lock:
            is_kept = node in self._prepared
            compiled, positions = self._prepared.pop(node) if is_kept else self._prepare(node)
            self._prepared[node] = compiled, positions  # the latest is last
            return compiled(*(inputs[p] for p in positions))

    def _prepare(self, node: Node) -> tuple[Compiled, list[int]]:
        graph = Graph.cut([node], node.outputs)
        compiled = prepare_watched(self.backend, graph, self._hints)
        self._bytes += _bytes_of(node)
        while self._prepared and (self._bytes > _KEPT_BYTES or len(self._prepared) >= _KEPT_NODES):
            oldest = next(iter(self._prepared))
            del self._prepared[oldest]
            self._bytes -= _bytes_of(oldest)
        return compiled, list(map(node.inputs.index, graph.inputs))


def _bytes_of(node: Node) -> int:
    values = filter(None, (*node.inputs, *node.outputs))
    return sum(abs(value.size) * value.dtype.itemsize for value in values)
