"""Quantized functions of one value. Each is computed once for every code, then looked up."""

from collections.abc import Callable
from typing import TypeAlias

import torch
from torch import Tensor

from onert_core import InputError, Node
from onert_cpu_torch.activation import finisher
from onert_cpu_torch.bridge import torch_dtype
from onert_cpu_torch.fixed_point import round_half_away

Curve: TypeAlias = Callable[[Tensor], Tensor]


def nearest_float32(real: float) -> float:
    """The nearest float32."""
    return torch.tensor(real, dtype=torch.float32).item()


def in_float64(function: Curve, x: Tensor) -> Tensor:
    """`function`, correctly rounded, since one ULP can change an entry of a table."""
    return function(x.double()).to(x.dtype)


def lookup(node: Node, function: Curve, *, signed: bool = True) -> Curve:
    """Make a kernel from a function that maps (code - zero point) from input to output."""
    x = node.inputs[0]
    info = torch.iinfo(torch_dtype(x))
    table = finisher(node)(function(torch.arange(info.min, info.max + 1) - x.zero_point))

    def run(codes: Tensor) -> Tensor:
        if not signed and codes.lt(x.zero_point).any():
            raise InputError(f"{node}: a quantized input is negative, so it has no root.")
        return table.take(codes.long() - info.min)

    return run


def sampled(node: Node, function: Curve, *, signed: bool = True) -> Curve:
    """Make a kernel from a float32 function: a full table for 8 bits, interpolated for 16."""
    x, out = node.inputs[0], node.outputs[0]
    if x.kind == "qint16":
        curve = piecewise_linear(function, torch.tensor(x.scale, dtype=torch.float32), 0, out.scale)
        return lookup(node, curve, signed=signed)
    gain = nearest_float32(1 / out.scale)
    return lookup(node, lambda steps: round_half_away(function(steps.float() * x.scale) * gain))


def piecewise_linear(function: Curve, scale: Tensor, zero_point: int, out_scale: float) -> Curve:
    """Approximate a function of int16 codes by 512 line segments, computed in `scale`'s dtype."""
    extremes = torch.tensor([-32768, 32767], dtype=scale.dtype)
    start, stop = (extremes - zero_point) * scale
    gain = torch.tensor(65536, dtype=scale.dtype) / (extremes * out_scale).diff()
    stride = (stop - start) / 512
    knots = torch.arange(513, dtype=scale.dtype) * stride + start
    heights = gain * function(knots)
    left = round_half_away(heights[:-1])
    chord_middle = round_half_away((left + heights[1:]) / 2)
    midpoint_error = chord_middle - round_half_away(gain * function(knots[:-1] + stride / 2))
    lowered = left - round_half_away(midpoint_error.nan_to_num(0, 0, 0) / 2)
    table = torch.cat([lowered, round_half_away(gain * function(stop))])
    table = table.nan_to_num().clamp(-32768, 32767).long()
    slopes = table.diff().short()  # wrapping, as in LiteRT

    def read(codes: Tensor) -> Tensor:
        chord = (codes >> 7) + 256
        rise = (slopes.take(chord) * (codes & 127) + 64) // 128
        return (table.take(chord) + rise).short().long()

    return read
