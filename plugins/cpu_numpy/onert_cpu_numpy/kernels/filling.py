"""Ops that make a tensor from a few values, or from repeats of a smaller one."""

import numpy as np

from onert_core import Array, Kernel, Node
from onert_cpu_numpy.backend import backend


@backend.kernel("FILL")
def fill(node: Node) -> Kernel:
    return lambda shape, value: np.full(node.outputs[0].shape, value.reshape(()))


@backend.kernel("ZEROS_LIKE")
def zeros_like(node: Node) -> Kernel:
    return np.zeros_like


@backend.kernel("RANGE")
def range_(node: Node) -> Kernel:
    def run(start: Array, limit: Array, delta: Array) -> Array:
        # A running sum, as in LiteRT: with floats, start + i * delta rounds differently.
        steps = np.full(node.outputs[0].shape, delta.reshape(()))
        steps[:1] = start.reshape(())
        return steps.cumsum(dtype=steps.dtype)

    return run


@backend.kernel("BROADCAST_TO")
def broadcast_to(node: Node) -> Kernel:
    return lambda x, shape: np.broadcast_to(x, node.outputs[0].shape).copy()


@backend.kernel("TILE")
def tile(node: Node) -> Kernel:
    (out,) = node.outputs
    if not out.size:
        return lambda x, multiples: np.empty(out.shape, x.dtype)
    return lambda x, multiples: np.tile(x, multiples.tolist())
