"""Track which nodes read each value, to tell when a value is no longer needed."""

from collections import defaultdict
from collections.abc import Sequence

from onert_core.ir.graph import Graph, Node, Value


class Uses:
    """The readers of the values of some specialised graphs."""

    def __init__(self, *graphs: Graph) -> None:
        self._readers = defaultdict[Value, list[Node]](list)
        self._leaving: set[Value] = set()
        self._last_reader: dict[Value, Node] = {}
        self._graphs: dict[Node | Graph, Graph] = {}
        for graph in graphs:
            self.add(graph)

    def add(self, graph: Graph, composite: Node | None = None) -> None:
        """Add a graph, or the body of a `composite` of a graph that was added before."""
        self._leaving.update(() if composite else graph.outputs)
        self._graphs |= dict.fromkeys(graph.nodes, self._graphs.get(composite or graph, graph))
        for node in reversed(graph.nodes):
            for value in filter(None, node.inputs):
                self._readers[value].append(node)
                self._last_reader.setdefault(value, node)

    def are_together(self, first: Node, second: Node) -> bool:
        """Whether a compiler could be given both nodes in one graph."""
        return first in self._graphs and self._graphs[first] is self._graphs.get(second)

    def ending_at(self, node: Node) -> list[Value]:
        """The inputs of this node that nothing needs after it."""
        last = (value for value in node.inputs if self._last_reader.get(value) is node)
        return [value for value in last if value not in self._leaving]

    def cut(self, nodes: Sequence[Node]) -> Graph:
        """These nodes as a graph whose only outputs are those that the rest of the model needs."""
        inside = set(nodes)
        around = {outer.key for node in nodes if node.origin for outer in node.origin.chain()}

        def is_outside(reader: Node) -> bool:
            return reader not in inside and not (reader.is_composite and reader.key in around)

        wanted = {
            value
            for node in nodes
            for value in node.outputs
            if value in self._leaving or any(map(is_outside, self._readers[value]))
        }
        return Graph.cut(nodes, wanted | set(Graph.cut(nodes).outputs))
