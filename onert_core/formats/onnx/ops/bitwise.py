"""Bitwise ops. Our integer arithmetic wraps, so AND is enough to build the others."""

import numpy as np

from onert_core.formats.onnx.converters import OnnxNode, converts
from onert_core.formats.onnx.ops import uint64
from onert_core.formats.onnx.symbol import Symbol

_POWERS = (np.uint64(1) << np.arange(64, dtype=np.uint64)).view(np.int64)


def _wrapping(x: Symbol) -> Symbol:
    return x.cast("int64" if x.value.dtype.itemsize == 8 else "int32")


@converts("BitwiseNot")
def bitwise_not(node: OnnxNode, x: Symbol) -> Symbol:
    return -1 - _wrapping(x)


@converts("BitwiseAnd", "BitwiseOr", "BitwiseXor")
def bitwise(node: OnnxNode, a: Symbol, b: Symbol) -> Symbol:
    shape = np.broadcast_shapes(a.shape, b.shape)
    both = a.broadcast_to(shape).apply("STABLEHLO_AND", b.broadcast_to(shape))
    if node.op_type == "BitwiseAnd":
        return both
    either = _wrapping(a) + _wrapping(b) - _wrapping(both)
    return either if node.op_type == "BitwiseOr" else either - _wrapping(both)


@converts("BitShift")
def bit_shift(node: OnnxNode, x: Symbol, counts: Symbol) -> Symbol:
    """A count that is negative or too large shifts every bit out."""
    wide, counts = x.cast("int64"), counts.cast("int64")
    fits = (counts >= 0) & (counts < 8 * x.value.dtype.itemsize)
    powers = node.body.constant(_POWERS)
    if node.choice("direction", ("LEFT", "RIGHT")) == "LEFT":
        return fits.where(wide * powers.take(fits.where(counts, 0), 0), 0)
    # The first place is shifted alone, because 2^63 is no int64.
    halved = uint64.halved(x) if x.kind == "uint64" else wide // 2
    shifted = halved // powers.take((fits & (counts > 0)).where(counts - 1, 62), 0)
    return counts.equals(0).where(wide, shifted if x.kind != "uint64" else fits.where(shifted, 0))
