"""ONNX's definition of a quantized op: dequantize, compute in float32, and round ties to even."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import TypeAlias

import numpy as np

from onert_core import Array, Kernel, Node, Value
from onert_core.dtypes import code_range

Configure: TypeAlias = Callable[[Node], Kernel]


def or_ties_to_even(in_floats: Configure) -> Callable[[Configure], Configure]:
    """Use the float kernel in place of the decorated one, if the result rounds ties to even."""

    def decorate(in_integers: Configure) -> Configure:
        @wraps(in_integers)
        def configure(node: Node) -> Kernel:
            scales = node.outputs[0].quantization
            is_onnx = scales and scales.ties_to_even
            return _between_codes(node, in_floats) if is_onnx else in_integers(node)

        return configure

    return decorate


def _between_codes(node: Node, in_floats: Configure) -> Kernel:
    (out,) = node.outputs
    *inputs, result = (
        Value.of("float32", value.shape) if value.quantization else value
        for value in (*node.inputs, out)
    )
    compute = in_floats(replace(node, inputs=tuple(inputs), outputs=(result,)))

    def run(*operands: Array) -> Array:
        steps = compute(*map(_real, node.inputs, operands)) / np.float32(out.scale)
        codes = np.nan_to_num(np.rint(steps)) + out.zero_point
        return np.clip(codes, *code_range(out.kind)).astype(out.dtype)

    return run


def _real(value: Value, array: Array) -> Array:
    if not value.quantization:
        return array
    return (array.astype(np.float32) - value.zero_point) * np.float32(value.scale)
