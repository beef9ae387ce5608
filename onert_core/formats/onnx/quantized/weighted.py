"""Convolutions and matrix products on 8-bit codes. Each gives None if our ops lack its form."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from onert_core.dtypes import code_range
from onert_core.formats.onnx.converters import OnnxNode
from onert_core.formats.onnx.ops.convolution import check_groups, transposed_2d, transposed_axes
from onert_core.formats.onnx.ops.windows import Window, channels_first, channels_last
from onert_core.formats.onnx.quantized.codes import as_kind, is_bytes, plain, recoded, with_sign
from onert_core.formats.onnx.symbol import Symbol
from onert_core.ir.graph import Value
from onert_core.ir.quantization import Quantization

_MOST_BIAS_ERROR = 2.0**-6
"""By how many of the result's steps a bias may move when it is rounded to the sum's scale."""


@dataclass(frozen=True)
class _Layer:
    """The operands in types that our ops take together."""

    x: Symbol
    weights: Symbol
    bias: Symbol
    result: dict[str, Any]
    """The result's type, as arguments of `Body.op`."""

    @classmethod
    def of(
        cls, x: Symbol, weights: Symbol, axis: int, bias: Symbol | None, like: Value
    ) -> Self | None:
        """`axis` is that of the weights' output channels."""
        scales = weights.value.quantization
        if not is_bytes(x.value) or not scales or scales.axis not in (None, axis):
            return None
        if not x.kind == weights.kind == "quint8" or scales.axis is not None:
            if symmetric := _symmetric(weights, scales):
                weights = symmetric
            elif is_bytes(weights.value):  # Only uint8 weights may have a zero point.
                weights = as_kind(weights, "quint8")
            else:
                return None
        unit = x.value.scale * weights.value.scale
        offsets = _integer_bias(x, bias, np.resize(unit, weights.shape[axis]), like.scale)
        if offsets is None or _may_overflow(weights, axis, offsets):
            return None
        offsets = Symbol(x.body, replace(offsets.value, quantization=Quantization.of(unit, 0, 0)))
        result = {"quantization": with_sign(like, weights.kind).quantization}
        return cls(as_kind(x, weights.kind), weights, offsets, result)

    def arranged(self, arrange: Callable[[Symbol], Symbol], axis: int) -> Symbol:
        """The weights in another order, which has their output channels on `axis`."""
        scales = self.weights.value.quantization
        if scales is None or scales.axis is None:
            return arrange(self.weights)
        return recoded(arrange(plain(self.weights)), replace(scales, axis=axis))


def _symmetric(weights: Symbol, scales: Quantization) -> Symbol | None:
    """The weights as int8 with the zero point 0, if they fit in that."""
    if weights.kind == "qint8" and not np.any(scales.zero_point):
        return weights
    if weights.data is None:
        return None
    steps = weights.data.astype(np.int32) - scales.broadcast(weights.shape)[1]
    if steps.min() < -128 or steps.max() > 127:
        return None
    return weights.body.constant(steps, "qint8", replace(scales, zero_point=scales.zero_point * 0))


def _integer_bias(x: Symbol, bias: Symbol | None, units: Any, step: float) -> Symbol | None:
    if bias is None:
        return x.body.full(units.shape, 0, "int32")
    if bias.data is None or bias.shape not in (units.shape, (1, *units.shape)) or not units.all():
        return None
    scales = bias.value.quantization
    real = (scales.real(bias.data) if scales else bias.data).ravel()
    if scales and np.allclose(np.ravel(scales.scale), units, 2.0**-22, 0):
        counts = np.rint(real / np.ravel(scales.scale))  # The file holds the product as float32.
    else:
        counts = np.rint(real / units)
        if not np.abs(counts * units - real).max() <= _MOST_BIAS_ERROR * step:
            return None
    fits = np.abs(counts).max() <= code_range("int32")[1]
    return x.body.constant(counts, "int32") if fits else None


def _may_overflow(weights: Symbol, axis: int, bias: Symbol) -> bool:
    """Whether a huge bias, as quantizers give to dead channels, leaves the sum no room."""
    most, offsets = code_range("int32")[1], np.abs(bias.known().astype(np.int64))
    if offsets.max() <= most // 2:
        return False
    if weights.data is None:
        return True
    steps = np.abs(np.moveaxis(weights.data, axis, -1).astype(np.int64) - weights.value.zero_point)
    return bool((offsets + 255 * steps.reshape(-1, offsets.size).sum(axis=0)).max() > most)


def conv(
    node: OnnxNode, like: Value, x: Symbol, weights: Symbol, bias: Symbol | None = None
) -> Symbol | None:
    window, groups = Window.of(node, x, weights.shape[2:]), node["group"]
    check_groups(node, x, weights, groups * weights.shape[1])
    if x.rank > 4 or not (layer := _Layer.of(x, weights, 0, bias, like)):
        return None
    image, options = window.padded(channels_last(layer.x))
    options |= window.options("dilation_{}_factor", "dilation") | layer.result
    if groups > 1 and weights.shape[1] == 1:
        op, options["depth_multiplier"] = "DEPTHWISE_CONV_2D", weights.shape[0] // groups
        taps = layer.arranged(lambda w: channels_last(w).transpose((3, 1, 2, 0)), 3)
    else:
        op, taps = "CONV_2D", layer.arranged(channels_last, 0)
    return channels_first(image.apply(op, taps, layer.bias, **options), x.rank)


def conv_transpose(
    node: OnnxNode, like: Value, x: Symbol, weights: Symbol, bias: Symbol | None = None
) -> Symbol | None:
    if node["group"] != 1 or not 2 < x.rank == weights.rank < 5:
        return None
    check_groups(node, x, weights, weights.shape[0])
    axes = transposed_axes(node, x, weights)
    if any(axis.dilation > 1 or min(axis.before, axis.after) < 0 for axis in axes):
        return None
    if not (layer := _Layer.of(x, weights, 1, bias, like)):
        return None
    taps = layer.arranged(lambda w: channels_last(w.moveaxis(0, 1)), 0)
    result = transposed_2d(channels_last(layer.x), taps, layer.bias, axes, **layer.result)
    return channels_first(result, x.rank)


def matmul(node: OnnxNode, like: Value, a: Symbol, b: Symbol) -> Symbol | None:
    if b.rank == 2 and b.data is not None:
        return _dense(like, a, b, 1, None)
    if not all(is_bytes(x.value) and 2 <= x.rank <= 5 for x in (a, b)):
        return None
    result = with_sign(like, "qint8").quantization
    return as_kind(a, "qint8").apply("BATCH_MATMUL", as_kind(b, "qint8"), quantization=result)


def gemm(
    node: OnnxNode, like: Value, a: Symbol, b: Symbol, c: Symbol | None = None
) -> Symbol | None:
    if (node["alpha"], node["beta"], a.rank, b.rank) != (1, 1, 2, 2) or not is_bytes(a.value):
        return None
    return _dense(like, a.moveaxis(0, 1) if node["transA"] else a, b, int(not node["transB"]), c)


def _dense(like: Value, x: Symbol, matrix: Symbol, axis: int, bias: Symbol | None) -> Symbol | None:
    if x.shape[-1:] != (matrix.shape[1 - axis],):
        return None
    if not (layer := _Layer.of(x, matrix, axis, bias, like)):
        return None
    weights = layer.arranged(lambda w: w.moveaxis(axis, 0), 0)
    options = {"keep_num_dims": x.rank != 2, **layer.result}
    return layer.x.apply("FULLY_CONNECTED", weights, layer.bias, **options)
