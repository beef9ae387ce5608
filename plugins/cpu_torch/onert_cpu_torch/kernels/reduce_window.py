"""Ops that reduce a sliding window of any rank."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from onert_core import Node, Value
from onert_cpu_torch.bridge import TorchKernel, kernel
from onert_cpu_torch.spreading import spread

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
    window = [value.data.tolist() for value in node.inputs[2:]]
    reducer = node.options.reduce_function
    return lambda x, initial, *_: _fold(x, initial, window, reducer, node.outputs[0])


@kernel("STABLEHLO_REDUCE_WINDOW")
def stablehlo_reduce_window(node: Node) -> TorchKernel:
    options, (out,) = node.options, node.outputs
    ones = [1] * out.rank
    strides, dilations = options.window_strides or ones, options.window_dilations or ones
    window = options.window_dimensions, strides, dilations
    starts, steps = options.padding[::2] or [0] * out.rank, options.base_dilations or ones
    # The padded tensor ends with the last window, so the high edges play no part.
    axes = zip(out.shape, *window, strict=True)
    shape = [n and (n - 1) * stride + (size - 1) * gap + 1 for n, size, stride, gap in axes]

    def run(x: Tensor, initial: Tensor) -> Tensor:
        padded = spread(x, initial, shape, starts, steps)
        return _fold(padded, initial, window, options.reducer, out)

    return run


def _fold(
    x: Tensor, initial: Tensor, window: Sequence[Sequence[int]], reducer: str, out: Value
) -> Tensor:
    """Every reducer is associative, so a window can be folded one axis at a time."""
    if not out.size:
        return x.new_empty(out.shape)
    fold, dtype = _FOLDS[reducer], x.dtype
    if dtype in (torch.float16, torch.bfloat16):  # Partial results must not round or overflow.
        x, initial = x.float(), initial.float()
    for axis, (size, stride, gap) in enumerate(zip(*window, strict=True)):
        x = fold(x.unfold(axis, (size - 1) * gap + 1, stride)[..., ::gap])
    return fold(torch.stack([x, initial.reshape(()).expand_as(x)], -1)).to(dtype)
