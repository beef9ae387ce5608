"""Graph passes: functions from a graph to a graph that computes the same.

| When | Pass |
|---|---|
| Once, when a model is opened | `mark_origins` |
| For each set of input shapes | `inline_and_fold`, then each of `OPTIMISATIONS` |

Nodes are placed on backends only after the passes. Test a pass by running both graphs.
"""

from collections.abc import Callable

from onert_core.ir.graph import Graph
from onert_core.passes.conversions import merge_conversions
from onert_core.passes.origins import mark_origins
from onert_core.passes.tracing import inline_and_fold
from onert_core.passes.transposes import cancel_transposes

__all__ = ["inline_and_fold", "mark_origins", "optimise"]

OPTIMISATIONS: tuple[Callable[[Graph], Graph], ...] = (merge_conversions, cancel_transposes)
"""Each takes a graph whose shapes are known, and keeps its inputs and the order of its outputs.

They change only ops that came from a composite's body. The user's own ops run as written.
"""


def optimise(graph: Graph) -> Graph:
    for optimisation in OPTIMISATIONS:
        graph = optimisation(graph)
    return graph
