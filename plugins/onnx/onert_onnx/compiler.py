"""Write a run of nodes as an ONNX model, and hand it to a runtime."""

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import groupby
from typing import TypeAlias, TypeVar

import numpy as np

from onert_core import Array, Compiled, Compiler, Decline, Graph, Hints, Node, Unsupported
from onert_core.formats import write_model

Load: TypeAlias = Callable[[bytes, Hints], Compiled]
"""Prepares a model in a runtime. It and its result raise the runtime's own exceptions."""

_T = TypeVar("_T")


class OnnxCompiler(Compiler):
    """`check` raises if the runtime cannot read a model. It may be quicker than `load`."""

    def __init__(self, runtime: str, load: Load, check: Callable[[bytes, Hints], object]) -> None:
        self._runtime, self._load, self._check = runtime, load, check

    def claims(self) -> Mapping[str, Collection[str]]:
        return {"*": ["*"], "ONNX": ["*"]}  # The runtimes list no ops, so `accept` tries each node.

    def accept(self, node: Node, hints: Hints) -> None:
        # Its condition is a constant here, even where the model computes it from an input. So it
        # is not the node as written, and ONNX Runtime can crash while folding it.
        if node.op == "ai.onnx.If":
            raise Decline("its branch is known, so only that branch is run")
        self._prepared(self._check, Graph.cut([node]), hints)

    def compile(self, graph: Graph, hints: Hints) -> Compiled:
        parts = [(part, self.compile_model(part, hints)) for part in _split_by_opset(graph)]

        def run(*arrays: Array) -> Sequence[Array]:
            known = dict(zip(graph.inputs, arrays, strict=True))
            for part, compiled in parts:
                results = compiled(*(known[value] for value in part.inputs))
                known.update(zip(part.outputs, results, strict=True))
            return [np.array(known[value], order="C") for value in graph.outputs]

        return run

    def compile_model(self, graph: Graph, hints: Hints) -> Compiled:
        loaded = self._prepared(self._load, graph, hints)

        def run(*arrays: Array) -> Sequence[Array]:
            try:
                return loaded(*arrays)
            except Exception as error:
                raise self._refusal(error) from None

        return run

    def _prepared(self, prepare: Callable[[bytes, Hints], _T], graph: Graph, hints: Hints) -> _T:
        for value in (*graph.inputs, *graph.outputs):
            if value.bits or value.kind == "bfloat16":
                raise Decline(f"{self._runtime} cannot pass {value.kind} tensors as NumPy arrays")
        try:
            model = write_model(graph, "onnx")
        except Unsupported as error:
            raise Decline(str(error).removesuffix(".")) from None
        try:
            return prepare(model, hints)
        except Exception as error:  # ONNX Runtime's exceptions have no other common base.
            raise self._refusal(error) from None

    def _refusal(self, error: Exception) -> Decline:
        return Decline(f"{self._runtime} refuses it: {' '.join(str(error).split())}")


def _split_by_opset(graph: Graph) -> list[Graph]:
    """A file has one opset. ONNX nodes keep their own, which may be too old for our ops."""
    runs = [list(run) for _, run in groupby(graph.nodes, lambda node: "ONNX" in node.op_names)]
    if len(runs) == 1:
        return [graph]
    parts, wanted = [], set(graph.outputs)
    for run in reversed(runs):
        if (part := Graph.cut(run, wanted)).outputs:
            parts.append(part)
            wanted.update(part.inputs)
    return parts[::-1]
