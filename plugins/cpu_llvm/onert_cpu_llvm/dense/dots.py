"""The multiply-accumulate steps that kernels are built from.

Every step takes one 32-bit word of input, which holds one float, two int16 or four bytes, and a
vector with as many weights in each lane. So one loop nest serves every type.

Where there are too few channels to fill the lanes, a step is *spread*: it takes several words, and
each channel has a lane for each of them.
"""

from dataclasses import dataclass

import numpy as np

from onert_core import Array
from onert_cpu_llvm.emit import (
    F32,
    F64,
    I8,
    I16,
    I32,
    I64,
    U8,
    Expr,
    Pointer,
    Type,
    const,
    dot_pairs,
    dot_quads,
    fma,
)
from onert_cpu_llvm.target import Target


@dataclass(frozen=True)
class Dot:
    """The float step, and what the integer ones have in common with it."""

    element: Type = F32
    """The type in which it takes the input."""
    weight: Type = F32
    """The type in which weights are kept. A narrower one halves the traffic, for one more step."""
    total: Type = F32
    spread: int = 1

    @property
    def depth(self) -> int:
        """The number of products that one step adds for each channel."""
        return self.spread * 32 // self.element.bits

    def word(self, x: Pointer, channels: int, count: int) -> Expr:
        """The input of one step, for each channel. Only its first `count` terms have a weight."""
        if self.spread == 1:
            return x.cast(F32 if self.element.is_float else I32).load().splat(channels)
        if self.element.is_float:  # whatever lies beyond could be NaN
            words = x.load(self.spread, count)
        else:
            words = x.cast(I32).load(self.spread)
        if self.spread == 2:
            return words.bitcast(F64).splat(channels).bitcast(words.type.element)
        return words.shuffle([*range(self.spread)] * channels)

    def factors(self, weights: Pointer, channels: int) -> Expr:
        """The weights of one step. Any that are kept in a narrower type are widened."""
        factors = weights.load(channels * self.depth)
        return factors.to(self.element) if self.widens else factors

    @property
    def widens(self) -> bool:
        return self.weight.bits < self.element.bits

    def add(self, total: Expr, word: Expr, factors: Expr) -> Expr:
        return fma(word, factors, total)

    def cycles(self, target: Target) -> float:
        """The time that one step takes among many."""
        return 0.5

    def latency(self, target: Target) -> int:
        """The cycles until the next step can add to the same total."""
        return 4

    def spare_registers(self, target: Target) -> int:
        """The registers that a step needs beside its operands."""
        return 0 if target.fused_multiply_add else 1


@dataclass(frozen=True)
class Pairs(Dot):
    """Two int16 products."""

    element: Type = I16
    weight: Type = I16
    total: Type = I32

    def add(self, total: Expr, word: Expr, factors: Expr) -> Expr:
        return dot_pairs(total, word, factors)

    def cycles(self, target: Target) -> float:
        return 0.5 if target.byte_dot else 0.6

    def latency(self, target: Target) -> int:
        return 4 if target.byte_dot else 1

    def spare_registers(self, target: Target) -> int:
        return 0 if target.byte_dot == "unsigned" else 1


@dataclass(frozen=True)
class LongPairs(Pairs):
    """Two int16 products, where the total may outgrow 32 bits."""

    total: Type = I64

    def add(self, total: Expr, word: Expr, factors: Expr) -> Expr:
        # Of all the sums of two products only 2^31 wraps, and 2^31 - 1 does not.
        return total + dot_pairs(const(-1, I32.vector(total.lanes)), word, factors).to(I64) + 1

    def cycles(self, target: Target) -> float:
        return 3

    def spare_registers(self, target: Target) -> int:
        return target.registers * 5 // 8  # each total takes two


@dataclass(frozen=True)
class Quads(Dot):
    """Four byte products, where the target has an instruction for them."""

    weight: Type = I8
    total: Type = I32

    def add(self, total: Expr, word: Expr, factors: Expr) -> Expr:
        return dot_quads(total, word, factors)

    def spare_registers(self, target: Target) -> int:
        return 0


def byte_dot(target: Target) -> Quads:
    return Quads(I8 if target.byte_dot == "signed" else U8)


def fits_bytes(weights: Array) -> bool:
    return bool(weights.min() >= -128 and weights.max() <= 127)


def fits_halves(weights: Array, target: Target) -> bool:
    """Whether they lose nothing as float16, as when a model stores them so, and widen cheaply."""
    with np.errstate(over="ignore"):
        return target.family != "portable" and np.array_equal(weights.astype(np.float16), weights)
