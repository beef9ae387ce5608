"""Convolutions."""

import torch
from torch import Tensor
from torch.nn import functional

from onert_core import Node, Value
from onert_cpu_torch import weighted
from onert_cpu_torch.bridge import TorchKernel, kernel
from onert_cpu_torch.weighted import Multiply
from onert_cpu_torch.windows import margins


@kernel("CONV_2D")
def conv_2d(node: Node) -> TorchKernel:
    x, weights, _ = node.inputs
    groups = x.shape[3] // weights.shape[3]
    convolve = _convolution(node, (0, 3, 1, 2), groups)
    if node.dtype != "hybrid":
        return _for_dtype(node, convolve)
    has_one_scale = isinstance(weights.scale, float) or len(set(weights.scale)) == 1
    by_channel = groups > 1 or not has_one_scale
    return weighted.hybrid_kernel(node, convolve, 3, asymmetric=by_channel, scale_twice=by_channel)


@kernel("DEPTHWISE_CONV_2D")
def depthwise_conv_2d(node: Node) -> TorchKernel:
    return _for_dtype(node, _convolution(node, (3, 0, 1, 2), groups=node.inputs[0].shape[3]))


@kernel("CONV_3D")
def conv_3d(node: Node) -> TorchKernel:
    return _for_dtype(node, _convolution(node, (4, 3, 0, 1, 2), groups=1))


@kernel("TRANSPOSE_CONV", "CONV_3D_TRANSPOSE", "Convolution2DTransposeBias")
def transposed_convolution(node: Node) -> TorchKernel:
    options, (out,) = node.options, node.outputs
    x = node.inputs[options.dtype_operand]
    crop = [-margin for margin in _margins(node, out, x)]
    spread = functional.conv_transpose2d if x.rank == 4 else functional.conv_transpose3d
    weight_axes = (3, 0, 1, 2) if x.rank == 4 else (4, 3, 0, 1, 2)

    def convolve(image: Tensor, weights: Tensor) -> Tensor:
        image, weights = map(_channels_first, (image.movedim(-1, 1), weights.permute(weight_axes)))
        full = spread(image, weights, stride=options.strides, dilation=options.dilations)
        return functional.pad(full, crop).movedim(1, -1)

    run = _for_dtype(node, convolve)
    if node.op == "Convolution2DTransposeBias":
        return run
    return lambda output_shape, weights, image, bias: run(image, weights, bias)


def _convolution(node: Node, weight_axes: tuple[int, ...], groups: int) -> Multiply:
    options, x = node.options, node.inputs[0]
    sides = _margins(node, x, node.outputs[0])
    slide = functional.conv2d if x.rank == 4 else functional.conv3d

    def convolve(image: Tensor, weights: Tensor) -> Tensor:
        padded = _channels_first(functional.pad(image.movedim(-1, 1), sides))
        weights = _channels_first(weights.permute(weight_axes))
        sums = slide(padded, weights, None, options.strides, 0, options.dilations, groups)
        return sums.movedim(1, -1)

    return convolve


def _channels_first(tensor: Tensor) -> Tensor:
    """Avoid torch's kernels for channels last, which have faults. See `docs/known-faults.md`."""
    # `contiguous` would keep the strides of an axis of length 1, and torch chooses by those.
    return tensor.clone(memory_format=torch.contiguous_format)


def _margins(node: Node, image: Value, places: Value) -> list[int]:
    options = node.options
    window = options.window(node.inputs[options.weights_operand])
    spans = [(taps - 1) * gap + 1 for taps, gap in zip(window, options.dilations, strict=True)]
    return margins(image, places, spans, options.strides)


def _for_dtype(node: Node, convolve: Multiply) -> TorchKernel:
    if node.dtype == "float32":
        return weighted.float_kernel(node, convolve)
    if node.dtype == "hybrid":
        return weighted.hybrid_kernel(node, convolve, 3, asymmetric=True)
    ratio = weighted.multiplier(node)
    if bias := node.inputs[-1]:
        wide = bias.kind == "int64"
    else:
        bias_type = getattr(node.options, "quantized_bias_type", "")
        wide = node.dtype == "qint16" and bias_type != "INT32"
    return weighted.quantized_kernel(node, convolve, weighted.rescaler(ratio, wide=wide))
