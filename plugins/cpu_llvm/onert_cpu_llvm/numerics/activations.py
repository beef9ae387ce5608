"""The ranges to which fused activations clamp a result."""

import numpy as np

from onert_core import Node, Value
from onert_cpu_llvm.numerics.codes import nearest

RANGES = {
    "NONE": (-np.inf, np.inf),
    "RELU": (0.0, np.inf),
    "RELU6": (0.0, 6.0),
    "RELU_N1_TO_1": (-1.0, 1.0),
    "RELU_0_TO_1": (0.0, 1.0),
}


def fused_activation(node: Node) -> str:
    return getattr(node.options, "fused_activation_function", "NONE")


def code_limits(activation: str, value: Value) -> tuple[int, int]:
    """The lowest and the highest code of `value` that the activation can produce."""
    info, ends = np.iinfo(value.dtype), np.array(RANGES[activation], np.float32)
    with np.errstate(all="ignore"):
        codes = nearest(ends / np.float32(value.scale or 1)) + (value.zero_point or 0)
    low, high = codes.tolist()
    return int(max(low, info.min)), int(min(high, info.max))


def result_limits(node: Node) -> tuple[float, float]:
    """The range to which a node's fused activation clamps its result, in the result's dtype."""
    activation, out = fused_activation(node), node.outputs[0]
    return RANGES[activation] if out.dtype.kind == "f" else code_limits(activation, out)
