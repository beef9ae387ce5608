"""Circle's ops on a binary-coded matrix."""

import torch
from torch import Tensor

from onert_core import InputError, Node
from onert_cpu_torch.activation import finisher
from onert_cpu_torch.bridge import TorchKernel, kernel


def _matrix(scales: Tensor, words: Tensor, clusters: Tensor, columns: int) -> Tensor:
    signs = 2 * (words.unsqueeze(2) >> torch.arange(32) & 1).flatten(1)[:, :columns] - 1
    planes = torch.repeat_interleave(*clusters.unbind(1))
    owners = torch.repeat_interleave(planes)
    return scales.new_zeros(len(planes), columns).index_add(0, owners, signs * scales.view(-1, 1))


@kernel("BCQ_FULLY_CONNECTED")
def bcq_fully_connected(node: Node) -> TorchKernel:
    activate = finisher(node)

    def run(x: Tensor, scales: Tensor, words: Tensor, bias: Tensor | None, runs: Tensor) -> Tensor:
        matrix = _matrix(scales, words, runs, len(x))
        return activate(matrix @ x if bias is None else torch.addmm(bias.unsqueeze(1), matrix, x))

    return run


@kernel("BCQ_GATHER")
def bcq_gather(node: Node) -> TorchKernel:
    def run(scales: Tensor, words: Tensor, indices: Tensor, clusters: Tensor) -> Tensor:
        matrix = _matrix(scales, words, clusters, node.options.input_hidden_size)
        length = matrix.shape[node.options.axis]
        if not indices.equal(indices.clamp(0, length - 1)):
            raise InputError(f"an index is outside 0 to {length - 1}.")
        return matrix.index_select(node.options.axis, indices.flatten()).view(node.outputs[0].shape)

    return run
