"""Address the rows of a strided tensor, and divide them among loops and threads."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from onert_cpu_llvm.buffer import Buffer, ceil_div, merge_axes
from onert_cpu_llvm.emit import I64, U32, U64, Expr, Index, Pointer, Type, loop, select, when


@dataclass(frozen=True)
class StridedAxes:
    """Several axes of a tensor that one flat index runs through."""

    axes: tuple[tuple[int, int], ...] = ((1, 0),)
    """The (extent, stride) of each axis, outermost first, after `merge_axes`."""

    @classmethod
    def of(cls, shape: Sequence[int], strides: Sequence[int]) -> "StridedAxes":
        axes = tuple((extent, stride) for extent, stride in merge_axes(shape, strides))
        return cls(axes) if axes else cls()

    @classmethod
    def along(cls, buffer: Buffer, start: int, stop: int) -> "StridedAxes":
        return cls.of(buffer.shape[start:stop], buffer.strides[start:stop])

    @property
    def count(self) -> int:
        return math.prod(extent for extent, _ in self.axes)

    @property
    def last(self) -> int:
        """The offset of the last index."""
        return sum((extent - 1) * stride for extent, stride in self.axes)

    @property
    def ascends(self) -> bool:
        """Whether the offset never decreases as the index grows."""
        return all(
            stride >= max(StridedAxes(self.axes[n + 1 :]).last, 0)
            for n, (_, stride) in enumerate(self.axes)
        )

    def offset(self, index: Any) -> Any:
        """The offset of an index, or of an array of them."""
        terms, cells = [(index, self.axes[-1][1])], 1
        for (extent, stride), (_, outer_stride) in pairwise(reversed(self.axes)):
            cells *= extent
            terms.append((quotient(index, cells), outer_stride - extent * stride))
        return sum(count * step for count, step in terms if step)

    def has_one_stride(self, size: int) -> bool:
        """Whether each aligned group of `size` consecutive indices is evenly spaced in memory."""
        return len(self.axes) == 1 or self.axes[-1][0] % size == 0

    def pointers(self, base: Pointer, start: Index, count: int, size: int) -> list[Pointer]:
        """The addresses of `count` indices from `start`, which is a multiple of `size`."""
        extent, stride = self.axes[-1]
        if self.has_one_stride(size):
            first = base + self.offset(start)
            return [first + n * stride for n in range(count)]
        if isinstance(start, int) or len(self.axes) > 2 or extent < count:
            return [base + self.offset(start + n) for n in range(count)]
        # The indices cross at most one row boundary, so each address needs one comparison.
        line, gap = quotient(start, extent), self.axes[0][1] - extent * stride
        column, first = start - line * extent, base + (start * stride + line * gap)
        here, wrapped = first.address, (first + gap).address
        choices = (select(column < extent - n, here, wrapped) for n in range(1, count))
        origins = [first, *(Pointer.at(choice, base.element) for choice in choices)]
        return [origin + n * stride for n, origin in enumerate(origins)]


NO_AXES = StridedAxes()
"""Every index is at offset 0."""


@dataclass(frozen=True)
class Grid:
    """A tensor as a batch of matrices: the offsets of its matrices and of their rows."""

    matrices: StridedAxes
    rows: StridedAxes
    step: int = 1
    """The stride of the last axis."""

    @classmethod
    def of(cls, buffer: Buffer, matrix_axes: int, inner_axes: int = 1) -> "Grid":
        rows = StridedAxes.along(buffer, matrix_axes, len(buffer.shape) - inner_axes)
        return cls(StridedAxes.along(buffer, 0, matrix_axes), rows, buffer.strides[-1])


def quotient(index: Any, divisor: Index, type: Type = U32) -> Any:
    """`index // divisor`, for numbers that fit the unsigned `type`. An element's index fits U32."""
    if isinstance(index, Expr) and divisor != 1:
        narrow = divisor.to(type) if isinstance(divisor, Expr) else divisor
        return (index.to(type) // narrow).to(U64).to(I64)
    return index // divisor


def unravel(index: Index, shape: Sequence[int]) -> list[Index]:
    """The coordinates of a flat index. For an axis of size 1, the coordinate is a Python 0."""
    coordinates: list[Index] = []
    for axis, extent in enumerate(shape):
        cells = math.prod(shape[axis + 1 :])
        coordinates.append(0 if extent == 1 else quotient(index, cells))
        index = index - coordinates[-1] * cells
    return coordinates


@dataclass(frozen=True)
class Partition:
    """Splits `total` items, in tiles of `size`, into `parts`. The last part gets the remainder."""

    total: int
    size: int
    parts: int = 1

    @property
    def whole_tiles(self) -> int:
        return self.total // self.size

    @property
    def tiles_per_part(self) -> int:
        return self.whole_tiles // self.parts

    @property
    def longest(self) -> int:
        """An upper bound on the number of items in a part."""
        return ceil_div(self.whole_tiles, self.parts) * self.size + self.total % self.size

    def start(self, part: Any) -> Any:
        """The first item of a part. For `part == parts`, it is the first item of the remainder."""
        return quotient(part * self.whole_tiles, self.parts, U64) * self.size

    def stop(self, part: Any) -> Any:
        """The index after the last item of a part."""
        return self.start(part + 1) + quotient(part + 1, self.parts) * (self.total % self.size)

    def span(self, part: Any, items: StridedAxes, reach: int) -> tuple[Any, Any]:
        """The start and end offsets of a part, if each item spans `reach` elements."""
        return items.offset(self.start(part)), items.offset(self.stop(part) - 1) + reach

    def longest_span(self, items: StridedAxes, reach: int) -> int:
        if len(items.axes) == 1:
            return (self.longest - 1) * items.axes[0][1] + reach
        first, stop = self.span(np.arange(self.parts), items, reach)
        return int(np.max(stop - first))

    def tiles(self, part: Index) -> Iterator[tuple[Index, int]]:
        """Loop over the first item and the size of each tile of a part, as `chunks` does."""
        if self.whole_tiles:
            with loop(self.start(part), self.start(part + 1), self.size) as start:
                yield start, self.size
        if odd := self.total % self.size:
            with when(part >= self.parts - 1):
                yield self.total - odd, odd
