"""Transposing and resizing: bugs rebuilt from public reports."""

import numpy as np

from support.planted.rebuilding import (
    reporter,
)
from support.planted.twists import right
from support.planted.witnesses import case, integers, tensor

BUGS, report = reporter("movement")


@report(
    "TRANSPOSE:qint8",
    "ARM-software/CMSIS-NN/commit/42a38b4c",
    lambda: case("TRANSPOSE", tensor("qint8", (5, 4, 16), 0.1), integers([2, 1, 0])),
)
def holds_the_offsets_of_a_scatter_in_8_bits(node, x, permutation):
    """It stores 16 values of the input's last axis at a time. Matrices take another path."""
    if x.ndim not in (3, 4):
        return None
    shape = node.outputs[0].shape
    targets = np.arange(x.size).reshape(shape).transpose(np.argsort(permutation % x.ndim))
    starts = targets[..., np.arange(x.shape[-1]) // 16 * 16]
    y = np.zeros(x.size, x.dtype)
    y[starts + (targets - starts) % 256] = x
    return y.reshape(shape)


@report(
    "RESIZE_NEAREST_NEIGHBOR:qint8",
    "tensorflow/tflite-micro/pull/3279",
    lambda: case(
        "RESIZE_NEAREST_NEIGHBOR",
        tensor("qint8", (1, 2, 2, 2), 0.1),
        integers([3, 3]),
        half_pixel_centers=True,
    ),
)
def ignores_half_pixel_centers(node, x, size):
    return right(node, x, size, half_pixel_centers=False)


@report(
    "RESIZE_BILINEAR:float32",
    "intel/webml-polyfill/issues/468",
    lambda: case(
        "RESIZE_BILINEAR", tensor("float32", (1, 2, 2, 1)), integers([4, 4]), align_corners=True
    ),
)
def ignores_align_corners(node, x, size):
    return right(node, x, size, align_corners=False)
