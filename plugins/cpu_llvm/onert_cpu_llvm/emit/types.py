"""The types of generated values."""

import numpy as np
import numpy.typing as npt


class Type:
    """A scalar or vector type. Unlike in LLVM, an integer type is signed or unsigned.

    Every instruction needs several types and their names. So each type is made once, and equal
    types are the same object.
    """

    kind: str
    """NumPy's letter for the kind: `f`, `i`, `u` or `b`."""
    bits: int
    lanes: int
    size: int
    """The size in bytes."""
    is_float: bool
    element: "Type"
    name: str
    """Its name in LLVM's syntax, such as `<8 x float>`."""
    suffix: str
    """Its suffix in the name of an overloaded intrinsic, such as `v8f32`."""

    def __new__(cls, kind: str, bits: int, lanes: int = 1) -> "Type":
        if known := _types.get((kind, bits, lanes)):
            return known
        self = super().__new__(cls)
        self.kind, self.bits, self.lanes = kind, int(bits), int(lanes)
        self.size, self.is_float = self.bits * self.lanes // 8, kind == "f"
        self.element = self if lanes == 1 else Type(kind, bits)
        self.name = _FLOAT_NAMES[bits] if self.is_float else f"i{bits}"
        self.suffix = f"{'f' if self.is_float else 'i'}{bits}"
        if lanes != 1:
            self.name, self.suffix = f"<{lanes} x {self.name}>", f"v{lanes}{self.suffix}"
        return _types.setdefault((kind, bits, lanes), self)

    @classmethod
    def of(cls, dtype: npt.DTypeLike) -> "Type":
        """The type in which a NumPy dtype is stored. A bool is stored as a byte."""
        dtype = np.dtype(dtype)
        return cls("u" if dtype.kind == "b" else dtype.kind, dtype.itemsize * 8)

    def vector(self, lanes: int) -> "Type":
        return _types.get((self.kind, self.bits, lanes)) or Type(self.kind, self.bits, lanes)

    @property
    def dtype(self) -> np.dtype[np.generic]:
        """NumPy's type for one lane."""
        return np.dtype(bool if self.kind == "b" else f"{self.kind}{self.bits // 8}")

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"Type({self.kind!r}, {self.bits}, {self.lanes})"


_types: dict[tuple[str, int, int], Type] = {}
_FLOAT_NAMES = {16: "half", 32: "float", 64: "double"}

BOOL = Type("b", 1)
I8, I16, I32, I64 = (Type("i", bits) for bits in (8, 16, 32, 64))
U8, U16, U32, U64 = (Type("u", bits) for bits in (8, 16, 32, 64))
F16, F32, F64 = (Type("f", bits) for bits in (16, 32, 64))
