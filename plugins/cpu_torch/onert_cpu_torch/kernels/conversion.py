"""Ops that change how numbers are stored."""

import torch
from torch import Tensor

from onert_core import Node, Value
from onert_core.dtypes import code_range
from onert_cpu_torch.bridge import TorchKernel, kernel, torch_dtype
from onert_cpu_torch.fixed_point import as_float64, quantize_multiplier, rescale, round_half_away
from onert_cpu_torch.ties_to_even import or_ties_to_even


def _unchanged(node: Node) -> TorchKernel:
    return lambda x: x


@kernel("QUANTIZE", dtypes=["float32"])
@or_ties_to_even(_unchanged)
def quantize(node: Node) -> TorchKernel:
    (out,) = node.outputs
    scale, zero_point = _parameters(out)
    return lambda x: _clamped(round_half_away(x / scale).nan_to_num() + zero_point, out)


@kernel("QUANTIZE")
@or_ties_to_even(_unchanged)
def requantize(node: Node) -> TorchKernel:
    (x,), (out,) = node.inputs, node.outputs
    q, e = quantize_multiplier(x.scale / out.scale)
    return lambda codes: _clamped(rescale(codes.long() - x.zero_point, q, e) + out.zero_point, out)


@kernel("DEQUANTIZE")
def dequantize(node: Node) -> TorchKernel:
    if node.dtype == "float16":
        return Tensor.float
    scale, zero_point = _parameters(node.inputs[0])
    return lambda codes: codes.float().sub(zero_point).mul(scale)


@kernel("FAKE_QUANT")
def fake_quant(node: Node) -> TorchKernel:
    options = node.options
    least, greatest = int(options.narrow_range), 2**options.num_bits - 1
    asked = torch.tensor([options.min, options.max], dtype=torch.float32)
    step = (asked[1] - asked[0]) / (greatest - least)
    zero = round_half_away(least - asked[0] / step).clamp(least, greatest)
    start, stop = step * (least - zero), step * (greatest - zero)
    return lambda x: (
        start + step * round_half_away(step.reciprocal() * (x.clamp(start, stop) - start))
    )


@kernel("CAST")
def cast(node: Node) -> TorchKernel:
    (out,) = node.outputs
    dtype = torch_dtype(out)

    def run(x: Tensor) -> Tensor:
        x = x.real.contiguous() if x.is_complex() and not dtype.is_complex else x
        if dtype in (torch.float16, torch.bfloat16):
            return x.float().to(dtype)
        if out.dtype.kind not in "iu" or not x.is_floating_point():
            return x.to(dtype)
        low, high = code_range(out.kind)
        overflows = (x.double() >= float(high)) | x.isnan()
        whole = x.double().nan_to_num().clamp(min=float(low)).masked_fill(overflows, 0).long()
        return whole.masked_fill(overflows, high).to(dtype)

    return run


def _parameters(value: Value) -> list[Tensor]:
    assert value.quantization
    return [as_float64(part).float() for part in value.quantization.broadcast(value.shape)]


def _clamped(codes: Tensor, out: Value) -> Tensor:
    low, high = code_range(out.kind)
    return codes.clamp(low, high).to(torch_dtype(out))
