"""Read and check the nodes of a graph, a subgraph or a function."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import onnx
from onnx import AttributeProto

from onert_core.formats.onnx import attributes as node_attributes
from onert_core.formats.onnx import schemas
from onert_core.formats.onnx.converters import converters
from onert_core.formats.onnx.names import DEFAULT_DOMAIN
from onert_core.formats.onnx.ordering import in_running_order
from onert_core.formats.onnx.schemas import NEWEST_OPSET, OLDEST_OPSET
from onert_core.formats.onnx.source import SourceNode, Subgraph
from onert_core.formats.onnx.tensors import TensorReader, declared_value, kind_of_code, unshaped
from onert_core.ir.graph import Graph, Node, Value
from onert_core.ir.op_id import OpId
from onert_core.spec.op import Op, require
from onert_core.util import limits
from onert_core.util.errors import ModelError, Unsupported, located
from onert_core.util.names import name_tail
from onert_core.util.wording import printable

_MOST_NODES = 200_000
_UNUSABLE = unshaped("float32")
"""Stands for a value that we cannot hold or compute. The model is refused in the end."""


class FileContext:
    """What the readers of all the graphs in one file share."""

    def __init__(
        self,
        composite: Callable[..., Op],
        tensors: TensorReader | None = None,
        functions: Iterable[onnx.FunctionProto] = (),
        first_number: int = 0,
    ) -> None:
        self.composite = composite
        self.tensors = tensors or TensorReader()
        self.functions = {(domain_of(f.domain), f.name, f.overload): f for f in functions}
        self.numbers = itertools.count(first_number)
        """Gives each graph, and each node's body, a subgraph number."""
        self.missing: Counter[str] = Counter()
        """How often the file needs each thing that we do not support."""
        self._open: list[object] = []
        self._nodes = 0

    @contextmanager
    def inside(self, graph: onnx.GraphProto | onnx.FunctionProto) -> Iterator[None]:
        recursion = f'the function "{printable(graph.name)}" calls itself; recursion cannot be run'
        require(all(graph is not other for other in self._open), recursion)
        too_deep = f"subgraphs and functions nest deeper than the limit of {limits.MAX_NESTING}"
        require(len(self._open) <= limits.MAX_NESTING, too_deep)
        self._nodes += len(graph.node) + 1
        require(self._nodes <= _MOST_NODES, f"it has more than the limit of {_MOST_NODES:,} nodes")
        self._open.append(graph)
        try:
            yield
        finally:
            self._open.pop()

    def usable(self, read: Callable[..., Value], *arguments: Any) -> Value:
        """Call `read`, and note its reason if it is unsupported."""
        try:
            return read(*arguments)
        except Unsupported as error:
            self.note(error)
            return _UNUSABLE

    def note(self, error: Unsupported) -> None:
        self.missing[error.reason.removesuffix(" are not supported.")] += 1

    def refuse_what_is_missing(self) -> None:
        if self.missing:
            listed = ", ".join(f"{name} ({count}x)" for name, count in self.missing.items())
            raise Unsupported(
                f"it needs what the ONNX reader does not support: {listed}. "
                "docs/onnx.md lists what is supported."
            )


def domain_of(name: str) -> str:
    return name or DEFAULT_DOMAIN


def opsets_of(imports: Iterable[onnx.OperatorSetIdProto]) -> dict[str, int]:
    return {domain_of(entry.domain): entry.version for entry in imports}


def read_function(
    context: FileContext,
    function: onnx.FunctionProto,
    call: onnx.NodeProto,
    inputs: Sequence[Value | None],
    opsets: Mapping[str, int],
    defaults: Sequence[AttributeProto] = (),
) -> Subgraph:
    """The function's nodes for one call. The graph leaves out what the call omits."""
    fits = len(call.input) <= len(function.input) and len(call.output) <= len(function.output)
    require(fits, "it has more inputs or outputs than the function that it calls")
    given = {a.name: a for a in (*defaults, *function.attribute_proto, *call.attribute)}
    reader = GraphReader(context, {**opsets, **opsets_of(function.opset_import)})
    omitted = set(function.input)
    for name, value in zip(function.input, inputs, strict=False):
        if value:
            reader.add_input(name, unshaped(value.kind, name))
            omitted.discard(name)
    with context.inside(function):
        reader.add_nodes([node_attributes.bound(node, given, omitted) for node in function.node])
    wanted = [name for name, used in zip(function.output, call.output, strict=False) if used]
    return reader.finish(wanted, function.name)


class GraphReader:
    """`outer` reads the graph around this one, whose values this one may use."""

    def __init__(
        self, context: FileContext, opsets: Mapping[str, int], outer: "GraphReader | None" = None
    ) -> None:
        self._context, self._opsets, self._outer = context, opsets, outer
        self._number = next(context.numbers)
        self.values: dict[str, Value] = {}
        self._declared: dict[str, onnx.ValueInfoProto] = {}
        self._inputs: list[Value] = []
        self._captured: dict[str, Value] = {}
        self._nodes: list[Node] = []

    def read(self, graph: onnx.GraphProto, input_kinds: Sequence[str] = ()) -> Subgraph:
        """`input_kinds` are the types that a loop gives its body, which need not declare them."""
        context = self._context
        self._declared = {info.name: info for info in (*graph.value_info, *graph.output)}
        stored = {tensor.name: (context.tensors.read, tensor) for tensor in graph.initializer}
        stored |= {
            t.values.name: (context.tensors.read_sparse, t) for t in graph.sparse_initializer
        }
        fed = [info for info in graph.input if info.name not in stored]
        if self._outer:
            wanted = f"its subgraph has {len(fed)} inputs, but must have {len(input_kinds)}"
            require(len(fed) == len(input_kinds), wanted)
        for info, kind in itertools.zip_longest(fed, input_kinds):
            with located(f'the input "{printable(info.name)}"'):
                value = unshaped(kind, info.name) if kind else context.usable(_input_value, info)
                self.add_input(info.name, value)
        for name, (read, tensor) in stored.items():
            self._define(name, context.usable(read, tensor))
        with context.inside(graph):
            self.add_nodes([node_attributes.bound(node, {}) for node in graph.node])
        return self.finish([info.name for info in graph.output], graph.name)

    def add_input(self, name: str, value: Value) -> None:
        self._inputs.append(self._define(name, value))

    def add_nodes(self, protos: Sequence[onnx.NodeProto]) -> None:
        place = f"subgraph {self._number}, " if self._number else ""
        for index, proto in in_running_order(protos):
            label = f' "{name_tail(proto.name)}"' if proto.name else ""
            op = printable(f"{domain_of(proto.domain)}.{proto.op_type}")
            with located(f"{place}op {index} ({op}{label})"):
                try:
                    self._add_node(proto, index)
                except Unsupported as error:
                    self._context.note(error)
                for name in filter(None, proto.output):
                    self.values.setdefault(name, _UNUSABLE)

    def finish(self, outputs: Sequence[str], name: str) -> Subgraph:
        with located("its outputs"):
            results = tuple(map(self._lookup, outputs))
        inputs = (*self._inputs, *self._captured.values())
        return Subgraph(Graph(tuple(self._nodes), inputs, results, name), tuple(self._captured))

    def _add_node(self, proto: onnx.NodeProto, index: int) -> None:
        inputs = [self._lookup(name) if name else None for name in proto.input]
        source = self._source(proto, inputs)
        if source is None:
            return
        if source.op_id[:2] == (DEFAULT_DOMAIN, "Constant"):
            self._define(proto.output[0], node_attributes.constant(source.attributes))
            return
        operands = (*filter(None, inputs), *map(self._lookup, source.captured))
        named = zip(proto.output, source.result_kinds, strict=True)
        outputs = tuple(self._define(n, self._result(n, kind)) for n, kind in named if n)
        inner = (source.function, *source.attributes.values())
        bodies = tuple(each.graph for each in inner if isinstance(each, Subgraph))
        options = self._context.composite(source=source)
        node = Node(options, operands, outputs, index, self._number, bodies, name=proto.name)
        self._nodes.append(node)

    def _source(self, proto: onnx.NodeProto, inputs: Sequence[Value | None]) -> SourceNode | None:
        """Returns None if the types cannot be told, because something before it is unsupported."""
        domain, context = domain_of(proto.domain), self._context
        require(domain in self._opsets, "the model imports no version of its domain")
        op_id, number = OpId(domain, proto.op_type, self._opsets[domain]), next(context.numbers)
        if function := context.functions.get((domain, proto.op_type, proto.overload)):
            called = read_function(context, function, proto, inputs, self._opsets)
            found = iter(called.graph.outputs)
            kinds = tuple(next(found).kind if name else "" for name in proto.output)
            values = node_attributes.decoded(proto.attribute, context.tensors, lambda _: None)
            source = SourceNode(proto, self._opsets, op_id, values, kinds, number, called)
            return None if context.missing else source

        schema = self._schema(op_id)
        defaults = schemas.default_attributes(schema) if schema else []
        if schema:
            schemas.check_attributes(schema, proto)
            op_id = op_id._replace(version=schema.since_version)
        else:
            schemas.check_without_schema(converters()[op_id.full_name].convert, proto)

        def read_subgraph(graph: onnx.GraphProto) -> Subgraph:
            reader = GraphReader(context, self._opsets, self)
            return reader.read(graph, _subgraph_input_kinds(op_id, inputs))

        values = node_attributes.decoded(
            [*defaults, *proto.attribute], context.tensors, read_subgraph
        )
        subgraphs = [each for each in values.values() if isinstance(each, Subgraph)]
        if any(_UNUSABLE in ends for ends in (inputs, *(s.graph.outputs for s in subgraphs))):
            return None
        count, converter = len(proto.output), converters().get(op_id.full_name)
        bound = schemas.bind_types(schema, inputs, count) if schema else {}
        if converter and converter.kinds:
            kinds = tuple(converter.kinds(values, inputs))
            require(len(kinds) >= count, f"it has {count} outputs, but gives only {len(kinds)}")
        else:
            assert schema is not None
            kinds = tuple(schemas.result_kinds(schema, bound, values, count))
        captured = tuple(dict.fromkeys(name for each in subgraphs for name in each.captured))
        return SourceNode(proto, self._opsets, op_id, values, kinds[:count], number, None, captured)

    def _schema(self, op_id: OpId) -> onnx.defs.OpSchema | None:
        """Raises `Unsupported` if we cannot convert the op. Other domains have no schemas."""
        domain, name, opset = op_id
        has_converter = op_id.full_name in converters() or op_id.full_name == "ai.onnx.Constant"
        if domain != DEFAULT_DOMAIN:
            if has_converter:
                return None
            raise Unsupported(printable(op_id.full_name))
        newest = min(NEWEST_OPSET, onnx.defs.onnx_opset_version())
        if not 0 < opset <= newest:
            raise Unsupported(f"opset {opset}, where the newest known one is {newest}")
        schema = schemas.find_schema(*op_id)
        if not schema or not (has_converter or schemas.has_function(schema)):
            raise Unsupported(printable(name) + ("" if schema else f" in opset {opset}"))
        # An older file is fine as long as its ops had not changed by the oldest opset.
        oldest = schemas.find_schema(domain, name, max(opset, OLDEST_OPSET))
        if not oldest or oldest.since_version != schema.since_version:
            raise Unsupported(f"{name} before opset {OLDEST_OPSET}")
        return schema

    def _result(self, name: str, kind: str) -> Value:
        declared = self._declared.get(name)
        return declared_value(kind, declared) if declared else unshaped(kind, name)

    def _define(self, name: str, value: Value) -> Value:
        require(name not in self.values, f'"{printable(name)}" is written twice')
        if value is not _UNUSABLE:
            value = replace(value, name=name, index=len(self.values))
        self.values[name] = value
        return value

    def _lookup(self, name: str) -> Value:
        if value := self.values.get(name) or self._captured.get(name):
            return value
        if self._outer is None:
            raise ModelError(
                f'it reads "{printable(name)}", which is not an input or an initializer, '
                "and is never written."
            )
        value = self._outer._lookup(name)
        if value.data is None and value is not _UNUSABLE:
            value = self._captured[name] = unshaped(value.kind, name)
        return value


def _input_value(info: onnx.ValueInfoProto) -> Value:
    holder = info.type.WhichOneof("value")
    require(holder, "it has no type")
    if holder != "tensor_type":
        raise Unsupported(f"{str(holder).removesuffix('_type').replace('_', ' ')} inputs")
    if not info.type.tensor_type.HasField("shape"):
        raise Unsupported("inputs of unknown rank")
    return declared_value(kind_of_code(info.type.tensor_type.elem_type), info)


def _subgraph_input_kinds(op_id: OpId, inputs: Sequence[Value | None]) -> list[str]:
    kinds = [value.kind if value else "" for value in inputs]
    if op_id.name == "Loop":
        return ["int64", "bool", *kinds[2:]]
    if op_id.name == "Scan":  # Version 8 starts with the lengths of the sequences.
        return kinds[1:] if op_id.version == 8 else kinds
    return []
