"""Arithmetic and activations: bugs rebuilt from public reports."""

import numpy as np

from support.planted.rebuilding import (
    codes,
    read_from_aligned_address,
    reporter,
    steps,
)
from support.planted.twists import right
from support.planted.witnesses import case, misaligned, tensor

BUGS, report = reporter("elementwise")


@report(
    "MUL:float32",
    "ggml-org/llama.cpp/pull/16443",
    lambda: case("MUL", tensor("float32", (25,)), tensor("float32", 3.0)),
)
def scales_only_one_vector_after_its_loop_of_two(node, a, b):
    if b.size != 1 or a.size % 16 <= 8:
        return None
    y, done = right(node, a, b).ravel(), a.size // 16 * 16 + 8
    y[done:] = a.ravel()[done:]
    return y.reshape(node.outputs[0].shape)


@report(
    "MUL:qint8",
    "ARM-software/CMSIS-NN/commit/083c8177",
    lambda: case("MUL", tensor("qint8", [3, -4], 1.0), tensor("qint8", [5, 2], 1.0), out=(0.3, 0)),
)
def cannot_shift_a_product_to_the_left(node, a, b):
    """A shift to the right by a negative count leaves only the sign."""
    if node.inputs[0].scale * node.inputs[1].scale < node.outputs[0].scale or a.shape != b.shape:
        return None
    return codes(node, np.minimum(np.sign(steps(node, a, b)), 0))


@report(
    "ADD:qint8",
    "espressif/esp-nn/commit/1f09326",
    lambda: misaligned(
        case("ADD", tensor("qint8", (16,), 0.1), tensor("qint8", (16,), 0.1), out=(0.2, 0)), 1, 3
    ),
)
def needs_aligned_operands_from_12_values_on(node, a, b):
    if a.shape != b.shape or a.size < 12:
        return None
    return right(node, read_from_aligned_address(a, 8), read_from_aligned_address(b, 8))


@report(
    "RELU6:qint8",
    "espressif/esp-nn/issues/21",
    lambda: misaligned(case("RELU6", tensor("qint8", [-9] * 17, 1.0)), 0, 1),
)
def misses_values_of_an_input_not_aligned_to_16_bytes(node, x):
    """It works in place, on whole vectors that start at the aligned address before the input."""
    y, end = right(node, x).ravel(), x.size // 16 * 16
    missed = slice(max(end - x.ctypes.data % 16, 0), end)
    y[missed] = x.ravel()[missed]
    return y.reshape(x.shape)


@report(
    "MUL:qint16",
    "tensorflow/tflite-micro/commit/35899fbaf",
    lambda: case(
        "MUL", tensor("qint16", (4,), 0.001), tensor("qint16", (4,), 0.001), out=(0.04, 0)
    ),
)
def never_works_out_the_multiplier_for_int16(node, a, b):
    return np.zeros(node.outputs[0].shape) if node.outputs[0].kind == "qint16" else None


@report(
    "SUB:float32",
    "pytorch/executorch/issues/10421",
    lambda: case("SUB", tensor("float32", (1, 4)), tensor("float32", (4, 1))),
)
def subtracts_a_column_from_a_row_of_its_length_value_by_value(node, a, b):
    if a.size != b.size or a.size == node.outputs[0].size:
        return None
    return a - b.reshape(a.shape)


@report(
    "GELU:float32",
    "opencv/opencv/pull/28836",
    lambda: case("GELU", tensor("float32", [10.6] * 8), approximate=True),
)
def overflows_the_exponential_above_10_in_whole_vectors(node, x):
    if not node.options.approximate:
        return None
    in_vector = np.arange(x.size).reshape(x.shape) < x.size // 8 * 8
    return np.where(in_vector & (x > 10.07), np.nan, right(node, x))


@report(
    "GELU:float32",
    "pytorch/executorch/issues/22323",
    lambda: case("GELU", tensor("float32", [-13.24]), approximate=True),
)
def gives_nan_below_minus_13(node, x):
    return np.where(x < -13, np.nan, right(node, x)) if node.options.approximate else None


@report("TANH:float16", "Tencent/ncnn/pull/6979", lambda: case("TANH", tensor("float16", [9, -12])))
def levels_off_above_1_in_half_precision(node, x):
    """Its smallest coefficients underflow. The excess is 0.002 at 4, and 0.044 from 9 on."""
    excess = np.interp(np.abs(x), [3, 4, 9], [0, 0.002, 0.044])
    return right(node, x) * (1 + excess)


@report(
    "LOGISTIC:float32",
    "Tencent/ncnn/issues/1284",
    lambda: case("LOGISTIC", tensor("float32", [0, 10, -90])),
)
def gives_nan_for_the_reciprocal_of_an_infinite_exponential(node, x):
    return np.where(np.isinf(np.exp(-x)), np.nan, right(node, x))


@report(
    "LEAKY_RELU:float32",
    "tensorflow/tensorflow/issues/24566",
    lambda: case("LEAKY_RELU", tensor("float32", [-1, 1]), alpha=2.0),
)
def takes_the_greater_of_both_slopes(node, x):
    return np.maximum(x, node.options.alpha * x) if node.options.alpha > 1 else None


@report(
    "LEAKY_RELU:quint8",
    "tensorflow/tensorflow/pull/37279",
    lambda: case("LEAKY_RELU", tensor("quint8", (8,), 0.1, 128), alpha=0.2, out=(0.06, 40)),
)
def copies_positive_codes_without_rescaling(node, x):
    return np.where(x >= node.inputs[0].zero_point, x, right(node, x))
