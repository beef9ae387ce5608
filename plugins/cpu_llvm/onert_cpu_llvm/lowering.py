"""The interface between the planner and the kernel generators.

A `Lowering` turns one node into calls, through a `Site`. A call is a `Routine`, which describes one
function, and a `Ref` for each of its pointers. Equal layers share their machine code, so whatever
varies between nodes of the same shape, such as weights and multipliers, belongs in constants.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, Protocol, TypeVar

from onert_core import Array, Node, Value
from onert_cpu_llvm.buffer import Buffer, Halo, Ref
from onert_cpu_llvm.emit import Expr, Index, Pointer
from onert_cpu_llvm.target import Target


class Routine(ABC):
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

    def call(self, routine: Routine, *refs: Ref) -> None:
        """Run `routine` next. All of its threads finish before the next call begins."""


class Lowering(ABC):
    """How the nodes of some ops become calls. No result is empty, though an input may be."""

    fuses: ClassVar[bool] = False
    """Whether `lower` applies `Site.epilogue` to its one result."""

    joins_inputs: ClassVar[bool] = False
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
