"""What a model remembers between runs."""

from collections.abc import Collection
from typing import Any, TypeAlias

import numpy as np

from onert_core.dtypes import RESOURCE, STRING, Array
from onert_core.ir.graph import Graph, Node, Value
from onert_core.util.errors import ModelError

Slot: TypeAlias = Value | int
"""A variable tensor, a carried input, or the number in a resource variable's handle."""


class State:
    """A run may write into the arrays of `carried` inputs, so each has memory of its own.

    It replaces the other arrays and never writes into them, so they may share memory.
    """

    def __init__(self, carried: Collection[Value] = ()) -> None:
        self.carried = frozenset(carried)
        self.arrays: dict[Slot, Array] = {}
        self.tables: dict[int, dict[Any, Any]] = {}
        self.initialised: set[Graph] = set()
        """The bodies that CALL_ONCE has run."""
        self._numbers: dict[object, int] = {}

    def clear(self) -> None:
        self.arrays.clear()
        self.tables.clear()
        self.initialised.clear()

    def declare(self, graph: Graph) -> None:
        """Create the variable tensors of a graph and of its bodies, unless they exist."""
        for part in graph.with_bodies():
            for value, _ in part.state:
                if value not in self.arrays:
                    fill = _zeros if value in self.carried else initial_contents
                    self.arrays[value] = fill(value)

    def handle(self, node: Node) -> Array:
        """The result of VAR_HANDLE or HASHTABLE: one number for each distinct set of options."""
        return np.array((self._numbers.setdefault(node.options, len(self._numbers)),), RESOURCE)

    def read(self, slot: Slot, wanted: Value) -> Array:
        if slot not in self.arrays:
            raise ModelError("it reads a variable that nothing has assigned yet.")
        return require_dtype(self.arrays[slot], wanted)


def initial_contents(variable: Value) -> Array:
    """A variable tensor after a reset. As in LiteRT, only int8 starts from its zero point."""
    zero = variable.zero_point if variable.kind == "qint8" else 0
    return np.full(variable.shape, zero, variable.dtype)


def _zeros(value: Value) -> Array:
    zero = b"" if value.dtype == STRING else value.zero_point if np.ndim(value.scale) == 0 else 0
    return np.full(value.shape, 0 if zero is None else zero, value.dtype)


def number_of(handle: Array) -> int:
    if handle.size != 1:
        raise ModelError(f"a resource handle holds one number, not {handle.size}.")
    return int(handle["resource"].item())


def require_dtype(stored: Any, wanted: Value) -> Any:
    if stored.dtype != wanted.dtype:
        raise ModelError(f"it reads {wanted.dtype} from a variable that holds {stored.dtype}.")
    return stored
