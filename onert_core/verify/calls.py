"""Record calls of nodes, and replay several in a row."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from onert_core.dtypes import QUANTIZED_KINDS, Array
from onert_core.ir.graph import Node, Value
from onert_core.verify.findings import OpFinding

RunNode: TypeAlias = Callable[[Node, Sequence[Any]], Sequence[Array]]


@dataclass(frozen=True)
class RecordedCall:
    """A specialised node, what the reference was given, and what it returned."""

    node: Node
    inputs: Sequence[Any]
    outputs: Sequence[Array]

    def inputs_from(self, own: Mapping[Value, Array]) -> list[Any]:
        """The inputs, each replaced by its array in `own` if that has the same shape."""
        return [
            own[value] if value in own and own[value].shape == array.shape else array
            for value, array in zip(self.node.inputs, self.inputs, strict=True)
        ]


def chain(calls: Sequence[RecordedCall], run: RunNode) -> dict[Value, Array]:
    """Run the nodes one by one, each on the results of those before it."""
    own: dict[Value, Array] = {}
    for call in calls:
        own.update(zip(call.node.outputs, run(call.node, call.inputs_from(own)), strict=True))
    return own


def stream_calls(
    nodes: Sequence[Node], feeds: Mapping[Value, Array], run: RunNode
) -> Iterator[RecordedCall]:
    """Run the nodes one by one from `feeds`, holding each result only until its last use."""
    last_reader = {value: node for node in nodes for value in node.inputs}
    live = dict(feeds)
    for node in nodes:
        inputs = [value and live.get(value, value.data) for value in node.inputs]
        call = RecordedCall(node, inputs, run(node, inputs))
        live.update(zip(node.outputs, call.outputs, strict=True))
        for value in (*node.inputs, *node.outputs):
            if last_reader.get(value, node) is node:
                live.pop(value, None)
        yield call


def run_nodes(
    nodes: Sequence[Node], feeds: Mapping[Value, Array], run: RunNode, wanted: Collection[Value]
) -> dict[Value, Array]:
    """The `wanted` values among `feeds` and the results of running the nodes one by one."""
    found = {value: feeds[value] for value in wanted if value in feeds}
    for call in stream_calls(nodes, feeds, run):
        found |= {v: a for v, a in zip(call.node.outputs, call.outputs, strict=True) if v in wanted}
    return found


def recorded_inputs(calls: Sequence[RecordedCall]) -> dict[Value, Array]:
    return {v: array for c in calls for v, array in zip(c.node.inputs, c.inputs, strict=True) if v}


def blank_finding(node: Node) -> OpFinding:
    name = node.outputs[0].name if node.outputs else ""
    quantized = any(value.kind in QUANTIZED_KINDS for value in node.outputs)
    finding = OpFinding(node.index, node.subgraph, node.op, node.dtype, name, quantized)
    finding.node_name = node.name
    if node.origin:
        finding.origin, finding.origin_key = node.origin.label, node.origin.key
    return finding
