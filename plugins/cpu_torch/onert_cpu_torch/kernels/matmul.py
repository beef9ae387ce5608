"""Matrix products."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from onert_core import Node
from onert_cpu_torch import weighted
from onert_cpu_torch.activation import finisher
from onert_cpu_torch.bridge import TorchKernel, kernel
from onert_cpu_torch.fixed_point import as_float64, round_half_away
from onert_cpu_torch.hybrid import quantize_rows


@kernel("FULLY_CONNECTED")
def fully_connected(node: Node) -> TorchKernel:
    shape, depth = node.outputs[0].shape, node.inputs[1].shape[1]
    count = math.prod(shape[:-1])
    if node.options.weights_format != "DEFAULT":
        return _shuffled_layer(node, count)
    layer = _layer(node)
    return lambda x, weights, bias: layer(x.view(count, depth), weights, bias).view(shape)


def _layer(node: Node) -> TorchKernel:
    weights = node.inputs[1]
    if node.dtype == "float32":
        return weighted.float_kernel(node, functional.linear)
    if weights.quantization.block_size:
        return _blockwise_layer(node)
    if node.dtype == "hybrid":
        asymmetric = node.options.asymmetric_quantize_inputs
        return weighted.hybrid_kernel(node, functional.linear, 1, asymmetric=asymmetric)
    if weights.kind == "qint16":
        rescale = weighted.rescaler(weighted.multiplier(node), wide=True)
        return weighted.quantized_kernel(node, functional.linear, rescale)
    ratio = weighted.multiplier(node)
    return weighted.quantized_kernel(
        node, functional.linear, lambda sums: round_half_away(sums.double() * ratio)
    )


def _blockwise_layer(node: Node) -> TorchKernel:
    weights, finish = node.inputs[1], finisher(node)
    block_scales = as_float64(weights.scale).float()
    block_size, depth = weights.quantization.block_size, weights.shape[1]

    def run(rows: Tensor, codes: Tensor, bias: Tensor | None) -> Tensor:
        steps, scale = quantize_rows(rows, asymmetric=True)
        taps = codes.view(torch.int8) * block_scales.repeat_interleave(block_size, 1)[:, :depth]
        sums = functional.linear(steps, taps) * scale
        return finish(sums if bias is None else sums + bias.flatten())

    return run


def _shuffled_layer(node: Node, count: int) -> TorchKernel:
    units, depth = node.inputs[1].shape
    rescale = weighted.rescaler(weighted.multiplier(node))
    layer = weighted.quantized_kernel(node, functional.linear, rescale)

    def run(x: Tensor, blocks: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        weights = (blocks ^ 128).view(units // 4, -1, 4, 16).transpose(1, 2).reshape(units, depth)
        workspace = (x ^ 128).view(count, -1, 16).transpose(0, 1).reshape(x.shape)
        return layer(x.view(count, depth), weights, bias).view(node.outputs[0].shape), workspace

    return run


@kernel("BATCH_MATMUL")
def batch_matmul(node: Node) -> TorchKernel:
    options, product = node.options, _matrix_product(node)
    return lambda x, y: product(
        x.mT.contiguous() if options.adj_x else x, y.mT.contiguous() if options.adj_y else y
    )


def _matrix_product(node: Node) -> TorchKernel:
    if node.dtype == "float32":
        return torch.matmul
    if node.dtype == "hybrid":
        asymmetric = node.options.asymmetric_quantize_inputs
        return weighted.hybrid_kernel(node, torch.matmul, 1, asymmetric=asymmetric)
    if node.outputs[0].kind == "int32":
        return lambda x, y: x.int() @ y.int()
    ratio = weighted.multiplier(node)
    rescale = weighted.rescaler(ratio, wide=node.dtype == "qint16")
    return weighted.quantized_kernel(node, torch.matmul, rescale)
