"""Collect the nodes and tensors of one ONNX graph."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from onert_core.dtypes import Array, plain_kind
from onert_core.formats.onnx.tensors import KINDS, code_of_kind
from onert_core.ir.graph import UNKNOWN, Value
from onert_core.util.errors import Unsupported


class GraphBuilder:
    """Tensors are given by name. `outer` builds the graph around this one, and shares its names."""

    def __init__(self, outer: "GraphBuilder | None" = None) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.names: dict[Value, str] = {}
        self._initializers: list[onnx.TensorProto] = []
        self._taken: set[tuple[str, str]] = outer._taken if outer else set()
        self._numbers: itertools.count[int] = outer._numbers if outer else itertools.count()

    def new_name(self, wish: str = "", of: str = "tensor") -> str:
        """`wish`, unless it is empty or another tensor has it. Nodes have names of their own."""
        name = wish
        while not name or (of, name) in self._taken:
            name = f"{wish or of}_{next(self._numbers)}"
        self._taken.add((of, name))
        return name

    def name(self, value: Value) -> str:
        """The tensor that holds this value. A constant is stored when it is first named."""
        if value not in self.names:
            self.names[value] = self.new_name(value.name)
            if value.data is not None:
                self._initializers.append(tensor_of(value.data, value.kind, self.names[value]))
        return self.names[value]

    def constant(self, data: Any, dtype: Any = np.int64) -> str:
        array, name = np.asarray(data, dtype), self.new_name()
        self._initializers.append(numpy_helper.from_array(array, name))
        return name

    def op(self, op_type: str, *inputs: str, **attributes: Any) -> str:
        """Add a node with one result, and return the result's name."""
        result = self.new_name()
        self.nodes.append(helper.make_node(op_type, inputs, [result], **attributes))
        return result

    def bind(self, value: Value, name: str) -> None:
        """Make the tensor `name` the contents of `value`."""
        if self.nodes and list(self.nodes[-1].output) == [name] and name not in self.names.values():
            self.nodes[-1].output[0] = self.name(value)
        else:
            self.nodes.append(helper.make_node("Identity", [name], [self.name(value)]))

    def finish(self, name: str, inputs: Sequence[Value], outputs: Sequence[Value]) -> Any:
        """The graph. Each output is the result of one of its own nodes, and is listed once."""
        unlisted = {result for node in self.nodes for result in node.output}
        results = []
        for value in outputs:
            result = self.name(value)
            results.append(result if result in unlisted else self.op("Identity", result))
            unlisted.discard(result)
        return helper.make_graph(
            self.nodes,
            name or "main",
            [_declared(self.name(value), value, value.shape) for value in inputs],
            [
                _declared(result, value, value.shape_signature or value.shape)
                for result, value in zip(results, outputs, strict=True)
            ],
            self._initializers,
        )


def element_type(kind: str) -> int:
    """ONNX's number for a kind. Quantized codes are plain integers there."""
    if plain_kind(kind) not in KINDS:
        raise Unsupported(f"{kind} tensors cannot be written as ONNX.")
    return code_of_kind(plain_kind(kind))


def tensor_of(data: Array, kind: str, name: str) -> onnx.TensorProto:
    dtype = helper.tensor_dtype_to_np_dtype(element_type(kind))
    return numpy_helper.from_array(data.astype(dtype, copy=False), name)


def _declared(name: str, value: Value, shape: Sequence[int]) -> onnx.ValueInfoProto:
    extents = [None if extent == UNKNOWN else extent for extent in shape]
    has_rank = value.shape != (UNKNOWN,)
    return helper.make_tensor_value_info(
        name, element_type(value.kind), extents if has_rank else None
    )
