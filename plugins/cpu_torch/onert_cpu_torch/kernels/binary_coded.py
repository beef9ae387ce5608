"""Circle's ops on a binary-coded matrix."""

import torch
from torch import Tensor

from onert_core import Node
from onert_cpu_torch.activation import finisher
from onert_cpu_torch.bridge import TorchKernel, kernel
from onert_cpu_torch.indexing import in_range


def _matrix(scales: Tensor, words: Tensor, clusters: Tensor, columns: int) -> Tensor:
    signs = 2 * (words.unsqueeze(2) >> torch.arange(32) & 1).flatten(1)[:, :columns] - 1
    planes = torch.repeat_interleave(*clusters.unbind(1))
    row_of_plane = torch.repeat_interleave(planes)
    matrix = scales.new_zeros(len(planes), columns)
    return matrix.index_add(0, row_of_plane, signs * scales.view(-1, 1))


@kernel("BCQ_FULLY_CONNECTED")
def bcq_fully_connected(node: Node) -> TorchKernel:
    activate = finisher(node)

    def run(
        x: Tensor, scales: Tensor, words: Tensor, bias: Tensor | None, clusters: Tensor
    ) -> Tensor:
        matrix = _matrix(scales, words, clusters, len(x))
        return activate(matrix @ x if bias is None else torch.addmm(bias.unsqueeze(1), matrix, x))

    return run


@kernel("BCQ_GATHER")
def bcq_gather(node: Node) -> TorchKernel:
    def run(scales: Tensor, words: Tensor, indices: Tensor, clusters: Tensor) -> Tensor:
        matrix = _matrix(scales, words, clusters, node.options.input_hidden_size)
        positions = in_range(indices.flatten(), matrix.shape[node.options.axis])
        return matrix.index_select(node.options.axis, positions).view(node.outputs[0].shape)

    return run
