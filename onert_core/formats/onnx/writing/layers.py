"""Convolutions, matrix products, pools, resizing and reductions, as ONNX nodes."""

from dataclasses import replace
from typing import Any

import numpy as np

from onert_core.formats.onnx.writing.builder import GraphBuilder, element_type
from onert_core.formats.onnx.writing.table import (
    NUMBERS,
    constant_of,
    dequantized,
    expect,
    finish,
    real,
    reshaped,
    writes,
)
from onert_core.ir.graph import Node, Value
from onert_core.ir.quantization import Quantization
from onert_core.params import pads

_CHANNELS_FIRST, _CHANNELS_LAST = (0, 3, 1, 2), (0, 2, 3, 1)
_REDUCTIONS = {
    "MEAN": "ReduceMean",
    "SUM": "ReduceSum",
    "REDUCE_MAX": "ReduceMax",
    "REDUCE_MIN": "ReduceMin",
    "REDUCE_PROD": "ReduceProd",
}


@writes("CONV_2D", "DEPTHWISE_CONV_2D")
def convolution(out: GraphBuilder, node: Node, x: Value, weights: Value, bias: Any) -> None:
    is_depthwise = node.op == "DEPTHWISE_CONV_2D"
    result = out.op(
        "Conv",
        real(out, x, _CHANNELS_FIRST),
        real(out, weights, (3, 0, 1, 2) if is_depthwise else _CHANNELS_FIRST),
        *_bias(out, x, weights, bias),
        group=x.shape[3] if is_depthwise else x.shape[3] // weights.shape[3],
        **_window(node, x, node.outputs[0], weights.shape[1:3]),
    )
    finish(out, node, result, _CHANNELS_LAST)


@writes("TRANSPOSE_CONV")
def transposed_convolution(
    out: GraphBuilder, node: Node, _: Value, weights: Value, x: Value, bias: Any
) -> None:
    (y,) = node.outputs
    window = _window(node, y, x, weights.shape[1:3])
    axes = zip(x.shape[1:3], y.shape[1:3], weights.shape[1:3], window["strides"], strict=True)
    unread = [max(extent - (count - 1) * stride - taps, 0) for count, extent, taps, stride in axes]
    operands = real(out, x, _CHANNELS_FIRST), real(out, weights, (3, 0, 1, 2))
    result = out.op(
        "ConvTranspose", *operands, *_bias(out, x, weights, bias), output_padding=unread, **window
    )
    finish(out, node, result, _CHANNELS_LAST)


@writes("FULLY_CONNECTED")
def fully_connected(out: GraphBuilder, node: Node, x: Value, weights: Value, bias: Any) -> None:
    expect(node.options.weights_format == "DEFAULT", "shuffled weights")
    (y,), (units, depth) = node.outputs, weights.shape
    rows = dequantized(out, reshaped(out, out.name(x), (-1, depth)), x)
    result = out.op("Gemm", rows, real(out, weights), *_bias(out, x, weights, bias), transB=1)
    flat = replace(y, shape=(y.size // units, units), name="")
    finish(out, replace(node, outputs=(flat,)), result)
    out.bind(y, reshaped(out, out.name(flat), y.shape))


@writes("BATCH_MATMUL")
def batch_matmul(out: GraphBuilder, node: Node, x: Value, y: Value) -> None:
    def operand(value: Value, is_transposed: bool) -> str:
        *batch, rows, columns = range(value.rank)
        return real(out, value, (*batch, columns, rows) if is_transposed else None)

    expect(node.outputs[0].kind == x.kind, "a product with a result of another type")
    options = node.options
    finish(out, node, out.op("MatMul", operand(x, options.adj_x), operand(y, options.adj_y)))


@writes("AVERAGE_POOL_2D", "MAX_POOL_2D")
def pool(out: GraphBuilder, node: Node, x: Value) -> None:
    taps = node.options.filter_height, node.options.filter_width
    op = "MaxPool" if node.op == "MAX_POOL_2D" else "AveragePool"
    expect(x.encoding == node.outputs[0].encoding, "a pool that changes the scale")
    window = _window(node, x, node.outputs[0], taps)
    finish(out, node, out.op(op, real(out, x, _CHANNELS_FIRST), **window), _CHANNELS_LAST)


@writes("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR")
def resize(out: GraphBuilder, node: Node, x: Value, _: Value) -> None:
    corners, centers = node.options.align_corners, node.options.half_pixel_centers
    expect(not (corners and centers), "align_corners together with half_pixel_centers")
    expect(x.encoding == node.outputs[0].encoding, "resizing that changes the scale")
    if node.op == "RESIZE_NEAREST_NEIGHBOR":  # Otherwise ONNX's float positions pick other pixels.
        is_whole = not np.remainder(node.outputs[0].shape, x.shape).any()
        expect(is_whole and not corners, "nearest resizing by a factor that is not whole")
    transform = "align_corners" if corners else "half_pixel" if centers else "asymmetric"
    result = out.op(
        "Resize",
        *(real(out, x, _CHANNELS_FIRST), "", ""),
        out.constant([node.outputs[0].shape[axis] for axis in _CHANNELS_FIRST]),
        mode="linear" if node.op == "RESIZE_BILINEAR" else "nearest",
        coordinate_transformation_mode=transform,
        nearest_mode="round_prefer_ceil" if centers else "floor",
    )
    finish(out, node, result, _CHANNELS_LAST)


@writes("SOFTMAX", "LOG_SOFTMAX")
def softmax(out: GraphBuilder, node: Node, x: Value) -> None:
    logits, beta = real(out, x), getattr(node.options, "beta", 1)
    if beta != 1:  # Scaling the distances from the maximum loses less than scaling the logits.
        expect(beta > 0, "a beta that is not positive")
        logits = out.op("Sub", logits, out.op("ReduceMax", logits, out.constant([-1])))
        logits = out.op("Mul", logits, out.constant(beta, np.float32))
    finish(out, node, out.op("Softmax" if node.op == "SOFTMAX" else "LogSoftmax", logits))


@writes(*_REDUCTIONS)
def reduction(out: GraphBuilder, node: Node, x: Value, axis: Value) -> None:
    result = real(out, x)
    if axes := node.options.axes(x, axis):
        keepdims = int(node.options.keep_dims)
        result = out.op(_REDUCTIONS[node.op], result, out.constant(axes), keepdims=keepdims)
    finish(out, node, result)


@writes("ARG_MAX", "ARG_MIN", dtypes=NUMBERS)
def arg_extreme(out: GraphBuilder, node: Node, x: Value, axis: Value) -> None:
    op, (y,) = "ArgMax" if node.op == "ARG_MAX" else "ArgMin", node.outputs
    found = out.op(op, out.name(x), axis=constant_of(axis).item(), keepdims=0)
    out.bind(y, out.op("Cast", found, to=element_type(y.kind)))


def _window(node: Node, image: Value, counts: Value, taps: Any) -> dict[str, Any]:
    """ONNX's attributes for a window over `image` that has one position per pixel of `counts`."""
    options = node.options
    strides = options.stride_h, options.stride_w
    dilations = [getattr(options, f"dilation_{axis}_factor", 1) for axis in "hw"]
    edges = map(pads, image.shape[1:3], counts.shape[1:3], taps, strides, dilations)
    before, after = zip(*edges, strict=True)
    window = {"kernel_shape": taps, "strides": strides, "pads": (*before, *after)}
    return window if max(dilations) == 1 else {**window, "dilations": dilations}


def _bias(out: GraphBuilder, x: Value, weights: Value, bias: Value | None) -> list[str]:
    if bias is None:
        return []
    if not x.quantization:
        return [real(out, bias) if bias.rank == 1 else reshaped(out, real(out, bias), [-1])]
    expect(bias.dtype == np.int32 and bias.rank == 1, f"a bias of {bias!r}")
    # Our ops add the bias to the sum of products, whatever scale the file gives it.
    scaled = replace(bias, quantization=Quantization.of(x.scale * weights.scale, 0, axis=0))
    return [dequantized(out, out.name(bias), scaled)]
