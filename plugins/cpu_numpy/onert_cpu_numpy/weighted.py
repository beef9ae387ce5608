"""Turn an op's product of input and weights into its float, quantized or hybrid kernel.

An op defines its product once, for floats. Integer kernels use the same product, and so use BLAS.
That is exact as long as every sum fits in the float's mantissa.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from onert_core import Array, Kernel, Node, Value
from onert_cpu_numpy.activation import finisher
from onert_cpu_numpy.hybrid import quantize_rows
from onert_cpu_numpy.requantize import Rule, round_to_even

# NumPy is quick on long rows, and on blocks that stay in cache from one pass to the next.
_ROW_VALUES = 2**11
_BLOCK_VALUES = 2**15


@dataclass(frozen=True)
class LinearOp:
    """A product of `x` and `weights` whose result has its channels last."""

    x: Value
    weights: Value
    arrange: Callable[[Array], Array]
    """Lays the weights out as [..., terms, channels]. Constant weights are arranged once."""
    multiply: Callable[[Array, Array], Array]
    """Multiplies the input by the arranged weights, into a new array of their dtype."""


def float_kernel(node: Node, product: LinearOp) -> Kernel:
    finish = finisher(node)
    arranged = once(product.weights, product.arrange)

    def run(x: Array, weights: Array, bias: Array | None = None) -> Array:
        return finish(_add(product.multiply(x, arranged(weights)), bias))

    return run


def quantized_kernel(node: Node, product: LinearOp, rule: Rule) -> Kernel:
    x, weights, out = product.x, product.weights, node.outputs[0]
    offset = np.int32(0 if np.ndim(weights.zero_point) else weights.zero_point)
    sums = exact_product(product, _reach(x), lambda codes: codes - offset)
    finish, width = finisher(node), _row_width(out)
    ratio = x.scale * weights.scale / out.scale
    if out.quantization and out.quantization.ties_to_even:
        rule, ratio = round_to_even, np.float32(x.scale * weights.scale) / np.float32(out.scale)
    most_terms = weights.size // max(out.shape[-1], 1)
    largest_sum = most_terms * _reach(x) * _reach(weights) + _largest_bias(node)
    requantize = rule(np.resize(ratio, width) if np.ndim(ratio) else ratio, largest_sum)
    block = max(_BLOCK_VALUES // width, 1)

    def run(codes: Array, taps: Array, bias: Array | None = None) -> Array:
        rows = sums(np.subtract(codes, x.zero_point, dtype=np.float32), taps).reshape(-1, width)
        if bias is not None and bias.size:
            bias = np.tile(bias.astype(np.int64).ravel(), width // bias.size)
        result = np.empty(rows.shape, out.dtype)
        for start in range(0, len(rows), block):
            total = _add(rows[start : start + block].astype(np.int64), bias)
            result[start : start + block] = finish(requantize(total))
        return result.reshape(out.shape)

    return run


def hybrid_kernel(
    node: Node, product: LinearOp, row_axes: int, *, asymmetric: bool, scale_twice: bool = False
) -> Kernel:
    """Make a kernel that quantizes its input, with one scale for the last `row_axes` axes.

    One ULP here can change a code in the next hybrid op, so the float32 operations follow LiteRT:
    sum * (weight_scale * scale), or with `scale_twice`, (sum * weight_scale) * scale.
    """
    finish, sums = finisher(node), exact_product(product, 255, lambda codes: codes.view(np.int8))
    weight_scale = np.asarray(product.weights.scale, np.float32)

    def run(x: Array, weights: Array, bias: Array | None = None) -> Array:
        batch, row = x.shape[:-row_axes], x.shape[-row_axes:]
        steps, scale = quantize_rows(x.reshape(*batch, np.prod(row)), asymmetric)
        scale = scale.reshape(*batch, *[1] * row_axes)
        total = sums(steps.reshape(x.shape), weights).astype(np.float32, copy=False)
        real = total * weight_scale * scale if scale_twice else total * (weight_scale * scale)
        return finish(_add(real, bias))

    return run


def exact_product(
    product: LinearOp, reach: int, center: Callable[[Array], Array]
) -> Callable[[Array, Array], Array]:
    """Return an exact product of integer inputs within ±`reach` and `center(weights)`."""

    def arrange(codes: Array) -> Array:
        taps = product.arrange(center(codes).astype(np.float32))
        largest_sum = reach * np.abs(taps).sum(axis=-2, dtype=np.float64).max(initial=0)
        return taps if largest_sum <= 2**24 else taps.astype(np.float64)

    arranged = once(product.weights, arrange)

    def multiply(steps: Array, codes: Array) -> Array:
        taps = arranged(codes)
        return product.multiply(steps.astype(taps.dtype, copy=False), taps)

    return multiply


def once(value: Value, prepare: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """Wrap `prepare` so that it runs only once if the operand is a constant."""
    if (data := value.data) is None:
        return prepare
    prepared = cache(lambda: prepare(data))
    return lambda _: prepared()


def _row_width(out: Value) -> int:
    """A row length for the result: a multiple of its channels that divides its size."""
    cells, channels = math.prod(out.shape[:-1]), max(out.shape[-1], 1)
    return channels * next(
        n for n in range(max(_ROW_VALUES // channels, 1), 0, -1) if cells % n == 0
    )


def _reach(value: Value) -> int:
    """The greatest distance of a code from its zero point."""
    info, zero_point = np.iinfo(value.dtype), int(np.ravel(value.zero_point)[0])
    return max(info.max - zero_point, zero_point - info.min)


def _largest_bias(node: Node) -> int:
    position = node.options.bias_operand
    if not position or not (bias := node.inputs[position]):
        return 0
    if bias.data is None:
        return np.iinfo(bias.dtype).max
    return int(np.abs(bias.data, dtype=np.float64).max(initial=0))


def _add(total: Array, bias: Array | None) -> Array:
    if bias is not None:
        total += bias.reshape(-1)
    return total
