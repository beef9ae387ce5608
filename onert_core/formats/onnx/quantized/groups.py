"""Join each QDQ group of a graph into one node, and give the codes between nodes their scales."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from onert_core.dtypes import is_float
from onert_core.formats.onnx.quantized.codes import fitting_quantization, is_bytes
from onert_core.formats.onnx.quantized.forms import moves_codes
from onert_core.formats.onnx.source import Group, SourceNode
from onert_core.ir.graph import Graph, Node, Value

QUANTIZE, DEQUANTIZE = "QuantizeLinear", "DequantizeLinear"

_PRODUCTS = ("Conv", "ConvTranspose", "Gemm", "MatMul")
_CLAMPED = (*_PRODUCTS, "Add", "Sub", "Mul")
"""A Relu or a Clip after these belongs to their group."""
_QLINEAR_PRODUCTS = ("QLinearConv", "QLinearMatMul", "QGemm")
_RESULT_SCALES = {
    "QLinearConcat": 0,
    QUANTIZE: 1,
    **dict.fromkeys(("QLinearSigmoid", "QLinearLeakyRelu", "QLinearSoftmax"), 3),
    **dict.fromkeys(("QLinearAveragePool", "QLinearGlobalAveragePool"), 3),
    **dict.fromkeys(("QLinearConv", "QLinearMatMul", "QLinearAdd", "QLinearMul"), 6),
    **dict.fromkeys(("QGemm", "QLinearWhere"), 7),
}
"""Which operand is the result's scale. Its zero point follows."""


def fold_groups(graph: Graph) -> tuple[Graph, Mapping[Value, Value]]:
    """Also returns the quantized value that replaces each plain one."""
    if not any(_op(node) in _RESULT_SCALES for node in graph.nodes):
        return graph, {}
    typed: dict[Value, Value] = {}
    for node in graph.nodes:
        typed.update(_typed_results(node, typed))
    nodes = [_joined(parts, main, typed) for main, parts in _GroupFinder(graph).groups()]
    if any(map(_has_mixed_signs, nodes)):
        nodes = [_with_signed_codes(node) for node in nodes]
    outputs = tuple(typed.get(value, value) for value in graph.outputs)
    return replace(graph, nodes=tuple(nodes), outputs=outputs), typed


def _op(node: Node) -> str:
    """The op's type. A function of the model's own is none of the ops that matter here."""
    return "" if node.options.source.function else str(node.options.source.op_id.name)


def _operands(node: Node, start: int, count: int) -> list[Value | None]:
    """`count` of the node's operands from position `start` on. An omitted one is None."""
    return [*node.options.source.operands(node.inputs)[start:], *[None] * count][:count]


def _typed_results(node: Node, typed: Mapping[Value, Value]) -> Iterator[tuple[Value, Value]]:
    source: SourceNode = node.options.source
    found = None
    if (position := _RESULT_SCALES.get(_op(node))) is not None:
        scale, zero_point = _operands(node, position, 2)
        if scale and scale.size == 1 and node.outputs:
            found = fitting_quantization(node.outputs[0], source.attributes, scale, zero_point)
    elif _op(node) and moves_codes(source) and node.inputs[0] in typed:
        found = typed[node.inputs[0]].quantization
    for value in node.outputs if found else ():
        if value.kind in ("int8", "uint8", "int16", "uint16"):
            yield value, replace(value, quantization=found)


def _typed_constant(node: Node) -> dict[Value, Value]:
    """The stored weights that this node dequantizes or multiplies by, with their scales."""
    op, attributes = _op(node), node.options.source.attributes
    if op in _QLINEAR_PRODUCTS:
        attributes = {"axis": 0 if op == "QLinearConv" or attributes.get("transB") else -1}
    elif op != DEQUANTIZE:
        return {}
    codes, scale, zero_point = _operands(node, 0 if op == DEQUANTIZE else 3, 3)
    if not codes or not scale or codes.data is None or is_float(codes.dtype):
        return {}
    found = fitting_quantization(codes, attributes, scale, zero_point)
    return {codes: replace(codes, quantization=found)} if found else {}


class _GroupFinder:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._producers = {value: node for node in graph.nodes for value in node.outputs}
        self._readers: dict[Value, list[Node | None]] = defaultdict(list)
        self._constant: set[Node] = set()
        for value in graph.outputs:
            self._readers[value].append(None)
        for node in graph.nodes:
            for value in node.inputs:
                self._readers[value].append(node)
            if node.inputs and not node.bodies and all(map(self._is_constant, node.inputs)):
                self._constant.add(node)

    def groups(self) -> list[tuple[Node, Sequence[Node]]]:
        """Each node that remains, with the nodes of its group, in an order in which they run."""
        groups: dict[Node, Sequence[Node]] = {}
        taken: set[Node] = set()
        # A group stands where its main node did, so the scales of its results must come earlier.
        for node in sorted(self._graph.nodes, key=lambda node: node not in self._constant):
            if node not in taken:
                groups[node] = self._group(node) or [node]
                taken.update(groups[node])
        joined = {part for main, parts in groups.items() for part in parts if part is not main}
        inside = {part for parts in groups.values() if len(parts) > 1 for part in parts}
        return [
            (main, parts)
            for main, parts in groups.items()
            if main not in joined or not inside.issuperset(self._readers[main.outputs[0]])
        ]

    def _is_constant(self, value: Value) -> bool:
        return value.data is not None or self._producers.get(value) in self._constant

    def _converts(self, node: Node | None, op: str) -> bool:
        """Whether it is a QuantizeLinear or DequantizeLinear whose parameters are constants."""
        is_op = node and node.outputs and _op(node) == op
        return bool(node and is_op and all(map(self._is_constant, node.inputs[1:])))

    def _only_reader(self, value: Value) -> Node | None:
        readers = self._readers[value]
        return readers[0] if len(readers) == 1 else None

    def _group(self, main: Node) -> list[Node] | None:
        if main.bodies or main in self._constant or _op(main) in (QUANTIZE, DEQUANTIZE):
            return None
        before: dict[Node, None] = {}
        for value in main.inputs:
            if self._converts(self._producers.get(value), DEQUANTIZE):
                before[self._producers[value]] = None
            elif is_float(value.dtype) and not self._is_constant(value):
                return None
        after = [self._only_reader(value) for value in main.outputs]
        clamps = []
        clamp = after[0] if after and _op(main) in _CLAMPED else None
        if clamp and _op(clamp) in ("Relu", "Clip") and clamp.outputs:
            if not all(map(self._is_constant, clamp.inputs[1:])):
                return None
            clamps, after = [clamp], [self._only_reader(clamp.outputs[0])]
        if not before or not after or not all(self._converts(node, QUANTIZE) for node in after):
            return None
        return [*before, main, *clamps, *filter(None, after)]


def _joined(parts: Sequence[Node], main: Node, typed: Mapping[Value, Value]) -> Node:
    """One node. Its first inputs are the main node's, or the codes that those are made from."""
    dequantized = {part.outputs[0]: part.inputs[0] for part in parts[: parts.index(main)]}
    inputs, outputs, options = main.inputs, main.outputs, main.options
    if len(parts) > 1:
        written = {value for part in parts for value in part.outputs}
        first = (dequantized.get(value, value) for value in main.inputs)
        read = dict.fromkeys((*first, *(value for part in parts for value in part.inputs)))
        inputs = tuple(value for value in read if value not in written)
        outputs = tuple(part.outputs[0] for part in parts if _op(part) == QUANTIZE)
        names = (tuple(value.name for value in ends) for ends in (inputs, outputs))
        options = options.replace(group=Group(tuple(p.options.source for p in parts), *names))
    weights = {old: new for part in parts for old, new in _typed_constant(part).items()}
    inputs, outputs = (
        tuple(weights.get(value) or typed.get(value, value) for value in ends)
        for ends in (inputs, outputs)
    )
    return replace(main, options=options, inputs=inputs, outputs=outputs)


def _has_mixed_signs(node: Node) -> bool:
    """Whether it multiplies uint8 activations by weights that our uint8 ops do not take."""
    if _op(node) not in (*_PRODUCTS, *_QLINEAR_PRODUCTS) or node.inputs[0].kind != "quint8":
        return False
    weights = next((v for v in node.inputs[1:] if v.rank > 1 and v.data is not None), None)
    return bool(weights and not (is_bytes(weights) and weights.dtype == np.uint8))


def _with_signed_codes(node: Node) -> Node:
    source = replace(node.options.source, signed_codes=True)
    options = node.options.replace(source=source)
    if group := options.group:
        sources = tuple(source if s is node.options.source else s for s in group.sources)
        options = options.replace(group=replace(group, sources=sources))
    return replace(node, options=options)
