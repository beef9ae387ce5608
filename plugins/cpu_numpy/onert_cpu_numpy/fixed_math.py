"""Transcendental functions in fixed point, by gemmlowp's algorithms.

A number in Qm is a signed integer of `bits` bits, of which m are integer bits. It is held in
an int64 array. In Q0 the greatest integer stands for 1.
"""

import math
from typing import Any

import numpy as np

from onert_core import Array
from onert_cpu_numpy.fixed_point import INT32_MAX, rounding_shift_right


def multiply(a: Any, b: Any, bits: int = 32) -> Array:
    """Qm times Qn, in Q(m + n). Ties go upward, and only (-1)^2 saturates."""
    product = np.multiply(a, b, dtype=np.int64)
    return np.minimum((product + (1 << bits - 2)) >> bits - 1, _one(bits))


def shift_left(x: Any, count: Any, bits: int = 32) -> Array:
    """x * 2^count, saturated: from Qm to Q(m - count)."""
    return np.clip(np.left_shift(x, count, dtype=np.int64), -_one(bits) - 1, _one(bits))


def bit_length(x: Any) -> Array:
    """The number of bits in each non-negative integer, which must be below 2^53."""
    return np.frexp(x)[1].astype(np.int64)


def exp_on_negative(x: Array, integer_bits: int, bits: int = 32) -> Array:
    """exp(x) in Q0, for x <= 0 in Q`integer_bits`."""
    point = bits - 1 - integer_bits
    quarter = 1 << point - 2
    near_zero = (x & quarter - 1) - quarter
    result = _exp_near_zero(shift_left(near_zero, integer_bits, bits), bits)
    whole_quarters = near_zero - x
    for power in range(-2, min(integer_bits, 5)):
        factor = _constant(math.exp(-(2.0**power)), 0, bits)
        has_power = whole_quarters >> point + power & 1
        result = np.where(has_power, multiply(result, factor, bits), result)
    return np.where(x == 0, _one(bits), np.where(x < -32 << point, 0, result))


def logistic(x: Array, integer_bits: int, bits: int = 32) -> Array:
    """1 / (1 + exp(-x)) in Q0, for x in Q`integer_bits`."""
    upper = one_over_one_plus(exp_on_negative(-np.abs(x), integer_bits, bits), bits)
    return np.where(x == 0, 1 << bits - 2, np.where(x > 0, upper, _one(bits) - upper))


def tanh(x: Array, integer_bits: int, bits: int = 32) -> Array:
    """tanh(x) = 2 / (1 + exp(-2x)) - 1 in Q0, for x in Q`integer_bits`."""
    decay = exp_on_negative(-np.abs(x), integer_bits + 1, bits)
    return np.sign(x) * shift_left(_two_over_one_plus(decay, bits) - (1 << bits - 3), 2, bits)


def one_over_one_plus(x: Array, bits: int = 32) -> Array:
    """1 / (1 + x) in Q0, for x from 0 to 1 in Q0."""
    return shift_left(_two_over_one_plus(x, bits), 1, bits)


def reciprocal(x: Array) -> tuple[Array, Array]:
    """`r` in Q0 and `n` with 1 / x = r * 2^-n, for integers x > 0."""
    n = bit_length(x) - 1
    mantissa = np.where(n > 31, x >> np.abs(n - 31), x << np.abs(31 - n))
    return one_over_one_plus(mantissa - 2**31), n


def inverse_sqrt(x: Array) -> tuple[Array, Array]:
    """`q` and `e`, as `rescale` takes them, for 1 / sqrt(x). Integers below 2 count as 1."""
    pairs = (29 - bit_length(np.maximum(x, 1))) // 2  # powers of 4 that bring x into [2^27, 2^29)
    scaled = np.where(pairs < 0, x >> 2 * np.abs(pairs), x << 2 * np.abs(pairs))
    half = rounding_shift_right(scaled >> 1, 1)
    root = np.full_like(half, 1 << 28)
    for _ in range(5):  # Newton's method in Q3
        cube = shift_left(multiply(multiply(root, root), root), 6)
        root = shift_left(multiply(3 << 27, root) - multiply(half, cube), 3)
    root, exponent = multiply(root, _constant(math.sqrt(0.5))), pairs - 11
    q = np.where(x <= 1, INT32_MAX, root << np.maximum(exponent, 0))
    return q, np.where(x <= 1, 0, np.minimum(exponent, 0))


def log(x: Array, integer_bits: int) -> Array:
    """log(x) in Q5, for x >= 1 in Q`integer_bits`."""
    # Write x = r * 2^power with r near 2^(-1/4). Of the two candidates, take the smaller r.
    root_half, centre = _constant(0.5**0.5), _constant(0.5**0.25)
    room, other_room = 31 - bit_length(x), 31 - bit_length(multiply(x, root_half))
    r = np.minimum(shift_left(multiply(x << room, root_half), 1), shift_left(x, other_room))
    quarters = np.maximum(4 * (integer_bits - room) - 3, 4 * (integer_bits - other_room) - 1)

    # A Pade approximant of log(r / centre).
    fourth_root = 2**0.25
    mean, gap = (r + centre + 1) >> 1, 2 * (r - centre)
    square = multiply(gap, gap)
    cubic = multiply(multiply(gap, square), _constant(11 / 240 * fourth_root))
    series = _constant(2 / fourth_root - fourth_root) + gap
    series += multiply(_constant(fourth_root / 20), square)
    denominator = multiply(mean, series) + multiply(_constant(fourth_root / 4), gap)
    numerator = rounding_shift_right(multiply(gap, r) + cubic, 6)
    fraction = multiply(numerator, one_over_one_plus(denominator))
    return shift_left(multiply(quarters << 23, _constant(math.log(2))) + fraction, 1)


def _exp_near_zero(x: Array, bits: int) -> Array:
    """exp(x) for x in [-1/4, 0), in Q0: Taylor's series to the fourth power around -1/8."""
    offset = x + (1 << bits - 4)
    square = multiply(offset, offset, bits)
    cube, fourth = multiply(square, offset, bits), multiply(square, square, bits)
    high_terms = multiply(rounding_shift_right(fourth, 2) + cube, _constant(1 / 3, 0, bits), bits)
    series = offset + rounding_shift_right(high_terms + square, 1)
    centre = _constant(math.exp(-1 / 8), 0, bits)
    return np.minimum(centre + multiply(centre, series, bits), _one(bits))


def _two_over_one_plus(x: Array, bits: int) -> Array:
    """2 / (1 + x) in Q2: three steps of Newton's method from the best linear guess."""
    half = (x + _one(bits) + 1) >> 1
    guess = _constant(48 / 17, 2, bits) + multiply(half, _constant(-32 / 17, 2, bits), bits)
    for _ in range(3):
        residual = (1 << bits - 3) - multiply(half, guess, bits)
        guess = guess + shift_left(multiply(guess, residual, bits), 2, bits)
    return guess


def _constant(real: float, integer_bits: int = 0, bits: int = 32) -> int:
    return round(real * 2 ** (bits - 1 - integer_bits))


def _one(bits: int) -> int:
    return (1 << bits - 1) - 1
