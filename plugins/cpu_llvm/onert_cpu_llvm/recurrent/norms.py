"""The layer norm of an LSTM's gate. It works in place, on a row padded to whole vectors."""

import operator
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from onert_cpu_llvm.emit import (
    BOOL,
    F32,
    I32,
    I64,
    Expr,
    Pointer,
    Type,
    Var,
    call,
    chunks,
    clamp,
    const,
    current_target,
    intrinsic,
    loop,
    maximum,
    minimum,
    reduce_lanes,
    select,
)
from onert_cpu_llvm.numerics.fixed_point import (
    doubling_high_multiply,
    rescale,
    rounding_shift_right,
    saturating_shift_left,
    split_multiplier,
)
from onert_cpu_llvm.recurrent.units import unit_vectors

_LEAST_VARIANCE = 1e-8
_GREATEST = 2**31 - 1


@dataclass(frozen=True)
class FloatNorm:
    def emit(self, row: Pointer, count: int, weights: Pointer, bias: Pointer) -> None:
        mean = _total(row, count, F32, lambda x: x) / count
        variance = _total(row, count, F32, lambda x: (x - mean) * (x - mean)) / count
        inverse = 1 / intrinsic("sqrt", variance + _LEAST_VARIANCE)
        _update(row, count, weights, bias, lambda x, w, b: (x - mean) * inverse * w + b)


@dataclass(frozen=True)
class IntegerNorm:
    """Normalises with 10 fractional bits, applies the weights and the bias, and gives Q3."""

    q: int
    exponent: int
    least_variance: int

    @classmethod
    def of(cls, weight_scale: float) -> "IntegerNorm":
        least = int(10000 * np.float32(weight_scale))
        return cls(*split_multiplier(weight_scale), max(1, min(least, _GREATEST)))

    def emit(self, row: Pointer, count: int, weights: Pointer, bias: Pointer) -> None:
        mean = (_total(row, count, I64, lambda x: x) << 10) // count
        # 2^20 // count is exact only for a power of two, which biases the variance, as in LiteRT.
        squares = _total(row, count, I64, lambda x: x * x) * (2**20 // count)
        variance = (squares - mean * mean >> 20).to(I32)
        inverse = _inverse_sqrt(select(variance < 1, self.least_variance, variance))

        def normalised(x: Expr, weight: Expr, offset: Expr) -> Expr:
            unit = rescale((x << 10) - mean.to(I32), *inverse)
            weighted = unit.to(I64) * weight.to(I64) + offset.to(I64)
            steps = clamp(rounding_shift_right(weighted, 10), -_GREATEST, _GREATEST).to(I32)
            return clamp(rescale(steps, self.q, self.exponent + 12), -(2**15), 2**15 - 1)

        _update(row, count, weights, bias, normalised)


def _total(row: Pointer, count: int, element: Type, term: Callable[[Expr], Expr]) -> Expr:
    lanes = current_target().lanes
    total = Var(const(0, element.vector(lanes)))
    for start, present in chunks(count, lanes):
        terms = term((row + start).load(lanes).to(element))
        total.value += select(const([lane < present for lane in range(lanes)], BOOL), terms, 0)
    return reduce_lanes(total.value, operator.add)


def _update(
    row: Pointer, count: int, weights: Pointer, bias: Pointer, function: Callable[..., Expr]
) -> None:
    for start, lanes in unit_vectors(count):
        (row + start).store(function(*((p + start).load(lanes) for p in (row, weights, bias))))


def _inverse_sqrt(x: Expr) -> tuple[Expr, Expr]:
    """1 / sqrt(x) as the `q` and `exponent` of `rescale`, by gemmlowp's five Newton iterations."""
    times = doubling_high_multiply
    pairs = call("llvm.ctlz.i32", I32, x, const(False, BOOL)) - 3 >> 1
    scaled = select(pairs < 0, x >> 2, x << 2 * maximum(pairs, 0))  # from 2^27 up to 2^29
    half, root = rounding_shift_right(scaled >> 1, 1), Var(const(1 << 28, I32))
    with loop(5):
        cube = saturating_shift_left(times(times(root.value, root.value), root.value), 6)
        root.value = saturating_shift_left(times(root.value, 3 << 27) - times(half, cube), 3)
    q = times(root.value, round(0.5**0.5 * 2**31)) << maximum(pairs - 11, 0)
    return select(x < 2, _GREATEST, q), minimum(pairs - 11, 0)
