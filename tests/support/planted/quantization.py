"""Bugs in quantization."""

import numpy as np

import onert_core as oc
from onert_core.judge.real import RealProbe
from support.planted.twists import (
    operand,
    planter,
    requantized,
    requantized_input,
    result,
    right,
    through,
    when,
    zeros,
)

BUGS, plant = planter("quantization")


def first_scale(weights):
    return oc.Quantization.of(np.ravel(weights.scale)[0])


def dead_channel_saturates(node, *arrays):
    multiplier = node.inputs[0].scale * node.inputs[1].scale / node.outputs[0].scale
    return np.where(multiplier < 2.0**-32, np.int8(127), right(node, *arrays))


def wraps(node, *arrays):
    (out,), (real,) = node.outputs, RealProbe(node, arrays).real()
    return (np.rint(real / out.scale).astype(np.int64) + out.zero_point).astype(out.dtype)


def pads_with_code_zero(node, x, paddings):
    return np.pad(x, paddings) if x.ndim else x


def negated_in_8_bits(x):
    return oc.Quantization.of(
        x.scale, np.where(x.zero_point == -128, 128, x.zero_point), x.quantization.axis
    )


plant("CONV_2D:qint8", "rounds down", requantized(lambda steps, zero: np.floor(steps) + zero))
plant("FULLY_CONNECTED:qint8", "truncates", requantized(lambda steps, zero: np.trunc(steps) + zero))
plant(
    "DEPTHWISE_CONV_2D:qint8",
    "has its scale 0.2% off",
    requantized(lambda steps, zero: np.rint(steps * 1.002) + zero),
)
plant(
    "MUL:qint8",
    "has its zero point one off",
    requantized(lambda steps, zero: np.rint(steps) + zero + 1),
)
plant("ADD:qint8", "never gives -128", result(lambda y: np.maximum(y, -127)))
plant("MUL:quint8", "wraps in place of saturating", wraps)
plant("CONV_2D:qint8", "adds one to the bias", operand(2, lambda bias: bias + 1))
plant("CONV_2D:qint8", "uses the first channel's scale for all", requantized_input(1, first_scale))
plant("CONV_2D:qint8", "overflows the shift of a tiny scale", dead_channel_saturates)
plant(
    "CONV_2D:quint8",
    "takes the weights' zero point for 128",
    requantized_input(1, lambda w: oc.Quantization.of(w.scale, 128)),
)
plant(
    "DEQUANTIZE:qint8", "negates the zero point in 8 bits", requantized_input(0, negated_in_8_bits)
)
plant("PAD:qint8", "pads with the code 0", pads_with_code_zero)
plant(
    "MEAN:qint8",
    "ignores the input's zero point",
    requantized_input(0, lambda x: oc.Quantization.of(x.scale)),
)
plant("FULLY_CONNECTED:qint16", "holds its bias in 16 bits", operand(2, through(np.int16)))
plant(
    "ADD:quint8",
    "holds a zero point of 255 as 254",
    requantized_input(1, lambda x: oc.Quantization.of(x.scale, min(x.zero_point, 254))),
)
plant(
    "MUL:qint8",
    "cannot shift left",
    when(lambda n: n.inputs[0].scale * n.inputs[1].scale >= n.outputs[0].scale, zeros),
)
plant(
    "ADD:qint8",
    "fails on equal input scales",
    when(lambda n: n.inputs[0].scale == n.inputs[1].scale, zeros),
)
plant(
    "FULLY_CONNECTED:qint8",
    "uses the first channel's scale for all",
    requantized_input(1, first_scale),
)
plant(
    "AVERAGE_POOL_2D:qint8",
    "rounds down",
    requantized(lambda steps, zero: np.floor(steps + 1e-9) + zero),
)
plant("SOFTMAX:qint8", "wraps a probability of 1", result(lambda y: np.where(y == 127, -128, y)))
