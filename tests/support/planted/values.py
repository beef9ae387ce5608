"""Bugs in special values and precision."""

import numpy as np

from support.planted.twists import (
    operand,
    planter,
    result,
    right,
    through,
)

BUGS, plant = planter("values and precision")


def unshifted_softmax(node, x):
    powers = np.exp(x * np.float32(node.options.beta))
    return powers / powers.sum(-1, keepdims=True)


def truncating_division(node, a, b):
    return np.trunc(a / b).astype(a.dtype)


plant("SQUARED_DIFFERENCE:int64", "reads its first input twice", lambda n, a, b: right(n, a, b) * 0)
plant(
    "MAXIMUM:int64",
    "compares in float64",
    lambda n, a, b: np.where(a.astype(float) > b.astype(float), a, b),
)
plant(
    "ADD:int32",
    "adds in float32",
    lambda n, a, b: (a.astype(np.float32) + b.astype(np.float32)).astype(np.int32),
)
plant("ONE_HOT:int32", "narrows 64-bit indices", operand(0, through(np.int32)))
plant("LESS:int32", "compares by an overflowing difference", lambda n, a, b: a - b < 0)
plant("GREATER_EQUAL:float32", "takes it for not less, so NaN passes", lambda n, a, b: ~(a < b))
plant("SELECT_V2:float32", "blends by multiplying, so NaN leaks", lambda n, c, x, y: c * x + ~c * y)
plant("SOFTMAX:float32", "does not subtract the maximum", unshifted_softmax)
plant(
    "TANH:float32",
    "overflows its exponential",
    lambda n, x: np.where(x > 44.4, np.float32("nan"), np.tanh(x)),
)
plant("EXP:float32", "is right to 10 bits only", result(lambda y: y * (1 + 2.0**-10)))
plant(
    "ROUND:float32",
    "rounds ties away from zero",
    lambda n, x: np.where(abs(x) % 1 == 0.5, x + np.copysign(0.5, x), np.rint(x)),
)
plant(
    "FLOOR:float32",
    "goes through int32",
    lambda n, x: np.floor(x).astype(np.int32).astype(np.float32),
)
plant("FLOOR_DIV:int32", "rounds toward zero", truncating_division)
plant("REDUCE_MAX:float32", "starts from 0", result(lambda y: np.maximum(y, 0)))
plant("EQUAL:int64", "compares in float64", lambda n, a, b: a.astype(float) == b.astype(float))
plant("SELECT:int64", "moves values through float64", result(through(np.float64)))
plant(
    "MAXIMUM:float32",
    "turns infinities into the largest float",
    result(lambda y: np.clip(y, -3.4028235e38, 3.4028235e38)),
)
plant("SQUARED_DIFFERENCE:float32", "expands the square", lambda n, a, b: a * a - 2 * a * b + b * b)
plant(
    "SQUARED_DIFFERENCE:int32",
    "saturates in place of wrapping",
    lambda n, a, b: np.minimum((a.astype(float) - b) ** 2, 2**31 - 1).astype(np.int32),
)
plant(
    "MINIMUM:uint8",
    "compares as signed",
    lambda n, a, b: np.where(a.astype(np.int8) < b.astype(np.int8), a, b),
)
plant(
    "MUL:float32", "flushes results below 1e-30", result(lambda y: np.where(abs(y) < 1e-30, 0, y))
)
plant("ARG_MIN:float32", "starts from 1e9", operand(0, lambda x: np.minimum(x, 1e9)))
