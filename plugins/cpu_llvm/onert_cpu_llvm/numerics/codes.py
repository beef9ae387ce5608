"""Rounding and rescaling of codes: in NumPy to build tables, and as generated vector code."""

from collections.abc import Callable
from typing import Any

import numpy as np

from onert_core import Array, Value
from onert_cpu_llvm.emit import I32, U32, Expr, Pointer, multiply_high
from onert_cpu_llvm.numerics.convert import by_register
from onert_cpu_llvm.numerics.fixed_point import rescale, rounding_offset, split_multiplier


def all_codes(value: Value) -> Array:
    """Every code of an 8-bit or 16-bit value, as int64, in the order of its bit patterns."""
    size = value.dtype.itemsize
    return np.arange(256**size, dtype=f"u{size}").view(value.dtype).astype(np.int64)


def nearest(real: Array) -> Array:
    """Round float32 numbers with ties away from zero. Adding 0.5 is exact in float64."""
    wide = real.astype(np.float64)
    return np.trunc(wide + np.copysign(0.5, wide))


def shifted_right(x: Array, bits: int) -> Array:
    """x / 2^bits, with ties away from zero."""
    return np.sign(x) * (np.abs(x) + (1 << bits >> 1) >> bits)


def scaled(x: Array, real: Any) -> Array:
    """Multiply by a real number in NumPy, with the same roundings as `rescale`."""
    q, exponent = split_multiplier(float(real))
    raised = np.clip(x << min(max(exponent, 0), 31), -(2**31), 2**31 - 1)
    return shifted_right(raised * q + 2**30 >> 31, max(-exponent, 0))


def scaler(q: int, exponent: int, largest: int) -> tuple[Callable[[Expr, Pointer], Expr], Array]:
    """The fastest emitter of `rescale` for magnitudes up to `largest`, and its constants."""
    left, right = max(exponent, 0), max(-exponent, 0)
    if q < 2**29 or right > 30 or largest << left >= 2**30:
        return _scale_any, np.array([q, exponent], np.int32)
    offset, excess = map(int, rounding_offset(np.int64(q), np.int64(-(2**30))))
    numbers = [left, offset, 2 * q, (1 << right >> 1) - excess, -(right > 0), right]
    return _scale_small, np.array(numbers).astype(np.int32)


def _scale_any(x: Expr, numbers: Pointer) -> Expr:
    return rescale(x, numbers[0].splat(x.lanes), numbers[1].splat(x.lanes))


def _scale_small(x: Expr, numbers: Pointer) -> Expr:
    left, offset, factor, half, rounds_twice, right = (numbers[n] for n in range(6))

    def upper_half(lifted: Expr) -> Expr:
        factors = factor.to(U32).splat(lifted.lanes)
        return multiply_high(lifted.to(U32), factors, factors).to(I32)

    return by_register(upper_half, (x << left) + offset) + half + (x >> 31 & rounds_twice) >> right
