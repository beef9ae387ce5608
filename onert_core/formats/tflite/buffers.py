"""How a constant's values are laid out as bytes."""

import math
from itertools import pairwise

import numpy as np

from onert_core.dtypes import STRING, Array, DType, Shape
from onert_core.ir.graph import Value
from onert_core.ir.packed import PackedIntegers
from onert_core.util.errors import ModelError


def decode(raw: Array, dtype: DType, bits: int | None, shape: Shape) -> Array:
    """Return the values in a buffer, without a copy if their type allows it.

    Like LiteRT, ignore any bytes after the last value.
    """
    count = math.prod(shape)
    if dtype == STRING:
        return _decode_strings(raw, count).reshape(shape)
    if bits:
        return packed(raw, dtype, bits, shape).unpacked
    raw = _first_bytes(raw, count * dtype.itemsize, shape)
    if dtype.kind == "b":
        return (raw != 0).reshape(shape)
    return np.require(raw.view(dtype), requirements="A").reshape(shape)


def packed(raw: Array, dtype: DType, bits: int, shape: Shape) -> PackedIntegers:
    needed = math.ceil(math.prod(shape) * bits / 8)
    return PackedIntegers(_first_bytes(raw, needed, shape), dtype, bits, shape)


def encode(value: Value) -> bytes:
    assert value.data is not None
    if value.dtype == STRING:
        items = value.data.ravel().tolist()
        offsets = np.cumsum([4 * (len(items) + 2), *map(len, items)])
        return np.array([len(items), *offsets], "<i4").tobytes() + b"".join(items)
    if value.bits is None:
        return value.data.tobytes()
    per_byte = 8 // value.bits
    codes = value.data.ravel().view(np.uint8) & (2**value.bits - 1)
    groups = np.pad(codes, (0, -codes.size % per_byte)).reshape(-1, per_byte)
    return (groups << np.arange(0, 8, value.bits, dtype=np.uint8)).sum(1, np.uint8).tobytes()


def _first_bytes(raw: Array, needed: int, shape: Shape) -> Array:
    if raw.size < needed:
        raise ModelError(
            f"its buffer is too short: it has {raw.size} bytes, "
            f"but the shape {list(shape)} and type need {needed}."
        )
    return raw[:needed]


def _decode_strings(raw: Array, count: int) -> Array:
    """The buffer holds the count, then count + 1 offsets, and then the bytes of the strings."""
    header = 4 * (count + 2)
    if raw.size < header or raw[:4].view("<i4")[0] != count:
        raise ModelError(f"its buffer does not hold the {count} strings of its shape.")
    offsets = raw[4:header].view("<i4").tolist()
    if offsets != sorted(offsets) or offsets[0] < header or offsets[-1] > raw.size:
        raise ModelError("the offsets of its strings point outside its buffer.")
    strings = np.empty(count, STRING)
    strings[:] = [raw[start:end].tobytes() for start, end in pairwise(offsets)]
    return strings
