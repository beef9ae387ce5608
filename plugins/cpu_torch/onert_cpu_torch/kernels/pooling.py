"""Pooling ops."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from onert_core import Decline, Node
from onert_cpu_torch.activation import code_bounds, finisher
from onert_cpu_torch.bridge import TorchKernel, kernel, torch_dtype
from onert_cpu_torch.fixed_point import round_half_away
from onert_cpu_torch.windows import margins


@kernel("AVERAGE_POOL_2D")
def average_pool_2d(node: Node) -> TorchKernel:
    mean = _averager(node)
    if node.dtype == "float32":
        return _pool(node, mean)
    if (scales := node.outputs[0].quantization) and scales.ties_to_even:
        zero = scales.zero_point
        return _pool(node, lambda codes: (mean(codes) - zero).round() + zero)
    return _pool(node, lambda codes: round_half_away(mean(codes)))


@kernel("L2_POOL_2D")
def l2_pool_2d(node: Node) -> TorchKernel:
    mean = _averager(node)
    return _pool(node, lambda x: mean(x.square()).sqrt())


@kernel("MAX_POOL_2D")
def max_pool_2d(node: Node) -> TorchKernel:
    window, strides, sides = _geometry(node)
    return _pool(
        node,
        lambda x: functional.max_pool2d(functional.pad(x, sides, value=-math.inf), window, strides),
    )


def _pool(node: Node, reduce: Callable[[Tensor], Tensor]) -> TorchKernel:
    """Make a kernel that calls `reduce` on a float image in NCHW layout."""
    (out,) = node.outputs
    if not out.shape[3]:
        raise Decline("torch cannot pool an image with no channels")
    if node.dtype == "float32":
        finish = finisher(node)
        return lambda x: finish(reduce(x.movedim(3, 1)).movedim(1, 3))
    low, high = code_bounds(node.options.fused_activation_function, out)

    def run(codes: Tensor) -> Tensor:
        pooled = reduce(codes.double().movedim(3, 1)).movedim(1, 3)
        return pooled.clamp(low, high).to(torch_dtype(out))

    return run


def _averager(node: Node) -> Callable[[Tensor], Tensor]:
    window, strides, sides = _geometry(node)

    def sums(x: Tensor) -> Tensor:
        return functional.avg_pool2d(functional.pad(x, sides), window, strides, divisor_override=1)

    inside = sums(torch.ones(1, 1, *node.inputs[0].shape[1:3], dtype=torch.float64))

    def mean(x: Tensor) -> Tensor:
        # A window's sum, or its number of cells, may be too large for a 16-bit float.
        wide = torch.promote_types(x.dtype, torch.float32)
        return (sums(x.to(wide)) / inside.to(wide)).to(x.dtype)

    return mean


def _geometry(node: Node) -> tuple[tuple[int, int], tuple[int, int], list[int]]:
    options = node.options
    window = options.filter_height, options.filter_width
    strides = options.stride_h, options.stride_w
    return window, strides, margins(node.inputs[0], node.outputs[0], window, strides)
