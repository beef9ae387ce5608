"""Convert between the core's NumPy arrays and torch's tensors."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import torch

import onert_core as oc
from onert_cpu_torch.backend import backend, narrow_backends

TorchKernel: TypeAlias = Callable[..., Any]
Configure: TypeAlias = Callable[[oc.Node], TorchKernel]

_NOT_IN_TORCH = ("string", "resource")
_FLOAT32_INSIDE = (
    # Codes and bits do not fit in a narrow float.
    *("BITCAST", "FAKE_QUANT", "QUANTIZE"),
    # Rounded overlaps and scores would select other boxes.
    *("NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5", "TFLite_Detection_PostProcess"),
    # torch has no narrow kernel for this op.
    "LOCAL_RESPONSE_NORMALIZATION",
)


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
        backend.kernel(*ops, dtypes=dtypes)(partial(_on_arrays, configure, None))
        for narrow, name in narrow_backends.items():
            narrow.kernel(*ops, dtypes=dtypes)(partial(_on_arrays, configure, name))
        return configure

    return register


def _on_arrays(configure: Configure, working: str | None, node: oc.Node) -> oc.Kernel:
    """If `working` names a narrower type, a float32 node computes in it."""
    for value in (*node.inputs, *node.outputs):
        if value and value.kind in _NOT_IN_TORCH:
            raise oc.Decline(f"torch has no {value.kind} tensors")
    if working and node.dtype == "float32":
        configure = partial(_in_type, working, configure)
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


def _in_type(working: str, configure: Configure, node: oc.Node) -> TorchKernel:
    """Convert the float32 operands to the type `working`, and the results back."""
    narrow, inside = getattr(torch, working), "float32" if node.op in _FLOAT32_INSIDE else working
    outputs = (oc.Value.of(inside, v.shape) if v.kind == "float32" else v for v in node.outputs)
    run = configure(replace(node, outputs=tuple(outputs)))

    def narrowed(tensor: torch.Tensor | None) -> torch.Tensor | None:
        if tensor is None or tensor.dtype != torch.float32:
            return tensor
        held = tensor.to(narrow).to(getattr(torch, inside))
        # torch's conversion changes the bits of a NaN, and BITCAST would show them.
        return torch.where(tensor.isnan(), tensor, held) if node.op == "BITCAST" else held

    def widened(tensor: torch.Tensor, value: oc.Value) -> torch.Tensor:
        return tensor.to(narrow).float() if value.kind == "float32" else tensor

    def run_narrowly(*tensors: torch.Tensor | None) -> tuple[torch.Tensor, ...]:
        results = run(*map(narrowed, tensors))
        results = (results,) if isinstance(results, torch.Tensor) else results
        return tuple(map(widened, results, node.outputs))

    return run_narrowly
