"""Normalization ops."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np

from onert_core.accuracy import (
    Allowed,
    Contract,
    Probe,
    Rounded,
    around,
    finite_limit,
    sum_error,
)
from onert_core.draw import Draw
from onert_core.dtypes import Array, Shape
from onert_core.ir.graph import Node, Value
from onert_core.ir.quantization import Quantization
from onert_core.spec.op import Activation, Example, Op, require
from onert_core.specs import builtin
from onert_core.specs.checks import ranked, require_shape


class _DividedByLength(Rounded):
    """A sum of squares has no cancellation, so its error is relative; the root halves it."""

    def _error(self, probe: Probe, value: Value, real: Array) -> Any:
        in_sum = sum_error(probe.node.inputs[0].shape[-1], probe.accumulator(value.dtype).unit)
        return super()._error(probe, value, real) + in_sum / 2 * np.abs(real)


def _overflows(probe: Probe) -> Any:
    squares = np.square(probe.real_inputs[0]).sum(-1, keepdims=True)
    return ~(squares < finite_limit(probe, probe.node.outputs[0].dtype))


def _has_tiny_length(probe: Probe) -> Any:
    """Where a vector's length is below 1e-6. Only float kernels clamp the length to that."""
    lengths = np.linalg.norm(probe.real_inputs[0], axis=-1, keepdims=True)
    return (lengths > 0) & (lengths < 1e-6)


def _check_epsilon(value: float) -> None:
    require(value >= 0, f"epsilon is {value}, but may not be negative")


class _Standardised(Contract):
    """The mean's error grows with |x|, and is then multiplied by gamma / deviation."""

    def allowed(self, probe: Probe) -> Sequence[Allowed]:
        node, options = probe.node, probe.node.options
        x, gamma, beta, *moments = probe.real_inputs
        axes = options.reduced_axes(x.ndim)
        layout = [1 if axis in axes or axis == 0 else -1 for axis in range(x.ndim)]
        if moments and not options.is_training:
            terms, (mean, variance) = 1, (moment.reshape(layout) for moment in moments)
            size = np.abs(mean)
        else:
            terms = math.prod(x.shape[axis] for axis in axes)
            size, variance = np.abs(x).mean(axes, keepdims=True), x.var(axes, keepdims=True)
        gain = np.abs(gamma.reshape(layout)) / np.sqrt(variance + options.epsilon)
        magnitude = (np.abs(x) + size) * gain + np.abs(beta.reshape(layout))
        dtype = node.outputs[0].dtype
        error = 12 * probe.working(dtype).unit * magnitude
        error += sum_error(terms, probe.accumulator(dtype).unit, magnitude)
        linear = {"fused_activation_function": "NONE"} if not moments else {}
        (real,) = probe.real(**linear)
        return [around(node, node.outputs[0], real, error, ~np.isfinite(error))]


class _SlidingSum(Contract):
    """Allows a running sum, which keeps the rounding errors of squares that left the window."""

    def allowed(self, probe: Probe) -> Sequence[Allowed]:
        (x,), (real,), (out,) = probe.real_inputs, probe.real(), probe.node.outputs
        options = probe.node.options
        (reciprocal,) = probe.real(beta=1.0)
        base = np.where(reciprocal == 0, 1, x / reciprocal)
        whole = np.abs(options.bias) + np.abs(options.alpha) * np.square(x).sum(-1, keepdims=True)
        rounding = 4 * probe.working(out.dtype).epsilon
        in_sum = rounding + x.shape[-1] * probe.accumulator(out.dtype).epsilon
        error = (rounding + abs(options.beta) * in_sum * np.abs(whole / base)) * np.abs(real)
        return [around(probe.node, out, real, error, _overflows(probe))]


@builtin("L2_NORMALIZATION")
class L2Normalization(Op):
    """Divide each vector along the last axis by its length, or by 1e-6 if that is more."""

    fused_activation_function: Annotated[Literal["NONE"], "ActivationFunctionType"] = "NONE"

    signatures = ("f32 -> f32", "qi8 -> qi8", "qu8 -> qu8")
    accuracy = _DividedByLength(ulps=7, unspecified=_overflows)

    def infer(self, x: Value) -> list[Shape]:
        require(x.rank > 0, "x is a scalar, but needs an axis")
        require(np.ndim(x.scale) == 0, "x must have one scale, not one per channel")
        return [x.shape]

    def validate(self, node: Node) -> None:
        (out,) = node.outputs
        if wanted := out.quantization and self.result_quantization(node.inputs, out.kind):
            require(
                out.quantization.key == wanted.key,
                f"its result must have the scale 1/128 and the zero point {wanted.zero_point}",
            )

    def result_quantization(self, inputs: Sequence[Any], kind: str) -> Quantization | None:
        return Quantization.of(1 / 128, 128 if kind == "quint8" else 0)

    def contract(self, node: Node) -> Contract:
        return (
            self.accuracy
            if node.dtype == "float32"
            else Rounded(steps=0.5, unspecified=_has_tiny_length)
        )

    @classmethod
    def example(cls, draw: Draw, x: str) -> Example:
        return cls(), [draw.tensor(x, draw.shape(1, 4, empty=False), special=False)]


@builtin("LOCAL_RESPONSE_NORMALIZATION")
class LocalResponseNormalization(Op):
    """x / (bias + alpha Σ x²)^beta, summing over the channels within `radius`."""

    radius: int = 5
    bias: float = 1.0
    alpha: float = 1.0
    beta: float = 0.5

    signatures = ("f32 -> f32",)
    accuracy = _SlidingSum()

    def infer(self, x: Value) -> list[Shape]:
        require(self.radius >= 0, f"the radius is {self.radius}, but may not be negative")
        return [ranked(x, "x", "batch", "height", "width", "channels")]

    @classmethod
    def example(cls, draw: Draw, x: str) -> Example:
        options = cls(
            radius=draw.choice((1, 0, 2, 5, 40)),
            bias=draw.choice((1.0, 2.0, 9.0)),
            alpha=draw.choice((1.0, 1e-4, 4.0)),
            beta=draw.choice((0.5, 0.75, 1.0, 2.0)),
        )
        return options, [draw.tensor(x, draw.shape(4, 4, empty=False), special=False)]


@builtin("RMS_NORM")
class RmsNorm(Op):
    """gamma · x / sqrt(mean(x²) + epsilon), along the last axis."""

    epsilon: float = 1e-6

    signatures = ("f32 f32 -> f32",)
    accuracy = L2Normalization.accuracy
    oracle = "PyTorch"

    def infer(self, x: Value, gamma: Value) -> list[Shape]:
        require(x.rank > 0, "x is a scalar, but needs an axis")
        _check_epsilon(self.epsilon)
        require_shape(gamma, "gamma", x.shape[-1:], (1,))
        return [x.shape]

    @classmethod
    def example(cls, draw: Draw, x: str, gamma: str) -> Example:
        shape = draw.shape(1, 4, empty=False)
        shapes = shape, (1,) if draw.rarely() else shape[-1:]
        options = cls(epsilon=draw.choice((1e-6, 1e-3, 0.5)))
        return options, [draw.tensor(x, shape, special=False) for shape in shapes]


@builtin("INSTANCE_NORM")
class InstanceNorm(Op):
    """Give each channel of each sample the mean `beta` and the standard deviation `gamma`.

    x is [batch, height, width, channels], or [batch, channels, length].
    """

    epsilon: float = 1e-5
    fused_activation_function: Activation = "NONE"

    signatures = ("f32 f32 f32 -> f32",)
    accuracy = _Standardised()
    oracle = "PyTorch"

    def infer(self, x: Value, gamma: Value, beta: Value) -> list[Shape]:
        require(x.rank in (3, 4), f"x is {x!r}, but must have rank 3 or 4")
        _check_epsilon(self.epsilon)
        channels = x.shape[3 if x.rank == 4 else 1]
        for name, value in (("gamma", gamma), ("beta", beta)):
            require(value.size in (channels, 1), f"{name} is {value!r} for {channels} channels")
        return [x.shape]

    def reduced_axes(self, rank: int) -> tuple[int, ...]:
        return (1, 2) if rank == 4 else (2,)

    @classmethod
    def example(cls, draw: Draw, x: str, gamma: str, beta: str) -> Example:
        shape = draw.shape(3, 4, empty=False)
        channels = (1 if draw.rarely() else shape[3 if len(shape) == 4 else 1],)
        options = cls(epsilon=draw.choice((1e-5, 0.1)), fused_activation_function=draw.activation())
        return options, [draw.tensor(x, s, special=False) for s in (shape, channels, channels)]


@builtin("FusedBatchNormV3")
class FusedBatchNorm(Op):
    """scale · (x - mean) / sqrt(variance + epsilon) + offset, per channel.

    With `is_training`, the mean and the variance are computed from x, not read from the operands.
    """

    epsilon: float = 1e-4
    data_format: str = "NHWC"
    is_training: bool = True

    signatures = ("f32 f32 f32 f32 f32 -> f32",)
    accuracy = _Standardised()
    oracle = "PyTorch"

    def infer(
        self, x: Value, scale: Value, offset: Value, mean: Value, variance: Value
    ) -> list[Shape]:
        layout = self.data_format
        require(layout in ("NHWC", "NCHW"), f"data_format is {layout!r}, not NHWC or NCHW")
        _check_epsilon(self.epsilon)
        channels = ranked(x, "x", *layout)[layout.index("C")]
        used = {"scale": scale, "offset": offset}
        used |= {} if self.is_training else {"mean": mean, "variance": variance}
        for name, value in used.items():
            require_shape(value, name, (channels,))
        return [x.shape]

    def reduced_axes(self, rank: int) -> tuple[int, ...]:
        return tuple(axis for axis, letter in enumerate(self.data_format) if letter != "C")

    @classmethod
    def example(cls, draw: Draw, x: str, *others: str) -> Example:
        shape, layout = draw.shape(4, 4, empty=False), draw.choice(("NHWC", "NHWC", "NCHW"))
        channels = (shape[layout.index("C")],)
        options = cls(
            epsilon=draw.choice((1e-4, 0.1)), data_format=layout, is_training=not draw.boolean()
        )
        operands = [draw.tensor(x, s, special=False) for s in (shape, channels, channels, channels)]
        return options, [*operands, draw.tensor(x, channels, within=(0, 4))]
