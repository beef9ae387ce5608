"""What a model remembers between runs."""

from typing import Any, TypeAlias

import numpy as np

from onert_core.dtypes import RESOURCE, Array
from onert_core.ir.graph import Graph, Node, Value
from onert_core.util.errors import ModelError

Slot: TypeAlias = Value | int
"""A variable tensor, or the number in a resource variable's handle."""


class State:
    """A run replaces these arrays and never writes into them, so they may share memory."""

    def __init__(self) -> None:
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
                    self.arrays[value] = initial_contents(value)

    def handle(self, node: Node) -> Array:
        """The result of VAR_HANDLE or HASHTABLE: one number for each distinct set of options."""
        return np.array((self._numbers.setdefault(node.options, len(self._numbers)),), RESOURCE)

    def read(self, number: int, wanted: Value) -> Array:
        if number not in self.arrays:
            raise ModelError("it reads a variable that nothing has assigned yet.")
        return require_dtype(self.arrays[number], wanted)


def initial_contents(variable: Value) -> Array:
    """A variable tensor after a reset. As in LiteRT, only int8 starts from its zero point."""
    zero = variable.zero_point if variable.kind == "qint8" else 0
    return np.full(variable.shape, zero, variable.dtype)


def number_of(handle: Array) -> int:
    if handle.size != 1:
        raise ModelError(f"a resource handle holds one number, not {handle.size}.")
    return int(handle["resource"].item())


def require_dtype(stored: Any, wanted: Value) -> Any:
    if stored.dtype != wanted.dtype:
        raise ModelError(f"it reads {wanted.dtype} from a variable that holds {stored.dtype}.")
    return stored
