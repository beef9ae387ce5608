"""Keep tensors in whatever order of axes they were computed, and transpose them only on demand."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from onert_core.dtypes import Shape
from onert_core.ir.graph import Node, Value
from onert_core.plugin import registry
from onert_core.spec.nodes import pad_operands

Order: TypeAlias = tuple[int, ...]
"""A tensor's axes, from the outermost in memory to the innermost. Channels last is (0, 2, 3, 1)."""

_FIRST_NEW_INDEX = 1_000_000


@dataclass(frozen=True)
class Stored:
    """A tensor of the old graph is held by `value`, with its axes in this order."""

    value: Value
    order: Order
    cause: Node | None = None
    """The transpose that was delayed. Reports name it for the op that does its work later."""


def permuted(entries: Sequence[int], order: Order) -> Shape:
    return tuple(entries[axis] for axis in order)


def integers(entries: object) -> Value:
    data = np.array(entries, np.int32)
    return Value.of("int32", data.shape, data=data)


def reordered(value: Value, order: Order) -> Value:
    """A value for these contents in another order. The file's name for them no longer applies."""
    return replace(value, shape=permuted(value.shape, order), name="", index=-1)


class Layouts:
    """The new graph so far. A value that is not in `stored` is the same in both graphs."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.stored: dict[Value, Stored] = {}
        self._copies: dict[tuple[Value, Order, Shape], Value] = {}
        self._used: set[Node] = set()
        self._indices = itertools.count(_FIRST_NEW_INDEX)

    def find(self, value: Value, rank: int = 0) -> Stored:
        """With `rank`, the order also has the leading axes that broadcasting adds."""
        found = self.stored.get(value) or Stored(value, tuple(range(value.rank)))
        added = max(rank - value.rank, 0)
        return replace(found, order=(*range(added), *(axis + added for axis in found.order)))

    def needs_transpose(self, value: Value, order: Order) -> bool:
        """Moving an axis of length 1 moves no element."""
        shape = _padded(value, order)
        have, want = (
            [axis for axis in each if shape[axis] != 1]
            for each in (self.find(value, len(order)).order, order)
        )
        return have != want

    def in_order(
        self, value: Value, order: Order, reader: Node | None, same: bool = False
    ) -> Value:
        """A value that holds `value` in this order. With `same`, it is `value` itself."""
        found, shape = self.find(value, len(order)), permuted(_padded(value, order), order)
        is_original = order == tuple(range(value.rank))
        if is_original and found.value is value:
            return value
        if value.data is not None:
            data = value.data.reshape(_padded(value, order)).transpose(order)
            return replace(value, name="", index=-1).holding(np.asarray(data, order="C"))
        moves = self.needs_transpose(value, order)
        if not moves and found.value.shape == shape and not same:
            return found.value
        if (value, order, shape) not in self._copies:
            result = value if is_original else replace(value, shape=shape, name="", index=-1)
            cause = found.cause or reader
            assert cause is not None
            if moves:
                source = self._with_rank(found.value, len(order), cause)
                self._add(
                    "TRANSPOSE", source, [*map(found.order.index, order)], result, found, cause
                )
            else:
                self._add("RESHAPE", found.value, shape, result, found, cause)
            self._copies[value, order, shape] = result
        return self._copies[value, order, shape]

    def _with_rank(self, value: Value, rank: int, cause: Node) -> Value:
        if value.rank == rank:
            return value
        result = replace(value, shape=(1,) * (rank - value.rank) + value.shape, name="", index=-1)
        self._add("RESHAPE", value, result.shape, result, Stored(value, ()), cause)
        return result

    def _add(
        self, op: str, x: Value, entries: Sequence[int], result: Value, found: Stored, cause: Node
    ) -> None:
        spec = registry.find_spec(op)
        inputs = pad_operands(spec, (x, integers(entries)))
        is_first = found.cause is not None and cause not in self._used
        self._used.add(cause)
        index = cause.index if is_first else next(self._indices)
        self.nodes.append(
            Node(spec(), inputs, (result,), index, cause.subgraph, origin=cause.origin)
        )


def _padded(value: Value, order: Order) -> Shape:
    return (1,) * (len(order) - value.rank) + value.shape
