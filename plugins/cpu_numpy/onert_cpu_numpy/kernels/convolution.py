"""Convolutions."""

import math
from typing import Any

import numpy as np

from onert_core import Array, Kernel, Node, Value
from onert_cpu_numpy import weighted
from onert_cpu_numpy.backend import backend
from onert_cpu_numpy.requantize import round_twice, round_wide
from onert_cpu_numpy.weighted import LinearOp
from onert_cpu_numpy.windows import Overlap, overlaps


@backend.kernel("CONV_2D")
def conv_2d(node: Node) -> Kernel:
    x, weights, _ = node.inputs
    groups = x.shape[3] // weights.shape[3]
    product = _gathering(node, groups)
    if node.dtype != "hybrid":
        return _kernel(node, product)
    per_channel = groups > 1 or bool(np.ptp(weights.scale))
    return weighted.hybrid_kernel(node, product, 3, asymmetric=per_channel, scale_twice=per_channel)


@backend.kernel("CONV_3D")
def conv_3d(node: Node) -> Kernel:
    return _kernel(node, _gathering(node, groups=1))


@backend.kernel("DEPTHWISE_CONV_2D")
def depthwise_conv_2d(node: Node) -> Kernel:
    (x, weights, _), (out,) = node.inputs, node.outputs
    _, _, width, channels = weights.shape
    multiplier = channels // x.shape[3]
    taps = _overlaps(node, x, out)

    def multiply(image: Array, rows: Array) -> Array:
        if multiplier > 1:
            image = image.repeat(multiplier, axis=3)
        total = np.zeros(out.shape, image.dtype)
        # Repeat the weights along the image's width, so that NumPy's inner loop is a whole row.
        lines = rows.reshape(-1, width, 1, channels).repeat(out.shape[2], axis=2)
        for (row, column), places, cells in taps:
            covered = total[places]
            covered += image[cells] * lines[row, column, places[2]]
        return total

    return _kernel(node, LinearOp(x, weights, lambda w: w.reshape(-1, channels), multiply))


@backend.kernel("TRANSPOSE_CONV", "CONV_3D_TRANSPOSE")
def transpose_conv(node: Node) -> Kernel:
    _, weights, x, _ = node.inputs
    run = _kernel(node, _scattering(node, x, weights))
    return lambda output_shape, taps, image, bias: run(image, taps, bias)


@backend.kernel("Convolution2DTransposeBias")
def convolution_2d_transpose_bias(node: Node) -> Kernel:
    x, weights, _ = node.inputs
    return _kernel(node, _scattering(node, x, weights))


def _gathering(node: Node, groups: int) -> LinearOp:
    """Convolve by im2col: copy the pixels under each window into a row, then multiply matrices."""
    (x, weights, _), (out,) = node.inputs, node.outputs
    window, taps = node.options.window(weights), _overlaps(node, x, out)
    depth, units = x.shape[-1] // groups, out.shape[-1] // groups
    rows, terms = math.prod(out.shape[:-1]), math.prod(window) * depth

    def arrange(values: Array) -> Array:
        by_channel = np.moveaxis(values, node.options.channel_axis(weights), 0)
        return by_channel.reshape(groups, units, terms).transpose(0, 2, 1)

    def gather(image: Array) -> Array:
        if math.prod(window) == 1:
            return image[taps[0].cells]
        grouped = image.reshape(*x.shape[:-1], groups, depth)
        patches = np.zeros((*out.shape[:-1], groups, *window, depth), image.dtype)
        for tap, places, cells in taps:
            index: tuple[Any, ...] = (*places, slice(None), *tap)
            patches[index] = grouped[cells]
        return patches

    def multiply(image: Array, matrices: Array) -> Array:
        patches = gather(image).reshape(rows, groups, terms).transpose(1, 0, 2)
        return (patches @ matrices).transpose(1, 0, 2).reshape(out.shape)

    return LinearOp(x, weights, arrange, multiply)


def _scattering(node: Node, x: Value, weights: Value) -> LinearOp:
    """Multiply every input pixel by each tap's matrix, and add that to the tap's output pixel."""
    (out,) = node.outputs
    window, taps = node.options.window(weights), _overlaps(node, out, x)
    depth, units = x.shape[-1], out.shape[-1]

    def arrange(values: Array) -> Array:
        channels_last = np.moveaxis(values, node.options.channel_axis(weights), -1)
        return channels_last.reshape(-1, units)

    def multiply(image: Array, matrix: Array) -> Array:
        matrices, rows = matrix.reshape(*window, depth, units), image.reshape(-1, depth)
        total = np.zeros(out.shape, image.dtype)
        for tap, places, cells in taps:
            total[cells] += (rows @ matrices[tap]).reshape(*x.shape[:-1], units)[places]
        return total

    return LinearOp(x, weights, arrange, multiply)


def _overlaps(node: Node, image: Value, places: Value) -> list[Overlap]:
    options = node.options
    window = options.window(node.inputs[options.weights_operand])
    return overlaps(
        image.shape[1:-1], places.shape[1:-1], window, options.strides, options.dilations
    )


def _kernel(node: Node, product: LinearOp) -> Kernel:
    if node.dtype == "hybrid":
        return weighted.hybrid_kernel(node, product, 3, asymmetric=True)
    if not product.x.quantization:
        return weighted.float_kernel(node, product)
    bias = node.inputs[-1]
    bias_type = bias.kind.upper() if bias else getattr(node.options, "quantized_bias_type", None)
    wide = node.dtype == "qint16" and bias_type != "INT32"
    return weighted.quantized_kernel(node, product, round_wide if wide else round_twice)
