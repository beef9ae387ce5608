"""Tensors in memory: their shapes, strides and addresses."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, TypeAlias, TypeVar

import numpy as np

ALIGNMENT = 64
"""In bytes, for all temporaries, constants and scratch areas. A `Ref` may be less aligned."""


SLACK = 256
"""Code may read this many bytes past the end of a `Ref`. They may hold anything, even NaN.

Code must write only the result's own elements, because the gaps may hold other tensors.
"""


Halo: TypeAlias = tuple[tuple[int, int], ...]
"""Padding around a tensor: for each axis, the number of extra elements before it and after it."""

_Count = TypeVar("_Count", int, Any)


def merge_axes(shape: Sequence[int], *strides: Sequence[int]) -> list[tuple[int, ...]]:
    """The fewest axes that visit the same elements, as (extent, a stride for each tensor)."""
    axes: list[tuple[int, ...]] = []
    for extent, *steps in zip(shape, *strides, strict=True):
        if extent != 1:
            continues = axes and axes[-1][1:] == tuple(step * extent for step in steps)
            axes.append((axes.pop()[0] * extent if continues else extent, *steps))
    return axes


@dataclass(frozen=True)
class Buffer:
    """A tensor's layout in memory. Strides are in elements, and a stride of 0 broadcasts."""

    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @classmethod
    def packed(cls, dtype: Any, shape: Sequence[int]) -> "Buffer":
        return _packed(dtype, tuple(shape))

    @property
    def itemsize(self) -> int:
        return np.dtype(self.dtype).itemsize

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_packed(self) -> bool:
        return merge_axes(self.shape, self.strides) in ([], [(self.size, 1)])

    def reshaped(self, shape: Sequence[int]) -> "Buffer | None":
        """The same elements in another shape, or None if that would need a copy."""
        runs = merge_axes(self.shape, self.strides)
        strides: list[int] = []
        length = stride = 1
        for extent in reversed(shape):
            if length == 1 and extent != 1:
                length, stride = runs.pop()
            if length % extent:
                return None
            strides.append(stride)
            length, stride = length // extent, stride * extent
        return Buffer(self.dtype, tuple(shape), tuple(reversed(strides)))

    def broadcast(self, shape: Sequence[int]) -> "Buffer":
        own = [0 if n == 1 else s for n, s in zip(self.shape, self.strides, strict=True)]
        return Buffer(self.dtype, tuple(shape), (*[0] * (len(shape) - len(own)), *own))


@lru_cache(maxsize=1024)
def _packed(dtype: Any, shape: tuple[int, ...]) -> Buffer:
    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    return Buffer(np.dtype(dtype).name, tuple(map(int, shape)), tuple(map(int, strides)))


@dataclass(frozen=True)
class Ref:
    """A tensor's layout and address: `offset` bytes into `storage`, which the planner owns."""

    buffer: Buffer
    storage: Any
    offset: int = 0

    def viewed(self, buffer: Buffer, start: int = 0) -> "Ref":
        """A view of the same memory with another layout, which begins `start` elements later."""
        return Ref(buffer, self.storage, self.offset + start * self.buffer.itemsize)

    def window(self, starts: Sequence[int], shape: Sequence[int]) -> "Ref":
        start = sum(i * stride for i, stride in zip(starts, self.buffer.strides, strict=True))
        return self.viewed(replace(self.buffer, shape=tuple(shape)), start)


def ceil_div(count: _Count, size: int) -> _Count:
    """`count / size`, rounded up. The count may be a generated value that is not negative."""
    return (count + (size - 1)) // size


def round_up(count: _Count, multiple: int) -> _Count:
    return ceil_div(count, multiple) * multiple
