"""Elementwise formulas on vectors. Chains of equal steps share their machine code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from onert_core import Array
from onert_cpu_llvm.emit import F16, F32, I32, U8, Expr, Pointer, Type
from onert_cpu_llvm.numerics.convert import resized


class Formula:
    """A function that emits one op on vectors, and its keyword arguments.

    NumPy arguments are loaded at run time: the function gets a scalar as a vector, and an array as
    a pointer. Other arguments are passed unchanged and compiled into the code. With `codes`,
    integer inputs are widened to I32. Any formula may return I32, if the values fit the result's
    type.
    """

    def __init__(self, function: Callable[..., Expr], /, *, codes: bool = False, **keywords: Any):
        self.function, self.codes, self.keywords = function, codes, keywords

    def working_type(self, stored: Type) -> Type:
        if stored == F16:
            return F32
        return I32 if self.codes and not stored.is_float else stored


@dataclass(frozen=True)
class ChainStep:
    function: Callable[..., Expr]
    arguments: tuple[tuple[int, Type], ...]
    """Each argument's position among the chain's inputs and results, and its working type."""
    result: Type
    settings: tuple[tuple[str, Any], ...]
    numbers: tuple[tuple[str, Type, int, bool], ...]
    """For each run-time keyword: its name, type, byte offset, and whether it is an array."""

    @classmethod
    def of(
        cls, formula: Formula, arguments: Sequence[tuple[int, Any]], result: Any, data: bytearray
    ) -> "ChainStep":
        """Build a step for (position, dtype) arguments. Its constants are appended to `data`."""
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
        """Load the constants. Return a function that emits the step, given all earlier values."""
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
