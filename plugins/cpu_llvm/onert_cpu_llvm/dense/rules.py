"""Output rules: the bias, the scales and the rounding that turn a sum into a result.

A rule is compiled into the code, so it holds no per-channel numbers. Those are in a table that is
stored column by column, with one entry for each output channel. The bias is separate, because it
may be known only at run time.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from onert_core import Array
from onert_cpu_llvm.emit import (
    F32,
    F64,
    I32,
    I64,
    U32,
    Expr,
    Pointer,
    Type,
    clamp,
    const,
    current_target,
    decrement,
    multiply_high,
    round_to_int,
)
from onert_cpu_llvm.numerics.convert import round_half_away
from onert_cpu_llvm.numerics.fixed_point import rescale, rounding_offset, split_multipliers

_INT32 = np.iinfo(np.int32)
_CODE_BOUND = 2**20


@dataclass(frozen=True)
class Channels:
    """The bias and the table entries of one vector of output channels."""

    bias: Pointer
    columns: Sequence[Pointer]
    lanes: int
    _loaded: dict[int, Expr] = field(default_factory=dict, init=False)

    def __getitem__(self, column: int) -> Expr:
        """With 32 registers an entry is loaded once, so each block of code needs a `fresh` copy."""
        if column not in self._loaded or current_target().registers <= 16:
            self._loaded[column] = self.columns[column].reload(self.lanes)
        return self._loaded[column]

    def fresh(self) -> "Channels":
        return Channels(self.bias, self.columns, self.lanes)


@dataclass(frozen=True)
class OutputRule:
    """Adds the bias and does not rescale. It is the rule for floats and unquantized integers."""

    columns: ClassVar[tuple[Type, ...]] = ()
    cycles: ClassVar[float] = 0.5

    @staticmethod
    def table(multiplier: Array) -> Sequence[Array]:
        """The table's columns for these multipliers. A multiplier is sum scale / output scale."""
        return ()

    def start(self, channels: Channels, total: Type) -> Expr:
        """The initial value of the sum."""
        return channels.bias.reload(channels.lanes).to(total)

    def finish(self, total: Expr, channels: Channels, row: Pointer | None) -> Expr:
        """F32 results, or unclamped I32 codes. Only the rules of hybrid ops use `row`."""
        return total if total.type.is_float else total.to(I32)


class Finishing(NamedTuple):
    """A rule with the numbers of one node. Each array has an entry for each channel."""

    rule: OutputRule
    bias: Array
    columns: Sequence[Array] = ()


@dataclass(frozen=True)
class RoundTwice(OutputRule):
    """A convolution's two roundings, for any multiplier and any sum."""

    zero_point: int

    columns = (I32, I32)
    cycles = 10

    @staticmethod
    def table(multiplier: Array) -> Sequence[Array]:
        return split_multipliers(multiplier)

    def finish(self, total: Expr, channels: Channels, row: Pointer | None) -> Expr:
        if total.type.bits > 32:
            total = clamp(total, _INT32.min, _INT32.max).to(I32)
        steps = rescale(total, channels[0], channels[1])
        return clamp(steps, -_CODE_BOUND, _CODE_BOUND) + self.zero_point


@dataclass(frozen=True)
class RoundTwiceFast(OutputRule):
    """The roundings of `RoundTwice`, as one multiply-high, one addition and one shift.

    `rounding_offset` moves the first rounding into the bias. The addend cancels that offset's
    excess, and also holds the second rounding's half and the zero point.
    """

    signed: bool
    """Whether the clamp keeps results below the zero point, whose ties need a correction."""
    amplifies: bool
    """Whether some multiplier is 1 or more. Sums are then shifted left before they are offset."""

    columns = (U32, U32, I32, I32, I32, I32, I32)
    cycles = 2.25

    @classmethod
    def fit(
        cls, multiplier: Array, least: Array, most: Array, zero_point: int, signed: bool
    ) -> Finishing | None:
        """The rule and an extra bias, or None if sums from `least` to `most` could overflow it."""
        q, exponent = split_multipliers(multiplier)
        gain, shift = np.clip(exponent, 0, 31), np.maximum(-exponent, 0)
        if np.any((least < _INT32.min >> gain) | (most > _INT32.max >> gain)) or gain.max() == 31:
            return None
        least, most = least << gain, most << gain
        first, last = (round_twice(total, q, shift) + zero_point for total in (least, most))
        varies = first != last  # a constant channel's multiplier may be too small for the addend
        offset, excess = rounding_offset(np.maximum(q, 1), least)
        half, zero = (1 << shift) >> 1, zero_point << shift
        reach = np.maximum(-least, most) + half + np.abs(zero)
        if np.any(varies & ((most + offset >= 2**32) | (reach >= _INT32.max))):
            return None
        factor = np.where(varies, 2 * q, 0)
        columns = (
            factor,
            np.append(factor[1:], 0),
            np.where(varies, half + zero - excess, first),
            shift * varies,
            np.where(varies & (shift > 0), zero + 1, _INT32.min),
            gain,
            offset,
        )
        amplifies = bool(gain.any())
        return Finishing(cls(signed, amplifies), offset * (not amplifies), columns)

    def finish(self, total: Expr, channels: Channels, row: Pointer | None) -> Expr:
        factor, odd_factor, addend, shift, least_positive, gain, offset = range(len(self.columns))
        if self.amplifies:
            total = (total << channels[gain]) + channels[offset]
        product = multiply_high(total.to(U32), channels[factor], channels[odd_factor])
        scaled = product.to(I32) + channels[addend]
        if self.signed:
            scaled = decrement(scaled, scaled < channels[least_positive])
        return scaled >> channels[shift]


@dataclass(frozen=True)
class RoundOnce(OutputRule):
    """FULLY_CONNECTED's rounding: one product in float64, with ties away from zero."""

    zero_point: int

    columns = (F64,)
    cycles = 5

    @staticmethod
    def table(multiplier: Array) -> Sequence[Array]:
        return (multiplier,)

    def finish(self, total: Expr, channels: Channels, row: Pointer | None) -> Expr:
        steps = clamp(total.to(F64) * channels[0], -_CODE_BOUND, _CODE_BOUND)
        return round_half_away(steps) + self.zero_point


@dataclass(frozen=True)
class RoundToEven(OutputRule):
    """ONNX's rounding: one product in float32, with ties to even."""

    may_overflow: bool
    """Whether a multiplier is so large that a product may not fit in 32 bits."""

    columns = (F32, I32)
    cycles = 1.5

    def finish(self, total: Expr, channels: Channels, row: Pointer | None) -> Expr:
        steps = total.to(F32) * channels[0]
        if self.may_overflow:
            steps = clamp(steps, -_CODE_BOUND, _CODE_BOUND)
        return round_to_int(steps) + channels[1]


@dataclass(frozen=True)
class RoundWide(OutputRule):
    """The rounding of 64-bit sums: a multiplier of 15 bits, and ties upward."""

    columns = (I64, I64)
    cycles = 16

    @staticmethod
    def table(multiplier: Array) -> Sequence[Array]:
        q, exponent = split_multipliers(multiplier)
        short = np.minimum((q + 2**15) >> 16, 2**15 - 1)
        # With an exponent above 15, every sum but 0 saturates an int16 anyway.
        return np.where(exponent > 15, 2**15, short), np.maximum(15 - exponent, 0)

    def start(self, channels: Channels, total: Type) -> Expr:
        return const(0, total.vector(channels.lanes))

    def finish(self, total: Expr, channels: Channels, row: Pointer | None) -> Expr:
        total = clamp(total.to(I64) + super().start(channels, I64), -(2**47), 2**47)
        shift = channels[1]
        steps = (total * channels[0] + (1 << shift >> 1)) >> shift
        return clamp(steps, -_CODE_BOUND, _CODE_BOUND).to(I32)


@dataclass(frozen=True)
class DequantizeSums(OutputRule):
    """A hybrid op's float result. `row` holds the scale and the zero point of its input.

    The float operations are unfused and in LiteRT's order, because a difference in the last bit can
    change a code in the next op.
    """

    scale_twice: bool
    """Whether to multiply by the two scales one after the other, instead of by their product."""
    centered: bool
    """Whether the zero point was already subtracted from the input."""

    columns = (F32, I32)
    cycles = 1.5

    def start(self, channels: Channels, total: Type) -> Expr:
        return const(0, total.vector(channels.lanes))

    def finish(self, total: Expr, channels: Channels, row: Pointer | None) -> Expr:
        assert row is not None
        if not self.centered:
            total -= channels[1] * row.cast(I32)[1]
        real, weight_scale, scale = total.to(F32), channels[0], row[0]
        real = real * weight_scale * scale if self.scale_twice else real * (weight_scale * scale)
        return real + super().start(channels, F32)


@dataclass(frozen=True)
class DequantizeBlocks(OutputRule):
    """Like `DequantizeSums`, for a float sum that already includes the weights' scales."""

    columns = (F32,)

    def start(self, channels: Channels, total: Type) -> Expr:
        return const(0, total.vector(channels.lanes))

    def finish(self, total: Expr, channels: Channels, row: Pointer | None) -> Expr:
        assert row is not None
        centered = total - channels[0] * row.cast(I32)[1].to(F32)
        return centered * row[0] + super().start(channels, F32)


def sum_range(weights: Array, bias: Array, low: int, high: int) -> tuple[Array, Array]:
    """Each channel's least and greatest sum, for inputs from `low` to `high`."""
    gains = np.maximum(weights, 0).sum(axis=1, dtype=np.int64)
    losses = weights.sum(axis=1, dtype=np.int64) - gains
    return bias + gains * low + losses * high, bias + gains * high + losses * low


def round_twice(total: Array, q: Array, shift: Array) -> Array:
    product, half = (total * q + 2**30) >> 31, (1 << shift) >> 1
    return (product + half - ((product < 0) & (shift > 0))) >> shift
