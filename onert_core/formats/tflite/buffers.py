"""How a constant's values are laid out as bytes."""

import math
from itertools import pairwise

import numpy as np

from onert_core.dtypes import STRING, Array, DType, Shape
from onert_core.ir.graph import Value
from onert_core.util.errors import ModelError

_CHUNK_BYTES = 32 << 10  # small enough to stay in the processor's cache


def decode(raw: Array, dtype: DType, bits: int | None, shape: Shape) -> Array:
    """Return the values in a buffer, without a copy if their type allows it.

    Like LiteRT, ignore any bytes after the last value.
    """
    count = math.prod(shape)
    if dtype == STRING:
        return _decode_strings(raw, count).reshape(shape)
    needed = math.ceil(count * bits / 8) if bits else count * dtype.itemsize
    if raw.size < needed:
        raise ModelError(
            f"its buffer is too short: it has {raw.size} bytes, "
            f"but the shape {list(shape)} and type need {needed}."
        )
    if bits:
        return _unpack(raw[:needed], dtype, bits)[:count].reshape(shape)
    if dtype.kind == "b":
        return (raw[:needed] != 0).reshape(shape)
    return np.require(raw[:needed].view(dtype), requirements="A").reshape(shape)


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


def _unpack(packed: Array, dtype: DType, bits: int) -> Array:
    """Widen each byte to a word of one byte per value. All steps run on whole vectors."""
    per_byte = 8 // bits
    words = np.empty(packed.size, f"<u{per_byte}")
    for start in range(0, packed.size, _CHUNK_BYTES):
        part = words[start : start + _CHUNK_BYTES]
        part[:] = packed[start : start + _CHUNK_BYTES]
        if per_byte == 4:
            part |= part << 12
            part &= 0x000F000F
        part |= part << (8 - bits)
        values = part.view(dtype)
        values &= 2**bits - 1
        if dtype.kind == "i":  # extend the sign
            values ^= 2 ** (bits - 1)
            values -= 2 ** (bits - 1)
    return words.view(dtype)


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
