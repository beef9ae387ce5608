"""Join an nnpackage's models into one graph, which then runs like any other model."""

from collections.abc import Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from onert_core.formats.nnpackage.manifest import Endpoint, Manifest
from onert_core.ir.graph import Graph, Model, Node, Value
from onert_core.plugin import registry
from onert_core.spec.nodes import check_types
from onert_core.spec.op import require
from onert_core.util.errors import ModelError, located


def connect(models: Sequence[Model], manifest: Manifest) -> Model:
    if not (manifest.inputs or manifest.outputs or manifest.edges):
        return models[0]
    require(manifest.outputs, 'a package of connected models needs "pkg-inputs" and "pkg-outputs"')
    described = {value: facts for model in models for value, facts in model.input_metadata.items()}
    graph = _Joiner(models, manifest).join()
    return Model(graph, source=models[0].source, input_metadata=described)


class _Joiner:
    def __init__(self, models: Sequence[Model], manifest: Manifest) -> None:
        self._graphs = [model.main for model in models]
        self._manifest = manifest
        self._nodes: list[Node] = []
        self._fed: dict[Value, Value] = {}
        """The value that replaces each input at the end of an edge."""
        self._bodies: dict[Graph, Graph] = {}

    def join(self) -> Graph:
        manifest = self._manifest
        inputs = tuple(self._end(endpoint, "inputs") for endpoint in manifest.inputs)
        for source, target in manifest.edges:
            self._end(source, "outputs"), self._end(target, "inputs")
        self._require_each_input_fed_once()
        for model in self._order():
            for source, target in (edge for edge in manifest.edges if edge[1].model == model):
                with located(f"the edge from {source} to {target}"):
                    self._feed(self._output(source), self._end(target, "inputs"))
            for node in self._graphs[model].nodes:
                operands = tuple(value and self._fed.get(value, value) for value in node.inputs)
                self._append(replace(self._scoped(node, model), inputs=operands))
        state = tuple(pair for graph in self._graphs for pair in graph.state)
        return Graph(tuple(self._nodes), inputs, (*map(self._output, manifest.outputs),), "", state)

    def _end(self, endpoint: Endpoint, side: str) -> Value:
        count = len(self._graphs)
        require(endpoint.model < count, f"{endpoint} names a model beyond the package's {count}")
        require(endpoint.subgraph == 0, f"{endpoint} names a subgraph other than 0")
        values: Sequence[Value] = getattr(self._graphs[endpoint.model], side)
        require(endpoint.position < len(values), f"{endpoint}: that model has {len(values)} {side}")
        return values[endpoint.position]

    def _output(self, endpoint: Endpoint) -> Value:
        value = self._end(endpoint, "outputs")
        return self._fed.get(value, value)

    def _require_each_input_fed_once(self) -> None:
        fed = [*self._manifest.inputs, *(target for _, target in self._manifest.edges)]
        for model, graph in enumerate(self._graphs):
            for endpoint in (Endpoint(model, 0, index) for index in range(len(graph.inputs))):
                require(
                    fed.count(endpoint) == 1,
                    f'the input {endpoint} must be named once in "pkg-inputs" or "model-connect", '
                    f"but is named {fed.count(endpoint)} times",
                )

    def _order(self) -> list[int]:
        sorter = TopologicalSorter[int](dict.fromkeys(range(len(self._graphs)), ()))
        for source, target in self._manifest.edges:
            sorter.add(target.model, source.model)
        try:
            return list(sorter.static_order())
        except CycleError:
            raise ModelError('"model-connect" joins the models in a cycle.') from None

    def _feed(self, source: Value, target: Value) -> None:
        """Connect an edge. If its ends differ in quantization, convert, as onert does."""
        require(
            source.shape == target.shape or source.shape_signature or target.shape_signature,
            f"it joins {source!r} to {target!r}",
        )
        if source.encoding == target.encoding:
            self._fed[target] = source
            return
        require(source.quantization or target.quantization, f"it joins {source!r} to {target!r}")
        spec = registry.find_spec("QUANTIZE" if target.quantization else "DEQUANTIZE")
        self._append(Node(spec(), (source,), (target,)))
        check_types(self._nodes[-1])

    def _append(self, node: Node) -> None:
        self._nodes.append(replace(node, index=len(self._nodes), subgraph=0))

    def _scoped(self, node: Node, model: int) -> Node:
        """Rename the node's variables, tables and subgraphs, so that no other model shares them."""
        options = node.options
        if node.op == "VAR_HANDLE":
            options = options.replace(container=f"{model}/{options.container}")
        elif node.op == "HASHTABLE":
            options = options.replace(table_id=options.table_id * len(self._graphs) + model)
        for body in node.bodies:
            if body not in self._bodies:
                inner = [self._scoped(item, model) for item in body.nodes]
                number = len(self._bodies) + 1
                nodes = tuple(replace(item, subgraph=number) for item in inner)
                self._bodies[body] = replace(body, nodes=nodes)
        return replace(
            node, options=options, bodies=tuple(map(self._bodies.__getitem__, node.bodies))
        )
