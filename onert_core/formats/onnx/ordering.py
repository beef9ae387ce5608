"""Put nodes in an order in which they can run. Some tools save them in another order."""

import heapq
from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

import onnx

from onert_core.util.errors import ModelError


def in_running_order(nodes: Sequence[onnx.NodeProto]) -> Iterator[tuple[int, onnx.NodeProto]]:
    """Each node with its position in the file. Nodes that are in order stay so."""
    writers = {name: index for index, node in enumerate(nodes) for name in node.output if name}
    sorter = TopologicalSorter(
        {
            index: [writers[name] for name in _names_read(node) if name in writers]
            for index, node in enumerate(nodes)
        }
    )
    try:
        sorter.prepare()
    except CycleError as error:
        cycle = ", ".join(map(str, error.args[1][:-1][:10]))
        raise ModelError(f"its nodes form a cycle, which goes through op {cycle}.") from None
    ready: list[int] = []
    while sorter.is_active():
        for index in sorter.get_ready():
            heapq.heappush(ready, index)
        index = heapq.heappop(ready)
        yield index, nodes[index]
        sorter.done(index)


def _names_read(node: onnx.NodeProto) -> set[str]:
    """The node's inputs, and the outer values that its subgraphs read."""
    names = set(node.input)
    for graph in (attribute.g for attribute in node.attribute if attribute.HasField("g")):
        read = {info.name for info in graph.output}.union(*map(_names_read, graph.node))
        own = {each.name for each in (*graph.input, *graph.initializer)}
        names |= read - own - {name for inner in graph.node for name in inner.output}
    return names
