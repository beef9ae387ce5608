"""Find the ONNX nodes around ops that failed, so that their repro can be an `.onnx` file."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from onert_core.config.select import Selector
from onert_core.dtypes import Array
from onert_core.formats import read_model, write_model
from onert_core.formats.onnx.names import EVERY_OP
from onert_core.ir.graph import Graph, Node
from onert_core.plugin.backend import Backend, Hints
from onert_core.plugin.definition import definition
from onert_core.runtime.executor import Executor
from onert_core.util.errors import Error
from onert_core.verify.calls import RecordedCall
from onert_core.verify.diff.reference import WholeComposites

_MOST_CALLS = 8
"""A node in a loop may be called thousands of times."""


@dataclass(frozen=True)
class OnnxNodes:
    """The diff saw only the ops in the nodes' bodies, so this runs the model once more."""

    graph: Graph
    samples: Sequence[Sequence[Array]]
    stream: bool
    max_loop_turns: int
    passes: Callable[[Backend, Graph, Sequence[Array]], bool]
    """Whether a diff of this backend passes on another model and its inputs."""

    def calls(self, ops: Collection[Node]) -> dict[object, list[RecordedCall]]:
        """The first calls of the node around each op, by `onnx_key`, in running order."""
        keys = set(map(onnx_key, ops)) - {None}
        found = defaultdict[object, list[RecordedCall]](list)
        if not keys:
            return found

        def observe(node: Node, _: str, inputs: Sequence[Any], outputs: Sequence[Array]) -> Any:
            if node.key in keys and len(found[node.key]) < _MOST_CALLS:
                found[node.key].append(RecordedCall(node, inputs, outputs))
            return outputs

        selector = Selector([WholeComposites(lambda node: node.key in keys), definition()])
        executor = Executor(self.graph, selector, Hints(), observe, None, self.max_loop_turns)
        for arrays in self.samples:
            executor.run(arrays)
            if not self.stream:
                executor.reset()
        return found

    def around(self, ops: Collection[Node]) -> Iterator[Sequence[RecordedCall]]:
        """For each time that the nodes around these ops ran, their calls."""
        yield from zip(*self.calls(ops).values(), strict=False)

    def fails_as_a_file(self, backend: Backend, graph: Graph, feeds: Sequence[Array]) -> bool:
        """The graph passes may have made the failing op from nodes that the file lacks."""
        with suppress(Error):
            return not self.passes(backend, read_model(write_model(graph)).main, feeds)
        return False


def onnx_key(op: Node) -> tuple[int, ...] | None:
    """The key of the ONNX node in whose body an op lies. An ONNX node itself has none."""
    if EVERY_OP in op.op_names or not op.origin:
        return None
    return op.origin.key if EVERY_OP in op.origin.op_names else None
