"""SOFTMAX and LOG_SOFTMAX, along the last axis."""

import math

import torch
from torch import Tensor

from onert_core import Node
from onert_cpu_torch import fixed_math
from onert_cpu_torch.bridge import TorchKernel, kernel, torch_dtype
from onert_cpu_torch.fixed_point import (
    INT32_MAX,
    INT32_MIN,
    quantize_multiplier,
    rescale,
    rounding_shift_right,
)
from onert_cpu_torch.tables import Curve, piecewise_linear


@kernel("SOFTMAX")
def softmax(node: Node) -> TorchKernel:
    beta = node.options.beta
    if beta == 1:
        return lambda x: x.softmax(-1)
    return lambda x: _centred(x.float()).mul(beta).softmax(-1).to(x.dtype)


@kernel("LOG_SOFTMAX")
def log_softmax(node: Node) -> TorchKernel:
    return lambda x: x.log_softmax(-1)


@kernel("SOFTMAX", "LOG_SOFTMAX", dtypes=["qint8", "quint8"])
def eight_bit(node: Node) -> TorchKernel:
    """Logits are in Q5, their exponentials in Q0, and the sum of those in Q12."""
    logit_scale = node.inputs[0].scale * (node.options.beta if node.op == "SOFTMAX" else 1)
    q, e = quantize_multiplier(min(logit_scale * 2**26, INT32_MAX))
    gaps = torch.arange(256)
    underflows = (gaps << e.relu()) > 31 * 2**26
    logits = rescale(-gaps, q, e).masked_fill(underflows, INT32_MIN)
    powers = fixed_math.exp_on_negative(logits, 5).masked_fill(underflows, 0)
    summands, info = rounding_shift_right(powers, 12), torch.iinfo(torch_dtype(node.outputs[0]))

    def normalise(centred: Tensor) -> Tensor:
        total = summands[-centred].sum(-1, keepdim=True)
        if node.op == "LOG_SOFTMAX":
            excess = (torch.frexp(total.double())[1].long() - 31).relu()  # bits beyond an int32
            log_total = fixed_math.log(total >> excess, 12) + excess * round(math.log(2) * 2**26)
            return info.max - rounding_shift_right(log_total - logits[-centred], 22)
        inverse, n = fixed_math.reciprocal(total)
        return info.min + rescale(powers[-centred], inverse, info.bits - 12 - n)

    return _quantized(node, normalise)


@kernel("SOFTMAX", dtypes=["qint16"])
def sixteen_bit(node: Node) -> TorchKernel:
    unit, logit_unit = torch.tensor([1 / 65535, 10 / 65535], dtype=torch.float64)
    exp = piecewise_linear(torch.exp, logit_unit, 32767, 2 / 65535)  # of -10 to 0
    invert = piecewise_linear(lambda x: (1 + x).reciprocal(), unit, -32768, 2 / 65535)
    q, e = quantize_multiplier(node.inputs[0].scale * node.options.beta / logit_unit)

    def normalise(centred: Tensor) -> Tensor:
        powers = exp(rescale(centred, q, e).clamp(min=-65535) + 32767)
        mantissa, exponent = torch.frexp(powers.sum(-1, keepdim=True).double())
        inverse = invert(((mantissa * 2**17 + 0.5).long() - 98304).clamp(max=32767))
        return rounding_shift_right(inverse * powers, exponent - 1)

    return _quantized(node, normalise)


def _quantized(node: Node, normalise: Curve) -> TorchKernel:
    dtype = torch_dtype(node.outputs[0])
    low, high = torch.iinfo(dtype).min, torch.iinfo(dtype).max
    if not node.outputs[0].size:
        return lambda codes: codes.to(dtype)
    return lambda codes: normalise(_centred(codes.long())).clamp(low, high).to(dtype)


def _centred(x: Tensor) -> Tensor:
    """Each row minus its maximum."""
    return x - x.amax(-1, keepdim=True) if x.numel() else x
