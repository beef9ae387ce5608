"""Convert vectors between element types, and split them into registers."""

from collections.abc import Callable

import numpy as np

from onert_cpu_llvm.emit import (
    F16,
    F32,
    I32,
    U16,
    U32,
    Expr,
    Type,
    concat,
    current_target,
    intrinsic,
    saturate,
    select,
)


def resized(vector: Expr, element: Type) -> Expr:
    """Convert a vector to another element width. I32 saturates when it is narrowed."""
    if vector.type.element == I32 and element.bits < 32:
        return saturate(registers(vector), element)
    if current_target().family == "portable" and {vector.type.element, element} == {F16, F32}:
        # Without these instructions LLVM calls a runtime library that may not be loaded.
        return _half_to_float(vector) if element == F32 else _float_to_half(vector)
    return vector.to(element)


def registers(vector: Expr) -> list[Expr]:
    """Split a long vector into pieces that each fill one register."""
    lanes = current_target().vector_bytes // vector.type.element.size
    return [vector[start : start + lanes] for start in range(0, vector.lanes, lanes)]


def by_register(function: Callable[..., Expr], *vectors: Expr) -> Expr:
    """Apply `function` to one register at a time, and concatenate the results."""
    return concat([function(*pieces) for pieces in zip(*map(registers, vectors), strict=True)])


def _half_to_float(vector: Expr) -> Expr:
    bits = vector.bitcast(U16).to(U32)
    magnitude = (bits & 0x7FFF) << 13
    finite = (magnitude.bitcast(F32) * 2.0**112).bitcast(U32)
    result = select(magnitude >= 0x7C00 << 13, magnitude | 0x7F800000, finite)
    return (result | (bits & 0x8000) << 16).bitcast(F32)


def _float_to_half(vector: Expr) -> Expr:
    bits = vector.bitcast(U32)
    magnitude = bits & 0x7FFFFFFF
    normal = magnitude - (112 << 23) + 0xFFF + (magnitude >> 13 & 1) >> 13
    denormal = (magnitude.bitcast(F32) + 0.5).bitcast(U32) - (126 << 23)
    result = select(magnitude < 113 << 23, denormal, normal)
    result = select(magnitude > 0x7F800000, 0x7E00, select(result > 0x7C00, 0x7C00, result))
    return (result | bits >> 16 & 0x8000).to(U16).bitcast(F16)


def round_half_away(x: Expr) -> Expr:
    """Round to I32, which must not overflow. Adding exactly 0.5 would round 0.49999997 up."""
    almost_half = float(np.nextafter(np.array(0.5, x.type.dtype), 0))
    return (x + intrinsic("copysign", almost_half, x)).to(I32)
