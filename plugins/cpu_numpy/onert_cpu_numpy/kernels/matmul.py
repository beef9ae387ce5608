"""Matrix products."""

import math
from dataclasses import replace

import numpy as np

from onert_core import Array, Kernel, Node
from onert_cpu_numpy import weighted
from onert_cpu_numpy.activation import finisher
from onert_cpu_numpy.backend import backend
from onert_cpu_numpy.hybrid import quantize_rows
from onert_cpu_numpy.requantize import round_once, round_twice, round_wide
from onert_cpu_numpy.weighted import LinearOp


@backend.kernel("FULLY_CONNECTED")
def fully_connected(node: Node) -> Kernel:
    weights, out = node.inputs[1], node.outputs[0]
    rows = (math.prod(out.shape[:-1]), weights.shape[1])
    if node.options.weights_format != "DEFAULT":
        return _shuffled(node, rows)
    run = _on_rows(node, LinearOp(node.inputs[0], weights, np.transpose, np.matmul))
    return lambda x, taps, bias: run(x.reshape(rows), taps, bias).reshape(out.shape)


def _on_rows(node: Node, product: LinearOp) -> Kernel:
    x, weights = product.x, product.weights
    if not weights.quantization:
        return weighted.float_kernel(node, product)
    if weights.quantization.block_size:
        return _blockwise(node)
    if not x.quantization:
        asymmetric = node.options.asymmetric_quantize_inputs
        return weighted.hybrid_kernel(node, product, 1, asymmetric=asymmetric)
    # One rounding, unlike a convolution's two: this is what LiteRT's reference does.
    rule = round_wide if weights.kind == "qint16" else round_once
    return weighted.quantized_kernel(node, product, rule)


def _blockwise(node: Node) -> Kernel:
    weights, finish = node.inputs[1], finisher(node)
    dequantized = weighted.once(
        weights, lambda codes: weights.quantization.real(codes.view(np.int8)).astype(np.float32).T
    )

    def run(rows: Array, codes: Array, bias: Array | None) -> Array:
        steps, scale = quantize_rows(rows, asymmetric=True)
        return finish(steps @ dequantized(codes) * scale + (0 if bias is None else bias.ravel()))

    return run


def _shuffled(node: Node, rows: tuple[int, int]) -> Kernel:
    x, weights, _ = node.inputs
    units, depth = weights.shape
    unshuffled = replace(weights, data=None)
    product = LinearOp(x, unshuffled, np.transpose, np.matmul)
    layer = weighted.quantized_kernel(node, product, round_twice)

    def run(codes: Array, stored: Array, bias: Array) -> tuple[Array, Array]:
        blocks = stored.reshape(units // 4, depth // 16, 4, 16)
        taps = blocks.transpose(0, 2, 1, 3).reshape(units, depth) ^ 0x80
        interleaved = codes.reshape(rows[0], depth // 16, 16).transpose(1, 0, 2)
        return layer(codes.reshape(rows), taps, bias), interleaved.reshape(x.shape) ^ 0x80

    return run


@backend.kernel("BATCH_MATMUL")
def batch_matmul(node: Node) -> Kernel:
    (x, y), options = node.inputs, node.options
    run = _on_matrices(node, LinearOp(x, y, lambda b: b.mT if options.adj_y else b, np.matmul))
    return (lambda a, b: run(a.mT, b)) if options.adj_x else run


def _on_matrices(node: Node, product: LinearOp) -> Kernel:
    (out,) = node.outputs
    if node.dtype == "hybrid":
        asymmetric = node.options.asymmetric_quantize_inputs
        return weighted.hybrid_kernel(node, product, 1, asymmetric=asymmetric)
    if out.dtype.kind == "f":
        return weighted.float_kernel(node, product)
    if not out.quantization:
        sums = weighted.exact_product(product, 128, lambda codes: codes)
        return lambda a, b: sums(a, b).astype(np.int64).astype(np.int32)
    return weighted.quantized_kernel(
        node, product, round_wide if node.dtype == "qint16" else round_twice
    )
