"""The multiply-accumulate steps that kernels are built from.

Every step takes one 32-bit word of input, which holds one float, two int16 or four bytes, and a
vector with as many weights in each lane. So one loop nest serves every type.
"""

from dataclasses import dataclass

from onert_cpu_llvm.emit import (
    F32,
    I8,
    I16,
    I32,
    I64,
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
    """The type in which weights are kept."""
    total: Type = F32

    @property
    def depth(self) -> int:
        """The number of products that one step adds to each lane."""
        return 32 // self.element.bits

    def word(self, x: Pointer, lanes: int) -> Expr:
        """The input's next word, in every lane."""
        return x.cast(F32 if self.element.is_float else I32).load().splat(lanes)

    def factors(self, weights: Pointer, lanes: int) -> Expr:
        """The weights of one step."""
        return weights.load(lanes * self.depth)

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
    """Two int16 products. Weights kept as bytes halve the traffic, for one more instruction."""

    element: Type = I16
    weight: Type = I16
    total: Type = I32

    def factors(self, weights: Pointer, lanes: int) -> Expr:
        return super().factors(weights, lanes).to(I16)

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
