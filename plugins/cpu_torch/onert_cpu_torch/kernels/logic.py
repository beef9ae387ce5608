"""Comparisons, and logical and bitwise ops."""

import torch
from torch import Tensor

from onert_core import Node, Value
from onert_cpu_torch.bridge import TorchKernel, kernel
from onert_cpu_torch.fixed_point import QUANTIZED, quantize_multiplier, rescale
from onert_cpu_torch.unsigned import on_bits

_RELATIONS: dict[str, TorchKernel] = {
    "EQUAL": torch.eq,
    "NOT_EQUAL": torch.ne,
    "LESS": torch.lt,
    "LESS_EQUAL": torch.le,
    "GREATER": torch.gt,
    "GREATER_EQUAL": torch.ge,
}
_BITWISE: dict[str, TorchKernel] = {
    "LOGICAL_AND": torch.logical_and,
    "LOGICAL_OR": torch.logical_or,
    "LOGICAL_NOT": torch.logical_not,
    "BITWISE_XOR": torch.bitwise_xor,
    "STABLEHLO_AND": torch.bitwise_and,
    "STABLEHLO_SHIFT_LEFT": torch.bitwise_left_shift,
}


@kernel(*_BITWISE)
def bitwise(node: Node) -> TorchKernel:
    return on_bits(_BITWISE[node.op])


@kernel("RIGHT_SHIFT")
def right_shift(node: Node) -> TorchKernel:
    last_bit = 8 * node.inputs[0].dtype.itemsize - 1
    return lambda x, count: (x.long() >> count.long().clamp(0, last_bit)).to(x.dtype)


@kernel(*_RELATIONS)
def comparison(node: Node) -> TorchKernel:
    return _RELATIONS[node.op]


@kernel(*_RELATIONS, dtypes=QUANTIZED)
def quantized_comparison(node: Node) -> TorchKernel:
    is_ordering = node.op.startswith(("LESS", "GREATER"))
    comparable = _real if is_ordering and node.dtype == "qint16" else _in_256ths
    return lambda *codes: _RELATIONS[node.op](*map(comparable, node.inputs, codes))


def _real(value: Value, codes: Tensor) -> Tensor:
    return (codes.double() - value.zero_point) * value.scale


def _in_256ths(value: Value, codes: Tensor) -> Tensor:
    """256 times the real value, rounded. Large scales are applied in float64, where they fit."""
    q, e = quantize_multiplier(value.scale)
    rounded = rescale(256 * (codes.long() - value.zero_point), q, e.clamp(max=0))
    return rounded.double() * 2.0 ** max(int(e), 0)
