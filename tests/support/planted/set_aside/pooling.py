"""Pooling: bugs rebuilt from public reports."""

import numpy as np

from support.planted.rebuilding import (
    padded,
    pads,
    reporter,
    wrapped,
)
from support.planted.twists import right
from support.planted.witnesses import case, tensor

BUGS, report = reporter("pooling")


def window_sums(node, x):
    """The sum of each pooling window, and the number of pixels in it."""
    options = node.options
    window = options.filter_height, options.filter_width

    def sums(image):
        image = padded(image, *pads(node, window))
        windows = np.lib.stride_tricks.sliding_window_view(image, window, (1, 2))
        return windows[:, :: options.stride_h, :: options.stride_w].sum((4, 5))

    wide = x.astype(np.float64 if x.dtype.kind == "f" else np.int64)
    return sums(wide), sums(np.ones_like(wide))


@report(
    "AVERAGE_POOL_2D:qint8",
    "tensorflow/tflite-micro/commit/63819227b",
    lambda: case(
        "AVERAGE_POOL_2D", tensor("qint8", (2, 4, 4, 2), 0.1), filter_height=2, filter_width=2
    ),
)
def pools_only_the_first_batch(node, x):
    y = right(node, x)
    y[1:] = 0
    return y


@report(
    "AVERAGE_POOL_2D:quint8",
    "tensorflow/tensorflow/issues/23598",
    lambda: case(
        "AVERAGE_POOL_2D", tensor("quint8", (1, 33, 33, 1), 0.1), filter_height=33, filter_width=33
    ),
)
def sums_a_window_in_16_bits(node, x):
    """The report gives the symptom. apache/tvm/pull/3607 names the accumulator's type."""
    sums, counts = window_sums(node, x)
    return np.where(sums < 2**16, right(node, x), (sums % 2**16 + counts // 2) // counts)


@report(
    "AVERAGE_POOL_2D:qint16",
    "apache/tvm/pull/20298",
    lambda: case(
        "AVERAGE_POOL_2D",
        tensor("qint16", np.full((1, 17, 17, 1), 32767), 0.1),
        filter_height=17,
        filter_width=17,
    ),
)
def multiplies_the_sum_by_the_window_size_in_32_bits(node, x):
    sums, counts = window_sums(node, x)
    held = wrapped(sums * counts, 32)
    return np.where(held == sums * counts, right(node, x), np.rint(held / counts**2))


@report(
    "AVERAGE_POOL_2D:float32",
    "microsoft/onnxruntime/pull/16752",
    lambda: case(
        "AVERAGE_POOL_2D",
        tensor("float32", (1, 5, 5, 1)),
        filter_height=2,
        filter_width=2,
        stride_h=2,
        stride_w=2,
        padding="SAME",
    ),
)
def divides_a_window_that_passes_the_end_by_its_full_size(node, x):
    """ONNX's `ceil_mode` is SAME padding here when nothing is padded before the image."""
    window = node.options.filter_height, node.options.filter_width
    if any(before for before, _ in pads(node, window)):
        return None
    _, counts = window_sums(node, x)
    return right(node, x) * (counts / np.prod(window))
