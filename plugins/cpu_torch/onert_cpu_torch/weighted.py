"""Turn an op's product of input and weights into its float, quantized or hybrid kernel.

Torch has no integer convolutions, so codes are multiplied as float64, which is exact to 2^53.
"""

from collections.abc import Callable
from typing import TypeAlias

import torch
from torch import Tensor

from onert_core import Node, Value
from onert_cpu_torch import fixed_point
from onert_cpu_torch.activation import finisher
from onert_cpu_torch.bridge import TorchKernel
from onert_cpu_torch.fixed_point import as_float64
from onert_cpu_torch.hybrid import quantize_rows

Multiply: TypeAlias = Callable[[Tensor, Tensor], Tensor]
"""Multiplies the input by the weights, both of one float dtype. The sums have channels last."""


def float_kernel(node: Node, multiply: Multiply) -> TorchKernel:
    finish = finisher(node)
    return lambda x, weights, bias=None: finish(_biased(multiply(x, weights.to(x.dtype)), bias))


def quantized_kernel(
    node: Node, multiply: Multiply, requantize: Callable[[Tensor], Tensor]
) -> TorchKernel:
    x, weights = _factors(node)
    finish = finisher(node)
    weights_zero_point = weights.zero_point if isinstance(weights.zero_point, int) else 0
    if (scales := node.outputs[0].quantization) and scales.ties_to_even:
        requantize = _rounding_to_even(node)

    def run(codes: Tensor, taps: Tensor, bias: Tensor | None = None) -> Tensor:
        sums = multiply(codes.double() - x.zero_point, taps.double() - weights_zero_point)
        return finish(requantize(_biased(sums.long(), bias)))

    return run


def hybrid_kernel(
    node: Node, multiply: Multiply, row_axes: int, *, asymmetric: bool, scale_twice: bool = False
) -> TorchKernel:
    """The last `row_axes` axes share an input scale. `scale_twice` applies the scales in turn."""
    weight_scale, finish = as_float64(_factors(node)[1].scale).float(), finisher(node)

    def run(x: Tensor, taps: Tensor, bias: Tensor | None = None) -> Tensor:
        steps, scale = quantize_rows(x.flatten(-row_axes), asymmetric)
        scale = scale.unflatten(-1, [1] * row_axes)
        sums = multiply(steps.view(x.shape).double(), taps.view(torch.int8).double()).float()
        scaled = sums * weight_scale * scale if scale_twice else sums * (scale * weight_scale)
        return finish(_biased(scaled, bias))

    return run


def multiplier(node: Node) -> Tensor:
    """Input scale times weight scale, over the output's scale."""
    x, weights = _factors(node)
    unit = as_float64(weights.scale) * x.scale
    return unit / torch.full_like(unit, node.outputs[0].scale)


def rescaler(ratio: Tensor, *, wide: bool = False) -> Callable[[Tensor], Tensor]:
    """Multiply 32-bit or `wide` sums by `ratio`, in fixed point."""
    q, exponent = fixed_point.quantize_multiplier(ratio)
    if wide:
        return lambda sums: fixed_point.rescale_wide(sums, q, exponent)
    limits = fixed_point.INT32_MIN, fixed_point.INT32_MAX
    return lambda sums: fixed_point.rescale(sums.clamp(*limits), q, exponent)


def _rounding_to_even(node: Node) -> Callable[[Tensor], Tensor]:
    """ONNX's rule, which is all in float32."""
    x, weights = _factors(node)
    unit = (as_float64(weights.scale) * x.scale).float()
    ratio = unit / torch.full_like(unit, node.outputs[0].scale)
    return lambda sums: (sums.float() * ratio).round()


def _factors(node: Node) -> tuple[Value, Value]:
    return node.inputs[node.options.dtype_operand], node.inputs[node.options.weights_operand]


def _biased(sums: Tensor, bias: Tensor | None) -> Tensor:
    return sums if bias is None else sums + bias.flatten()
