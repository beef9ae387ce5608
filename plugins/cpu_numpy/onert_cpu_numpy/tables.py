"""Functions of one quantized value, as lookup tables."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from onert_core import Array, InputError, Kernel, Node, Value
from onert_cpu_numpy.activation import finisher
from onert_cpu_numpy.fixed_point import round_half_away

Function: TypeAlias = Callable[[Array], Array]

_SEGMENTS = 512


def on_steps(x: Value, function: Function) -> Function:
    """Apply `function` to (code - zero point). For 8-bit codes this is a precomputed table."""

    def compute(codes: Array) -> Array:
        return function(codes.astype(np.int64) - x.zero_point)

    if x.dtype.itemsize > 1:
        return compute
    table = compute(np.arange(256, dtype=np.uint8).view(x.dtype))
    return lambda codes: table.take(codes.view(np.uint8))


def stepwise(node: Node, function: Function) -> Kernel:
    """Make a kernel from a function that maps (code - zero point) from input to output."""
    finish = finisher(node)
    return on_steps(node.inputs[0], lambda steps: finish(function(steps)))


def tabulated(node: Node, function: Function) -> Kernel:
    """Make a kernel from a float32 function: a full table for 8 bits, interpolated for 16."""
    x, out = node.inputs[0], node.outputs[0]
    scale, out_scale = np.float32(x.scale), np.float32(out.scale)
    with np.errstate(all="ignore"):
        if x.dtype == np.int16:
            table = segment_table(function, scale, 0, out_scale)
            return lambda codes: interpolate(table, codes).astype(np.int16)

        def sample(steps: Array) -> Array:
            return round_half_away(function(scale * steps.astype(np.float32)) * (1 / out_scale))

        return stepwise(node, sample)


def segment_table(function: Function, scale: Any, zero_point: int, out_scale: Any) -> Array:
    """The ends of 512 segments that span int16, computed in the precision of `scale`."""
    real = type(scale)
    first, last = scale * real(-32768 - zero_point), scale * real(32767 - zero_point)
    gain = real(65536) / (out_scale * real(32767) - out_scale * real(-32768))
    width = (last - first) / _SEGMENTS
    points = first + np.arange(_SEGMENTS + 1, dtype=real) * width
    ends = function(points) * gain
    starts = round_half_away(ends[:-1])
    middles = round_half_away(function(points[:-1] + width / 2) * gain)
    # Move each segment's start by half the interpolation error at its middle, as LiteRT does.
    excess = np.nan_to_num(round_half_away((ends[1:] + starts) / 2) - middles, posinf=0, neginf=0)
    final = round_half_away(function(np.array([last])) * gain)
    table = np.concatenate([starts - round_half_away(excess / 2), final])
    return np.nan_to_num(table).clip(-32768, 32767).astype(np.int64)


def interpolate(table: Array, codes: Array) -> Array:
    """Read a `segment_table` at int16 codes."""
    segment, offset = np.divmod(codes.astype(np.int64) + 32768, 128)
    start = table[segment]
    rise = (table[segment + 1] - start).astype(np.int16)  # wraps, as in LiteRT
    return (start + ((rise * offset + 64) >> 7)).astype(np.int16).astype(np.int64)


def refusing_negatives(node: Node, kernel: Kernel) -> Kernel:
    """Wrap `kernel` so that a negative input, whose result would be NaN, raises an error."""

    def run(codes: Array) -> Array:
        if (codes < node.inputs[0].zero_point).any():
            raise InputError(f"{node}: a quantized input is negative, and no code stands for NaN.")
        return kernel(codes)

    return run
