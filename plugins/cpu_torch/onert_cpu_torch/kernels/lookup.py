"""Ops that look rows up in a table by key, or by a sparse tensor of ids."""

import torch
from torch import Tensor

from onert_core import InputError, Node
from onert_cpu_torch.bridge import TorchKernel, kernel
from onert_cpu_torch.indexing import in_range, matrix, row_numbers
from onert_cpu_torch.moving import mover


@mover("HASHTABLE_LOOKUP")
def hashtable_lookup(node: Node) -> TorchKernel:
    def run(wanted: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        if not (keys.long().diff() > 0).all():
            raise InputError("the table's keys must be distinct and in rising order.")
        hits = torch.isin(wanted, keys)
        rows = values.new_zeros(node.outputs[0].shape)
        rows[hits] = values[torch.searchsorted(keys, wanted[hits])]
        return rows, hits.byte()

    return run


@kernel("EMBEDDING_LOOKUP_SPARSE")
def embedding_lookup_sparse(node: Node) -> TorchKernel:
    (out,), combiner = node.outputs, node.options.combiner

    def run(ids: Tensor, indices: Tensor, shape: Tensor, weights: Tensor, table: Tensor) -> Tensor:
        sums = matrix(table.new_zeros(out.shape), len(shape) - 1)
        bags = row_numbers(indices[:, :-1], out.shape)
        sums.index_add_(
            0, bags, matrix(table, 1)[in_range(ids, len(table), "id")] * weights[:, None]
        )
        if combiner != "SUM":
            shares = weights if combiner == "MEAN" else weights.square()
            totals = sums.new_ones(len(sums)).scatter_reduce(
                0, bags, shares, "sum", include_self=False
            )
            sums /= (totals if combiner == "MEAN" else totals.sqrt())[:, None]
        return sums.reshape(out.shape)

    return run
