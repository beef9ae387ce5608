"""Remove conversions that lose nothing, where one inlined body meets the next.

Such a conversion turns uint8 codes into the int8 codes of the same real numbers, or back. Or it is
a CAST that only gives integers a scale, or takes it away.
"""

from dataclasses import replace

from onert_core.ir.graph import Graph, Node, Value

_SHIFTS = {("qint8", "quint8"): 128, ("quint8", "qint8"): -128}


def merge_conversions(graph: Graph) -> Graph:
    if not any(node.origin and _is_lossless(node) for node in graph.nodes):
        return graph
    producers: dict[Value, Node] = {}
    originals: dict[Value, Value] = {}
    merged: set[Value] = set()
    nodes = []
    for node in graph.nodes:
        if not node.bodies and not originals.keys().isdisjoint(node.inputs):
            node = replace(node, inputs=tuple(originals.get(v, v) for v in node.inputs))
        if node.origin and node.op in ("QUANTIZE", "DEQUANTIZE", "CAST"):
            first, (out,) = producers.get(node.inputs[0]), node.outputs
            if first and _can_skip(first, node):
                merged.add(node.inputs[0])
                node = replace(node, inputs=first.inputs)
                if node.inputs[0].encoding == out.encoding:
                    originals[out] = node.inputs[0]
                    merged.add(out)
            producers[out] = node
        nodes.append(node)
    needed, kept = set(graph.outputs), []
    for node in reversed(nodes):
        if merged.isdisjoint(node.outputs) or not needed.isdisjoint(node.outputs):
            needed.update(node.inputs)
            kept.append(node)
    return replace(graph, nodes=tuple(reversed(kept)))


def _is_lossless(node: Node) -> bool:
    if node.op not in ("QUANTIZE", "CAST"):
        return False
    (x,), (out,) = node.inputs, node.outputs
    if node.op == "CAST":
        return (x.dtype, x.bits) == (out.dtype, out.bits)
    shift = _SHIFTS.get((x.kind, out.kind))
    return bool(shift and (x.scale, x.zero_point + shift) == (out.scale, out.zero_point))


def _can_skip(first: Node, second: Node) -> bool:
    """Whether `second` gives the same result from the input of `first`."""
    if "CAST" in (first.op, second.op):
        return first.op == second.op and _is_lossless(first)
    if _is_lossless(first):
        return True
    if first.op != "QUANTIZE" or not _is_lossless(second):
        return False
    middle, last = first.outputs[0].quantization, second.outputs[0].quantization
    return bool(middle and last and middle.ties_to_even == last.ties_to_even)
