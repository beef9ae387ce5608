"""Convert between the core's NumPy arrays and torch's tensors."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
import torch

import onert_core as oc
from onert_cpu_torch.backend import backend

TorchKernel: TypeAlias = Callable[..., Any]
Configure: TypeAlias = Callable[[oc.Node], TorchKernel]

_NOT_IN_TORCH = ("string", "resource")


def torch_dtype(value: oc.Value) -> torch.dtype:
    return getattr(torch, value.dtype.name)


def to_torch(array: oc.Array) -> torch.Tensor:
    """Copy the array, since torch has no read-only tensors."""
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16).copy()).view(torch.bfloat16)
    return torch.from_numpy(array.copy())


def to_numpy(tensor: torch.Tensor, value: oc.Value) -> oc.Array:
    if tensor.dtype == torch.bfloat16:
        return tensor.view(torch.int16).numpy().view(value.dtype)
    return tensor.numpy()


def kernel(*ops: str, dtypes: Iterable[str] | None = None) -> Callable[[Configure], Configure]:
    """Like `Backend.kernel`, for a run function that takes and returns torch tensors."""

    def register(configure: Configure) -> Configure:
        backend.kernel(*ops, dtypes=dtypes)(lambda node: _on_arrays(node, configure))
        return configure

    return register


def _on_arrays(node: oc.Node, configure: Configure) -> oc.Kernel:
    for value in (*node.inputs, *node.outputs):
        if value and value.kind in _NOT_IN_TORCH:
            raise oc.Decline(f"torch has no {value.kind} tensors")
    run = configure(node)
    constants = [None if v is None or v.data is None else to_torch(v.data) for v in node.inputs]

    def run_on_arrays(*arrays: oc.Array | None) -> tuple[oc.Array, ...]:
        tensors = [
            to_torch(array) if constant is None and array is not None else constant
            for array, constant in zip(arrays, constants, strict=True)
        ]
        with torch.inference_mode():
            results = run(*tensors)
        if isinstance(results, torch.Tensor):
            results = (results,)
        return tuple(map(to_numpy, results, node.outputs))

    return run_on_arrays
