"""Fused activations, and the last step of a quantized kernel."""

from collections.abc import Callable

import numpy as np

from onert_core import Array, Node, Value
from onert_cpu_numpy.fixed_point import round_half_away

_RANGES = {
    "NONE": (-np.inf, np.inf),
    "RELU": (0, np.inf),
    "RELU6": (0, 6),
    "RELU_N1_TO_1": (-1, 1),
    "RELU_0_TO_1": (0, 1),
}


def code_bounds(activation: str, out: Value) -> tuple[int, int]:
    """The lowest and highest integer, or quantized code, to which an activation clamps."""
    info = np.iinfo(out.dtype)
    bounds = np.array(_RANGES[activation], np.float32)
    if out.quantization:
        with np.errstate(all="ignore"):
            bounds = round_half_away(bounds / np.float32(out.scale)) + out.zero_point
    low, high = bounds.tolist()
    return int(max(low, info.min)), int(min(high, info.max))


def finisher(node: Node) -> Callable[[Array], Array]:
    """The function that turns a kernel's raw result into its output.

    It adds the zero point if there is one, applies the fused activation, saturates and narrows.
    """
    out = node.outputs[0]
    activation = getattr(node.options, "fused_activation_function", "NONE")
    if out.quantization:
        low, high = code_bounds(activation, out)
        return lambda steps: np.clip(steps + out.zero_point, low, high).astype(out.dtype)
    if activation == "NONE":
        return lambda result: result.astype(out.dtype, copy=False)
    bounds = code_bounds(activation, out) if out.dtype.kind in "iu" else _RANGES[activation]
    return lambda result: np.clip(result, *bounds).astype(out.dtype, copy=False)
