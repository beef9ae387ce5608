"""Matrix products: bugs rebuilt from public reports."""

import numpy as np

from support.planted.rebuilding import (
    codes,
    reporter,
    steps,
    wrapped,
)
from support.planted.twists import right
from support.planted.witnesses import case, layer, tensor

BUGS, report = reporter("matmul")


@report(
    "FULLY_CONNECTED:qint16",
    "ARM-software/CMSIS-NN/commit/c8cfa298",
    lambda: case(
        "FULLY_CONNECTED",
        tensor("qint16", [[32767] * 600], 0.001),
        tensor("qint8", [[127] * 600], 0.01, constant=True),
        out=(1.0, 0),
    ),
)
def sums_more_than_512_int16_products_in_32_bits(node, x, weights, bias):
    if node.inputs[1].kind != "qint8" or weights.shape[1] <= 512:
        return None
    y = right(node, x, weights, bias)
    sums = x.reshape(-1, weights.shape[1]).astype(np.int64) @ weights.T.astype(np.int64)
    ratio = node.inputs[0].scale * node.inputs[1].scale / node.outputs[0].scale
    wrong = codes(node, (wrapped(sums, 32) + (0 if bias is None else bias.ravel())) * ratio)
    return np.where(wrapped(sums, 32) == sums, y.reshape(sums.shape), wrong).reshape(y.shape)


@report(
    "FULLY_CONNECTED:qint16",
    "tensorflow/tensorflow/issues/53763",
    lambda: case(
        "FULLY_CONNECTED",
        tensor("qint16", [[-32768] * 700], 0.001),
        tensor("qint8", [[120] * 700], 0.01, constant=True),
        out=(1.0, 0),
    ),
)
def chooses_a_32_bit_accumulator_when_there_is_no_bias(node, x, weights, bias):
    if node.inputs[1].kind != "qint8" or bias is not None:
        return None
    y = right(node, x, weights, bias)
    sums = x.reshape(-1, weights.shape[1]).astype(np.int64) @ weights.T.astype(np.int64)
    ratio = node.inputs[0].scale * node.inputs[1].scale / node.outputs[0].scale
    wrong = codes(node, wrapped(sums, 32) * ratio)
    return np.where(wrapped(sums, 32) == sums, y.reshape(sums.shape), wrong).reshape(y.shape)


@report(
    "FULLY_CONNECTED:qint8",
    "google/ruy/pull/272",
    lambda: case(
        "FULLY_CONNECTED",
        tensor("qint8", [[127] * 4], 1.0),
        tensor("qint8", [[127] * 4], 1.0, constant=True),
        out=(1.5, 5),
    ),
)
def adds_the_zero_point_in_16_bits_without_saturating(node, x, weights, bias):
    narrowed = np.rint(steps(node, x, weights, bias)).clip(-32768, 32767)
    total = narrowed + node.outputs[0].zero_point
    wrong = wrapped(total, 16).clip(-128, 127)
    return np.where(wrapped(total, 16) == total, right(node, x, weights, bias), wrong)


@report(
    "FULLY_CONNECTED:hybrid",
    "ikawrakow/ik_llama.cpp/pull/213",
    lambda: case(
        "FULLY_CONNECTED",
        tensor("float32", (2, 576)),
        tensor("qint8", (2, 576), 0.01, constant=True),
    ),
)
def needs_rows_of_quantized_weights_in_multiples_of_128(node, x, weights, bias):
    """Its weights come in blocks of 32, so other depths never reach it."""
    depth = weights.shape[1]
    if depth % 32 or depth % 128 == 0:
        return None
    return np.full(node.outputs[0].shape, np.nan)


@report(
    "BATCH_MATMUL:float32",
    "google-ai-edge/LiteRT/issues/8913",
    lambda: layer("BATCH_MATMUL", "float32", (1, 3, 3), (1, 3, 3), adj_y=True),
)
def ignores_the_adjoint_options(node, a, b):
    def misread(matrix, adjoint):
        """What gives the matrix's own memory order when the op transposes it."""
        return matrix.reshape(matrix.mT.shape).mT.copy() if adjoint else matrix

    return right(node, misread(a, node.options.adj_x), misread(b, node.options.adj_y))


@report(
    "BATCH_MATMUL:float32",
    "tensorflow/tflite-micro/commit/c36885e9e",
    lambda: layer("BATCH_MATMUL", "float32", (2, 3, 2), (1, 3, 4), adj_x=True),
)
def merges_batches_into_the_rows_of_a_transposed_operand(node, a, b):
    if not node.options.adj_x or min(a.ndim, b.ndim) < 3 or b.shape[-3] != 1:
        return None
    *outer, batches, depth, rows = a.shape
    return right(node, a.reshape(*outer, depth, batches, rows).swapaxes(-3, -2).copy(), b)
