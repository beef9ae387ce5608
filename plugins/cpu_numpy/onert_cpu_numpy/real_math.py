"""Float functions that NumPy lacks, or rounds less well than a C library does."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from onert_core import Array

_ERFC_UNDERFLOWS = 26.0
_BLOCK_VALUES = 2**14
"""The float64 temporaries of this many values stay in the cache."""


def rounded_once(function: Callable[..., Array]) -> Callable[..., Array]:
    """An elementwise `function` in float64, rounded to its operands' dtype. Every CPU agrees."""

    def in_blocks(*xs: Array) -> Array:
        result = np.empty(np.broadcast(*xs).shape, xs[0].dtype)
        if isinstance(function, np.ufunc):  # It converts one block at a time by itself.
            return function(*xs, out=result, dtype=np.float64, casting="unsafe")
        flat = [x.ravel() for x in np.broadcast_arrays(*xs)]
        for start in range(0, result.size, _BLOCK_VALUES):
            block = slice(start, start + _BLOCK_VALUES)
            result.reshape(-1)[block] = function(*(x[block].astype(np.float64) for x in flat))
        return result

    return in_blocks


def widened(function: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """`function`, with 16-bit floats computed in float32."""
    return lambda x: (
        function(x.astype(np.float32)).astype(x.dtype) if x.itemsize < 4 else function(x)
    )


exp, expm1, log, tanh = map(rounded_once, (np.exp, np.expm1, np.log, np.tanh))


@rounded_once
def erfc(x: Array) -> Array:
    size = np.abs(x)
    t = 2 / (2 + np.minimum(size, _ERFC_UNDERFLOWS))
    tail = np.exp(-size * size) * _scaled_erfc()(t)
    return np.where(x < 0, 2 - tail, tail)


@rounded_once
def erf(x: Array) -> Array:
    # Near 0, 1 - erfc(x) would cancel, and Taylor's series converges fast.
    series = [(-1) ** n / (math.factorial(n) * (2 * n + 1)) for n in reversed(range(8))]
    near_zero = 2 / math.sqrt(math.pi) * x * np.polyval(series, x * x)
    return np.where(np.abs(x) < 0.125, near_zero, 1 - erfc(x))


@cache
def _scaled_erfc() -> Callable[[Array], Array]:
    """exp(x^2) erfc(x) as a polynomial in t = 2 / (2 + x), in which it is smooth."""

    def sample(ts: Any) -> Any:
        return [math.exp(x * x) * math.erfc(x) for x in 2 / ts - 2]

    return np.polynomial.Chebyshev.interpolate(sample, 22, (2 / (2 + _ERFC_UNDERFLOWS), 1))
