"""Element types.

A *kind* names an element type together with whether it is quantized: `float32`, `int8`, `qint8`.
Integers narrower than a byte are held one per byte, and strings as object arrays of `bytes`.
"""

from functools import cache
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

Array: TypeAlias = npt.NDArray[Any]
DType: TypeAlias = np.dtype[Any]
Shape: TypeAlias = tuple[int, ...]

STRING: DType = np.dtype(object)
RESOURCE: DType = np.dtype([("resource", "<i4")])

QUANTIZED_KINDS = ("qint2", "qint4", "quint4", "qint8", "quint8", "qint16", "quint16")
KINDS = (
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
    *("int2", "int4", "int8", "int16", "int32", "int64"),
    *("uint4", "uint8", "uint16", "uint32", "uint64"),
    *("bool", "string", "resource"),
    *QUANTIZED_KINDS,
)

_SUB_BYTE = {"int2": ("int8", 2), "int4": ("int8", 4), "uint4": ("uint8", 4)}


def plain_kind(kind: str) -> str:
    """Return the kind without its quantization: `qint8` gives `int8`."""
    return kind.removeprefix("q")


def is_float(dtype: DType) -> bool:
    """Whether this is a floating-point type. Unlike NumPy's own test, it knows bfloat16.

    >>> is_float(np.dtype("float16")), is_float(np.dtype("int8"))
    (True, False)
    """
    return dtype.kind == "f" or (dtype.kind not in "iub" and dtype.name == "bfloat16")


@cache
def storage(kind: str) -> tuple[DType, int | None]:
    """Return the NumPy dtype that holds a kind, and the kind's bits if they are fewer than 8."""
    name = plain_kind(kind)
    if name == "bfloat16":
        import ml_dtypes

        return np.dtype(ml_dtypes.bfloat16), None
    name, bits = _SUB_BYTE.get(name, (name, None))
    return np.dtype({"string": STRING, "resource": RESOURCE}.get(name, name)), bits


@cache
def kind_of(dtype: DType, bits: int | None = None, quantized: bool = False) -> str:
    """Return the kind of this storage. A quantized 32-bit or 64-bit bias is a plain integer."""
    if dtype == RESOURCE:
        return "resource"
    if dtype.kind in "OSU":
        return "string"
    name = dtype.name if bits is None else dtype.name.replace("8", str(bits))
    return f"q{name}" if quantized and f"q{name}" in QUANTIZED_KINDS else name


def code_range(kind: str) -> tuple[int, int]:
    """Return the least and the greatest value of an integer kind.

    >>> code_range("qint4")
    (-8, 7)
    """
    dtype, bits = storage(kind)
    bits = bits or 8 * dtype.itemsize
    return (0, 2**bits - 1) if dtype.kind == "u" else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


def canonical(array: Array) -> Array:
    """Return `array` C-ordered, aligned, native-endian, and with its strings as `bytes`."""
    if array.dtype.kind == "S" and not array.ndim and array.tobytes() != b"\0":
        # NumPy drops trailing NUL bytes as padding, but a single string has no padding.
        # The exception is the empty string, which NumPy stores as one NUL.
        return np.array(array.tobytes(), STRING)
    if array.dtype.kind in "OSU":
        items = [item.encode() if isinstance(item, str) else item for item in array.flat]
        strings = np.empty(len(items), STRING)
        strings[:] = [bytes(item) if isinstance(item, bytes) else item for item in items]
        return strings.reshape(array.shape)
    dtype = array.dtype if array.dtype.isnative else array.dtype.newbyteorder("=")
    return np.require(array, dtype, ["C", "A", "E"])


def read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view
