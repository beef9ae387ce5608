"""Run single nodes again, on another backend or on other inputs."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from onert_core.dtypes import Array
from onert_core.ir.graph import Graph, Node
from onert_core.plugin.backend import Backend, Compiled, Hints
from onert_core.runtime.watch import prepare_watched
from onert_core.util.locks import fork_safe

STRICT = Hints(strict=True)
"""For results that are judged: a backend must decline a node that other kernels would run."""

_KEPT_NODES = 1024


class Replayer:
    """Runs specialised nodes on one backend, each alone, and keeps the latest ones prepared."""

    def __init__(self, backend: Backend, hints: Hints = STRICT) -> None:
        self.backend = backend
        self._hints = hints
        self._lock = fork_safe(threading.Lock())
        self._prepared = lru_cache(_KEPT_NODES)(self._prepare)

    def __call__(self, node: Node, inputs: Sequence[Any]) -> Sequence[Array]:
        """The node's results, given one array per input. Raises `Decline` or `BackendError`."""
        with self._lock:
            compiled, positions = self._prepared(node)
            return compiled(*(inputs[p] for p in positions))

    def _prepare(self, node: Node) -> tuple[Compiled, list[int]]:
        graph = Graph.cut([node], node.outputs)
        compiled = prepare_watched(self.backend, graph, self._hints)
        return compiled, list(map(node.inputs.index, graph.inputs))
