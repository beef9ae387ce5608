"""Turn a node's attributes into Python values."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto

from onert_core.formats.onnx.tensors import TensorReader
from onert_core.ir.graph import Value
from onert_core.spec.op import require
from onert_core.util.errors import Unsupported


def bound(
    node: onnx.NodeProto, given: Mapping[str, AttributeProto], omitted: Collection[str] = ()
) -> onnx.NodeProto:
    """A copy of a node, which does not keep the rest of the file in memory.

    In a function, attributes may refer to those that the call has `given`, and inputs may be
    `omitted` by the call.
    """
    copy = onnx.NodeProto()
    copy.CopyFrom(node)
    _bind(copy, given, omitted)
    return copy


def _bind(
    node: onnx.NodeProto, given: Mapping[str, AttributeProto], omitted: Collection[str]
) -> None:
    for position, name in enumerate(node.input):
        if name in omitted:
            node.input[position] = ""
    for position in reversed(range(len(node.attribute))):
        attribute = node.attribute[position]
        if not attribute.ref_attr_name:
            for inner in attribute.g.node:
                _bind(inner, given, omitted)
        elif attribute.ref_attr_name in given:
            name = attribute.name
            attribute.CopyFrom(given[attribute.ref_attr_name])
            attribute.name = name
        else:
            del node.attribute[position]


def decoded(
    attributes: Iterable[AttributeProto],
    tensors: TensorReader,
    read_subgraph: Callable[[onnx.GraphProto], object],
) -> dict[str, Any]:
    """Of two attributes with one name, the later one counts."""
    decoders: dict[int, Callable[[AttributeProto], Any]] = {
        AttributeProto.FLOAT: lambda a: a.f,
        AttributeProto.INT: lambda a: a.i,
        AttributeProto.STRING: lambda a: a.s.decode(errors="replace"),
        AttributeProto.FLOATS: lambda a: tuple(a.floats),
        AttributeProto.INTS: lambda a: tuple(a.ints),
        AttributeProto.STRINGS: lambda a: tuple(s.decode(errors="replace") for s in a.strings),
        AttributeProto.TENSOR: lambda a: tensors.read(a.t),
        AttributeProto.SPARSE_TENSOR: lambda a: tensors.read_sparse(a.sparse_tensor),
        AttributeProto.GRAPH: lambda a: read_subgraph(a.g),
    }
    return {a.name: decoders[a.type](a) for a in attributes if a.type in decoders}


def constant(attributes: Mapping[str, Any]) -> Value:
    """The value of a Constant node."""
    require(len(attributes) == 1, f"it has {len(attributes)} values, but must have one")
    ((name, given),) = attributes.items()
    if isinstance(given, Value):
        return given
    if "string" in name:
        raise Unsupported("string tensors")
    data = np.array(given, np.float32 if "float" in name else np.int64)
    return Value.of(data.dtype.name, data.shape, data=data)
