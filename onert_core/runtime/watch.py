"""Catch a backend that changes memory which is not its own."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from xxhash import xxh3_64_intdigest

from onert_core.dtypes import Array
from onert_core.ir.graph import Graph
from onert_core.plugin.backend import Backend, Compiled, Hints
from onert_core.plugin.definition import require_independent
from onert_core.runtime.alignment import copy_at, declared_alignment, trial_offset
from onert_core.runtime.steps import prepare
from onert_core.util.errors import Misbehaved


def prepare_watched(
    backend: Backend, graph: Graph, hints: Hints, offset: Callable[[Array], int] = trial_offset
) -> Compiled:
    """Like `prepare`, but the backend works on copies, and the caller gets copies of the results.

    Native code ignores read-only flags, and other backends would be blamed for what it overwrites.
    `offset` says where in a page the copy of an input or a constant starts.
    """
    for node in graph.nodes if hints.strict else ():
        require_independent(backend, node)
    needs_alignment = declared_alignment(backend, graph.nodes) > 1
    own = with_own_constants(graph, (lambda _: 0) if needs_alignment else offset)
    compiled = prepare(backend, own, hints)
    constants = _Unchanging(constants_of(own))
    earlier = _Unchanging([])

    def run(*arrays: Array) -> Sequence[Array]:
        nonlocal earlier
        inputs = _Unchanging([copy_at(array, offset(array)) for array in arrays])
        results = compiled(*inputs.arrays)
        inputs.check("it wrote into one of its inputs")
        constants.check("it wrote into one of its constants")
        earlier.check("it reuses an output buffer: a later call changed an earlier result")
        earlier = _Unchanging(results)
        return [result.copy() for result in results]

    return run


def constants_of(graph: Graph) -> list[Array]:
    data = (value.data for node in graph.nodes for value in node.inputs if value)
    return [array for array in data if array is not None]


def with_own_constants(graph: Graph, offset: Callable[[Array], int] = lambda _: 0) -> Graph:
    """`offset` is called on each of `constants_of(graph)`, in that order."""
    operands = (value for node in graph.nodes for value in node.inputs if value)
    copies = {
        value: value.holding(copy_at(value.data, offset(value.data)))
        for value in operands
        if value.data is not None
    }
    nodes = (replace(n, inputs=tuple(copies.get(v, v) for v in n.inputs)) for n in graph.nodes)
    return replace(graph, nodes=tuple(nodes))


class _Unchanging:
    """Arrays that must not change."""

    def __init__(self, arrays: Sequence[Array]) -> None:
        self.arrays = arrays
        self._original = self._checksums()

    def check(self, problem: str) -> None:
        if self._checksums() != self._original:
            raise Misbehaved(problem)

    def _checksums(self) -> list[int]:
        return list(map(_checksum, self.arrays))


def _checksum(array: Array) -> int:
    if array.dtype.hasobject:
        return xxh3_64_intdigest(array.tobytes())
    return xxh3_64_intdigest(array.ravel().view(np.uint8).data)
