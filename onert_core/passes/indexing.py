"""Give fixed shapes to the slices with which converters index a tensor inside a loop.

A slice's shape rule needs its position, so `x[i]` would send every turn back to Python. Here it
becomes a GATHER, and `concatenate(x[:i], item, x[i + 1:])` becomes a DYNAMIC_UPDATE_SLICE. An
index out of range is still an error.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from onert_core.ir.graph import Node, Value
from onert_core.ir.origin import Origin
from onert_core.passes.inlining import CannotInline
from onert_core.plugin import registry
from onert_core.spec.nodes import make_node

_RESHAPES = ("RESHAPE", "EXPAND_DIMS", "SQUEEZE")
_MOST_STEPS = 8  # how far back an index is followed


class _Index(NamedTuple):
    """An integer: the one element of `base`, if there is any, plus `offset`."""

    base: Value | None
    offset: int


_ZERO = _Index(None, 0)


class _OpenSlice(NamedTuple):
    """`x[:edge]` or `x[edge:]` along one axis. Its extent depends on data."""

    x: Value
    axis: int
    edge: _Index
    is_head: bool


class IndexRewriter:
    """Appends the nodes that replace another to `nodes`, which are a tracer's."""

    def __init__(self, nodes: list[Node]) -> None:
        self.open_slices: dict[Value, _OpenSlice] = {}
        """Values that no node computes. Only a concatenation that `rewrite` takes may read them."""
        self._nodes = nodes
        self._origin: Origin | None = None

    def rewrite(self, node: Node, inputs: Sequence[Any]) -> Value:
        """The node's result. Raises `CannotInline` if it is none of the known forms."""
        self._origin = Origin(
            node.key, node.op_names, node.dtype, node.name, str(node), node.origin
        )
        if node.op == "CONCATENATION":
            return self._update(node, inputs)
        if node.op not in ("SLICE", "STRIDED_SLICE") or inputs[0] in self.open_slices:
            raise CannotInline
        if inputs[1].dtype != np.int32 or inputs[0].encoding != node.outputs[0].encoding:
            raise CannotInline
        return self._slice(*inputs) if node.op == "SLICE" else self._pick(node.options, *inputs)

    def _slice(self, x: Value, begin: Value, size: Value) -> Value:
        starts, sizes = self._entries(begin, x.rank), self._entries(size, x.rank)
        boxes = list(zip(starts, sizes, x.shape, strict=True))
        cut = [n for n, (s, k, all_) in enumerate(boxes) if s != _ZERO or k not in _whole(all_)]
        if len(cut) == 1 and (edge := _open_edge(*boxes[cut[0]][:2])):
            result = replace(x, data=None)
            self.open_slices[result] = _OpenSlice(x, cut[0], edge, starts[cut[0]] == _ZERO)
            return result
        for axis, (start, length, _) in enumerate(boxes):
            if length.base or (start.base and length.offset < 1):
                raise CannotInline
            if start.base:
                steps = np.arange(length.offset)
                x = self._add("GATHER", x, self._numbers(start, steps), axis=axis)
        firsts = [0 if start.base else start.offset for start in starts]
        return self._add("SLICE", x, firsts, [length.offset for length in sizes])

    def _pick(self, options: Any, x: Value, begin: Value, end: Value, strides: Value) -> Value:
        """A STRIDED_SLICE whose computed entries are all plain indices, or are masked."""
        if options.ellipsis_mask or options.new_axis_mask or strides.data is None:
            raise CannotInline
        starts, stops = self._entries(begin, strides.size), self._entries(end, strides.size)
        for axis, (start, stop) in enumerate(zip(starts[: x.rank], stops, strict=False)):
            is_index = options.shrink_axis_mask >> axis & 1
            moves = start.base and not options.begin_mask >> axis & 1
            if not is_index and (moves or (stop.base and not options.end_mask >> axis & 1)):
                raise CannotInline
            if moves:
                if strides.data.ravel()[axis] != 1:
                    raise CannotInline
                given = self._numbers(start, [0])
                from_end = self._add("ADD", given, x.shape[axis])
                index = self._add("SELECT_V2", self._add("LESS", given, 0), from_end, given)
                x = self._add("GATHER", x, index, axis=axis)
        bounds = ([0 if entry.base else entry.offset for entry in ends] for ends in (starts, stops))
        return self._append(options, x, *bounds, strides)

    def _update(self, node: Node, inputs: Sequence[Value]) -> Value:
        if len(inputs) != 3 or node.options.fused_activation_function != "NONE":
            raise CannotInline
        (head, other, tail), item = map(self.open_slices.get, inputs), inputs[1]
        if other or not (head and tail and head.is_head and not tail.is_head):
            raise CannotInline
        x, axis, edge, _ = head
        if item.rank != x.rank or node.options.axis not in (axis, axis - x.rank):
            raise CannotInline
        count = item.shape[axis]
        wanted = (*x.shape[:axis], count, *x.shape[axis + 1 :])
        fits = item.shape == wanted and count <= x.shape[axis]
        follows = tail[:3] == (x, axis, edge._replace(offset=edge.offset + count))
        if not (fits and follows and x.encoding == item.encoding == node.outputs[0].encoding):
            raise CannotInline
        # A table of all valid starts checks the index, which the update itself would clamp.
        starts = np.outer(np.arange(x.shape[axis] - count + 1), np.arange(x.rank) == axis)
        start = self._add("GATHER", starts, self._numbers(edge, 0))
        return self._add("DYNAMIC_UPDATE_SLICE", x, item, start)

    def _entries(self, vector: Value, count: int) -> list[_Index]:
        entries = self._follow(vector)
        if len(entries) != count:
            raise CannotInline
        return entries

    def _follow(self, value: Value, depth: int = 0) -> list[_Index]:
        """The elements of a small integer tensor, through the ops that assemble such vectors."""
        if value.data is not None:
            return [_Index(None, number) for number in value.data.ravel().tolist()]
        source = next((node for node in reversed(self._nodes) if value in node.outputs), None)
        op = source.op if source and value.rank <= 1 and depth < _MOST_STEPS else ""
        if source and op in _RESHAPES:
            return self._follow(source.inputs[0], depth + 1)
        if source and getattr(source.options, "fused_activation_function", "NONE") == "NONE":
            if op in ("PACK", "CONCATENATION"):
                return [entry for part in source.inputs for entry in self._follow(part, depth + 1)]
            if op == "ADD" and value.size == 1 and source.inputs[1].data is not None:
                ((base, offset),) = self._follow(source.inputs[0], depth + 1)
                return [_Index(base, offset + source.inputs[1].data.item())]
        if value.size != 1:
            raise CannotInline
        return [_Index(value, 0)]

    def _numbers(self, index: _Index, steps: Any) -> Value:
        """The index plus each of the steps."""
        scalar = self._add("RESHAPE", index.base, np.zeros(0))
        return self._add("ADD", scalar, np.add(steps, index.offset))

    def _add(self, op: str, *operands: Any, **options: Any) -> Value:
        return self._append(registry.find_spec(op)(**options), *operands)

    def _append(self, options: Any, *operands: Any) -> Value:
        """An operand that is not a `Value` becomes an int32 constant."""
        inputs = [
            x if isinstance(x, Value) else Value.of("int32", np.shape(x), data=np.asarray(x))
            for x in operands
        ]
        node = replace(make_node(options, inputs), index=len(self._nodes), origin=self._origin)
        self._nodes.append(node)
        return node.outputs[0]


def _whole(extent: int) -> tuple[_Index, ...]:
    """The sizes that take all of an axis."""
    return _Index(None, -1), _Index(None, extent)


def _open_edge(start: _Index, size: _Index) -> _Index | None:
    """The computed end of `x[:i]`, or the computed start of `x[i:]`."""
    if start == _ZERO and size.base:
        return size
    return start if start.base and size == _Index(None, -1) else None
