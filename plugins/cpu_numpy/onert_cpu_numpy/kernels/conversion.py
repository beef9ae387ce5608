"""Ops that change how numbers are stored."""

import numpy as np

from onert_core import Array, Kernel, Node, Value
from onert_core.dtypes import code_range, is_float
from onert_cpu_numpy.backend import backend
from onert_cpu_numpy.fixed_point import quantize_multiplier, rescale, round_half_away
from onert_cpu_numpy.tables import on_steps
from onert_cpu_numpy.ties_to_even import or_ties_to_even


def _unchanged(node: Node) -> Kernel:
    return lambda x: x


@backend.kernel("QUANTIZE", dtypes=["float32"])
@or_ties_to_even(_unchanged)
def quantize(node: Node) -> Kernel:
    (out,) = node.outputs
    assert out.quantization
    scale, zero_point = map(np.float32, out.quantization.broadcast(out.shape))
    return lambda x: _saturated(np.nan_to_num(round_half_away(x / scale)) + zero_point, out)


@backend.kernel("QUANTIZE")
@or_ties_to_even(_unchanged)
def requantize(node: Node) -> Kernel:
    (x,), (out,) = node.inputs, node.outputs
    multiplier = quantize_multiplier(x.scale / out.scale)
    return on_steps(x, lambda steps: _saturated(rescale(steps, *multiplier) + out.zero_point, out))


@backend.kernel("DEQUANTIZE")
def dequantize(node: Node) -> Kernel:
    quantization = node.inputs[0].quantization
    if node.dtype == "float16":
        return lambda x: x.astype(np.float32)
    scale, zero_point = map(np.float32, quantization.broadcast(node.inputs[0].shape))
    return lambda codes: (codes.astype(np.float32) - zero_point) * scale


@backend.kernel("FAKE_QUANT")
def fake_quant(node: Node) -> Kernel:
    options = node.options
    first, last = np.float32(options.narrow_range), np.float32(2**options.num_bits - 1)
    scale = (np.float32(options.max) - options.min) / (last - first)
    zero_point = round_half_away(np.clip(first - options.min / scale, first, last))
    low, high = (first - zero_point) * scale, (last - zero_point) * scale
    return lambda x: round_half_away((np.clip(x, low, high) - low) * (1 / scale)) * scale + low


@backend.kernel("CAST")
def cast(node: Node) -> Kernel:
    (out,) = node.outputs

    def run(x: Array) -> Array:
        if x.dtype.kind == "c" and out.dtype.kind != "c":
            x = x.real
        if is_float(out.dtype) and out.dtype.itemsize == 2:
            x = x.astype(np.float32)  # LiteRT rounds twice
        if is_float(x.dtype) and out.dtype.kind in "iu":
            return _truncated(x.astype(np.float64), out)
        return _saturated(x.astype(np.float64), out) if out.bits else x.astype(out.dtype)

    return run


def _saturated(codes: Array, out: Value) -> Array:
    return np.clip(codes, *code_range(out.kind)).astype(out.dtype)


def _truncated(x: Array, out: Value) -> Array:
    """Round towards zero and saturate. NaN gives the greatest integer, as in LiteRT."""
    low, high = code_range(out.kind)
    too_large = ~(x < float(high))  # float64 cannot hold the greatest 64-bit integers
    within = np.where(too_large, 0, np.maximum(x, float(low)))
    return np.where(too_large, out.dtype.type(high), within.astype(out.dtype))
