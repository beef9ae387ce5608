"""What a model holds and what it costs, worked out from its shapes without running it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from onert_core.dtypes import Shape
from onert_core.ir.graph import UNKNOWN, Graph, Node, Value
from onert_core.judge.real import run_definition
from onert_core.measure.macs import multiply_adds
from onert_core.passes.tracing import Budget, Tracer
from onert_core.util import limits
from onert_core.util.errors import InputError, ModelError


@dataclass(frozen=True)
class OpSummary:
    node: Node
    """The model's node, with the shapes that could be worked out."""
    macs: int


@dataclass(frozen=True)
class ModelSummary:
    inputs: Sequence[Value]
    outputs: Sequence[Value]
    ops: Sequence[OpSummary]
    weights: int
    weight_bytes: int
    peak_bytes: int
    """The most bytes of inputs and results that are alive at once, in the file's order of ops."""
    uncounted: int
    """How many ops have a cost that depends on the data, or on an input's unknown size."""


def summarise(graph: Graph, shapes: Sequence[Shape]) -> ModelSummary:
    """`shapes` has one shape for each input."""
    tracer = Tracer(run_definition, Budget.of(limits.MAX_LOOP_TURNS))
    tracer.bound |= {
        v: replace(v, shape=shape) for v, shape in zip(graph.inputs, shapes, strict=True)
    }
    ops, uncounted = [], 0
    for node in graph.nodes:
        start = len(tracer.nodes)
        uncounted += not _add(tracer, node)
        macs = sum(multiply_adds(inner, with_padding=True) for inner in tracer.nodes[start:])
        inputs = tuple(value and tracer.lookup(value) for value in node.inputs)
        outputs = tuple(map(tracer.lookup, node.outputs))
        ops.append(OpSummary(replace(node, inputs=inputs, outputs=outputs), macs))
    operands = (v for part in graph.with_bodies() for node in part.nodes for v in node.inputs)
    constants = {value for value in operands if value and value.data is not None}
    inputs_found = [tracer.lookup(value) for value in graph.inputs]
    outputs_found = [tracer.lookup(value) for value in graph.outputs]
    return ModelSummary(
        inputs_found,
        outputs_found,
        ops,
        weights=sum(value.size for value in constants),
        weight_bytes=sum(map(stored_bytes, constants)),
        peak_bytes=_peak_bytes(inputs_found, [op.node for op in ops], outputs_found),
        uncounted=uncounted,
    )


def stored_bytes(value: Value) -> int:
    if UNKNOWN in value.shape:
        return 0
    return -(-value.size * (value.bits or 8 * value.dtype.itemsize) // 8)


def _add(tracer: Tracer, node: Node) -> bool:
    """Whether the node's shapes and cost are known."""
    if any(value and UNKNOWN in tracer.lookup(value).shape for value in node.inputs):
        return False
    try:
        return tracer.add(node) or (node.options.run_by_core and not node.bodies)
    except (ModelError, InputError):  # A resizable input's declared size may not suit the ops.
        return False


def _peak_bytes(inputs: Sequence[Value], nodes: Sequence[Node], outputs: Sequence[Value]) -> int:
    first, last = dict.fromkeys(inputs, 0), dict.fromkeys(inputs, 0)
    for position, node in enumerate(nodes):
        for value in (*node.inputs, *node.outputs):
            if value and value.data is None:
                first.setdefault(value, position)
                last[value] = position
    last |= {value: len(nodes) for value in outputs if value in first}
    changes = [0] * (len(nodes) + 2)
    for value, start in first.items():
        changes[start] += stored_bytes(value)
        changes[last[value] + 1] -= stored_bytes(value)
    return max(accumulate(changes))
