"""`oc.kernel_for`: let one backend use another's kernel."""

from dataclasses import replace
from typing import Any

from onert_core.ir.graph import Graph, Node
from onert_core.plugin.backend import Backend, Kernel
from onert_core.runtime.backends import resolve
from onert_core.runtime.steps import prepare


def kernel_for(node: Node, backend: str | Backend = "cpu_numpy") -> Kernel:
    """The function that runs `node` on another backend. Raises `Decline` if that backend does.

    Like any run function, it takes every input of the node, and returns an array, or a tuple if
    the node has several outputs. A composite that the backend does not claim runs by its body.

    >>> import numpy as np, onert_core as oc
    >>> mine = oc.Backend("mine")
    >>> @mine.kernel("ABS")
    ... def absolute(node):
    ...     return oc.kernel_for(node)
    >>> with oc.use([mine]):
    ...     np.asarray(oc.ops.abs(np.float32([-2, 3]))).tolist()
    [2.0, 3.0]
    """
    chosen = resolve(backend)
    if configure := chosen.kernel_of(node):
        return configure(node)
    # A node may read one value twice, while the caller may pass two different arrays.
    inputs = tuple(value and replace(value) for value in node.inputs)
    graph = Graph.cut([replace(node, inputs=inputs)], node.outputs)
    compiled = prepare(chosen, graph)
    positions = [inputs.index(value) for value in graph.inputs]

    def run(*operands: Any) -> Any:
        results = tuple(compiled(*(operands[position] for position in positions)))
        return results[0] if len(results) == 1 else results

    return run
