"""The ops that take codes with their scales, and give codes. Each is a float op of ONNX."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from onert_core.formats.onnx import schemas
from onert_core.formats.onnx.attributes import decoded
from onert_core.formats.onnx.converters import MICROSOFT, OnnxNode, converters, converts, kind_like
from onert_core.formats.onnx.names import DEFAULT_DOMAIN
from onert_core.formats.onnx.quantized.codes import (
    dequantized,
    plain,
    quantization_of,
    quantized,
    result_type,
    scaled,
)
from onert_core.formats.onnx.quantized.forms import on_codes
from onert_core.formats.onnx.symbol import Symbol
from onert_core.formats.onnx.tensors import TensorReader
from onert_core.ir.graph import Value
from onert_core.ir.op_id import OpId
from onert_core.spec.op import require

_OPSET = 13


def _as_float_op(
    node: OnnxNode, op_type: str, operands: Sequence[Symbol | None], like: Value | None
) -> Symbol:
    """Apply an op with this node's attributes. Without `like`, the result stays float."""
    opset = node.get("opset", _OPSET)
    schema = schemas.find_schema(DEFAULT_DOMAIN, op_type, opset)
    require(schema, f"opset {opset} has no {op_type}")
    assert schema
    schemas.check_attributes(schema, node.source.proto, only_shared=True)
    defaults = decoded(schemas.default_attributes(schema), TensorReader(), lambda _: None)
    op_id = OpId(DEFAULT_DOMAIN, op_type, schema.since_version)
    attributes = {**defaults, **node.source.attributes}
    inner = replace(node, source=replace(node.source, op_id=op_id, attributes=attributes))
    if like and (results := on_codes(inner, operands, [like])):
        return results[0]
    real = converters()[op_id.full_name].convert(inner, *(x and dequantized(x) for x in operands))
    assert isinstance(real, Symbol)
    return quantized(real, like) if like else real


def _padded(operands: Sequence[Symbol | None], needed: str) -> list[Any]:
    """One entry for each letter of `needed`. An `x` must be given, and a `?` may be omitted."""
    require(len(operands) <= len(needed), f"it has {len(operands)} inputs, not {len(needed)}")
    padded = [*operands, *[None] * (len(needed) - len(operands))]
    for position, mark in enumerate(needed):
        require(padded[position] or mark == "?", f"its input {position} is missing")
    return padded


def _bias(bias: Symbol | None, x: Symbol, weights: Symbol, factor: float = 1) -> Symbol | None:
    if bias is None:
        return None
    units = np.asarray(factor * x.value.scale * weights.value.scale)
    counts = bias.known() * np.ones(units.shape, np.int32)
    return bias.body.constant(counts, "int32", quantization_of(units, None, counts.ndim - 1))


@converts("QLinearConv", on_codes=True)
def conv(node: OnnxNode, *operands: Symbol | None) -> Symbol:
    given = _padded(operands, "xxxxxxxx?")
    x, weights = scaled(*given[:3]), scaled(given[3], given[4], given[5], axis=0)
    like = result_type(node.kinds[0], *given[6:8])
    return _as_float_op(node, "Conv", [x, weights, _bias(given[8], x, weights)], like)


@converts("QLinearMatMul", on_codes=True)
def matmul(node: OnnxNode, *given: Any) -> Symbol:
    factors = _matrix(-2, *given[:3]), _matrix(-1, *given[3:6])
    return _as_float_op(node, "MatMul", factors, result_type(node.kinds[0], *given[6:]))


def _matrix(axis: int, x: Symbol, scale: Symbol, zero_point: Symbol) -> Symbol:
    """A factor with scales along `axis`. One that has them for each matrix too becomes floats."""
    if scale.rank < 2 or scale.size == 1:
        return scaled(x, scale, zero_point, max(x.rank + axis, 0))
    return (plain(x).cast("float32") - zero_point.cast("float32")) * scale.cast("float32")


def _gemm_kinds(attributes: Mapping[str, Any], operands: Sequence[Value | None]) -> Sequence[str]:
    return kind_like(8)(attributes, operands) if any(operands[7:]) else ["float32"]


@converts("QGemm", domain=MICROSOFT, kinds=_gemm_kinds, on_codes=True)
def gemm(node: OnnxNode, *operands: Symbol | None) -> Symbol:
    given = _padded(operands, "xxxxxx???")
    a, b = (
        scaled(*given[:3]),
        scaled(given[3], given[4], given[5], axis=int(not node.get("transB"))),
    )
    like = given[7] and result_type(node.kinds[0], *given[7:])
    return _as_float_op(node, "Gemm", [a, b, _bias(given[6], a, b, node.get("alpha", 1))], like)


@converts("QLinearAdd", "QLinearMul", domain=MICROSOFT, kinds=kind_like(0), on_codes=True)
def binary(node: OnnxNode, *operands: Symbol | None) -> Symbol:
    given = _padded(operands, "xx?xx?x?")
    terms, like = [scaled(*given[:3]), scaled(*given[3:6])], result_type(node.kinds[0], *given[6:])
    return _as_float_op(node, node.op_type.removeprefix("QLinear"), terms, like)


@converts(
    *("QLinearSigmoid", "QLinearLeakyRelu", "QLinearSoftmax"),
    *("QLinearAveragePool", "QLinearGlobalAveragePool"),
    domain=MICROSOFT,
    kinds=kind_like(0),
    on_codes=True,
)
def unary(node: OnnxNode, *operands: Symbol | None) -> Symbol:
    given, op_type = _padded(operands, "xx?x?"), node.op_type.removeprefix("QLinear")
    x, like = scaled(*given[:3]), result_type(node.kinds[0], *given[3:])
    if node.get("channels_last"):
        return _as_float_op(node, op_type, [x.moveaxis(-1, 1)], like).moveaxis(1, -1)
    return _as_float_op(node, op_type, [x], like)


@converts("QLinearConcat", domain=MICROSOFT, kinds=kind_like(1), on_codes=True)
def concat(node: OnnxNode, *operands: Symbol | None) -> Symbol:
    given = _padded(operands, "xx" + "xxx" * max(len(operands) // 3, 1))
    parts = [scaled(*given[start : start + 3]) for start in range(2, len(given), 3)]
    return _as_float_op(node, "Concat", parts, result_type(node.kinds[0], *given[:2]))


@converts("QLinearWhere", domain=MICROSOFT, kinds=kind_like(1), on_codes=True)
def where(node: OnnxNode, *operands: Symbol | None) -> Symbol:
    given = _padded(operands, "x" * 9)
    choices = [given[0], scaled(*given[1:4]), scaled(*given[4:7])]
    return _as_float_op(node, "Where", choices, result_type(node.kinds[0], *given[7:]))
