"""Ops that insert padding around a tensor, or between its elements."""

import torch
from torch import Tensor

from onert_core import Node
from onert_cpu_torch.bridge import TorchKernel
from onert_cpu_torch.moving import mover, stored_zero
from onert_cpu_torch.spreading import spread


@mover("PAD", "PADV2")
def pad(node: Node) -> TorchKernel:
    (out,) = node.outputs

    def run(x: Tensor, paddings: Tensor, value: Tensor | None = None) -> Tensor:
        # Avoid torch's own pad: it takes the value as a float64, which would round an int64.
        filler = x.new_tensor(stored_zero(out)) if value is None else value
        return spread(x, filler, out.shape, paddings[:, 0].tolist(), [1] * out.rank)

    return run


@mover("MIRROR_PAD")
def mirror_pad(node: Node) -> TorchKernel:
    edge = int(node.options.mode == "REFLECT")

    def run(x: Tensor, paddings: Tensor) -> Tensor:
        for axis, (before, after) in enumerate(paddings.tolist()):
            if before or after:
                head = x.narrow(axis, edge, before)
                tail = x.narrow(axis, x.shape[axis] - edge - after, after)
                x = torch.cat([head.flip(axis), x, tail.flip(axis)], axis)
        return x

    return run


@mover("DILATE")
def dilate(node: Node) -> TorchKernel:
    (out,) = node.outputs
    return lambda x, steps, value: spread(x, value, out.shape, [0] * out.rank, steps.tolist())


@mover("STABLEHLO_PAD")
def stablehlo_pad(node: Node) -> TorchKernel:
    (out,), options = node.outputs, node.options
    steps = [gap + 1 for gap in options.interior_padding]
    return lambda x, value: spread(x, value, out.shape, options.edge_padding_low, steps)
