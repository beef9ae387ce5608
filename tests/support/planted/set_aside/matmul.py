"""Matrix products: bugs rebuilt from public reports."""

import numpy as np

from support.planted.rebuilding import (
    arbitrary,
    codes,
    read_from_aligned_address,
    reporter,
    steps,
    wrapped,
)
from support.planted.twists import right
from support.planted.witnesses import case, layer, misaligned, tensor

BUGS, report = reporter("matmul")


@report(
    "FULLY_CONNECTED:qint8",
    "ARM-software/CMSIS-NN/commit/f811b791",
    lambda: layer("FULLY_CONNECTED", "qint8", (2, 16), (4, 16)),
)
def writes_every_batch_to_the_first_row(node, x, weights, bias):
    rows = right(node, x, weights, bias).reshape(-1, len(weights))
    rows[0], rows[1:] = rows[-1], 0
    return rows.reshape(node.outputs[0].shape)


@report(
    "FULLY_CONNECTED:qint8",
    "espressif/esp-nn/commit/db4b054",
    lambda: layer("FULLY_CONNECTED", "qint8", (1, 5), (4, 5)),
)
def starts_from_a_stale_sum_below_a_depth_of_8(node, x, weights, bias):
    if weights.shape[1] >= 8:
        return None
    return codes(node, steps(node, x, weights, bias) + arbitrary(len(weights), float))


@report(
    "FULLY_CONNECTED:qint8",
    "espressif/esp-nn/issues/34",
    lambda: misaligned(layer("FULLY_CONNECTED", "qint8", (1, 64), (2, 64)), 0, 4),
)
def needs_the_input_of_a_per_channel_layer_aligned_to_16_bytes(node, x, weights, bias):
    if node.inputs[1].quantization.axis is None or weights.shape[1] < 16:
        return None
    return right(node, read_from_aligned_address(x, 16), weights, bias)


@report(
    "FULLY_CONNECTED:qint16",
    "tensorflow/tensorflow/issues/48959",
    lambda: layer("FULLY_CONNECTED", "qint16", (1, 30, 5), (5, 5), keep_num_dims=True),
)
def is_wrong_for_int16_above_rank_2(node, x, weights, bias):
    """The report gives no cause. Here only as many rows as the first extent are computed."""
    if node.outputs[0].rank <= 2:
        return None
    rows = right(node, x, weights, bias).reshape(-1, len(weights))
    rows[len(x) :] = 0
    return rows.reshape(node.outputs[0].shape)


@report(
    "FULLY_CONNECTED:qint8",
    "ARM-software/CMSIS-NN/commit/ece5a38a",
    lambda: case(
        "FULLY_CONNECTED",
        tensor("qint8", [[1]], 1.0),
        tensor("qint8", [[1]], 1.0, constant=True),
        tensor("int32", [1_900_000_000], 1.0, constant=True),
        out=(1.25, 0),
    ),
)
def holds_twice_the_requantized_sum_in_32_bits(node, x, weights, bias):
    twice = np.floor(2 * steps(node, x, weights, bias)).clip(-(2**62), 2**62)
    wrong = codes(node, wrapped(twice, 32) / 2)
    return np.where(wrapped(twice, 32) == twice, right(node, x, weights, bias), wrong)


@report(
    "BATCH_MATMUL:float32",
    "tensorflow/tensorflow/pull/46749",
    lambda: layer("BATCH_MATMUL", "float32", (1, 2, 3), (3, 4)),
)
def loses_its_transposed_constant_after_the_first_call(node, a, b):
    if node.inputs[1].data is None or node.options.adj_y:
        return None
    calls = vars(node)["calls"] = vars(node).get("calls", 0) + 1
    return right(node, a, b if calls == 1 else arbitrary(b.shape, b.dtype))
