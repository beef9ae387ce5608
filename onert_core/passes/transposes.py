"""Remove pairs of transposes that undo each other, where one inlined body meets the next."""

from dataclasses import replace

from onert_core.ir.graph import Graph, Node, Value


def cancel_transposes(graph: Graph) -> Graph:
    """Let the readers of a transpose that undoes another read the original value."""
    producers: dict[Value, Node] = {}
    originals: dict[Value, Value] = {}
    bypassed: set[Node] = set()
    nodes = []
    for node in graph.nodes:
        if originals and not originals.keys().isdisjoint(node.inputs):
            node = replace(node, inputs=tuple(v and originals.get(v, v) for v in node.inputs))
        if node.origin and node.op == "TRANSPOSE" and node.inputs[1].data is not None:
            first = producers.get(node.inputs[0])
            if first and _undoes(node, first):
                originals[node.outputs[0]] = first.inputs[0]
                bypassed.add(first)
                continue
            producers[node.outputs[0]] = node
        nodes.append(node)
    if not originals:
        return graph
    outputs = tuple(originals.get(value, value) for value in graph.outputs)
    read = {*outputs, *(value for node in nodes for value in node.inputs)}
    kept = (node for node in nodes if node not in bypassed or node.outputs[0] in read)
    return replace(graph, nodes=tuple(kept), outputs=outputs)


def _undoes(second: Node, first: Node) -> bool:
    source = first.inputs[0]
    order, undo = (node.inputs[1].data.ravel().tolist() for node in (first, second))
    restores_axes = [order[axis] % source.rank for axis in undo] == list(range(source.rank))
    return restores_axes and source.encoding == second.outputs[0].encoding
