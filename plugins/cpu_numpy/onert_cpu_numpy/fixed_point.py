"""The integer arithmetic of quantized kernels. Values are int64 arrays that hold 32-bit numbers."""

import math
from typing import Any

import numpy as np

from onert_core import Array

INT32_MIN, INT32_MAX = -(2**31), 2**31 - 1
QUANTIZED = ("qint8", "quint8", "qint16")


def round_half_away(real: Any) -> Array:
    """The nearest whole number, as a float; ties go away from zero."""
    whole = np.trunc(real)
    return whole + np.where(np.abs(real - whole) >= 0.5, np.sign(real), 0)


def quantize_multiplier(real: Any) -> tuple[Array, Array]:
    """`q` in [2^30, 2^31) and `e` with real = q * 2^(e - 31). Below 2^-32, both are 0."""
    fraction, exponent = np.frexp(np.asarray(real, np.float64))
    q = round_half_away(fraction * 2**31).astype(np.int64)
    carried = q == 2**31
    q, exponent = np.where(carried, q // 2, q), exponent.astype(np.int64) + carried
    vanishes = exponent < -31
    return np.where(vanishes, 0, q), np.where(vanishes, 0, exponent)


def power_of_two(scale: float) -> int | None:
    """The n with scale = 2^n, if there is one to within the 0.001 that LiteRT allows."""
    power = math.log2(scale)
    return round(power) if abs(power - round(power)) < 1e-3 else None


def doubling_high_multiply(a: Any, b: Any) -> Array:
    """a * b / 2^31, with ties upward. Only (-2^31)^2 overflows, and it saturates."""
    return np.minimum((np.multiply(a, b, dtype=np.int64) + 2**30) >> 31, INT32_MAX)


def rounding_shift_right(x: Any, bits: Any) -> Array:
    """x / 2^bits, with ties away from zero."""
    half = (np.int64(1) << bits) >> 1
    return (x + half - ((x < 0) & (half > 0))) >> bits


def saturating_shift_left(x: Any, bits: Any) -> Array:
    """x * 2^bits, saturated to 32 bits."""
    return np.clip(np.asarray(x, np.int64) << np.minimum(bits, 31), INT32_MIN, INT32_MAX)


def rescale(x: Any, q: Any, exponent: Any) -> Array:
    """x * q * 2^(exponent - 31), rounded twice: after the product, and after the shift."""
    if np.any(exponent > 0):
        x = saturating_shift_left(x, np.maximum(exponent, 0))
    return rounding_shift_right(doubling_high_multiply(x, q), np.maximum(-exponent, 0))


def rescale_wide(x: Any, q: Any, exponent: Any) -> Array:
    """`rescale` for a 48-bit `x`, with `q` rounded to 15 bits. It rounds once, ties upward."""
    product = np.clip(x, -(2**47), 2**47) * np.minimum((q + 2**15) >> 16, 2**15 - 1)
    if np.any(exponent > 15):
        raised = saturating_shift_left(
            product.clip(INT32_MIN, INT32_MAX), np.maximum(exponent - 15, 0)
        )
        product = np.where(exponent > 15, raised, product)
    bits = np.maximum(15 - exponent, 0)
    return (product + ((np.int64(1) << bits) >> 1)) >> bits
