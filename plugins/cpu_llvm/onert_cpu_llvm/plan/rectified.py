"""Find the tensors that come from a ReLU, and so are likely to hold many zeros."""

from onert_core import Graph, Value
from onert_cpu_llvm.plan.needed_rows import RESHAPES

_RECTIFIERS = ("RELU", "RELU6")
_MOVES = (*RESHAPES, "PAD", "TRANSPOSE", "MAX_POOL_2D", "CONCATENATION")


def rectified_values(graph: Graph) -> set[Value]:
    found: set[Value] = set()
    for node in graph.nodes:
        activation = getattr(node.options, "fused_activation_function", node.op)
        if activation in _RECTIFIERS or (node.op in _MOVES and node.inputs[0] in found):
            found.add(node.outputs[0])
    return found
