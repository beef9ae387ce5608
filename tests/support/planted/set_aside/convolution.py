"""Convolutions: bugs rebuilt from public reports."""

import numpy as np

from support.planted.rebuilding import (
    pads,
    reporter,
    reshaped,
)
from support.planted.twists import right
from support.planted.witnesses import case, layer, tensor

BUGS, report = reporter("convolution")


@report(
    "CONV_2D:qint8",
    "ARM-software/CMSIS-NN/commit/fa473e44",
    lambda: layer("CONV_2D", "qint8", (3, 4, 4, 3), (4, 3, 3, 3)),
)
def adds_up_the_offsets_of_batches(node, x, weights, bias):
    """It computes batches 0, 1, 3, 6 and so on. The 1 x 1 path is another function."""
    if weights.shape[1:3] == (1, 1):
        return None
    y, batches = right(node, x, weights, bias), np.arange(len(x))
    y[~np.isin(batches, batches.cumsum())] = 0
    return y


@report(
    "CONV_2D:qint8",
    "ARM-software/CMSIS-NN/commit/ca55ad23",
    lambda: case(
        "CONV_2D",
        tensor("qint8", (1, 3, 3, 4), 0.1, 40),
        tensor("qint8", (4, 1, 1, 4), 0.01, constant=True),
        out=(0.2, 0),
    ),
)
def spoils_a_negative_input_offset_in_every_second_lane(node, x, weights, bias):
    """Two offsets are packed in a word, and the sign of the lower makes the upper -1."""
    zero_point = node.inputs[0].zero_point
    if zero_point <= 1:
        return None
    seen = x.astype(np.int32)
    seen[..., 1 : x.shape[3] // 4 * 4 : 2] += zero_point - 1
    return right(node, seen.clip(-128, 127).astype(x.dtype), weights, bias)


@report(
    "CONV_2D:qint8",
    "espressif/esp-nn/commit/9d9c32f",
    lambda: layer("CONV_2D", "qint8", (1, 4, 4, 4), (4, 3, 3, 1)),
)
def reads_grouped_weights_as_if_they_had_every_channel(node, x, weights, bias):
    if weights.shape[3] == x.shape[3]:
        return None
    return reshaped(node, x, np.resize(weights, (*weights.shape[:3], x.shape[3])), bias)


@report(
    "CONV_2D:float32",
    "ggml-org/ggml/pull/274",
    lambda: layer("CONV_2D", "float32", (1, 28, 28, 3), (2, 14, 14, 3), stride=14),
)
def rounds_the_length_of_a_patch_up_to_32(node, x, weights, bias):
    """In the path whose stride is the filter's size, the extra terms hold a NaN."""
    window, options = weights.shape[1:3], node.options
    patches = window == (options.stride_h, options.stride_w) and min(window) > 1
    if not patches or np.any(pads(node, window)) or weights[0].size % 32 == 0:
        return None
    return np.full(node.outputs[0].shape, np.nan)


@report(
    "DEPTHWISE_CONV_2D:qint8",
    "ARM-software/CMSIS-NN/commit/64f2d664",
    lambda: layer("DEPTHWISE_CONV_2D", "qint8", (1, 4, 4, 8), (1, 3, 3, 8)),
)
def reads_the_first_four_channels_for_every_second_pixel(node, x, weights, bias):
    channels = x.shape[3]
    if weights.shape[3] != channels or channels < 8:
        return None
    seen, whole = x.copy(), channels // 4 * 4
    seen[..., :whole] = x[..., np.arange(whole) % 4]
    y, wrong = right(node, x, weights, bias), right(node, seen, weights, bias)
    second = np.arange(y.shape[1] * y.shape[2]).reshape(*y.shape[1:3], 1) % 2
    return np.where(second, wrong, y)
