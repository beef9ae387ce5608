"""Ops that pick each result from among their operands."""

import torch
from torch import Tensor

from onert_core import Node
from onert_cpu_torch.bridge import TorchKernel, kernel
from onert_cpu_torch.unsigned import on_bits, ordered

_where = on_bits(torch.where)


@kernel("MAXIMUM", "MINIMUM", "STABLEHLO_MAXIMUM", "STABLEHLO_MINIMUM")
def extremum(node: Node) -> TorchKernel:
    # torch.maximum and torch.minimum would keep a NaN in `a` too.
    beats = torch.gt if node.op.endswith("MAXIMUM") else torch.lt
    return lambda a, b: _where(beats(ordered(a), ordered(b)), a, b)


@kernel("SELECT")
def select(node: Node) -> TorchKernel:
    shape = node.outputs[0].shape

    def run(condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
        while condition.dim() < len(shape):
            condition = condition.unsqueeze(-1)
        return _where(condition, x, y).reshape(shape)

    return run


@kernel("SELECT_V2")
def select_v2(node: Node) -> TorchKernel:
    shape = node.outputs[0].shape
    return lambda condition, x, y: _where(condition, x, y).reshape(shape)


@kernel("ONE_HOT")
def one_hot(node: Node) -> TorchKernel:
    axis = node.options.axis
    positions = torch.arange(node.outputs[0].shape[axis])

    def run(indices: Tensor, depth: Tensor, on: Tensor, off: Tensor) -> Tensor:
        hot = indices.unsqueeze(-1).eq(positions).movedim(-1, axis).contiguous()
        return _where(hot, on.squeeze(), off.squeeze())

    return run
