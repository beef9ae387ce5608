"""Activation functions with parameters, and softmax."""

import numpy as np

from onert_core.formats.onnx.converters import OnnxNode, converts
from onert_core.formats.onnx.ops.unary import expm1, log1p, tanh
from onert_core.formats.onnx.symbol import Symbol

_CLAMPS = {(0, 6): "RELU6", (0, 1): "RELU_0_TO_1", (-1, 1): "RELU_N1_TO_1"}


@converts("Clip")
def clip(
    node: OnnxNode, x: Symbol, low: Symbol | None = None, high: Symbol | None = None
) -> Symbol:
    if node.version < 11:
        low, high = x.like(node["min"]), x.like(node["max"])
    low, high = (bound and bound.reshape(()) for bound in (low, high))
    ends = tuple(bound.number() for bound in (low, high) if bound and bound.data is not None)
    if x.kind == "float32" and ends in _CLAMPS:
        return x.apply(_CLAMPS[ends])
    x = x.maximum(low) if low else x
    return x.minimum(high) if high else x


def leaky_relu(x: Symbol, alpha: float) -> Symbol:
    if x.kind == "float64":
        return (x < 0).where(x * alpha, x)
    return x.apply("LEAKY_RELU", alpha=alpha)


def elu(x: Symbol, alpha: float) -> Symbol:
    if alpha == 1 and x.kind == "float32":
        return x.apply("ELU")
    return (x < 0).where(alpha * expm1(x), x)


def hard_sigmoid(x: Symbol, alpha: float, beta: float) -> Symbol:
    line = x * alpha + beta
    return line.apply("RELU_0_TO_1") if x.kind == "float32" else line.maximum(0).minimum(1)


def softplus(x: Symbol) -> Symbol:
    return x.maximum(0) + log1p((-abs(x)).apply("EXP"))


@converts("LeakyRelu", "Elu", in_float32=True)
def with_alpha(node: OnnxNode, x: Symbol) -> Symbol:
    return (elu if node.op_type == "Elu" else leaky_relu)(x, node["alpha"])


@converts("Selu", in_float32=True)
def selu(node: OnnxNode, x: Symbol) -> Symbol:
    return elu(x, node["alpha"]) * node["gamma"]


@converts("HardSigmoid", in_float32=True)
def hard_sigmoid_op(node: OnnxNode, x: Symbol) -> Symbol:
    return hard_sigmoid(x, node["alpha"], node["beta"])


@converts("Softplus", "Mish", in_float32=True)
def softplus_op(node: OnnxNode, x: Symbol) -> Symbol:
    """ONNX's own function for these overflows on large inputs."""
    return softplus(x) if node.op_type == "Softplus" else x * tanh(softplus(x))


@converts("PRelu")
def prelu(node: OnnxNode, x: Symbol, slope: Symbol) -> Symbol:
    if x.kind in ("float32", "float16"):
        return x.apply("PRELU", slope)
    return (x < 0).where(x * slope, x)


@converts("Gelu")
def gelu(node: OnnxNode, x: Symbol) -> Symbol:
    return x.apply("GELU", approximate=node.choice("approximate", {"none": False, "tanh": True}))


@converts("Softmax", "LogSoftmax", "Hardmax", in_float32=True)
def softmax(node: OnnxNode, x: Symbol) -> Symbol:
    axis = x.axis(node["axis"])
    if not x.size:
        return x
    if node.version < 13 and axis < x.rank - 1:  # All axes from `axis` on count as one.
        return _on_last_axis(node.op_type, x.flatten(axis)).reshape(x.shape)
    return _on_last_axis(node.op_type, x.moveaxis(axis, -1)).moveaxis(-1, axis)


def _on_last_axis(op_type: str, x: Symbol) -> Symbol:
    if op_type == "Hardmax":
        first = x.body.op("ARG_MAX", x, x.rank - 1).unsqueeze(-1)
        return first.equals(np.arange(x.shape[-1])).cast(x.kind)
    if x.kind == "float32":
        result = x.apply("SOFTMAX" if op_type == "Softmax" else "LOG_SOFTMAX")
    else:
        shifted = x - x.reduce("REDUCE_MAX", [-1])
        powers = shifted.apply("EXP")
        total = powers.reduce("SUM", [-1])
        result = powers / total if op_type == "Softmax" else shifted - total.apply("LOG")
    if op_type == "Softmax":
        return result
    # The logarithm of a share near 1 loses its digits, so ONNX takes it from the other shares.
    dominates = result > -0.5
    others = dominates.where(0, result.apply("EXP")).reduce("SUM", [-1])
    return dominates.where(log1p(-others), result)
