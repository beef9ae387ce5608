"""Base classes, checks and error bounds for elementwise ops."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from onert_core.accuracy import Allowed, Contract, Probe, Rounded, around, second_rounding
from onert_core.draw import Draw
from onert_core.dtypes import QUANTIZED_KINDS, Shape, code_range
from onert_core.ir.graph import Node, Value
from onert_core.spec.op import Example, Op, broadcast, require


class PerTensor(Op):
    """An op whose quantized operands and results each have one scale."""

    def validate(self, node: Node) -> None:
        for value in (*node.inputs, *node.outputs):
            if value.kind in QUANTIZED_KINDS:
                require(
                    np.ndim(value.scale) == 0,
                    f"{value!r} has {np.size(value.scale)} scales, but {self.name} takes only one",
                )


class Unary(PerTensor):
    core_axes = 0

    def infer(self, x: Value) -> list[Shape]:
        return [x.shape]

    @classmethod
    def example(cls, draw: Draw, x: str) -> Example:
        return cls(), [draw.tensor(x, draw.shape())]


class Binary(PerTensor):
    core_axes = 0
    may_repeat_operand = True

    def infer(self, a: Value, b: Value) -> list[Shape]:
        return [broadcast(a, b)]

    def case_facts(self, node: Node) -> dict[str, Any]:
        (a, b), shape = node.inputs, node.outputs[0].shape
        *outer, last = shape or (1,)
        forms = _broadcast_form(a.shape, shape), _broadcast_form(b.shape, shape)
        return {
            "last_axis": last,
            "other_axes": math.prod(outer),
            "broadcast": "none" if a.shape == b.shape else " with ".join(forms),
        }

    @classmethod
    def example(cls, draw: Draw, a: str, b: str) -> Example:
        return cls(), [draw.tensor(a, shape) for shape in draw.broadcast_shapes(2)]


class SameShape(PerTensor):
    """StableHLO's binary ops, which do not broadcast."""

    may_repeat_operand = True

    def infer(self, a: Value, b: Value) -> list[Shape]:
        require(a.shape == b.shape, f"a is {a!r} but b is {b!r}; {self.name} does not broadcast")
        return [a.shape]

    @classmethod
    def example(cls, draw: Draw, a: str, b: str) -> Example:
        shape = draw.shape()
        return cls(), [draw.tensor(a, shape), draw.tensor(b, shape)]


class Tabulated(Unary):
    """A function that quantized kernels read from a lookup table."""

    def validate(self, node: Node) -> None:
        super().validate(node)
        for value in (*node.inputs, *node.outputs):
            require_symmetric(value)

    def contract(self, node: Node) -> Contract:
        return Approximated() if node.dtype == "qint16" else self.accuracy


@dataclass(frozen=True)
class Approximated(Contract):
    """For a quantized op whose reference algorithm is itself far from the real value.

    A result may lie between the real value and the reference's result, or `steps` beyond either.
    """

    steps: float = 1

    def allowed(self, probe: Probe) -> Sequence[Allowed]:
        (out,), (reference,) = probe.node.outputs, probe.reference
        nearest = around(probe.node, out, probe.real()[0], 0)
        assert nearest.low is not None and nearest.high is not None
        least, greatest = code_range(out.kind)
        low = np.maximum(np.fmin(nearest.low, reference) - self.steps, least)
        high = np.minimum(np.fmax(nearest.high, reference) + self.steps, greatest)
        return [Allowed(np.asarray(low), np.asarray(high), nearest.unspecified)]


@dataclass(frozen=True)
class Curve(Rounded):
    """`Rounded`, plus the error of computing a quantized kernel's lookup table in float32."""

    def _error(self, probe: Probe, value: Value, real: Any) -> Any:
        error = super()._error(probe, value, real)
        if not value.quantization:
            return error
        (nudged,) = probe.real([probe.real_inputs[0] * (1 + 2.0**-23)])
        in_float32 = super()._error(probe, Value.of("float32", value.shape), real)
        return error + in_float32 + np.nan_to_num(np.abs(nudged - real))


def _broadcast_form(shape: Shape, full: Shape) -> str:
    size = math.prod(shape)
    if size in (math.prod(full), 1):
        return "whole" if size == math.prod(full) else "scalar"
    return "channels" if shape[-1] == size else "pixels" if shape[-1] == 1 else "part"


def require_symmetric(value: Value) -> None:
    require(
        value.kind != "qint16" or value.zero_point == 0,
        f"{value!r} has the zero point {value.zero_point}, but it must be 0",
    )


def require_result_scale(node: Node, tolerance: float) -> None:
    """Check that a quantized result has the parameters that its op prescribes."""
    (out,) = node.outputs
    if wanted := node.options.result_quantization(node.inputs, out.kind):
        require(
            math.isclose(out.scale, wanted.scale, rel_tol=tolerance)
            and out.zero_point == wanted.zero_point,
            f"its result has the scale {out.scale} and the zero point {out.zero_point}, "
            f"but must have {wanted.scale} and {wanted.zero_point}",
        )


def scale_ratio(probe: Probe) -> float:
    """The first input's scale divided by the result's scale."""
    return probe.node.inputs[0].scale / probe.node.outputs[0].scale


def rescaling(probe: Probe) -> Any:
    """The error, in output steps, of rescaling the first input to the result's scale."""
    return second_rounding(scale_ratio(probe))


def short_multiplier(probe: Probe) -> Any:
    """The error, in output steps, of a multiplier with 8 fractional bits, such as XNNPACK's."""
    x = probe.node.inputs[0]
    return np.abs(probe.real_inputs[0]) / x.scale * 2.0**-9 if x.dtype.itemsize == 1 else 0


def power_of_two_error(value: Value) -> float:
    """The relative error of rounding a scale to a nearby power of two, as LiteRT does."""
    miss = abs(math.remainder(math.log2(value.scale), 1))
    return miss if miss < 1e-3 else 0


def any_input_is_nan(probe: Probe) -> Any:
    found = np.False_
    for operand in probe.inputs:
        found = found | (operand != operand)
    return found


def input_magnitude(probe: Probe) -> Any:
    return np.abs(probe.real_inputs[0])
