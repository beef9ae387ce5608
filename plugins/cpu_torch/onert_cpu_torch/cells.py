"""What the kernels of recurrent ops share."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from onert_core import Node, Value
from onert_cpu_torch.bridge import torch_dtype
from onert_cpu_torch.fixed_point import quantize_multiplier
from onert_cpu_torch.hybrid import quantize_rows

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "NONE": torch.clone,
    "RELU": functional.relu,
    "RELU6": functional.relu6,
    "RELU_N1_TO_1": functional.hardtanh,
    "TANH": torch.tanh,
    "SIGN_BIT": lambda x: x.signbit().float(),
}


def dequantized(weights: Tensor, value: Value) -> Tensor:
    """Dequantize hybrid weights, whose codes are signed even in a uint8 tensor."""
    return weights.view(torch.int8) * value.scale if value.quantization else weights


def linear(node: Node, rows: Tensor, weights: Tensor, value: Value) -> Tensor:
    """The product of float rows with a float, a quantized or a diagonal matrix."""
    if value.rank == 1:
        return rows * weights
    if not value.quantization:
        return functional.linear(rows, weights)
    steps, scales = quantize_rows(rows, node.options.asymmetric_quantize_inputs)
    return exact_linear(steps, weights.view(torch.int8)).float() * (scales * value.scale)


def exact_linear(steps: Tensor, weights: Tensor) -> Tensor:
    return functional.linear(steps.double(), weights.double()).long()


def single_precision_ratio(a: float, b: float, divisor: float) -> tuple[Tensor, Tensor]:
    """The fixed-point form of a * b / divisor, rounded to float32 after each step."""
    factors = torch.tensor([a, b, divisor], dtype=torch.float32)
    return quantize_multiplier(factors[0] * factors[1] / factors[2])


def unroll(
    node: Node,
    step: Callable[..., Sequence[Tensor]],
    sequences: Sequence[Tensor],
    states: Sequence[Tensor],
    reverse: bool = False,
) -> list[Tensor]:
    """Run `step(*slices, *states)` over time. Return every output, then the final states."""
    if sequences[0].dim() == 2:
        first, *others = step(*sequences, *states)
        return [first.clone(), first, *others]
    axis = int(not node.options.time_major)
    result = states[0].new_empty((*sequences[0].shape[:2], states[0].shape[1]))
    moments = list(zip(*(t.unbind(axis) for t in (result, *sequences)), strict=True))
    for slot, *slices in reversed(moments) if reverse else moments:
        states = step(*slices, *states)
        slot.copy_(states[0])
    return [result, *states]


def as_outputs(node: Node, *passes: Sequence[Tensor]) -> Any:
    """A node's results, given what `unroll` returned for each direction."""
    results = [one[0] for one in passes]
    if len(passes) == 2 and node.options.merge_outputs:
        results = [torch.cat(results, dim=2)]
    for one in passes:
        results.extend(one[1:])
    return [
        result.to(torch_dtype(out), copy=True).view(out.shape)
        for result, out in zip(results, node.outputs, strict=True)
    ]
