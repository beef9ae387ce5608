"""Convert between real numbers, quantized tensors and the plain integers that ONNX sees."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from onert_core.dtypes import QUANTIZED_KINDS, Array, code_range, plain_kind
from onert_core.formats.onnx.symbol import Symbol
from onert_core.ir.graph import Value
from onert_core.ir.quantization import Quantization
from onert_core.spec.op import require
from onert_core.util.errors import ModelError

BYTES = ("qint8", "quint8")


def quantization_of(
    scale: Array, zero_point: Array | None, axis: int | None = None
) -> Quantization:
    """One scale, or a vector of them along `axis`."""
    zeros = 0 if zero_point is None else zero_point.astype(np.int64).ravel()
    return replace(Quantization.of(scale.ravel(), zeros, axis), ties_to_even=True)


def fitting_quantization(
    codes: Value, attributes: Mapping[str, Any], scale: Value, zero_point: Value | None = None
) -> Quantization | None:
    """The parameters of a QuantizeLinear or DequantizeLinear, if our ops can hold them.

    ONNX also allows scales that are computed, negative, blockwise or no float32.
    """
    if scale.data is None or (zero_point and zero_point.data is None):
        return None
    if scale.kind != "float32" or scale.rank > 1 or attributes.get("block_size"):
        return None
    axis = attributes.get("axis", 1)
    try:
        zeros = zero_point.data if zero_point else None
        found = quantization_of(scale.data, zeros, axis + codes.rank if axis < 0 else axis)
        found.validate(codes.shape, plain_kind(codes.kind))
    except ModelError:
        return None
    return found


def is_bytes(value: Value) -> bool:
    """Whether it holds 8-bit codes with one scale."""
    return value.kind in BYTES and np.ndim(value.scale) == 0


def recoded(x: Symbol, quantization: Quantization | None) -> Symbol:
    """The same integers with other parameters, or with none."""
    if quantization is x.value.quantization:
        return x
    wanted = replace(x.value, quantization=quantization)
    if wanted.encoding == x.value.encoding:
        return x
    if x.data is not None and (x.value.bits or x.kind == "int32"):
        return Symbol(x.body, wanted)
    types = dict.fromkeys(("in_data_type", "out_data_type"), plain_kind(x.kind))
    return x.apply("CAST", kinds=[wanted.kind], quantization=quantization, **types)


def plain(x: Symbol) -> Symbol:
    return recoded(x, None)


def scaled(x: Symbol, scale: Symbol, zero_point: Symbol | None, axis: int | None = None) -> Symbol:
    """The operand of a QLinear op, with its parameters."""
    require(
        not zero_point or plain_kind(zero_point.kind) == plain_kind(x.kind),
        f"{x!r} and its zero point {zero_point!r} must have one type",
    )
    found = quantization_of(scale.known(), zero_point and zero_point.known(), axis)
    found.validate(x.shape, plain_kind(x.kind))
    return recoded(x, found)


def result_type(kind: str, scale: Symbol, zero_point: Symbol | None) -> Value:
    """A value that stands for the type and the parameters of a QLinear op's result."""
    found = quantization_of(scale.known(), zero_point and zero_point.known())
    found.validate(None, kind)
    return Value.of(kind, (), found)


def with_sign(like: Value, kind: str) -> Value:
    """The `qint8` or `quint8` type that holds the same real numbers as `like`."""
    assert like.quantization
    shift = code_range(kind)[0] - code_range(like.kind)[0]
    return Value.of(kind, (), replace(like.quantization, zero_point=like.zero_point + shift))


def as_kind(x: Symbol, kind: str) -> Symbol:
    """The same real numbers as `qint8` or `quint8`."""
    return quantized(x, with_sign(x.value, kind))


def quantized(x: Symbol, like: Value) -> Symbol:
    """Floats or codes, rounded to the type and the parameters of `like`."""
    if x.value.encoding == like.encoding:
        return x
    return x.apply("QUANTIZE", kinds=[like.kind], quantization=like.quantization)


def dequantized(x: Symbol) -> Symbol:
    """The real numbers. An operand with no scale stays as it is."""
    found = x.value.quantization
    if found is None:
        return x
    if x.kind in QUANTIZED_KINDS and x.kind != "quint16":
        return x.apply("DEQUANTIZE")
    scale, zero_point = found.broadcast(x.shape)
    return (plain(x).cast("float32") - zero_point) * scale
