"""Count the multiply-adds (MACs) of a node whose shapes are known."""

import math

import numpy as np

from onert_core.ir.graph import Node

_PRODUCTS = ("CONV_2D", "DEPTHWISE_CONV_2D", "CONV_3D", "FULLY_CONNECTED", "BATCH_MATMUL")
_TRANSPOSED = ("TRANSPOSE_CONV", "CONV_3D_TRANSPOSE", "Convolution2DTransposeBias")


def multiply_adds(node: Node, with_padding: bool = False) -> int:
    """Count the multiply-adds of a convolution or a matrix product. Other ops give 0.

    Products with padding are left out by default, since a kernel may skip them.
    """
    if node.op not in _PRODUCTS + _TRANSPOSED:
        return 0
    weights, result = node.inputs[1], node.outputs[0]
    if not result.size:
        return 0
    if node.op == "BATCH_MATMUL":
        return result.size * weights.shape[-1 if node.options.adj_y else -2]
    if node.op in _TRANSPOSED:
        x = node.inputs[node.options.dtype_operand]
        return weights.size * x.size // max(x.shape[-1], 1)
    if node.op == "FULLY_CONNECTED" or with_padding:
        return weights.size * result.size // result.shape[-1]
    options, image = node.options, node.inputs[0].shape[1:-1]
    window = options.window(weights)
    axes = zip(image, result.shape[1:-1], window, options.strides, options.dilations, strict=True)
    taps = math.prod(_taps_inside(*axis) for axis in axes)
    return result.shape[0] * taps * weights.size // max(math.prod(window), 1)


def _taps_inside(extent: int, count: int, size: int, stride: int, dilation: int) -> int:
    """How many taps of `count` windows along one axis lie inside the image."""
    before = max((count - 1) * stride + (size - 1) * dilation + 1 - extent, 0) // 2
    places = np.add.outer(np.arange(count) * stride, np.arange(size) * dilation) - before
    return int(np.count_nonzero((places >= 0) & (places < extent)))
