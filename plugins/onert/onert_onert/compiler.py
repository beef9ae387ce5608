"""Write a run of nodes as a model, and hand it to an onert session."""

import os
import tempfile
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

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

_INTERFACE_DTYPES = ("float32", "int32", "int64", "int16", "int8", "uint8", "bool")
_MAX_RANK = 6
_DIVISIONS = ("DIV", "FLOOR_DIV", "FLOOR_MOD")

_declining = partial(decline_on_error, "onert", reason_on_stderr=True)


class Onert(Compiler):
    def claims(self) -> Mapping[str, Collection[str]]:
        return {"*": ["*"]}  # onert lists no ops, so `accept` tries each node

    def accept(self, node: Node, hints: Hints) -> None:
        graph = Graph.cut([node])
        session = _OnertSession(graph, hints.threads)
        if hints.strict:  # a crash on the dummy data below would be reported as onert's bug
            return
        # Many kernels check their dtypes only when they run. Run once now, on dummy data, while
        # another backend can still be chosen.
        fill = 1 if node.op in _DIVISIONS else 0  # zero is a valid index, but not a valid divisor
        session(*(np.full(v.shape, fill, v.dtype) for v in graph.inputs))

    def compile(self, graph: Graph, hints: Hints) -> Compiled:
        return _OnertSession(graph, hints.threads)

    def compile_model(self, graph: Graph, hints: Hints) -> Compiled:
        return self.compile(graph, hints)


class _OnertSession:
    def __init__(self, graph: Graph, threads: int) -> None:
        # The higher-level `onert.infer` casts silently, and refuses uint8 and scalar inputs.
        from onert.native import libnnfw_api_pybind as native

        for value in (*graph.inputs, *graph.outputs):
            if value.bits or value.dtype.name not in _INTERFACE_DTYPES:
                raise Decline(f"onert's Python interface cannot pass {value.kind} tensors")
            if value.rank > _MAX_RANK:
                raise Decline(f"onert's interface takes no rank above {_MAX_RANK}")
        if any(node.options.state_operands for node in graph.nodes):
            raise Decline("onert's Python interface cannot return an op's new state")
        _configure(threads)
        self._output_count = len(graph.outputs)
        with tempfile.TemporaryDirectory(prefix="onert-core-") as folder:
            path = Path(folder, f"model.{native_format(graph)}")
            with _declining():
                path.write_bytes(write_model(graph))
                self._session = native.infer.nnfw_session(str(path), "cpu")
        with _declining():
            self._session.set_prepare_config(native.prepare_config.ENABLE_INTERNAL_OUTPUT_ALLOC)
            self._session.prepare()

    def __call__(self, *arrays: Array) -> Sequence[Array]:
        buffers = [array.copy() for array in arrays]  # it takes only writable arrays
        with _declining():
            for position, buffer in enumerate(buffers):
                self._session.set_input(position, buffer)
            self._session.run()
            return [self._session.get_output(position) for position in range(self._output_count)]


def _configure(threads: int) -> None:
    """Remove the variables that onert reads too, because it crashes on our backends' names."""
    for name in list(os.environ):
        if name == "BACKENDS" or name.startswith("OP_BACKEND_"):
            del os.environ[name]
    os.environ["NUM_THREADS"] = str(threads)
