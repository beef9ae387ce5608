"""Read the tables of a flatbuffer by the numbers of their fields.

Generated classes would take several times as long for each field, and a large model has about
100,000 fields. An offset that points outside the buffer raises one of `DAMAGE`.
"""

import struct
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from onert_core.dtypes import Array

DAMAGE = (struct.error, ValueError, TypeError, LookupError, OverflowError, AttributeError)

_MOST_FIELDS = 32
_ABSENT = (0,) * _MOST_FIELDS

_UNPACK = {code: struct.Struct(f"<{code}").unpack_from for code in "bBhHiIqQfd?"}
_int32, _uint32, _uint16 = _UNPACK["i"], _UNPACK["I"], _UNPACK["H"]


class Table:
    """A `code` is a format character of the `struct` module."""

    __slots__ = ("_layouts", "buffer", "offsets", "position", "size")

    def __init__(self, buffer: memoryview, position: int, layouts: dict[int, Any]) -> None:
        self.buffer, self.position, self._layouts = buffer, position, layouts
        vtable = position - _int32(buffer, position)[0]
        layout = layouts.get(vtable) or layouts.setdefault(vtable, _layout(buffer, vtable))
        self.size: int = layout[0]
        self.offsets: tuple[int, ...] = layout[1]
        """Where each field lies in the table. It is 0 for an absent field."""

    @classmethod
    def root(cls, content: Array) -> "Table":
        return cls(content.data, _uint32(content.data)[0], {})

    def number(self, field: int, code: str, default: int = 0) -> int:
        if offset := self.offsets[field]:
            return _UNPACK[code](self.buffer, self.position + offset)[0]
        return default

    def table(self, field: int) -> "Table | None":
        if not (offset := self.offsets[field]):
            return None
        place = self.position + offset
        return Table(self.buffer, place + _uint32(self.buffer, place)[0], self._layouts)

    def tables(self, field: int) -> "Tables":
        return Tables(self, *self._vector(field, 4))

    def integers(self, field: int) -> tuple[int, ...]:
        """A vector of int32."""
        if not self.offsets[field]:
            return ()
        start, count = self._vector(field, 4)
        return struct.unpack_from(f"<{count}i", self.buffer, start)

    def array(self, field: int, code: str = "B") -> Array:
        """A view of a vector of numbers."""
        start, count = self._vector(field, struct.calcsize(code))
        return np.frombuffer(self.buffer, f"<{code}", count, start)

    def span(self, field: int) -> slice:
        """Where a vector of bytes lies in the buffer."""
        start, count = self._vector(field, 1)
        return slice(start, start + count)

    def text(self, field: int) -> str:
        start, count = self._vector(field, 1)
        return str(self.buffer[start : start + count], "utf-8", "replace")

    def _vector(self, field: int, item_size: int) -> tuple[int, int]:
        if not (offset := self.offsets[field]):
            return 0, 0
        buffer, place = self.buffer, self.position + offset
        place += _uint32(buffer, place)[0]
        (count,) = _uint32(buffer, place)
        if place + 4 + count * item_size > len(buffer):
            raise ValueError("a vector ends outside the buffer")
        return place + 4, count


class Tables(Sequence[Table]):
    """A vector of tables. Each is read when it is asked for."""

    def __init__(self, parent: Table, start: int, count: int) -> None:
        self._buffer, self._layouts = parent.buffer, parent._layouts
        self._places = range(start, start + 4 * count, 4)

    def __len__(self) -> int:
        return len(self._places)

    def __iter__(self) -> Iterator[Table]:
        return map(self._at, self._places)

    def __getitem__(self, index: Any) -> Any:
        return self._at(self._places[index])

    def _at(self, place: int) -> Table:
        return Table(self._buffer, place + _uint32(self._buffer, place)[0], self._layouts)


def _layout(buffer: memoryview, vtable: int) -> tuple[int, tuple[int, ...]]:
    if vtable < 0:
        raise ValueError("a vtable starts outside the buffer")
    count = min(max(_uint16(buffer, vtable)[0] - 3, 0) // 2, _MOST_FIELDS)
    size, *offsets = struct.unpack_from(f"<{count + 1}H", buffer, vtable + 2)
    return size, (*offsets, *_ABSENT[count:])
