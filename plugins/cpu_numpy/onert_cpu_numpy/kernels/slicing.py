"""Ops that read or replace a regular part of a tensor."""

import numpy as np

from onert_core import Array, Kernel, Node
from onert_cpu_numpy.backend import backend


@backend.kernel("SLICE", "STRIDED_SLICE")
def strided_slice(node: Node) -> Kernel:
    ranges, shape = node.options.ranges(*node.inputs), node.outputs[0].shape
    index = (*(slice(r.start, None if r.stop < 0 else r.stop, r.step) for r in ranges), ...)
    return lambda x, *_: x[index].reshape(shape)


@backend.kernel("DYNAMIC_UPDATE_SLICE")
def dynamic_update_slice(node: Node) -> Kernel:
    room = np.subtract(node.inputs[0].shape, node.inputs[1].shape)

    def run(x: Array, update: Array, start: Array) -> Array:
        corner = np.clip(start, 0, room)
        result = x.copy()
        box = [slice(first, first + n) for first, n in zip(corner, update.shape, strict=True)]
        result[tuple(box)] = update
        return result

    return run
