"""Record in each op of a composite's body which composite it belongs to."""

from collections.abc import Sequence
from dataclasses import replace

from onert_core.ir.graph import Graph, Node, Value
from onert_core.ir.origin import Origin
from onert_core.util.errors import ModelError

_MOST_COPIED_NODES = 200_000


def mark_origins(graph: Graph) -> Graph:
    """The same graph, with `Node.origin` set in the bodies of composites.

    Composites may share a body in a file. Here each gets a copy, so that each can be placed and
    judged on its own. A graph without composites is returned as it is.
    """
    return _OriginMarker().graph(graph, None)


def with_body(node: Node, inputs: Sequence[Value]) -> Node:
    """Build the body of a composite that `needs_body`. May raise `NeedsData`."""
    return _OriginMarker().with_marked_bodies(node.options.with_body(node, inputs), node.origin)


class _OriginMarker:
    def __init__(self) -> None:
        self._marked: dict[tuple[Graph, Origin | None], Graph] = {}
        self._copies = 0

    def graph(self, graph: Graph, origin: Origin | None) -> Graph:
        if (graph, origin) not in self._marked:
            nodes = tuple(self._node(n, origin) if origin or n.bodies else n for n in graph.nodes)
            marked = graph if nodes == graph.nodes else replace(graph, nodes=nodes)
            self._marked[graph, origin] = marked
        return self._marked[graph, origin]

    def _node(self, node: Node, origin: Origin | None) -> Node:
        if origin:
            self._count_copy()
            node = replace(node, origin=origin)
        return self.with_marked_bodies(node, origin)

    def with_marked_bodies(self, node: Node, origin: Origin | None) -> Node:
        if not node.bodies or node.op == "CALL_ONCE":  # its body runs once for all of its callers
            return node
        if node.is_composite:
            origin = Origin(node.key, node.op_names, node.dtype, node.name, str(node), origin)
        bodies = tuple(self.graph(body, origin) for body in node.bodies)
        return node if bodies == node.bodies else replace(node, bodies=bodies)

    def _count_copy(self) -> None:
        self._copies += 1
        if self._copies > _MOST_COPIED_NODES:
            raise ModelError(
                f"its composites expand to more than {_MOST_COPIED_NODES:,} ops, "
                "which is the limit."
            )
