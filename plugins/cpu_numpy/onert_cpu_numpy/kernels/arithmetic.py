"""Arithmetic on two broadcast operands."""

import math
from collections.abc import Callable
from functools import reduce

import numpy as np

from onert_core import Array, InputError, Kernel, Node, Value
from onert_cpu_numpy import fixed_math
from onert_cpu_numpy.activation import finisher
from onert_cpu_numpy.backend import backend
from onert_cpu_numpy.fixed_point import (
    INT32_MAX,
    QUANTIZED,
    doubling_high_multiply,
    power_of_two,
    quantize_multiplier,
    rescale,
    rounding_shift_right,
)
from onert_cpu_numpy.real_math import rounded_once
from onert_cpu_numpy.tables import Function, on_steps
from onert_cpu_numpy.ties_to_even import or_ties_to_even

_OPERATORS: dict[str, Callable[[Array, Array], Array]] = {
    "ADD": np.add,
    "SUB": np.subtract,
    "MUL": np.multiply,
    "STABLEHLO_ADD": np.add,
    "STABLEHLO_MULTIPLY": np.multiply,
    "SQUARED_DIFFERENCE": lambda a, b: np.square(a - b),
    "ATAN2": rounded_once(np.arctan2),
}


@backend.kernel(*_OPERATORS)
def plain(node: Node) -> Kernel:
    operator, finish = _OPERATORS[node.op], finisher(node)
    return lambda a, b: finish(operator(a, b))


@backend.kernel("ADD_N")
def add_n(node: Node) -> Kernel:
    return lambda first, *rest: reduce(np.add, rest, first.copy())


@backend.kernel("ADD", "SUB", dtypes=QUANTIZED)
@or_ties_to_even(plain)
def quantized_add(node: Node) -> Kernel:
    operator, finish, (out,) = _OPERATORS[node.op], finisher(node), node.outputs
    if shifts := _plain_shifts(node):
        return lambda a, b: finish(operator(*map(rounding_shift_right, _wide(a, b), shifts)))
    unit, align_a, align_b = _aligned(node, 15 if out.dtype == np.int16 else 20)
    multiplier = quantize_multiplier(unit / out.scale)
    return lambda a, b: finish(rescale(operator(align_a(a), align_b(b)), *multiplier))


@backend.kernel("SQUARED_DIFFERENCE", dtypes=QUANTIZED)
def quantized_squared_difference(node: Node) -> Kernel:
    unit, align_a, align_b = _aligned(node, 7)
    multiplier, finish = quantize_multiplier(unit**2 / node.outputs[0].scale), finisher(node)
    return lambda a, b: finish(rescale(np.square(align_a(a) - align_b(b)), *multiplier))


@backend.kernel("MUL", dtypes=QUANTIZED)
@or_ties_to_even(plain)
def quantized_mul(node: Node) -> Kernel:
    (x, y), (out,), finish = node.inputs, node.outputs, finisher(node)
    if out.dtype != x.dtype:  # 16-bit Q0 inputs give an 8-bit Q0 result
        return lambda a, b: finish(rounding_shift_right(fixed_math.multiply(a, b, 16), 8))
    multiplier = quantize_multiplier(x.scale * y.scale / out.scale)
    return lambda a, b: finish(rescale(_steps(a, x) * _steps(b, y), *multiplier))


@backend.kernel("DIV")
def div(node: Node) -> Kernel:
    finish = finisher(node)
    if node.outputs[0].dtype.kind == "f":
        return lambda a, b: finish(a / b)

    def run(a: Array, b: Array) -> Array:
        quotient = (a.astype(np.int64) - np.fmod(a, _divisor(node, b))) // b  # towards zero
        return finish(np.minimum(quotient, INT32_MAX))

    return run


@backend.kernel("DIV", dtypes=QUANTIZED)
def quantized_div(node: Node) -> Kernel:
    (x, y), (out,), finish = node.inputs, node.outputs, finisher(node)
    q, exponent = quantize_multiplier(x.scale / (y.scale * out.scale))

    def run(a: Array, b: Array) -> Array:
        divisor = _divisor(node, _steps(b, y))
        dividend = _steps(a, x) * np.sign(divisor)
        inverse, inverse_bits = fixed_math.reciprocal(np.abs(divisor))
        headroom = 31 - fixed_math.bit_length(np.where(dividend < 0, ~dividend, dividend))
        quotient = doubling_high_multiply(dividend << headroom, inverse)
        return finish(rescale(quotient, q, np.maximum(exponent - inverse_bits - headroom, -62)))

    return run


@backend.kernel("FLOOR_DIV")
def floor_div(node: Node) -> Kernel:
    if node.outputs[0].dtype.kind == "f":
        return rounded_once(lambda a, b: np.floor(a / b))
    return lambda a, b: a // _divisor(node, b)


@backend.kernel("FLOOR_MOD")
def floor_mod(node: Node) -> Kernel:
    if node.outputs[0].dtype.kind == "f":
        return np.mod
    return lambda a, b: a % _divisor(node, b)


@backend.kernel("POW")
def power(node: Node) -> Kernel:
    if node.outputs[0].dtype.kind == "f":
        return rounded_once(np.power)

    def run(base: Array, exponent: Array) -> Array:
        if (exponent < 0).any():
            raise InputError(f"{node}: an integer's exponent is negative; cast to a float.")
        return base**exponent

    return run


def _aligned(node: Node, extra_bits: int) -> tuple[float, Function, Function]:
    """A common, smaller scale for both operands, and a function that rescales each to it."""
    twice_largest = 2 * max(value.scale for value in node.inputs)

    def aligner(value: Value) -> Function:
        multiplier = quantize_multiplier(value.scale / twice_largest)
        return on_steps(value, lambda steps: rescale(steps << extra_bits, *multiplier))

    return twice_largest / 2**extra_bits, aligner(node.inputs[0]), aligner(node.inputs[1])


def _plain_shifts(node: Node) -> list[int] | None:
    """The right shifts that align 16-bit operands with the result, if shifts alone can do it."""
    values = (*node.inputs, *node.outputs)
    if node.dtype != "qint16" or not node.options.pot_scale_int16:
        return None
    if any(value.zero_point or power_of_two(value.scale) is None for value in values):
        return None
    *operands, result = (round(math.log2(value.scale)) for value in values)
    return [min(result - power, 31) for power in operands] if max(operands) == result else None


def _wide(*arrays: Array) -> list[Array]:
    return [array.astype(np.int64) for array in arrays]


def _steps(codes: Array, value: Value) -> Array:
    return codes.astype(np.int64) - value.zero_point


def _divisor(node: Node, divisor: Array) -> Array:
    if not divisor.all():
        raise InputError(f"{node}: an integer may not be divided by 0.")
    return divisor
