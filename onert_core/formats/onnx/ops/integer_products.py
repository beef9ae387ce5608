"""Products of integers whose zero points and scales may be known only at run time."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from onert_core.formats.onnx.converters import MICROSOFT, OnnxNode, converts, kind_like
from onert_core.formats.onnx.ops.convolution import check_groups
from onert_core.formats.onnx.ops.recurrent import Product, recurrent
from onert_core.formats.onnx.ops.windows import Window, channels_first, channels_last
from onert_core.formats.onnx.symbol import Symbol
from onert_core.spec.op import require

_MOST_RANK = 5  # of BATCH_MATMUL


@converts("DynamicQuantizeLinear")
def quantize_dynamically(node: OnnxNode, x: Symbol) -> list[Symbol]:
    low = x.reduce("REDUCE_MIN", range(x.rank), keep=False).minimum(0)
    high = x.reduce("REDUCE_MAX", range(x.rank), keep=False).maximum(0)
    scale = high.equals(low).where(1, (high - low) / 255)
    zero_point = (0 - low / scale).maximum(0).minimum(255).apply("ROUND")
    codes = ((x / scale).apply("ROUND") + zero_point).maximum(0).minimum(255)
    return [codes.cast("uint8"), scale, zero_point.cast("uint8")]


@converts("MatMulInteger")
def matmul_integer(
    node: OnnxNode, a: Symbol, b: Symbol, a_zero: Symbol | None = None, b_zero: Symbol | None = None
) -> Symbol:
    require(a.rank and b.rank, f"it cannot multiply {a!r} by {b!r}: a scalar is no matrix")
    if b.rank == 1:
        return matmul_integer(node, a, b.unsqueeze(1), a_zero, b_zero).squeeze(-1)
    if a.rank == 1:
        return matmul_integer(node, a.unsqueeze(0), b, a_zero, b_zero).squeeze(-2)
    if a_zero and a_zero.rank == 1:  # One for each row.
        a_zero = a_zero.unsqueeze(1)
    return _centered_product(a, b, a_zero, b_zero)


@converts("MatMulIntegerToFloat", domain=MICROSOFT, kinds=kind_like(2), in_float32=True)
def matmul_to_float(
    node: OnnxNode,
    a: Symbol,
    b: Symbol,
    a_scale: Symbol,
    b_scale: Symbol,
    a_zero: Symbol | None = None,
    b_zero: Symbol | None = None,
    bias: Symbol | None = None,
) -> Symbol:
    real = matmul_integer(node, a, b, a_zero, b_zero).cast("float32") * (a_scale * b_scale)
    return real + bias if bias else real


@converts("DynamicQuantizeMatMul", domain=MICROSOFT, kinds=kind_like(0))
def dynamic_matmul(
    node: OnnxNode,
    x: Symbol,
    b: Symbol,
    b_scale: Symbol,
    b_zero: Symbol | None = None,
    bias: Symbol | None = None,
) -> Symbol:
    a, a_scale, a_zero = quantize_dynamically(node, x)
    return matmul_to_float(node, a, b, a_scale, b_scale, a_zero, b_zero, bias)


@converts("DynamicQuantizeLSTM", domain=MICROSOFT, kinds=lambda *_: ["float32"] * 3)
def dynamic_lstm(node: OnnxNode, *operands: Any) -> list[Symbol]:
    """The whole input is quantized once, and the hidden state at each step."""
    fits = len(operands) == 12 and all((*operands[:3], *operands[8:]))
    require(fits, "it needs an input, two weights, and their scales and zero points")
    x, w, r, *more = operands[:8]

    def product(scale: Symbol, zero_point: Symbol) -> Product:
        def multiply(rows: Symbol, weights: Symbol, bias: Symbol) -> Symbol:
            parameters = (rows.body.constant(each.known()) for each in (scale, zero_point))
            return dynamic_matmul(node, rows, weights.moveaxis(0, 1), *parameters) + bias

        return multiply

    def products(side: int) -> tuple[Product, Product]:
        w_scale, w_zero, r_scale, r_zero = (each[side] for each in operands[8:])
        return product(w_scale, w_zero), product(r_scale, r_zero)

    attributes = {"direction": "forward", "input_forget": 0, **node.source.attributes}
    source = replace(
        node.source, op_id=node.source.op_id._replace(name="LSTM"), attributes=attributes
    )
    weights = w.moveaxis(1, 2), r.moveaxis(1, 2)
    return recurrent(replace(node, source=source), x, *weights, *more, products=products)


@converts("ConvInteger")
def conv_integer(
    node: OnnxNode,
    x: Symbol,
    weights: Symbol,
    x_zero: Symbol | None = None,
    weights_zero: Symbol | None = None,
) -> Symbol:
    """Copies the pixels under each window into a row, and multiplies the rows by the weights."""
    window, groups = Window.of(node, x, weights.shape[2:]), node["group"]
    check_groups(node, x, weights, groups * weights.shape[1])
    x_zero = x_zero and x_zero.reshape(())
    rows = _window_rows(channels_last(x).pad(window.edges, x_zero), window, groups)
    columns = channels_last(weights).reshape((groups, weights.shape[0] // groups, -1))
    if weights_zero and weights_zero.size > 1:
        weights_zero = weights_zero.reshape((groups, 1, -1))
    sums = _centered_product(rows, columns.moveaxis(1, 2), x_zero, weights_zero)
    shape = (x.shape[0], *(axis.count for axis in window.axes), weights.shape[0])
    return channels_first(sums.moveaxis(0, 1).reshape(shape), x.rank)


def _window_rows(image: Symbol, window: Window, groups: int) -> Symbol:
    """The padded image as [groups, windows, cells of a window times channels of a group]."""
    batch, *extents, channels = image.shape
    pixels = np.arange(math.prod(extents)).reshape(extents)
    starts = [slice(0, axis.count * axis.stride, axis.stride) for axis in window.axes]
    taps = [slice(None, None, axis.dilation) for axis in window.axes]
    cells = sliding_window_view(pixels, [axis.span for axis in window.axes])[(*starts, *taps)]
    flat = image.reshape((batch, pixels.size, channels))
    if not np.array_equal(cells.ravel(), pixels.ravel()):
        flat = flat.take(cells.ravel(), 1)
    count, size = math.prod(cells.shape[: len(extents)]), math.prod(cells.shape[len(extents) :])
    split = flat.reshape((batch * count, size, groups, channels // groups))
    return split.moveaxis(2, 0).reshape((groups, batch * count, size * channels // groups))


def _centered_product(a: Symbol, b: Symbol, a_zero: Symbol | None, b_zero: Symbol | None) -> Symbol:
    """(a - a_zero) times (b - b_zero), from an int8 product and the sums of rows and columns."""
    require(a.shape[-1] == b.shape[-2], f"it cannot multiply {a!r} by {b!r}: their depths differ")
    (a, a_zero), (b, b_zero) = _signed(a, a_zero), _signed(b, b_zero)
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    shape = (*batch, a.shape[-2], b.shape[-1])
    if not a.size or not b.size:
        return a.body.full(shape, 0, "int32")
    factors = [a, b]
    if len(shape) > _MOST_RANK:
        factors = [
            x.broadcast_to((*batch, *x.shape[-2:])).reshape((-1, *x.shape[-2:])) for x in factors
        ]
    sums = a.body.op("BATCH_MATMUL", *factors).reshape(shape)
    if a_zero.data is None or a_zero.data.any():
        sums = sums - a_zero * b.cast("int32").reduce("SUM", [-2])
    if b_zero.data is None or b_zero.data.any():
        sums = sums - b_zero * (a.cast("int32").reduce("SUM", [-1]) - a_zero * a.shape[-1])
    return sums


def _signed(x: Symbol, zero_point: Symbol | None) -> tuple[Symbol, Symbol]:
    """The same differences, as int8 codes and an int32 zero point."""
    require(x.kind in ("int8", "uint8"), f"{x!r} must be int8 or uint8")
    zero = zero_point.cast("int32") if zero_point else x.body.constant(0, "int32")
    if x.kind == "int8":
        return x, zero
    return (x.cast("int32") - 128).cast("int8"), zero - 128
