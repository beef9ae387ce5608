"""SOFTMAX and LOG_SOFTMAX, along the last axis."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from onert_core.accuracy import Contract, Probe, Rounded, positive_sum_error
from onert_core.draw import Draw, usual
from onert_core.dtypes import QUANTIZED_KINDS, Shape, code_range
from onert_core.ir.float_format import FloatFormat
from onert_core.ir.graph import Node, Value
from onert_core.ir.quantization import Quantization
from onert_core.spec.op import Example, require
from onert_core.spec.signature import each
from onert_core.specs import builtin
from onert_core.specs.pointwise import Approximated, Unary, require_result_scale

_MOST_HALF_ROUNDINGS = 16
"""Enough for a pairwise float16 sum of 65,536 terms."""


def _gaps(probe: Probe) -> Any:
    """How far each logit lies below the greatest of its row."""
    x = probe.real_inputs[0]
    return (x.max(-1, keepdims=True, initial=-np.inf) - x) * getattr(probe.node.options, "beta", 1)


def _row_is_undefined(probe: Probe) -> Any:
    return np.isnan(_gaps(probe)).any(-1, keepdims=True)


def _depth(probe: Probe) -> int:
    return probe.node.inputs[0].shape[-1]


def _power_ulps(probe: Probe) -> Any:
    """The error of each exp(logit). An absolute error in the logit is a relative error here."""
    return 4 + 2 * np.minimum(_gaps(probe), 128)


def _denominator_ulps(probe: Probe) -> Any:
    """The error of a row's sum of exponentials: that of each term, and that of adding them."""
    powers, dtype = np.exp(-_gaps(probe)), probe.node.outputs[0].dtype
    inherited = (powers * _power_ulps(probe)).sum(-1, keepdims=True) / powers.sum(-1, keepdims=True)
    in_sum = positive_sum_error(powers, probe.accumulator(dtype).unit)
    if dtype == np.float16 and probe.accumulator(dtype) == FloatFormat.of(dtype):
        # In the worst order of adding, a float16 sum stalls: it stops growing. That is a fault.
        in_float32 = positive_sum_error(powers, 2.0**-24)
        in_sum = np.minimum(in_sum, _MOST_HALF_ROUNDINGS * 2.0**-11 + in_float32)
    return inherited + in_sum / probe.working(dtype).epsilon


def _softmax_magnitude(probe: Probe) -> Any:
    growth = (_denominator_ulps(probe) + _power_ulps(probe)) / 4
    return np.maximum(probe.real()[0] * growth, 2.0**-105)  # 4 ULPs of this are FLT_MIN


def _softmax_steps(probe: Probe) -> Any:
    (out,), (real,) = probe.node.outputs, probe.real()
    usual = probe.node.options.result_quantization(probe.node.inputs, out.kind)
    assert usual is not None
    # The reference writes codes for the usual scale, whatever the file declares.
    misdeclared = real / out.scale + out.zero_point - (real / usual.scale + usual.zero_point)
    return (real * (_depth(probe) + 32) + 1) * 2.0**-20 / out.scale + np.abs(misdeclared)


def _log_softmax_steps(probe: Probe) -> Any:
    # The reference gives the least code to a logit that is 15.5 or more below the greatest.
    return (_depth(probe) + 32) * 2.0**-16 + np.where(_gaps(probe) > 15.5, 7, 0)


class _OverRows(Unary):
    core_axes = 1
    default_cases = 300

    def infer(self, x: Value) -> list[Shape]:
        require(x.rank, f"x is {x!r}, but needs a last axis to normalise over")
        return [x.shape]

    @classmethod
    def example(cls, draw: Draw, x: str) -> Example:
        depth = draw.length(1025, usual.UNITS)
        return cls(), [draw.tensor(x, (*draw.shape(0, 4, typical=max(2048 // depth, 1)), depth))]


@builtin("SOFTMAX")
class Softmax(_OverRows):
    """exp(beta * x), divided by its sum along the last axis."""

    beta: float = 1.0

    signatures = (*each("T -> T", "f32 f16 qi16"), "qi8 -> qi8|qi16", "qu8 -> qu8|qi16")
    accuracy = Rounded(4, _softmax_steps, _softmax_magnitude, _row_is_undefined)

    def infer(self, x: Value) -> list[Shape]:
        require(
            0 <= self.beta < np.inf, f"beta is {self.beta}, but must be finite and not negative"
        )
        return super().infer(x)

    def validate(self, node: Node) -> None:
        super().validate(node)
        # Old files misstate the scale of the other forms.
        if node.dtype == node.outputs[0].kind and node.dtype != "quint8":
            require_result_scale(node, 1e-3)

    def contract(self, node: Node) -> Contract:
        return Approximated() if node.dtype == "qint16" else self.accuracy

    def result_quantization(self, inputs: Sequence[Any], kind: str) -> Quantization | None:
        if kind not in QUANTIZED_KINDS:
            return None
        if inputs[0].kind == "qint16":
            return Quantization.of(2**-15)
        low, high = code_range(kind)
        return Quantization.of(1 / (high - low + 1), low)

    @classmethod
    def example(cls, draw: Draw, x: str) -> Example:
        beta = draw.choice((1, 1, 0.5, 2, 0.7, 0.01, 10), usual=(1,))
        _, operands = super().example(draw, x)
        return cls(beta=beta), operands


@builtin("LOG_SOFTMAX")
class LogSoftmax(_OverRows):
    """x minus the logarithm of the sum of exp(x) along the last axis."""

    signatures = each("T -> T", "f32 qi8 qu8")
    accuracy = Rounded(
        4, _log_softmax_steps, lambda probe: _denominator_ulps(probe) / 4, _row_is_undefined
    )

    def validate(self, node: Node) -> None:
        super().validate(node)
        require_result_scale(node, 0)

    def result_quantization(self, inputs: Sequence[Any], kind: str) -> Quantization | None:
        return Quantization.of(1 / 16, code_range(kind)[1]) if kind in QUANTIZED_KINDS else None
