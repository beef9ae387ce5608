"""Round sums to 8 bits with fused multiply-adds, exactly as the reference's rules do.

Each of those rules is the floor of a linear function of the sum. Other slopes and intercepts give
the same results, if they move none of the function's 255 steps past a whole sum. That is proved
for each channel.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from onert_core import Array, Value
from onert_cpu_llvm.dense.rules import Channels, Finishing, OutputRule, RoundOnce, round_twice
from onert_cpu_llvm.emit import F32, I32, Expr, Pointer, floor_of_fma, fma, select
from onert_cpu_llvm.numerics.fixed_point import split_multipliers
from onert_cpu_llvm.target import Target

_LEAST_SLOPE = 2.0**-15  # with less, the sums that give codes would not be exact in float32
_MOST_SUM = 2**29  # a greater one could have the bits of an infinite or negative float
_MOST_CHANNELS = 4096  # the proof takes 2 KiB for each
_NEAR_TIE = 2.0**-26  # well above the error in float64 of a step's position, which is below 2^23
_MIDDLE = 3 << 22  # the floats within `_WINDOW` of it are the integers, and their bits count up
_MIDDLE_BITS = 0x4B400000
_WINDOW = 1 << 22


@dataclass(frozen=True)
class RoundByOneProduct(OutputRule):
    """One multiply-add, and no conversion.

    The bias gives a sum the bits of a float near `_MIDDLE`, and the addend brings the product back
    there, where floats round to integers. A sum outside that window is another float on the same
    side, so it saturates all the same.
    """

    columns = (F32, F32)
    cycles = 0.75

    def finish(self, total: Expr, channels: Channels, row: Pointer | None) -> Expr:
        return fma(total.bitcast(F32), channels[0], channels[1]).bitcast(I32) - _MIDDLE_BITS


@dataclass(frozen=True)
class RoundByTwoProducts(OutputRule):
    """Two floats hold the slope. The intercept goes into the bias, but for a rest below the slope.

    The second multiply-add rounds down, so only the first has an error.
    """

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


class _Staircase(NamedTuple):
    """A rule's results as a function of the sum, for each channel."""

    line: _Line
    steps: Array
    """The results, less the zero point, that the clamp tells from the result below."""
    zero_point: int
    varies: Array
    """Whether the channel has several results. If not, its line is a placeholder."""
    first: Array
    """The result of the least sum."""

    @property
    def has_two_intercepts(self) -> bool:
        return bool(np.any(self.steps <= 0) and np.any(self.line.tie))


def fit_in_float(
    rule: OutputRule,
    multiplier: Array,
    sums: tuple[Array, Array],
    out: Value,
    signed: bool,
    target: Target,
) -> Finishing | None:
    """A rule of this module and an extra bias, if that equals `rule` over the range of `sums`."""
    is_usable = target.fused_multiply_add and len(multiplier) <= _MOST_CHANNELS
    if not is_usable or (signed and not (isinstance(rule, RoundOnce) or target.has_rounding_modes)):
        return None
    stairs = _staircase(isinstance(rule, RoundOnce), multiplier, sums, out, signed)
    if stairs is None:
        return None
    fit = None if stairs.has_two_intercepts else _fit_one_product(stairs)
    return fit or (_fit_two_products(stairs) if target.has_rounding_modes else None)


def _staircase(
    once: bool, multiplier: Array, sums: tuple[Array, Array], out: Value, signed: bool
) -> _Staircase | None:
    codes, (q, exponent) = np.iinfo(out.dtype), split_multipliers(multiplier)
    if exponent.max() > 0 or np.abs(sums).max() > _MOST_SUM:
        return None
    first, last = (
        np.clip(steps + out.zero_point, codes.min, codes.max)
        for total in sums
        for steps in [_round_once(total, multiplier) if once else round_twice(total, q, -exponent)]
    )
    varies = first != last
    if np.any(varies & (multiplier < _LEAST_SLOPE)):
        return None
    # A constant channel's multiplier may be anything. It takes that of another channel.
    multiplier = np.where(varies, multiplier, multiplier[varies][0] if varies.any() else 1 / 3)
    if not np.ptp(multiplier):  # one proof serves all channels
        multiplier = multiplier[:1]
    steps = np.arange(codes.min if signed else out.zero_point, codes.max) + 1 - out.zero_point
    line = (_line_once if once else _line_twice)(multiplier, steps)
    if once and np.minimum(*_room(line.excess)).min() < _NEAR_TIE:
        return None
    return _Staircase(line, steps, out.zero_point, varies, first)


def _room(excess: Array) -> tuple[Array, Array]:
    """By how many slopes the intercept may move down, and up."""
    return excess.min(axis=-1, initial=0.5), 1 - excess.max(axis=-1, initial=0.5)


def _fit_one_product(stairs: _Staircase) -> Finishing | None:
    """The addend is an integer, so the intercept must come from a number added to the sum."""
    (exact, intercept, _, excess), varies = stairs.line, stairs.varies
    # Try the floats on both sides of the slope, and keep the one that leaves more room.
    nearest = exact.astype(np.float32)
    slopes = np.array([nearest, np.nextafter(nearest, np.float32(nearest < exact))], np.float64)
    edges = (stairs.steps - intercept[:, None]) / exact[:, None] + excess
    downs, ups = _room(excess + (slopes / exact - 1)[..., None] * edges)
    ups += slopes / exact - 1
    slope, down, up = np.where(np.argmax(downs + ups, 0), *np.stack([slopes, downs, ups], 1)[::-1])
    tolerance = exact * ((down + up) / 2 - _NEAR_TIE)
    if tolerance.min() <= 0:
        return None

    # Rounding to the nearest adds one half.
    wanted = intercept + stairs.zero_point - 0.5 + exact * (up - down) / 2 - _MIDDLE * slope % 1
    offset = _multiple_near(slope, wanted, tolerance)
    whole = np.rint(offset * slope - wanted)
    addend = _MIDDLE - _MIDDLE * slope // 1 - whole
    is_near = np.abs(offset * slope - whole - wanted) <= tolerance
    is_inside = np.abs(offset) + np.abs(edges).max(axis=1, initial=0) + 2 < _WINDOW
    if not np.all(is_near & is_inside & (addend > 0)):
        return None
    columns = slope * varies, np.where(varies, addend, _MIDDLE + stairs.first)
    return Finishing(RoundByOneProduct(), offset.astype(np.int64) + _MIDDLE_BITS, columns)


def _multiple_near(slope: Array, wanted: Array, tolerance: Array) -> Array:
    """A small integer n for which n * slope is near `wanted`, modulo 1. It may not be near enough.

    Euclid's algorithm yields ever smaller `gaps`, each of which is `counts` slopes modulo 1.
    """
    found, error = np.zeros_like(slope), wanted - np.rint(wanted)
    earlier_counts, earlier_gaps, counts, gaps = found, np.ones_like(slope), found + 1, slope
    while np.any(usable := (np.abs(error) > tolerance) & (gaps != 0) & (np.abs(counts) < _WINDOW)):
        divisors = np.where(usable, gaps, np.inf)
        times, quotients = np.rint(error / divisors), np.rint(earlier_gaps / divisors)
        found, error = found + times * counts, error - times * gaps
        earlier_counts, counts = counts, earlier_counts - quotients * counts
        earlier_gaps, gaps = gaps, (earlier_gaps - quotients * gaps) * usable
    return found


def _fit_two_products(stairs: _Staircase) -> Finishing | None:
    (slope, intercept, tie, excess), varies = stairs.line, stairs.varies
    down, up = _room(excess)
    if np.any(down + up < 2**-19 * (1 + 2**-17 / slope)):
        return None
    # The middle leaves the most room for errors.
    intercept = intercept + stairs.zero_point + slope * (up - down) / 2
    offset = np.rint(intercept / slope) * varies
    high, rest = (
        slope.astype(np.float32),
        np.where(varies, intercept - offset * slope, stairs.first),
    )
    columns = high * varies, (slope - high) * varies, rest, rest - tie * varies, offset
    return Finishing(
        RoundByTwoProducts(stairs.has_two_intercepts), offset.astype(np.int64), columns
    )


def _round_once(total: Array, multiplier: Array) -> Array:
    real = np.abs(total * multiplier)
    return np.sign(total) * (np.floor(real) + (real % 1 >= 0.5))


def _line_once(multiplier: Array, steps: Array) -> _Line:
    """It holds only if no sum is near a tie."""
    position = (steps - 0.5) / multiplier[:, None]
    return _Line(
        multiplier, np.full_like(multiplier, 0.5), np.array(0), np.ceil(position) - position
    )


def _line_twice(multiplier: Array, steps: Array) -> _Line:
    """A result is (sum * q + halves) >> bits. A negative sum subtracts `tie` too."""
    q, exponent = split_multipliers(multiplier)
    bits, tie = 31 - exponent.astype(np.int64), (exponent < 0).astype(np.int64) << 31
    halves = 2**30 + (tie << bits - 31 >> 1)
    excess = halves[:, None] - ((1 << bits) % q)[:, None] * steps
    excess[:, steps <= 0] -= tie[:, None]
    slope, intercept, less = (each / 2.0**bits for each in (q, halves, tie))
    return _Line(slope, intercept, less, excess % q[:, None] / q[:, None])
