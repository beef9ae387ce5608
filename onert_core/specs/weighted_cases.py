"""Test operands for convolutions and matrix products."""

import math

import numpy as np

from onert_core.draw import Draw
from onert_core.draw.fill import Style
from onert_core.dtypes import QUANTIZED_KINDS, Array, Shape, code_range
from onert_core.ir.graph import Value
from onert_core.ir.quantization import Quantization

_PACKED = ("qint4", "qint2")
_LONG_SUM = 256
_ENDS: tuple[Style, ...] = ("high", "low")


def draw_operands(
    draw: Draw,
    kinds: tuple[str, str, str | None],
    x_shape: Shape,
    weights_shape: Shape,
    channel_axis: int = 0,
    *,
    zero_point: bool = False,
) -> tuple[Value, Value, Value | None]:
    """Draw an input, weights and a bias. With `zero_point`, int8 weights may have one."""
    x_kind, weights_kind, bias_kind = kinds
    is_hybrid = x_kind == "float32" and weights_kind in QUANTIZED_KINDS
    # Random terms cancel, so only operands at their ends drive a long sum past 16 or 32 bits.
    is_long = math.prod(weights_shape) > _LONG_SUM * weights_shape[channel_axis]
    one_in = 2 if x_kind == "qint16" else 4
    at_ends = is_long and weights_kind in QUANTIZED_KINDS and draw.integer(1, one_in) == one_in
    with draw.only_styles(*_ENDS if at_ends else ()):
        x = draw.tensor(x_kind, x_shape, special=not is_hybrid)
        weights = _draw_weights(draw, x, weights_kind, weights_shape, channel_axis, zero_point)
    if bias_kind is None:
        return x, weights, None
    return x, weights, _draw_bias(draw, x, weights, bias_kind, weights_shape[channel_axis])


def draw_bias_type(draw: Draw, x: str, bias: str | None) -> str:
    """Draw a `quantized_bias_type`, which only matters for an int16 input."""
    if x != "qint16":
        return "FLOAT32"
    # Most files leave it at its default, FLOAT32, which then means 64 bits.
    return bias.upper() if bias else draw.choice(("FLOAT32", "INT64", "FLOAT32", "INT32"))


def _draw_weights(
    draw: Draw, x: Value, kind: str, shape: Shape, axis: int, may_have_zero_point: bool
) -> Value:
    is_hybrid = kind in QUANTIZED_KINDS and not x.quantization
    has_zero_point = x.kind == "quint8" or (may_have_zero_point and not draw.integer(0, 3))
    quantization = None
    if kind == "quint8" or has_zero_point:
        quantization = draw.quantization(kind, symmetric=not has_zero_point)
    elif kind in QUANTIZED_KINDS:
        quantization = draw.channel_quantization(shape[axis], axis)
    # The format forbids -128 in symmetric int8 weights, and kernels rely on that.
    within = {"qint8": (-127, 127), "quint8": (129, 255) if is_hybrid else None}.get(kind)
    zero = quantization.zero_point if quantization and has_zero_point else 0
    data = draw.values(kind, shape, zero=zero, within=within, special=draw.rarely())

    # As in a trained layer, results are mostly near 1. Otherwise RELU6 would hide them.
    if draw.choice((False, True, True), usual=(True,)):
        scale = np.max(quantization.scale) / 2 if quantization else 1
        taps = (_sample(data) - zero) * scale
        factor = _normalising_factor(x, taps, math.prod(shape) // shape[axis])
        if quantization:
            quantization = Quantization.of(quantization.scale * factor, zero, axis)
        else:
            data = data * min(factor, 1)
    constant = is_hybrid or kind in _PACKED or not draw.rarely(8)
    return draw.given(kind, data, quantization=quantization, constant=constant)


def _sample(data: Array) -> Array:
    return data.reshape(-1)[:: -(data.size // 4096 | 1)].astype(float)


def _normalising_factor(x: Value, taps: Array, terms: int) -> float:
    """A power of two that brings sums of `terms` products to about 3."""
    assert x.data is not None
    if not (x.size and taps.size):
        return 1
    signal = (_sample(x.data) - (x.zero_point or 0)) * (x.scale or 1)
    with np.errstate(all="ignore"):
        terms_per_pair = terms / signal.size / taps.size
        noise = math.sqrt(signal.dot(signal) * taps.dot(taps) * terms_per_pair)
        size = noise + abs(signal.sum() * taps.sum()) * terms_per_pair
    return 2.0 ** round(math.log2(3 / size)) if 2.0**-20 < size < 2.0**40 else 1


def _draw_bias(draw: Draw, x: Value, weights: Value, kind: str, channels: int) -> Value:
    constant = not draw.rarely(8)
    if not x.quantization:
        reach = draw.choice((8, 1), usual=(1,))
        return draw.tensor(kind, [channels], within=(-reach, reach), constant=constant)
    product = code_range(x.kind)[1] * code_range(weights.kind)[1]
    limits = (8, product, product, 2**20, 2**30 if kind == "int32" else 2**38)
    most = draw.choice(limits, usual=(product,))
    unit = Quantization.of(np.maximum(x.scale * weights.scale, 2.0**-126), 0, 0)
    return draw.tensor(kind, [channels], quantization=unit, within=(-most, most), constant=constant)
