"""The types of generated values."""

from functools import cache
from typing import NamedTuple

import numpy as np
import numpy.typing as npt


class Type(NamedTuple):
    """A scalar or vector type. Unlike in LLVM, an integer type is signed or unsigned."""

    kind: str
    """NumPy's letter for the kind: `f`, `i`, `u` or `b`."""
    bits: int
    lanes: int = 1

    @classmethod
    def of(cls, dtype: npt.DTypeLike) -> "Type":
        """The type in which a NumPy dtype is stored. A bool is stored as a byte."""
        dtype = np.dtype(dtype)
        return cls("u" if dtype.kind == "b" else dtype.kind, dtype.itemsize * 8)

    def vector(self, lanes: int) -> "Type":
        return _vector(self, lanes)

    @property
    def element(self) -> "Type":
        return _vector(self, 1)

    @property
    def dtype(self) -> np.dtype[np.generic]:
        """NumPy's type for one lane."""
        return np.dtype(bool if self.kind == "b" else f"{self.kind}{self.bits // 8}")

    @property
    def size(self) -> int:
        """The size in bytes."""
        return self.bits * self.lanes // 8

    @property
    def is_float(self) -> bool:
        return self.kind == "f"

    @property
    def suffix(self) -> str:
        """The type's suffix in the name of an overloaded intrinsic, such as `v8f32`."""
        element = f"{'f' if self.is_float else 'i'}{self.bits}"
        return element if self.lanes == 1 else f"v{self.lanes}{element}"

    def __str__(self) -> str:
        return _name(self)


# These two are cached because every instruction needs them several times.
@cache
def _vector(type: Type, lanes: int) -> Type:
    return Type(type.kind, type.bits, int(lanes))


@cache
def _name(type: Type) -> str:
    element = _FLOAT_NAMES[type.bits] if type.kind == "f" else f"i{type.bits}"
    return element if type.lanes == 1 else f"<{type.lanes} x {element}>"


_FLOAT_NAMES = {16: "half", 32: "float", 64: "double"}

BOOL = Type("b", 1)
I8, I16, I32, I64 = (Type("i", bits) for bits in (8, 16, 32, 64))
U8, U16, U32, U64 = (Type("u", bits) for bits in (8, 16, 32, 64))
F16, F32, F64 = (Type("f", bits) for bits in (16, 32, 64))
