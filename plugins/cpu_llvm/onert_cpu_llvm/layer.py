"""The interface between the planner and the kernel generators.

A `Lowering` turns one node into calls, through a `Site`. A call is a `Layer`, which describes one
function, and a `Ref` for each of its pointers. Equal layers share their machine code, so whatever
varies between nodes of the same shape, such as weights and multipliers, belongs in constants.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, ClassVar, Protocol, TypeAlias, TypeVar

import numpy as np

from onert_core import Array, Node, Value
from onert_cpu_llvm.emit import Expr, Index, Pointer
from onert_cpu_llvm.target import Target

ALIGNMENT = 64
"""Of every temporary, constant and scratch area. A `Ref` to a tensor may be less aligned."""

SLACK = 256
"""Bytes past the end of any `Ref` that may be read. They hold anything, NaN included.

Nothing outside a result's own elements may be written: the gaps may hold other tensors.
"""

Halo: TypeAlias = tuple[tuple[int, int], ...]
"""For each axis, a number of extra cells before it and after it."""


@dataclass(frozen=True)
class Buffer:
    """How a tensor lies in memory. Strides count elements, and 0 repeats one."""

    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @classmethod
    def packed(cls, dtype: Any, shape: Sequence[int]) -> "Buffer":
        strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        return cls(np.dtype(dtype).name, tuple(shape), tuple(strides))

    @property
    def itemsize(self) -> int:
        return np.dtype(self.dtype).itemsize

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_packed(self) -> bool:
        return self.merges(0, len(self.shape)) and self.step(0, len(self.shape)) == 1

    def merges(self, start: int, stop: int) -> bool:
        """Whether one stride walks all of the axes from `start` up to `stop`."""
        axes = [axis for axis in range(start, stop) if self.shape[axis] != 1]
        return all(
            self.strides[outer] == self.strides[inner] * self.shape[inner]
            for outer, inner in pairwise(axes)
        )

    def step(self, start: int, stop: int) -> int:
        """That stride."""
        moving = [self.strides[axis] for axis in range(start, stop) if self.shape[axis] != 1]
        return moving[-1] if moving else 1

    def reshaped(self, shape: Sequence[int]) -> "Buffer | None":
        """The same elements in another shape, if strides can describe that."""
        runs: list[tuple[int, int]] = []  # of evenly spaced elements: (length, stride)
        for extent, stride in zip(self.shape, self.strides, strict=True):
            if extent != 1:
                joins = runs and runs[-1][1] == stride * extent
                runs.append((runs.pop()[0] * extent if joins else extent, stride))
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


@dataclass(frozen=True)
class Ref:
    """A tensor at a place in memory: `offset` bytes into `storage`, which is the planner's."""

    buffer: Buffer
    storage: Any
    offset: int = 0

    def viewed(self, buffer: Buffer, start: int = 0) -> "Ref":
        """Another tensor in the same memory, which begins `start` elements further on."""
        return replace(self, buffer=buffer, offset=self.offset + start * self.buffer.itemsize)

    def window(self, starts: Sequence[int], shape: Sequence[int]) -> "Ref":
        start = sum(i * stride for i, stride in zip(starts, self.buffer.strides, strict=True))
        return self.viewed(replace(self.buffer, shape=tuple(shape)), start)


class Layer(ABC):
    """The description of one function. Subclasses are frozen dataclasses of plain values."""

    @property
    def work(self) -> int:
        """The number of units into which threads may split it. Any range can run alone."""
        return 1

    @property
    def cycles(self) -> float:
        """A rough estimate of its time on one thread, which decides whether threads pay."""
        return 0

    @property
    def scratch(self) -> int:
        """The bytes that each thread needs for itself during one call."""
        return 0

    @abstractmethod
    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        """Emit the units from `begin` up to `end`, which is greater. On one thread both are ints.

        `pointers` are those of the call, to bytes. No result overlaps an input.
        """


class Epilogue(Protocol):
    """Elementwise ops that a layer applies to its results before it stores them.

    It is hashable, to be a field of the layer. It keeps the result's shape and dtype.
    """

    @property
    def operands(self) -> tuple[Buffer, ...]:
        """What else it reads, each broadcast to the result's shape. The last stride is 0 or 1."""

    def apply(self, vector: Expr, addresses: Sequence[Pointer]) -> Expr:
        """Transform neighbours along the last axis, in a vector of any length.

        `vector` holds finished results: floats after the fused activation, or clamped codes, as
        they are stored or widened to i32. The same type comes back. `addresses` point at the
        element of each operand that belongs to the first lane. Spare lanes may hold anything.
        """


class Site(Protocol):
    """What a lowering may ask of the planner."""

    @property
    def target(self) -> Target: ...

    @property
    def threads(self) -> int: ...

    @property
    def epilogue(self) -> Epilogue | None:
        """What was fused into this node, if its lowering `fuses`."""

    @property
    def epilogue_refs(self) -> Sequence[Ref]:
        """Where the epilogue's operands are."""

    def read(
        self, value: Value, *, halo: Halo | None = None, packed: bool = False, slack: bool = True
    ) -> Ref:
        """An input, constant or not. Its last stride is 1, and the others anything unless `packed`.

        With `halo` it is the tensor with those cells added, which hold its zero point, or 0.
        A layer that needs no `slack` can read the caller's array where it lies.
        """

    def find(self, value: Value) -> Ref:
        """An input where it lies, with any strides and perhaps no slack."""

    def place(self, value: Value, ref: Ref) -> None:
        """Say that a result is there already, as a view of an input is."""

    def copy(self, source: Ref, destination: Ref) -> None:
        """Copy between tensors of one shape, unless they are the same."""

    def fault(self, message: str) -> Ref:
        """Two int64. If a layer sets the first, the run fails, with the second as `{}`."""

    def write(self, value: Value, *, packed: bool = False) -> Ref:
        """Where a result goes. Its last stride is 1, and the others anything unless `packed`."""

    def constant(self, data: Array) -> Ref:
        """A packed copy of `data`."""

    def temporary(self, dtype: Any, shape: Sequence[int]) -> Ref:
        """A packed tensor that lives from the first call that uses it to the last."""

    def call(self, layer: Layer, *refs: Ref) -> None:
        """Run `layer` next. All of its threads finish before the next call begins."""


class Lowering(ABC):
    """How the nodes of some ops become calls. No result is empty, though an input may be."""

    fuses: ClassVar[bool] = False
    """Whether `lower` applies `Site.epilogue` to its one result."""

    gathers: ClassVar[bool] = False
    """Whether its `parts` are worth placing even if its result could lie anywhere."""

    def __init__(self, node: Node) -> None:
        """Raise `Decline` if need be. This runs even when the code is cached, so keep it cheap."""
        self.node = node

    def halos(self) -> dict[Value, Halo]:
        """The halos that `lower` will ask for. Announcing one saves a copy."""
        return {}

    def parts(self, result: Ref) -> Iterable[tuple[Value, Ref]]:
        """Inputs that could be computed straight into the result, and where they would go."""
        return ()

    @abstractmethod
    def lower(self, site: Site) -> None: ...


LOWERINGS: dict[str, dict[str, type[Lowering]]] = {}
"""By op and dtype."""

_L = TypeVar("_L", bound=type[Lowering])


def lowers(*ops: str, dtypes: Iterable[str]) -> Callable[[_L], _L]:
    """Register a lowering."""

    def register(lowering: _L) -> _L:
        for op in ops:
            LOWERINGS.setdefault(op, {}).update(dict.fromkeys(dtypes, lowering))
        return lowering

    return register
