"""Graph passes: functions from a graph to a graph that computes the same.

| When | Pass |
|---|---|
| Once, when a model is opened | `mark_origins` |
| For each set of input shapes | `inline_and_fold`, then each of `OPTIMISATIONS` |

Nodes are placed on backends only after the passes. Test a pass by running both graphs.
"""

from onert_core.ir.graph import Graph
from onert_core.passes.origins import mark_origins
from onert_core.passes.tracing import inline_and_fold

__all__ = ["inline_and_fold", "mark_origins", "optimise"]


def optimise(graph: Graph) -> Graph:
    """A model without composites has nothing to optimise, and does not even import the passes."""
    if not any(node.origin for node in graph.nodes):
        return graph
    from onert_core.passes.optimisations import OPTIMISATIONS

    for optimisation in OPTIMISATIONS:
        graph = optimisation(graph)
    return graph
