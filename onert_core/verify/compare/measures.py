"""Measures of how far one tensor is from another."""

import math
from dataclasses import dataclass

import numpy as np

from onert_core.dtypes import Array

LARGEST_ERROR = 1e6
"""Relative errors stop here. A NaN in place of a number gives this."""

_LARGEST_SQNR = 200.0
_LARGEST_VALUE = float(np.finfo(np.float32).max)


def is_numeric(array: Array) -> bool:
    return array.dtype.kind in "biuf"


def finite(array: Array) -> Array:
    """Flat float64 numbers, with the greatest float32 in place of each infinity and NaN."""
    flat = np.asarray(array, np.float64).ravel()
    if math.isfinite(flat.sum()):
        return flat
    return np.nan_to_num(flat, nan=_LARGEST_VALUE, posinf=_LARGEST_VALUE, neginf=-_LARGEST_VALUE)


@dataclass
class ErrorSums:
    """The sums from which the errors over any number of inputs follow."""

    signal: float = 0.0
    noise: float = 0.0
    product: float = 0.0
    energy: float = 0.0
    largest: float = 0.0

    def add(self, got: Array, expected: Array) -> "ErrorSums":
        with np.errstate(all="ignore"):
            ours, theirs = finite(got), finite(expected)
            difference = ours - theirs
            self.signal += float(theirs @ theirs)
            self.noise += float(difference @ difference)
            self.product += float(ours @ theirs)
            self.energy += float(ours @ ours)
        self.largest = max(self.largest, float(np.abs(difference).max(initial=0)))
        return self

    @property
    def relative(self) -> float:
        """The norm of the difference, over the norm of the expected values."""
        if not self.noise or not self.signal:
            return float(self.noise > 0)
        return min(LARGEST_ERROR, math.sqrt(self.noise / self.signal))

    @property
    def sqnr(self) -> float:
        """The ratio of signal to noise, in decibels."""
        return (
            min(-20 * math.log10(self.relative), _LARGEST_SQNR) if self.relative else _LARGEST_SQNR
        )

    @property
    def cosine(self) -> float:
        norms = math.sqrt(self.signal) * math.sqrt(self.energy)
        return max(-1.0, min(1.0, self.product / norms)) if norms else float(not self.noise)


def relative_error(got: Array, expected: Array) -> float:
    return ErrorSums().add(got, expected).relative


def typical_error(got: Array, expected: Array) -> float:
    """The mean relative error of single values. Unlike a norm, a few huge values cannot hide it."""
    ours, theirs = finite(got), finite(expected)
    kept = theirs != 0
    shares = np.abs(ours[kept] - theirs[kept]) / np.abs(theirs[kept])
    return float(np.minimum(shares, 1).mean()) if shares.size else 0.0
