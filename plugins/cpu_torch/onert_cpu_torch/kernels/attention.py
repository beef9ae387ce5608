"""The fused transformer ops of the Circle format."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from onert_core import InputError, Node
from onert_cpu_torch.bridge import TorchKernel, kernel


def _rotated(x: Tensor, sin: Tensor, cos: Tensor, pair_dim: int = -2) -> Tensor:
    pairs = x.unflatten(-1, (2, x.shape[-1] // 2) if pair_dim == -2 else (x.shape[-1] // 2, 2))
    a, b = pairs.unbind(pair_dim)
    return torch.addcmul(x * cos, torch.stack([-b, a], pair_dim).flatten(-2), sin)


@kernel("ROPE")
def rope(node: Node) -> TorchKernel:
    pair_dim = {"GPT_NEOX": -2, "GPT_J": -1}[node.options.mode]
    return lambda x, sin, cos: _rotated(x, sin, cos, pair_dim)


@kernel("ATTENTION")
def attention(node: Node) -> TorchKernel:
    def run(x: Tensor, *operands: Tensor) -> Any:
        cos, sin, mask, keys, values, position = operands[4:]
        places = torch.arange(x.shape[1]) + position.flatten()
        if places[0] < 0 or places[-1] not in range(keys.shape[1]):
            raise InputError(f"position {int(places[0])} does not fit {keys.shape[1]} slots.")
        q, k, v = (functional.linear(x, w).unflatten(2, keys.shape[2:]) for w in operands[:3])
        angles = sin.unsqueeze(2), cos.unsqueeze(2)
        keys = keys.index_copy(1, places, _rotated(k, *angles))
        values = values.index_copy(1, places, v)
        q, k, v = (t.transpose(1, 2) for t in (_rotated(q, *angles), keys, values))
        heads = functional.scaled_dot_product_attention(
            q, k, v, mask.expand(*q.shape[:3], k.shape[2])
        )
        return functional.linear(heads.transpose(1, 2).flatten(2), operands[3]), keys, values

    return run
