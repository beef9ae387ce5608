"""Write a float op of ONNX, whose operands and results are quantized, as our quantized ops."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from onert_core.dtypes import code_range
from onert_core.formats.onnx.converters import OnnxNode, converters
from onert_core.formats.onnx.ops.pooling import pool_2d
from onert_core.formats.onnx.ops.windows import Window, channels_first, channels_last
from onert_core.formats.onnx.quantized import weighted
from onert_core.formats.onnx.quantized.codes import (
    as_kind,
    is_bytes,
    quantized,
    recoded,
    with_sign,
)
from onert_core.formats.onnx.source import SourceNode
from onert_core.formats.onnx.symbol import Symbol, concatenate
from onert_core.ir.graph import Value

_MOVING = (
    *("Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Expand", "Tile"),
    *("Gather", "Slice", "Split", "DepthToSpace", "SpaceToDepth"),
)
_ELEMENTWISE = {
    "Add": "ADD",
    "Sub": "SUB",
    "Mul": "MUL",
    "Relu": "RELU",
    "Tanh": "TANH",
    "Sigmoid": "LOGISTIC",
    "LeakyRelu": "LEAKY_RELU",
    "HardSwish": "HARD_SWISH",
}


def moves_codes(source: SourceNode) -> bool:
    """Whether each element of its results is an element of its first operand."""
    op, attributes = source.op_id.full_name.removeprefix("ai.onnx."), source.attributes
    if op == "MaxPool":
        is_dense = set(attributes.get("dilations", ())) <= {1}
        return is_dense and len(attributes["kernel_shape"]) < 3 and len(source.result_kinds) == 1
    if op == "Resize":
        crops = attributes.get("coordinate_transformation_mode") == "tf_crop_and_resize"
        return attributes["mode"] == "nearest" and not crops
    return op in _MOVING


def on_codes(
    node: OnnxNode, operands: Sequence[Any], likes: Sequence[Value]
) -> Sequence[Symbol] | None:
    """The node's results, in the types of `likes`. Gives None if they need a float op."""
    if not all(map(is_bytes, likes)) or not operands[0].size:
        return None
    kind = "qint8" if node.source.signed_codes else likes[0].kind
    if moves_codes(node.source):
        results = _moved(node, kind, *operands)
    else:
        form = _FORMS.get(node.source.op_id.full_name.removeprefix("ai.onnx."))
        is_full = all(x.size for x in operands if x)
        result = form(node, with_sign(likes[0], kind), *operands) if form and is_full else None
        results = [result] if result else []
    if not results:
        return None
    # Rescaling in the working kind leaves the change of sign last, where the next node undoes it.
    return [
        quantized(quantized(x, with_sign(like, x.kind)), like)
        for x, like in zip(results, likes, strict=True)
    ]


def clamped(x: Symbol, low: float, high: float) -> Symbol:
    """Clip after rounding, which gives the same codes as rounding after Clip."""
    with np.errstate(over="ignore"):
        steps = np.rint(np.array([low, high], np.float32) / np.float32(x.value.scale))
    least, greatest = code_range(x.kind)
    first, last = np.clip(steps + x.value.zero_point, least, greatest)
    x = x.maximum(first) if first > least else x
    return x.minimum(last) if last < greatest else x


def _moved(node: OnnxNode, kind: str, x: Symbol, *others: Symbol | None) -> list[Symbol]:
    if not is_bytes(x.value) or any(other and other.value.quantization for other in others):
        return []
    x = as_kind(x, kind)
    found = converters()[node.source.op_id.full_name].convert(node, x, *others)
    results = [found] if isinstance(found, Symbol) else found
    return [recoded(result, x.value.quantization) for result in results if result]


def _elementwise(node: OnnxNode, like: Value, *operands: Symbol) -> Symbol | None:
    if not all(is_bytes(x.value) for x in operands):
        return None
    options = {"alpha": node["alpha"]} if node.op_type == "LeakyRelu" else {}
    x, *others = (as_kind(x, like.kind) for x in operands)
    return x.apply(_ELEMENTWISE[node.op_type], *others, quantization=like.quantization, **options)


def _concat(node: OnnxNode, like: Value, *parts: Symbol) -> Symbol | None:
    if not all(is_bytes(part.value) or part.kind == "float32" for part in parts):
        return None
    return concatenate([quantized(part, like) for part in parts], node["axis"])


def _pad(node: OnnxNode, like: Value, x: Symbol, *operands: Symbol | None) -> Symbol | None:
    if node.version < 11 or not is_bytes(x.value):
        return None
    pads, value, axes = (*operands, None, None)[:3]
    fill = quantized(value or node.body.constant(0, "float32"), like)
    found = converters()["ai.onnx.Pad"].convert(node, quantized(x, like), pads, fill, axes)
    assert isinstance(found, Symbol)
    return recoded(found, like.quantization)


def _average_pool(node: OnnxNode, like: Value, x: Symbol) -> Symbol | None:
    """Our op keeps its input's scale, and never counts padding."""
    window = Window.of(node, x, node["kernel_shape"])
    counts_padding = node["count_include_pad"] and any(a.before or a.after for a in window.axes)
    if not is_bytes(x.value) or x.rank > 4 or not window.padding or counts_padding:
        return None
    if with_sign(x.value, like.kind).encoding != like.encoding:
        return None
    if any(axis.dilation > 1 for axis in window.axes):
        return None
    image = channels_last(as_kind(x, like.kind))
    return channels_first(pool_2d("AVERAGE_POOL_2D", image, window), x.rank)


def _global_average_pool(node: OnnxNode, like: Value, x: Symbol) -> Symbol | None:
    if not is_bytes(x.value) or x.rank < 3:
        return None
    image, axes = as_kind(x, like.kind).moveaxis(1, -1), [*range(1, x.rank - 1)]
    mean = x.body.op("MEAN", image, axes, keep_dims=True, quantization=like.quantization)
    return mean.moveaxis(-1, 1)


_FORMS: dict[str, Callable[..., Symbol | None]] = {
    **dict.fromkeys(_ELEMENTWISE, _elementwise),
    "AveragePool": _average_pool,
    "GlobalAveragePool": _global_average_pool,
    "Concat": _concat,
    "Pad": _pad,
    "Conv": weighted.conv,
    "ConvTranspose": weighted.conv_transpose,
    "MatMul": weighted.matmul,
    "Gemm": weighted.gemm,
}
