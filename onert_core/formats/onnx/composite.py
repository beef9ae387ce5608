"""The composite that stands for an ONNX node, and how its body is built."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from onert_core.formats.onnx import schemas
from onert_core.formats.onnx.body import Body
from onert_core.formats.onnx.constant_results import convert_or_recall
from onert_core.formats.onnx.converters import OnnxNode, converters
from onert_core.formats.onnx.folding_errors import batch_norm_error
from onert_core.formats.onnx.graphs import FileContext, read_function
from onert_core.formats.onnx.names import EVERY_OP
from onert_core.formats.onnx.quantized.codes import plain, recoded
from onert_core.formats.onnx.quantized.forms import moves_codes, on_codes
from onert_core.formats.onnx.quantized.group_body import quantized_body
from onert_core.formats.onnx.source import Group, SourceNode, Subgraph
from onert_core.formats.onnx.symbol import Symbol
from onert_core.ir.graph import Node, Value
from onert_core.ir.op_id import OpId
from onert_core.spec.op import NeedsData, require
from onert_core.specs.control import Composite
from onert_core.util.errors import ModelError, reason_of

_HALVES = ("float16", "bfloat16")


class OnnxComposite(Composite):
    """One node of an ONNX model. A backend that claims `ONNX` claims all such nodes."""

    source: SourceNode
    group: Group | None = None
    """The QDQ group that it stands for, if any. `source` is then the group's float op."""
    has_body: bool = False

    name = EVERY_OP
    builds_body = True

    @property
    def op_id(self) -> OpId:
        return self.source.op_id

    @property
    def needs_body(self) -> bool:
        return not self.has_body

    @property
    def attributes(self) -> Mapping[str, Any]:
        """With ONNX's defaults filled in. A tensor is an array, and subgraphs are left out."""
        return {
            name: value.data if isinstance(value, Value) else value
            for name, value in self.source.attributes.items()
            if not isinstance(value, Subgraph)
        }

    def validate(self, node: Node) -> None:
        """The reader has checked the types, and the converter checks the shapes."""

    def folding_error(self, inputs: Sequence[Any]) -> Any:
        is_batch_norm = self.op_id.full_name == "ai.onnx.BatchNormalization"
        if not is_batch_norm or self.group or self.attributes.get("training_mode"):
            return None
        return batch_norm_error(self.attributes["epsilon"], *inputs)

    def with_body(self, node: Node, inputs: Sequence[Value]) -> Node:
        body = Body(self.source.body_number)
        arguments = [body.input(value) for value in inputs]
        try:
            graph = body.finish(self._results(body, arguments, node.outputs), node.outputs)
        except NeedsData as missing:
            position = [argument.value for argument in arguments].index(missing.value)
            raise NeedsData(inputs[position]) from None
        except (ArithmeticError, IndexError, ValueError, MemoryError) as error:
            raise ModelError(
                f"its attributes do not fit its inputs, {list(inputs)} ({reason_of(error)})."
            ) from error
        return replace(node, options=self.replace(has_body=True), bodies=(graph,))

    def _results(
        self, body: Body, arguments: Sequence[Symbol], outputs: Sequence[Value]
    ) -> list[Symbol]:
        source, found = self.source, None
        if self.group:
            found = _convert_group(source, self.group, body, arguments)
        elif _moves_quantized(source, outputs):
            found = on_codes(OnnxNode(source, body, {}), source.operands(arguments), outputs)
        results = found or convert_or_recall(_convert, source, body, arguments)
        return [recoded(x, like.quantization) for x, like in zip(results, outputs, strict=True)]


def _moves_quantized(source: SourceNode, outputs: Sequence[Value]) -> bool:
    """Whether the node only moves quantized codes, and omits none of its results."""
    is_quantized = bool(outputs and outputs[0].quantization)
    return is_quantized and moves_codes(source) and len(outputs) == len(source.proto.output)


def _convert_group(
    main: SourceNode, group: Group, body: Body, arguments: Sequence[Symbol]
) -> Sequence[Symbol]:
    """One of our quantized ops if there is one, and otherwise the nodes as they were written."""
    named = dict(zip(group.inputs, arguments, strict=True))
    if results := quantized_body(main, group, body, named):
        return results
    for source in group.sources:
        results = _convert(source, body, [named[name] for name in source.proto.input if name])
        named.update(zip(filter(None, source.proto.output), results, strict=True))
    return [named[name] for name in group.outputs]


def _convert(source: SourceNode, body: Body, arguments: Sequence[Symbol]) -> list[Symbol]:
    """Add one node's ops to `body`. The arguments and results are those of its composite."""
    converter = converters().get(source.op_id.full_name)
    if source.function or not (converter and converter.on_codes):
        arguments = [*map(plain, arguments)]
    if source.function:
        return body.inline(source.function.graph, arguments)
    operands = source.operands(arguments)
    if converter is None:
        return _expand(source, body, operands)
    if converter.in_float32:
        operands = [x.cast("float32") if x and x.kind in _HALVES else x for x in operands]
    captured = arguments[len(arguments) - len(source.captured) :]
    node = OnnxNode(source, body, dict(zip(source.captured, captured, strict=True)))
    found = converter.convert(node, *operands)
    results = [found] if isinstance(found, Symbol) else found
    named = [position for position, name in enumerate(source.proto.output) if name]
    count = len(source.proto.output)
    require(len(results) >= count, f"it has {count} outputs, but gives only {len(results)}")
    return [results[position].cast(source.result_kinds[position]) for position in named]  # type: ignore[union-attr]


def _expand(source: SourceNode, body: Body, operands: Sequence[Symbol | None]) -> list[Symbol]:
    """Convert each node of the function by which ONNX itself defines the op."""
    schema = schemas.find_schema(source.op_id.domain, source.op_id.name, source.opset)
    assert schema is not None
    values = [operand and operand.value for operand in operands]
    function = schemas.function_of(schema, source.proto, source.opset, values)
    context = FileContext(OnnxComposite, first_number=source.body_number + 1)
    defaults = schemas.default_attributes(schema)
    graph = read_function(context, function, source.proto, values, source.opsets, defaults).graph
    context.refuse_what_is_missing()
    body.needs_shapes = True
    bound = dict(zip(graph.inputs, filter(None, operands), strict=True))

    def symbols(values: Sequence[Value]) -> list[Symbol]:
        return [bound.get(value) or Symbol(body, value) for value in values]

    for node in graph.nodes:
        results = _convert(node.options.source, body, symbols(node.inputs))
        bound.update(zip(node.outputs, results, strict=True))
    return symbols(graph.outputs)
