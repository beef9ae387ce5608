"""Other ways of rounding and summing, which must raise no alarm."""

import numpy as np

from onert_core.dtypes import code_range
from onert_core.judge.real import RealProbe
from support.planted.twists import planter, requantized, right

LEGAL, legal = planter("legal")


def quantizes_to_even(node, x):
    (out,) = node.outputs
    scale, zero_point = out.quantization.broadcast(x.shape)
    codes = np.nan_to_num(np.rint(x / np.float32(scale))) + zero_point
    return codes.clip(*code_range(out.kind)).astype(out.dtype)


def summed_by(add_up):
    def run(node, x, weights, bias):
        rows = x.reshape(-1, 1, weights.shape[1])
        total = add_up(rows * weights) + (0 if bias is None else bias)
        low, high = {"RELU": (0, None), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}.get(
            node.options.fused_activation_function, (-np.inf, np.inf)
        )
        return total.clip(low, high).astype(np.float32).reshape(node.outputs[0].shape)

    return run


def in_eight_lanes(products):
    return sum(products[..., lane::8].sum(-1) for lane in range(8))


def backwards(products):
    return sum((products[..., i] for i in reversed(range(products.shape[-1]))), np.float32(0))


def in_float64(node, *arrays):
    return RealProbe(node, arrays).real()[0].astype(np.float32)


def flushes_denormals(node, *arrays):
    def flushed(x):
        return np.where(abs(x) < np.finfo(np.float32).tiny, x * 0, x)

    return flushed(right(node, *map(flushed, arrays)))


ties_to_even = requantized(lambda steps, zero: np.rint(steps) + zero)
ties_up = requantized(lambda steps, zero: np.floor(steps + 0.5) + zero)
in_float32 = requantized(lambda steps, zero: np.rint(steps.astype(np.float32)) + zero)
legal("FULLY_CONNECTED:float32", "sums in eight lanes", summed_by(in_eight_lanes))
legal("FULLY_CONNECTED:float32", "sums backwards", summed_by(backwards))
legal("CONV_2D:float32", "sums in float64", in_float64)
legal("MEAN:float32", "sums in float64", in_float64)
legal("SOFTMAX:float32", "computes in float64", in_float64)
legal("MUL:float32", "flushes denormals", flushes_denormals)
legal("MAXIMUM:float32", "keeps either NaN", lambda n, a, b: np.maximum(a, b))
legal("CONV_2D:qint8", "rounds once, ties to even", ties_to_even)
legal("DEPTHWISE_CONV_2D:quint8", "rounds once, ties up", ties_up)
legal("FULLY_CONNECTED:qint8", "scales in float32", in_float32)
legal("ADD:qint8", "rounds once, ties up", ties_up)
legal("MUL:qint8", "scales in float32", in_float32)
legal("MEAN:qint8", "rounds once, ties to even", ties_to_even)
legal("SOFTMAX:qint8", "computes in floats", ties_to_even)
legal("QUANTIZE:float32", "rounds ties to even", quantizes_to_even)
legal("ADD:float32", "adds in float64", in_float64)
legal("TANH:float32", "computes in float64", in_float64)
legal("SUM:float32", "sums in float64", in_float64)
legal("AVERAGE_POOL_2D:qint8", "rounds once, ties to even", ties_to_even)
legal("SQUARED_DIFFERENCE:qint8", "computes in floats", in_float32)
