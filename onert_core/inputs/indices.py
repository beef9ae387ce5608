"""Find the inputs of a model that are indices into a table, such as the tokens of a text."""

from collections.abc import Iterator, Sequence
from typing import Any

from onert_core.ir.graph import Graph, Node, Value

_UNKNOWN_RANGE = 2
"""What is computed from 0 or 1 is most likely to be a valid index."""

# These ops pass the values of their first input on unchanged. The next ones do so for all inputs.
_KEEPS_FIRST = (
    *("RESHAPE", "SQUEEZE", "EXPAND_DIMS", "TRANSPOSE", "TILE", "BROADCAST_TO", "REVERSE_V2"),
    *("SLICE", "STRIDED_SLICE", "UNPACK", "GATHER", "GATHER_ND", "CAST", "FLOOR_MOD"),
)
_KEEPS_ALL = ("CONCATENATION", "PACK", "MAXIMUM", "MINIMUM")


def index_ranges(graph: Graph) -> dict[Value, int]:
    """For each integer value that reaches a lookup, how many values from 0 up are valid."""
    return _Ranges().of(graph, {})


class _Ranges:
    def __init__(self) -> None:
        self._known: dict[tuple[object, ...], dict[Value, int]] = {}

    def of(self, graph: Graph, of_outputs: dict[Value, int]) -> dict[Value, int]:
        key = (graph, *of_outputs.items())
        if key not in self._known:
            ranges = self._known[key] = dict(of_outputs)
            makers = {value: node for node in graph.nodes for value in node.outputs}
            for node in reversed(graph.nodes):
                for value, count in (*_lookups(node), *self._passed_on(node, ranges, makers)):
                    if value and value.dtype.kind in "iu" and not value.quantization:
                        ranges[value] = min(ranges.get(value, count), count)
        return self._known[key]

    def _passed_on(
        self, node: Node, ranges: dict[Value, int], makers: dict[Value, Node]
    ) -> Iterator[tuple[Any, int]]:
        """The ranges that a node's inputs need, so that its results stay in theirs."""
        if node.bodies and (node.is_composite or node.op == "CALL"):
            body = node.bodies[0]
            results = zip(body.outputs, node.outputs, strict=False)
            inside = self.of(body, {inner: ranges[v] for inner, v in results if v in ranges})
            pairs = zip(node.inputs, body.inputs, strict=False)
            yield from ((value, inside[inner]) for value, inner in pairs if inner in inside)
        elif counts := [ranges[value] for value in node.outputs if value in ranges]:
            kept = _kept_inputs(node, makers)
            count = min(counts) if kept else min(*counts, _UNKNOWN_RANGE)
            yield from ((value, count) for value in kept or node.inputs)


def _kept_inputs(node: Node, makers: dict[Value, Node]) -> Sequence[Value]:
    if node.op in ("SELECT", "SELECT_V2"):
        _, wrapped, plain = node.inputs
        # Converters write an index that may be negative as `select(i < 0, i + rows, i)`.
        adder = makers.get(wrapped)
        return [plain] if adder and adder.op == "ADD" and plain in adder.inputs else node.inputs[1:]
    if node.op in _KEEPS_ALL:
        return node.inputs
    return node.inputs[:1] if node.op in _KEEPS_FIRST else ()


def _lookups(node: Node) -> Iterator[tuple[Value, int]]:
    """The node's operand that is an index, with the extent of what it indexes."""
    if node.op == "EMBEDDING_LOOKUP":
        indices, table = node.inputs
        extents = table.shape[:1]
    elif node.op == "GATHER":
        table, indices = node.inputs
        extents = table.shape[node.options.axis :][:1]
    elif node.op == "GATHER_ND":
        table, indices = node.inputs
        extents = table.shape[: sum(indices.shape[-1:])]
    elif node.op == "ONE_HOT" and node.inputs[1].data is not None:
        indices, extents = node.inputs[0], tuple(map(int, node.inputs[1].data.flat))
    else:
        return
    if extents and min(extents) > 0:
        yield indices, min(extents)
