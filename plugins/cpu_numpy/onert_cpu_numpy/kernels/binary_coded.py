"""Circle's ops on a binary-coded matrix."""

from collections.abc import Callable

import numpy as np

from onert_core import Array, Kernel, Node, Value
from onert_cpu_numpy.activation import finisher
from onert_cpu_numpy.backend import backend
from onert_cpu_numpy.indexing import checked


def _decoder(columns: int, *operands: Value) -> Callable[[Array, Array, Array], Array]:
    """Return a function that decodes the float matrix. Constant operands are decoded once."""

    def decode(scales: Array, binary: Array, clusters: Array) -> Array:
        bits = np.unpackbits(binary.view(np.uint8), axis=1, count=columns, bitorder="little")
        planes = np.where(bits, scales.reshape(-1, 1), -scales.reshape(-1, 1))
        per_row = clusters[:, 0].repeat(clusters[:, 1])
        return np.add.reduceat(planes, per_row.cumsum() - per_row)

    constants = [value.data for value in operands if value.data is not None]
    if len(constants) < len(operands):
        return decode
    matrix = decode(*constants)
    return lambda *arrays: matrix


@backend.kernel("BCQ_FULLY_CONNECTED")
def bcq_fully_connected(node: Node) -> Kernel:
    decode = _decoder(node.options.weights_hidden_size, *node.inputs[1:3], node.inputs[4])
    finish = finisher(node)

    def run(x: Array, scales: Array, binary: Array, bias: Array | None, clusters: Array) -> Array:
        sums = decode(scales, binary, clusters) @ x
        return finish(sums if bias is None else sums + bias[:, None])

    return run


@backend.kernel("BCQ_GATHER")
def bcq_gather(node: Node) -> Kernel:
    decode = _decoder(node.options.input_hidden_size, *node.inputs[:2], node.inputs[3])
    axis = node.options.axis

    def run(scales: Array, binary: Array, indices: Array, clusters: Array) -> Array:
        matrix = decode(scales, binary, clusters)
        return matrix.take(checked(indices, matrix.shape[axis]), axis)

    return run
