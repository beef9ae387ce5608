"""Write a run of nodes as a model, and hand it to TFLite Micro's interpreter."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial

import numpy as np
from tflite_micro import runtime

from onert_core import (
    Array,
    Compiled,
    Compiler,
    Decline,
    Graph,
    Hints,
    Node,
    decline_on_error,
)
from onert_core.formats import native_format, write_model

_DIVISIONS = ("DIV", "FLOOR_DIV", "FLOOR_MOD")
_ARENA_PER_NODE = 1 << 16
_ARENA_PER_ELEMENT = 16
"""Bytes for an element itself, and for the wider copies that kernels keep as scratch."""

_declining = partial(decline_on_error, "TFLite Micro", reason_on_stderr=True)


class Micro(Compiler):
    def claims(self) -> Mapping[str, Collection[str]]:
        return {"*": ["*"]}  # The package lists no ops, so `accept` tries each node.

    def accept(self, node: Node, hints: Hints) -> None:
        graph = Graph.cut([node])
        session = _MicroSession(graph)
        if hints.strict:  # A crash on the dummy data below would be reported as TFLite Micro's bug.
            return
        # Many kernels check their dtypes only when they run. Run once now, on dummy data, while
        # another backend can still be chosen.
        fill = 1 if node.op in _DIVISIONS else 0  # Zero is a valid index, but not a valid divisor.
        session(*(np.full(value.shape, fill, value.dtype) for value in graph.inputs))

    def compile(self, graph: Graph, hints: Hints) -> Compiled:
        return _MicroSession(graph)

    def compile_model(self, graph: Graph, hints: Hints) -> Compiled:
        return _MicroSession(graph)


class _MicroSession:
    def __init__(self, graph: Graph) -> None:
        _check_passable(graph)
        self._output_count = len(graph.outputs)
        with _declining():
            model = write_model(graph, "tflite")
            self._interpreter = runtime.Interpreter.from_bytes(model, arena_size=_arena_size(graph))

    def __call__(self, *arrays: Array) -> Sequence[Array]:
        with _declining():
            for position, array in enumerate(arrays):
                self._interpreter.set_input(array, position)
            self._interpreter.invoke()
            return [np.array(self._interpreter.get_output(i)) for i in range(self._output_count)]


def _check_passable(graph: Graph) -> None:
    """Decline what the runtime or its Python interface cannot hold, and would not refuse itself."""
    if native_format(graph) != "tflite":
        raise Decline("only the Circle format can store this op, and TFLite Micro reads TFLite")
    for value in (*graph.inputs, *graph.outputs):
        if value.bits or value.kind in ("string", "resource", "bfloat16"):
            raise Decline(f"TFLite Micro's Python interface cannot pass {value.kind} tensors")
    for value in (v for node in graph.nodes for v in (*node.inputs, *node.outputs) if v):
        if min(value.shape, default=0) < 0:
            raise Decline("TFLite Micro plans its memory once, so no shape may depend on data")
        if not value.size and value.data is None:
            raise Decline("TFLite Micro gives an empty tensor no memory")


def _arena_size(graph: Graph) -> int:
    """Enough for all tensors at once. The package's own guess depends only on the file's size."""
    values = {v for node in graph.nodes for v in (*node.inputs, *node.outputs) if v}
    return _ARENA_PER_NODE * len(graph.nodes) + _ARENA_PER_ELEMENT * sum(v.size for v in values)
