"""Ops that pick each result from among their operands."""

import numpy as np

from onert_core import Array, Kernel, Node
from onert_cpu_numpy.backend import backend


@backend.kernel("MAXIMUM", "STABLEHLO_MAXIMUM")
def maximum(node: Node) -> Kernel:
    return lambda a, b: np.where(a > b, a, b)  # np.maximum would keep a NaN in `a` too


@backend.kernel("MINIMUM", "STABLEHLO_MINIMUM")
def minimum(node: Node) -> Kernel:
    return lambda a, b: np.where(a < b, a, b)


@backend.kernel("SELECT")
def select(node: Node) -> Kernel:
    condition, (out,) = node.inputs[0], node.outputs
    leading_axes = (*condition.shape, *[1] * (out.rank - condition.rank))

    def run(mask: Array, x: Array, y: Array) -> Array:
        return np.where(mask.reshape(leading_axes), x, y).reshape(out.shape)

    return run


@backend.kernel("SELECT_V2")
def select_v2(node: Node) -> Kernel:
    shape = node.outputs[0].shape

    def run(mask: Array, x: Array, y: Array) -> Array:
        return np.where(mask, x, y).reshape(shape)

    return run


@backend.kernel("ONE_HOT")
def one_hot(node: Node) -> Kernel:
    (out,) = node.outputs
    axis = node.options.axis % out.rank
    positions = np.arange(out.shape[axis]).reshape(-1, *[1] * (out.rank - axis - 1))

    def run(indices: Array, depth: Array, on: Array, off: Array) -> Array:
        return np.where(np.expand_dims(indices, axis) == positions, on.reshape(()), off.reshape(()))

    return run
