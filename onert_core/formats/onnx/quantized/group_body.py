"""The body of a QDQ group, as our quantized ops."""

from collections.abc import Mapping, Sequence

import numpy as np

from onert_core.dtypes import plain_kind
from onert_core.formats.onnx.body import Body
from onert_core.formats.onnx.converters import OnnxNode
from onert_core.formats.onnx.quantized.codes import fitting_quantization, plain, recoded
from onert_core.formats.onnx.quantized.forms import clamped, on_codes
from onert_core.formats.onnx.source import Group, SourceNode
from onert_core.formats.onnx.symbol import Symbol
from onert_core.ir.graph import Value
from onert_core.ir.quantization import Quantization


def quantized_body(
    main: SourceNode, group: Group, body: Body, given: Mapping[str, Symbol]
) -> Sequence[Symbol] | None:
    """The group's results, from its inputs by name. Gives None if it needs a float op."""
    position = group.sources.index(main)
    before, after = group.sources[:position], group.sources[position + 1 :]
    clamp = after[0] if after[0].op_id.name in ("Relu", "Clip") else None
    operands = {name: plain(given[name]) for name in main.proto.input if name in given}
    for source in before:
        codes = given[source.proto.input[0]]
        scales = _parameters(source, codes.value, given)
        if not scales or (codes.data is None and plain_kind(codes.kind) not in ("int8", "uint8")):
            return None
        operands[source.proto.output[0]] = recoded(codes, scales)
    likes = []
    for source in after[bool(clamp) :]:
        (kind,) = source.result_kinds
        if not (scales := _parameters(source, Value.of(kind, ()), given)):
            return None
        likes.append(Value.of(kind, (), scales))
    if len(likes) != len(main.proto.output):
        return None
    results = on_codes(OnnxNode(main, body, {}), [*map(operands.get, main.proto.input)], likes)
    return [clamped(results[0], *_bounds(clamp, given))] if results and clamp else results


def _parameters(
    source: SourceNode, codes: Value, given: Mapping[str, Symbol]
) -> Quantization | None:
    if not is_in_float32(source):
        return None
    parameters = (given[name].value for name in source.proto.input[1:] if name)
    return fitting_quantization(codes, source.attributes, *parameters)


def is_in_float32(source: SourceNode) -> bool:
    """Whether a QuantizeLinear or DequantizeLinear asks for no other float type."""
    precise = source.attributes.get("precision", 0) in (0, 1)  # unset, or float32
    return precise and source.result_kinds[0] not in ("float16", "bfloat16")


def _bounds(clamp: SourceNode, given: Mapping[str, Symbol]) -> tuple[float, float]:
    if clamp.op_id.name == "Relu":
        return 0, np.inf
    low, high = (*clamp.proto.input[1:], "", "")[:2]
    return (
        given[low].number() if low else clamp.attributes.get("min", -np.inf),
        given[high].number() if high else clamp.attributes.get("max", np.inf),
    )
