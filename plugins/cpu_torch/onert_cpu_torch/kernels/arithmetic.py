"""Arithmetic on two broadcast operands."""

import math
from collections.abc import Callable
from functools import reduce

import torch
from torch import Tensor

from onert_core import InputError, Node
from onert_cpu_torch import fixed_math
from onert_cpu_torch.activation import finisher
from onert_cpu_torch.bridge import TorchKernel, kernel
from onert_cpu_torch.fixed_point import (
    INT32_MAX,
    QUANTIZED,
    quantize_multiplier,
    rescale,
    rounding_shift_right,
)
from onert_cpu_torch.ties_to_even import or_ties_to_even
from onert_cpu_torch.unsigned import on_bits

_OPERATORS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "ADD": torch.add,
    "SUB": torch.sub,
    "MUL": on_bits(torch.mul),
    "DIV": torch.div,
    "POW": torch.pow,
    "ATAN2": torch.atan2,
    "FLOOR_DIV": lambda a, b: a.double().div(b).floor(),
    "FLOOR_MOD": lambda a, b: a.double().remainder(b),  # in float32, a / b may overflow
    "SQUARED_DIFFERENCE": lambda a, b: a.sub(b).square(),
    "STABLEHLO_ADD": on_bits(torch.add),
    "STABLEHLO_MULTIPLY": on_bits(torch.mul),
}
_INTEGER_DIVISIONS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "DIV": lambda a, b: a.div(b, rounding_mode="trunc").clamp(max=INT32_MAX),
    "FLOOR_DIV": torch.floor_divide,
    "FLOOR_MOD": torch.remainder,
}


@kernel(*_OPERATORS)
def elementwise(node: Node) -> TorchKernel:
    finish, operator = finisher(node), _OPERATORS[node.op]
    if node.dtype == "uint32":  # torch cannot clamp it
        return lambda a, b: finish(operator(a, b).long())
    return lambda a, b: finish(operator(a, b))


@kernel("ADD_N")
def add_n(node: Node) -> TorchKernel:
    return lambda *terms: reduce(torch.add, terms, torch.zeros_like(terms[0]))


@kernel(*_INTEGER_DIVISIONS, dtypes=["int8", "int16", "int32", "int64"])
def integer_division(node: Node) -> TorchKernel:
    divide, finish = _INTEGER_DIVISIONS[node.op], finisher(node)

    def run(a: Tensor, b: Tensor) -> Tensor:
        _refuse_zero(node, b)
        sign = torch.where(b == -1, -1, 1)  # x86 traps on INT_MIN / -1
        return finish(divide(a.long() * sign, b.long() * sign))

    return run


@kernel("POW", dtypes=["int32"])
def integer_power(node: Node) -> TorchKernel:
    def run(a: Tensor, b: Tensor) -> Tensor:
        if b.lt(0).any():
            raise InputError(f"{node}: an integer's exponent may not be negative.")
        return a.pow(b)

    return run


@kernel("ADD", "SUB", dtypes=QUANTIZED)
@or_ties_to_even(elementwise)
def quantized_sum(node: Node) -> TorchKernel:
    operator, is_16_bit = _OPERATORS[node.op], node.dtype == "qint16"
    if is_16_bit and node.options.pot_scale_int16 and (gaps := _exponent_gaps(node)):
        return _on_steps(node, lambda *steps: operator(*map(rounding_shift_right, steps, gaps)))
    return _on_a_common_scale(node, operator, 15 if is_16_bit else 20, degree=1)


@kernel("SQUARED_DIFFERENCE", dtypes=QUANTIZED)
def quantized_squared_difference(node: Node) -> TorchKernel:
    return _on_a_common_scale(node, _OPERATORS[node.op], 7, degree=2)


@kernel("MUL", dtypes=QUANTIZED)
@or_ties_to_even(elementwise)
def quantized_product(node: Node) -> TorchKernel:
    (first, second), (out,) = node.inputs, node.outputs
    if out.kind != first.kind:  # from Q0 in 16 bits to Q0 in 8
        return _on_steps(node, lambda a, b: rounding_shift_right(fixed_math.multiply(a, b, 16), 8))
    q, e = quantize_multiplier(first.scale * second.scale / out.scale)
    return _on_steps(node, lambda a, b: rescale(a * b, q, e))


@kernel("DIV", dtypes=QUANTIZED)
def quantized_quotient(node: Node) -> TorchKernel:
    (first, second), (out,) = node.inputs, node.outputs
    q, e = quantize_multiplier(first.scale / (second.scale * out.scale))

    def divide(a: Tensor, b: Tensor) -> Tensor:
        _refuse_zero(node, b)
        a, (inverse, n) = a * b.sign(), fixed_math.reciprocal(b.abs())
        spare = 31 - fixed_math.bit_length(a.maximum(~a))
        return rescale(rescale(a, inverse, spare), q, (e - n - spare).clamp(min=-62))

    return _on_steps(node, divide)


def _on_steps(node: Node, function: TorchKernel) -> TorchKernel:
    finish, (first, second) = finisher(node), (value.zero_point for value in node.inputs)
    return lambda a, b: finish(function(a.long() - first, b.long() - second))


def _on_a_common_scale(node: Node, operator: TorchKernel, bits: int, degree: int) -> TorchKernel:
    scales = [value.scale for value in node.inputs]
    common = max(scales) * 2 ** (1 - bits)
    to_a, to_b = (quantize_multiplier(scale / common / 2**bits) for scale in scales)
    to_result = quantize_multiplier(common**degree / node.outputs[0].scale)

    def combine(a: Tensor, b: Tensor) -> Tensor:
        return rescale(operator(rescale(a << bits, *to_a), rescale(b << bits, *to_b)), *to_result)

    return _on_steps(node, combine)


def _exponent_gaps(node: Node) -> list[int]:
    """Each operand's shift, if all scales are powers of two and the largest is the result's."""
    values = [*node.inputs, *node.outputs]
    logs = [math.log2(value.scale) for value in values]
    if any(v.zero_point for v in values) or max(abs(n - round(n)) for n in logs) >= 1e-3:
        return []
    gaps = [min(round(logs[2]) - round(n), 31) for n in logs[:2]]
    return gaps if min(gaps) == 0 else []


def _refuse_zero(node: Node, divisor: Tensor) -> None:
    if divisor.eq(0).any():
        raise InputError(f"{node}: an integer may not be divided by 0.")
