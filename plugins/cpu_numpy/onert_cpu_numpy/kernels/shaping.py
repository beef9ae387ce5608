"""Ops that read or change a tensor's shape or type and leave its bytes as they are."""

import numpy as np

from onert_core import Array, InputError, Kernel, Node
from onert_cpu_numpy.backend import backend


@backend.kernel("RESHAPE", "SQUEEZE", "EXPAND_DIMS", "DENSIFY")
def reshape(node: Node) -> Kernel:
    shape = node.outputs[0].shape
    return lambda x, *_: x.reshape(shape)


@backend.kernel("SHAPE")
def shape_of(node: Node) -> Kernel:
    return lambda x: np.array(node.inputs[0].shape, node.outputs[0].dtype)


@backend.kernel("RANK")
def rank(node: Node) -> Kernel:
    return lambda x: np.array(node.inputs[0].rank, np.int32)


@backend.kernel("BROADCAST_ARGS")
def broadcast_args(node: Node) -> Kernel:
    (out,) = node.outputs

    def run(a: Array, b: Array) -> Array:
        left, right = (np.pad(v, (out.size - v.size, 0), constant_values=1) for v in (a, b))
        if np.any((left != right) & (left != 1) & (right != 1)):
            raise InputError(f"the shapes {a.tolist()} and {b.tolist()} do not broadcast.")
        return np.where(left == 1, right, left)

    return run


@backend.kernel("BITCAST")
def bitcast(node: Node) -> Kernel:
    (out,) = node.outputs
    return lambda x: x.ravel().view(out.dtype).reshape(out.shape)
