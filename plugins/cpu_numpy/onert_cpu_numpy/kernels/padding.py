"""Ops that insert padding around a tensor, or between its elements."""

import numpy as np

from onert_core import Array, Kernel, Node
from onert_cpu_numpy.backend import backend
from onert_cpu_numpy.spreading import spread


@backend.kernel("PAD", "PADV2")
def pad(node: Node) -> Kernel:
    (out,) = node.outputs
    starts = node.inputs[1].data[:, 0].tolist()

    def run(x: Array, paddings: Array, value: Array | None = None) -> Array:
        filler = (out.zero_point or 0) if value is None else value.reshape(())
        return spread(x, filler, out.shape, starts, [1] * out.rank)

    return run


@backend.kernel("MIRROR_PAD")
def mirror_pad(node: Node) -> Kernel:
    margins, mode = node.inputs[1].data, node.options.mode.lower()
    if not margins.any():
        return lambda x, paddings: x
    return lambda x, paddings: np.pad(x, margins, mode)


@backend.kernel("DILATE")
def dilate(node: Node) -> Kernel:
    (out,), steps = node.outputs, node.inputs[1].data.tolist()
    return lambda x, _, value: spread(x, value.reshape(()), out.shape, [0] * out.rank, steps)


@backend.kernel("STABLEHLO_PAD")
def stablehlo_pad(node: Node) -> Kernel:
    (out,), starts = node.outputs, node.options.edge_padding_low
    steps = [gap + 1 for gap in node.options.interior_padding]
    return lambda x, value: spread(x, value.reshape(()), out.shape, starts, steps)
