"""Move transposes towards the outputs, until they meet their inverses and cancel.

A transpose only notes that its result is its input with the axes in another order. Ops that work
in any order take their operands as they are stored. Only the other ops get a real transpose. So the
ops between two convolutions of an ONNX model run with their channels last, as those do.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from onert_core.dtypes import Shape
from onert_core.ir.graph import Graph, Node, Value
from onert_core.passes.layouts import Layouts, Order, Stored, integers, permuted, reordered

_ELEMENTWISE = """
    ABS ADD CAST CEIL COS DEQUANTIZE DIV ELU EQUAL EXP Erf FLOOR FLOOR_DIV FLOOR_MOD GELU GREATER
    GREATER_EQUAL HARD_SWISH LEAKY_RELU LESS LESS_EQUAL LOG LOGICAL_AND LOGICAL_NOT LOGICAL_OR
    LOGISTIC MAXIMUM MINIMUM MUL NEG NOT_EQUAL POW PRELU QUANTIZE RELU RELU6 RELU_0_TO_1
    RELU_N1_TO_1 ROUND RSQRT SELECT_V2 SIGN SIN SQRT SQUARE SQUARED_DIFFERENCE SUB TANH
"""
_REDUCTIONS = "SUM MEAN REDUCE_PROD REDUCE_MAX REDUCE_MIN REDUCE_ANY REDUCE_ALL ARG_MAX ARG_MIN"
_PER_AXIS_OPERANDS = {
    **dict.fromkeys(("PAD", "PADV2", "MIRROR_PAD", "TILE"), 1),
    "SLICE": 2,
    "STRIDED_SLICE": 3,
}
"""How many operands after the first have one entry for each axis."""
_MOST_ORDERS = 4
"""How many operands' orders are tried for one node, so that the time stays linear."""

Rewritten: TypeAlias = tuple[Node, Order] | None
"""A node with new operands and options, and the order of its result. None if it cannot be."""


def cancel_transposes(graph: Graph) -> Graph:
    if not any(node.origin and node.op == "TRANSPOSE" for node in graph.nodes):
        return graph
    layouts = Layouts()

    def as_written(value: Value, same: bool = False) -> Value:
        return layouts.in_order(value, tuple(range(value.rank)), None, same)

    for node in graph.nodes:
        is_reached = not layouts.stored.keys().isdisjoint(node.inputs)
        if (is_reached or node.op == "TRANSPOSE") and _may_change(node) and _move(layouts, node):
            continue
        if is_reached:
            # A backend has accepted a node with bodies already, so that must stay the same node.
            inputs = tuple(value and as_written(value, bool(node.bodies)) for value in node.inputs)
            node = node if inputs == node.inputs else replace(node, inputs=inputs)
        layouts.nodes.append(node)
    outputs = tuple(map(as_written, graph.outputs))
    return replace(graph, nodes=tuple(layouts.nodes), outputs=outputs)


def _may_change(node: Node) -> bool:
    values = [value for value in (*node.inputs, *node.outputs) if value]
    return (
        node.origin is not None
        and (node.op == "TRANSPOSE" or node.op in _RULES)
        and all(min(value.shape, default=1) > 0 for value in values)
        and all(not value.quantization or value.quantization.axis is None for value in values)
    )


def _move(layouts: Layouts, node: Node) -> bool:
    """Add the node in the order in which its operands are stored, if that can be done."""
    x, (out,) = node.inputs[0], node.outputs
    if node.op == "TRANSPOSE":
        if node.inputs[1].data is None or x.encoding != out.encoding:
            return False
        found, axes = layouts.find(x), _axes(node.inputs[1], x.rank)
        layouts.stored[out] = Stored(found.value, tuple(map(axes.index, found.order)), node)
        return True
    if not (rewritten := _RULES[node.op](layouts, node)):
        return False
    new, order = rewritten
    if order != tuple(range(out.rank)):
        causes = (layouts.stored[value].cause for value in node.inputs if value in layouts.stored)
        layouts.stored[out] = Stored(reordered(out, order), order, next(causes))
        new = replace(new, outputs=(layouts.stored[out].value,))
    layouts.nodes.append(new)
    return True


def _axes(value: Value, rank: int) -> list[int]:
    assert value.data is not None
    return [axis % max(rank, 1) for axis in value.data.ravel().tolist()]


def _cheapest_order(layouts: Layouts, node: Node) -> Order:
    """The order of one of the operands, for which the fewest elements must be transposed."""
    rank = node.outputs[0].rank
    operands = [value for value in node.inputs if value.data is None]
    # Of two that cost the same, the one whose transpose was delayed is more likely to cancel.
    by_preference = sorted(operands, key=lambda value: (value not in layouts.stored, -value.size))
    orders = list(dict.fromkeys(layouts.find(value, rank).order for value in by_preference))

    def cost(order: Order) -> int:
        return sum(value.size for value in operands if layouts.needs_transpose(value, order))

    return min(orders[:_MOST_ORDERS], key=cost)


def _elementwise(layouts: Layouts, node: Node) -> Rewritten:
    order = _cheapest_order(layouts, node)
    inputs = (layouts.in_order(value, order if value.rank else (), node) for value in node.inputs)
    return replace(node, inputs=tuple(inputs)), order


def _concatenation(layouts: Layouts, node: Node) -> Rewritten:
    if not node.inputs[0].rank:
        return None
    order = _cheapest_order(layouts, node)
    options = node.options.replace(axis=order.index(node.options.axis % len(order)))
    inputs = tuple(layouts.in_order(value, order, node) for value in node.inputs)
    return replace(node, options=options, inputs=inputs), order


def _update_slice(layouts: Layouts, node: Node) -> Rewritten:
    *tensors, start = node.inputs
    if start.data is None or start.shape != (tensors[0].rank,):
        return None
    order = _cheapest_order(layouts, node)
    moved = (layouts.in_order(value, order, node) for value in tensors)
    return replace(node, inputs=(*moved, start.holding(start.data[list(order)]))), order


def _stored_first(layouts: Layouts, node: Node) -> Stored | None:
    """The first operand, if all others are constants."""
    is_fixed = all(value is None or value.data is not None for value in node.inputs[1:])
    return layouts.find(node.inputs[0]) if is_fixed and node.inputs[0].rank else None


def _per_axis(layouts: Layouts, node: Node) -> Rewritten:
    found, options = _stored_first(layouts, node), node.options
    end = 1 + _PER_AXIS_OPERANDS[node.op]
    if not found or any(value.shape[:1] != (len(found.order),) for value in node.inputs[1:end]):
        return None
    if node.op == "STRIDED_SLICE":
        if options.ellipsis_mask or options.new_axis_mask or options.shrink_axis_mask:
            return None
        begin, stop = (
            sum((mask >> axis & 1) << place for place, axis in enumerate(found.order))
            for mask in (options.begin_mask, options.end_mask)
        )
        options = options.replace(begin_mask=begin, end_mask=stop)
    entries = (value.holding(value.data[list(found.order)]) for value in node.inputs[1:end])
    inputs = (found.value, *entries, *node.inputs[end:])
    return replace(node, options=options, inputs=inputs), found.order


def _along_axes(layouts: Layouts, node: Node) -> Rewritten:
    """An op whose second operand names axes. A reduction may drop those."""
    if not (found := _stored_first(layouts, node)):
        return None
    axes, order = _axes(node.inputs[1], len(found.order)), found.order
    given = integers(np.reshape([*map(order.index, axes)], node.inputs[1].shape))
    if node.outputs[0].rank < len(order):
        kept = [axis for axis in order if axis not in axes]
        order = tuple(map(sorted(kept).index, kept))
    return replace(node, inputs=(found.value, given)), order


def _gather(layouts: Layouts, node: Node) -> Rewritten:
    x, indices = node.inputs
    if indices in layouts.stored or node.options.batch_dims:
        return None
    found, axis, extra = layouts.find(x), node.options.axis % x.rank, indices.rank - 1
    order: list[int] = []
    for old in found.order:
        if old == axis:
            order += range(axis, axis + indices.rank)
        else:
            order.append(old + extra if old > axis else old)
    options = node.options.replace(axis=found.order.index(axis))
    return replace(node, options=options, inputs=(found.value, indices)), tuple(order)


def _reshape(layouts: Layouts, node: Node) -> Rewritten:
    """Only axes that are joined must be stored in order. So a channel shuffle stays innermost."""
    x, (out,) = node.inputs[0], node.outputs
    if x.size == 1 or node.inputs[1] is None or node.inputs[1] in layouts.stored:
        return None
    places = layouts.find(x).order.index
    groups = sorted(
        _matching_axes(x.shape, out.shape),
        key=lambda group: max(places(axis) for axis in group[0] if x.shape[axis] > 1),
    )
    before, after = (tuple(axis for group in groups for axis in group[side]) for side in (0, 1))
    moves = layouts.needs_transpose(x, before)
    source = layouts.in_order(x, before, node) if moves else layouts.find(x).value
    after = _units_first(out.shape, after)
    return replace(node, inputs=(source, integers(permuted(out.shape, after)))), after


def _matching_axes(old: Shape, new: Shape) -> Iterator[tuple[range, range]]:
    """Split both shapes into as many parts as possible that have equal sizes."""
    ends = [{math.prod(shape[:end]): end for end in range(len(shape) + 1)} for shape in (old, new)]
    starts = 0, 0
    for size in sorted(ends[0].keys() & ends[1].keys() - {1}):
        stops = ends[0][size], ends[1][size]
        yield range(starts[0], stops[0]), range(starts[1], stops[1])
        starts = stops


def _units_first(shape: Shape, order: Order) -> Order:
    """An order that stores the elements as `order` does: the plain one, or one with 1s first."""
    long_axes = [axis for axis in order if shape[axis] > 1]
    if long_axes == sorted(long_axes):
        return tuple(range(len(shape)))
    return (*(axis for axis, extent in enumerate(shape) if extent == 1), *long_axes)


_RULES: dict[str, Callable[[Layouts, Node], Rewritten]] = {
    **dict.fromkeys(_ELEMENTWISE.split(), _elementwise),
    **dict.fromkeys(_PER_AXIS_OPERANDS, _per_axis),
    **dict.fromkeys((*_REDUCTIONS.split(), "REVERSE_V2", "CUMSUM"), _along_axes),
    "CONCATENATION": _concatenation,
    "DYNAMIC_UPDATE_SLICE": _update_slice,
    "GATHER": _gather,
    "RESHAPE": _reshape,
}
