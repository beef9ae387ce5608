"""Ops that read or change a tensor's shape or type and leave its bytes as they are."""

import torch
from torch import Tensor

from onert_core import InputError, Node
from onert_cpu_torch.bridge import TorchKernel, kernel, torch_dtype
from onert_cpu_torch.moving import mover


@mover("RESHAPE", "SQUEEZE", "EXPAND_DIMS", "DENSIFY")
def reshape(node: Node) -> TorchKernel:
    return lambda x, *_: x.reshape(node.outputs[0].shape)


@kernel("BITCAST")
def bitcast(node: Node) -> TorchKernel:
    (out,) = node.outputs
    if not out.size:
        return lambda x: torch.empty(out.shape, dtype=torch_dtype(out))
    return lambda x: x.flatten().clone().view(torch_dtype(out)).reshape(out.shape)


@kernel("SHAPE")
def shape_of(node: Node) -> TorchKernel:
    return lambda x: torch.tensor(x.shape, dtype=torch_dtype(node.outputs[0]))


@kernel("RANK")
def rank(node: Node) -> TorchKernel:
    return lambda x: torch.tensor(x.ndim, dtype=torch.int32)


@kernel("BROADCAST_ARGS")
def broadcast_args(node: Node) -> TorchKernel:
    def run(a: Tensor, b: Tensor) -> Tensor:
        both = a.new_ones(2, node.outputs[0].size)
        for row, shape in zip(both, (a, b), strict=True):
            row[len(row) - len(shape) :] = shape
        merged = both[0].where(both[0] != 1, both[1])
        if not ((both == 1) | (both == merged)).all():
            raise InputError(f"the shapes {a.tolist()} and {b.tolist()} do not broadcast.")
        return merged

    return run
