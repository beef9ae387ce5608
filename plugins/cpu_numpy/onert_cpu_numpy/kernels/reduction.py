"""Ops that reduce a tensor over some of its axes."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from onert_core import Array, Kernel, Node
from onert_cpu_numpy.activation import finisher
from onert_cpu_numpy.backend import backend
from onert_cpu_numpy.fixed_point import (
    INT32_MAX,
    INT32_MIN,
    QUANTIZED,
    quantize_multiplier,
    rescale,
    rescale_wide,
    round_half_away,
)
from onert_cpu_numpy.ties_to_even import or_ties_to_even

_FOLDS: dict[str, np.ufunc] = {
    "SUM": np.add,
    "REDUCE_PROD": np.multiply,
    "REDUCE_ANY": np.logical_or,
    "REDUCE_ALL": np.logical_and,
}


@backend.kernel(*_FOLDS)
def fold(node: Node) -> Kernel:
    return _over_axes(node, lambda x, axes: _FOLDS[node.op].reduce(x, axes, x.dtype))


@backend.kernel("REDUCE_MAX", "REDUCE_MIN")
def extremum(node: Node) -> Kernel:
    (out,), is_maximum = node.outputs, node.op == "REDUCE_MAX"
    if not node.inputs[0].size:
        least, greatest = _limits(out.dtype)
        return lambda x, axes: np.full(out.shape, least if is_maximum else greatest, out.dtype)
    return _over_axes(node, np.max if is_maximum else np.min)


@backend.kernel("MEAN")
def mean(node: Node) -> Kernel:
    count = _count(node)

    def average(x: Array, axes: tuple[int, ...]) -> Array:
        if x.dtype.kind == "f":
            return x.sum(axes) / count
        total, divisor = x.sum(axes, np.int64), max(count, 1)
        return (total - np.fmod(total, divisor)) // divisor  # towards zero

    return _over_axes(node, average)


@backend.kernel("SUM", "MEAN", dtypes=QUANTIZED)
@or_ties_to_even(lambda node: mean(node) if node.op == "MEAN" else fold(node))
def quantized_sum(node: Node) -> Kernel:
    x, (out,), count, finish = node.inputs[0], node.outputs, _count(node), finisher(node)
    if not count:
        return lambda codes, axes: np.full(out.shape, out.zero_point, out.dtype)
    ratio = x.scale / out.scale
    q, exponent = map(int, quantize_multiplier(ratio))
    if node.op == "MEAN":  # fold 1 / count into the multiplier, keeping as many bits as fit
        ratio /= count
        bits = min(count.bit_length() - 1, 32, 31 + exponent)
        q, exponent = (q << bits) // count, exponent - bits

    def total(codes: Array, axes: tuple[int, ...]) -> Array:
        sums = codes.sum(axes, np.int64) - count * x.zero_point
        steps = rescale(sums.clip(INT32_MIN, INT32_MAX), q, exponent)
        # A long sum of int16 codes outgrows the 32 bits that `rescale` takes.
        return finish(np.where(np.abs(sums) > INT32_MAX, round_half_away(sums * ratio), steps))

    return _over_axes(node, total)


@backend.kernel("REDUCE_PROD", dtypes=QUANTIZED)
def quantized_product(node: Node) -> Kernel:
    """Rescale by the n-th root of the total ratio per factor, to keep the product in 32 bits."""
    x, (out,), count, finish = node.inputs[0], node.outputs, _count(node), finisher(node)
    if not count:
        return lambda codes, axes: finish(np.full(out.shape, round(1 / out.scale, 0)))
    q, exponent = map(int, quantize_multiplier(x.scale / out.scale ** (1 / count)))

    def scaled(steps: Array) -> Array:
        return np.clip(rescale_wide(steps, q, exponent), INT32_MIN, INT32_MAX)

    def product(codes: Array, axes: tuple[int, ...]) -> Array:
        leading = np.moveaxis(codes.astype(np.int64) - x.zero_point, axes, range(len(axes)))
        result, *factors = leading.reshape(count, out.size)
        for factor in factors:
            result = scaled(result * factor)
        return finish(scaled(result))

    return _over_axes(node, product)


def _over_axes(node: Node, function: Callable[[Array, tuple[int, ...]], Array]) -> Kernel:
    axes, (out,) = node.options.axes(*node.inputs), node.outputs
    return lambda x, _: np.asarray(function(x, axes)).astype(out.dtype).reshape(out.shape)


def _count(node: Node) -> int:
    return math.prod(node.inputs[0].shape[axis] for axis in node.options.axes(*node.inputs))


def _limits(dtype: np.dtype[Any]) -> tuple[Any, Any]:
    if dtype.kind == "b":
        return False, True
    info = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    return info.min, info.max
