"""Fixed-point arithmetic on I32 lanes. It rounds exactly as LiteRT's reference kernels do."""

from typing import Any

import numpy as np

from onert_core import Array
from onert_cpu_llvm.emit.expr import Expr, Index, unify
from onert_cpu_llvm.emit.functions import clamp, minimum, select
from onert_cpu_llvm.emit.types import I32, I64

_LEAST, _GREATEST = -(2**31), 2**31 - 1


def split_multipliers(real: Any) -> tuple[Array, Array]:
    """`q` in [2^30, 2^31) and `e` with real = q * 2^(e - 31). Below 2^-32, both are 0."""
    fraction, exponent = np.frexp(np.asarray(real, np.float64))
    q = np.floor(np.ldexp(fraction, 31) + 0.5).astype(np.int64)
    carry = q >> 31
    q, exponent = q >> carry, exponent + carry
    return q * (exponent >= -31), exponent * (exponent >= -31)


def split_multiplier(real: float) -> tuple[int, int]:
    """`split_multipliers` for one number."""
    q, exponent = split_multipliers(real)
    return int(q), int(exponent)


def doubling_high_multiply(x: Expr, y: Index) -> Expr:
    """x * y / 2^31, with ties upward. Only (-2^31)^2 overflows, and it saturates."""
    if isinstance(y, int) and y >= 0:
        return (x.to(I64) * y + 2**30 >> 31).to(I32)
    a, b = unify(x, y)
    product = (a.to(I64) * b.to(I64) + 2**30 >> 31).to(I32)
    return select(product.eq(_LEAST), _GREATEST, product)


def rounding_shift_right(x: Expr, bits: Index) -> Expr:
    """x / 2^bits, with ties away from zero, for 0 to 31 bits."""
    if isinstance(bits, int) and bits == 0:
        return x
    x, shift = unify(x, bits)
    mask = (1 << bits) - 1
    threshold = (x < 0).to(x.type) + (mask >> 1)
    return (x >> shift) + ((x & mask) > threshold).to(x.type)


def saturating_shift_left(x: Expr, bits: Index) -> Expr:
    """x * 2^bits, saturated to 32 bits."""
    if isinstance(bits, int):
        bits = min(bits, 31)
        if bits == 0:
            return x
    x, shift = unify(x, bits)
    shifted = x << shift
    return select((shifted >> shift).eq(x), shifted, (x >> 31) ^ _GREATEST)


def rescale(x: Expr, q: Index, exponent: Index) -> Expr:
    """x * q * 2^(exponent - 31), rounded twice: after the product, and after the shift."""
    if isinstance(exponent, Expr):
        left, right = clamp(exponent, 0, 31), -minimum(exponent, 0)
        return rounding_shift_right(
            doubling_high_multiply(saturating_shift_left(x, left), q), right
        )
    x = saturating_shift_left(x, max(exponent, 0))
    return rounding_shift_right(doubling_high_multiply(x, q), max(-exponent, 0))


def rounding_offset(q: Any, least: Any) -> tuple[Array, Array]:
    """`offset` and `excess` that turn the first rounding of `rescale` into a multiply-high:

    (x * q + 2^30) >> 31  =  ((x + offset) * 2q >> 32) - excess

    This holds when offset * 2q is an odd multiple of 2^31. The offset is the smallest such one
    that makes x + offset unsigned for every x from `least` up. `q` must be positive.
    """
    unit = 2**30 // (q & -q)
    offset = unit * (-(least // unit) | 1)
    return offset, ((offset // unit) * (q // (q & -q)) - 1) >> 1
