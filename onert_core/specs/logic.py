"""Comparisons, and logical and bitwise ops."""

from typing import Any

import numpy as np

from onert_core.accuracy import Exact, Probe
from onert_core.draw import Draw
from onert_core.dtypes import storage
from onert_core.spec.op import Example
from onert_core.spec.signature import FLOATS, INTEGERS, QUANTIZED, each
from onert_core.specs import builtin
from onert_core.specs.pointwise import Binary, SameShape, Unary

_ORDERED = f"{FLOATS} bf16 i32 i64 i16 {QUANTIZED} bool"
_UP_TO_32_BITS = "i32 i16 i8 u8 u16 u32"


def _too_close_to_tell(probe: Probe) -> Any:
    """LiteRT rounds quantized operands to 1/256 before it compares them."""
    a, b = probe.node.inputs
    if a.kind[0] != "q":
        return None
    distance = np.abs(np.subtract(*probe.real_inputs))
    if a.scale == b.scale:  # The codes keep their order, so only the rounding can be in doubt.
        return (distance <= 1.5 / 256) & (probe.reference[0] != probe.real()[0])
    return distance <= 1.5 / 256


def _count_is_out_of_range(probe: Probe) -> Any:
    x, count = probe.inputs
    return (count < 0) | (count >= 8 * x.itemsize)


class _ComparisonOp(Binary):
    signatures = each("T T -> bool", _ORDERED)
    accuracy = Exact(unspecified=_too_close_to_tell)

    @classmethod
    def example(cls, draw: Draw, a: str, b: str) -> Example:
        shapes, quantizations = draw.broadcast_shapes(2), [draw.quantization(a)] * 2
        if draw.boolean():
            quantizations[1] = draw.quantization(b)
        first, second = (
            draw.tensor(a, shape, quantization=quantization)
            for shape, quantization in zip(shapes, quantizations, strict=True)
        )
        assert first.data is not None and second.data is not None
        if first.shape == second.shape and draw.boolean():  # force some equal values
            ties = np.where(draw.rng().random(first.shape) < 0.5, first.data, second.data)
            second = draw.given(b, ties, quantization=second.quantization)
        return cls(), [first, second]


@builtin("EQUAL")
class Equal(_ComparisonOp):
    """a == b, broadcast. Quantized operands are rounded to 1/256 first."""

    signatures = each("T T -> bool", f"{_ORDERED} string")


@builtin("NOT_EQUAL")
class NotEqual(_ComparisonOp):
    """a != b, broadcast. Quantized operands are rounded to 1/256 first."""

    signatures = Equal.signatures


@builtin("LESS")
class Less(_ComparisonOp):
    """a < b, broadcast. 8-bit quantized operands are rounded to 1/256 first."""


@builtin("LESS_EQUAL")
class LessEqual(_ComparisonOp):
    """a <= b, broadcast. 8-bit quantized operands are rounded to 1/256 first."""


@builtin("GREATER")
class Greater(_ComparisonOp):
    """a > b, broadcast. 8-bit quantized operands are rounded to 1/256 first."""


@builtin("GREATER_EQUAL")
class GreaterEqual(_ComparisonOp):
    """a >= b, broadcast. 8-bit quantized operands are rounded to 1/256 first."""


@builtin("LOGICAL_AND")
class LogicalAnd(Binary):
    """a AND b, broadcast."""

    signatures = ("bool bool -> bool",)


@builtin("LOGICAL_OR")
class LogicalOr(Binary):
    """a OR b, broadcast."""

    signatures = ("bool bool -> bool",)


@builtin("LOGICAL_NOT")
class LogicalNot(Unary):
    """NOT x."""

    signatures = ("bool -> bool",)


@builtin("BITWISE_XOR")
class BitwiseXor(Binary):
    """a ^ b, bit by bit, broadcast."""

    signatures = each("T T -> T", _UP_TO_32_BITS)


@builtin("RIGHT_SHIFT")
class RightShift(Binary):
    """a >> b, broadcast, keeping the sign. The count is clamped to the type's width."""

    signatures = each("T T -> T", _UP_TO_32_BITS)

    @classmethod
    def example(cls, draw: Draw, a: str, b: str) -> Example:
        first, second = draw.broadcast_shapes(2)
        counts = None if draw.rarely() else (-1, 8 * storage(a)[0].itemsize)
        return cls(), [draw.tensor(a, first), draw.tensor(b, second, within=counts)]


@builtin("STABLEHLO_AND")
class StablehloAnd(SameShape):
    """a & b, bit by bit, for operands of one shape."""

    signatures = each("T T -> T", f"{INTEGERS} bool")


@builtin("STABLEHLO_SHIFT_LEFT")
class StablehloShiftLeft(SameShape):
    """a << b, for operands of one shape. We give 0 for a count outside the type's width."""

    signatures = each("T T -> T", "i32 i16 i8")
    accuracy = Exact(unspecified=_count_is_out_of_range)

    @classmethod
    def example(cls, draw: Draw, a: str, b: str) -> Example:
        shape, width = draw.shape(), 8 * storage(a)[0].itemsize
        return cls(), [draw.tensor(a, shape), draw.tensor(b, shape, within=(0, width - 1))]
