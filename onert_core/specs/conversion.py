"""Ops that change how numbers are stored."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from onert_core.accuracy import Allowed, Contract, Exact, Probe, around
from onert_core.draw import Draw
from onert_core.dtypes import Shape, code_range, is_float, plain_kind
from onert_core.ir.graph import Node, Value
from onert_core.ir.quantization import Quantization
from onert_core.spec.op import Example, TensorType, require
from onert_core.specs import builtin
from onert_core.specs.pointwise import Unary, rescaling, short_multiplier

_CASTABLE = "f32|i32|i64|i16|i8|u8|u16|u32|bool|f16|bf16|f64|c64"


class _SameNumber(Contract):
    """QUANTIZE and DEQUANTIZE must give the representable value nearest to the real input."""

    def allowed(self, probe: Probe) -> Sequence[Allowed]:
        (x,), (out,), (stored,) = probe.node.inputs, probe.node.outputs, probe.inputs
        if x.kind == "float16" or out.kind == "int32":
            return [Allowed()]
        if x.kind == "float32":
            real = stored.astype(np.float64)
            return [around(probe.node, out, real, np.abs(real) * 2.0**-22)]
        real = x.quantization.real(stored)
        if out.kind == "float32":  # scale * code and scale * zero_point may be rounded separately
            offset = x.quantization.real(np.zeros_like(stored))
            return [around(probe.node, out, real, (np.abs(real) + np.abs(offset)) * 2.0**-23)]
        steps = rescaling(probe) + (short_multiplier(probe) if x.kind == out.kind else 0)
        return [around(probe.node, out, real, steps * out.scale + np.abs(real) * 2.0**-22)]


class _NearestLevel(Contract):
    """FAKE_QUANT must give the nearest level. At a tie, both levels are allowed."""

    def allowed(self, probe: Probe) -> Sequence[Allowed]:
        (x,), options = probe.real_inputs, probe.node.options
        error = (options.max - options.min) * 2.0**-21
        low, high = probe.real([x - error])[0] - error, probe.real([x + error])[0] + error
        return [Allowed(np.asarray(low, np.float32), np.asarray(high, np.float32), np.isnan(x))]


def _does_not_fit(probe: Probe) -> Any:
    (x,), (out,) = probe.inputs, probe.node.outputs
    if out.dtype.kind not in "iu" or not (is_float(x.dtype) or x.dtype.kind == "c"):
        return None
    low, high = code_range(out.kind)
    whole = np.trunc(x.real.astype(np.float64))
    return ~((whole >= float(low)) & (whole < float(high + 1)))


def _per_channel(draw: Draw, kind: str, shape: Shape) -> Quantization | None:
    if not shape or 0 in shape or not draw.rarely(3):
        return None
    axis = draw.integer(0, len(shape) - 1)
    scales = draw.scale() * draw.rng().uniform(0.25, 1, shape[axis])
    low, high = (0, 0) if draw.boolean() else code_range(kind)
    return Quantization.of(scales, draw.rng().integers(low, high + 1, shape[axis]), axis)


@builtin("QUANTIZE")
class Quantize(Unary):
    """Quantize floats, or requantize codes, to the nearest code. Ties round away from zero."""

    signatures = (
        "f32 -> qi8|qu8|qi16|qi4|qu4",
        "qi8 -> qi8|qu8|qi16",
        "qu8 -> qu8|qi8|qi16",
        "qi16 -> qi16|qi8|i32",
        "i32 -> qi8|qi16",
    )
    accuracy = _SameNumber()

    def validate(self, node: Node) -> None:
        if node.dtype == "float32":
            return
        for value in (*node.inputs, *node.outputs):
            scale = value.scale
            require(isinstance(scale, float) and scale > 0, f"{value!r} needs one positive scale")

    @classmethod
    def example(cls, draw: Draw, x: str) -> Example:
        shape = draw.shape()
        if x != "int32":
            return cls(), [draw.tensor(x, shape)]
        quantization = Quantization.of(draw.scale())
        return cls(), [draw.tensor(x, shape, quantization=quantization, within=(-(2**20), 2**20))]

    def complete_example(self, draw: Draw, node: Node) -> Node:
        (x,), (out,) = node.inputs, node.outputs
        quantization = None
        if out.kind == "int32":
            quantization = Quantization.of(x.scale * draw.choice((1, 2, 0.3, 2**-10)))
        elif x.kind == "float32" and out.dtype.itemsize == 1 and not out.bits:
            quantization = _per_channel(draw, out.kind, out.shape)
        return replace(node, outputs=(replace(out, quantization=quantization or out.quantization),))


@builtin("DEQUANTIZE")
class Dequantize(Unary):
    """scale * (code - zero_point), per tensor, channel or block; or float16 to float32."""

    signatures = ("qi8|qu8|qi16|qi4|qu4|qi2|f16 -> f32",)
    accuracy = _SameNumber()

    def validate(self, node: Node) -> None:
        """Accept scales per tensor, per channel or per block."""

    @classmethod
    def example(cls, draw: Draw, x: str) -> Example:
        shape = draw.shape()
        quantization = None if x in ("float16", "qint16") else _per_channel(draw, x, shape)
        return cls(), [draw.tensor(x, shape, quantization=quantization)]


@builtin("FAKE_QUANT")
class FakeQuant(Unary):
    """Round to 2^num_bits evenly spaced levels from `min` to `max`, shifted to include 0."""

    min: float = -6.0
    max: float = 6.0
    num_bits: int = 8
    narrow_range: bool = False

    signatures = ("f32 -> f32",)
    accuracy = _NearestLevel()

    def infer(self, x: Value) -> list[Shape]:
        require(2 <= self.num_bits <= 16, f"num_bits is {self.num_bits}, outside 2 to 16")
        require(0 < self.max - self.min < np.inf, f"{self.min} to {self.max} is not a finite range")
        return [x.shape]

    @classmethod
    def example(cls, draw: Draw, x: str) -> Example:
        low, high = draw.choice(((-6, 6), (0, 6), (-0.9, 3.3), (-5, 0), (-4, 3.96875)))
        options = cls(min=low, max=high, num_bits=draw.choice((8, 4, 16, 2)))
        return options, [draw.tensor(x, draw.shape())]


@builtin("CAST")
class Cast(Unary):
    """x in another type. Integers wrap, and floats round towards zero and saturate."""

    in_data_type: TensorType = "FLOAT32"
    out_data_type: TensorType = "FLOAT32"

    signatures = (f"{_CASTABLE} -> {_CASTABLE}", "i4|u4|i2 -> f32", "f32 -> i4|u4|i2")
    accuracy = Exact(unspecified=_does_not_fit)
    result_type_option: ClassVar[str] = "out_data_type"
    on_codes = True

    def validate(self, node: Node) -> None:
        """Accept any quantization, since CAST ignores scales."""

    @classmethod
    def example(cls, draw: Draw, x: str) -> Example:
        return cls(in_data_type=plain_kind(x)), [draw.tensor(x, draw.shape())]
