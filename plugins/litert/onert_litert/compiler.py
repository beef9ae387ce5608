"""Write a run of nodes as a model, and hand it to LiteRT's interpreter."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from onert_core import (
    Array,
    Compiled,
    Compiler,
    Decline,
    Graph,
    Hints,
    Node,
    Value,
    decline_on_error,
)
from onert_core.formats import native_format, write_model

_LACKS_A_KERNEL = re.compile(r"support|not implemented|unimplemented|cannot handle", re.IGNORECASE)


class LiteRT(Compiler):
    def __init__(self, resolver: str) -> None:
        self._resolver = resolver

    def claims(self) -> Mapping[str, Collection[str]]:
        # LiteRT lists no ops, so `accept` tries each node.
        return {"*": ["*"], "STABLEHLO_COMPOSITE": ["*"]}

    def accept(self, node: Node, hints: Hints) -> None:
        graph = Graph.cut([node])
        session = _LiteRTSession(graph, self._resolver, hints.threads)
        if hints.strict and self._resolver == "BUILTIN" and not session.delegated:
            raise Decline("XNNPACK does not take it, so LiteRT fell back to its builtin kernels")
        if hints.strict:  # a crash on the dummy data below would be reported as LiteRT's bug
            return
        # Many kernels check their dtypes only when they run. Run once now, on zeros, while
        # another backend can still be chosen.
        try:
            session(*map(_zeros, graph.inputs))
        except Decline as refusal:
            if _LACKS_A_KERNEL.search(str(refusal)):  # other errors may be due to the zeros
                raise

    def compile(self, graph: Graph, hints: Hints) -> Compiled:
        return _LiteRTSession(graph, self._resolver, hints.threads)

    def compile_model(self, graph: Graph, hints: Hints) -> Compiled:
        return _LiteRTSession(graph, self._resolver, hints.threads).timed_call()


class _LiteRTSession:
    def __init__(self, graph: Graph, resolver: str, threads: int) -> None:
        from ai_edge_litert.interpreter import Interpreter, OpResolverType

        if native_format(graph) != "tflite":
            raise Decline("only the Circle format can store this op, and LiteRT reads TFLite")
        if packed := [value for value in (*graph.inputs, *graph.outputs) if value.bits]:
            raise Decline(f"LiteRT's Python interface cannot pass {packed[0].kind} tensors")
        with decline_on_error("LiteRT"):
            self._interpreter = Interpreter(
                model_content=write_model(graph, "tflite"),
                num_threads=threads,
                experimental_op_resolver_type=OpResolverType[resolver],
            )
            self._interpreter.allocate_tensors()
        # The public methods also read each tensor's details, which fails for some dtypes.
        self._native = self._interpreter._interpreter
        self._inputs = [int(index) for index in self._native.InputIndices()]
        self._outputs = list(
            zip(map(int, self._native.OutputIndices()), graph.outputs, strict=True)
        )

    @property
    def delegated(self) -> bool:
        return any(self._native.NodeName(i) == "DELEGATE" for i in range(self._native.NumNodes()))

    def __call__(self, *arrays: Array) -> Sequence[Array]:
        with decline_on_error("LiteRT"):
            for index, array in zip(self._inputs, arrays, strict=True):
                if array.size or array.dtype == object:  # an empty tensor has no memory to set
                    self._native.SetTensor(index, _settable(array))
            self._native.Invoke()
            return [self._result(index, value) for index, value in self._outputs]

    def timed_call(self) -> Compiled:
        """The calls that LiteRT's own users make, without our checks around them."""
        interpreter, outputs = self._interpreter, [index for index, _ in self._outputs]

        def run(*arrays: Array) -> Sequence[Array]:
            try:
                for index, array in zip(self._inputs, arrays):  # noqa: B905  (strict is slower)
                    interpreter.set_tensor(index, array)
                interpreter.invoke()
                return [interpreter.get_tensor(index) for index in outputs]
            except (RuntimeError, ValueError):
                return self(*arrays)  # this declines, or passes what those calls cannot

        return run

    def _result(self, index: int, value: Value) -> Array:
        shape = tuple(self._native.TensorSize(index, 0))
        if 0 in shape:
            return np.empty(shape, value.dtype)
        return np.asarray(self._interpreter.get_tensor(index))


def _settable(array: Array) -> Array:
    """Convert a scalar string to bytes. LiteRT would read an object's address as the text."""
    if array.dtype != object or array.ndim:
        return array
    return np.ndarray((), f"S{len(array.item())}", array.item())


def _zeros(value: Value) -> Any:
    return np.full(value.shape, b"" if value.kind == "string" else 0, value.dtype)
