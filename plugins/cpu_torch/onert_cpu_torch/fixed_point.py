"""The integer arithmetic of quantized kernels, on int64 tensors that hold 32-bit numbers.

Each function takes Python numbers as well as tensors, and returns tensors.
"""

from typing import Any

import torch
from torch import Tensor

INT32_MIN, INT32_MAX = -(2**31), 2**31 - 1
QUANTIZED = ("qint8", "quint8", "qint16")


def as_float64(real: Any) -> Tensor:
    """Convert a number, an array or a tensor to float64, without rounding it to float32 first."""
    return real.double() if isinstance(real, Tensor) else torch.tensor(real, dtype=torch.float64)


def round_half_away(real: Any) -> Tensor:
    """The nearest whole number, as a float; ties go away from zero."""
    real = real if isinstance(real, Tensor) else as_float64(real)
    return torch.where(real.frac().abs() == 0.5, real + real.frac(), real.round())


def quantize_multiplier(real: Any) -> tuple[Tensor, Tensor]:
    """`q` in [2^30, 2^31) and `e` with real = q * 2^(e - 31). Below 2^-32, both are 0."""
    mantissa, exponent = torch.frexp(as_float64(real))
    q = round_half_away(mantissa * 2**31).long()
    carry = (q > INT32_MAX).long()
    exponent = exponent + carry
    kept = exponent >= -31
    return (q >> carry) * kept, exponent * kept


def doubling_high_multiply(a: Any, b: Any) -> Tensor:
    """a * b / 2^31, with ties upward. Only (-2^31)^2 overflows, and it saturates."""
    halves = (_wide(a) * _wide(b)) >> 30
    return ((halves + 1) >> 1).clamp(max=INT32_MAX)


def rounding_shift_right(x: Any, bits: Any) -> Tensor:
    """x / 2^bits, with ties away from zero."""
    x, bits = _wide(x), _wide(bits)
    return x.sign() * ((x.abs() + ((1 << bits) >> 1)) >> bits)


def saturating_shift_left(x: Any, bits: Any) -> Tensor:
    """x * 2^bits, saturated to 32 bits."""
    return (_wide(x) << _wide(bits).clamp(max=31)).clamp(INT32_MIN, INT32_MAX)


def rescale(x: Any, q: Any, exponent: Any) -> Tensor:
    """x * q * 2^(exponent - 31), rounded twice: after the product, and after the shift."""
    exponent = _wide(exponent)
    raised = saturating_shift_left(x, exponent.clamp(min=0))
    return rounding_shift_right(doubling_high_multiply(raised, q), (-exponent).clamp(min=0))


def rescale_wide(x: Any, q: Any, exponent: Any) -> Tensor:
    """`rescale` for a 48-bit `x`, with `q` rounded to 15 bits. It rounds once, ties upward."""
    short = rounding_shift_right(q, 16).clamp(max=2**15 - 1)
    product = _wide(x).clamp(-(2**47), 2**47) * short
    bits = 15 - _wide(exponent)
    lowered = ((product >> (bits - 1).clamp(min=0)) + 1) >> 1
    raised = saturating_shift_left(product.clamp(INT32_MIN, INT32_MAX), (-bits).clamp(min=0))
    return torch.where(bits > 0, lowered, raised)


def _wide(number: Any) -> Tensor:
    return number.long() if isinstance(number, Tensor) else torch.tensor(number, dtype=torch.int64)
