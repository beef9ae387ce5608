"""The two parts of NumPy's C interface that generated code uses. Both are verified at load."""

import ctypes
import importlib

import numpy as np

from onert_core import BackendError
from onert_cpu_llvm.native.records import WORD, words

C_ORDER_AND_ALIGNED = 0x101
"""Bits in an array's flags."""

# These are positions in NumPy's table of C functions, which are fixed for one major ABI version.
_GET_ABI_VERSION, _ARRAY_TYPE, _NEW_LIKE_ARRAY = 0, 2, 277
_ABI_MAJOR = 2


class ArrayObject(ctypes.Structure):
    """The start of an array object. `rank` and `flags` are C ints, at the start of their words."""

    _fields_ = (
        ("header", ctypes.c_char * (object.__basicsize__ - WORD)),
        *words("type data rank shape strides base dtype flags"),
    )


def new_like_array() -> int:
    """The address of `PyArray_NewLikeArray`. Calling `np.empty` would slow down tiny models."""
    # NumPy's own C headers find the table under this name.
    capsule = importlib.import_module("numpy._core._multiarray_umath")._ARRAY_API
    unwrap = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_void_p), ctypes.py_object, ctypes.c_char_p)
    table = unwrap(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, None)
    if not (
        table[_ARRAY_TYPE] == id(np.ndarray)
        and ctypes.PYFUNCTYPE(ctypes.c_uint)(table[_GET_ABI_VERSION])() >> 24 == _ABI_MAJOR
        and _makes_arrays(table[_NEW_LIKE_ARRAY])
    ):
        raise BackendError(
            f"it cannot use the C interface of NumPy {np.__version__}. "
            f"Install NumPy {_ABI_MAJOR}, or select another backend."
        )
    return table[_NEW_LIKE_ARRAY]


def _makes_arrays(address: int) -> bool:
    arguments = ctypes.py_object, ctypes.c_int, ctypes.c_void_p, ctypes.c_int
    prototype = np.broadcast_to(np.int16(0), (2, 3))
    array = ctypes.PYFUNCTYPE(ctypes.py_object, *arguments)(address)(prototype, 0, None, 0)
    fields = ArrayObject.from_address(id(array))
    return (
        isinstance(array, np.ndarray)
        and (fields.type, fields.dtype) == (id(np.ndarray), id(array.dtype))
        and (fields.rank % 2**32, fields.flags % 2**32) == (2, array.flags.num)
        and (array.dtype, array.shape, array.strides) == (np.int16, (2, 3), (6, 2))
        and fields.data == array.ctypes.data
    )
