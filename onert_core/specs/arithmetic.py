"""Arithmetic on two broadcast operands."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from onert_core.accuracy import Accumulated, Probe, Rounded, second_rounding
from onert_core.draw import Draw
from onert_core.dtypes import Shape, code_range, is_float, storage
from onert_core.ir.graph import Node, Value
from onert_core.ir.quantization import Quantization
from onert_core.spec.op import Activation, Example, require
from onert_core.spec.signature import FLOATS, INTEGERS, QUANTIZED, each
from onert_core.specs import builtin
from onert_core.specs.pointwise import (
    Binary,
    PerTensor,
    SameShape,
    power_of_two_error,
    require_result_scale,
)


def _sum_steps(probe: Probe) -> Any:
    (a, b), (out,) = probe.node.inputs, probe.node.outputs
    ratio, (x, y) = max(a.scale, b.scale) / out.scale, map(np.abs, probe.real_inputs)
    if out.kind == "qint16":
        of_a, of_b, of_out = map(power_of_two_error, (a, b, out))
        snapped = x * (of_a + of_out) + y * (of_b + of_out)
        return 3 * ratio * 2.0**-14 + snapped / out.scale
    return ratio * (3 * 2.0**-19 + (x / a.scale + y / b.scale) * 2.0**-20)


def _product_steps(probe: Probe) -> Any:
    (a, b), (out,) = probe.node.inputs, probe.node.outputs
    if out.kind != a.kind:
        return 2.0**-9
    return second_rounding(a.scale * b.scale / out.scale)


def _squared_difference_steps(probe: Probe) -> Any:
    (a, b), (out,) = probe.node.inputs, probe.node.outputs
    unit, distance = max(a.scale, b.scale) / 64, np.abs(np.subtract(*probe.real_inputs))
    misalignment = 0 if a.scale == b.scale else 0.75 * unit
    error = misalignment * (2 * distance + misalignment)
    return error / out.scale + second_rounding(unit**2 / out.scale)


def _near_a_whole_quotient(probe: Probe) -> Any:
    """Where rounding the quotient of two floats changes its floor."""
    if not is_float(probe.inputs[0].dtype):
        return None
    quotient = np.divide(*probe.real_inputs)
    rounded = probe.working(probe.inputs[0].dtype).nearest(quotient)
    return (np.floor(rounded) != np.floor(quotient)) & (np.abs(quotient) < 2**24)


def _divisor(draw: Draw, kind: str, shape: Shape) -> Value:
    """Draw a divisor. Integers avoid 0, and also -1, since the minimum integer / -1 overflows."""
    value = draw.tensor(kind, shape)
    if is_float(value.dtype):
        return value
    assert value.data is not None
    zero = value.zero_point or 0
    other = zero + (2 if zero + 2 <= code_range(kind)[1] else -2)
    data = np.where((value.data == zero) | (value.data == -1), other, value.data)
    return draw.given(kind, data, quantization=value.quantization)


class _Fused(Binary):
    fused_activation_function: Activation = "NONE"

    default_cases = 400

    @classmethod
    def example(cls, draw: Draw, a: str, b: str) -> Example:
        options, operands = super().example(draw, a, b)
        activation = "NONE" if a in ("complex64", "uint32") else draw.activation()
        return options.replace(fused_activation_function=activation), operands


class _Sum(_Fused):
    pot_scale_int16: bool = True

    signatures = each("T T -> T", f"{FLOATS} i32 i64 {QUANTIZED}")
    accuracy = Rounded(0.5, steps=_sum_steps)

    @classmethod
    def example(cls, draw: Draw, a: str, b: str) -> Example:
        options, operands = super().example(draw, a, b)
        return options.replace(pot_scale_int16=a != "qint16" or draw.rarely(3)), operands


@builtin("ADD")
class Add(_Sum):
    """a + b, broadcast. Integers wrap; quantized operands are brought to one scale first."""

    aliases = ("AddV2",)
    signatures = (*_Sum.signatures, "i16 i16 -> i16")


@builtin("SUB")
class Sub(_Sum):
    """a - b, broadcast. Integers wrap; quantized operands are brought to one scale first."""


@builtin("MUL")
class Mul(_Fused):
    """a * b, broadcast. Integers wrap."""

    signatures = (
        *each("T T -> T", f"{FLOATS} i32 i64 i16 u32 c64 {QUANTIZED}"),
        "qi16 qi16 -> qi8|qu8",
    )
    accuracy = Rounded(0.5, steps=_product_steps)

    def contract(self, node: Node) -> Rounded:
        if node.dtype == "complex64":
            return Rounded(2, unspecified=lambda probe: ~(np.abs(probe.real()[0]) < 2.0**127))
        return self.accuracy

    def validate(self, node: Node) -> None:
        super().validate(node)
        (a, b), (out,) = node.inputs, node.outputs
        require(
            out.kind != "complex64" or self.fused_activation_function == "NONE",
            f"complex numbers have no order, so {self.fused_activation_function} cannot apply",
        )
        if out.kind != a.kind:
            require(a.zero_point == b.zero_point == 0, "both int16 inputs must have zero point 0")
            require_result_scale(node, 1e-2)

    def result_quantization(self, inputs: Sequence[Any], kind: str) -> Quantization | None:
        a, b = inputs
        if kind == a.kind:
            return None
        return Quantization.of(a.scale * b.scale * 2**23, 128 if kind == "quint8" else 0)


@builtin("DIV")
class Div(_Fused):
    """a / b, broadcast. Integers round towards zero, saturate, and may not be divided by 0."""

    signatures = each("T T -> T", f"{FLOATS} i32 {QUANTIZED}")
    accuracy = Rounded(2)

    @classmethod
    def example(cls, draw: Draw, a: str, b: str) -> Example:
        first, second = draw.broadcast_shapes(2)
        operands = [draw.tensor(a, first), _divisor(draw, b, second)]
        return cls(fused_activation_function=draw.activation()), operands

    def complete_example(self, draw: Draw, node: Node) -> Node:
        """Often give the result so small a scale that the least quotients show."""
        (a, b), (out,) = node.inputs, node.outputs
        if not out.quantization or draw.boolean():
            return node
        steps = 256**out.dtype.itemsize * draw.choice((0.5, 0.3, 0.7))
        quantization = Quantization.of(a.scale / b.scale / steps, draw.zero_point(out.kind))
        return replace(node, outputs=(replace(out, quantization=quantization),))


class _Flooring(Binary):
    signatures = each("T T -> T", "f32 i32 i64 i16 i8")

    @classmethod
    def example(cls, draw: Draw, a: str, b: str) -> Example:
        first, second = draw.broadcast_shapes(2)
        return cls(), [draw.tensor(a, first), _divisor(draw, b, second)]


@builtin("FLOOR_DIV")
class FloorDiv(_Flooring):
    """floor(a / b), broadcast. Integers may not be divided by 0."""

    accuracy = Rounded(0, unspecified=_near_a_whole_quotient)


@builtin("FLOOR_MOD")
class FloorMod(_Flooring):
    """a - b * floor(a / b), broadcast: a remainder with the sign of b."""

    accuracy = Rounded(0.5)


@builtin("SQUARED_DIFFERENCE")
class SquaredDifference(Binary):
    """(a - b)^2, broadcast. Integers wrap; quantized operands are brought to one scale first."""

    aliases = ("SquaredDifference",)
    signatures = each("T T -> T", f"{FLOATS} i32 i64 qi8 qu8")
    accuracy = Rounded(1.5, steps=_squared_difference_steps)


def _power_magnitude(probe: Probe) -> Any:
    """A rounding error of the base grows with the exponent. An infinite one gives exact powers."""
    exponent = probe.inputs[1]
    return np.abs(probe.real()[0] * np.where(np.isfinite(exponent), exponent, 0)) / 4


@builtin("POW")
class Pow(Binary):
    """a to the power b, broadcast. An integer's exponent may not be negative."""

    signatures = each("T T -> T", "f32 i32")
    accuracy = Rounded(4, magnitude=_power_magnitude)

    @classmethod
    def example(cls, draw: Draw, a: str, b: str) -> Example:
        if is_float(storage(a)[0]):
            return super().example(draw, a, b)
        first, second = draw.broadcast_shapes(2)
        return cls(), [
            draw.tensor(a, first, within=(-10, 10)),
            draw.tensor(b, second, within=(0, 9)),
        ]


@builtin("ATAN2")
class Atan2(SameShape):
    """The angle of the point (b, a), from -pi to pi."""

    signatures = each("T T -> T", f"{FLOATS} bf16")
    accuracy = Rounded(4)


@builtin("ADD_N")
class AddN(PerTensor):
    """The sum of any number of tensors of one shape. Integers wrap."""

    signatures = each("T T* -> T", "f32 i32")
    accuracy = Accumulated(lambda probe: len(probe.inputs))
    may_repeat_operand = True

    def infer(self, first: Value, *others: Value) -> list[Shape]:
        for other in others:
            require(
                other.shape == first.shape, f"it adds {first!r} to {other!r}; shapes must match"
            )
        return [first.shape]

    @classmethod
    def example(cls, draw: Draw, first: str, others: str) -> Example:
        shape = draw.shape()
        return cls(), [draw.tensor(first, shape) for _ in range(draw.integer(2, 6))]


@builtin("STABLEHLO_ADD")
class StablehloAdd(SameShape):
    """a + b, for operands of one shape. Integers wrap, and booleans use OR."""

    signatures = each("T T -> T", f"{FLOATS} {INTEGERS} bool")
    accuracy = Rounded(0.5)


@builtin("STABLEHLO_MULTIPLY")
class StablehloMultiply(SameShape):
    """a * b, for operands of one shape. Integers wrap, and booleans use AND."""

    signatures = StablehloAdd.signatures
    accuracy = Rounded(0.5)
