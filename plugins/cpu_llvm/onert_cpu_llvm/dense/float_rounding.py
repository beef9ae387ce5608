"""Round sums to 8 bits with two fused multiply-adds, exactly as the reference's rules do.

Each of those rules is the floor of a linear function of the sum. Two floats hold its slope. Its
intercept goes into the bias, but for a rest that is smaller than the slope. The second multiply-add
rounds down, so only the first has an error. It is proved to move none of a channel's 255 steps.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from onert_core import Array, Value
from onert_cpu_llvm.dense.rules import Channels, Finishing, OutputRule, RoundOnce, round_twice
from onert_cpu_llvm.emit import F32, Expr, Pointer, floor_of_fma, fma, select
from onert_cpu_llvm.numerics.fixed_point import split_multipliers

_LEAST_SLOPE = 2.0**-15  # with less, the sums that give codes would not be exact in float32
_MOST_CHANNELS = 4096  # the proof takes 2 KiB for each
_NEAR_TIE = 2.0**-26  # well above the error in float64 of a step's position, which is below 2^23


@dataclass(frozen=True)
class RoundInFloat(OutputRule):
    signed: bool
    """Whether negative sums have another intercept, and are not all clamped."""

    columns = (F32, F32, F32, F32, F32)
    cycles = 1.5

    def finish(self, total: Expr, channels: Channels, row: Pointer | None) -> Expr:
        high, low, rest, negative_rest, offset = range(len(self.columns))
        x, addend = total.to(F32), channels[rest]
        if self.signed:
            addend = select(x < channels[offset], channels[negative_rest], addend)
        return floor_of_fma(x, channels[high], fma(x, channels[low], addend))


class _Line(NamedTuple):
    """For each channel, a result is floor(sum * slope + intercept), or less `tie` if negative."""

    slope: Array
    intercept: Array
    tie: Array
    excess: Array
    """For each channel and step, by how much the least sum that reaches the step passes it."""


def fit_in_float(
    rule: OutputRule, multiplier: Array, least: Array, most: Array, out: Value, signed: bool
) -> Finishing | None:
    """`RoundInFloat` and an extra bias, if that equals `rule` for sums from `least` to `most`."""
    codes, (q, exponent) = np.iinfo(out.dtype), split_multipliers(multiplier)
    reach, once = np.maximum(-least, most), isinstance(rule, RoundOnce)
    if len(q) > _MOST_CHANNELS or exponent.max() > 0 or reach.max() >= 2**31:
        return None
    first, last = (
        np.clip(steps + out.zero_point, codes.min, codes.max)
        for total in (least, most)
        for steps in [_round_once(total, multiplier) if once else round_twice(total, q, -exponent)]
    )
    varies = first != last  # a constant channel's multiplier may be anything, and is replaced
    multiplier = np.where(varies, multiplier, 1 / 3)
    if multiplier.min() < _LEAST_SLOPE or np.any(varies & (reach > 2**30)):
        return None
    steps = np.arange(codes.min if signed else out.zero_point, codes.max) + 1 - out.zero_point
    slope, intercept, tie, excess = (_line_once if once else _line_twice)(multiplier, steps)

    # The intercept may move by this many slopes. The middle leaves the most room for errors.
    down, up = excess.min(axis=1, initial=0.5), 1 - excess.max(axis=1, initial=0)
    is_tight = down + up < 2**-19 * (1 + 2**-17 / slope)
    if np.any(varies & (is_tight | (once & (np.minimum(down, up) < _NEAR_TIE)))):
        return None
    intercept = intercept + out.zero_point + slope * (up - down) / 2
    offset = np.rint(intercept / slope)
    high, rest = slope.astype(np.float32), np.where(varies, intercept - offset * slope, first)
    columns = high * varies, (slope - high) * varies, rest, rest - tie * varies, offset
    return Finishing(RoundInFloat(signed and not once), offset.astype(np.int64), columns)


def _round_once(total: Array, multiplier: Array) -> Array:
    real = np.abs(total * multiplier)
    return np.sign(total) * (np.floor(real) + (real % 1 >= 0.5))


def _line_once(multiplier: Array, steps: Array) -> _Line:
    """It holds only if no sum is near a tie."""
    position = (steps - 0.5) / multiplier[:, None]
    return _Line(multiplier, np.array(0.5), np.array(0), np.ceil(position) - position)


def _line_twice(multiplier: Array, steps: Array) -> _Line:
    """A result is (sum * q + halves) >> bits. A negative sum subtracts `tie` too."""
    q, exponent = split_multipliers(multiplier)
    bits, tie = 31 - exponent.astype(np.int64), (exponent < 0).astype(np.int64) << 31
    halves = 2**30 + (tie << bits - 31 >> 1)
    excess = halves[:, None] - ((1 << bits) % q)[:, None] * steps
    excess[:, steps <= 0] -= tie[:, None]
    slope, intercept, less = (each / 2.0**bits for each in (q, halves, tie))
    return _Line(slope, intercept, less, excess % q[:, None] / q[:, None])
