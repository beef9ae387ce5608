"""Constants of 2 or 4 bits that stay packed until their values are read.

A model that starts from compiled code never reads them, which saves their time and memory.
"""

import math
from dataclasses import dataclass

import numpy as np

from onert_core.dtypes import Array, DType, Shape, read_only
from onert_core.ir.graph import Value
from onert_core.util.locks import cached_property

_CHUNK_BYTES = 32 << 10  # small enough to stay in the processor's cache


@dataclass(eq=False)
class PackedIntegers:
    """Several integers in each byte, from its low bits up."""

    raw: Array
    dtype: DType
    bits: int
    shape: Shape

    @cached_property
    def unpacked(self) -> Array:
        values = _unpack(self.raw, self.dtype, self.bits)
        return read_only(values[: math.prod(self.shape)].reshape(self.shape))


class PackedValue(Value):
    """A `Value` whose `data` are unpacked on first use. A changed copy holds them unpacked."""

    packed: PackedIntegers | None = None

    @classmethod
    def like(cls, value: Value, packed: PackedIntegers) -> "PackedValue":
        made = cls(**vars(value))
        del vars(made)["data"]
        vars(made)["packed"] = packed
        return made

    @cached_property
    def data(self) -> Array | None:
        return self.packed.unpacked if self.packed else None

    @property
    def packed_data(self) -> Array | None:
        return self.packed.raw if self.packed else None

    @property
    def is_constant(self) -> bool:
        return self.packed is not None or super().is_constant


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
