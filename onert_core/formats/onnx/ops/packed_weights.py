"""Weights of a few bits that are packed into bytes, with a scale for each block."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from onert_core.dtypes import Array
from onert_core.formats.onnx.converters import MICROSOFT, OnnxNode, converts, kind_like
from onert_core.formats.onnx.ops.matmul import dense
from onert_core.formats.onnx.source import SourceNode
from onert_core.formats.onnx.symbol import Symbol
from onert_core.ir.graph import Value
from onert_core.ir.quantization import Quantization
from onert_core.spec.nodes import within_limits
from onert_core.spec.op import require

_INT8_INPUT = 4
"""The `accuracy_level` that lets a kernel quantize the input. The others forbid that."""

_unpacked: WeakKeyDictionary[SourceNode, tuple[list[Value | None], Value, Value | None]]
_unpacked = WeakKeyDictionary()
"""Each node's stored operands and what `_weights` made of them, to share among input shapes."""


@converts("MatMulNBits", domain=MICROSOFT, kinds=kind_like(0))
def matmul_n_bits(
    node: OnnxNode,
    x: Symbol,
    packed: Symbol,
    scales: Symbol,
    zero_points: Symbol | None = None,
    blocks: Symbol | None = None,
    bias: Symbol | None = None,
) -> Symbol:
    require(x.shape[-1:] == (node["K"],), f"{x!r} does not have the depth {node['K']}")
    stored = [each and each.value for each in (packed, scales, zero_points, blocks)]
    if _unpacked.get(node.source, [None])[0] != stored:
        _unpacked[node.source] = (stored, *_weights(node, packed, scales, zero_points, blocks))
    _, weights, offsets = _unpacked[node.source]
    x, bias = x.cast("float32"), bias and bias.cast("float32")
    if not x.size:
        return node.body.full((*x.shape[:-1], node["N"]), 0, "float32")
    result = dense(x, Symbol(node.body, weights), bias)
    if offsets is None:
        return result
    sums = x.reshape((*x.shape[:-1], -1, node["block_size"])).reduce("SUM", [-1], keep=False)
    return result + dense(sums, Symbol(node.body, offsets))


@converts("DequantizePacked")
def dequantize_packed(node: OnnxNode, packed: Symbol) -> Symbol:
    """These are weights, so they are decoded once. ONNX's package holds the formats' tables."""
    from onnx.reference import ReferenceEvaluator

    proto = node.source.proto
    within_limits(Value.of(node.kinds[0], node["shape"]))
    evaluator = ReferenceEvaluator(proto, {"": node.source.opset})
    (weights,) = evaluator.run(None, {proto.input[0]: packed.known()})
    return node.body.constant(weights, node.kinds[0])


def _weights(
    node: OnnxNode,
    packed: Symbol,
    scales: Symbol,
    zero_points: Symbol | None,
    blocks: Symbol | None,
) -> tuple[Value, Value | None]:
    """The weights, and what each of their blocks lacks because our 4-bit ones are symmetric."""
    units, depth, size, bits = node["N"], node["K"], node["block_size"], node.get("bits", 4)
    require(bits in (2, 4, 8), f"it has {bits} bits, but must have 2, 4 or 8")
    require(min(units, depth, size) > 0, "its N, K and block_size must be positive")
    count, middle = -(-depth // size), 2 ** (bits - 1)
    fits = packed.kind == "uint8" and packed.size * 8 == units * count * size * bits
    require(fits, f"{packed!r} does not hold {units} rows of {count} blocks of {size} weights")
    codes = _fields(packed.known().reshape(units, -1), bits)[:, :depth].astype(np.int16) - middle
    steps = scales.known().astype(np.float32).reshape(units, count)
    zeros = np.zeros((units, count), np.float32)
    if zero_points:
        given = zero_points.known().reshape(units, -1)
        zeros += (given if zero_points.is_float else _fields(given, bits))[:, :count]
        zeros -= middle
    if node.get("accuracy_level") != _INT8_INPUT or bits > 4 or blocks or depth % size:
        block = blocks.known()[:depth] if blocks else np.arange(depth) // size
        real = (codes - zeros[:, block]) * steps[:, block]
        return Value.of("float32", real.shape, data=real), None
    # Our scales are not negative, so such a block is mirrored: -(q - z) = (-1 - q) - (-1 - z).
    codes = np.where((steps < 0).repeat(size, 1), -1 - codes, codes)
    offsets = -np.where(steps < 0, -1 - zeros, zeros) * np.abs(steps)
    weights = Value.of("qint4", codes.shape, Quantization.of(np.abs(steps), 0, 1, size), codes)
    lacking = Value.of("float32", offsets.shape, data=offsets) if offsets.any() else None
    return replace(weights, name=packed.value.name), lacking


def _fields(rows: Array, bits: int) -> Array:
    """The numbers in each row of bytes. The first one is in the lowest bits."""
    shifts = np.arange(0, 8, bits, dtype=np.uint8)
    return (rows[..., None] >> shifts & (1 << bits) - 1).reshape(len(rows), -1)
