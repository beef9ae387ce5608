"""Formulas on vectors, and chains of them that can be compared and so share their code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from onert_core import Array
from onert_cpu_llvm.emit import (
    F16,
    F32,
    I32,
    U8,
    U16,
    U32,
    Expr,
    Pointer,
    Type,
    concat,
    current_target,
    saturate,
    select,
)


class Formula:
    """A function that emits one op on vectors, and its keyword arguments.

    A NumPy scalar among those arrives as a vector, and an array as a pointer: both are data.
    Anything else arrives as it is, and is part of the code. A formula on `codes` takes integers
    widened to I32, and any formula may return them so, if they are within their type's range.
    """

    def __init__(self, function: Callable[..., Expr], /, *, codes: bool = False, **keywords: Any):
        self.function, self.codes, self.keywords = function, codes, keywords

    def working_type(self, stored: Type) -> Type:
        if stored == F16:
            return F32
        return I32 if self.codes and not stored.is_float else stored


@dataclass(frozen=True)
class Step:
    function: Callable[..., Expr]
    arguments: tuple[tuple[int, Type], ...]
    """Which of the chain's inputs and earlier results it takes, and as what."""
    result: Type
    settings: tuple[tuple[str, Any], ...]
    numbers: tuple[tuple[str, Type, int, bool], ...]
    """For each keyword that is data: its name, type and offset, and whether it is an array."""

    @classmethod
    def of(
        cls, formula: Formula, arguments: Sequence[tuple[int, Any]], result: Any, data: bytearray
    ) -> "Step":
        """The step for arguments of these positions and dtypes. It appends to `data`."""
        settings, numbers = [], []
        for name, value in formula.keywords.items():
            if isinstance(value, np.generic | np.ndarray):
                data += bytes(-len(data) % min(value.nbytes, 64))
                numbers.append((name, Type.of(value.dtype), len(data), value.ndim > 0))
                data += value.tobytes()
            else:
                settings.append((name, value))
        taken = tuple((n, formula.working_type(Type.of(dtype))) for n, dtype in arguments)
        return cls(formula.function, taken, Type.of(result), tuple(settings), tuple(numbers))

    def bind(self, data: Pointer, lanes: int) -> Callable[[Sequence[Expr]], Expr]:
        """Load its numbers, and return what emits it given all of the values before it."""
        keywords = dict(self.settings)
        for name, element, offset, is_array in self.numbers:
            pointer = (data.cast(U8) + offset).cast(element)
            keywords[name] = pointer if is_array else pointer.load().splat(lanes)

        def apply(values: Sequence[Expr]) -> Expr:
            arguments = (resized(values[n], element) for n, element in self.arguments)
            result = self.function(*arguments, **keywords)
            return resized(result, F16) if self.result == F16 else result

        return apply


def as_data(data: bytearray) -> Array:
    return np.frombuffer(data, np.uint8)


def resized(vector: Expr, element: Type) -> Expr:
    """The same numbers in lanes of another width."""
    if vector.type.element == I32 and element.bits < 32:
        return saturate(registers(vector), element)
    if current_target().family == "portable" and {vector.type.element, element} == {F16, F32}:
        return _half_to_float(vector) if element == F32 else _float_to_half(vector)
    return vector.to(element)


def registers(vector: Expr) -> list[Expr]:
    """A long vector in pieces that each fill one register."""
    lanes = current_target().vector_bytes // vector.type.element.size
    return [vector[start : start + lanes] for start in range(0, vector.lanes, lanes)]


def by_register(function: Callable[..., Expr], *vectors: Expr) -> Expr:
    """Apply a function that is at its best on single registers to vectors of any length."""
    return concat([function(*pieces) for pieces in zip(*map(registers, vectors), strict=True)])


# Without the instructions, LLVM would call a compiler's runtime library that may not be loaded.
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
