"""What convolutions and matrix products share: each result is a weighted sum, plus a bias.

`docs/accuracy/dense.md` derives the contracts.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from onert_core.accuracy import (
    Accumulated,
    Allowed,
    Contract,
    Probe,
    around,
    before_activation,
    second_rounding,
    sum_error,
)
from onert_core.dtypes import Array, storage
from onert_core.ir.graph import Node, Value
from onert_core.ir.quantization import Quantization
from onert_core.spec.op import Op, require


def _nonzero_terms(probe: Probe) -> Array:
    """How many terms of each result are not zero. Adding a zero causes no rounding."""
    ones = [x if x is None or x.dtype.kind != "f" else (x != 0) * 1.0 for x in probe.real_inputs]
    return before_activation(probe, ones)[0]


class FloatSum(Accumulated):
    """A channel with a non-finite weight is unspecified: a kernel may skip padding or not."""

    def allowed(self, probe: Probe) -> Sequence[Allowed]:
        options, (_, weights, _) = probe.node.options, _operands(probe.node)
        (allowed,) = super().allowed(probe)
        finite = np.isfinite(probe.inputs[options.weights_operand])
        if finite.all():
            return [allowed]
        batch_axes = weights.rank - (options.core_axes or weights.rank)
        summed = set(range(batch_axes, weights.rank)) - {options.channel_axis(weights)}
        channels = ~finite.all(tuple(summed))
        if batch_axes:  # Each matrix of a batch has its own weights.
            channels = channels[..., np.newaxis, :]
        return [replace(allowed, unspecified=allowed.unspecified | channels)]


class WeightedSum(Op):
    """An op that is linear in its input and in its weights, with output channels last."""

    dtype_operand: ClassVar[int] = 0
    weights_operand: ClassVar[int] = 1
    bias_operand: ClassVar[int | None] = 2
    accuracy: ClassVar[Contract] = FloatSum(_nonzero_terms)
    default_cases: ClassVar[int] = 500

    def channel_axis(self, weights: Value) -> int:
        """The axis of the weights that runs over output channels."""
        return 0

    def terms(self, weights: Value) -> int:
        """How many products make up one result."""
        axis = self.channel_axis(weights)
        return math.prod(weights.shape[:axis] + weights.shape[axis + 1 :])

    def row_maxima(self, x: Array, weights: Value) -> Array:
        """The maximum of each part of the input that a hybrid op gives a scale of its own."""
        return x.max(axis=tuple(range(1, x.ndim)), keepdims=True, initial=0)

    def takes_weight_zero_point(self, x: Value, weights: Value) -> bool:
        return x.kind == "quint8"

    def takes_channel_scales(self, x: Value) -> bool:
        return x.kind != "quint8"

    def takes_block_scales(self, x: Value) -> bool:
        return False

    def case_facts(self, node: Node) -> dict[str, Any]:
        *rows, channels = node.outputs[0].shape
        depth = self.terms(_operands(node)[1])
        return {"rows": math.prod(rows), "depth": depth, "out_channels": channels}

    def contract(self, node: Node) -> Contract:
        if node.dtype == "hybrid":
            return HybridSum()
        return QuantizedSum() if node.outputs[0].quantization else self.accuracy

    def validate(self, node: Node) -> None:
        x, weights, bias = _operands(node)
        out = node.outputs[0]
        for name, value in (("input", x), ("result", out)):
            require(
                np.ndim(value.scale) == 0, f"the {name} must have one scale, not one per channel"
            )
            require(
                x.kind != "qint16" or value.zero_point == 0,
                f"the int16 {name} has the zero point {value.zero_point}, but must have 0",
            )
        if bias:
            require(
                bias.size == out.shape[-1],
                f"the bias has {bias.size} values, but there are {out.shape[-1]} output channels",
            )
            require(not np.any(bias.zero_point), "the bias must have the zero point 0")
        if weights.quantization:
            self._validate_scales(x, weights, weights.quantization)

    def _validate_scales(self, x: Value, weights: Value, quantization: Quantization) -> None:
        require(
            not np.any(quantization.zero_point) or self.takes_weight_zero_point(x, weights),
            f"these {weights.kind} weights must have the zero point 0",
        )
        if quantization.block_size is not None:
            require(
                self.takes_block_scales(x) and quantization.axis == 1,
                "only a hybrid FULLY_CONNECTED takes blockwise scales, and only along its depth",
            )
        elif quantization.axis is not None:
            require(self.takes_channel_scales(x), f"with a {x.kind} input, weights take one scale")
            require(
                quantization.axis == self.channel_axis(weights),
                f"the weights have scales along axis {quantization.axis}, "
                f"but their output channels are on axis {self.channel_axis(weights)}",
            )


class QuantizedSum(Contract):
    """The code nearest to the real sum, or one that rounding twice can reach."""

    def allowed(self, probe: Probe) -> Sequence[Allowed]:
        node, (out,) = probe.node, probe.node.outputs
        x, weights, bias = _operands(node)
        unit = x.scale * weights.scale
        (real,) = before_activation(probe)
        multiplier = unit / out.scale
        narrow_bias = bias is not None and bias.kind == "int32"
        narrow = narrow_bias or getattr(node.options, "quantized_bias_type", None) == "INT32"
        wide = x.kind == "qint16" and (weights.kind == "qint16" or not narrow)
        # A 64-bit sum uses a 15-bit multiplier, and any multiplier below 2^-32 becomes 0.
        relative = np.where(multiplier < 2.0**-32, 1, 2.0**-22 + (2.0**-15 if wide else 0))
        error = second_rounding(multiplier) * out.scale + np.abs(real) * relative
        # A sum that fits its accumulator must saturate, however far out of range it is scaled.
        overflows = np.abs(real) > unit * 2.0 ** (47 if wide else 31)
        return [around(node, out, real, error, overflows)]


class HybridSum(Contract):
    """Allows any value between the sums over the float input and over its 8-bit quantizations."""

    def allowed(self, probe: Probe) -> Sequence[Allowed]:
        node, (out,) = probe.node, probe.node.outputs
        options, (_, weights, bias) = node.options, _operands(node)
        assert weights.quantization is not None
        x = probe.real_inputs[options.dtype_operand]
        codes = probe.inputs[options.weights_operand].view(np.int8)
        taps = weights.quantization.real(codes)
        offsets = probe.real_inputs[options.bias_operand].ravel() if bias else 0

        high, low = options.row_maxima(x, weights), -options.row_maxima(-x, weights)
        cell_span = x.max(-1, keepdims=True, initial=0) - x.min(-1, keepdims=True, initial=0)
        ends = [self._products(probe, x, taps)]
        for step in (np.maximum(high, -low) / 127, (high - low) / 255, cell_span / 255):
            ends += self._quantized_products(probe, x, step, taps)
        if weights.quantization.block_size:  # XNNPACK keeps block scales as bfloat16
            short = weights.scale.astype(storage("bfloat16")[0]).astype(np.float64)
            short_taps = replace(weights.quantization, scale=short).real(codes)
            ends += self._quantized_products(probe, x, (high - low) / 255, short_taps)
        least, most = np.min(ends, axis=0), np.max(ends, axis=0)

        # Some kernels sum the codes and their zero point separately, which makes the terms larger.
        magnitude = self._products(probe, np.abs(x) + (high - low), np.abs(taps)) + np.abs(offsets)
        terms, unit = _terms(node), probe.accumulator(out.dtype).unit
        blocks = terms // (weights.quantization.block_size or terms)
        rounding = 12 * unit * magnitude + sum_error(blocks, unit, magnitude)
        # Other kernels dequantize the weights, and add every product as a float.
        total = self._products(probe, np.abs(x), np.abs(taps)) + np.abs(offsets)
        rounding += sum_error(terms, unit, total, ends[0] + offsets)
        is_open = ~(magnitude < np.finfo(out.dtype).max) | np.isnan(least)
        middle, error = (least + most) / 2 + offsets, (most - least) / 2 + rounding
        return [around(node, out, middle, error, is_open)]

    def _quantized_products(self, probe: Probe, x: Array, step: Array, taps: Array) -> list[Array]:
        """The least and greatest sums over `x` rounded to multiples of `step`."""
        # If 1 / step overflows float32, the whole row is unspecified.
        steps = x / np.where(step == 0, 1, np.where(step > 2.0**-120, step, np.nan))
        near_tie = np.abs(np.abs(steps - steps.round()) - 0.5) < 2.0**-12
        middle = self._products(probe, np.where(near_tie, steps, steps.round()) * step, taps)
        slack = self._products(probe, near_tie * step * (0.5 + 2.0**-12), np.abs(taps))
        return [middle - slack, middle + slack]

    def _products(self, probe: Probe, x: Array, taps: Array) -> Array:
        options, inputs = probe.node.options, list(probe.real_inputs)
        inputs[options.dtype_operand], inputs[options.weights_operand] = x, taps
        if options.bias_operand:
            inputs[options.bias_operand] = None
        return before_activation(probe, inputs)[0]


def _operands(node: Node) -> tuple[Value, Value, Value | None]:
    options, inputs = node.options, node.inputs
    bias = inputs[options.bias_operand] if options.bias_operand else None
    return inputs[options.dtype_operand], inputs[options.weights_operand], bias


def _terms(node: Node) -> int:
    """How many products, and the bias, make up one result."""
    return node.options.terms(_operands(node)[1]) + 1
