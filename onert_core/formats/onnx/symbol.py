"""A tensor in a body that is being built, with NumPy's operators and methods."""

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, final

import numpy as np

from onert_core.dtypes import Array, Shape, is_float, plain_kind, storage
from onert_core.ir.graph import Value
from onert_core.spec.op import positive_axis, require

if TYPE_CHECKING:
    from onert_core.formats.onnx.body import Body

_WINDOW_REDUCERS = {
    "SUM": ("ADD", 0),
    "REDUCE_PROD": ("MUL", 1),
    "REDUCE_MAX": ("MAXIMUM", -np.inf),
    "REDUCE_MIN": ("MINIMUM", np.inf),
}


def _binary(op: str, swapped: bool = False) -> Any:
    def method(self: "Symbol", other: Any) -> "Symbol":
        return self.like(other).apply(op, self) if swapped else self.apply(op, other)

    return method


@final
class Symbol:
    """Each method adds ops to `body`, unless it would change nothing.

    A number or an array beside a symbol becomes a constant of that symbol's type.
    """

    __array_ufunc__ = None  # makes NumPy leave `array * symbol` to the symbol

    def __init__(self, body: "Body", value: Value) -> None:
        self.body, self.value = body, value
        self.shape: Shape = value.shape
        self.rank, self.size, self.kind = value.rank, value.size, value.kind
        self.is_float = is_float(value.dtype)
        self.data = value.data
        """Its contents, if it is a constant."""

    def known(self) -> Array:
        """Its contents. If it is no constant, the body is built again when they are known."""
        if self.data is None:
            raise self.body.needs(self.value)
        return self.data

    def numbers(self) -> list[Any]:
        return list(self.known().ravel().tolist())

    def number(self) -> Any:
        require(self.size == 1, f"an input is {self!r}, but must hold one number")
        return self.known().item()

    def axis(self, axis: int) -> int:
        """Check an axis, and count it from the start."""
        return positive_axis(axis, self.rank)

    def like(self, other: Any) -> "Symbol":
        if isinstance(other, Symbol):
            return other
        return self.body.constant(other, self.kind, self.value.quantization)

    def apply(self, op: str, *others: Any, **options: Any) -> "Symbol":
        """Apply one of our ops to this symbol and others of its type."""
        return self.body.op(op, self, *map(self.like, others), **options)

    __add__, __radd__ = _binary("ADD"), _binary("ADD", True)
    __sub__, __rsub__ = _binary("SUB"), _binary("SUB", True)
    __mul__, __rmul__ = _binary("MUL"), _binary("MUL", True)
    __truediv__, __rtruediv__ = _binary("DIV"), _binary("DIV", True)
    __floordiv__, __mod__ = _binary("FLOOR_DIV"), _binary("FLOOR_MOD")
    __lt__, __le__ = _binary("LESS"), _binary("LESS_EQUAL")
    __gt__, __ge__ = _binary("GREATER"), _binary("GREATER_EQUAL")
    __and__, __or__ = _binary("LOGICAL_AND"), _binary("LOGICAL_OR")
    equals, differs = _binary("EQUAL"), _binary("NOT_EQUAL")
    maximum, minimum = _binary("MAXIMUM"), _binary("MINIMUM")

    def __neg__(self) -> "Symbol":
        return self.apply("NEG")

    def __abs__(self) -> "Symbol":
        if self.kind == "int64":
            return self.maximum(-self)
        return self if self.value.dtype.kind == "u" else self.apply("ABS")

    def __invert__(self) -> "Symbol":
        return self.apply("LOGICAL_NOT")

    def where(self, chosen: Any, other: Any) -> "Symbol":
        """`chosen` where this is true, and `other` elsewhere. One of them must be a symbol."""
        typed = chosen if isinstance(chosen, Symbol) else other
        return self.body.op("SELECT_V2", self, typed.like(chosen), typed.like(other))

    def cast(self, kind: str) -> "Symbol":
        if kind in (self.kind, plain_kind(self.kind)):
            return self
        if {self.kind, kind} & {"int4", "uint4"} and "float32" not in (self.kind, kind):
            return self.cast("float32").cast(kind)
        if "uint64" in (self.kind, kind):
            return self._cast_with_uint64(kind)
        types = {"in_data_type": plain_kind(self.kind), "out_data_type": plain_kind(kind)}
        return self.body.op("CAST", self, kinds=[kind], **types)

    def bits_as(self, kind: str) -> "Symbol":
        """The same bits, read as another type of the same width."""
        if "bool" in (self.kind, kind):
            return self.cast("uint8").bits_as(kind) if kind != "bool" else self.differs(0)
        return self if kind == self.kind else self.body.op("BITCAST", self, kinds=[kind], type=kind)

    def _cast_with_uint64(self, kind: str) -> "Symbol":
        """CAST lacks uint64, so this goes through the same bits as int64."""
        if self.is_float:
            real = self.cast("float64")
            return (real >= 2.0**63).where(real - 2.0**64, real).cast("int64").bits_as(kind)
        if kind == "uint64":
            return self.cast("int64").bits_as(kind)
        signed = self.bits_as("int64")
        if not is_float(storage(kind)[0]):
            return signed.cast(kind)
        real = signed.cast("float64")
        return (real < 0).where(real + 2.0**64, real).cast(kind)

    def reshape(self, shape: Iterable[int]) -> "Symbol":
        shape = tuple(shape)
        return self if shape == self.shape else self.body.op("RESHAPE", self, shape)

    def unsqueeze(self, axis: int) -> "Symbol":
        axis = positive_axis(axis, self.rank + 1)
        return self.reshape((*self.shape[:axis], 1, *self.shape[axis:]))

    def squeeze(self, axis: int) -> "Symbol":
        axis = self.axis(axis)
        return self.reshape((*self.shape[:axis], *self.shape[axis + 1 :]))

    def flatten(self, axis: int) -> "Symbol":
        """A matrix whose rows are the axes before `axis`."""
        return self.reshape((math.prod(self.shape[:axis]), math.prod(self.shape[axis:])))

    def along(self, axis: int, rank: int) -> "Symbol":
        """This vector, shaped to broadcast along `axis` of a tensor of this rank."""
        return self.reshape((self.size, *[1] * (rank - 1 - axis % rank)))

    def broadcast_to(self, shape: Iterable[int]) -> "Symbol":
        shape = tuple(shape)
        return self if shape == self.shape else self.body.op("BROADCAST_TO", self, shape)

    def transpose(self, order: Iterable[int]) -> "Symbol":
        order = list(order)
        return self if order == [*range(self.rank)] else self.body.op("TRANSPOSE", self, order)

    def moveaxis(self, source: int, destination: int) -> "Symbol":
        order = [axis for axis in range(self.rank) if axis != self.axis(source)]
        order.insert(self.axis(destination), self.axis(source))
        return self.transpose(order)

    def sliced(self, ranges: Sequence[range]) -> "Symbol":
        """The elements at these positions of each axis."""
        sizes = [len(positions) for positions in ranges]
        if 0 in sizes:
            return self.body.full(sizes, 0, self.kind)
        starts = [positions[0] for positions in ranges]
        steps = [positions.step if len(positions) > 1 else 1 for positions in ranges]
        if set(steps) <= {1}:
            whole = tuple(sizes) == self.shape
            return self if whole else self.body.op("SLICE", self, starts, sizes)
        ends = [
            each[-1] + (1 if step > 0 else -1) for each, step in zip(ranges, steps, strict=True)
        ]
        to_first = sum(1 << axis for axis, end in enumerate(ends) if end < 0)
        return self.body.op("STRIDED_SLICE", self, starts, ends, steps, end_mask=to_first)

    def part(self, axis: int, start: int | None, stop: int | None, step: int = 1) -> "Symbol":
        """`[start:stop:step]` on one axis."""
        ranges = [range(extent) for extent in self.shape]
        ranges[self.axis(axis)] = ranges[self.axis(axis)][start:stop:step]
        return self.sliced(ranges)

    def __getitem__(self, index: int) -> "Symbol":
        require(self.rank and index < self.shape[0], f"{self!r} has no entry {index}")
        return self.part(0, index, index + 1).squeeze(0)

    def take(self, indices: Any, axis: int) -> "Symbol":
        """Like `numpy.take`, for indices that are not negative."""
        return self.body.op("GATHER", self, indices, axis=self.axis(axis))

    def pad(self, edges: Sequence[Sequence[int]], value: Any = None) -> "Symbol":
        """Add elements before and after each axis. By default they stand for zero."""
        if not np.any(edges):
            return self
        if value is None:
            return self.body.op("PAD", self, edges)
        return self.body.op("PADV2", self, edges, self.like(value))

    def reduce(self, op: str, axes: Iterable[int], keep: bool = True) -> "Symbol":
        axes = [self.axis(axis) for axis in axes]
        if not axes:
            return self
        if self.kind != "float64":
            return self.body.op(op, self, axes, keep_dims=keep)
        reduced = self._reduce_float64(op, axes)
        return reduced.reshape(n for i, n in enumerate(reduced.shape) if keep or i not in axes)

    def _reduce_float64(self, op: str, axes: Sequence[int]) -> "Symbol":
        """Only REDUCE_WINDOW has float64. Here its one window covers the axes."""
        window = [extent if axis in axes else 1 for axis, extent in enumerate(self.shape)]
        if op == "MEAN":
            return self._reduce_float64("SUM", axes) / math.prod(window)
        reducer, initial = _WINDOW_REDUCERS[op]
        if not self.size:
            shape = [1 if axis in axes else extent for axis, extent in enumerate(self.shape)]
            return self.body.full(shape, initial, self.kind)
        sizes, ones = (self.body.constant(each, "int64") for each in (window, [1] * self.rank))
        return self.apply("REDUCE_WINDOW", initial, sizes, ones, ones, reduce_function=reducer)

    def __repr__(self) -> str:
        return repr(self.value)


def concatenate(parts: Sequence[Symbol], axis: int) -> Symbol:
    first = parts[0]
    return first.apply("CONCATENATION", *parts[1:], axis=first.axis(axis)) if parts[1:] else first


def stack(parts: Sequence[Symbol], axis: int) -> Symbol:
    return concatenate([part.unsqueeze(axis) for part in parts], axis)
