"""Ops that read a tensor at positions that another tensor gives."""

import torch
from torch import Tensor

from onert_core import Node
from onert_cpu_torch.bridge import TorchKernel, torch_dtype
from onert_cpu_torch.indexing import in_range, matrix, row_numbers
from onert_cpu_torch.moving import mover


@mover("GATHER")
def gather(node: Node) -> TorchKernel:
    axis = node.options.axis % node.inputs[0].rank
    batch = len(node.inputs[1].shape[: node.options.batch_dims])

    def run(x: Tensor, indices: Tensor) -> Tensor:
        picks = matrix(in_range(indices, x.shape[axis]), batch)
        outer, inner = x.shape[batch:axis].numel(), x.shape[axis + 1 :].numel()
        slices = x.reshape(len(picks), outer, x.shape[axis], inner).transpose(1, 2)
        picked = slices[torch.arange(len(picks))[:, None], picks]
        return picked.transpose(1, 2).reshape(node.outputs[0].shape)

    return run


@mover("GATHER_ND")
def gather_nd(node: Node) -> TorchKernel:
    def run(x: Tensor, indices: Tensor) -> Tensor:
        rows = matrix(x, indices.shape[-1]).index_select(0, row_numbers(indices, x.shape))
        return rows.reshape(node.outputs[0].shape)

    return run


@mover("EMBEDDING_LOOKUP")
def embedding_lookup(node: Node) -> TorchKernel:
    stored, (out,) = node.inputs[1], node.outputs
    if stored.dtype == out.dtype or not stored.quantization:
        return lambda ids, table: table.index_select(0, in_range(ids, len(table)))
    scales = torch.tensor(stored.scale, dtype=torch.float32)
    scales = matrix(scales if scales.ndim else scales.expand(stored.shape[0]), 1)
    block = stored.quantization.block_size

    def run(ids: Tensor, table: Tensor) -> Tensor:
        rows = in_range(ids, len(table))
        codes = matrix(table, 1)[rows].view(torch.int8)  # a uint8 table holds signed codes too
        factors = scales[rows].repeat_interleave(block or 1, 1)[:, : codes.shape[1]]
        return (codes * factors).to(torch_dtype(out)).reshape(out.shape)

    return run
