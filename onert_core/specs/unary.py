"""Elementwise functions of one operand."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from onert_core.accuracy import Exact, Probe, Rounded, second_rounding
from onert_core.draw import Draw
from onert_core.dtypes import code_range
from onert_core.ir.graph import Node, Value
from onert_core.ir.quantization import Quantization
from onert_core.spec.op import Example
from onert_core.spec.signature import FLOATS, each
from onert_core.specs import builtin
from onert_core.specs.pointwise import (
    Curve,
    Tabulated,
    Unary,
    any_input_is_nan,
    input_magnitude,
    rescaling,
)

_CURVE_TYPES = each("T -> T", f"{FLOATS} qi8 qi16")


def _exp_magnitude(probe: Probe) -> Any:
    """Range reduction by a multiple of log(2) may add an error of one ULP to the argument."""
    return probe.real()[0] * (1 + np.minimum(input_magnitude(probe), 1024) / 4)


def _inverse_root_steps(probe: Probe) -> Any:
    """The 8-bit kernel finds the root with 20 fractional bits, then rescales it."""
    ratio = 2.0**-20 / (np.sqrt(probe.node.inputs[0].scale) * probe.node.outputs[0].scale)
    return ratio + second_rounding(ratio)


def _mostly_positive(draw: Draw, kind: str) -> list[Value]:
    """Draw an operand for a root or a logarithm. Only floats, which have NaN, may be negative."""
    shape, quantization = draw.shape(), draw.quantization(kind)
    if quantization:
        codes = (quantization.zero_point, code_range(kind)[1])
        return [draw.tensor(kind, shape, quantization=quantization, within=codes)]
    value = draw.tensor(kind, shape)
    assert value.data is not None
    return [value if draw.rarely() else draw.given(kind, np.abs(value.data))]


@builtin("ABS")
class Abs(Unary):
    """|x|. The type's minimum integer stays as it is."""

    signatures = each("T -> T", f"{FLOATS} i32 i16 qi8 qi16")
    accuracy = Rounded(0, steps=rescaling)


@builtin("NEG")
class Neg(Unary):
    """-x. The type's minimum integer stays as it is."""

    signatures = each("T -> T", f"{FLOATS} bf16 i32 i64 i16 i8 qi8 qi16")
    accuracy = Rounded(0, steps=rescaling)

    def result_quantization(self, inputs: Sequence[Value], kind: str) -> Quantization | None:
        return inputs[0].quantization


@builtin("SIGN")
class Sign(Unary):
    """-1, 0 or 1, as x is negative, zero or positive."""

    signatures = each("T -> T", f"{FLOATS} i32")
    accuracy = Exact(unspecified=any_input_is_nan)


class _ToWhole(Unary):
    signatures = each("T -> T", f"{FLOATS} bf16")


@builtin("CEIL")
class Ceil(_ToWhole):
    """The least whole number not below x."""


@builtin("FLOOR")
class Floor(_ToWhole):
    """The greatest whole number not above x."""


@builtin("ROUND")
class Round(_ToWhole):
    """The nearest whole number. Ties go to the even one."""


@builtin("SQUARE")
class Square(Unary):
    """x * x."""

    signatures = each("T -> T", FLOATS)
    accuracy = Rounded(0.5)


def _sine_contract(phase: float) -> Rounded:
    """The contract for sin(x + `phase`), which allows an error of one ULP in the argument."""
    return Rounded(
        4,
        magnitude=lambda probe: (input_magnitude(probe) + phase) / 4,
        unspecified=lambda probe: input_magnitude(probe) >= 2.0**23,  # floats are a radian apart
    )


@builtin("SIN")
class Sin(Unary):
    """The sine of x radians."""

    signatures = each("T -> T", FLOATS)
    accuracy = _sine_contract(0)


@builtin("COS")
class Cos(Unary):
    """The cosine of x radians."""

    signatures = Sin.signatures
    accuracy = _sine_contract(np.pi / 2)


@builtin("EXP")
class Exp(Tabulated):
    """e to the power x."""

    signatures = _CURVE_TYPES
    accuracy = Curve(4, magnitude=_exp_magnitude)

    @classmethod
    def example(cls, draw: Draw, x: str) -> Example:
        shape, quantization = draw.shape(), draw.quantization(x)
        if quantization and not draw.rarely(4):  # so that not nearly every result saturates
            quantization = Quantization.of(quantization.scale / 32, quantization.zero_point)
        return cls(), [draw.tensor(x, shape, quantization=quantization)]


class _OfPositives(Tabulated):
    signatures = _CURVE_TYPES

    @classmethod
    def example(cls, draw: Draw, x: str) -> Example:
        return cls(), _mostly_positive(draw, x)


@builtin("LOG")
class Log(_OfPositives):
    """The natural logarithm. A quantized x that is not positive gives the least code."""

    accuracy = Curve(4, magnitude=0.5)


@builtin("SQRT")
class Sqrt(_OfPositives):
    """The square root. A quantized x may not be negative, and its root is rounded down."""

    accuracy = Curve(2, steps=0.5)

    def contract(self, node: Node) -> Rounded:
        return self.accuracy  # no table, even with 16 bits


@builtin("RSQRT")
class Rsqrt(_OfPositives):
    """1 / sqrt(x). A quantized x may not be negative, and 0 gives the greatest code."""

    accuracy = Rounded(4, steps=_inverse_root_steps)


@builtin("Erf")
class Erf(Unary):
    """The error function, erf(x)."""

    signatures = ("f32 -> f32",)
    accuracy = Rounded(4)
    oracle = "PyTorch"


class _OfComplex(Unary):
    signatures = ("c64 -> f32", "c128 -> f64")


@builtin("REAL")
class Real(_OfComplex):
    """The real part of x."""


@builtin("IMAG")
class Imag(_OfComplex):
    """The imaginary part of x."""


@builtin("COMPLEX_ABS")
class ComplexAbs(_OfComplex):
    """The magnitude of x."""

    accuracy = Rounded(2)
