"""Ops that reduce a sliding window of any rank."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from onert_core import Node, Value
from onert_cpu_torch.bridge import TorchKernel, kernel
from onert_cpu_torch.spreading import spread

if TYPE_CHECKING:
    from onert_core.specs.reduce_window import Window

_FOLDS: dict[str, Callable[[Tensor], Tensor]] = {
    "ADD": lambda taps: taps.sum(-1, dtype=taps.dtype),
    "MUL": lambda taps: taps.prod(-1, dtype=taps.dtype),
    "MINIMUM": lambda taps: taps.amin(-1),
    "MAXIMUM": lambda taps: taps.amax(-1),
    "ALL": lambda taps: taps.all(-1),
    "ANY": lambda taps: taps.any(-1),
}


@kernel("REDUCE_WINDOW")
def reduce_window(node: Node) -> TorchKernel:
    window, reducer = node.options.window(*node.inputs[2:]), node.options.reduce_function
    return lambda x, initial, *_: _fold(x, initial, window, reducer, node.outputs[0])


@kernel("STABLEHLO_REDUCE_WINDOW")
def stablehlo_reduce_window(node: Node) -> TorchKernel:
    options, (out,) = node.options, node.outputs
    shape, (starts, _, steps) = options.padded_shape(node.inputs[0]), options.margins(out.rank)

    def run(x: Tensor, initial: Tensor) -> Tensor:
        padded = spread(x, initial, shape, starts, steps)
        return _fold(padded, initial, options.window(), options.reducer, out)

    return run


def _fold(x: Tensor, initial: Tensor, window: Window, reducer: str, out: Value) -> Tensor:
    """Every reducer is associative, so a window can be folded one axis at a time."""
    if not out.size:
        return x.new_empty(out.shape)
    fold = _FOLDS[reducer]
    for axis, span in enumerate(window.spans):
        x = fold(x.unfold(axis, span, window.strides[axis])[..., :: window.dilations[axis]])
    return fold(torch.stack([x, initial.reshape(()).expand_as(x)], -1))
