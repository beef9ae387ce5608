"""Ops that write values at positions in a larger tensor."""

import torch
from torch import Tensor

from onert_core import Node
from onert_cpu_torch.bridge import TorchKernel, kernel
from onert_cpu_torch.indexing import combine_rows, matrix, row_numbers


@kernel("SCATTER_ND")
def scatter_nd(node: Node) -> TorchKernel:
    (out,) = node.outputs

    def run(indices: Tensor, updates: Tensor, shape: Tensor) -> Tensor:
        zeros = matrix(updates.new_zeros(out.shape), indices.shape[-1])
        rows, terms = row_numbers(indices, out.shape), matrix(updates, indices.ndim - 1)
        return combine_rows(zeros, rows, terms, "ADD").reshape(out.shape)

    return run


@kernel("SPARSE_TO_DENSE")
def sparse_to_dense(node: Node) -> TorchKernel:
    (out,) = node.outputs

    def run(indices: Tensor, shape: Tensor, values: Tensor, default: Tensor) -> Tensor:
        rows = row_numbers(indices if indices.ndim == 2 else indices.reshape(-1, 1), out.shape)
        background = default.reshape(1, 1).repeat(out.size, 1)
        updates = values.expand(len(rows))[:, None]
        return combine_rows(background, rows, updates, "REPLACE").reshape(out.shape)

    return run


@kernel("MATRIX_DIAG")
def matrix_diag(node: Node) -> TorchKernel:
    return torch.diag_embed


@kernel("MATRIX_SET_DIAG")
def matrix_set_diag(node: Node) -> TorchKernel:
    return lambda x, diagonal: x.diagonal_scatter(diagonal, 0, -2, -1)
