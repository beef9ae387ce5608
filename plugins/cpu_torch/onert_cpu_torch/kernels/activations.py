"""Activation functions as ops of their own."""

import math
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from onert_core import Node
from onert_cpu_torch.activation import finisher
from onert_cpu_torch.bridge import TorchKernel, kernel
from onert_cpu_torch.fixed_math import multiply, shift_left
from onert_cpu_torch.fixed_point import (
    QUANTIZED,
    quantize_multiplier,
    rescale,
    round_half_away,
    rounding_shift_right,
)
from onert_cpu_torch.tables import Curve, in_float64, lookup, nearest_float32, sampled
from onert_cpu_torch.ties_to_even import or_ties_to_even

_BOUNDS = {"RELU": (0, math.inf), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1), "RELU_0_TO_1": (0, 1)}
_IN_TORCH: dict[str, Curve] = {
    "ELU": functional.elu,
    "HARD_SWISH": functional.hardswish,
    "LOGISTIC": torch.sigmoid,
    "TANH": torch.tanh,
}
# Table entries must be rounded after the same steps as in LiteRT. torch's fused functions differ.
_FOR_TABLES: dict[str, Curve] = {
    "ELU": partial(in_float64, functional.elu),
    "LOGISTIC": lambda x: in_float64(torch.exp, -x).add(1).reciprocal(),
    "TANH": partial(in_float64, torch.tanh),
}


@kernel(*_IN_TORCH)
def elementwise(node: Node) -> TorchKernel:
    return _IN_TORCH[node.op]


@kernel(*_FOR_TABLES, dtypes=["qint8", "quint8"])
@or_ties_to_even(elementwise)
def by_table(node: Node) -> TorchKernel:
    return sampled(node, _FOR_TABLES[node.op])


@kernel(*_BOUNDS)
def clamp(node: Node) -> TorchKernel:
    low, high = _BOUNDS[node.op]
    return lambda x: x.clamp(low, high)


@kernel(*_BOUNDS, dtypes=QUANTIZED)
@or_ties_to_even(clamp)
def quantized_clamp(node: Node) -> TorchKernel:
    low, high = (
        round_half_away(nearest_float32(end / node.outputs[0].scale)) for end in _BOUNDS[node.op]
    )
    return lookup(node, lambda steps: _sloped(node, steps, 1).double().clamp(low, high))


@kernel("LEAKY_RELU")
def leaky_relu(node: Node) -> TorchKernel:
    return partial(functional.leaky_relu, negative_slope=node.options.alpha)


@kernel("LEAKY_RELU", dtypes=QUANTIZED)
@or_ties_to_even(leaky_relu)
def quantized_leaky_relu(node: Node) -> TorchKernel:
    alpha = node.options.alpha

    def leaky(steps: Tensor) -> Tensor:
        below = _sloped(node, steps, abs(alpha))
        return _sloped(node, steps, 1).where(steps >= 0, -below if alpha < 0 else below)

    return lookup(node, leaky)


@kernel("PRELU")
def prelu(node: Node) -> TorchKernel:
    return lambda x, alpha: x.where(x >= 0, alpha * x)


@kernel("PRELU", dtypes=QUANTIZED)
def quantized_prelu(node: Node) -> TorchKernel:
    finish, (x, alpha) = finisher(node), node.inputs

    def run(codes: Tensor, slopes: Tensor) -> Tensor:
        steps = codes.long() - x.zero_point
        below = _sloped(node, (slopes.long() - alpha.zero_point) * steps, alpha.scale)
        return finish(below.where(steps < 0, _sloped(node, steps, 1)))

    return run


@kernel("GELU")
def gelu(node: Node) -> TorchKernel:
    return partial(functional.gelu, approximate="tanh" if node.options.approximate else "none")


@kernel("GELU", dtypes=QUANTIZED)
def quantized_gelu(node: Node) -> TorchKernel:
    def twice_the_gate(x: Tensor) -> Tensor:
        if node.options.approximate:
            return in_float64(torch.tanh, (x * 0.044715 * x * x + x) * (2 / math.pi) ** 0.5) + 1
        return in_float64(torch.erfc, x * -(0.5**0.5))

    return sampled(node, lambda x: x / 2 * twice_the_gate(x))


@kernel("HARD_SWISH", dtypes=QUANTIZED)
@or_ties_to_even(elementwise)
def quantized_hard_swish(node: Node) -> TorchKernel:
    """Multiply the rescaled input by relu6(x + 3) / 6, all in 16-bit fixed point."""
    unit = node.inputs[0].scale / 128
    ratios = unit / node.outputs[0].scale, unit * 32768 / 3
    q, e = quantize_multiplier(list(map(nearest_float32, ratios)))
    to_result, to_gate = rounding_shift_right(q, 16).clamp(max=32767)
    result_shift, gate_shift = e.clamp(max=31)

    def swish(steps: Tensor) -> Tensor:
        x = steps * 128
        third = multiply(shift_left(x, (gate_shift - 1).relu(), 16), to_gate, 16)
        third = rounding_shift_right(
            shift_left(third, int(gate_shift > 0), 16), (-gate_shift).relu()
        )
        gated = multiply(x, to_result, 16) * (third // 2 + 2**14)
        gated = gated.div(2**15, rounding_mode="trunc") << result_shift.relu()
        return rounding_shift_right(gated, (-result_shift).relu())

    return lookup(node, swish)


@kernel("LOGISTIC", dtypes=["qint16"])
def logistic_16_bit(node: Node) -> TorchKernel:
    def logistic(steps: Tensor) -> Tensor:
        x = _in_table_units(steps, node.inputs[0].scale, [-12])
        upper = (_read_logistic(x.abs(), 512, beyond=65534) + 512) // 1024
        return upper.where(x >= 0, 32768 - upper)

    return lookup(node, logistic)


@kernel("TANH", dtypes=["qint16"])
def tanh_16_bit(node: Node) -> TorchKernel:
    def tanh(steps: Tensor) -> Tensor:
        x = _in_table_units(steps, node.inputs[0].scale, [-12, -11])
        return x.sign() * ((_read_logistic(x.abs(), 256, beyond=65535) + 128) // 256 - 32768)

    return lookup(node, tanh)


def _sloped(node: Node, steps: Tensor, slope: float) -> Tensor:
    ratio = node.inputs[0].scale * slope / node.outputs[0].scale
    return rescale(steps, *quantize_multiplier(ratio))


def _in_table_units(steps: Tensor, scale: float, snapped_to: list[int]) -> Tensor:
    """The real values times 3 * 4096, by a multiplier cut to 15 bits."""
    ratio = next((2.0**n for n in snapped_to if abs(math.log2(scale) - n) < 1e-3), scale) * 12288
    shift = next((n for n in range(31) if ratio * 2**n > 16383.5), 31)
    return (steps * int(min(ratio * 2**shift, 2**31)) + 2**shift // 2) >> shift


def _read_logistic(x: Tensor, width: int, beyond: int) -> Tensor:
    """65536 * width * logistic(x / width / 24), interpolated in a table of 255 segments."""
    halves = torch.sigmoid(torch.arange(513, dtype=torch.float64) / 48) * 65536
    midpoint_error = halves[1::2] - (halves[:-1:2] + halves[2::2]) / 2
    knots = (halves[:-1:2] + midpoint_error / 2).round().long()
    knots[-1] = 65535
    chord = (x // width).clamp(max=254)
    height = knots[chord] * width + knots.diff()[chord] * (x % width)
    return height.masked_fill(x >= 255 * width, beyond * width)
