"""ONNX's definition of a quantized op: dequantize, compute in float32, and round ties to even."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps

import torch
from torch import Tensor

from onert_core import Node, Value
from onert_core.dtypes import code_range
from onert_cpu_torch.bridge import Configure, TorchKernel, torch_dtype


def or_ties_to_even(in_floats: Configure) -> Callable[[Configure], Configure]:
    """Use the float kernel in place of the decorated one, if the result rounds ties to even."""

    def decorate(in_integers: Configure) -> Configure:
        @wraps(in_integers)
        def configure(node: Node) -> TorchKernel:
            target = node.outputs[0].quantization
            if target and target.ties_to_even:
                return _in_floats(node, in_floats)
            return in_integers(node)

        return configure

    return decorate


def _in_floats(node: Node, configure: Configure) -> TorchKernel:
    floats = tuple(
        Value.of("float32", v.shape) if v.quantization else v for v in (*node.inputs, *node.outputs)
    )
    (out,) = node.outputs
    compute = configure(replace(node, inputs=floats[:-1], outputs=floats[-1:]))
    low, high = code_range(out.kind)

    def run(*operands: Tensor) -> Tensor:
        real = compute(
            *(
                x.float().sub(value.zero_point).mul(value.scale) if value.quantization else x
                for value, x in zip(node.inputs, operands, strict=True)
            )
        )
        # Torch divides by a number through its reciprocal, which can move a result off a tie.
        steps = real.div(torch.full_like(real, out.scale)).round().nan_to_num()
        return steps.add(out.zero_point).clamp(low, high).to(torch_dtype(out))

    return run
