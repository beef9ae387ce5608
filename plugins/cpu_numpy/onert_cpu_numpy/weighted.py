"""Turn an op's product of input and weights into its float, quantized or hybrid kernel.

An op states its product once, for floats. Integers go through that same product, and so through
BLAS: floats add whole numbers exactly while no sum outgrows their mantissa.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

import numpy as np

from onert_core import Array, Kernel, Node, Value
from onert_cpu_numpy.activation import finisher
from onert_cpu_numpy.fixed_point import (
    INT32_MAX,
    INT32_MIN,
    quantize_multiplier,
    rescale,
    rescale_wide,
)
from onert_cpu_numpy.hybrid import quantize_rows

Requantize: TypeAlias = Callable[[Array], Array]
"""Takes int64 sums to steps of the output's scale."""


@dataclass(frozen=True)
class Product:
    """A product of `x` and `weights` whose result has its channels last."""

    x: Value
    weights: Value
    arrange: Callable[[Array], Array]
    """Lays the weights out as [..., terms, channels]. Constant weights are arranged once."""
    multiply: Callable[[Array, Array], Array]
    """Multiplies the input by the arranged weights, into a new array of their dtype."""


def float_kernel(node: Node, product: Product) -> Kernel:
    finish = finisher(node)
    arranged = once(product.weights, product.arrange)

    def run(x: Array, weights: Array, bias: Array | None = None) -> Array:
        return finish(_add(product.multiply(x, arranged(weights)), bias))

    return run


def quantized_kernel(node: Node, product: Product, requantize: Requantize) -> Kernel:
    finish, zero_point = finisher(node), product.x.zero_point
    offset = np.int32(0 if np.ndim(product.weights.zero_point) else product.weights.zero_point)
    sums = exact_product(product, _reach(product.x), lambda codes: codes - offset)

    def run(codes: Array, weights: Array, bias: Array | None = None) -> Array:
        total = sums(np.subtract(codes, zero_point, dtype=np.float32), weights)
        return finish(requantize(_add(total.astype(np.int64), bias)))

    return run


def hybrid_kernel(
    node: Node, product: Product, row_axes: int, *, asymmetric: bool, scale_twice: bool = False
) -> Kernel:
    """The last `row_axes` axes of the input share a scale, and become those of the result.

    A last bit here can flip a code in the next hybrid op, so the order of the float32 operations
    is LiteRT's: the sum meets the product of the two scales, or with `scale_twice` each in turn.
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
    product: Product, reach: int, center: Callable[[Array], Array]
) -> Callable[[Array, Array], Array]:
    """The product of whole numbers up to ±`reach` and of the weights' codes after `center`."""

    def arrange(codes: Array) -> Array:
        taps = product.arrange(center(codes).astype(np.float32))
        largest_sum = reach * np.abs(taps).sum(axis=-2, dtype=np.float64).max(initial=0)
        return taps if largest_sum <= 2**24 else taps.astype(np.float64)

    arranged = once(product.weights, arrange)

    def multiply(steps: Array, codes: Array) -> Array:
        taps = arranged(codes)
        return product.multiply(steps.astype(taps.dtype, copy=False), taps)

    return multiply


def fixed_point_rule(multiplier: Array | float, *, wide: bool = False) -> Requantize:
    """Rescale as integer hardware does: a 32-bit sum rounds twice, a `wide` one once."""
    q, exponent = quantize_multiplier(multiplier)
    if wide:
        return lambda total: rescale_wide(total, q, exponent)
    return lambda total: rescale(total.clip(INT32_MIN, INT32_MAX, out=total), q, exponent)


def scale_ratio(product: Product, out: Value) -> Array | float:
    """Steps of the output per unit of the sum."""
    return product.x.scale * product.weights.scale / out.scale


def once(value: Value, prepare: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """`prepare`, which for a constant operand runs on the first call only."""
    if value.data is None:
        return prepare
    prepared = cache(lambda: prepare(value.data))
    return lambda _: prepared()


def _reach(x: Value) -> int:
    info = np.iinfo(x.dtype)
    return max(info.max - x.zero_point, x.zero_point - info.min)


def _add(total: Array, bias: Array | None) -> Array:
    if bias is not None:
        total += bias.reshape(-1)
    return total
