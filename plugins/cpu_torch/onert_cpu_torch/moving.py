"""Support for kernels that only copy elements, and so work for every dtype."""

from collections.abc import Callable

import torch
from torch import Tensor

from onert_core import Node, Value
from onert_cpu_torch.bridge import Configure, TorchKernel, kernel, torch_dtype
from onert_cpu_torch.unsigned import signed


def mover(*ops: str) -> Callable[[Configure], Configure]:
    """Like `kernel`, but uint16, uint32 and uint64 operands arrive as signed, with equal bits.

    The run function may return views of its operands.
    """

    def register(configure: Configure) -> Configure:
        kernel(*ops)(lambda node: _on_signed(node, configure(node)))
        return configure

    return register


def _on_signed(node: Node, run: TorchKernel) -> TorchKernel:
    dtypes = [torch_dtype(value) for value in node.outputs]

    def run_on_signed(*operands: Tensor | None) -> list[Tensor]:
        results = run(*(x if x is None else signed(x) for x in operands))
        if isinstance(results, Tensor):
            results = [results]
        return [
            result.clone(memory_format=torch.contiguous_format).view(dtype)
            for result, dtype in zip(results, dtypes, strict=True)
        ]

    return run_on_signed


def stored_zero(value: Value) -> int:
    """The code for a real 0, in the signed type that a `mover` kernel receives."""
    zero: int = value.zero_point or 0
    return zero - 2**16 if value.kind == "quint16" and zero >= 2**15 else zero
