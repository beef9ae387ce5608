"""The rules by which LiteRT and ONNX rescale a sum of products to the output's scale.

Each takes the ratio of the scales and a bound on the sums. It returns a function that rescales
int64 sums, and that may overwrite its argument.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from onert_core import Array
from onert_cpu_numpy.fixed_point import (
    INT32_MAX,
    INT32_MIN,
    quantize_multiplier,
    rescale,
    rescale_wide,
    round_half_away,
)

Requantize: TypeAlias = Callable[[Array], Array]
Rule: TypeAlias = Callable[[Array, int], Requantize]


def round_once(ratio: Array, largest_sum: int) -> Requantize:
    """Multiply in float64, and round with ties away from zero."""
    return lambda total: round_half_away(total * ratio)


def round_to_even(ratio: Array, largest_sum: int) -> Requantize:
    """Multiply in float32, and round with ties to even. This is ONNX's rule."""
    return lambda total: np.rint(total.astype(np.float32) * ratio)


def round_wide(ratio: Array, largest_sum: int) -> Requantize:
    """Multiply a 64-bit sum by a multiplier of 15 bits."""
    q, exponent = quantize_multiplier(ratio)
    return lambda total: rescale_wide(total, q, exponent)


def round_twice(ratio: Array, largest_sum: int) -> Requantize:
    """Multiply a 32-bit sum by a multiplier of 31 bits, as `rescale` does."""
    q, exponent = quantize_multiplier(ratio)
    if largest_sum > INT32_MAX or np.any(exponent > 0):
        return lambda total: rescale(total.clip(INT32_MIN, INT32_MAX), q, exponent)

    # Nothing can saturate, so the two roundings fold into one addition and one shift.
    bits = 31 - exponent
    halves = 2**30 + ((1 << -exponent) >> 1 << 31)
    below_zero = np.where(exponent < 0, -(2**31), 0)  # negative ties round away from zero

    def requantize(total: Array) -> Array:
        nudge = total >> 63
        nudge &= below_zero
        total *= q
        total += halves
        total += nudge
        total >>= bits
        return total.astype(np.int32)

    return requantize
