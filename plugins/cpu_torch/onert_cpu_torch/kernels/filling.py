"""Ops that make a tensor from a few values, or from repeats of a smaller one."""

import torch
from torch import Tensor

from onert_core import Node
from onert_cpu_torch.bridge import TorchKernel, kernel
from onert_cpu_torch.moving import mover


@mover("FILL")
def fill(node: Node) -> TorchKernel:
    return lambda shape, value: value.reshape(()).expand(node.outputs[0].shape)


@kernel("ZEROS_LIKE")
def zeros_like(node: Node) -> TorchKernel:
    return torch.zeros_like


@kernel("RANGE")
def range_(node: Node) -> TorchKernel:
    count = node.outputs[0].size

    def run(start: Tensor, limit: Tensor, delta: Tensor) -> Tensor:
        return start.reshape(()) + torch.arange(count, dtype=start.dtype) * delta.reshape(())

    return run


@mover("BROADCAST_TO")
def broadcast_to(node: Node) -> TorchKernel:
    return lambda x, shape: x.expand(node.outputs[0].shape)


@mover("TILE")
def tile(node: Node) -> TorchKernel:
    return lambda x, multiples: x.tile(multiples.tolist())
