"""The interface between the planner and the kernel generators.

A `Lowering` turns one node into calls, and asks its `Site` for memory. A call consists of a
`Routine`, which describes one generated function, and a `Ref` for each of its pointers. Equal
routines share their machine code. So values that differ between nodes of the same shape, such as
weights and multipliers, belong in constants and not in the routine.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, ClassVar, Protocol, TypeVar

from onert_core import Array, Node, Value
from onert_cpu_llvm.buffer import Buffer, Halo, Ref
from onert_cpu_llvm.emit import Expr, Index, Pointer
from onert_cpu_llvm.target import Target


class Routine(ABC):
    """Describes one generated function. Subclasses are frozen dataclasses of plain values."""

    @property
    def work(self) -> int:
        """The number of independent work units, which threads divide among themselves."""
        return 1

    @property
    def cycles(self) -> float:
        """A rough estimate of the time on one thread. It decides how many threads are used."""
        return 0

    @property
    def scratch(self) -> int:
        """The bytes of private working memory that each thread needs during one call."""
        return 0

    @property
    def sizes(self) -> Sequence[int]:
        """Numbers that the code reads at run time, as I64 through an extra first pointer.

        A routine leaves them out of its equality, so that other shapes share its machine code.
        """
        return ()

    @abstractmethod
    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        """Emit code for the work units in the non-empty range from `begin` to `end`.

        For a few units on one thread, both are Python ints.
        `pointers` are byte pointers, one for each `Ref` of the
        call. No result overlaps an input.
        """


class Epilogue(Protocol):
    """Elementwise ops that a routine applies to its results before it stores them.

    It is hashable, so it can be a field of the routine. It keeps the result's shape and dtype.
    """

    @property
    def operands(self) -> tuple[Buffer, ...]:
        """One element of each of its other inputs, with its stride on the last axis: 0 or 1."""

    def apply(self, vector: Expr, addresses: Sequence[Pointer]) -> Expr:
        """Apply the ops to a vector, of any length, of neighbours along the last axis.

        `vector` holds floats after the fused activation, or clamped codes in their stored type or
        in I32. The result has the same type. `addresses` point at each operand's element for the
        first lane. Unused lanes may hold anything.
        """


class Site(Protocol):
    """The planner's services to a lowering: it locates tensors, gives memory and records calls."""

    @property
    def target(self) -> Target: ...

    @property
    def threads(self) -> int: ...

    @property
    def resized(self) -> bool:
        """Whether other shapes are likely to follow, so that code should serve those too."""

    @property
    def weights_stay_cached(self) -> bool:
        """Whether the program has so few constants that they stay in cache from run to run."""

    @property
    def epilogue(self) -> Epilogue | None:
        """The elementwise ops fused into this node. Only a lowering that `fuses` gets any."""

    @property
    def epilogue_refs(self) -> Sequence[Ref]:
        """Where the epilogue's operands are."""

    @property
    def reads_rectified(self) -> bool:
        """Whether an input of this node comes from a ReLU, and so may be mostly zeros."""

    def read(
        self, value: Value, *, halo: Halo | None = None, packed: bool = False, slack: bool = True
    ) -> Ref:
        """Locate an input. Its last stride is 1. The others are arbitrary unless `packed`.

        With `halo`, the tensor is padded with its zero point, or with 0. A routine that never reads
        past the end passes `slack=False`, which saves a copy of the caller's array.
        """

    def find(self, value: Value) -> Ref:
        """Locate an input without copying it. It may have any strides, and no `SLACK`."""

    def place(self, value: Value, ref: Ref) -> None:
        """Declare that a result already exists at `ref`, for example as a view of an input."""

    def copy(self, source: Ref, destination: Ref) -> None:
        """Copy between tensors of one shape. Nothing happens if both are the same memory."""

    def fault(self, message: str) -> Ref:
        """Two int64 for an error. If code sets the first, the run fails; the second fills `{}`."""

    def write(self, value: Value, *, packed: bool = False) -> Ref:
        """Locate a result. Its last stride is 1. The others are arbitrary unless `packed`."""

    def write_over(self, old: Value, value: Value, *, packed: bool = False) -> Ref:
        """Like `write`, for a result that begins as a copy of an input of its shape.

        If nothing reads that input later, the result takes its memory, and nothing is copied.
        """

    def constant(self, data: Array) -> Ref:
        """A packed copy of `data`."""

    def derived(self, make: Callable[..., Array], source: Array, *settings: Hashable) -> Ref:
        """`constant(make(source, *settings))`. Other shapes of an open model reuse the result."""

    def temporary(self, dtype: Any, shape: Sequence[int]) -> Ref:
        """A packed tensor that lives from the first call that uses it to the last."""

    def call(self, routine: Routine, *refs: Ref) -> None:
        """Append a call. All of its threads finish before the next call begins."""


class Lowering(ABC):
    """Turns a node into calls. Its result is never empty, but an input may be."""

    fuses: ClassVar[bool] = False
    """Whether `lower` applies `Site.epilogue` to its one result."""

    joins_inputs: ClassVar[bool] = False
    """Whether to allocate its result early, so that its `parts` are computed directly into it."""

    joined: Sequence[Node] = ()
    """If it computes several of the graph's nodes at once, those nodes. It then has no bands."""

    def __init__(self, node: Node) -> None:
        """Raise `Decline` for an unsupported node. Keep it cheap: it runs on cache hits too."""
        self.node = node

    def halos(self) -> dict[Value, Halo]:
        """The halos that `lower` will ask for. Declaring one here saves a copy."""
        return {}

    def parts(self, result: Ref) -> Iterable[tuple[Value, Ref]]:
        """The inputs that can be computed directly into the result, each with its place there."""
        return ()

    @abstractmethod
    def lower(self, site: Site) -> None: ...


LOWERINGS: dict[str, dict[str, type[Lowering]]] = {}
"""The registered lowerings, by op name and then by dtype."""

_L = TypeVar("_L", bound=type[Lowering])


def lowers(*ops: str, dtypes: Iterable[str]) -> Callable[[_L], _L]:
    """Register a lowering."""

    def register(lowering: _L) -> _L:
        for op in ops:
            LOWERINGS.setdefault(op, {}).update(dict.fromkeys(dtypes, lowering))
        return lowering

    return register
