"""Bugs in vector tails, tiles and long reductions."""

import numpy as np

from support.planted.twists import (
    kept,
    operand,
    planter,
    requantized,
    result,
    through,
    when,
    zeros,
)

BUGS, plant = planter("tails and long sums")


def first_values(count):
    return lambda y: np.where(np.arange(y.size).reshape(y.shape) < count, y, 0)


def sums_in_16_bits(node, x, weights, bias):
    most = 2**15 * node.inputs[0].scale * node.inputs[1].scale / node.outputs[0].scale
    return requantized(lambda steps, zero: np.rint(steps.clip(-most, most)) + zero)(
        node, x, weights, bias
    )


plant(
    "NEG:float32",
    "skips the tail after whole vectors of 16",
    result(kept(lambda n: n // 16 * 16 or n)),
)
plant(
    "RELU:float32",
    "drops the last vector of a multiple of 32",
    result(kept(lambda n: n - 8 * (n % 32 == 0))),
)
plant("CONV_2D:qint8", "stops after 64 output channels", result(kept(lambda n: 64)))
plant("FULLY_CONNECTED:float32", "sums at most 256 terms", operand(1, kept(lambda n: 256)))
plant(
    "FULLY_CONNECTED:qint8",
    "drops the last term of an odd depth above 8",
    operand(1, kept(lambda n: n - (n > 8 and n % 2))),
)
plant("FULLY_CONNECTED:qint8", "saturates its sum at 16 bits", sums_in_16_bits)
plant("ARG_MAX:float32", "holds the index in 7 bits", result(lambda y: y % 128))
plant("SUM:float32", "sums in float16", operand(0, through(np.float16)))
plant("MAXIMUM:float32", "stops after 1,024 values", result(first_values(1024)))
plant(
    "ADD:float32",
    "skips a tail of one after vectors of 64",
    result(kept(lambda n: n - (n > 64 and n % 64 == 1))),
)
plant("SQUARED_DIFFERENCE:float32", "stops after 4,096 values", result(first_values(4096)))
plant(
    "MEAN:qint8",
    "counts its terms in 8 bits",
    when(lambda n: n.inputs[0].size > 255 * n.outputs[0].size, zeros),
)
plant("FULLY_CONNECTED:float32", "sums at most 1,024 terms", operand(1, kept(lambda n: 1024)))
plant(
    "DEPTHWISE_CONV_2D:qint8",
    "skips the channels after tiles of 32",
    result(kept(lambda n: n // 32 * 32 or n)),
)
plant("SOFTMAX:float32", "holds rows of at most 128", result(kept(lambda n: 128)))
plant(
    "CONV_2D:float32",
    "holds rows of at most 16 pixels",
    when(lambda n: n.outputs[0].shape[2] > 16, zeros),
)
