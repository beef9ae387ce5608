"""Ops that put a tensor's elements in another order."""

import torch
from torch import Tensor

from onert_core import Node
from onert_cpu_torch.bridge import TorchKernel
from onert_cpu_torch.indexing import in_range
from onert_cpu_torch.moving import mover, stored_zero


@mover("TRANSPOSE")
def transpose(node: Node) -> TorchKernel:
    return lambda x, permutation: x.permute(permutation.tolist())


@mover("REVERSE_V2")
def reverse(node: Node) -> TorchKernel:
    return lambda x, axes: x.flip(axes.flatten().tolist())


@mover("REVERSE_SEQUENCE")
def reverse_sequence(node: Node) -> TorchKernel:
    axes = node.options.batch_dim, node.options.seq_dim

    def run(x: Tensor, lengths: Tensor) -> Tensor:
        sequences = x.movedim(axes, (0, 1))
        batches, count = sequences.shape[:2]
        mirrored = in_range(lengths, count + 1, "length")[:, None] - 1 - torch.arange(count)
        sources = mirrored.where(mirrored >= 0, torch.arange(count))
        return sequences[torch.arange(batches)[:, None], sources].movedim((0, 1), axes)

    return run


@mover("DEPTH_TO_SPACE")
def depth_to_space(node: Node) -> TorchKernel:
    (out,), block = node.outputs, node.options.block_size
    return lambda x: x.unflatten(3, (block, block * out.shape[3])).movedim(3, 2).reshape(out.shape)


@mover("SPACE_TO_DEPTH")
def space_to_depth(node: Node) -> TorchKernel:
    (out,), block = node.outputs, node.options.block_size

    def run(x: Tensor) -> Tensor:
        blocks = x.unflatten(2, (out.shape[2], block)).unflatten(1, (out.shape[1], block))
        return blocks.movedim(2, 3).reshape(out.shape)

    return run


@mover("SPACE_TO_BATCH_ND")
def space_to_batch(node: Node) -> TorchKernel:
    (out,) = node.outputs

    def run(x: Tensor, block_shape: Tensor, paddings: Tensor) -> Tensor:
        margins = [0, 0] * (x.ndim - 1 - len(paddings)) + paddings.flip(0).flatten().tolist()
        x = torch.nn.functional.pad(x, margins, value=stored_zero(out))
        for axis, block in reversed(list(enumerate(block_shape.tolist(), 1))):
            x = x.unflatten(axis, (out.shape[axis], block)).movedim(axis + 1, 0).flatten(0, 1)
        return x

    return run


@mover("BATCH_TO_SPACE_ND")
def batch_to_space(node: Node) -> TorchKernel:
    (out,) = node.outputs

    def run(x: Tensor, block_shape: Tensor, crops: Tensor) -> Tensor:
        for axis, block in enumerate(block_shape.tolist(), 1):
            x = x.unflatten(0, (block, len(x) // block))
            x = x.movedim(0, axis + 1).flatten(axis, axis + 1)
            x = x.narrow(axis, int(crops[axis - 1, 0]), out.shape[axis])
        return x

    return run
