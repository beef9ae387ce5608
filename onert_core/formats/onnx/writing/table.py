"""The table of functions that write our own ops, and the steps that they share.

A quantized op becomes a QDQ group: DequantizeLinear on each operand, the float op, and
QuantizeLinear. Runtimes fuse such a group into their integer kernels.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from onert_core.formats.onnx.writing.builder import GraphBuilder, element_type
from onert_core.ir.graph import Node, Value
from onert_core.spec.nodes import specialise
from onert_core.spec.op import NeedsData
from onert_core.util.errors import Unsupported

OPSET = 20
"""From 21 on, ONNX Runtime's own rewriting of some int8 groups gives graphs that it refuses."""

Writer: TypeAlias = Callable[..., None]
"""Takes a `GraphBuilder`, the node and each of its inputs. It binds the node's outputs."""

REAL = ("float32", "qint8", "quint8")
NUMBERS = (*REAL, "int32", "int64")
ANY = (*NUMBERS, "float16", "bool", "int8", "uint8", "int16", "qint16")

_writers: dict[str, tuple[Writer, Sequence[str]]] = {}
_BOUNDS = {"RELU": (0, np.inf), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1), "RELU_0_TO_1": (0, 1)}


def writes(*ops: str, dtypes: Sequence[str] = REAL) -> Callable[[Writer], Writer]:
    def register(writer: Writer) -> Writer:
        _writers.update(dict.fromkeys(ops, (writer, dtypes)))
        return writer

    return register


def add_op(out: GraphBuilder, node: Node) -> None:
    if node.op not in _writers:
        raise Unsupported(f"{node.op} cannot be written as ONNX.")
    writer, dtypes = _writers[node.op]
    if node.dtype not in dtypes:
        raise Unsupported(
            f"{node.op} cannot be written as ONNX for {node.dtype}, only for {', '.join(dtypes)}."
        )
    try:
        shapes = [value.shape for value in specialise(node, node.inputs).outputs]
    except NeedsData:
        shapes = []
    expect(shapes == [value.shape for value in node.outputs], "a shape that depends on data")
    expect(all(v.size for v in (*node.inputs[:1], *node.outputs) if v), "an empty tensor")
    writer(out, node, *node.inputs)


def expect(condition: Any, what: str) -> None:
    if not condition:
        raise Unsupported(f"{what} cannot be written as ONNX.")


def constant_of(value: Value) -> Any:
    expect(value.data is not None, "a parameter that is computed at run time")
    return value.data


def real(out: GraphBuilder, value: Value, order: Sequence[int] | None = None) -> str:
    """The value's real numbers, with its axes in this `order`."""
    if order is None:
        name = out.name(value)
    elif value.data is None:
        name = out.op("Transpose", out.name(value), perm=order)
    else:
        name = out.name(value.holding(value.data.transpose(order)))
    return dequantized(out, name, value, order)


def dequantized(
    out: GraphBuilder, name: str, like: Value, order: Sequence[int] | None = None
) -> str:
    if like.dtype == np.float16:
        return out.op("Cast", name, to=element_type("float32"))
    if not like.quantization:
        return name
    return _converted(out, "DequantizeLinear", name, like, order)


def finish(
    out: GraphBuilder, node: Node, name: str, order: Sequence[int] | None = None, position: int = 0
) -> None:
    """Make real numbers the node's result: activate, quantize, and put the axes in `order`."""
    value = node.outputs[position]
    name = activated(out, name, getattr(node.options, "fused_activation_function", "NONE"), value)
    if value.quantization:
        name = _converted(out, "QuantizeLinear", name, value)
    out.bind(value, out.op("Transpose", name, perm=order) if order else name)


def activated(out: GraphBuilder, name: str, activation: str, like: Value) -> str:
    if activation == "NONE":
        return name
    expect(activation in _BOUNDS, f"a fused {activation}")
    low, high = _BOUNDS[activation]
    dtype = np.float32 if like.quantization else like.dtype
    if activation == "RELU":
        return out.op("Relu", name)
    return out.op("Clip", name, out.constant(low, dtype), out.constant(high, dtype))


def reshaped(out: GraphBuilder, name: str, shape: Sequence[int]) -> str:
    return out.op("Reshape", name, out.constant(shape))


def _converted(
    out: GraphBuilder, op: str, name: str, like: Value, order: Sequence[int] | None = None
) -> str:
    quantization = like.quantization
    assert quantization is not None
    expect(quantization.block_size is None and not like.bits, "blockwise or packed quantization")
    expect(like.dtype in (np.int8, np.uint8, np.int32), f"arithmetic on {like.kind}")
    along = {}
    if quantization.axis is not None:
        along["axis"] = order.index(quantization.axis) if order else quantization.axis
    scale = out.constant(quantization.scale, np.float32)
    return out.op(op, name, scale, out.constant(quantization.zero_point, like.dtype), **along)
