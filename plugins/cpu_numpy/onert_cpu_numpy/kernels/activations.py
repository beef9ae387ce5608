"""Activation functions as ops of their own."""

import math
from functools import cache

import numpy as np

from onert_core import Array, Kernel, Node
from onert_cpu_numpy import fixed_math, real_math
from onert_cpu_numpy.activation import code_bounds, finisher
from onert_cpu_numpy.backend import backend
from onert_cpu_numpy.fixed_point import (
    QUANTIZED,
    power_of_two,
    quantize_multiplier,
    rescale,
    rounding_shift_right,
)
from onert_cpu_numpy.tables import Function, stepwise, tabulated
from onert_cpu_numpy.ties_to_even import or_ties_to_even

_CLAMPS = ("RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1")


def _gelu(x: Array) -> Array:
    return 0.5 * x * real_math.erfc(x * -math.sqrt(0.5))


def _approximate_gelu(x: Array) -> Array:
    return 0.5 * x * (1 + real_math.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))


_FUNCTIONS: dict[str, Function] = {
    "RELU": lambda x: np.maximum(x, 0),
    "RELU6": lambda x: np.clip(x, 0, 6),
    "RELU_N1_TO_1": lambda x: np.clip(x, -1, 1),
    "RELU_0_TO_1": lambda x: np.clip(x, 0, 1),
    "HARD_SWISH": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "ELU": lambda x: np.maximum(x, 0) + real_math.expm1(np.minimum(x, 0)),
    "LOGISTIC": lambda x: 1 / (1 + real_math.exp(-x)),
    "TANH": real_math.tanh,
    "GELU": _gelu,
}


def _function(node: Node) -> Function:
    approximate = node.op == "GELU" and node.options.approximate
    return _approximate_gelu if approximate else _FUNCTIONS[node.op]


@backend.kernel(*_FUNCTIONS)
def plain(node: Node) -> Kernel:
    return real_math.widened(_function(node))


@backend.kernel("ELU", "GELU", dtypes=QUANTIZED)
@backend.kernel("LOGISTIC", "TANH", dtypes=["qint8", "quint8"])
@or_ties_to_even(plain)
def by_table(node: Node) -> Kernel:
    return tabulated(node, _function(node))


@backend.kernel(*_CLAMPS, dtypes=QUANTIZED)
@or_ties_to_even(plain)
def quantized_clamp(node: Node) -> Kernel:
    (x,), (out,) = node.inputs, node.outputs
    multiplier = quantize_multiplier(x.scale / out.scale)
    low, high = (code - out.zero_point for code in code_bounds(node.op, out))
    return stepwise(node, lambda steps: rescale(steps, *multiplier).clip(low, high))


@backend.kernel("LEAKY_RELU")
def leaky_relu(node: Node) -> Kernel:
    return real_math.widened(lambda x: np.where(x > 0, x, x * node.options.alpha))


@backend.kernel("LEAKY_RELU", dtypes=QUANTIZED)
@or_ties_to_even(leaky_relu)
def quantized_leaky_relu(node: Node) -> Kernel:
    scale, out_scale, alpha = node.inputs[0].scale, node.outputs[0].scale, node.options.alpha
    above = quantize_multiplier(scale / out_scale)
    below = quantize_multiplier(scale * abs(alpha) / out_scale)
    sign = -1 if alpha < 0 else 1
    return stepwise(node, lambda x: np.where(x >= 0, rescale(x, *above), sign * rescale(x, *below)))


@backend.kernel("PRELU")
def prelu(node: Node) -> Kernel:
    return lambda x, alpha: np.where(x >= 0, x, x * alpha)


@backend.kernel("PRELU", dtypes=QUANTIZED)
def quantized_prelu(node: Node) -> Kernel:
    (x, alpha), (out,), finish = node.inputs, node.outputs, finisher(node)
    above = quantize_multiplier(x.scale / out.scale)
    below = quantize_multiplier(x.scale * alpha.scale / out.scale)

    def run(codes: Array, slopes: Array) -> Array:
        steps = codes.astype(np.int64) - x.zero_point
        sloped = steps * (slopes.astype(np.int64) - alpha.zero_point)
        return finish(np.where(steps >= 0, rescale(steps, *above), rescale(sloped, *below)))

    return run


@backend.kernel("HARD_SWISH", dtypes=QUANTIZED)
@or_ties_to_even(plain)
def quantized_hard_swish(node: Node) -> Kernel:
    fine_scale = np.float32(node.inputs[0].scale) / 128
    out_q, out_exponent = _short_multiplier(fine_scale / node.outputs[0].scale)
    gate_q, gate_exponent = _short_multiplier(fine_scale / np.float32(3 / 32768))

    def swish(steps: Array) -> Array:
        # The gate is x / 3 saturated to [-1, 1], then moved to [0, 1]. All is in 16 bits.
        gate = fixed_math.shift_left(steps << 7, min(max(gate_exponent - 1, 0), 31), 16)
        gate = _shifted(fixed_math.multiply(gate, gate_q, 16), min(gate_exponent, 1))
        product = ((gate + 32768) >> 1) * fixed_math.multiply(steps << 7, out_q, 16)
        return _shifted(np.sign(product) * (np.abs(product) >> 15), min(out_exponent, 31))

    return stepwise(node, swish)


@backend.kernel("LOGISTIC", "TANH", dtypes=["qint16"])
def sigmoid_16_bit(node: Node) -> Kernel:
    """Both ops read a table of the logistic function, since tanh(x) = 2 logistic(2x) - 1."""
    is_tanh = node.op == "TANH"
    multiplier, shift = _table_multiplier(node.inputs[0].scale, (-12, -11) if is_tanh else (-12,))
    bits, table = 8 if is_tanh else 9, _logistic_table()

    def sigmoid(steps: Array) -> Array:
        position = (steps * multiplier + (1 << shift >> 1)) >> shift
        segment, offset = np.divmod(np.abs(position), 1 << bits)
        start, end = table.take(segment, mode="clip"), table.take(segment + 1, mode="clip")
        upper = (start << bits) + offset * (end - start)
        if is_tanh:
            upper = np.where(segment < 255, upper, 0xFFFF << 8) - (1 << 23)
            return (np.where(position >= 0, upper, -upper - 1) + 128) >> 8
        upper = np.where(segment < 255, upper, 0x7FFF << 10)
        return (np.where(position >= 0, upper, (1 << 25) - upper - 1) + 512) >> 10

    return stepwise(node, sigmoid)


@cache
def _logistic_table() -> Array:
    """65536 * logistic(i / 24), plus half the interpolation error at the middle of segment i."""
    start, middle, end = (65536 / (1 + np.exp(-(np.arange(256) + d) / 24)) for d in (0, 0.5, 1))
    table = np.rint(start + (middle - (start + end) / 2) / 2).astype(np.int64)
    return np.append(table[:-1], 65535)


def _table_multiplier(scale: float, plain_powers: tuple[int, ...]) -> tuple[int, int]:
    """A 15-bit multiplier and a right shift that convert codes to units of 1 / (3 * 4096)."""
    power = power_of_two(scale)
    if power in plain_powers:
        return 3 << power + 12, 0
    multiplier, shift = min(scale * 3 * 4096, 2.0**31), 0
    while multiplier <= 32767 / 2 and shift <= 30:
        multiplier, shift = 2 * multiplier, shift + 1
    return int(multiplier), shift


def _short_multiplier(real: np.float32) -> tuple[int, int]:
    q, exponent = quantize_multiplier(real)
    return min((int(q) + 2**15) >> 16, 32767), int(exponent)


def _shifted(x: Array, exponent: int) -> Array:
    """x * 2^exponent, rounded and saturated to 16 bits."""
    if exponent > 0:
        return fixed_math.shift_left(x, exponent, 16)
    return rounding_shift_right(x, -exponent)
