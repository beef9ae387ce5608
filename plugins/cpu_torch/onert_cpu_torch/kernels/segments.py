"""Cumulative sums, and reductions over segments of a tensor's rows."""

import torch
from torch import Tensor

from onert_core import Node
from onert_cpu_torch.bridge import TorchKernel, kernel, torch_dtype
from onert_cpu_torch.indexing import combine_rows, in_range, matrix

_SEGMENT_REDUCERS = {
    "SEGMENT_SUM": "ADD",
    "UNSORTED_SEGMENT_SUM": "ADD",
    "UNSORTED_SEGMENT_PROD": "MUL",
    "UNSORTED_SEGMENT_MAX": "MAXIMUM",
    "UNSORTED_SEGMENT_MIN": "MINIMUM",
}


@kernel("CUMSUM")
def cumsum(node: Node) -> TorchKernel:
    axis = node.inputs[1].data.item()
    flipped = [axis] if node.options.reverse else []

    def run(x: Tensor, _: Tensor) -> Tensor:
        sums = x.flip(flipped).cumsum(axis, dtype=x.dtype)
        if node.options.exclusive and x.numel():
            sums = sums.roll(1, axis)
            sums.select(axis, 0).zero_()
        return sums.flip(flipped)

    return run


@kernel(*_SEGMENT_REDUCERS)
def segments(node: Node) -> TorchKernel:
    (out,), reducer = node.outputs, _SEGMENT_REDUCERS[node.op]
    dtype = torch_dtype(out)
    info = torch.finfo(dtype) if dtype.is_floating_point else torch.iinfo(dtype)
    neutral = {"ADD": 0, "MUL": 1, "MAXIMUM": info.min, "MINIMUM": info.max}[reducer]

    def run(x: Tensor, ids: Tensor, *_: Tensor) -> Tensor:
        counted = ids.flatten() >= 0
        rows = in_range(ids.flatten()[counted], out.shape[0], "segment id")
        start = matrix(x.new_full(out.shape, neutral), 1)
        return combine_rows(start, rows, matrix(x, ids.ndim)[counted], reducer).reshape(out.shape)

    return run
