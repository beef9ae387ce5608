"""Write the file, with each node that was read from ONNX as it was written."""

from collections.abc import Iterator, Sequence

import onnx
from onnx import AttributeProto, helper

from onert_core.formats.onnx.composite import OnnxComposite
from onert_core.formats.onnx.names import DEFAULT_DOMAIN
from onert_core.formats.onnx.source import SourceNode, Subgraph
from onert_core.formats.onnx.writing import elementwise, layers, moving, table  # noqa: F401
from onert_core.formats.onnx.writing.builder import GraphBuilder, tensor_of
from onert_core.ir.graph import Graph, Node, Value
from onert_core.util.errors import Unsupported

_FIRST_IR_WITH_PRIVATE_INITIALIZERS = 4
_MOST_BYTES = 2**31 - 2**20  # protobuf's limit, less some room for the nodes


def write_onnx(graph: Graph) -> bytes:
    if graph.state:
        raise Unsupported("ONNX has no tensors that keep their state between runs.")
    constants = {v for node in graph.nodes for v in node.inputs if v and v.data is not None}
    if sum(value.data.nbytes for value in constants) > _MOST_BYTES:
        raise Unsupported("its weights do not fit in an ONNX file, which holds at most 2 GiB.")
    builder = GraphBuilder()
    for value in (*graph.inputs, *graph.outputs):  # These come first, so they keep their names.
        builder.name(value)
    for node in graph.nodes:
        _add_node(builder, node)
    opsets = [helper.make_opsetid(*entry) for entry in _opsets(graph).items()]
    oldest = helper.find_min_ir_version_for(opsets, ignore_unknown=True)
    return helper.make_model(
        builder.finish(graph.name, graph.inputs, graph.outputs),
        opset_imports=opsets,
        ir_version=max(oldest, _FIRST_IR_WITH_PRIVATE_INITIALIZERS),
        producer_name="onert-core",
    ).SerializeToString()


def _opsets(graph: Graph) -> dict[str, int]:
    """The version of each domain that the nodes use. A function takes its caller's versions."""
    versions: dict[str, int] = {}
    for node in graph.nodes:
        is_onnx = isinstance(node.options, OnnxComposite)
        own = node.options.source.opsets if is_onnx else {DEFAULT_DOMAIN: table.OPSET}
        for domain, version in own.items():
            if versions.setdefault(domain, version) != version:
                raise Unsupported(
                    f"its nodes need both version {versions[domain]} and {version} of {domain}."
                )
    used = {DEFAULT_DOMAIN}
    for source in _sources(graph):
        versions = {**source.opsets, **versions}
        if not source.function:
            used.add(source.op_id.domain)
    return {
        "" if domain == DEFAULT_DOMAIN else domain: versions.get(domain, table.OPSET)
        for domain in sorted(used)
    }


def _sources(graph: Graph) -> Iterator[SourceNode]:
    for options in (n.options for n in graph.nodes if isinstance(n.options, OnnxComposite)):
        for source in options.group.sources if options.group else [options.source]:
            yield source
            for inner in (source.function, *source.attributes.values()):
                if isinstance(inner, Subgraph):
                    yield from _sources(inner.graph)


def _add_node(builder: GraphBuilder, node: Node) -> None:
    options = node.options
    if not isinstance(options, OnnxComposite):
        table.add_op(builder, node)
        return
    inputs, outputs = ([*map(builder.name, end)] for end in (node.inputs, node.outputs))
    if not (group := options.group):
        _add_source(builder, options.source, inputs, outputs)
        return
    names = dict(zip((*group.inputs, *group.outputs), (*inputs, *outputs), strict=True))
    for source in group.sources:
        written = [name for name in source.proto.output if name]
        names |= {name: builder.new_name(name) for name in written if name not in names}
        read = [names[name] for name in source.proto.input if name]
        _add_source(builder, source, read, [names[name] for name in written])


def _add_source(
    builder: GraphBuilder, source: SourceNode, inputs: Sequence[str], outputs: Sequence[str]
) -> None:
    """`inputs` and `outputs` are the names for those of the node's composite."""
    if source.function:
        _add_call(builder, source.function.graph, inputs, outputs)
        return
    proto, given, results = source.proto, iter(inputs), iter(outputs)
    node = helper.make_node(
        proto.op_type,
        [name and next(given) for name in proto.input],
        [name and next(results) for name in proto.output],
        proto.name and builder.new_name(proto.name, of="node"),
        domain="" if source.op_id.domain == DEFAULT_DOMAIN else proto.domain,
    )
    captured = dict(zip(source.captured, given, strict=True))
    for attribute in proto.attribute:
        value = source.attributes.get(attribute.name)
        node.attribute.append(_attribute(builder, attribute, value, captured))
    builder.nodes.append(node)


def _attribute(
    builder: GraphBuilder, written: AttributeProto, value: object, captured: dict[str, str]
) -> onnx.AttributeProto:
    """Tensors and subgraphs are written anew, because they may refer to what lies outside."""
    if isinstance(value, Value) and value.data is not None:
        return helper.make_attribute(written.name, tensor_of(value.data, value.kind, value.name))
    if not isinstance(value, Subgraph):
        return written
    inner, graph = GraphBuilder(builder), value.graph
    count = len(graph.inputs) - len(value.captured)
    inner.names.update(
        zip(graph.inputs[count:], map(captured.__getitem__, value.captured), strict=True)
    )
    for node in graph.nodes:
        _add_node(inner, node)
    proto = inner.finish(graph.name, graph.inputs[:count], graph.outputs)
    for ours, theirs in zip(proto.input, written.g.input, strict=False):
        if theirs.type.tensor_type.HasField("shape"):
            ours.type.tensor_type.shape.CopyFrom(theirs.type.tensor_type.shape)
    return helper.make_attribute(written.name, proto)


def _add_call(
    builder: GraphBuilder, function: Graph, inputs: Sequence[str], outputs: Sequence[str]
) -> None:
    """Write a function's nodes in place of its call, which is also how runtimes run it."""
    outer, builder.names = builder.names, dict(zip(function.inputs, inputs, strict=True))
    for node in function.nodes:
        _add_node(builder, node)
    for value, name in zip(function.outputs, outputs, strict=True):
        builder.nodes.append(helper.make_node("Identity", [builder.name(value)], [name]))
    builder.names = outer
