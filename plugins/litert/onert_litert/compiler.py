"""Write a run of nodes as a model, and hand it to LiteRT's interpreter."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from onert_core import Array, Compiled, Decline, Graph, Hints, ModelError, Node, Unsupported, Value
from onert_core.formats import native_format, write_model

_LACKS_A_KERNEL = re.compile(r"support|not implemented|unimplemented|cannot handle", re.IGNORECASE)


class LiteRT:
    def __init__(self, resolver: str) -> None:
        self._resolver = resolver

    def claims(self) -> Mapping[str, Collection[str]]:
        return {"*": ["*"], "STABLEHLO_COMPOSITE": ["*"]}  # only LiteRT itself knows

    def accept(self, node: Node, hints: Hints) -> None:
        graph = Graph.cut([node])
        session = _Session(graph, self._resolver, hints.threads)
        if hints.strict and self._resolver == "BUILTIN" and not session.delegated:
            raise Decline("XNNPACK does not take it, so LiteRT fell back to its builtin kernels")
        if hints.strict:  # made-up data must not cause a crash that counts against LiteRT
            return
        # Many kernels look at their types only when they run, too late to choose another backend.
        try:
            session(*map(_blank, graph.inputs))
        except Decline as refusal:
            if _LACKS_A_KERNEL.search(str(refusal)):  # and not merely a dislike of blank data
                raise

    def compile(self, graph: Graph, hints: Hints) -> Compiled:
        return _Session(graph, self._resolver, hints.threads)


class _Session:
    def __init__(self, graph: Graph, resolver: str, threads: int) -> None:
        from ai_edge_litert.interpreter import Interpreter, OpResolverType

        if native_format(graph) != "tflite":
            raise Decline("only the Circle format can hold it, and LiteRT reads TFLite")
        if packed := [value for value in (*graph.inputs, *graph.outputs) if value.bits]:
            raise Decline(f"LiteRT's Python interface cannot pass {packed[0].kind} tensors")
        with _refusals():
            self._interpreter = Interpreter(
                model_content=write_model(graph, "tflite"),
                num_threads=threads,
                experimental_op_resolver_type=OpResolverType[resolver],
            )
            self._interpreter.allocate_tensors()
        # The public accessors describe each tensor in full, which fails for some types.
        self._native = self._interpreter._interpreter
        self._inputs = [int(index) for index in self._native.InputIndices()]
        self._outputs = list(
            zip(map(int, self._native.OutputIndices()), graph.outputs, strict=True)
        )

    @property
    def delegated(self) -> bool:
        return any(self._native.NodeName(i) == "DELEGATE" for i in range(self._native.NumNodes()))

    def __call__(self, *arrays: Array) -> Sequence[Array]:
        with _refusals():
            for index, array in zip(self._inputs, arrays, strict=True):
                if array.size or array.dtype == object:  # an empty tensor has no memory to set
                    self._native.SetTensor(index, _settable(array))
            self._native.Invoke()
            return [self._result(index, value) for index, value in self._outputs]

    def _result(self, index: int, value: Value) -> Array:
        shape = tuple(self._native.TensorSize(index, 0))
        if 0 in shape:
            return np.empty(shape, value.dtype)
        return np.asarray(self._interpreter.get_tensor(index))


def _settable(array: Array) -> Array:
    """Given a scalar string as an object, LiteRT would take the bytes of its address."""
    if array.dtype != object or array.ndim:
        return array
    return np.ndarray((), f"S{len(array.item())}", array.item())


def _blank(value: Value) -> Any:
    return np.full(value.shape, b"" if value.kind == "string" else 0, value.dtype)


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, ValueError, ModelError, Unsupported) as error:
        raise Decline(f"LiteRT refuses it: {' '.join(str(error).split())}") from None
