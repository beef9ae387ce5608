"""Ops that find positions in a tensor."""

import math

import torch
from torch import Tensor

from onert_core import Node
from onert_cpu_torch.bridge import TorchKernel, kernel, torch_dtype
from onert_cpu_torch.moving import mover


@kernel("ARG_MAX", "ARG_MIN")
def arg_extremum(node: Node) -> TorchKernel:
    (out,) = node.outputs
    if not out.size:
        return lambda *_: torch.empty(out.shape, dtype=torch_dtype(out))
    find, worst = (torch.argmax, -math.inf) if node.op == "ARG_MAX" else (torch.argmin, math.inf)

    def run(x: Tensor, axis: Tensor) -> Tensor:
        if not x.is_floating_point():
            return find(x.byte() if x.dtype == torch.bool else x, int(axis)).to(torch_dtype(out))
        # As in LiteRT, a NaN wins only if it is the first element.
        best = find(x.masked_fill(x.isnan(), worst), int(axis))
        return best.masked_fill(x.select(int(axis), 0).isnan(), 0).to(torch_dtype(out))

    return run


@kernel("TOPK_V2")
def top_k(node: Node) -> TorchKernel:
    def run(x: Tensor, k: Tensor) -> tuple[Tensor, Tensor]:
        values, order = x.sort(descending=True, stable=True)  # topk orders ties freely
        return values[..., : int(k)], order[..., : int(k)].to(torch_dtype(node.outputs[1]))

    return run


@mover("WHERE")
def where(node: Node) -> TorchKernel:
    return torch.argwhere


@kernel("UNIQUE")
def unique(node: Node) -> TorchKernel:
    def run(x: Tensor) -> tuple[Tensor, Tensor]:
        distinct, groups = torch.unique(x, return_inverse=True)
        firsts = torch.full(distinct.shape, len(x))
        firsts, order = firsts.scatter_reduce(0, groups, torch.arange(len(x)), "amin").sort()
        return x[firsts], order.argsort()[groups].to(torch_dtype(node.outputs[1]))

    return run


@kernel("BUCKETIZE")
def bucketize(node: Node) -> TorchKernel:
    compared = torch.float64 if node.dtype == "float64" else torch.float32
    boundaries = torch.tensor(node.options.boundaries, dtype=compared)
    return lambda x: torch.bucketize(x.to(compared), boundaries, out_int32=True, right=True)
