"""gemmlowp's fixed-point functions, which LiteRT's softmax and integer LSTM use.

A number has `bits` bits and is held in an int64. The format Qm has m integer bits.
"""

import math
from functools import cache
from typing import Any, TypeVar

import numpy as np

from onert_core import Array
from onert_cpu_llvm.emit import Expr
from onert_cpu_llvm.numerics.codes import shifted_right

_Number = TypeVar("_Number", Expr, Array)


def product(a: _Number, b: Any, bits: int) -> _Number:
    """Multiply a Qm by a Qn number, giving Q(m + n). At most one may be the minimum value."""
    return a * b + 2 ** (bits - 2) >> bits - 1


def two_over_one_plus(x: _Number, bits: int) -> _Number:
    """2 / (1 + x) in Q2, for a Q0 number x from 0 to 1, by three Newton iterations."""
    half, one = x + 2 ** (bits - 1) >> 1, 2 ** (bits - 3)
    guess = product(half, round(-32 / 17 * one), bits) + round(48 / 17 * one)
    for _ in range(3):
        guess = guess + (product(guess, one - product(half, guess, bits), bits) << 2)
    return guess


def exp_of_negative(x: Array, whole_bits: int, bits: int) -> Array:
    """exp(x) in Q0 for x <= 0, as exp(rest) * exp(-quarters / 4) with rest in [-1/4, 0)."""
    one, quarter = 2 ** (bits - 1), 2 ** (bits - 3 - whole_bits)
    rest = x % quarter - quarter
    quarters = (rest - x) // quarter
    offset = (rest << whole_bits) + one // 8  # the series is expanded around -1/8
    square = product(offset, offset, bits)
    higher = shifted_right(product(square, square, bits), 2) + product(square, offset, bits)
    series = offset + shifted_right(product(higher, round(one / 3), bits) + square, 1)
    centre = round(math.exp(-1 / 8) * one)
    result = np.minimum(centre + product(series, centre, bits), one - 1)
    for bit in range(min(whole_bits, 5) + 2):
        factor = round(math.exp(-(2**bit) / 4) * one)
        result = np.where(quarters >> bit & 1, product(result, factor, bits), result)
    return np.where(x == 0, one - 1, result) * (x >= -128 * quarter)


@cache
def logistic_table() -> Array:
    """The logistic function in Q0, for every 16-bit Q3 input in ascending order."""
    x = np.arange(-(2**15), 2**15)
    upper = np.minimum(2 * two_over_one_plus(exp_of_negative(-abs(x), 3, 16), 16), 32767)
    return np.select([x > 0, x < 0], [upper, 32767 - upper], 2**14).astype(np.int16)


@cache
def tanh_table(whole_bits: int) -> Array:
    """tanh in Q0, for every 16-bit input with `whole_bits` integer bits, in ascending order."""
    x = np.arange(-(2**15), 2**15)
    decay = exp_of_negative(-abs(x), whole_bits + 1, 16)
    size = np.minimum(4 * two_over_one_plus(decay, 16) - 2**15, 32767)
    return (np.sign(x) * size).astype(np.int16)
