"""Hand a whole model to another runtime, so that it is timed as its own users would time it."""

from collections.abc import Sequence

from onert_core.config import Settings
from onert_core.dtypes import Array
from onert_core.ir.graph import Graph
from onert_core.plugin import registry
from onert_core.plugin.backend import Backend, Compiled, Compiler, Hints
from onert_core.runtime.placement import Placement
from onert_core.runtime.steps import blamed
from onert_core.util.errors import Decline

REASON = "it runs the whole model, with its control flow and state"


def whole_runtime(settings: Settings) -> Backend | None:
    """The only backend that the settings name, if it can compile whole models.

    It is loaded into this process even if it is isolated, so that no round trip is timed.
    """
    named, *others = settings.backends
    if others or any(settings.rules):
        return None
    backend = registry.get_backend(named) if isinstance(named, str) else named
    own = backend.abilities and type(backend.abilities).compile_model
    return backend if own and own is not Compiler.compile_model else None


def compile_whole(
    backend: Backend, graph: Graph, settings: Settings, arrays: Sequence[Array]
) -> tuple[Compiled, list[Placement]] | None:
    """Compile the model and run it once. None if it must be run op by op."""
    assert backend.abilities is not None
    if [array.shape for array in arrays] != [value.shape for value in graph.inputs]:
        return None
    try:
        with blamed(lambda: "the whole model", backend):
            compiled = backend.abilities.compile_model(graph, Hints(settings.threads))
            if compiled is None:
                return None
            compiled(*arrays)  # many kernels refuse a dtype only when they run
    except Decline:
        return None
    nodes = (node for part in graph.with_bodies() for node in part.nodes)
    return compiled, [
        Placement(node.index, node.op, node.dtype, backend.name, REASON, node.subgraph)
        for node in nodes
    ]
