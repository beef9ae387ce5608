"""Ops that join tensors along an axis, and ops that take them apart."""

import torch
from torch import Tensor

from onert_core import Node, Value
from onert_cpu_torch.bridge import TorchKernel
from onert_cpu_torch.fixed_point import round_half_away
from onert_cpu_torch.moving import mover


@mover("CONCATENATION")
def concatenation(node: Node) -> TorchKernel:
    (out,), rescaled = node.outputs, node.options.rescaled(node)

    def run(*parts: Tensor) -> Tensor:
        recoded = [
            _recode(codes, part, out) if changes else torch.atleast_1d(codes)
            for codes, part, changes in zip(parts, node.inputs, rescaled, strict=True)
        ]
        return torch.cat(recoded, node.options.axis)

    return run


def _recode(codes: Tensor, part: Value, out: Value) -> Tensor:
    ratio = torch.tensor(out.scale, dtype=torch.float32).reciprocal() * part.scale
    steps = round_half_away(torch.atleast_1d(codes).float() * ratio - ratio * part.zero_point)
    return (steps + out.zero_point).clamp(0, 255).to(torch.uint8)


@mover("PACK")
def pack(node: Node) -> TorchKernel:
    return lambda *parts: torch.stack(parts, node.options.axis)


@mover("UNPACK")
def unpack(node: Node) -> TorchKernel:
    return lambda x: x.unbind(node.options.axis)


@mover("SPLIT")
def split(node: Node) -> TorchKernel:
    return lambda axis, x: x.tensor_split(len(node.outputs), int(axis))


@mover("SPLIT_V")
def split_v(node: Node) -> TorchKernel:
    along = node.inputs[2].data.item()
    sizes = [out.shape[along] for out in node.outputs]
    return lambda x, *_: x.split(sizes, along)
