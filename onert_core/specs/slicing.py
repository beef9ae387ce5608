"""Ops that read or replace a regular part of a tensor."""

import operator
from collections.abc import Iterator
from typing import Any

from onert_core.draw import Draw
from onert_core.dtypes import Shape
from onert_core.ir.graph import Value
from onert_core.spec.op import Example, require
from onert_core.spec.signature import EVERYTHING, each
from onert_core.specs import builtin
from onert_core.specs.checks import known_vector, require_shape
from onert_core.specs.movement import Movement


@builtin("SLICE")
class Slice(Movement):
    """The box that starts at `begin` and has the extents `size`, where -1 means "to the end"."""

    signatures = (
        *each("T i32 i32 -> T", f"{EVERYTHING} qi4"),
        *each("T i64 i64 -> T", f"{EVERYTHING} qi4"),
    )

    def infer(self, x: Value, begin: Value, size: Value) -> list[Shape]:
        return [tuple(map(len, self.ranges(x, begin, size)))]

    def ranges(self, x: Value, begin: Value, size: Value) -> list[range]:
        """The positions taken along each axis of `x`."""
        starts, sizes = known_vector(begin, "begin", x.rank), known_vector(size, "size", x.rank)
        ranges = []
        for start, length, extent in zip(starts, sizes, x.shape, strict=True):
            stop = extent if length == -1 else start + length
            require(
                0 <= start <= stop <= extent,
                f"a box of {list(sizes)} at {list(starts)} does not lie within {x!r}",
            )
            ranges.append(range(start, stop))
        return ranges

    @classmethod
    def example(cls, draw: Draw, x: str, begin: str, size: str) -> Example:
        shape = draw.shape(1)
        starts = [draw.integer(0, n - 1) for n in shape]
        sizes = [
            -1 if draw.rarely(4) else n - start - draw.integer(0, n - start - 1 + draw.rarely(16))
            for start, n in zip(starts, shape, strict=True)
        ]
        box = draw.parameter(starts, begin), draw.parameter(sizes, size)
        return cls(), [draw.tensor(x, shape), *box]


@builtin("STRIDED_SLICE")
class StridedSlice(Movement):
    """`x[begin[0]:end[0]:strides[0], ...]`, as in Python.

    Bit i of each mask changes entry i. The masks omit its begin, omit its end, or replace it by
    `...`, a new axis or the index `begin[i]`. With `offset`, `end` is relative to `begin`.
    """

    begin_mask: int = 0
    end_mask: int = 0
    ellipsis_mask: int = 0
    new_axis_mask: int = 0
    shrink_axis_mask: int = 0
    offset: bool = False

    signatures = each("T i32 i32 i32 -> T", EVERYTHING)

    def infer(self, x: Value, begin: Value, end: Value, strides: Value) -> list[Shape]:
        entries = self._entries(x, begin, end, strides)
        return [tuple(1 if e is None else len(e) for e in entries if not isinstance(e, int))]

    def ranges(self, x: Value, begin: Value, end: Value, strides: Value) -> list[range]:
        """The positions taken along each axis of `x`. The result is those elements, reshaped."""
        entries = (entry for entry in self._entries(x, begin, end, strides) if entry is not None)
        return [range(e, e + 1) if isinstance(e, int) else e or range(0) for e in entries]

    def _entries(
        self, x: Value, begin: Value, end: Value, strides: Value
    ) -> Iterator[range | int | None]:
        """The index with its masks resolved. None stands for a new axis."""
        starts = known_vector(begin, "begin")
        count = len(starts)
        stops, steps = known_vector(end, "end", count), known_vector(strides, "strides", count)
        ellipses = [i for i in range(count) if self.ellipsis_mask >> i & 1]
        plain = [i for i in range(count) if not (self.ellipsis_mask | self.new_axis_mask) >> i & 1]
        require(len(ellipses) <= 1, f"ellipsis_mask {self.ellipsis_mask} has more than one bit set")
        require(len(plain) <= x.rank, f"it slices {len(plain)} axes, but x is {x!r}")
        extents = iter(x.shape)
        for i in range(count):
            if i in ellipses:
                yield from (range(next(extents)) for _ in range(x.rank - len(plain)))
            elif i in plain:
                yield self._along(i, next(extents), starts[i], stops[i], steps[i])
            else:
                yield None
        yield from map(range, extents)

    def _along(self, i: int, extent: int, begin: int, end: int, step: int) -> range | int:
        require(step != 0, f"stride {i} is 0")
        given = slice(
            None if self.begin_mask >> i & 1 else begin,
            None if self.end_mask >> i & 1 else end,
            step,
        )
        start, stop, _ = given.indices(extent)
        if self.shrink_axis_mask >> i & 1:
            require(0 <= start < extent, f"index {begin} is outside an axis of extent {extent}")
            return start
        if self.offset and given.stop is not None:
            stop = min(max(start + end, -1), extent)
        return range(start, stop, step)

    @classmethod
    def example(cls, draw: Draw, x: str, begin: str, end: str, strides: str) -> Example:
        shape = draw.shape(1)
        if draw.rarely(8):
            starts = [draw.integer(0, n - 1) for n in shape]
            lengths = [
                n - s - draw.integer(0, n - s - 1) for s, n in zip(starts, shape, strict=True)
            ]
            vectors = starts, lengths, [draw.choice((1, 2, 3)) for _ in shape]
            return cls(offset=True), [draw.tensor(x, shape), *map(draw.parameter, vectors)]
        entries = [_draw_entry(draw, extent) for extent in shape]
        if draw.rarely(4):
            first = draw.integer(0, len(shape) - 1)
            entries[first : draw.integer(first + 1, len(shape))] = [(0, 0, 1, ["ellipsis_mask"])]
        elif draw.rarely():
            del entries[draw.integer(1, len(shape)) :]
        if draw.rarely(4):
            entries.insert(draw.integer(0, len(entries)), (0, 0, 1, ["new_axis_mask"]))
        *columns, flags = zip(*entries, strict=True)
        masks: dict[str, Any] = {}
        for i, names in enumerate(flags):
            masks |= {name: masks.get(name, 0) | 1 << i for name in names}
        return cls(**masks), [draw.tensor(x, shape), *map(draw.parameter, columns)]


def _draw_entry(draw: Draw, extent: int) -> tuple[int, int, int, list[str]]:
    """Draw a begin, an end, a stride and the masks that are set, for one axis."""
    first = draw.integer(0, extent - 1)
    if extent and draw.rarely():
        index = first - extent if draw.boolean() else first
        return index, index + 1, 1, ["shrink_axis_mask"]
    last = extent - 1 - draw.integer(0, extent - 1 - first)
    step = draw.choice((1, 1, 2, -1, 3, -2))
    ends = [first, last + 1] if step > 0 else [last, first - 1]
    for side, position in enumerate(ends):
        if draw.rarely(16):
            ends[side] = draw.integer(-extent - 3, extent + 3)
        elif position < 0 or (position < extent and draw.rarely(3)):
            ends[side] -= extent
    return ends[0], ends[1], step, [mask for mask in ("begin_mask", "end_mask") if draw.rarely(4)]


@builtin("DYNAMIC_UPDATE_SLICE")
class DynamicUpdateSlice(Movement):
    """`x` with `update` written at `start`, which is first clamped so that the update fits."""

    signatures = each("T T i32|i64 -> T", f"{EVERYTHING} qi4")

    def infer(self, x: Value, update: Value, start: Value) -> list[Shape]:
        require_shape(start, "start", [x.rank])
        require(
            update.rank == x.rank and all(map(operator.le, update.shape, x.shape)),
            f"the update {update!r} does not fit into {x!r}",
        )
        return [x.shape]

    @classmethod
    def example(cls, draw: Draw, x: str, update: str, start: str) -> Example:
        shape, shared = draw.shape(), draw.quantization(x)
        return cls(), [
            draw.tensor(x, shape, quantization=shared),
            draw.tensor(x, [n - draw.integer(0, n - 1) for n in shape], quantization=shared),
            draw.given(start, [draw.integer(-2, n + 1) for n in shape]),
        ]
