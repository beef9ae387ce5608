"""QuantizeLinear and DequantizeLinear."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from onert_core.dtypes import code_range, plain_kind
from onert_core.formats.onnx.converters import MICROSOFT, OnnxNode, converts
from onert_core.formats.onnx.quantized.codes import (
    dequantized,
    fitting_quantization,
    plain,
    quantized,
    recoded,
)
from onert_core.formats.onnx.symbol import Symbol
from onert_core.formats.onnx.tensors import kind_of_code
from onert_core.ir.graph import Value
from onert_core.spec.op import require

_OUR_CODES = ("int8", "uint8", "int16")


def _parameters(operands: Sequence[Value | None]) -> tuple[Value, Value | None]:
    require(len(operands) in (2, 3) and all(operands[:2]), "it needs an input and a scale")
    assert operands[1]
    return operands[1], (*operands, None)[2]


def _code_kinds(attributes: Mapping[str, Any], operands: Sequence[Value | None]) -> list[str]:
    (_, zero_point), named = _parameters(operands), attributes.get("output_dtype")
    kind = kind_of_code(named) if named else zero_point.kind if zero_point else "uint8"
    require("int" in kind, f"its result cannot be {kind}")
    require(not zero_point or zero_point.kind == kind, f"its zero point must be {kind}")
    return [kind]


def _real_kinds(attributes: Mapping[str, Any], operands: Sequence[Value | None]) -> list[str]:
    named = attributes.get("output_dtype")
    kind = kind_of_code(named) if named else _parameters(operands)[0].kind
    require("float" in kind, f"its result cannot be {kind}")
    return [kind]


@converts("QuantizeLinear", kinds=_code_kinds)
@converts("QuantizeLinear", domain=MICROSOFT, kinds=_code_kinds)
def quantize(node: OnnxNode, x: Symbol, scale: Symbol, zero_point: Symbol | None = None) -> Symbol:
    (kind,), precision = node.kinds, node.get("precision")
    working = kind_of_code(precision) if precision else scale.kind
    if x.kind == working == "float32" and kind in _OUR_CODES and scale.size == 1:
        parameters = scale.value, zero_point and zero_point.value
        codes = Value.of(kind, x.shape)
        if found := fitting_quantization(codes, node.source.attributes, *parameters):
            return quantized(x, Value.of(kind, (), found))
    working = "float32" if "int" in working else working
    ratio = x.cast(working) / _broadcastable(node, x, scale).cast(working)
    steps = ratio.cast("float32").apply("ROUND")
    if zero_point:
        steps = steps + _broadcastable(node, x, zero_point).cast("float32")
    low, high = code_range(kind)
    return steps.maximum(low).minimum(high)


@converts("DequantizeLinear", kinds=_real_kinds, on_codes=True)
@converts("DequantizeLinear", domain=MICROSOFT, kinds=_real_kinds, on_codes=True)
def dequantize(
    node: OnnxNode, x: Symbol, scale: Symbol, zero_point: Symbol | None = None
) -> Symbol:
    parameters = scale.value, zero_point and zero_point.value
    found = fitting_quantization(x.value, node.source.attributes, *parameters)
    if found and plain_kind(x.kind) in _OUR_CODES:
        return dequantized(recoded(x, found))
    steps = plain(x).cast("float32")
    if zero_point:
        steps = steps - _broadcastable(node, x, plain(zero_point).cast("float32"))
    return steps * _broadcastable(node, x, scale).cast("float32")


def _broadcastable(node: OnnxNode, x: Symbol, parameter: Symbol) -> Symbol:
    """A scale or a zero point, per tensor, axis or block, in a shape that broadcasts to `x`."""
    block = node.get("block_size", 0)
    if parameter.value.bits:
        parameter = parameter.cast("float32")
    if parameter.size == 1 and not block:
        return parameter.reshape(())
    axis = x.axis(node.get("axis", 1))
    if not block:
        require(
            parameter.shape == (x.shape[axis],), f"{parameter!r} does not fit axis {axis} of {x!r}"
        )
        return parameter.along(axis, x.rank)
    wanted = (*x.shape[:axis], -(-x.shape[axis] // block), *x.shape[axis + 1 :])
    require(parameter.shape == wanted, f"{parameter!r} does not fit {x!r} in blocks of {block}")
    return parameter.take(np.arange(x.shape[axis]) // block, axis)
