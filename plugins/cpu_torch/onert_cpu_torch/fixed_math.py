"""gemmlowp's fixed-point functions, on int64 tensors that hold signed numbers of `bits` bits.

Qm has m integer bits. In Q0 the greatest integer stands for 1.
"""

import math
from typing import Any

import torch
from torch import Tensor

from onert_cpu_torch.fixed_point import INT32_MAX, rounding_shift_right


def multiply(a: Tensor, b: Any, bits: int = 32) -> Tensor:
    """Qm times Qn, in Q(m + n), with ties upward."""
    halves = (a * b) >> (bits - 2)
    return _saturated((halves + 1) >> 1, bits)


def shift_left(x: Tensor, count: Any, bits: int = 32) -> Tensor:
    """x * 2^count, saturated."""
    return _saturated(x << count, bits)


def bit_length(x: Tensor) -> Tensor:
    return torch.frexp(x.double()).exponent.long()


def exp_on_negative(x: Tensor, integer_bits: int, bits: int = 32) -> Tensor:
    """exp(x) in Q0, for x <= 0 in Q`integer_bits`."""
    quarter = 2 ** (bits - 3 - integer_bits)
    quarters = -1 - x // quarter  # x = rest - quarters / 4, with the rest in [-1/4, 0)
    t = shift_left(x + quarters * quarter, integer_bits, bits) + _fixed(1 / 8, bits)

    # exp(t - 1/8), by Taylor's series to t^4.
    t2 = multiply(t, t, bits)
    t3_and_t4 = multiply(t2, t, bits) + rounding_shift_right(multiply(t2, t2, bits), 2)
    expm1 = t + rounding_shift_right(t2 + multiply(t3_and_t4, _fixed(1 / 3, bits), bits), 1)
    anchor = _fixed(math.exp(-1 / 8), bits)
    power = _saturated(multiply(expm1, anchor, bits) + anchor, bits)

    for bit in range(min(integer_bits, 5) + 2):
        decayed = multiply(power, _fixed(math.exp(-(2**bit) / 4), bits), bits)
        power = decayed.where((quarters >> bit) % 2 == 1, power)
    return power.masked_fill(quarters >= 128, 0).masked_fill(x == 0, _fixed(1, bits) - 1)


def logistic(x: Tensor, integer_bits: int, bits: int = 32) -> Tensor:
    """1 / (1 + exp(-x)) in Q0, for x in Q`integer_bits`."""
    share = one_over_one_plus(exp_on_negative(-x.abs(), integer_bits, bits), bits)
    return share.where(x > 0, _fixed(1, bits) - 1 - share).masked_fill(x == 0, _fixed(0.5, bits))


def tanh(x: Tensor, integer_bits: int, bits: int = 32) -> Tensor:
    """tanh(x) in Q0, for x in Q`integer_bits`."""
    one_more = _inverse_of_mean(exp_on_negative(-x.abs(), integer_bits + 1, bits), bits)
    return shift_left(one_more - _fixed(1, bits - 2), 2, bits) * x.sign()


def one_over_one_plus(x: Tensor, bits: int = 32) -> Tensor:
    """1 / (1 + x), from Q0 to Q0."""
    return _saturated(2 * _inverse_of_mean(x, bits), bits)


def reciprocal(x: Tensor) -> tuple[Tensor, Tensor]:
    """`r` in Q0 and `n` with 1 / x = r * 2^-n, for integers x > 0."""
    mantissa, exponent = torch.frexp(x.double())
    return one_over_one_plus((mantissa * 2**32).long() - 2**31), exponent.long() - 1


def inverse_sqrt(x: Tensor) -> tuple[Tensor, Tensor]:
    """`q` and `e`, as `rescale` takes them, for 1 / sqrt(x). Integers below 2 count as 1."""
    small, x = x < 2, x.clamp(min=2)
    fours = (29 - bit_length(x)) >> 1
    half_x = ((x.double() * 4 ** fours.double()).long() // 2 + 1) // 2  # in Q3, below 1/2
    y = torch.full_like(x, _fixed(1, 29))
    for _ in range(5):  # y = 1.5 y - (x / 2) y^3
        y3 = shift_left(multiply(y, multiply(y, y)), 6)
        y = shift_left(multiply(y, _fixed(1.5, 29)) - multiply(y3, half_x), 3)
    q = multiply(y, _fixed(0.5**0.5)) << (fours - 11).clamp(min=0)
    return q.masked_fill(small, INT32_MAX), (fours - 11).clamp(max=0).masked_fill(small, 0)


def log(x: Tensor, integer_bits: int) -> Tensor:
    """log(x) in Q5, for x >= 1 in Q`integer_bits`: a Pade approximant around 2^(-1/4)."""
    c = 2**0.25
    plain_shift = 31 - bit_length(x)
    turned_shift = 31 - bit_length(multiply(x, _fixed(c**-2)))
    turned = shift_left(multiply(x << plain_shift, _fixed(c**-2)), 1)
    r = turned.minimum(shift_left(x, turned_shift))
    log2_rest = (4 * integer_bits - (4 * plain_shift + 3).minimum(4 * turned_shift + 1)) * 2**23

    d = (r - _fixed(1 / c)) * 2
    d2 = multiply(d, d)
    above = multiply(d, r) + multiply(multiply(d, d2), _fixed(11 * c / 240))
    bracket = multiply(d2, _fixed(c / 20)) + d + _fixed(2 / c - c)
    below = multiply(bracket, (r + _fixed(1 / c) + 1) // 2) + multiply(d, _fixed(c / 4))
    log_r = multiply(rounding_shift_right(above, 6), one_over_one_plus(below))
    return shift_left(log_r + multiply(log2_rest, _fixed(math.log(2))), 1)


def _inverse_of_mean(x: Tensor, bits: int) -> Tensor:
    """1 / ((1 + x) / 2) in Q2, by Newton's method."""
    mean = (x + _fixed(1, bits)) // 2
    y = multiply(mean, _fixed(-32 / 17, bits - 2), bits) + _fixed(48 / 17, bits - 2)
    for _ in range(3):
        y = y + shift_left(
            multiply(y, _fixed(1, bits - 2) - multiply(mean, y, bits), bits), 2, bits
        )
    return y


def _fixed(real: float, bits: int = 32) -> int:
    """`real` in Q0 with `bits` bits. That is the same integer as in Qm with `bits` + m bits."""
    return round(math.ldexp(real, bits - 1))


def _saturated(x: Tensor, bits: int) -> Tensor:
    return x.clamp(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
