"""Fused activations, and the last step of a quantized kernel."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from onert_core import Node, Value
from onert_cpu_torch.bridge import torch_dtype
from onert_cpu_torch.fixed_point import round_half_away

_LIMITS = {
    "NONE": (-math.inf, math.inf),
    "RELU": (0.0, math.inf),
    "RELU6": (0.0, 6.0),
    "RELU_N1_TO_1": (-1.0, 1.0),
}


def code_bounds(activation: str, out: Value) -> tuple[int, int]:
    """The lowest and highest integer, or quantized code, to which an activation clamps."""
    limits = torch.tensor(_LIMITS[activation], dtype=torch.float32)
    if out.quantization:
        scale = torch.tensor([out.scale] * 2, dtype=torch.float32)
        limits = round_half_away(limits / scale).double() + out.zero_point
    info = torch.iinfo(torch_dtype(out))
    return int(max(limits[0].item(), info.min)), int(min(limits[1].item(), info.max))


def finisher(node: Node) -> Callable[[Tensor], Tensor]:
    """The function that turns a kernel's raw result into its output.

    It adds the zero point if there is one, applies the fused activation, saturates and narrows.
    """
    out = node.outputs[0]
    dtype = torch_dtype(out)
    activation = getattr(node.options, "fused_activation_function", "NONE")
    if out.quantization:
        low, high = code_bounds(activation, out)
        return lambda steps: (steps + out.zero_point).clamp(low, high).to(dtype)
    if activation == "NONE":
        return lambda result: result.to(dtype)
    limits = _LIMITS[activation] if dtype.is_floating_point else code_bounds(activation, out)
    return lambda result: result.clamp(*limits).to(dtype)
