"""Softmax, norms, reductions and searches: bugs rebuilt from public reports."""

import numpy as np

from support.planted.rebuilding import (
    reporter,
    reshaped,
)
from support.planted.twists import right
from support.planted.witnesses import case, integers, tensor

BUGS, report = reporter("reduction")


@report(
    "LOG_SOFTMAX:float32",
    "OpenNMT/CTranslate2/issues/351",
    lambda: case("LOG_SOFTMAX", tensor("float32", (2, 10))),
)
def sums_the_unused_lanes_of_the_last_vector(node, x):
    length = x.shape[-1]
    if length < 8 or length % 8 == 0:
        return None
    return reshaped(node, np.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, -length % 8)]))[..., :length]


@report(
    "ARG_MAX:float32",
    "microsoft/onnxruntime/issues/31161",
    lambda: case("ARG_MAX", tensor("float32", np.full((4, 12), -np.inf)), integers(1)),
)
def finds_no_position_in_a_row_of_minus_infinity(node, x, axis):
    y = right(node, x, axis)
    if x.shape[axis.item()] < 2:
        return None
    return np.where(np.isneginf(x).all(axis.item()).reshape(y.shape), 2**31 - 1, y)


@report(
    "REDUCE_MAX:float32",
    "tenstorrent/tt-metal/issues/21615",
    lambda: case("REDUCE_MAX", tensor("float32", np.full((1, 4, 4), -0.5)), integers([2])),
)
def takes_the_zeros_that_fill_a_tile_of_32_into_the_maximum(node, x, axes):
    tiled = [axis for axis in axes.ravel() if x.ndim and axis % x.ndim >= x.ndim - 2]
    if all(x.shape[axis] % 32 == 0 for axis in tiled):
        return None
    y = right(node, x, axes)
    return np.where(y < 0, 0, y)
