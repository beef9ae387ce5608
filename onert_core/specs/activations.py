"""Activation functions as ops of their own."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from onert_core.accuracy import Contract, Probe, Rounded, second_rounding
from onert_core.draw import Draw
from onert_core.dtypes import QUANTIZED_KINDS, Shape, code_range
from onert_core.ir.graph import Node, Value
from onert_core.ir.quantization import Quantization
from onert_core.spec.op import Example, broadcast, require
from onert_core.spec.signature import QUANTIZED, each
from onert_core.specs import builtin
from onert_core.specs.pointwise import (
    Curve,
    PerTensor,
    Tabulated,
    Unary,
    any_input_is_nan,
    input_magnitude,
    power_of_two_error,
    require_result_scale,
    rescaling,
    scale_ratio,
    short_multiplier,
)


def _sloped_steps(probe: Probe, slope: float) -> Any:
    below = second_rounding(scale_ratio(probe) * abs(slope))
    return np.where(probe.real_inputs[0] < 0, below, rescaling(probe))


def _leaky_steps(probe: Probe) -> Any:
    return _sloped_steps(probe, probe.node.options.alpha) + short_multiplier(probe)


def _hard_swish_steps(probe: Probe) -> Any:
    """The error of three 16-bit roundings before the last shift, and of 15-bit multipliers."""
    return (
        3 * scale_ratio(probe) / 128 + input_magnitude(probe) / probe.node.outputs[0].scale / 2**13
    )


def _fixed_point_steps(probe: Probe) -> Any:
    """The error of gemmlowp's 32-bit sigmoids, which TFLite Micro uses in place of a table."""
    return 2.0**-21 / probe.node.outputs[0].scale


def _is_not_finite(probe: Probe) -> Any:
    """Where x is so large that x * f(x) may overflow, or may be infinity times 0."""
    return ~(input_magnitude(probe) < 2.0**125)


class _Clamp(Unary):
    signatures = each("T -> T", f"f32 f16 {QUANTIZED}")
    accuracy = Rounded(0, steps=rescaling, unspecified=any_input_is_nan)


@builtin("RELU")
class Relu(_Clamp):
    """max(x, 0)."""


@builtin("RELU6")
class Relu6(_Clamp):
    """x, clamped to [0, 6]."""


@builtin("RELU_N1_TO_1")
class ReluN1To1(_Clamp):
    """x, clamped to [-1, 1]."""


@builtin("RELU_0_TO_1")
class Relu0To1(_Clamp):
    """x, clamped to [0, 1]."""


@builtin("LEAKY_RELU")
class LeakyRelu(Unary):
    """x where it is positive, else alpha * x."""

    alpha: float = 0.2

    signatures = each("T -> T", f"f32 f16 {QUANTIZED}")
    accuracy = Rounded(0.5, steps=_leaky_steps)

    def infer(self, x: Value) -> list[Shape]:
        require(np.isfinite(self.alpha), f"alpha is {self.alpha}, but must be finite")
        return [x.shape]

    @classmethod
    def example(cls, draw: Draw, x: str) -> Example:
        alpha = draw.choice((0.5, 0.2, 0.01, 0.3, 1.5, -0.25, 0))
        return cls(alpha=alpha), [draw.tensor(x, draw.shape())]


@builtin("PRELU")
class Prelu(PerTensor):
    """x where it is not negative, else alpha * x. The slopes broadcast to the shape of x."""

    signatures = (*each("T T -> T", "f32 f16 qi8 qu8"), "qi16 qi8 -> qi16")
    accuracy = Rounded(
        0.5,
        steps=lambda probe: _sloped_steps(probe, probe.node.inputs[1].scale),
        unspecified=lambda probe: ~np.isfinite(probe.real_inputs[1]),
    )

    def infer(self, x: Value, alpha: Value) -> list[Shape]:
        require(broadcast(x, alpha) == x.shape, f"alpha is {alpha!r}, larger than x, {x!r}")
        return [x.shape]

    @classmethod
    def example(cls, draw: Draw, x: str, alpha: str) -> Example:
        shape = draw.shape()
        slopes = [1 if draw.rarely(3) else n for n in shape[draw.integer(0, len(shape)) :]]
        return cls(), [
            draw.tensor(x, shape),
            draw.tensor(alpha, slopes, constant=not draw.rarely()),
        ]


@builtin("ELU")
class Elu(Tabulated):
    """x where it is not negative, else exp(x) - 1."""

    signatures = each("T -> T", "f32 qi8")
    accuracy = Curve(4, magnitude=0.25)


@builtin("GELU")
class Gelu(Tabulated):
    """x times the standard normal CDF of x. With `approximate`, the CDF is computed by tanh."""

    approximate: bool = False

    signatures = each("T -> T", f"f32 f16 {QUANTIZED}")
    accuracy = Curve(4, magnitude=input_magnitude, unspecified=_is_not_finite)

    @classmethod
    def example(cls, draw: Draw, x: str) -> Example:
        return cls(approximate=draw.boolean()), [draw.tensor(x, draw.shape())]


@builtin("HARD_SWISH")
class HardSwish(Unary):
    """x * relu6(x + 3) / 6."""

    signatures = each("T -> T", "f32 qi8 qu8")
    accuracy = Rounded(2, _hard_swish_steps, input_magnitude, _is_not_finite)


class _Sigmoid(Tabulated):
    signatures = each("T -> T", f"f32 f16 bf16 {QUANTIZED}")

    def validate(self, node: Node) -> None:
        super().validate(node)
        if node.dtype == "qint16":  # an 8-bit table works with any result scale
            require_result_scale(node, 1e-3)

    def contract(self, node: Node) -> Contract:
        if node.dtype != "qint16":
            return self.accuracy
        (x,), (out,) = node.inputs, node.outputs
        # At these scales a kernel may use gemmlowp's 16-bit function in place of the table.
        in_16_bits = any(abs(np.log2(x.scale) - power) < 1e-3 for power in (-12, -11))
        snapped = 2**15 * (power_of_two_error(x) / 2 + power_of_two_error(out))
        return Rounded(steps=(16 if in_16_bits else 4) + snapped)


@builtin("LOGISTIC")
class Logistic(_Sigmoid):
    """1 / (1 + exp(-x))."""

    accuracy = Curve(4, _fixed_point_steps, 0.25)

    def result_quantization(self, inputs: Sequence[Any], kind: str) -> Quantization | None:
        if kind not in QUANTIZED_KINDS:
            return None
        if kind == "qint16":
            return Quantization.of(2**-15)
        return Quantization.of(2**-8, code_range(kind)[0])


@builtin("TANH")
class Tanh(_Sigmoid):
    """The hyperbolic tangent."""

    accuracy = Curve(4, _fixed_point_steps)

    def result_quantization(self, inputs: Sequence[Any], kind: str) -> Quantization | None:
        if kind not in QUANTIZED_KINDS:
            return None
        low, high = code_range(kind)
        return Quantization.of(2 / (high - low + 1), (low + high + 1) // 2)
