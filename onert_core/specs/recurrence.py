"""Checks, random test weights and an accuracy contract for the recurrent ops."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np

from onert_core.accuracy import Allowed, Contract, Probe, finite_limit, sum_error
from onert_core.draw import Draw, usual
from onert_core.dtypes import Array, Shape
from onert_core.ir.graph import Node, Value
from onert_core.ir.quantization import Quantization
from onert_core.spec.op import Op, require
from onert_core.specs.checks import ranked

CellActivation: TypeAlias = Annotated[
    Literal["NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", "SIGN_BIT"], "ActivationFunctionType"
]

HYBRID_WEIGHTS = "qi8|qu8"
"""Old converters stored signed codes in uint8 tensors, so both kinds are read as int8."""

_NOISY_RUNS = 8
_DEVIATIONS = 4


@dataclass(frozen=True)
class Propagated(Contract):
    """An estimated bound, for ops with so many stages that a worst-case bound is useless.

    The op is evaluated several times, with noise as large as one stage's rounding error added to
    its operands. A result may be off by a few standard deviations of these runs, plus the shift
    when all roundings go one way, plus 8 ULPs of its own size or of `magnitude` if that is larger.
    """

    magnitude: float = 0
    noiseless: tuple[int, ...] = ()
    """Operands that get no noise, such as a mask."""

    def allowed(self, probe: Probe) -> Sequence[Allowed]:
        inputs = list(map(_signed, probe.node.inputs, probe.inputs, probe.real_inputs))
        dtype = probe.node.outputs[0].dtype
        unit, accumulator = probe.working(dtype).epsilon, probe.accumulator(dtype)
        longest = max(max(x.shape, default=1) for x in inputs if x is not None)
        noise = max(unit, accumulator.epsilon * np.sqrt(longest))
        noise = max(noise, 1 / 254) if probe.node.dtype == "hybrid" else noise
        rng = np.random.default_rng(0)
        noisy_runs = [
            probe.real(
                [x if n in self.noiseless else _noisy(x, noise, rng) for n, x in enumerate(inputs)]
            )
            for _ in range(_NOISY_RUNS)
        ]
        # Random noise misses roundings that all go one way. Scaling every operand imitates those.
        gain = 1 + sum_error(longest, accumulator.unit) / 2
        scaled = probe.real(
            [x if n in self.noiseless else _scaled(x, gain) for n, x in enumerate(inputs)]
        )
        allowed = []
        for real, shifted, *noisy in zip(probe.real(inputs), scaled, *noisy_runs, strict=True):
            spread = np.sqrt(np.mean(np.square(noisy - real), axis=0))
            error = _DEVIATIONS * spread + np.abs(shifted - real)
            # So few runs can miss the error of one element, but not that of its whole row.
            error += error.sum(-1, keepdims=True) / max(real.shape[-1], 1)
            error += 8 * unit * np.maximum(np.abs(real), self.magnitude)
            overflows = ~(np.abs(real) + error < finite_limit(probe, dtype))
            allowed.append(Allowed(real - error, real + error, overflows))
        return allowed


def _signed(value: Value | None, codes: Any, real: Any) -> Any:
    return codes.view(np.int8) * value.scale if value and value.kind == "quint8" else real


def _scaled(x: Array | None, gain: float) -> Array | None:
    return x * gain if x is not None and x.dtype.kind == "f" else x


def _noisy(x: Array | None, noise: float, rng: "np.random.Generator") -> Array | None:
    if x is None or x.dtype.kind != "f" or x.ndim == 0 or x.size == 0:
        return x
    return x + rng.choice((-noise, noise), x.shape) * np.abs(x).max(-1, keepdims=True)


class Recurrent(Op):
    """A cell whose weights may be quantized while its activations are floats."""

    asymmetric_quantize_inputs: bool = False

    accuracy = Propagated(magnitude=1)

    def validate(self, node: Node) -> None:
        for value in (*node.inputs, *node.outputs, *node.intermediates):
            require(
                not (value and value.quantization and value.quantization.axis is not None),
                f"{value!r} has a scale per channel, but {self.name} takes one per tensor",
            )


def batch_of(x: Value, time_major: bool) -> int:
    if time_major:
        return ranked(x, "x", "time", "batch", "depth")[1]
    return ranked(x, "x", "batch", "time", "depth")[0]


def both_directions(x: Value, widths: Sequence[int], merged: bool) -> list[Shape]:
    return [(*x.shape[:2], width) for width in ([sum(widths)] if merged else widths)]


def draw_activation(draw: Draw) -> Any:
    return draw.choice(("TANH", "RELU", "TANH", "NONE", "RELU6", "RELU_N1_TO_1"))


def draw_batch(draw: Draw) -> int:
    return draw.length(5, usual.BATCHES, longest=300)


def draw_depth(draw: Draw) -> int:
    return draw.length(65, usual.CHANNELS, longest=1040)


def draw_units(draw: Draw) -> int:
    return draw.length(33, usual.CHANNELS, longest=260)


def draw_signal(draw: Draw, shape: Shape) -> Value:
    """Draw a float input or state."""
    return draw.tensor("float32", shape, within=(-2, 2), constant=False)


def draw_steps(draw: Draw, batch: int, time_major: bool) -> Shape:
    steps = draw.choice((1, 2, 3, 4, 5, 2, 3, 9))
    return (steps, batch) if time_major else (batch, steps)


def draw_weights(draw: Draw, kind: str, shape: Shape) -> Value:
    """Draw weights so small that gates do not saturate and states stay bounded."""
    bound = 1 / np.sqrt(shape[-1]) if len(shape) > 1 else 1
    rng = draw.rng()
    if kind == "float32":
        return draw.given(kind, rng.uniform(-bound, bound, shape), constant=True)
    most = 32767 if kind == "qint16" else 127
    scale = bound / most
    scale = 2 ** np.round(np.log2(scale)) if draw.rarely(3) else scale * rng.uniform(0.5, 1)
    codes = rng.integers(-most, most, shape, endpoint=True)
    return draw.given(kind, codes, quantization=Quantization.of(scale), constant=True)


def draw_bias(draw: Draw, length: int, scale: float) -> Value:
    """Draw an int32 bias whose real values lie in [-1, 1]."""
    most = min(1 / scale, 2**24)
    quantization = Quantization.of(scale)
    return draw.tensor(
        "int32", (length,), quantization=quantization, within=(-most, most), constant=True
    )
