"""Compare one result with its allowed range, element by element."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from onert_core.accuracy import Allowed, float_info
from onert_core.dtypes import Array, is_float
from onert_core.ir.graph import Value


@dataclass(frozen=True, eq=False)
class Comparison:
    """One result of a node. Every array has the result's shape."""

    value: Value
    got: Array
    reference: Array
    low: Array
    high: Array
    differs: Array
    """Where it is not the reference's value."""
    outside: Array
    """Where it is not within `low` to `high`."""
    wrong: Array
    """Where it is outside, and the op does specify the result."""
    real: Array | None
    """The real value before any activation, if the contract gives it."""

    def allowing(self, legal: Array) -> "Comparison":
        return replace(self, wrong=self.wrong & ~legal)


def compare(
    value: Value, got: Array, reference: Array, allowed: Allowed, *, trusted: bool = True
) -> Comparison:
    """Compare `got` with its bounds. If `trusted`, the reference's value is always legal."""
    differs = ~equal(got, reference)
    if allowed.low is None or allowed.high is None:
        low, high, outside = reference, reference, differs
    else:
        low, high = (np.broadcast_to(end, got.shape) for end in (allowed.low, allowed.high))
        outside = ~_within(got, low, high)
        if trusted:
            outside = outside & differs
    wrong = outside
    if allowed.unspecified is not None:
        wrong = wrong & ~np.broadcast_to(allowed.unspecified, got.shape).astype(bool)
    if is_float(got.dtype) and wrong.any():
        wrong = wrong & ~((got == 0) & (is_denormal(low, got) | is_denormal(high, got)))
    real = None if allowed.real is None else np.broadcast_to(allowed.real, got.shape)
    outside, wrong = np.asarray(outside), np.asarray(wrong)
    return Comparison(value, got, reference, low, high, np.asarray(differs), outside, wrong, real)


def equal(a: Array, b: Array) -> Array:
    """Elementwise equality, under which +0 equals -0 and NaN equals NaN."""
    if a.dtype.kind == "c":
        return equal(a.real, b.real) & equal(a.imag, b.imag)
    same = np.asarray(a == b)
    if is_float(a.dtype) and not same.all():
        return np.asarray(same | (np.isnan(a) & np.isnan(b)))
    return same


def identical(a: Array, b: Array) -> bool:
    return a.shape == b.shape and a.dtype == b.dtype and bool(equal(a, b).all())


def is_denormal(numbers: Array, like: Array | None = None) -> Array:
    """Which numbers lie between 0 and the least normal float of their dtype, or of `like`'s."""
    tiny = float_info((numbers if like is None else like).dtype).smallest_normal
    return np.asarray((numbers != 0) & (np.abs(numbers) < tiny))


def _within(got: Any, low: Any, high: Any) -> Array:
    if got.dtype.kind == "c":
        parts = [np.asarray(end, got.dtype) for end in (low, high)]
        real = _within(got.real, *(end.real for end in parts))
        return real & _within(got.imag, *(end.imag for end in parts))
    inside = (low <= got) & (got <= high)
    if is_float(got.dtype):
        inside = inside | (np.isnan(got) & (np.isnan(low) | np.isnan(high)))
    return np.asarray(inside)
