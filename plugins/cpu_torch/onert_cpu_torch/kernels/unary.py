"""Elementwise functions of one operand."""

import math
from functools import partial

import torch
from torch import Tensor

from onert_core import Node
from onert_cpu_torch import fixed_math
from onert_cpu_torch.bridge import TorchKernel, kernel, torch_dtype
from onert_cpu_torch.fixed_point import QUANTIZED, quantize_multiplier, rescale
from onert_cpu_torch.tables import Curve, in_float64, lookup, nearest_float32, sampled

_IN_TORCH: dict[str, Curve] = {
    "ABS": torch.abs,
    "CEIL": torch.ceil,
    "COMPLEX_ABS": torch.abs,
    "COS": torch.cos,
    "EXP": torch.exp,
    "Erf": torch.erf,
    "FLOOR": torch.floor,
    "IMAG": lambda z: z.imag.contiguous(),
    "LOG": torch.log,
    "NEG": torch.neg,
    "REAL": lambda z: z.real.contiguous(),
    "ROUND": torch.round,
    "RSQRT": torch.rsqrt,
    "SIGN": lambda x: x.where(x.isnan(), x.sign()),
    "SIN": torch.sin,
    "SQRT": torch.sqrt,
    "SQUARE": torch.square,
}


@kernel(*_IN_TORCH)
def elementwise(node: Node) -> TorchKernel:
    return _IN_TORCH[node.op]


@kernel("ABS", "NEG", dtypes=QUANTIZED)
def quantized_sign_change(node: Node) -> TorchKernel:
    q, e = quantize_multiplier(node.inputs[0].scale / node.outputs[0].scale)
    return lookup(node, lambda steps: rescale(_IN_TORCH[node.op](steps), q, e))


@kernel("EXP", dtypes=QUANTIZED)
def quantized_exp(node: Node) -> TorchKernel:
    return sampled(node, partial(in_float64, torch.exp))


@kernel("LOG", dtypes=QUANTIZED)
def quantized_log(node: Node) -> TorchKernel:
    out = node.outputs[0]
    floor = out.scale * (torch.iinfo(torch_dtype(out)).min - out.zero_point)
    return sampled(node, lambda x: in_float64(torch.log, x).masked_fill(x <= 0, floor))


@kernel("SQRT", dtypes=QUANTIZED)
def quantized_sqrt(node: Node) -> TorchKernel:
    def rounded_down(steps: Tensor) -> Tensor:
        root = in_float64(torch.sqrt, steps.relu().float() * node.inputs[0].scale)
        return root.div(node.outputs[0].scale).floor()

    return lookup(node, rounded_down, signed=False)


@kernel("RSQRT", dtypes=QUANTIZED)
def quantized_rsqrt(node: Node) -> TorchKernel:
    (x,), (out,) = node.inputs, node.outputs
    q, e = quantize_multiplier(1 / nearest_float32(nearest_float32(math.sqrt(x.scale)) * out.scale))

    def in_floats(real: Tensor) -> Tensor:
        return in_float64(torch.sqrt, real).reciprocal().masked_fill(real <= 0, 32767 * out.scale)

    def in_fixed_point(steps: Tensor) -> Tensor:
        mantissa, exponent = fixed_math.inverse_sqrt(steps)
        return rescale(rescale(1, mantissa, exponent + 20), q, e - 20).masked_fill(steps <= 0, 255)

    if x.kind == "qint16":
        return sampled(node, in_floats, signed=False)
    return lookup(node, in_fixed_point, signed=False)
