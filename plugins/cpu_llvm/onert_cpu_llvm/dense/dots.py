"""The multiply-accumulate steps that kernels are built from.

Each step multiplies one 32-bit word of input by a vector of weights. The word holds one float, two
int16 or four bytes, and so does each lane of the weights. So one loop nest serves all types.

If there are too few channels to fill the lanes, a step is *spread*: it takes several input words,
and each channel has one lane for each word.
"""

from dataclasses import dataclass

import numpy as np

from onert_core import Array
from onert_cpu_llvm.emit import (
    F16,
    F32,
    F64,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    Expr,
    Pointer,
    Type,
    const,
    dot_pairs,
    dot_quads,
    fma,
)
from onert_cpu_llvm.target import Target

BFLOAT16 = U16
"""As the stored type of float weights, it holds the upper half of each float32."""

_SAMPLE = 1024


@dataclass(frozen=True)
class Dot:
    """The multiply-accumulate step for floats, and the base class of the integer steps."""

    element: Type = F32
    """The element type of the input."""
    weight: Type = F32
    """The stored type of the weights. A narrower type halves the traffic, but must be widened."""
    total: Type = F32
    spread: int = 1

    @property
    def depth(self) -> int:
        """The number of products that one step adds for each channel."""
        return self.spread * 32 // self.element.bits

    def word(self, x: Pointer, channels: int, count: int) -> Expr:
        """Load one step's input, repeated for each channel. Only `count` terms have weights."""
        if self.spread == 1:
            return x.cast(F32 if self.element.is_float else I32).load().splat(channels)
        if self.element.is_float:  # the memory after them could hold NaN
            words = x.load(self.spread, count)
        else:
            words = x.cast(I32).load(self.spread)
        if self.spread == 2:
            return words.bitcast(F64).splat(channels).bitcast(words.type.element)
        return words.shuffle([*range(self.spread)] * channels)

    def factors(self, weights: Pointer, channels: int) -> Expr:
        """Load the weights of one step, and widen them if they are stored in a narrower type."""
        factors = weights.load(channels * self.depth)
        if self.weight == BFLOAT16:
            return (factors.to(U32) << 16).bitcast(F32)
        return factors.to(self.element) if self.widens else factors

    def stored(self, weights: Array) -> Array:
        """The weights in their stored type, which must hold them exactly."""
        if self.weight == BFLOAT16:
            return (_float_bits(weights) >> 16).astype(np.uint16)
        return weights.astype(self.weight.dtype, copy=False)

    @property
    def widens(self) -> bool:
        return self.weight.bits < self.element.bits

    def add(self, total: Expr, word: Expr, factors: Expr) -> Expr:
        return fma(word, factors, total)

    def cycles(self, target: Target) -> float:
        """The cycles per step when many independent steps run."""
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
        # A pair's sum overflows only if it is 2^31. Subtracting 1 first prevents that.
        return total + dot_pairs(const(-1, I32.vector(total.lanes)), word, factors).to(I64) + 1

    def cycles(self, target: Target) -> float:
        return 3

    def spare_registers(self, target: Target) -> int:
        return target.registers * 5 // 8  # each 64-bit total needs two registers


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


def narrowest_float(weights: Array, target: Target) -> Type:
    """The smallest type that holds all these weights exactly. Most LLMs are trained in bfloat16."""
    parts = weights.flat[:_SAMPLE], weights  # a sample rules most weights out quickly
    if not any(np.bitwise_or.reduce(_float_bits(part), axis=None) & 0xFFFF for part in parts):
        return BFLOAT16
    return F16 if all(fits_halves(part, target) for part in parts) else F32


def fits_halves(weights: Array, target: Target) -> bool:
    """Whether the weights are exact in float16, and the target converts float16 quickly."""
    with np.errstate(over="ignore"):
        return target.family != "portable" and np.array_equal(weights.astype(np.float16), weights)


def _float_bits(weights: Array) -> Array:
    return weights.astype(np.float32, copy=False).view(np.uint32)
